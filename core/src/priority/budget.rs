//! Sharing one tick's bytes between enters and updates.

use worldcell_kernels::{Buffer, NEVER, Quota, Selection, Selector, Simd};

use super::policy::Policy;
use super::schedule::Schedule;
use crate::entities::{Entities, update_bytes_of};
use crate::pairs::Pairs;
use crate::seating::Seat;
use crate::worksheet::Worksheet;

/// A thread's scratch space for composing packets.
#[derive(Debug, Default)]
pub(crate) struct ComposeScratch {
    /// Each pair's place in the queue.
    pub(super) keys: Buffer<i32>,
    pub(super) enters: Selector,
    pub(super) updates: Selector,
}

impl ComposeScratch {
    /// Makes room for a view of this many pairs.
    pub(crate) fn reserve(&mut self, pairs: usize) {
        self.keys.reserve(pairs);
        self.enters.reserve(pairs);
        self.updates.reserve(pairs);
    }
}

/// An item that is larger than a whole tick's budget, by its index among its kind.
#[derive(Clone, Copy, Debug)]
pub(super) enum Oversized {
    Enter(usize),
    Update(usize),
}

/// What goes into a packet after its leaves.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Choice {
    pub(super) enters: Selection,
    pub(super) updates: Selection,
    /// It goes ahead of its kind, and its size is in neither selection.
    pub(super) oversized: Option<(Oversized, u32)>,
    /// Bytes that were on offer and are not used.
    pub(super) unused: u32,
}

/// What there is to choose from.
pub(super) struct Menu<'a> {
    pub(super) simd: Simd,
    pub(super) policy: &'a Policy,
    pub(super) entities: &'a Entities,
    pub(super) has_due_updates: bool,
    pub(super) sheet: &'a mut Worksheet,
    pub(super) scratch: &'a mut ComposeScratch,
}

impl Schedule {
    #[inline]
    pub(super) fn choose(&mut self, menu: &mut Menu, pairs: &Pairs, room: u32) -> Choice {
        let mut choice = self.share(menu, room);
        if choice.enters.blocked_by.max(choice.updates.blocked_by) > Some(self.budget_bytes) {
            choice = self.save_up(menu, pairs, room);
        }
        self.enter_credit = if choice.enters.blocked_by.is_some() && menu.has_due_updates
            || choice.updates.blocked_by.is_some() && choice.enters.count > 0
        {
            let (enters, updates) =
                (i64::from(choice.enters.spent), i64::from(choice.updates.spent));
            let budget = i64::from(self.budget_bytes);
            (self.enter_credit + (((enters + updates) * menu.policy.enter_share) >> 16) - enters)
                .clamp(-budget, budget)
        } else {
            0
        };
        choice
    }

    /// Enters take their share of `room`, updates take the rest, and enters take what is left.
    #[inline]
    fn share(&self, menu: &mut Menu, room: u32) -> Choice {
        let Menu { simd, policy, entities, has_due_updates, sheet, scratch } = menu;
        let (seats, keys) = (&*sheet.candidates.seats, &*sheet.candidates.keys);
        let enter_cost = |index: usize| entities.enter_bytes[entities.slot(Seat(seats[index]))];
        let mut choice = Choice::default();
        if !seats.is_empty() {
            let expected_count = (room / enter_cost(0).max(1)) as usize;
            let quota = Quota { below: NEVER, budget: room, expected_count, expected_key: NEVER };
            choice.enters = scratch.enters.select(*simd, keys, quota, enter_cost);
        }
        let (all_enters, order) = (choice.enters, scratch.enters.order());
        let enters_within = |bytes: i64| {
            let mut enters = all_enters;
            while i64::from(enters.spent) > bytes.max(0) {
                let cost = enter_cost(order[enters.count - 1] as usize);
                enters = Selection {
                    count: enters.count - 1,
                    spent: enters.spent - cost,
                    blocked_by: Some(cost),
                };
            }
            enters
        };
        if *has_due_updates {
            let budget = room
                - enters_within(((i64::from(room) * policy.enter_share) >> 16) + self.enter_credit)
                    .spent;
            let quota = Quota {
                below: policy.window,
                budget,
                expected_count: (budget / self.typical_bytes) as usize + 2,
                expected_key: self.pace + self.pace / 2,
            };
            let traits = &*sheet.swept.traits;
            let update_cost = |index: usize| update_bytes_of(traits[index]).into();
            choice.updates = scratch.updates.select(*simd, &scratch.keys, quota, update_cost);
            choice.enters = enters_within((room - choice.updates.spent).into());
        }
        choice.unused = room - choice.enters.spent - choice.updates.spent;
        choice
    }

    /// Puts half of `room` by for one oversized item, and lets the ordinary ones share the rest.
    #[cold]
    fn save_up(&mut self, menu: &mut Menu, pairs: &Pairs, room: u32) -> Choice {
        let (mut enter, mut update) = (None, None);
        let candidates = &mut menu.sheet.candidates;
        for (index, (key, &seat)) in candidates.keys.iter_mut().zip(&*candidates.seats).enumerate()
        {
            let bytes = menu.entities.enter_bytes[menu.entities.slot(Seat(seat))];
            if bytes > self.budget_bytes {
                enter = enter.max(Some((
                    std::cmp::Reverse(std::mem::replace(key, NEVER)),
                    index,
                    bytes,
                )));
            }
        }
        // They are all long due, so the longest wait decides among them.
        for (index, key) in menu.scratch.keys.iter_mut().take(pairs.len()).enumerate() {
            let bytes = u32::from(update_bytes_of(menu.sheet.swept.traits[index]));
            if bytes > self.budget_bytes && *key < menu.policy.window {
                *key = NEVER;
                update = update.max(Some((pairs.get(index).wait, index, bytes)));
            }
        }
        let enter = enter.map(|(_, index, bytes)| (Oversized::Enter(index), bytes));
        let update = update.map(|(_, index, bytes)| (Oversized::Update(index), bytes));
        let item = if self.saved_for_enter { update.or(enter) } else { enter.or(update) };
        let Some((kind, bytes)) = item else { return self.share(menu, room) };

        let put_by = room.div_ceil(2).min(bytes.saturating_sub(self.saved_bytes));
        let mut choice = self.share(menu, room - put_by);
        self.saved_bytes = self.saved_bytes.saturating_add(put_by + choice.unused);
        if self.saved_bytes >= bytes {
            (self.saved_bytes, self.saved_for_enter) = (0, matches!(kind, Oversized::Enter(_)));
            choice.oversized = item;
        }
        choice
    }
}
