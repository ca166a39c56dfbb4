//! A world as the handoff protocol sees it: entities by key, with their settings as bytes.

use std::sync::Arc;
use std::time::Duration;

use worldcell_kernels::prefetch;

use super::hosted::Hosted;
use super::records::owner::OwnerState;
use super::records::shared::{Movement, SharedState, newer_setting};
use super::witnesses::rules;
use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::{EntityId, WitnessId};
use crate::entities::flag;
use crate::handoff::{Answer, Arrival, Motion, Needs, Store, Visibility};
use crate::interest::EmittedEvent;
use crate::streaming::Anchor;
use crate::world::{Entity, Reference, World};

impl Hosted {
    fn set_ghost(&mut self, entity: EntityId, is_ghost: bool) {
        let flags = &mut self.world.entities.flags[entity.index()];
        *flags = if is_ghost { *flags | flag::GHOST } else { *flags & !flag::GHOST };
    }

    /// Goes through the host's own setters, which check every value.
    fn apply(&mut self, entity: EntityId, motion: Motion, new: SharedState) -> Result<()> {
        let (world, slot) = (&mut self.world, entity.index());
        if world.entities.settings[slot] != new.settings {
            world.edit_entity(entity, |settings| *settings = new.settings)?;
        }
        world.set_position(entity, motion.x, motion.y)?;
        world.set_height(entity, motion.z)?;
        world.set_velocities(&[entity], &[motion.velocity])?;
        let old = world.rules.groups(slot).to_vec();
        for (groups, others, visible) in [(&old, &new.groups, false), (&new.groups, &old, true)] {
            for &group in groups.iter().filter(|group| !others.contains(group)) {
                world.set_visible_to_group(entity, group, visible)?;
            }
        }
        self.note_spawn_epoch(entity, new.spawn_epoch);
        self.set_parent_link(entity, new.link);
        Ok(())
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

    fn is_marked(&self, slot: usize) -> bool {
        self.world.entities.flags[slot] & flag::MARKED != 0
    }

    #[inline]
    fn prefetch(&self, slot: usize) {
        prefetch(&self.world.entities.xs[slot]);
        prefetch(&self.world.entities.ys[slot]);
    }

    #[inline]
    fn motion(&self, slot: usize) -> Motion {
        let entities = &self.world.entities;
        let z = if entities.has_heights { entities.zs[slot] } else { 0.0 };
        Motion { x: entities.xs[slot], y: entities.ys[slot], z, velocity: entities.velocity(slot) }
    }

    fn visibility(&self, slot: usize) -> Visibility {
        let link = self.parent_link(slot);
        Visibility {
            appeal: self.world.entities.reach(slot).0,
            has_groups: !self.world.rules.groups(slot).is_empty(),
            parent: link.map(|link| link.parent.key),
            is_attached: link.is_some_and(|link| link.is_attached),
        }
    }

    fn range(&self, slot: usize) -> f32 {
        self.world.entities.reach(slot).1
    }

    fn attached_root(&self, slot: usize) -> usize {
        let World { entities, rules, .. } = &self.world;
        let carrier = rules.carrier(slot).filter(|&carrier| entities.is_live(carrier));
        carrier.map_or(slot, |carrier| self.attached_root(carrier))
    }

    fn add_attached(&self, slot: usize, attached: &mut Vec<EntityId>) {
        let World { entities, rules, .. } = &self.world;
        let children = rules.children(slot).filter(|&child| rules.carrier(child).is_some());
        attached.extend(children.filter_map(|child| entities.slots.handle_at(child)));
    }

    fn find(&self, key: u64) -> Option<EntityId> {
        self.world.entity_by_key(key)
    }

    fn is_visible_to(&self, slot: usize, groups: &[u64]) -> bool {
        self.world.rules.groups(slot).iter().any(|group| groups.binary_search(&group.0).is_ok())
    }

    fn witness_of(&self, entity: EntityId) -> Option<WitnessId> {
        self.witness(entity)
    }

    fn add_needs(&self, needs: &mut Needs) {
        self.add_witness_needs(needs);
    }

    fn keep_if_retained(&mut self, slot: usize) -> bool {
        let World { entities, rules, interest, .. } = &self.world;
        if entities.flags[slot] & flag::RETAINED == 0 {
            return false;
        }
        // A witness that has it in view is about to leave it.
        let (key, mut viewers) = (entities.identities[slot].key, Vec::new());
        interest.find_viewers(slot, entities, rules, &mut viewers);
        let is_retained = !viewers.is_empty() || interest.is_retained(key);
        self.retained_keys.extend(is_retained.then_some(key));
        is_retained
    }

    fn add_surroundings(&self, entity: EntityId, slots: &mut Vec<usize>) {
        slots.extend(self.world.rules.lineage(entity.index()).skip(1));
        if let Some(witness) = self.witness(entity) {
            slots.extend(self.world.interest.named_slots(witness).into_iter().flatten());
            let named = self.sight(witness).into_iter().flat_map(rules).map(|(entity, _)| entity);
            slots.extend(named.filter(|&entity| self.world.contains(entity)).map(EntityId::index));
        }
    }

    fn newer_feature(&self, entity: EntityId) -> Option<&'static str> {
        let (slot, Motion { z, velocity, .. }) = (entity.index(), self.motion(entity.index()));
        (z != 0.0)
            .then_some("height")
            .or((velocity != [0.0; 3]).then_some("velocity"))
            .or(self.parent_link(slot).filter(|link| link.is_attached).map(|_| "attachment"))
            .or(newer_setting(&self.world.entities.settings[slot]))
            .or_else(|| self.newer_witness_feature(self.witness(entity)?))
    }

