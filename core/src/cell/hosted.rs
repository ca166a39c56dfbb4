//! A world as the handoff protocol sees it: entities by key, with their settings as bytes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::attachments::PairRule;
use crate::base::check;
use crate::base::error::Result;
use crate::base::format::append;
use crate::base::ids::{EntityId, GroupId};
use crate::entities::{flag, update_bytes_of};
use crate::handoff::{Interests, Row, Store, read, to_bytes};
use crate::priority::CurveId;
use crate::world::{Entity, World};

/// How long a restored child waits for its parent, which may have been lost.
const MAX_OWNED_WAIF_TICKS: u32 = 256;

/// What a ghost shares with its owner, besides the position.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Settings {
    update_bytes: u16,
    enter_bytes: u32,
    load: f32,
    layers: u32,
    kind: u16,
    curve: Option<u16>,
    always_visible: bool,
    appeal_radius: f32,
    groups: Vec<u64>,
    parent: Option<u64>,
}

/// A child that came before its parent.
#[derive(Clone, Copy, Debug)]
struct Waif {
    /// `None` once the parent is known to have despawned.
    parent: Option<u64>,
    /// Its real layers, while it is in none so that nobody sees it.
    hidden_layers: Option<u32>,
    ticks_owned: u32,
}

#[derive(Debug)]
pub(super) struct Hosted {
    pub(super) world: World,
    waifs: BTreeMap<EntityId, Waif>,
    /// By a restored witness's entity: its rules for entities that have no ghost here yet.
    pub(super) awaited_pairs: BTreeMap<EntityId, Vec<PairRule>>,
}

impl Hosted {
    pub(super) fn new(world: World) -> Self {
        Self { world, waifs: BTreeMap::new(), awaited_pairs: BTreeMap::new() }
    }

    fn parent_key(&self, entity: EntityId) -> Option<u64> {
        let entities = &self.world.entities;
        match self.world.rules.parent(entity.index()) {
            Some(slot) => entities.is_live(slot).then(|| entities.identities[slot].key),
            None => self.waifs.get(&entity).and_then(|waif| waif.parent),
        }
    }

    fn settings(&self, entity: EntityId) -> Settings {
        let (entities, slot) = (&self.world.entities, entity.index());
        let rules = self.world.rules.of(slot);
        let hidden_layers = self.waifs.get(&entity).and_then(|waif| waif.hidden_layers);
        Settings {
            update_bytes: update_bytes_of(entities.traits[slot]),
            enter_bytes: entities.enter_bytes[slot],
            load: entities.loads[slot],
            layers: hidden_layers.unwrap_or(entities.layers[slot]),
            kind: entities.kinds[slot],
            curve: entities.own_curves[slot],
            always_visible: rules.is_some_and(|rules| rules.always_visible),
            appeal_radius: self.world.rules.appeal(slot),
            groups: rules.iter().flat_map(|rules| &rules.groups).map(|group| group.0).collect(),
            parent: self.parent_key(entity),
        }
    }

    /// Goes through the host's own setters, which check every value.
    fn apply(&mut self, entity: EntityId, new: &Settings) -> Result<()> {
        let old = self.settings(entity);
        if old == *new {
            return Ok(());
        }
        let was_waif = self.waifs.remove(&entity).is_some();
        let world = &mut self.world;
        world.entities.kinds[entity.index()] = new.kind;
        world.set_curve(entity, new.curve.map(CurveId))?;
        world.set_update_bytes(entity, new.update_bytes.into())?;
        world.set_enter_bytes(entity, new.enter_bytes)?;
        world.set_load(entity, new.load)?;
        // These make every witness nearby look at the entity again, so only a change is worth it.
        if new.layers != old.layers || was_waif {
            world.set_layers(entity, new.layers)?;
        }
        if (new.always_visible, new.appeal_radius) != (old.always_visible, old.appeal_radius) {
            world.set_always_visible(entity, new.always_visible)?;
            world.set_appeal_radius(entity, new.appeal_radius)?;
        }
        for (groups, others, visible) in
            [(&old.groups, &new.groups, false), (&new.groups, &old.groups, true)]
        {
            for &group in groups.iter().filter(|group| !others.contains(group)) {
                world.set_visible_to_group(entity, GroupId(group), visible)?;
            }
        }
        if new.parent != old.parent || was_waif {
            world.set_parent(entity, None)?;
            let waif = |parent| {
                (entity, Waif { parent: Some(parent), hidden_layers: None, ticks_owned: 0 })
            };
            self.waifs.extend(new.parent.map(waif));
        }
        Ok(())
    }

    /// Connects what arrived out of order, just before witnesses look. A ghost stays unseen for as
    /// long as its parent is missing.
    pub(super) fn link_up(&mut self) {
        let World { entities, rules, .. } = &mut self.world;
        self.waifs.retain(|&entity, waif| {
            let Ok(slot) = entities.slots.resolve(entity) else { return false };
            // A cycle is refused, and means that news of another change is still on its way.
            let is_linked = rules.parent(slot).is_some()
                || waif
                    .parent
                    .and_then(|key| entities.slot_of(key))
                    .is_some_and(|parent| rules.set_parent(entities, slot, Some(parent)).is_ok());
            waif.ticks_owned += u32::from(!entities.is_ghost(slot));
            let waits =
                !is_linked && waif.parent.is_some() && waif.ticks_owned < MAX_OWNED_WAIF_TICKS;
            let is_hidden = waits && entities.is_ghost(slot);
            if is_hidden != waif.hidden_layers.is_some() {
                let layers = waif.hidden_layers.take().unwrap_or(0);
                let before = std::mem::replace(&mut entities.layers[slot], layers);
                waif.hidden_layers = is_hidden.then_some(before);
                rules.has_layerless |= layers == 0;
                entities.revise(slot, flag::REVIEW);
            }
            waits
        });
        self.apply_awaited_pairs();
    }

