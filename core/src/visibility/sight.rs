//! The witness's side of visibility, and the verdict on one entity.

use std::collections::BTreeMap;
use std::fmt;

use super::rules::{Rules, toggle_group};
use crate::base::error::Result;
use crate::base::ids::{EntityId, GroupId};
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

/// Why an entity belongs in a witness's view, or why it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is within the witness's radius.
    InRange,
    /// It is beyond the radius, but already in view and within the hysteresis.
    WithinHysteresis,
    /// Its appeal radius brings it within range.
    Appeal,
    /// It is visible to all.
    AlwaysVisible,
    /// It is visible to a group that the witness is in.
    Group(GroupId),
    /// It is [`PairVisibility::Always`] for this witness.
    AlwaysVisibleToWitness,
    /// The host has listed it for this witness.
    Listed,
    /// It is too far away.
    OutOfRange,
    /// It is in none of the witness's layers.
    OtherLayer,
    /// It is [`PairVisibility::Hidden`] from this witness.
    Hidden,
    /// Its parent does not belong in the view.
    ParentUnseen,
    /// It is the witness's own entity.
    OwnEntity,
    /// The host lists this witness's view, and has left it out.
    Unlisted,
}

impl Reason {
    /// Whether this is a reason to see.
    pub const fn is_visible(self) -> bool {
        !matches!(
            self,
            Self::OutOfRange
                | Self::OtherLayer
                | Self::Hidden
                | Self::ParentUnseen
                | Self::OwnEntity
                | Self::Unlisted
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InRange => "within the radius",
            Self::WithinHysteresis => "within the hysteresis",
            Self::Appeal => "within its appeal radius",
            Self::AlwaysVisible => "visible to all",
            Self::Group(group) => return write!(f, "visible to group {}", group.0),
            Self::AlwaysVisibleToWitness => "always visible to this witness",
            Self::Listed => "listed by the host",
            Self::Unlisted => "not listed by the host",
            Self::OutOfRange => "out of range",
            Self::OtherLayer => "in none of this witness's layers",
            Self::Hidden => "hidden from this witness",
            Self::ParentUnseen => "its parent is not visible",
            Self::OwnEntity => "the witness's own entity",
        })
    }
}

/// What sets one witness apart. Most witnesses have none of this.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SightRules {
    pub(crate) groups: Vec<GroupId>,
    pub(crate) pairs: BTreeMap<EntityId, PairVisibility>,
    /// The view as the host gave it, sorted, in place of distance, layers and groups.
    listed: Option<Vec<EntityId>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sight {
    /// The slot of the witness's own entity.
    pub(crate) slot: u32,
    pub(crate) radius: f32,
    pub(crate) hysteresis: f32,
    pub(crate) layers: u32,
    /// The witness's rules have changed, so its pairs may have to leave though they are in range.
    pub(crate) must_review: bool,
    pub(crate) rules: Option<Box<SightRules>>,
}

impl Sight {
    pub(crate) fn groups(&self) -> &[GroupId] {
        self.rules.as_ref().map_or(&[], |rules| &rules.groups)
    }

    pub(crate) fn set_group(&mut self, group: GroupId, member: bool) -> Result<()> {
        self.edit(|rules| toggle_group(&mut rules.groups, group, member)).map(drop)
    }

    pub(crate) fn set_pair(&mut self, entity: EntityId, visibility: PairVisibility) {
        self.edit(|rules| match visibility {
            PairVisibility::Normal => rules.pairs.remove(&entity),
            _ => rules.pairs.insert(entity, visibility),
        });
    }

    #[inline]
    pub(crate) fn listed(&self) -> Option<&[EntityId]> {
        self.rules.as_ref()?.listed.as_deref()
    }

    pub(crate) fn set_listed(&mut self, entities: Option<&[EntityId]>) {
        self.edit(|rules| {
            rules.listed = entities.map(|entities| {
                let mut listed = rules.listed.take().unwrap_or_default();
                entities.clone_into(&mut listed);
                listed.sort_unstable();
                listed.dedup();
                listed
            });
        });
    }

    /// Whether it may see entities at any distance by name, which no grid shows.
    pub(super) fn names_entities(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| !rules.pairs.is_empty() || rules.listed.is_some())
    }

    fn edit<R>(&mut self, change: impl FnOnce(&mut SightRules) -> R) -> R {
        let rules = self.rules.get_or_insert_default();
        let result = change(rules);
        if **rules == SightRules::default() {
            self.rules = None;
        }
        self.must_review = true;
        result
    }

    /// Drops the exceptions made for entities that are gone.
    pub(super) fn forget_despawned(&mut self, entities: &Entities) {
        if let Some(rules) = &mut self.rules {
            rules.pairs.retain(|&entity, _| entities.slots.contains(entity));
        }
    }

    /// Whether an entity can be in range and still be kept out.
    #[inline]
    pub(super) fn is_selective(&self, rules: &Rules) -> bool {
        self.layers != u32::MAX || self.rules.is_some() || rules.has_layerless
    }

    /// The verdict on a live entity, leaving its parent aside.
    pub(crate) fn reason(
        &self,
        entities: &Entities,
        rules: &Rules,
        slot: usize,
        distance_squared: f32,
        in_view: bool,
    ) -> Reason {
        if slot == self.slot as usize {
            return Reason::OwnEntity;
        }
        match self.rules.as_ref().and_then(|rules| rules.pairs.get(&entities.identities[slot].id)) {
            Some(PairVisibility::Hidden) => return Reason::Hidden,
            Some(PairVisibility::Always) => return Reason::AlwaysVisibleToWitness,
            _ => {}
        }
        if let Some(listed) = self.listed() {
            let found = listed.binary_search(&entities.identities[slot].id);
            return if found.is_ok() { Reason::Listed } else { Reason::Unlisted };
        } else if entities.layers[slot] & self.layers == 0 {
            return Reason::OtherLayer;
        }
        let within = |radius: f32| distance_squared <= radius * radius;
        if within(self.radius) {
            return Reason::InRange;
        }
        let mut reach = self.radius;
        if let Some(entity) = rules.of(slot) {
            reach += entity.appeal_radius;
            if entity.always_visible {
                return Reason::AlwaysVisible;
            } else if let Some(&group) =
                entity.groups.iter().find(|group| self.groups().contains(group))
            {
                return Reason::Group(group);
            } else if within(reach) {
                return Reason::Appeal;
            }
        }
        if in_view && within(reach + self.hysteresis) {
            Reason::WithinHysteresis
        } else {
            Reason::OutOfRange
        }
    }
}