    fn set_spawn_epoch(&mut self, entity: EntityId, epoch: u64) {
        self.note_spawn_epoch(entity, epoch);
        // Whatever waited for the key meant an earlier entity.
        self.drop_references(self.world.entities.identities[entity.index()].key, u64::MAX);
    }

    fn spawn_epoch_of(&self, entity: EntityId) -> u64 {
        self.spawn_epoch(entity).unwrap_or(0)
    }

    fn is_other_entity(&self, entity: EntityId, settings: &[u8]) -> bool {
        let theirs = SharedState::read(settings).map_or(0, |(state, ..)| state.spawn_epoch);
        theirs != 0 && self.spawn_epoch(entity).is_some_and(|own| own != 0 && own != theirs)
    }

    fn names_parent(&self, settings: &[u8]) -> bool {
        SharedState::read(settings).is_ok_and(|(state, ..)| state.link.is_some())
    }

    fn is_tied(&self, slot: usize) -> bool {
        self.world.rules.parent(slot).is_some()
    }

    fn export_settings(&self, entity: EntityId, bytes: &mut Vec<u8>) {
        let state = SharedState {
            spawn_epoch: self.spawn_epoch_of(entity),
            settings: self.world.entities.settings[entity.index()],
            groups: self.world.rules.groups(entity.index()).to_vec(),
            link: self.parent_link(entity.index()),
        };
        state.write(bytes);
    }

    fn export_motion(&self, entity: EntityId, marked_at: u64, settings: &mut Vec<u8>) {
        let Motion { z, velocity, .. } = self.motion(entity.index());
        Movement { height: z, velocity, marked_at }.append(settings);
    }

    fn import(&mut self, key: u64, x: f32, y: f32, settings: &[u8]) -> Result<(EntityId, u64)> {
        let (state, Movement { height: z, velocity, marked_at }) = SharedState::read(settings)?;
        let known = self.find(key);
        let mut new = Entity::at(x, y).height(z).key(key);
        new.settings = state.settings;
        let entity = known.map_or_else(|| self.world.spawn(new), Ok)?;
        self.set_ghost(entity, false);
        let outcome = self.apply(entity, Motion { x, y, z, velocity }, state);
        self.set_ghost(entity, true);
        match (known, &outcome) {
            (Some(_), _) => {}
            (None, Err(_)) => self.remove(entity),
            (None, Ok(())) => {
                // An arriving witness's client may already have it just as it is.
                let news = flag::CHANGED | flag::MARKED | flag::MOVED;
                self.world.entities.flags[entity.index()] &= !news;
                self.may_resolve = true;
            }
        }
        outcome.map(|()| (entity, marked_at))
    }

    #[inline]
    fn move_ghost(&mut self, entity: EntityId, motion: Motion, is_marked: bool) -> Result<()> {
        let (entities, slot) = (&mut self.world.entities, entity.index());
        check::position(motion.x, motion.y)?;
        if !motion.is_flat() || entities.has_heights {
            check::point(motion.velocity)?;
            entities.set_height(slot, check::coordinate("the height", motion.z)?);
        }
        entities.set_velocity(slot, motion.velocity);
        entities.move_all(&[entity], &[motion.x], &[motion.y]);
        entities.flags[slot] |= flag::CHANGED | (u8::from(is_marked) * flag::MARKED);
        Ok(())
    }

    fn remove(&mut self, entity: EntityId) {
        // It is only refused if the entity is gone already.
        self.world.remove_entity(entity).ok();
        self.may_resolve = true;
    }

