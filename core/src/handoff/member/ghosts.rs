//! Keeps this cell's ghosts of other cells' entities.
//!
//! One owner's records arrive in order, but those of an old and a new owner race. The epoch
//! settles every such race, and a ghost is only ever removed on the word of its latest owner.

use super::Member;
use super::outputs::Event;
use super::table::{Ghost, Role, Tracked};
use crate::base::error::Result;
use crate::base::ids::CellId;
use crate::handoff::store::{Row, Store};
use crate::handoff::wire::{Errand, Image, MESSAGE, PeerRecord, check_counters};

impl Member {
    pub(super) fn on_ghost(
        &mut self,
        from: CellId,
        image: Image,
        store: &mut impl Store,
    ) -> Result<()> {
        let slot = self.find(image.key, store);
        if self.is_current(slot, &image) {
            let ghost = Ghost { source: from, owner: from, is_confirmed: true };
            let slot = self.install(slot, image, ghost, store)?;
            self.table[slot].role = Role::Ghost(ghost);
        }
        Ok(())
    }

    pub(super) fn on_release(
        &mut self,
        from: CellId,
        image: Image,
        store: &mut impl Store,
    ) -> Result<()> {
        match self.find(image.key, store) {
            None => self.ledger.add_release(image, self.clock.era),
            Some(slot) if self.is_current(Some(slot), &image) => {
                let ghost = Ghost { source: from, owner: from, is_confirmed: false };
                self.table[slot].role = Role::Ghost(ghost);
                self.released.push(image.key);
                self.install(Some(slot), image, ghost, store)?;
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn is_current(&self, slot: Option<usize>, image: &Image) -> bool {
        let known = slot.map(|slot| &self.table[slot]);
        known.is_none_or(|known| !known.is_owned() && known.epoch <= image.epoch)
            && !self.ledger.outdates(image.key, image.epoch)
    }

    /// Makes sure that an arriving witness finds an entity no older than its client knows it.
    pub(super) fn on_viewed(
        &mut self,
        mut image: Image,
        (mut source, mut owner): (CellId, CellId),
        store: &mut impl Store,
    ) -> Result<()> {
        let slot = self.find(image.key, store);
        if slot.is_none()
            && let Some(sent) = self.ledger.sent.get(&image.key)
            && sent.epoch > image.epoch
        {
            (image.epoch, source, owner) = (sent.epoch, self.id, sent.to);
        }
        let known = slot.map(|slot| &self.table[slot]);
        if known.is_some_and(|known| !known.stamp.looks_like(image.stamp)) {
            self.newer_than_viewed.insert(image.key);
        }
        if self.ledger.despawned_at(image.key) >= Some(image.epoch) {
            return Ok(());
        }
        let has_new_owner = known.is_none_or(|it| !it.is_owned() && it.epoch < image.epoch);
        let ghost = Ghost { source, owner, is_confirmed: false };
        let slot = match slot {
            Some(slot) if self.table[slot].is_owned() => slot,
            _ => self.install(slot, image, ghost, store)?,
        };
        // The witness may be about to see a jump that happened here before it came.
        self.note_jump(slot, (image.x, image.y), store);
        if has_new_owner {
            self.table[slot].role = Role::Ghost(ghost);
            self.wanted.push(image.key);
            self.watch(ghost);
        }
        Ok(())
    }

    /// Says nothing of who owns the entity, and so never makes a ghost of it.
    pub(super) fn on_jumped(&mut self, image: Image, store: &mut impl Store) -> Result<()> {
        let image = Image { epoch: 0, ..image };
        match self.find(image.key, store) {
            None => self.ledger.add_release(image, self.clock.era),
            Some(slot) if self.table[slot].is_owned() => {}
            Some(slot) => self.update_ghost(slot, image, store)?,
        }
        Ok(())
    }

    /// Brings the ghost in `slot` up to an image, or makes `ghost` of it if there is none.
    pub(super) fn install(
        &mut self,
        slot: Option<usize>,
        image: Image,
        ghost: Ghost,
        store: &mut impl Store,
    ) -> Result<usize> {
        if let Some(slot) = slot {
            return self.update_ghost(slot, image, store).map(|()| slot);
        }
        let image = self.ledger.freshest(image);
        let row = import(&image, store)?;
        let tracked = Tracked {
            row,
            epoch: image.epoch,
            stamp: image.stamp,
            ghost_payload_version: image.payload_version,
            ghost_payload: image.payload.to_vec(),
            role: Role::Ghost(ghost),
        };
        let slot = row.entity.index();
        self.bury(slot);
        self.table.insert(tracked);
        self.note_viewer(&row);
        self.events.push_back(Event::GhostAdded { entity: row.entity, key: row.key });
        Ok(slot)
    }

    fn update_ghost(&mut self, slot: usize, image: Image, store: &mut impl Store) -> Result<()> {
        image.check(MESSAGE)?;
        let known = &mut self.table[slot];
        known.epoch = known.epoch.max(image.epoch);
        if image.stamp <= known.stamp {
            return Ok(());
        }
        let row @ Row { entity, key, x, y, .. } = import(&image, store)?;
        if !image.stamp.looks_like(known.stamp) {
            store.update(entity, x, y)?;
        }
        if (known.ghost_payload_version, &known.ghost_payload[..])
            != (image.payload_version, image.payload)
        {
            known.ghost_payload_version = image.payload_version;
            image.payload.clone_into(&mut known.ghost_payload);
            self.events.push_back(Event::GhostPayload { entity, key });
        }
        known.stamp = image.stamp;
        let before = std::mem::replace(&mut known.row, row);
        if row.parent != before.parent {
            self.note_viewer(&row);
        }
        self.note_jump(slot, (before.x, before.y), store);
        Ok(())
    }

    pub(super) fn on_step(
        &mut self,
        from: CellId,
        (key, version): (u64, u64),
        (x, y): (f32, f32),
        store: &mut impl Store,
    ) -> Result<()> {
        check_counters(MESSAGE, &[version])?;
        let Some(slot) = self.find(key, store) else {
            // The ghost was swept or refused, so the sender must start over with a whole image.
            if self.ledger.despawned_at(key).is_none() {
                self.ask_for(key, 0, from);
            }
            return Ok(());
        };
        let tracked = &mut self.table[slot];
        let is_from_owner = |ghost: &mut Ghost| ghost.source == from && ghost.owner == from;
        if tracked.ghost().is_some_and(is_from_owner) && tracked.stamp.version < version {
            let before = tracked.row;
            store.update(tracked.row.entity, x, y)?;
            (tracked.stamp.version, tracked.stamp.changed_at) = (version, version);
            (tracked.row.x, tracked.row.y) = (x, y);
            self.note_jump(slot, (before.x, before.y), store);
        }
        Ok(())
    }

    pub(super) fn on_moved(
        &mut self,
        from: CellId,
        (key, epoch): (u64, u64),
        to: CellId,
        store: &impl Store,
    ) -> Result<()> {
        check_counters(MESSAGE, &[epoch])?;
        if let Some(slot) = self.find(key, store)
            && let Tracked { epoch: known, role: Role::Ghost(ghost), .. } = &mut self.table[slot]
            && *known < epoch
        {
            (*known, ghost.source, ghost.owner) = (epoch, from, to);
            let ghost = *ghost;
            self.watch(ghost);
        }
        Ok(())
    }

    pub(super) fn on_gone(&mut self, key: u64, epoch: u64, store: &mut impl Store) {
        if let Some(slot) = self.find(key, store) {
            if self.table[slot].is_owned() || self.table[slot].epoch > epoch {
                return;
            }
            self.remove_ghost(slot, store);
            self.ledger.add_news(&PeerRecord::Gone { key, epoch }, self.clock.era);
        }
        self.ledger.add_despawn(key, epoch, self.clock.era);
        store.forget_parent(key);
        // If it was a parent, its children here have changed.
        self.due.sharing |= self.reach.demand.interests.keys.binary_search(&key).is_ok();
    }

    pub(super) fn on_unknown(&mut self, key: u64, epoch: u64, store: &mut impl Store) {
        if let Some((slot, _)) = self.unconfirmed(key, store)
            && self.table[slot].epoch <= epoch
        {
            self.remove_ghost(slot, store);
        }
    }

    fn unconfirmed(&mut self, key: u64, store: &impl Store) -> Option<(usize, Ghost)> {
        let slot = self.find(key, store)?;
        Some((slot, *self.table[slot].ghost().filter(|ghost| !ghost.is_confirmed)?))
    }

    pub(super) fn remove_ghost(&mut self, slot: usize, store: &mut impl Store) {
        if let Some(Tracked { row, .. }) = self.table.remove(slot) {
            store.remove(row.entity);
            self.events.push_back(Event::GhostRemoved { entity: row.entity, key: row.key });
        }
    }

    /// Removes released ghosts, but for those that a witness here may see: their owners went by
    /// another map, or had not yet heard of that witness. They are asked again on the next tick.
    pub(super) fn remove_released(&mut self, store: &mut impl Store) {
        while let Some(key) = self.released.pop() {
            let Some((slot, _)) = self.unconfirmed(key, store) else { continue };
            let tracked = &self.table[slot];
            if self.reach.covers(&tracked.row, self.config.sight(), store) {
                self.wanted_next_tick.push(key);
            } else {
                self.ledger.add_release(tracked.image(store, &mut self.encoded), self.clock.era);
                self.remove_ghost(slot, store);
            }
        }
    }

    /// Tells owners of the ghosts that they may not know of.
    pub(super) fn ask_for_wanted(&mut self, store: &mut impl Store) {
        while let Some(key) = self.wanted.pop() {
            let Some((slot, ghost)) = self.unconfirmed(key, store) else { continue };
            let via = self.way_to_owner(ghost);
            if via == self.id {
                // It left this cell so long ago that there is no trail to follow.
                self.remove_ghost(slot, store);
            } else if !self.ask_for(key, self.table[slot].epoch, via) {
                self.wanted_next_tick.push(key);
            }
        }
    }

    fn ask_for(&mut self, key: u64, epoch: u64, via: CellId) -> bool {
        let (origin, errand) = (self.id.0, Errand::Want);
        self.peers.tell(via, &PeerRecord::Routed { key, epoch, origin, errand })
    }

    pub(super) fn way_to_owner(&self, ghost: Ghost) -> CellId {
        if ghost.source == self.id { ghost.owner } else { ghost.source }
    }

    /// Whether a cell on which the ghost depends is not in the space.
    fn is_abandoned(&self, ghost: Ghost) -> bool {
        [ghost.source, ghost.owner]
            .iter()
            .any(|&cell| cell != self.id && !self.peers.contains(cell))
    }

    fn watch(&mut self, ghost: Ghost) {
        if self.is_abandoned(ghost) {
            self.plan_sweep();
        }
    }

    /// Leaves a lease's time for whoever restores an entity to take its ghosts over.
    pub(super) fn plan_sweep(&mut self) {
        self.sweep_at = Some(self.now.saturating_add(self.config.lease));
    }

    /// Removes the ghosts that nobody took over from a dead cell.
    pub(super) fn sweep(&mut self, store: &mut impl Store) {
        if self.sweep_at.take_if(|due| *due <= self.now).is_none() {
            return;
        }
        for slot in 0..self.table.slots() {
            if let Some(&Tracked { role: Role::Ghost(ghost), .. }) = self.table.get(slot)
                && self.is_abandoned(ghost)
            {
                self.remove_ghost(slot, store);
            }
        }
    }
}

fn import(image: &Image, store: &mut impl Store) -> Result<Row> {
    image.check(MESSAGE)?;
    let entity = store.import(image.key, image.x, image.y, image.settings)?;
    Ok(store.row(entity.index()).expect("the entity was just imported"))
}
