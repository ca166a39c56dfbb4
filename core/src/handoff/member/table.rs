//! What the protocol knows of each entity in the world.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use worldcell_kernels::prefetch;

use crate::base::ids::{CellId, EntityId, WitnessId};
use crate::handoff::store::{Store, Visibility};
use crate::handoff::wire::{GhostState, Motion, Stamp, Step};

/// All that a plain move reads or writes. The rest is boxed, to keep a pass over these in cache.
#[derive(Debug)]
pub(super) struct Tracked {
    pub(super) entity: EntityId,
    pub(super) key: u64,
    pub(super) stamp: Stamp,
    /// As it was when last looked at.
    pub(super) motion: Motion,
    role: Role,
    pub(super) has_parent: bool,
    pub(super) is_in_family: bool,
    pub(super) details: Box<Details>,
}

#[derive(Debug, Default)]
pub(super) struct Details {
    pub(super) epoch: u64,
    /// No less than the version of its last change other than motion.
    pub(super) marked_at: u64,
    pub(super) visibility: Visibility,
    pub(super) ghost_payload: Versioned,
    /// Whether the settings that its owner last sent name a parent.
    pub(super) names_parent: bool,
    // A ghost has none of the rest.
    pub(super) payload: Vec<u8>,
    pub(super) holders: Vec<Holder>,
    /// The settings that its holders have or are owed, to tell a change of them from a mere mark.
    pub(super) shared_settings: Vec<u8>,
    /// The ghost payload that holders who are owed a newer one have.
    pub(super) old_ghost_payload: Versioned,
    /// The witness that it came here with.
    pub(super) arrived_witness: Option<WitnessId>,
    /// The cell that it was last kept from, for speaking too old a protocol.
    pub(super) kept_from: Option<CellId>,
}

#[derive(Debug, Default)]
pub(super) struct Versioned {
    pub(super) version: u64,
    pub(super) bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Owned(Owned),
    Ghost(Ghost),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Owned {
    /// A bit for each neighbour that holds its ghost, if only distance decides who does, and they
    /// are owed nothing but steps. A move then needs none of its details.
    pub(super) shortcut: Option<u32>,
    /// Every holder is owed a step, besides what it says itself.
    pub(super) has_unsent_step: bool,
    /// It is listed for the next round of sharing.
    pub(super) is_due: bool,
    /// A cell may keep a ghost for a while after it is released.
    pub(super) was_shared: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ghost {
    /// The last cell that is known to have owned it. Requests go this way, because they then
    /// follow the handoff on the same link, and cannot reach the new owner before it.
    pub(super) source: CellId,
    /// `source`, or the cell to which that one handed it.
    pub(super) owner: CellId,
    /// Whether the owner knows of this ghost, and so will update and release it.
    pub(super) is_confirmed: bool,
    /// A patch did not fit or a third cell brought it, so only a whole state will do.
    pub(super) awaits_state: bool,
}

impl Ghost {
    pub(super) fn new(source: CellId, owner: CellId, is_confirmed: bool) -> Self {
        Self { source, owner, is_confirmed, awaits_state: false }
    }
}

/// A cell that holds a ghost of an owned entity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holder {
    pub(super) cell: CellId,
    /// Bits of [`owed`].
    pub(super) owed: u8,
}

/// What a holder has yet to be sent.
pub(super) mod owed {
    pub(crate) const STEP: u8 = 1;
    pub(crate) const SETTINGS: u8 = 2;
    pub(crate) const PAYLOAD: u8 = 4;
    pub(crate) const WHOLE_STATE: u8 = 8;
    /// The step is for more than motion.
    pub(crate) const MARK: u8 = 16;
}

impl Tracked {
    pub(super) fn new(entity: EntityId, key: u64, stamp: Stamp, epoch: u64, role: Role) -> Self {
        let (motion, details) = (Motion::default(), Details { epoch, ..Details::default() });
        let details = Box::new(details);
        Self { entity, key, stamp, motion, role, has_parent: false, is_in_family: false, details }
    }

    pub(super) fn owned(&mut self) -> Option<&mut Owned> {
        if let Role::Owned(owned) = &mut self.role { Some(owned) } else { None }
    }

    pub(super) fn ghost(&self) -> Option<Ghost> {
        if let Role::Ghost(ghost) = self.role { Some(ghost) } else { None }
    }

    pub(super) fn is_owned(&self) -> bool {
        matches!(self.role, Role::Owned(_))
    }

    /// Notes a change that clients must hear of.
    pub(super) fn mark_changed(&mut self) {
        self.stamp.version += 1;
        self.stamp.changed_at = self.stamp.version;
    }

    /// Notes that its latest change is more than motion.
    pub(super) fn note_mark(&mut self) {
        self.details.marked_at = self.stamp.version;
    }

    /// Adds to what every holder is owed.
    pub(super) fn owe(&mut self, owed: u8) {
        self.details.holders.iter_mut().for_each(|holder| holder.owed |= owed);
        self.drop_shortcut();
    }

    pub(super) fn drop_shortcut(&mut self) {
        self.owned().into_iter().for_each(|owned| owned.shortcut = None);
    }