    fn keep_references(&mut self, entity: EntityId) {
        self.defer_children(entity);
        self.keep_rules(entity);
    }

    fn drop_references(&mut self, key: u64, epoch: u64) {
        let has_despawned = |it: Reference| it.key == key && it.spawn_epoch <= epoch;
        self.free_children(has_despawned);
        for rules in self.world.unresolved.rules.values_mut() {
            rules.retain(|&(reference, _)| !has_despawned(reference));
        }
    }

    fn resolve_references(&mut self) -> bool {
        let count = |world: &World| {
            let rules = world.unresolved.rules.values().map(Vec::len);
            world.unresolved.parents.len() + rules.sum::<usize>()
        };
        if !std::mem::take(&mut self.may_resolve) {
            return false;
        }
        let before = count(&self.world);
        self.resolve_parents();
        self.resolve_rules();
        count(&self.world) != before
    }

    fn clear_overdue_parents(
        &mut self,
        elapsed: Duration,
        patience: (Duration, Duration),
    ) -> Vec<EntityId> {
        // The host's own changes may have undone a cycle.
        self.resolve_parents();
        self.clear_overdue_links(elapsed, patience)
    }

    fn add_slots_with_owner_state(&self, slots: &mut Vec<u32>) {
        let anchored = self.world.streamer.iter().flat_map(|it| it.anchored_entities());
        slots.extend(self.world.interest.witness_states().map(|(_, slot, ..)| slot as u32));
        slots.extend(anchored.map(|entity| entity.index() as u32));
    }

    fn has_owner_state(&self, entity: EntityId) -> bool {
        let streamer = self.world.streamer.as_ref();
        self.has_witness(entity) || streamer.is_some_and(|it| it.entity_anchor(entity).is_some())
    }

    fn export_owner_state(&self, entity: EntityId, bytes: &mut Vec<u8>) {
        let state = OwnerState {
            witness: self.witness(entity).and_then(|witness| self.save_witness(witness)),
            anchor: self.world.streamer.as_ref().and_then(|it| it.entity_anchor_settings(entity)),
        };
        state.write(bytes);
    }

    fn export_view(&self, entity: EntityId, version: u16) -> Vec<u8> {
        let view = self.witness(entity).and_then(|witness| self.write_view(witness, version).ok());
        view.unwrap_or_default()
    }

    fn promote(&mut self, entity: EntityId, owner_state: &[u8], how: Arrival) -> Result<Vec<u64>> {
        let OwnerState { witness, anchor } = OwnerState::read(owner_state)?;
        self.set_ghost(entity, false);
        self.wait_anew(entity);
        if let Some((weight, prefetch)) = anchor {
            self.world.add_anchor(entity, Anchor::new().weight(weight).prefetch(prefetch))?;
        }
        let Some(witness) = witness else { return Ok(Vec::new()) };
        let witness = self.restore_witness(entity, witness, how)?;
        let leaves = self.world.interest.owed_leaves(witness)?.map(|leave| leave.identity.key);
        let unresolved = self.world.unresolved.rules_of(witness).iter().map(|(it, _)| it.key);
        Ok(leaves.chain(unresolved).collect())
    }

    fn demote(&mut self, entity: EntityId) {
        self.world.streamer.iter_mut().for_each(|streamer| streamer.entity_removed(entity));
        if let Some(witness) = self.witness(entity) {
            self.world.remove_witness(witness).expect("the witness was just looked up");
            self.has_lost_witness = true;
        }
        self.set_ghost(entity, true);
    }

    fn answer(&mut self, entity: EntityId, answer: Answer) -> Result<()> {
        let Some(witness) = self.witness(entity) else { return Ok(()) };
        match answer {
            Answer::Arrived(number) => self.world.acknowledge(witness, number),
            Answer::Lost(number) => self.world.report_lost(witness, number),
            Answer::Window { newest, earlier } => {
                self.world.acknowledge_window(witness, newest, earlier)
            }
        }
    }

    fn game_events(&self) -> &[Arc<EmittedEvent>] {
        &self.world.interest.events
    }

    fn add_game_event(&mut self, event: Arc<EmittedEvent>) -> Result<()> {
        self.world.interest.add_event(event)
    }

    fn offer_game_event(&mut self, entity: EntityId, event: &Arc<EmittedEvent>) -> Result<()> {
        let Some(witness) = self.witness(entity) else { return Ok(()) };
        self.world.interest.offer_event(witness, event, &self.world.entities)
    }
}
