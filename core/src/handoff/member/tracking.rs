//! Notices the host's spawns, despawns and changes.

use super::state::Member;
use super::table::{Owned, Role, Tracked, owed};
use crate::base::error::{Error, Result};
use crate::base::handle::Handle;
use crate::base::ids::{CellId, EntityId};
use crate::handoff::store::Store;
use crate::handoff::wire::{Motion, PeerRecord, Stamp};

impl Member {
    /// Catches up with everything that the host has done.
    pub(crate) fn scan(&mut self, store: &mut impl Store) {
        (self.due.demand, self.due.families) = (true, true);
        let mut slots = std::mem::take(&mut self.listed_slots);
        slots.clear();
        store.changed_slots(&mut self.table.revisions, &mut slots);
        for (at, &slot) in slots.iter().enumerate() {
            self.table.prefetch_ahead(&slots, at);
            self.refresh(slot as usize, store);
        }
        self.listed_slots = slots;
        self.refresh_children(store);
    }

    /// A parent's despawn frees its children before their revisions say so.
    pub(super) fn refresh_children(&mut self, store: &mut impl Store) {
        let mut slots = std::mem::take(&mut self.listed_slots);
        slots.clear();
        slots.extend(&self.table.children);
        for &slot in &slots {
            self.refresh(slot as usize, store);
        }
        self.listed_slots = slots;
    }

    /// Catches up with one slot, and says whether it holds an entity.
    #[inline]
    pub(super) fn refresh(&mut self, slot: usize, store: &mut impl Store) -> bool {
        let occupant = store.occupant(slot);
        let tracked = self.table.get(slot).map(|tracked| tracked.entity);
        match occupant {
            Some((entity, _)) if tracked == Some(entity) => self.follow(slot, store),
            _ => self.change_occupant(slot, occupant, store),
        }
        occupant.is_some()
    }

    #[inline]
    fn follow(&mut self, slot: usize, store: &impl Store) {
        let is_revised = self.table.revisions[slot] != store.revision(slot);
        let (tracked, motion) = (&mut self.table[slot], store.motion(slot));
        let before = std::mem::replace(&mut tracked.motion, motion);
        if is_revised || tracked.has_parent {
            self.follow_settings(slot, is_revised, store);
        }
        let tracked = &mut self.table[slot];
        if motion != before
            && let Some(owned) = tracked.owned()
        {
            owned.has_unsent_step = true;
            let was_shared = owned.was_shared;
            tracked.mark_changed();
            self.note_change(slot);
            if was_shared {
                self.note_jump(slot, before, store);
            }
        }
    }

    fn follow_settings(&mut self, slot: usize, is_revised: bool, store: &impl Store) {
        if !is_revised && self.table[slot].details.visibility == store.visibility(slot) {
            return;
        }
        self.table.read_settings(slot, store);
        let tracked = &mut self.table[slot];
        if !tracked.is_owned() {
            return;
        }
        let mut owed = owed::SETTINGS;
        if !tracked.details.holders.is_empty() {
            store.export_settings(tracked.entity, &mut self.encoded);
            if self.encoded == tracked.details.shared_settings {
                owed = 0;
            }
            tracked.details.shared_settings.clone_from(&self.encoded);
        }
        if store.is_changed(slot) {
            tracked.mark_changed();
            owed |= owed::STEP;
            if store.is_marked(slot) {
                tracked.note_mark();
                owed |= owed::MARK;
            }
        } else if owed != 0 {
            tracked.stamp.version += 1;
        }
        tracked.owe(owed);
        self.note_change(slot);
    }

    /// Lists an owned entity for whatever a change of it may call for.
    #[inline]
    pub(super) fn note_change(&mut self, slot: usize) {
        self.checkpoints.touch(slot);
        self.share_soon(slot);
        if self.may_belong_elsewhere(&self.table[slot]) {
            self.outsiders.insert(slot as u32);
        }
    }

    #[inline]
    pub(super) fn share_soon(&mut self, slot: usize) {
        if self.table[slot].owned().is_some_and(|it| !std::mem::replace(&mut it.is_due, true)) {
            self.due.slots.push(slot as u32);
        }
    }

    /// A ghost that lags behind a walk is still within a witness's hysteresis. One that lags behind
    /// a jump could come back into the view of a witness that has been handed over.
    #[inline]
    pub(super) fn note_jump(&mut self, slot: usize, from: Motion, store: &impl Store) {
        let to = self.table[slot].motion;
        let step = (to.x - from.x).abs().max((to.y - from.y).abs()).max((to.z - from.z).abs());
        if step > self.config.sight() / 8.0 {
            self.record_jump(slot, store);
        }
    }

    #[cold]
    pub(super) fn record_jump(&mut self, slot: usize, store: &impl Store) {
        let record = PeerRecord::Jumped(self.table[slot].state(store, &mut self.encoded));
        self.ledger.add_news(&record, self.clock.era);
    }

    /// The up-to-date slot of the entity with this key.
    pub(super) fn find(&mut self, key: u64, store: &mut impl Store) -> Option<usize> {
        if let Some(slot) = self.table.slot_of(key)
            && self.refresh(slot, store)
            && self.table[slot].key == key
        {
            return Some(slot);
        }
        let slot = store.find(key)?.index();
        self.refresh(slot, store).then_some(slot)
    }

