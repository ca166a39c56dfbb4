//! Keeps this cell's ghosts of other cells' entities.
//!
//! One owner's records arrive in order, but those of an old and a new owner race. The epoch
//! settles every such race, and a ghost is only ever removed on the word of its latest owner.

use arrayvec::ArrayVec;

use super::diff;
use super::outputs::Event;
use super::state::Member;
use super::table::{Ghost, Role, Tracked, Versioned};
use crate::base::error::Result;
use crate::base::ids::CellId;
use crate::handoff::store::{Drift, Store};
use crate::handoff::wire::{
    GhostState, MESSAGE, Motion, Patch, PeerRecord, Request, Step, check_counters,
};

const STEP_BATCH: usize = 32;

impl Member {
    pub(super) fn on_ghost(
        &mut self,
        from: CellId,
        state: GhostState,
        store: &mut impl Store,
    ) -> Result<()> {
        let slot = self.find(state.key, store);
        if self.knows_later_birth(slot, &state) {
            self.passed_over.insert(state.key, (from, state.epoch));
        } else if self.is_current(slot, &state) {
            // A version 1 cell may have passed the same state on, less what it could not read.
            if let Some(slot) = slot.filter(|&slot| self.table[slot].stamp == state.stamp) {
                self.import(slot, &state, store)?;
            }
            let ghost = Ghost::new(from, from, true);
            let slot = self.install(slot, state, ghost, store)?;
            self.set_ghost(slot, ghost);
        } else if self.known_birth(slot, state.key) != Some(state.stamp.born) {
            self.passed_over.insert(state.key, (from, state.epoch));
        }
        Ok(())
    }

    /// When the entity that has a key here was born, or else the one that last went out of range.
    fn known_birth(&self, slot: Option<usize>, key: u64) -> Option<u64> {
        let stamp = slot.map(|slot| self.table[slot].stamp);
        stamp.or_else(|| Some(self.ledger.released(key)?.stamp)).map(|stamp| stamp.born)
    }

    pub(super) fn knows_later_birth(&self, slot: Option<usize>, state: &GhostState) -> bool {
        self.known_birth(slot, state.key) > Some(state.stamp.born)
    }

    /// Notes a ghost that is about to be removed on the word of a cell that does not own it.
    fn pass_over(&mut self, slot: usize) {
        let tracked = &self.table[slot];
        if let Some(ghost) = tracked.ghost() {
            self.passed_over.insert(tracked.key, (self.way_to_owner(ghost), tracked.details.epoch));
        }
    }

    /// A cell may use a key again before it has heard of its last bearer's epochs, so an entity that
    /// seemed the earlier may be the one that lives. Its owner is told once the other is out of the
    /// way: of the despawn, which it then outranks, or that this cell lacks the ghost.
    pub(super) fn ask_for_passed_over(&mut self) {
        let mut passed_over = std::mem::take(&mut self.passed_over);
        passed_over.retain(|&key, &mut (via, epoch)| {
            if let Some(slot) = self.table.slot_of(key) {
                return !self.table[slot].is_owned();
            }
            match self.ledger.despawned_at(key).filter(|&gone| gone >= epoch) {
                Some(epoch) => self.peers.tell(via, &PeerRecord::Gone { key, epoch }),
                None if self.ledger.released(key).is_some() => return true,
                None => self.ask_for(key, epoch, via),
            };
            false
        });
        self.passed_over = passed_over;
    }

