//! What the protocol knows of each entity in the world, and how it notices the host's changes.

use rustc_hash::FxHashMap;

use super::Member;
use crate::base::ids::{CellId, EntityId};
use crate::handoff::store::{Row, Store};
use crate::handoff::wire::{Image, PeerRecord, Stamp};

#[derive(Debug)]
pub(super) struct Tracked {
    /// As it was when last looked at.
    pub(super) row: Row,
    pub(super) epoch: u64,
    pub(super) stamp: Stamp,
    pub(super) ghost_payload_version: u64,
    pub(super) ghost_payload: Vec<u8>,
    pub(super) role: Role,
}

#[derive(Debug)]
pub(super) enum Role {
    Owned(Owned),
    Ghost(Ghost),
}

#[derive(Debug, Default)]
pub(super) struct Owned {
    pub(super) payload: Vec<u8>,
    pub(super) holders: Vec<Holder>,
    /// A cell may keep a ghost for a while after it is released.
    pub(super) was_shared: bool,
    /// The version of the last change that was more than a step.
    pub(super) described_at: u64,
}

/// A cell that holds a ghost of an owned entity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holder {
    pub(super) cell: CellId,
    /// The version that it was last sent by this cell.
    pub(super) version: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ghost {
    /// The last cell that is known to have owned it. Errands go this way, because they then
    /// follow the handoff on the same link, and cannot reach the new owner before it.
    pub(super) source: CellId,
    /// `source`, or the cell to which that one handed it.
    pub(super) owner: CellId,
    /// Whether the owner knows of this ghost, and so will update and release it.
    pub(super) is_confirmed: bool,
}

impl Tracked {
    pub(super) fn owned(&mut self) -> Option<&mut Owned> {
        if let Role::Owned(owned) = &mut self.role { Some(owned) } else { None }
    }

    pub(super) fn ghost(&mut self) -> Option<&mut Ghost> {
        if let Role::Ghost(ghost) = &mut self.role { Some(ghost) } else { None }
    }

    pub(super) fn is_owned(&self) -> bool {
        matches!(self.role, Role::Owned(_))
    }

    /// Notes a change that ghosts only learn from a whole image.
    pub(super) fn redescribe(&mut self) {
        if let Role::Owned(owned) = &mut self.role {
            self.stamp.version += 1;
            owned.described_at = self.stamp.version;
        }
    }

    fn follow(&mut self, row: Row) {
        let before = std::mem::replace(&mut self.row, row);
        let has_moved = (row.x, row.y) != (before.x, before.y);
        let is_revised = row.revision != before.revision || row.parent != before.parent;
        if !(has_moved || is_revised) || !self.is_owned() {
            return;
        }
        match is_revised {
            true => self.redescribe(),
            false => self.stamp.version += 1,
        }
        if has_moved || row.is_changed {
            self.stamp.changed_at = self.stamp.version;
        }
    }

    pub(super) fn image<'a>(&'a self, store: &impl Store, settings: &'a mut Vec<u8>) -> Image<'a> {
        store.export_settings(self.row.entity, settings);
        let Self { row: Row { key, x, y, .. }, epoch, stamp, .. } = *self;
        let (payload_version, payload) = (self.ghost_payload_version, &self.ghost_payload[..]);
        Image { key, epoch, stamp, x, y, settings, payload_version, payload }
    }
}

impl Owned {
    pub(super) fn include_holder(&mut self, cell: CellId) {
        if self.holders.iter().all(|holder| holder.cell != cell) {
            self.holders.push(Holder { cell, version: None });
            self.was_shared = true;
        }
    }

    /// Makes sure that the cell is sent a whole image next.
    pub(super) fn add_holder(&mut self, cell: CellId) {
        self.holders.retain(|holder| holder.cell != cell);
        self.include_holder(cell);
    }
}

/// Indexed like the world's own columns.
#[derive(Debug, Default)]
pub(super) struct Table {
    slots: Vec<Option<Tracked>>,
    by_key: FxHashMap<u64, usize>,
}

