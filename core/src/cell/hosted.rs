//! A world as the handoff protocol sees it: entities by key, with their settings as bytes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::attachments::PairRule;
use crate::base::check;
use crate::base::error::Result;
use crate::base::format::{append, to_bytes};
use crate::base::ids::{CurveId, EntityId, GroupId};
use crate::entities::flag;
use crate::handoff::{Answer, Arrival, MESSAGE, Motion, Needs, Store, Visibility};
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
        let own = &self.world.entities.settings[entity.index()];
        Settings {
            update_bytes: own.sizes.update_bytes as u16,
            enter_bytes: own.sizes.enter_bytes,
            load: own.load,
            layers: own.layers,
            kind: own.kind,
            curve: own.curve.map(|curve| curve.0),
            always_visible: own.always_visible,
            appeal_radius: own.appeal_radius,
            groups: self.world.rules.groups(entity.index()).iter().map(|group| group.0).collect(),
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
        world.entities.set_withheld(entity.index(), false);
        world.edit_entity(entity, |own| {
            (own.sizes.update_bytes, own.sizes.enter_bytes) =
                (new.update_bytes.into(), new.enter_bytes);
            (own.load, own.layers, own.kind, own.curve) =
                (new.load, new.layers, new.kind, new.curve.map(CurveId));
            (own.always_visible, own.appeal_radius) = (new.always_visible, new.appeal_radius);
        })?;
        for (groups, others, visible) in
            [(&old.groups, &new.groups, false), (&new.groups, &old.groups, true)]
        {
            for &group in groups.iter().filter(|group| !others.contains(group)) {
                world.set_visible_to_group(entity, GroupId(group), visible)?;
            }
        }
        if new.parent != old.parent || was_waif {
            world.set_parent(entity, None)?;
            let waif = |parent| (entity, Waif { parent: Some(parent), ticks_owned: 0 });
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
                || waif.parent.and_then(|key| entities.slot_of(key)).is_some_and(|parent| {
                    rules.set_parent(entities, slot, Some(parent), false).is_ok()
                });
            waif.ticks_owned += u32::from(!entities.is_ghost(slot));
            let waits =
                !is_linked && waif.parent.is_some() && waif.ticks_owned < MAX_OWNED_WAIF_TICKS;
            entities.set_withheld(slot, waits && entities.is_ghost(slot));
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
    fn changed_slots(&self, revisions: &mut Vec<u32>, slots: &mut Vec<u32>) {
        const RUN: usize = 32;
        let entities = &self.world.entities;
        revisions.resize(entities.revisions.len(), 0);
        let is_changed = |((&flags, now), seen): ((&u8, &u32), &u32)| {
            (flags & (flag::CHANGED | flag::GHOST) == flag::CHANGED) | (now != seen)
        };
        let runs = entities.flags.chunks(RUN).zip(entities.revisions.chunks(RUN));
        for (first, ((flags, now), seen)) in (0..).step_by(RUN).zip(runs.zip(revisions.chunks(RUN)))
        {
            let changes = || flags.iter().zip(now).zip(seen).map(is_changed);
            // This form vectorizes, which is what makes still entities cheap.
            if changes().fold(false, |any, one| any | one) {
                let start = slots.len();
                slots.resize(start + RUN, 0);
                let end = (first..).zip(changes()).fold(start, |end, (slot, is_changed)| {
                    slots[end] = slot;
                    end + usize::from(is_changed)
                });
                slots.truncate(end);
            }
        }
    }

    #[inline]
    fn occupant(&self, slot: usize) -> Option<(EntityId, u64)> {
        let entities = &self.world.entities;
        Some((entities.slots.handle_at(slot)?, entities.identities[slot].key))
    }

    #[inline]
    fn revision(&self, slot: usize) -> u32 {
        self.world.entities.revisions[slot]
    }

    fn is_changed(&self, slot: usize) -> bool {
        self.world.entities.flags[slot] & flag::CHANGED != 0
    }

    #[inline]
    fn motion(&self, slot: usize) -> Motion {
        let entities = &self.world.entities;
        Motion { x: entities.xs[slot], y: entities.ys[slot], ..Motion::default() }
    }

    fn visibility(&self, slot: usize) -> Visibility {
        Visibility {
            appeal: self.world.entities.reach(slot).0,
            has_groups: !self.world.rules.groups(slot).is_empty(),
            parent: self.parent_key(self.world.entities.identities[slot].id),
            is_attached: false,
        }
    }

    fn range(&self, _: usize) -> f32 {
        f32::INFINITY
    }

    fn attached_root(&self, slot: usize) -> usize {
        slot
    }

    fn add_attached(&self, _: usize, _: &mut Vec<EntityId>) {}

    fn find(&self, key: u64) -> Option<EntityId> {
        self.world.entity_by_key(key)
    }

    fn is_visible_to(&self, slot: usize, groups: &[u64]) -> bool {
        let mut own = self.world.rules.of(slot).into_iter().flat_map(|it| &it.groups);
        own.any(|group| groups.binary_search(&group.0).is_ok())
    }

    fn has_witness(&self, entity: EntityId) -> bool {
        self.world.witness_of(entity).is_ok_and(|witness| witness.is_some())
    }

    fn add_needs(&self, Needs { places, interests, .. }: &mut Needs) {
        for entity in self.world.witnesses().filter_map(|it| self.world.entity_of(it).ok()) {
            let Some(witness) = self.witness(entity) else { continue };
            places.extend(self.world.position(entity));
            interests.groups.extend(self.groups(witness).iter().map(|group| group.0));
            // A hidden entity's ghost is kept too: were it dropped, its rule would go with it.
            let keys = self.singled_out(witness).filter_map(|other| self.world.key(other).ok());
            let awaited = self.awaited_pairs.get(&entity).into_iter().flatten();
            interests.keys.extend(keys.chain(awaited.map(|rule| rule.key)));
        }
    }

    fn add_surroundings(&self, entity: EntityId, slots: &mut Vec<usize>) {
        slots.extend(self.world.rules.lineage(entity.index()).skip(1));
        if let Some(witness) = self.witness(entity) {
            slots.extend(self.world.interest.view(witness).into_iter().flatten());
            slots.extend(self.singled_out(witness).map(EntityId::index));
        }
    }

    fn newer_feature(&self, _: EntityId) -> Option<&'static str> {
        None
    }

    fn set_spawn_epoch(&mut self, _: EntityId, _: u64) {}

    fn is_other_entity(&self, _: EntityId, _: &[u8]) -> bool {
        false
    }

    fn export_motion(&self, _: EntityId, _: &mut Vec<u8>) {}

    fn export_settings(&self, entity: EntityId, bytes: &mut Vec<u8>) {
        bytes.clear();
        append(&self.settings(entity), bytes);
    }

    fn import(&mut self, key: u64, x: f32, y: f32, settings: &[u8]) -> Result<EntityId> {
        let (settings, known): (Settings, _) = (MESSAGE.read(settings)?, self.find(key));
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

    #[inline]
    fn move_ghost(&mut self, entity: EntityId, Motion { x, y, .. }: Motion) -> Result<()> {
        check::position(x, y)?;
        self.world.entities.move_all(&[entity], &[x], &[y]);
        self.world.entities.flags[entity.index()] |= flag::CHANGED;
        Ok(())
    }

    fn remove(&mut self, entity: EntityId) {
        // It is only refused if the entity is gone already.
        self.world.remove_entity(entity).ok();
    }

    fn keep_references(&mut self, _: EntityId) {}

    fn resolve_references(&mut self) {}

    fn drop_references(&mut self, key: u64, _: u64) {
        self.waifs.values_mut().for_each(|waif| _ = waif.parent.take_if(|parent| *parent == key));
    }

    fn add_slots_with_owner_state(&self, slots: &mut Vec<u32>) {
        let seers = self.world.witnesses().filter_map(|it| self.world.entity_of(it).ok());
        let anchored = self.world.streamer.iter().flat_map(|it| it.anchored_entities());
        slots.extend(seers.chain(anchored).map(|entity| entity.index() as u32));
    }

    fn has_owner_state(&self, entity: EntityId) -> bool {
        self.has_witness(entity) || self.world.anchor_of(entity).is_ok_and(|it| it.is_some())
    }

    fn export_owner_state(&self, entity: EntityId, bytes: &mut Vec<u8>) {
        bytes.clear();
        append(&self.attachments(entity), bytes);
    }

    fn export_view(&self, entity: EntityId, _: u16) -> Vec<u8> {
        let view = self.witness(entity).and_then(|witness| self.world.export_view(witness).ok());
        view.map_or(Vec::new(), |view| to_bytes(&view))
    }

    fn promote(&mut self, entity: EntityId, owner_state: &[u8], how: Arrival) -> Result<Vec<u64>> {
        let attachments = MESSAGE.read(owner_state)?;
        self.set_ghost(entity, false);
        let is_restore = matches!(how, Arrival::Restore { .. });
        match (self.attach(entity, attachments, is_restore)?, how) {
            (None, _) => {}
            (Some(witness), Arrival::Handoff { view, drift }) => {
                self.world.import_view(witness, MESSAGE.read(view)?, |key| drift(key).is_some())?;
            }
            (Some(witness), Arrival::Restore { recovery }) => {
                self.world.interest.start_session(
                    witness,
                    Some(recovery as u32),
                    recovery << 32,
                )?;
            }
        }
        let leaves = self
            .witness(entity)
            .into_iter()
            .flat_map(|it| self.world.interest.owed_leaves(it))
            .flatten();
        Ok(leaves.map(|leave| leave.identity.key).collect())
    }

    fn answer(&mut self, entity: EntityId, answer: Answer) -> Result<()> {
        match (self.world.witness_of(entity)?, answer) {
            (Some(witness), Answer::Arrived(number)) => self.world.acknowledge(witness, number),
            (Some(witness), Answer::Lost(number)) => self.world.report_lost(witness, number),
            (Some(witness), Answer::Window { newest, earlier }) => {
                self.world.acknowledge_window(witness, newest, earlier)
            }
            (None, _) => Ok(()),
        }
    }

    fn demote(&mut self, entity: EntityId) {
        self.detach(entity);
        self.set_ghost(entity, true);
    }
}