    pub(super) fn on_release(
        &mut self,
        from: CellId,
        state: GhostState,
        store: &mut impl Store,
    ) -> Result<()> {
        match self.find(state.key, store) {
            None => self.ledger.add_release(state, self.clock.era),
            Some(slot) if self.is_current(Some(slot), &state) => {
                let ghost = Ghost::new(from, from, false);
                self.set_ghost(slot, ghost);
                self.released.push(state.key);
                self.install(Some(slot), state, ghost, store)?;
                self.due.demand |= self.is_named(state.key);
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn is_current(&self, slot: Option<usize>, state: &GhostState) -> bool {
        let known = slot.map(|slot| &self.table[slot]);
        // News of another bearer's jump must not cut a ghost off from its owner.
        let is_about_another = || {
            known.is_some_and(|known| known.stamp.born == state.stamp.born)
                && self
                    .ledger
                    .released(state.key)
                    .is_some_and(|it| it.stamp.born != state.stamp.born)
        };
        known.is_none_or(|known| !known.is_owned() && known.details.epoch <= state.epoch)
            && (!self.ledger.outdates(state.key, state.epoch) || is_about_another())
    }

    /// Whether a rule, a viewpoint or a child here names the key, as of the last review.
    fn is_named(&self, key: u64) -> bool {
        self.reach.demand.interests.keys.binary_search(&key).is_ok()
    }

    fn set_ghost(&mut self, slot: usize, ghost: Ghost) {
        self.table.set_role(slot, Role::Ghost(ghost));
    }

    /// Makes sure that an arriving witness finds an entity no older than its client knows it.
    pub(super) fn on_viewed(
        &mut self,
        mut state: GhostState,
        (mut source, mut owner): (CellId, CellId),
        store: &mut impl Store,
    ) -> Result<()> {
        let slot = self.find(state.key, store);
        if slot.is_none()
            && let Some(sent) = self.ledger.sent.get(&state.key)
            && sent.epoch > state.epoch
        {
            (state.epoch, source, owner) = (sent.epoch, self.id, sent.to);
        }
        let known = slot.map(|slot| &self.table[slot]);
        let has_new_owner = known.is_none_or(|it| !it.is_owned() && it.details.epoch < state.epoch);
        let is_despawned = self.ledger.despawned_at(state.key) >= Some(state.epoch);
        // The owner's steps of the key's last bearer may still be on their way.
        let awaits_state = known.is_none_or(|it| {
            is_other_entity(it, &state, store) || it.ghost().is_some_and(|it| it.awaits_state)
        });
        let ghost = Ghost { awaits_state, ..Ghost::new(source, owner, false) };
        let may_have_jumped = slot.is_none() && self.ledger.released(state.key).is_some();
        let slot = match slot {
            None if is_despawned => return Ok(()),
            Some(slot) if is_despawned || self.table[slot].is_owned() => slot,
            _ => self.install(slot, state, ghost, store)?,
        };
        let here = &self.table[slot];
        // Each cell frees a despawned parent's children itself, which no version tells of.
        let is_freed = !store.is_tied(slot) && store.names_parent(state.settings);
        if !here.stamp.looks_like(state.stamp) || is_freed {
            let is_replaced = is_other_entity(here, &state, store);
            self.drifts
                .insert(state.key, if is_replaced { Drift::Replaced } else { Drift::Changed });
        }
        // The witness may be about to see a jump that happened here before it came.
        match may_have_jumped {
            true => self.record_jump(slot, store),
            false => self.note_jump(slot, Motion { x: state.x, y: state.y, ..here.motion }, store),
        }
        if has_new_owner && !is_despawned {
            self.set_ghost(slot, ghost);
            self.wanted.push(state.key);
            self.watch(ghost);
        }
        Ok(())
    }

    /// Says nothing of who owns the entity, and so never makes a ghost of it.
    pub(super) fn on_jumped(&mut self, state: GhostState, store: &mut impl Store) -> Result<()> {
        let state = GhostState { epoch: 0, ..state };
        match self.find(state.key, store).map(|slot| (slot, &self.table[slot])) {
            None => self.ledger.add_release(state, self.clock.era),
            Some((_, known)) if known.is_owned() || known.stamp.born > state.stamp.born => {}
            // The ghost is of an earlier bearer or from before a restore, so another will replace it.
            Some((_, known)) if known.stamp.born < state.stamp.born => {
                self.ledger.add_release(state, self.clock.era);
            }
            Some((slot, known)) if known.stamp < state.stamp => {
                self.update_ghost(slot, state, store)?;
            }
            // A witness has brought the ghost as it is after the jump, which it has yet to see.
            Some((slot, known)) if known.ghost().is_some_and(|ghost| !ghost.is_confirmed) => {
                self.record_jump(slot, store);
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Brings the ghost in `slot` up to a state. If there is none, or it is of an earlier bearer
    /// of the key, makes `ghost` of the state.
    pub(super) fn install(
        &mut self,
        slot: Option<usize>,
        state: GhostState,
        ghost: Ghost,
        store: &mut impl Store,
    ) -> Result<usize> {
        if let Some(slot) = slot {
            let known = &self.table[slot];
            if state.stamp <= known.stamp || !is_other_entity(known, &state, store) {
                return self.update_ghost(slot, state, store).map(|()| slot);
            }
            self.pass_over(slot);
            self.remove_ghost(slot, store);
        }
        let state = self.ledger.freshest(state);
        state.check(MESSAGE)?;
        let key = state.key;
        let (entity, marked_at) = store.import(key, state.x, state.y, state.settings)?;
        let mut tracked = Tracked::new(entity, key, state.stamp, state.epoch, Role::Ghost(ghost));
        tracked.details.marked_at = marked_at.min(state.stamp.changed_at);
        tracked.details.names_parent = store.names_parent(state.settings);
        tracked.details.ghost_payload =
            Versioned { version: state.payload_version, bytes: state.payload.to_vec() };
        if slot.is_some() {
            // A witness that has seen the earlier one go must not find it again in its next cell.
            let epoch = store.spawn_epoch_of(entity).saturating_sub(1);
            self.ledger.add_news(&PeerRecord::Gone { key, epoch }, self.clock.era);
        }
        self.untrack(entity.index(), store);
        self.track(tracked, store);
        self.note_relatives(entity.index(), store);
        self.events.push_back(Event::GhostAdded { entity, key });
        Ok(entity.index())
    }

    fn update_ghost(
        &mut self,
        slot: usize,
        state: GhostState,
        store: &mut impl Store,
    ) -> Result<()> {
        state.check(MESSAGE)?;
        let known = &mut self.table[slot];
        known.details.epoch = known.details.epoch.max(state.epoch);
        if state.stamp <= known.stamp {
            return Ok(());
        }
        let before = known.motion;
        self.import(slot, &state, store)?;
        let known = &mut self.table[slot];
        if !state.stamp.looks_like(known.stamp) {
            let is_marked = state.stamp.born != known.stamp.born
                || known.details.marked_at > known.stamp.version;
            store.move_ghost(known.entity, known.motion, is_marked)?;
        }
        known.stamp = state.stamp;
        self.set_payload_of_ghost(slot, state.payload_version, state.payload);
        self.note_jump(slot, before, store);
        Ok(())
    }

    /// Gives a ghost the position and settings of a state.
    fn import(&mut self, slot: usize, state: &GhostState, store: &mut impl Store) -> Result<()> {
        let (_, marked_at) = store.import(state.key, state.x, state.y, state.settings)?;
        self.table[slot].details.marked_at = marked_at.min(state.stamp.changed_at);
        self.table[slot].details.names_parent = store.names_parent(state.settings);
        self.table[slot].motion = store.motion(slot);
        self.table.read_settings(slot, store);
        self.note_relatives(slot, store);
        Ok(())
    }

    /// A ghost that is a child needs its parent here, and one in a family takes the others along.
    fn note_relatives(&mut self, slot: usize, store: &mut impl Store) {
        // Its owner may not have heard yet that the parent has despawned.
        if let Some(parent) = self.table[slot].details.visibility.parent
            && let Some(epoch) = self.ledger.last_despawn(parent)
        {
            store.drop_references(parent, epoch);
        }
        let Tracked { has_parent, is_in_family, key, .. } = self.table[slot];
        self.due.demand |= has_parent || self.is_named(key);
        self.due.families |= has_parent || is_in_family;
    }

    fn set_payload_of_ghost(&mut self, slot: usize, version: u64, bytes: &[u8]) {
        let Tracked { entity, key, ref mut details, .. } = self.table[slot];
        let payload = &mut details.ghost_payload;
        if (payload.version, &payload.bytes[..]) != (version, bytes) {
            payload.version = version;
            bytes.clone_into(&mut payload.bytes);
            self.events.push_back(Event::GhostPayload { entity, key });
        }
    }

    pub(super) fn on_steps(
        &mut self,
        from: CellId,
        mut steps: &[u8],
        store: &mut impl Store,
    ) -> Result<()> {
        let mut outcome = Ok(());
        while !steps.is_empty() {
            // One stage at a time for a whole batch, so that the cache misses overlap.
            let mut batch = ArrayVec::<(Step, Option<usize>), STEP_BATCH>::new();
            while !steps.is_empty() && !batch.is_full() {
                let step;
                (step, steps) = Step::take(steps).map_err(|error| MESSAGE.corrupt(error))?;
                batch.push((step, None));
            }
            batch.iter_mut().for_each(|(step, slot)| *slot = self.table.slot_of(step.key));
            for slot in batch.iter().filter_map(|&(_, slot)| slot) {
                self.table.prefetch(slot);
                store.prefetch(slot);
            }
            for &(step, slot) in &batch {
                if let Err(error) = self.on_step(from, step, slot, store) {
                    outcome = outcome.and(Err(error));
                }
            }
        }
        outcome
    }

    /// `slot` is that of the step's key.
    #[inline]
    pub(super) fn on_step(
        &mut self,
        from: CellId,
        step: Step,
        slot: Option<usize>,
        store: &mut impl Store,
    ) -> Result<()> {
        let Some(slot) = self.ghost_behind(from, &step, slot, store) else { return Ok(()) };
        let tracked = &mut self.table[slot];
        store.move_ghost(tracked.entity, step.motion, step.is_marked)?;
        (tracked.stamp.version, tracked.stamp.changed_at) = (step.version, step.version);
        if step.is_marked {
            tracked.note_mark();
        }
        let before = std::mem::replace(&mut tracked.motion, step.motion);
        self.due.families |= tracked.is_in_family;
        self.note_jump(slot, before, store);
        Ok(())
    }

    /// The slot of the ghost that a step or a patch applies to, if it is news from its owner.
    #[inline]
    fn ghost_behind(
        &mut self,
        from: CellId,
        step: &Step,
        slot: Option<usize>,
        store: &impl Store,
    ) -> Option<usize> {
        let Some(slot) = slot else {
            // The ghost has expired or was refused, so the sender must start over with a whole state.
            if store.find(step.key).is_none() && self.ledger.despawned_at(step.key).is_none() {
                self.ask_for(step.key, 0, from);
            }
            return None;
        };
        let tracked = &self.table[slot];
        let is_fed = |it: Ghost| it.source == from && it.owner == from && !it.awaits_state;
        (tracked.ghost().is_some_and(is_fed) && tracked.stamp.version < step.version)
            .then_some(slot)
    }

    pub(super) fn on_patch(
        &mut self,
        from: CellId,
        step: Step,
        patch: Patch,
        store: &mut impl Store,
    ) -> Result<()> {
        let (old_version, payload_version) = patch.payload_versions;
        check_counters(MESSAGE, &[payload_version])?;
        let slot = self.table.slot_of(step.key);
        let Some(slot) = self.ghost_behind(from, &step, slot, store) else { return Ok(()) };
        let known = &self.table[slot];
        let (before, mut stamp, epoch) = (known.motion, known.stamp, known.details.epoch);
        if known.details.ghost_payload.version != old_version {
            // A witness from a third cell has brought a payload between the two.
            self.set_ghost(slot, Ghost { awaits_state: true, ..Ghost::new(from, from, true) });
            self.ask_for(step.key, epoch, from);
            return Ok(());
        }
        if old_version != payload_version {
            let mut payload = std::mem::take(&mut self.spare[0]);
            diff::apply(&known.details.ghost_payload.bytes, patch.payload_diff, &mut payload)?;
            self.set_payload_of_ghost(slot, payload_version, &payload);
            self.spare[0] = payload;
        }
        let (Step { key, version, motion: Motion { x, y, .. }, .. }, settings) =
            (step, patch.settings);
        (stamp.version, stamp.changed_at) =
            (version, version.saturating_sub(patch.unseen_versions));
        if !settings.is_empty() {
            let state =
                GhostState { key, epoch, stamp, x, y, settings, payload_version, payload: &[] };
            self.import(slot, &state, store)?;
        }
        let known = &mut self.table[slot];
        if !stamp.looks_like(known.stamp) {
            store.move_ghost(known.entity, step.motion, step.is_marked)?;
            known.motion = step.motion;
        }
        known.stamp = stamp;
        if step.is_marked {
            known.note_mark();
        }
        self.due.families |= known.is_in_family;
        self.note_jump(slot, before, store);
        Ok(())
    }

    pub(super) fn on_moved(
        &mut self,
        from: CellId,
        (key, epoch): (u64, u64),
        to: CellId,
        store: &mut impl Store,
    ) -> Result<()> {
        check_counters(MESSAGE, &[epoch])?;
        if let Some(slot) = self.find(key, store)
            && let Some(ghost) = self.table[slot].ghost()
            && self.table[slot].details.epoch < epoch
        {
            let ghost = Ghost { source: from, owner: to, ..ghost };
            self.table[slot].details.epoch = epoch;
            self.set_ghost(slot, ghost);
            self.watch(ghost);
        }
        Ok(())
    }

    pub(super) fn on_gone(
        &mut self,
        from: CellId,
        (key, epoch): (u64, u64),
        store: &mut impl Store,
    ) {
        store.drop_references(key, epoch);
        if self.passed_over.get(&key) == Some(&(from, epoch)) {
            self.passed_over.remove(&key);
        }
        // If it was a parent, its children here have changed.
        self.due.families |= self.is_named(key);
        if let Some(slot) = self.find(key, store) {
            // Word of a handoff names only a key, so its epoch may be a later entity's.
            let known = &self.table[slot];
            let is_on_its_way = known.ghost().is_some_and(|ghost| ghost.source != ghost.owner);
            if epoch < if is_on_its_way { known.stamp.born } else { known.details.epoch } {
                return;
            }
            if self.table[slot].is_owned() {
                // That was an earlier entity of the key, which this one must outrank.
                return self.renew_epoch(slot);
            }
            if self.table[slot].ghost().is_some_and(|ghost| ghost.owner != from) {
                self.pass_over(slot);
            }
            self.remove_ghost(slot, store);
            self.ledger.add_news(&PeerRecord::Gone { key, epoch }, self.clock.era);
        }
        self.ledger.add_despawn(key, epoch, self.clock.era);
    }

    fn unconfirmed(&mut self, key: u64, store: &mut impl Store) -> Option<(usize, Ghost)> {
        let slot = self.find(key, store)?;
        Some((slot, self.table[slot].ghost().filter(|ghost| !ghost.is_confirmed)?))
    }

    /// Removes the ghost of an entity that has despawned.
    pub(super) fn remove_ghost(&mut self, slot: usize, store: &mut impl Store) {
        if let Some(Tracked { entity, key, .. }) = self.table.remove(slot) {
            store.remove(entity);
            self.due.families |= self.is_named(key);
            self.events.push_back(Event::GhostRemoved { entity, key });
        }
    }

    /// Removes the ghost of an entity that may still live, so whatever names it must last. The
    /// demand must be up to date.
    fn drop_ghost(&mut self, slot: usize, store: &mut impl Store) {
        let Tracked { entity, key, .. } = self.table[slot];
        if self.is_named(key) {
            store.keep_references(entity);
            self.due.demand = true;
        }
        self.remove_ghost(slot, store);
    }

    /// Removes ghosts that have no owner or were released, but for released ones that a witness
    /// here may see: their owners went by another map, or had not yet heard of that witness. They
    /// are asked again on the next tick.
    pub(super) fn remove_unwanted(&mut self, store: &mut impl Store) {
        while let Some((key, epoch)) = self.unknown.pop() {
            if let Some((slot, _)) = self.unconfirmed(key, store)
                && self.table[slot].details.epoch <= epoch
            {
                self.drop_ghost(slot, store);
            }
        }
        while let Some(key) = self.released.pop() {
            let Some((slot, _)) = self.unconfirmed(key, store) else { continue };
            if self.may_be_seen(slot, store) {
                self.wanted_next_tick.push(key);
            } else if store.keep_if_retained(slot) {
                self.wanted.push(key);
                self.due.demand = true;
            } else {
                let state = self.table[slot].state(store, &mut self.encoded);
                self.ledger.add_release(state, self.clock.era);
                self.drop_ghost(slot, store);
            }
        }
    }

    /// Whether a witness here could see the entity, or another member of its attached family.
    fn may_be_seen(&self, slot: usize, store: &impl Store) -> bool {
        let root = self.table.get(store.attached_root(slot)).unwrap_or(&self.table[slot]);
        let (mut member, mut rest) = (Some(root.entity), Vec::new());
        while let Some(entity) = member {
            if self.table.of(entity).is_some_and(|it| self.reach.covers(it, 0.0, store)) {
                return true;
            }
            store.add_attached(entity.index(), &mut rest);
            member = rest.pop();
        }
        false
    }

    /// Tells owners of the ghosts that they may not know of.
    pub(super) fn ask_for_wanted(&mut self, store: &mut impl Store) {
        while let Some(key) = self.wanted.pop() {
            let Some((slot, ghost)) = self.unconfirmed(key, store) else { continue };
            let via = self.way_to_owner(ghost);
            if via == self.id {
                // It left this cell so long ago that there is no trail to follow.
                self.drop_ghost(slot, store);
            } else if !self.ask_for(key, self.table[slot].details.epoch, via) {
                self.wanted_next_tick.push(key);
            }
        }
    }

    fn ask_for(&mut self, key: u64, epoch: u64, via: CellId) -> bool {
        let (origin, request) = (self.id.0, Request::Want);
        self.peers.tell(via, &PeerRecord::Routed { key, epoch, origin, request })
    }

    pub(super) fn way_to_owner(&self, ghost: Ghost) -> CellId {
        if ghost.source == self.id { ghost.owner } else { ghost.source }
    }

    /// Whether a cell on which the ghost depends is not in the space.
    pub(super) fn is_abandoned(&self, ghost: Ghost) -> bool {
        [ghost.source, ghost.owner]
            .iter()
            .any(|&cell| cell != self.id && !self.peers.contains(cell))
    }

    fn watch(&mut self, ghost: Ghost) {
        if self.is_abandoned(ghost) {
            self.plan_expiry();
        }
    }

    /// Leaves a lease's time for whoever restores an entity to take its ghosts over.
    pub(super) fn plan_expiry(&mut self) {
        self.expiry = Some(self.now.saturating_add(self.config.lease));
    }

    /// Removes the ghosts that nobody took over from a dead cell.
    pub(super) fn expire_ghosts(&mut self, store: &mut impl Store) {
        if self.expiry.take_if(|due| *due <= self.now).is_none() {
            return;
        }
        self.review_demand(store);
        for slot in 0..self.table.slots() {
            if self.table.get(slot).and_then(Tracked::ghost).is_some_and(|it| self.is_abandoned(it))
            {
                self.drop_ghost(slot, store);
            }
        }
        self.ask_after_freed_children(store);
    }

    /// This cell frees a ghost of a parent that it takes to be gone, which a restore may have undone.
    fn ask_after_freed_children(&mut self, store: &impl Store) {
        for slot in 0..self.table.slots() {
            if let Some(tracked) = self.table.get(slot).filter(|it| it.details.names_parent)
                && let Some(ghost) = tracked.ghost()
                && store.visibility(slot).parent.is_none()
            {
                self.ask_for(tracked.key, tracked.details.epoch, self.way_to_owner(ghost));
            }
        }
    }
}

fn is_other_entity(known: &Tracked, state: &GhostState, store: &impl Store) -> bool {
    known.stamp.born != state.stamp.born && store.is_other_entity(known.entity, state.settings)
}