    /// Lets go of what the host has despawned from a slot, and owns what it has spawned there.
    #[cold]
    fn change_occupant(
        &mut self,
        slot: usize,
        occupant: Option<(EntityId, u64)>,
        store: &mut impl Store,
    ) {
        self.untrack(slot, store);
        if let Some(revision) = self.table.revisions.get_mut(slot) {
            *revision = store.revision(slot);
        }
        let Some((entity, key)) = occupant else { return };
        // The key's last bearer may be in a slot that the scan has yet to reach.
        if let Some(slot) = self.table.slot_of(key) {
            self.untrack(slot, store);
        }
        let epoch = self.clock.next_epoch();
        store.set_spawn_epoch(entity, epoch);
        self.ledger.forget(key);
        self.send_spawn_note(key, epoch);
        let role = Role::Owned(Owned::default());
        self.track(Tracked::new(entity, key, Stamp::new(epoch), epoch, role), store);
        self.note_change(slot);
        self.checkpoints.assume_at_rest(slot);
    }

    /// Puts an owned entity ahead of all that other cells have heard of its key.
    pub(super) fn renew_epoch(&mut self, slot: usize) {
        let (epoch, tracked) = (self.clock.next_epoch(), &mut self.table[slot]);
        (tracked.details.epoch, tracked.stamp.born) = (epoch, epoch);
        tracked.owe(owed::WHOLE_STATE);
        self.note_change(slot);
    }

    pub(super) fn track(&mut self, mut tracked: Tracked, store: &impl Store) {
        let slot = tracked.entity.index();
        tracked.motion = store.motion(slot);
        self.table.insert(tracked);
        self.table.read_settings(slot, store);
    }

    /// Lets go of whatever was tracked in a slot, because the host has despawned it.
    pub(super) fn untrack(&mut self, slot: usize, store: &mut impl Store) {
        if let Some(Tracked { key, details, .. }) =
            self.table.remove(slot).filter(Tracked::is_owned)
        {
            self.checkpoints.touch(slot);
            store.drop_references(key, details.epoch);
            self.announce_despawn(key, details.epoch, details.holders.iter().map(|it| it.cell));
        }
    }

    pub(super) fn announce_despawn(
        &mut self,
        key: u64,
        epoch: u64,
        holders: impl Iterator<Item = CellId>,
    ) {
        for cell in holders {
            self.peers.tell(cell, &PeerRecord::Gone { key, epoch });
        }
        self.ledger.add_despawn(key, epoch, self.clock.era);
        self.ledger.add_news(&PeerRecord::Gone { key, epoch }, self.clock.era);
        self.send_note(key, Some(epoch));
    }

    /// The up-to-date slot of an entity that the host has named.
    pub(super) fn live_slot(&mut self, entity: EntityId, store: &mut impl Store) -> Result<usize> {
        let is_live = store.occupant(entity.index()).is_some_and(|(it, _)| it == entity);
        if is_live && self.refresh(entity.index(), store) {
            return Ok(entity.index());
        }
        Err(entity.stale())
    }

    pub(super) fn owned_slot(&mut self, entity: EntityId, store: &mut impl Store) -> Result<usize> {
        let slot = self.live_slot(entity, store)?;
        if !self.table[slot].is_owned() {
            let key = self.table[slot].key;
            return Err(Error::conflict(format!("the entity with key {key} is a ghost here")));
        }
        Ok(slot)
    }

    pub(crate) fn set_payload(
        &mut self,
        entity: EntityId,
        bytes: &[u8],
        store: &mut impl Store,
    ) -> Result<()> {
        let slot = self.owned_slot(entity, store)?;
        let payload = &mut self.table[slot].details.payload;
        if payload != bytes {
            bytes.clone_into(payload);
            self.checkpoints.touch(slot);
        }
        Ok(())
    }

    pub(crate) fn set_ghost_payload(
        &mut self,
        entity: EntityId,
        bytes: &[u8],
        store: &mut impl Store,
    ) -> Result<()> {
        let slot = self.owned_slot(entity, store)?;
        let tracked = &mut self.table[slot];
        let details = &mut *tracked.details;
        if details.ghost_payload.bytes == bytes {
            return Ok(());
        }
        // One old payload is kept. If some holder still needs that, the others get no patch.
        let version = details.ghost_payload.version + 1;
        if details.holders.iter().any(|holder| holder.owed & owed::PAYLOAD != 0) {
            let others = details.holders.iter_mut().filter(|it| it.owed & owed::PAYLOAD == 0);
            others.for_each(|holder| holder.owed |= owed::WHOLE_STATE);
        } else if !details.holders.is_empty() {
            std::mem::swap(&mut details.ghost_payload, &mut details.old_ghost_payload);
        }
        details.ghost_payload.version = version;
        bytes.clone_into(&mut details.ghost_payload.bytes);
        tracked.mark_changed();
        tracked.note_mark();
        tracked.owe(owed::PAYLOAD);
        self.note_change(slot);
        Ok(())
    }
}
