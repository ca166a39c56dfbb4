//! Leaves: noting them, keeping retained entities, and sending those that fit.

use std::cmp::Reverse;

use super::leave::{Leave, sort_children_first, tag};
use super::retained::Kept;
use crate::entities::index::Tag;
use crate::entities::{Identity, flag};
use crate::interest::context::Turn;
use crate::interest::pairs::{Levels, split};
use crate::interest::sheet::Mask;

impl Turn<'_> {
    pub(in crate::interest) fn note_despawn(&mut self, slot: usize) {
        let leave = Leave::of(slot, self.shared.entities, self.shared.rules);
        self.witness
            .extras
            .iter_mut()
            .for_each(|extras| _ = extras.retained.swap_remove(&leave.identity.key));
        self.sheet.leaves.push(leave);
    }

    /// Has the client keep a leaving entity, if that is retained and the client has its last change.
    #[inline(never)]
    pub(in crate::interest) fn retain_if_current(&mut self, lane: usize) {
        let (slot, shared) = (self.slot_at(lane), self.shared);
        if shared.entities.flags[slot] & flag::RETAINED == 0 {
            return;
        }
        let (pair, changed_at) = (self.witness.pairs.get(lane), shared.entities.changed_at(slot));
        let known_at =
            if self.witness.flights.is_some() { pair.baseline } else { shared.tick as i64 - 1 };
        let is_current = !pair.is_changed && !pair.is_unconfirmed && changed_at as i64 <= known_at;
        let is_kept = shared.entities.settings[slot].retained
            && shared.policy.sends_updates
            && self.witness.settings.max_retained > 0;
        let (Identity { key, id }, retained) =
            (self.identity_at(lane), &mut self.witness.extras.get_or_insert_default().retained);
        let held = pair.levels.held().map(|level| level & !Levels::UNNAMED);
        match held.filter(|_| is_current && is_kept) {
            Some(level) => retained.insert(key, Kept { entity: id, left_at: shared.tick, level }),
            None => retained.swap_remove(&key),
        };
    }

    /// Whether the client has kept a copy of a lane's entity that is still good at this level.
    #[inline(always)]
    pub(in crate::interest) fn can_return(&self, lane: usize, level: u8) -> bool {
        let Some(extras) = self.witness.extras.as_ref().filter(|it| !it.retained.is_empty()) else {
            return false;
        };
        let Identity { key, id } = self.identity_at(lane);
        extras.retained.get(&key).is_some_and(|kept| {
            let is_unchanged =
                kept.entity == id && self.shared.entities.changed_at(id.index()) <= kept.left_at;
            is_unchanged && kept.level <= level && !self.sheet.seen.has(lane)
        })
    }

    /// Has the client drop the copies of what has despawned, and the oldest if it has too many.
    #[inline(never)]
    pub(in crate::interest) fn prune_retained(&mut self) {
        let Some(mut extras) = self.witness.extras.take() else { return };
        let (retained, retired) = (&mut extras.retained, self.shared.retired);
        let (most, entities) = (self.witness.settings.max_retained as usize, self.shared.entities);
        let mut drop_copy = |key: u64, kept: Kept| {
            let is_back = self.shared.entities.slots.contains(kept.entity)
                && self.pair_of(kept.entity.index()).is_some();
            if !is_back {
                self.sheet.leaves.push(Leave::plain(Identity { key, id: kept.entity }));
            }
        };
        // Whichever list is the shorter is walked.
        if retired.len() > retained.len() {
            let is_gone = |_: &u64, kept: &mut Kept| !entities.slots.contains(kept.entity);
            retained.extract_if(.., is_gone).for_each(|(key, kept)| drop_copy(key, kept));
        } else {
            for gone in retired {
                if retained.get(&gone.key).is_some_and(|kept| kept.entity == gone.id) {
                    retained.swap_remove(&gone.key).inspect(|&kept| drop_copy(gone.key, kept));
                }
            }
        }
        if retained.len() > most {
            // A sixteenth more than it must, so that it does not sort in every tick.
            retained.sort_unstable_by_key(|&key, kept| (Reverse(kept.left_at), key));
            retained.drain(most - most / 16..).for_each(|(key, kept)| drop_copy(key, kept));
        }
        self.witness.extras = Some(extras);
    }

    /// Whether a key is in view again, which makes void a leave that was lost or held back.
    pub(super) fn has_returned(&self, key: u64) -> bool {
        self.shared.entities.slot_of(key).is_some_and(|slot| self.pair_of(slot).is_some())
    }

    /// Moves this turn's leaves to the witness's queue, unless they can all go at once and in any
    /// order. Returns the number that it is owed.
    #[inline]
    pub(in crate::interest) fn queue_leaves(&mut self, room: u32) -> usize {
        let Self { shared, witness, sheet, .. } = self;
        let (seats, has_families) = (shared.seats, shared.rules.has_families());
        sheet.leaves.extend(sheet.leaving.iter().map(|&seat| {
            match has_families && seats.has(Tag::Child, seat) {
                true => Leave::of(seats.slot(seat), shared.entities, shared.rules),
                false => Leave::plain(seats.identities[seat.index()]),
            }
        }));
        sheet.leaving.clear();
        let has_children = sheet.leaves.iter().fold(0, |all, leave| all | leave.depth) > 0;
        let fits = sheet.leaves.len() as u64 * u64::from(shared.policy.leave_bytes) <= room.into();
        let may_wait = witness.flights.as_ref().is_some_and(|flights| flights.has_child_leaves());
        if sheet.leaves.is_empty() || fits && !has_children && !may_wait && witness.leaves.is_none()
        {
            return sheet.leaves.len()
                + witness.leaves.as_ref().map_or(0, |queue| queue.leaves.len());
        }
        let queue = witness.leave_queue(shared.pools);
        queue.extend(&sheet.leaves);
        sheet.leaves.clear();
        if has_children {
            sort_children_first(queue.make_contiguous());
        }
        queue.len()
    }

    /// Adds the leaves that fit to the outbox, and returns their size. If one is larger than the
    /// whole budget, it saves up all of `room`.
    #[inline]
    pub(in crate::interest) fn send_leaves(&mut self, room: &mut u32) -> u32 {
        if self.sheet.leaves.is_empty() && self.witness.leaves.is_none() {
            return 0;
        }
        let (first, each) = (self.batch.leaves.len(), self.shared.policy.leave_bytes);
        self.batch.leaves.append(&mut self.sheet.leaves);
        *room -= (self.batch.leaves.len() - first) as u32 * each;
        if self.witness.leaves.is_some() {
            self.send_queued_leaves(room);
        }
        if let Some(extras) = self.witness.extras.as_ref().filter(|it| !it.retained.is_empty()) {
            let leaves = &mut self.batch.leaves[first..];
            leaves
                .iter_mut()
                .for_each(|it| it.is_retained = extras.retained.contains_key(&it.identity.key));
        }
        (self.batch.leaves.len() - first) as u32 * each
    }

    #[inline(never)]
    fn send_queued_leaves(&mut self, room: &mut u32) {
        let Self { shared, witness, sheet, batch, .. } = self;
        let Some(queue) = witness.leaves.as_mut().map(|queue| &mut queue.leaves) else { return };
        let (each, saved) = (shared.policy.leave_bytes, &mut witness.schedule.saved_bytes);
        if each > witness.settings.budget_bytes {
            *saved = saved.saturating_add(std::mem::take(room));
        }
        let purse = if each > witness.settings.budget_bytes { saved } else { room };
        while *purse >= each
            && let Some(leave) = queue.pop_front()
        {
            // A parent's leave must not overtake a child's that may yet be lost.
            match &mut witness.flights {
                Some(flights) if flights.awaits_child_of(&leave) => flights.hold(leave),
                _ => {
                    *purse -= each;
                    batch.leaves.push(Leave { is_retained: false, ..leave });
                }
            }
        }
        // An enter is waiting for these. With children queued, the order is not ours to change.
        if !sheet.blocked_keys.is_empty() && queue.front().is_some_and(|leave| leave.depth == 0) {
            let mut front = 0;
            for at in 0..queue.len() {
                if sheet.blocked_keys.contains(&queue[at].identity.key) {
                    queue.swap(front, at);
                    front += 1;
                }
            }
        }
    }

    /// How many of the first `count` chosen enters come before any whose key's leave is still queued.
    /// It leaves their keys in the sheet, so that those leaves go next.
    pub(in crate::interest) fn enters_before_own_leave(&mut self, count: usize) -> usize {
        let mut keys = std::mem::take(&mut self.sheet.blocked_keys);
        let chosen = self.sheet.enters.order()[..count].iter();
        let chosen =
            chosen.map(|&it| self.identity_at(self.sheet.candidates[it as usize] as usize).key);
        keys.clear();
        keys.extend(chosen.clone());
        let queue = self.witness.leaves.iter().flat_map(|queue| &queue.leaves);
        // The queue may be long, and one bit for each chosen key clears nearly all of it.
        let (mut sieve, place) = ([0_u64; 16], |key: u64| split(tag(key) as usize >> 22));
        keys.iter().map(|&key| place(key)).for_each(|(word, bit)| sieve[word] |= bit);
        let is_chosen = |key: &u64| sieve[place(*key).0] & place(*key).1 != 0 && keys.contains(key);
        let blocked = queue.map(|leave| leave.identity.key).filter(is_chosen);
        let count = blocked
            .filter_map(|key| chosen.clone().position(|other| other == key))
            .min()
            .unwrap_or(count);
        if count == chosen.len() {
            keys.clear();
        }
        self.sheet.blocked_keys = keys;
        count
    }

    pub(in crate::interest) fn awaits_own_leave(&self, candidate: usize) -> bool {
        let key = self.identity_at(self.sheet.candidates[candidate] as usize).key;
        self.witness
            .leaves
            .iter()
            .flat_map(|queue| &queue.leaves)
            .any(|leave| leave.identity.key == key)
    }
}
