//! What one witness is told to see and to favour, by name.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::reason::Reason;
use super::viewpoint::{PlacedViewpoint, Viewpoint};
use crate::base::ids::{CurveId, EntityId, GroupId};
use crate::entities::Entities;

/// Whether one witness sees one entity, whatever else holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PairVisibility {
    /// The ordinary rules decide.
    #[default]
    Normal,
    /// It is seen at any distance and in any layer, provided that its parent is seen.
    Always,
    /// It is not seen, whatever other reason there is.
    Hidden,
}

/// How one pair departs from its entity's priority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PairPriority {
    pub(crate) curve: Option<CurveId>,
    /// Divides the delta.
    pub(crate) boost: f32,
}

impl Default for PairPriority {
    fn default() -> Self {
        Self { curve: None, boost: 1.0 }
    }
}

/// Quick to walk and to look up, in an order that no hash decides.
type ByEntity<T> = IndexMap<EntityId, T, FxBuildHasher>;

/// A witness's rules. Most witnesses have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sight {
    pub(crate) groups: Vec<GroupId>,
    pub(crate) visibilities: ByEntity<PairVisibility>,
    pub(crate) priorities: ByEntity<PairPriority>,
    /// The view as the host gave it, sorted, in place of distance, layers and groups.
    pub(crate) listed: Option<Vec<EntityId>>,
    /// In the order of their indices.
    pub(crate) viewpoints: Vec<PlacedViewpoint>,
    /// How many of `visibilities` are [`PairVisibility::Always`].
    shown: usize,
}

impl Sight {
    pub(crate) fn set_visibility(&mut self, entity: EntityId, visibility: PairVisibility) {
        let before = match visibility {
            PairVisibility::Normal => self.visibilities.swap_remove(&entity),
            _ => self.visibilities.insert(entity, visibility),
        };
        self.shown += usize::from(visibility == PairVisibility::Always);
        self.shown -= usize::from(before == Some(PairVisibility::Always));
    }

    pub(crate) fn edit_priority(&mut self, entity: EntityId, edit: impl FnOnce(&mut PairPriority)) {
        let entry = self.priorities.entry(entity).or_default();
        edit(entry);
        if *entry == PairPriority::default() {
            self.priorities.swap_remove(&entity);
        }
    }

    /// Takes a checked viewpoint.
    pub(crate) fn set_viewpoint(&mut self, index: u8, viewpoint: Option<Viewpoint>) {
        self.viewpoints.retain(|placed| placed.index != index);
        let at = self.viewpoints.partition_point(|placed| placed.index < index);
        viewpoint.inspect(|viewpoint| self.viewpoints.insert(at, viewpoint.placed(index)));
    }

    /// The entity that it is on may be gone.
    pub(crate) fn viewpoint(&self, index: u8) -> Option<Viewpoint> {
        self.viewpoints.iter().find(|placed| placed.index == index).map(|placed| placed.viewpoint)
    }

    pub(crate) fn set_listed(&mut self, entities: Option<&[EntityId]>) {
        self.listed = entities.map(|entities| {
            let mut listed = self.listed.take().unwrap_or_default();
            entities.clone_into(&mut listed);
            listed.sort_unstable();
            listed.dedup();
            listed
        });
    }

    /// Whether it names any entity as always visible.
    #[inline]
    pub(in crate::interest) fn shows_any(&self) -> bool {
        self.shown > 0
    }

    /// Whether it may see entities that are neither near it nor of its groups.
    pub(in crate::interest) fn reaches_afar(&self) -> bool {
        self.shows_any() || self.listed.is_some() || !self.viewpoints.is_empty()
    }

    /// Drops the rules for entities that are gone.
    pub(in crate::interest) fn forget_despawned(&mut self, entities: &Entities) {
        self.visibilities.retain(|&entity, &mut visibility| {
            let is_live = entities.slots.contains(entity);
            self.shown -= usize::from(!is_live && visibility == PairVisibility::Always);
            is_live
        });
        self.priorities.retain(|&entity, _| entities.slots.contains(entity));
        self.viewpoints.retain(|placed| placed.viewpoint.position(entities).is_some());
    }
}

/// What keeps a live entity from a witness with these layers, whatever reason it has to see it.
pub(in crate::interest) fn bar(
    sight: Option<&Sight>,
    layers: u32,
    entities: &Entities,
    slot: usize,
) -> Option<Reason> {
    match sight.and_then(|sight| sight.visibilities.get(&entities.identities[slot].id)) {
        Some(PairVisibility::Hidden) => Some(Reason::Hidden),
        _ if entities.is_withheld(slot) => layer_bar(layers, entities, slot),
        Some(PairVisibility::Always) => None,
        _ if sight.is_some_and(|sight| sight.listed.is_some()) => None,
        _ => layer_bar(layers, entities, slot),
    }
}

#[inline]
pub(super) fn layer_bar(layers: u32, entities: &Entities, slot: usize) -> Option<Reason> {
    if entities.layers(slot) & layers == 0 {
        return Some(Reason::OtherLayer);
    }
    (entities.settings[slot].required_layers & !layers != 0).then_some(Reason::MissingLayer)
}
