//! Composing one witness's packet: leaves, then enters, then updates.

use worldcell_kernels::{Backlog, Record, Simd};

use super::budget::{Choice, ComposeScratch, Menu};
use super::outbox::{Header, Outbox};
use super::policy::Policy;
use super::schedule::Schedule;
use crate::entities::{Entities, update_bytes_of};
use crate::pairs::{PagePool, Pairs};
use crate::worksheet::Worksheet;

/// What every witness's packet is composed from.
#[derive(Clone, Copy)]
pub(crate) struct Composer<'a> {
    pub(crate) simd: Simd,
    pub(crate) tick: u64,
    pub(crate) policy: &'a Policy,
    pub(crate) entities: &'a Entities,
    pub(crate) records: &'a [Record],
    pub(crate) pool: &'a PagePool,
}

/// One witness, in the middle of its turn.
pub(crate) struct Draft<'a> {
    pub(crate) schedule: &'a mut Schedule,
    pub(crate) pairs: &'a mut Pairs,
    pub(crate) sheet: &'a mut Worksheet,
    pub(crate) scratch: &'a mut ComposeScratch,
    pub(crate) outbox: &'a mut Outbox,
}

/// What came of one witness's turn.
pub(crate) struct Composed {
    /// The packet, unless it is empty.
    pub(crate) header: Option<Header>,
    /// Leaves, enters and due updates that did not go.
    pub(crate) deferred: usize,
    /// The sum of the sent updates' waits.
    pub(crate) total_wait: u64,
    /// The longest that any change had waited before this packet.
    pub(crate) longest_wait: u32,
}

impl Composer<'_> {
    /// Acts on the answers to earlier packets. Returns the number that were lost.
    #[inline]
    pub(crate) fn settle_answers(
        &self,
        schedule: &mut Schedule,
        pairs: &mut Pairs,
        sheet: &Worksheet,
    ) -> u32 {
        let Some(flights) = &mut schedule.flights else { return 0 };
        if let Some(after) = schedule.acknowledgement.take() {
            flights.answer(after.get() - 1, true);
        }
        let ticks = (self.tick, self.tick.saturating_sub(self.policy.ack_timeout_ticks + 1));
        flights.settle(ticks, pairs, &mut schedule.leaves, |pairs, seat| {
            sheet.locate(self.records, pairs, seat)
        })
    }

    /// Chooses what to send, adds it to the outbox, and advances the witness's clock.
    #[inline]
    pub(crate) fn compose(&self, draft: &mut Draft, backlog: Backlog) -> Composed {
        let (first_leave, first_item) = (draft.outbox.leaves.len(), draft.outbox.items.len());
        let (leave_bytes, room) = self.send_leaves(draft);
        let candidates = draft.sheet.candidates.seats.len();
        let choice = match room {
            Some(room) => {
                let mut menu = Menu {
                    simd: self.simd,
                    policy: self.policy,
                    entities: self.entities,
                    has_due_updates: backlog.due > 0,
                    sheet: draft.sheet,
                    scratch: draft.scratch,
                };
                draft.schedule.choose(&mut menu, draft.pairs, room)
            }
            None => Choice::default(),
        };

        let clock = draft.schedule.clock;
        self.send_enters(draft, &choice);
        let first_update = draft.outbox.items.len();
        let total_wait = self.send_updates(draft, &choice);
        let is_stalled = room.is_none() && backlog.due > 0;
        let advance = if is_stalled { 0 } else { self.advance(draft, &choice) };
        draft.schedule.pace = draft.schedule.pace.midpoint(advance);
        draft.schedule.clock += advance;
        draft.pairs.fit(candidates - (first_update - first_item), self.pool);

        let Draft { schedule, outbox, .. } = draft;
        let header = Header {
            number: schedule.next_number,
            bytes: (leave_bytes + choice.enters.spent + choice.updates.spent)
                .saturating_add(choice.oversized.map_or(0, |(_, bytes)| bytes)),
            clock,
            first_leave,
            first_item,
            leaves: (outbox.leaves.len() - first_leave) as u32,
            enters: (first_update - first_item) as u32,
            updates: (outbox.items.len() - first_update) as u32,
        };
        let is_empty = header.leaves + header.enters + header.updates == 0;
        if !is_empty {
            schedule.next_number += 1;
            if let Some(flights) = &mut schedule.flights {
                flights.launch(header.number, self.tick, outbox.contents(&header));
            }
        }
        Composed {
            header: (!is_empty).then_some(header),
            deferred: schedule.leaves.len() + candidates + backlog.due as usize
                - (outbox.items.len() - first_item),
            total_wait,
            longest_wait: backlog.longest_wait,
        }
    }

    /// The whole window, unless the budget ran out: then only as far as the last update sent.
    #[inline]
    fn advance(&self, draft: &mut Draft, choice: &Choice) -> i32 {
        let Some(last) = choice.updates.count.checked_sub(1) else {
            return if choice.updates.blocked_by.is_some() { 0 } else { self.policy.window };
        };
        draft.schedule.typical_bytes = (choice.updates.spent / choice.updates.count as u32).max(1);
        // A packet with no room for one more has run out too, even if nothing else is due yet.
        // Otherwise near pairs, which are sent at most once a tick, would lose their share.
        let last = draft.scratch.updates.order()[last] as usize;
        let is_full = choice.unused < update_bytes_of(draft.sheet.swept.traits[last]).into();
        if choice.updates.blocked_by.is_some() || is_full {
            draft.scratch.keys[last].max(0)
        } else {
            self.policy.window
        }
    }
}
