//! The leaves at the front of a packet.

use std::cmp::Reverse;

use super::compose::{Composer, Draft};

impl Composer<'_> {
    /// Sends the leaves that fit. Returns their size, and the bytes left for enters and updates;
    /// `None` if leaves are still queued, since a key must not enter ahead of its own leave.
    #[inline]
    pub(super) fn send_leaves(&self, draft: &mut Draft) -> (u32, Option<u32>) {
        let (budget, leaves) = (draft.schedule.budget_bytes, &draft.sheet.leaves);
        let bytes = leaves.len() as u64 * u64::from(self.policy.leave_bytes);
        let is_plain = draft.schedule.leaves.is_empty() && !draft.sheet.has_families;
        if is_plain && bytes <= budget.into() {
            draft.outbox.leaves.extend_from_slice(leaves);
            return (bytes as u32, Some(budget - bytes as u32));
        }
        self.send_queued_leaves(draft)
    }

    fn send_queued_leaves(&self, draft: &mut Draft) -> (u32, Option<u32>) {
        let Draft { schedule, pairs, sheet, outbox, .. } = draft;
        // A leave that was lost or held back is void once its key has entered again.
        let has_returned = |key: u64| {
            self.entities.slot_of(key).is_some_and(|slot| {
                sheet.locate(self.records, pairs, self.entities.seat(slot)).is_some()
            })
        };
        schedule.leaves.retain(|leave| !has_returned(leave.identity.key));
        let queue = &mut sheet.leaves;
        queue.append(&mut schedule.leaves);
        queue.sort_unstable_by_key(|leave| {
            (Reverse(leave.depth), leave.identity.key, leave.identity.id)
        });

        let (budget, each) = (schedule.budget_bytes, self.policy.leave_bytes);
        let mut room = budget;
        if each > budget && !queue.is_empty() {
            schedule.saved_bytes = schedule.saved_bytes.saturating_add(budget);
            room = if schedule.saved_bytes >= each { each } else { 0 };
            schedule.saved_bytes -= room;
        }
        let (offered, mut is_cut_short) = (room, each > budget && !queue.is_empty());
        for leave in &*queue {
            // A parent's leave must not overtake a child's that may yet be lost.
            let awaits_child = sheet.has_families
                && schedule.flights.as_ref().is_some_and(|flights| {
                    room >= each
                        && (flights.awaits_child_of(leave)
                            || schedule.leaves.iter().any(|held| held.is_child_of(leave)))
                });
            if room >= each && !awaits_child {
                room -= each;
                outbox.leaves.push(*leave);
            } else {
                is_cut_short |= !awaits_child;
                schedule.leaves.push(*leave);
            }
        }
        (offered - room, (!is_cut_short).then_some(room))
    }
}