    /// Makes a cell a holder if it is none, and adds to what it is owed.
    pub(super) fn add_holder(&mut self, cell: CellId, owed: u8) {
        let Role::Owned(owned) = &mut self.role else { return };
        let holders = &mut self.details.holders;
        match holders.iter_mut().find(|holder| holder.cell == cell) {
            Some(holder) => holder.owed |= owed,
            None => holders.push(Holder { cell, owed: owed::WHOLE_STATE }),
        }
        (owned.shortcut, owned.was_shared) = (None, true);
    }

    /// Moves an unsent step into each holder's own record.
    pub(super) fn spread_step(&mut self) {
        if self.owned().is_some_and(|owned| std::mem::take(&mut owned.has_unsent_step)) {
            self.owe(owed::STEP);
        }
    }

    pub(super) fn step(&self, is_marked: bool) -> Step {
        Step { key: self.key, version: self.stamp.version, motion: self.motion, is_marked }
    }

    pub(super) fn state<'a>(
        &'a self,
        store: &impl Store,
        settings: &'a mut Vec<u8>,
    ) -> GhostState<'a> {
        store.export_settings(self.entity, settings);
        store.export_motion(self.entity, self.details.marked_at, settings);
        let Self { key, stamp, motion: Motion { x, y, .. }, .. } = *self;
        let Versioned { version: payload_version, bytes: ref payload } = self.details.ghost_payload;
        let epoch = self.details.epoch;
        GhostState { key, epoch, stamp, x, y, settings, payload_version, payload }
    }
}

/// Indexed like the world's own columns.
#[derive(Debug, Default)]
pub(super) struct Table {
    slots: Vec<Option<Tracked>>,
    by_key: FxHashMap<u64, u32>,
    /// Each slot's revision when it was last looked at.
    pub(super) revisions: Vec<u32>,
    /// The slots of the entities that have a parent.
    pub(super) children: BTreeSet<u32>,
    ghosts: usize,
}

impl Table {
    pub(super) fn slots(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn ghost_count(&self) -> usize {
        self.ghosts
    }

    #[inline]
    pub(super) fn slot_of(&self, key: u64) -> Option<usize> {
        self.by_key.get(&key).map(|&slot| slot as usize)
    }

    #[inline]
    pub(super) fn prefetch(&self, slot: usize) {
        self.slots.get(slot).into_iter().for_each(prefetch);
    }

    /// In a pass over a list of slots, asks for one that comes a little after `at`.
    #[inline]
    pub(super) fn prefetch_ahead(&self, slots: &[u32], at: usize) {
        slots.get(at + 12).into_iter().for_each(|&slot| self.prefetch(slot as usize));
    }

    #[inline]
    pub(super) fn get(&self, slot: usize) -> Option<&Tracked> {
        self.slots.get(slot)?.as_ref()
    }

    #[inline]
    pub(super) fn get_mut(&mut self, slot: usize) -> Option<&mut Tracked> {
        self.slots.get_mut(slot)?.as_mut()
    }

    #[inline]
    pub(super) fn of(&self, entity: EntityId) -> Option<&Tracked> {
        self.get(entity.index()).filter(|tracked| tracked.entity == entity)
    }

    pub(super) fn owned(&self) -> impl Iterator<Item = &Tracked> {
        self.slots.iter().flatten().filter(|tracked| tracked.is_owned())
    }

    pub(super) fn drop_shortcuts(&mut self) {
        self.slots.iter_mut().flatten().for_each(Tracked::drop_shortcut);
    }

    /// Fills an empty slot.
    pub(super) fn insert(&mut self, tracked: Tracked) {
        let slot = tracked.entity.index();
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, || None);
        }
        self.by_key.insert(tracked.key, slot as u32);
        self.ghosts += usize::from(!tracked.is_owned());
        self.slots[slot] = Some(tracked);
    }

    pub(super) fn remove(&mut self, slot: usize) -> Option<Tracked> {
        let tracked = self.slots.get_mut(slot)?.take()?;
        self.by_key.remove(&tracked.key);
        self.children.remove(&(slot as u32));
        self.ghosts -= usize::from(!tracked.is_owned());
        Some(tracked)
    }

    pub(super) fn set_role(&mut self, slot: usize, role: Role) {
        self.ghosts -= usize::from(!self[slot].is_owned());
        self[slot].role = role;
        self.ghosts += usize::from(!self[slot].is_owned());
    }

    /// Reads a tracked entity's revision and visibility from the world.
    pub(super) fn read_settings(&mut self, slot: usize, store: &impl Store) {
        if self.revisions.len() <= slot {
            self.revisions.resize(slot + 1, 0);
        }
        self.revisions[slot] = store.revision(slot);
        let (tracked, visibility) = (&mut self[slot], store.visibility(slot));
        tracked.details.visibility = visibility;
        let has_parent = visibility.parent.is_some();
        match (std::mem::replace(&mut tracked.has_parent, has_parent), has_parent) {
            (false, true) => _ = self.children.insert(slot as u32),
            (true, false) => _ = self.children.remove(&(slot as u32)),
            _ => {}
        }
    }
}

impl std::ops::Index<usize> for Table {
    type Output = Tracked;

    #[inline]
    fn index(&self, slot: usize) -> &Tracked {
        self.get(slot).expect("the slot was just looked up")
    }
}

impl std::ops::IndexMut<usize> for Table {
    #[inline]
    fn index_mut(&mut self, slot: usize) -> &mut Tracked {
        self.get_mut(slot).expect("the slot was just looked up")
    }
}