    fn set_ghost(&mut self, entity: EntityId, is_ghost: bool) {
        let flags = &mut self.world.entities.flags[entity.index()];
        *flags = if is_ghost { *flags | flag::GHOST } else { *flags & !flag::GHOST };
    }
}

impl Store for Hosted {
    fn slots(&self) -> usize {
        self.world.entities.xs.len()
    }

    #[inline]
    fn row(&self, slot: usize) -> Option<Row> {
        let World { entities, rules, roster, .. } = &self.world;
        let (entity, rules) = (entities.slots.handle_at(slot)?, rules.of(slot));
        let appeal = |always, radius| if always { f32::INFINITY } else { radius };
        Some(Row {
            entity,
            key: entities.identities[slot].key,
            x: entities.xs[slot],
            y: entities.ys[slot],
            is_changed: entities.flags[slot] & flag::CHANGED != 0,
            revision: entities.revisions[slot],
            appeal: rules.map_or(0.0, |rules| appeal(rules.always_visible, rules.appeal_radius)),
            has_groups: rules.is_some_and(|rules| !rules.groups.is_empty()),
            has_witness: !entities.is_ghost(slot) && roster.on_entity(slot).is_some(),
            parent: self.parent_key(entity),
        })
    }

    fn find(&self, key: u64) -> Option<EntityId> {
        self.world.entity_by_key(key)
    }

    fn is_visible_to(&self, entity: EntityId, groups: &[u64]) -> bool {
        let mut own = self.world.rules.of(entity.index()).into_iter().flat_map(|it| &it.groups);
        own.any(|group| groups.binary_search(&group.0).is_ok())
    }

    fn add_interests(&self, entity: EntityId, interests: &mut Interests) {
        if let Some(witness) = self.witness(entity) {
            interests.groups.extend(witness.sight.groups().iter().map(|group| group.0));
            // A hidden entity's ghost is kept too: were it dropped, its rule would go with it.
            let keys = self.singled_out(witness).filter_map(|other| self.world.key(other).ok());
            let awaited = self.awaited_pairs.get(&entity).into_iter().flatten();
            interests.keys.extend(keys.chain(awaited.map(|rule| rule.key)));
        }
    }

    fn add_surroundings(&self, entity: EntityId, slots: &mut Vec<usize>) {
        slots.extend(self.world.rules.lineage(entity.index()).skip(1));
        if let Some(witness) = self.witness(entity) {
            slots.extend(
                witness.pairs.iter().map(|pair| self.world.entities.slot(pair.word.seat())),
            );
            slots.extend(self.singled_out(witness).map(EntityId::index));
        }
    }

    fn owed_leaves(&self, entity: EntityId) -> impl Iterator<Item = u64> {
        let leaves = self.witness(entity).into_iter().flat_map(|witness| &witness.schedule.leaves);
        leaves.map(|leave| leave.identity.key)
    }

    fn export_settings(&self, entity: EntityId, bytes: &mut Vec<u8>) {
        bytes.clear();
        append(&self.settings(entity), bytes);
    }

    fn import(&mut self, key: u64, x: f32, y: f32, settings: &[u8]) -> Result<EntityId> {
        let (settings, known): (Settings, _) = (read(settings)?, self.find(key));
        let entity = match known {
            Some(entity) => entity,
            None => {
                self.world.spawn(Entity::at(x, y).key(key).enter_bytes(settings.enter_bytes))?
            }
        };
        self.set_ghost(entity, false);
        let outcome =
            self.world.set_position(entity, x, y).and_then(|()| self.apply(entity, &settings));
        self.set_ghost(entity, true);
        if outcome.is_err() && known.is_none() {
            self.remove(entity);
        }
        outcome.map(|()| entity)
    }

    fn update(&mut self, entity: EntityId, x: f32, y: f32) -> Result<()> {
        check::position(x, y)?;
        self.world.entities.move_all(&[entity], &[x], &[y]);
        self.world.entities.flags[entity.index()] |= flag::CHANGED;
        Ok(())
    }

    fn remove(&mut self, entity: EntityId) {
        // It is only refused if the entity is gone already.
        self.world.remove_entity(entity).ok();
    }

    fn forget_parent(&mut self, key: u64) {
        self.waifs.values_mut().for_each(|waif| _ = waif.parent.take_if(|parent| *parent == key));
    }

    fn export_attachments(&self, entity: EntityId) -> Vec<u8> {
        to_bytes(&self.attachments(entity))
    }

    fn export_view(&self, entity: EntityId) -> Vec<u8> {
        self.witness(entity).map_or(Vec::new(), |it| to_bytes(&self.world.export_view(it)))
    }

    fn promote(
        &mut self,
        entity: EntityId,
        attachments: &[u8],
        view: &[u8],
        is_newer_here: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let view = (!view.is_empty()).then(|| read(view)).transpose()?;
        let attachments = read(attachments)?;
        self.set_ghost(entity, false);
        if let (Some(witness), Some(view)) =
            (self.attach(entity, attachments, view.is_none())?, view)
        {
            self.world.import_view(witness, view, is_newer_here)?;
        }
        Ok(())
    }

    fn demote(&mut self, entity: EntityId) {
        self.detach(entity);
        self.set_ghost(entity, true);
    }
}