impl Table {
    pub(super) fn slots(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn get(&self, slot: usize) -> Option<&Tracked> {
        self.slots.get(slot)?.as_ref()
    }

    pub(super) fn get_mut(&mut self, slot: usize) -> Option<&mut Tracked> {
        self.slots.get_mut(slot)?.as_mut()
    }

    pub(super) fn of(&self, entity: EntityId) -> Option<&Tracked> {
        self.get(entity.index()).filter(|tracked| tracked.row.entity == entity)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Tracked> {
        self.slots.iter().flatten()
    }

    pub(super) fn insert(&mut self, tracked: Tracked) {
        let slot = tracked.row.entity.index();
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, || None);
        }
        self.by_key.insert(tracked.row.key, slot);
        self.slots[slot] = Some(tracked);
    }

    pub(super) fn remove(&mut self, slot: usize) -> Option<Tracked> {
        let tracked = self.slots.get_mut(slot)?.take()?;
        self.by_key.remove(&tracked.row.key);
        Some(tracked)
    }
}

impl std::ops::Index<usize> for Table {
    type Output = Tracked;

    fn index(&self, slot: usize) -> &Tracked {
        self.get(slot).expect("the slot was just looked up")
    }
}

impl std::ops::IndexMut<usize> for Table {
    fn index_mut(&mut self, slot: usize) -> &mut Tracked {
        self.get_mut(slot).expect("the slot was just looked up")
    }
}

impl Member {
    /// Catches up with every spawn, despawn and change that the host has made.
    pub(crate) fn scan(&mut self, store: &impl Store) {
        (self.due.demand, self.due.sharing) = (true, true);
        self.viewers.clear();
        for slot in 0..store.slots().max(self.table.slots()) {
            if let Some(row) = self.refresh(slot, store) {
                self.note_viewer(&row);
            }
        }
    }

    /// Catches up with one slot.
    pub(super) fn refresh(&mut self, slot: usize, store: &impl Store) -> Option<Row> {
        let row = store.row(slot);
        match (self.table.get_mut(slot), row) {
            (Some(tracked), Some(row)) if tracked.row.entity == row.entity => {
                let before = tracked.row;
                tracked.follow(row);
                if tracked.owned().is_some_and(|owned| owned.was_shared) {
                    self.note_jump(slot, (before.x, before.y), store);
                }
            }
            (_, row) => {
                self.bury(slot);
                self.adopt(row?);
            }
        }
        row
    }

    /// A ghost that lags behind a walk is still within a witness's hysteresis. One that lags behind
    /// a jump could come back into the view of a witness that has been handed over.
    pub(super) fn note_jump(&mut self, slot: usize, (x, y): (f32, f32), store: &impl Store) {
        let tracked = &self.table[slot];
        let step = (tracked.row.x - x).abs().max((tracked.row.y - y).abs());
        if step > self.config.sight() / 8.0 {
            let record = PeerRecord::Jumped(tracked.image(store, &mut self.encoded));
            self.ledger.add_news(&record, self.clock.era);
        }
    }

    /// The up-to-date slot of the entity with this key.
    pub(super) fn find(&mut self, key: u64, store: &impl Store) -> Option<usize> {
        if let Some(&slot) = self.table.by_key.get(&key)
            && self.refresh(slot, store).is_some_and(|row| row.key == key)
        {
            return Some(slot);
        }
        let slot = store.find(key)?.index();
        self.refresh(slot, store).map(|_| slot)
    }

    /// Starts to own an entity that the host has spawned.
    fn adopt(&mut self, row: Row) {
        // The key's last bearer may be in a slot that the scan has yet to reach.
        if let Some(&slot) = self.table.by_key.get(&row.key) {
            self.bury(slot);
        }
        let epoch = self.clock.next_epoch();
        self.ledger.forget(row.key);
        self.note(row.key, None);
        self.table.insert(Tracked {
            row,
            epoch,
            stamp: Stamp::new(epoch),
            ghost_payload_version: 0,
            ghost_payload: Vec::new(),
            role: Role::Owned(Owned::default()),
        });
    }

    /// Lets go of whatever was tracked in a slot, because the host has despawned it.
    pub(super) fn bury(&mut self, slot: usize) {
        if let Some(Tracked { row, epoch, role: Role::Owned(owned), .. }) = self.table.remove(slot)
        {
            self.announce_despawn(row.key, epoch, owned.holders.iter().map(|holder| holder.cell));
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
        self.note(key, Some(epoch));
    }
}
