//! Sharing one tick's bytes between enters and updates.

use std::cmp::Reverse;

use worldcell_kernels::{NEVER, Quota, Selection};

use crate::interest::context::Turn;

/// An item that is larger than a whole tick's budget: a candidate, or a lane.
#[derive(Clone, Copy, Debug)]
pub(in crate::interest) enum Oversized {
    Enter(usize),
    Update(usize),
}

/// The enters and updates that go into a packet.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::interest) struct Choice {
    pub(super) enters: Selection,
    pub(super) updates: Selection,
    /// Its size is in neither selection.
    pub(super) oversized: Option<(Oversized, u32)>,
    /// Bytes that were on offer, and are neither used nor put by.
    pub(in crate::interest) unused: u32,
}

impl Choice {
    #[inline]
    pub(in crate::interest) fn bytes(&self) -> u32 {
        (self.enters.spent + self.updates.spent)
            .saturating_add(self.oversized.map_or(0, |(_, bytes)| bytes))
    }
}

impl Turn<'_> {
    /// Fills `room`, given the number of updates that are due. Those that fit go to the outbox.
    #[inline]
    pub(in crate::interest) fn choose(&mut self, room: u32, due: usize) -> Choice {
        let budget = self.witness.settings.budget_bytes;
        let largest = self.shared.seats.largest_bytes.max(self.shared.policy.return_bytes);
        let choice = match largest > budget && self.meets_oversized(room, due) {
            true => self.save_up(room, due),
            false => self.share::<true>(room, due),
        };
        let credit = &mut self.witness.schedule.enter_credit;
        let is_contested = choice.enters.blocked_by.is_some() && due > 0
            || choice.updates.blocked_by.is_some() && choice.enters.count > 0;
        *credit = if is_contested {
            let (enters, updates) =
                (i64::from(choice.enters.spent), i64::from(choice.updates.spent));
            let (owed, most) = (
                ((enters + updates) * self.shared.policy.enter_share) >> 16,
                i64::from(budget.min(i32::MAX as u32)),
            );
            (i64::from(*credit) + owed - enters).clamp(-most, most) as i32
        } else {
            0
        };
        choice
    }

    #[cold]
    fn meets_oversized(&mut self, room: u32, due: usize) -> bool {
        let Choice { enters, updates, .. } = self.share::<false>(room, due);
        enters.blocked_by.max(updates.blocked_by) > Some(self.witness.settings.budget_bytes)
    }

    /// Enters take their share of `room`, updates take the rest, and enters take what is left.
    /// Without `SENDS` it is only a trial.
    #[inline(always)]
    fn share<const SENDS: bool>(&mut self, room: u32, due: usize) -> Choice {
        let (simd, policy) = (self.shared.simd, self.shared.policy);
        let mut choice = Choice::default();
        if !self.sheet.candidates.is_empty() {
            choice.enters = self.select_enters(room);
        }
        if due > 0 {
            let schedule = &self.witness.schedule;
            let share =
                ((i64::from(room) * policy.enter_share) >> 16) + i64::from(schedule.enter_credit);
            let budget = room - self.enters_within(choice.enters, share).spent;
            let expected_count =
                ((budget / u32::from(schedule.typical_bytes)) as usize + 2).min(due);
            let expected_key = if expected_count == due {
                policy.window
            } else {
                schedule.pace + schedule.pace / 2
            };
            let quota = Quota { below: policy.window, budget, expected_count, expected_key };
            let Self { shared, witness, sheet, batch, .. } = self;
            let (keys, blocks) = (&*sheet.keys, &sheet.blocks);
            choice.updates = sheet.updates.select(simd, keys, quota, |lanes, room| match SENDS {
                true => witness.send_updates(shared, (lanes, keys), room, batch),
                false => Selection::within(lanes, room, |lane| {
                    shared.seats.update_bytes(blocks.seat(lane), witness.pairs.level(lane))
                }),
            });
            choice.enters = self.enters_within(choice.enters, (room - choice.updates.spent).into());
        }
        choice.unused = room - choice.enters.spent - choice.updates.spent;
        choice
    }

    #[inline(never)]
    fn select_enters(&mut self, room: u32) -> Selection {
        let expected_count = (room / self.enter_bytes(0).max(1)) as usize;
        let quota = Quota { below: NEVER, budget: room, expected_count, expected_key: NEVER };
        let mut selector = std::mem::take(&mut self.sheet.enters);
        let take = |items: &[u32], room| Selection::within(items, room, |it| self.enter_bytes(it));
        let mut enters = selector.select(self.shared.simd, &self.sheet.candidate_keys, quota, take);
        self.sheet.enters = selector;
        if self.witness.leaves.is_some() {
            let count = self.enters_before_own_leave(enters.count);
            while enters.count > count {
                enters = Selection { blocked_by: None, ..self.without_last(enters) };
            }
        }
        enters
    }

    #[inline]
    fn enters_within(&self, mut enters: Selection, bytes: i64) -> Selection {
        while i64::from(enters.spent) > bytes.max(0) {
            enters = self.without_last(enters);
        }
        enters
    }

    fn without_last(&self, Selection { count, spent, .. }: Selection) -> Selection {
        let cost = self.enter_bytes(self.sheet.enters.order()[count - 1] as usize);
        Selection { count: count - 1, spent: spent - cost, blocked_by: Some(cost) }
    }

    /// Puts half of `room` by for one oversized item, and lets the ordinary ones share the rest.
    #[cold]
    fn save_up(&mut self, room: u32, due: usize) -> Choice {
        let (budget, mut enter, mut update) = (self.witness.settings.budget_bytes, None, None);
        for candidate in 0..self.sheet.candidates.len() {
            let bytes = self.enter_bytes(candidate);
            if bytes > budget && self.sheet.candidate_keys[candidate] != NEVER {
                let key = std::mem::replace(&mut self.sheet.candidate_keys[candidate], NEVER);
                enter = enter.max(Some((Reverse(key), candidate, bytes)));
            }
        }
        // They are all long due, so the longest wait decides among them.
        for lane in 0..self.sheet.keys.len() {
            if self.sheet.keys[lane] < self.shared.policy.window && self.update_bytes(lane) > budget
            {
                self.sheet.keys[lane] = NEVER;
                update = update.max(Some((
                    self.witness.pairs.get(lane).wait,
                    lane,
                    self.update_bytes(lane),
                )));
            }
        }
        let enter = enter.filter(|&(_, candidate, _)| !self.awaits_own_leave(candidate));
        let enter = enter.map(|(_, candidate, bytes)| (Oversized::Enter(candidate), bytes));
        let update = update.map(|(_, lane, bytes)| (Oversized::Update(lane), bytes));
        let item =
            if self.witness.schedule.saved_for_enter { update.or(enter) } else { enter.or(update) };
        let Some((kind, bytes)) = item else { return self.share::<true>(room, due) };

        let put_by = room.div_ceil(2).min(bytes.saturating_sub(self.witness.schedule.saved_bytes));
        let mut choice = self.share::<true>(room - put_by, due);
        let schedule = &mut self.witness.schedule;
        schedule.saved_bytes =
            schedule.saved_bytes.saturating_add(put_by + std::mem::take(&mut choice.unused));
        if schedule.saved_bytes >= bytes {
            (schedule.saved_bytes, schedule.saved_for_enter) =
                (0, matches!(kind, Oversized::Enter(_)));
            choice.oversized = item;
        }
        choice
    }
}
