//! What sending an update changes: its pair, the outbox and the witness's clock.

use worldcell_kernels::{LANES, PAGE_LANES, Selection};

use super::budget::{Choice, Oversized};
use crate::entities::index::Seat;
use crate::interest::context::{Shared, Turn};
use crate::interest::packet::outbox::{Batch, Sent, Word};
use crate::interest::pairs::{FORGOTTEN_AGE, Levels};
use crate::interest::witness::WitnessState;

impl WitnessState {
    /// Adds the updates of `lanes` to the outbox while they fit. `keys` are by lane.
    #[inline(always)]
    pub(super) fn send_updates(
        &mut self,
        shared: &Shared,
        queue: (&[u32], &[i32]),
        room: u32,
        batch: &mut Batch,
    ) -> Selection {
        match self.pairs.has_links {
            false => self.send_each::<false>(shared, queue, room, batch),
            true => self.send_each::<true>(shared, queue, room, batch),
        }
    }

    /// Each one's anchor moves to its due time, and its wait ends. Inlined, this would keep its
    /// sums in memory.
    #[inline(never)]
    fn send_each<const HAS_LINKS: bool>(
        &mut self,
        shared: &Shared,
        (lanes, keys): (&[u32], &[i32]),
        budget: u32,
        batch: &mut Batch,
    ) -> Selection {
        let (sizes, levels) = shared.seats.all_update_bytes();
        let now = self.flights.as_ref().map(|_| self.pairs.since_origin(shared.tick as i64) as u16);
        let (keys, clock, first) =
            (keys.as_chunks::<PAGE_LANES>().0, self.schedule.clock, batch.items.len());
        let (pages, links) = (&mut self.pairs.pages[..keys.len()], &mut *self.pairs.links);
        let (words, items) =
            (batch.words.extend_by(lanes.len()), batch.items.extend_by(lanes.len()));
        let (mut room, mut count, mut total_wait, mut blocked_by) = (i64::from(budget), 0, 0, None);
        while count < lanes.len() {
            let lane = lanes[count];
            let (number, at) = (lane as usize / PAGE_LANES, lane as usize % PAGE_LANES);
            let page = &mut *pages[number];
            let (seat, wait) = (Seat::new(page.blocks[at / LANES], at), page.waits[at]);
            let held = Levels(if HAS_LINKS { links[number].levels[at] } else { 0 });
            let size = if HAS_LINKS {
                seat.index() * levels + usize::from(held.level())
            } else {
                seat.index()
            };
            room -= i64::from(sizes[size]);
            if room < 0 {
                let cost = sizes[size].into();
                (room, blocked_by) = (room + i64::from(cost), Some(cost));
                break;
            }
            // An overdue key is negative.
            let due =
                clock + std::hint::select_unpredictable(keys[number][at] < 0, 0, keys[number][at]);
            let step = due - std::mem::replace(&mut page.anchors[at], due);
            (page.waits[at], page.changed) = (0, page.changed & !(1 << at));
            total_wait += u64::from(wait as u16);
            // On a reliable link the client holds the state from just before the first change.
            let mut baseline_age = wait;
            match now {
                _ if !HAS_LINKS => {}
                Some(now) => {
                    baseline_age =
                        (now - links[number].baselines[at]).min(FORGOTTEN_AGE as u16) as i16
                }
                None => links[number].levels[at] = Levels::new(held.level(), Some(held.level())).0,
            }
            words[count] = Word::new(seat).at_level(held.level(), held.has_baseline());
            items[count] = Sent { lane, step, wait, baseline_age };
            count += 1;
        }
        batch.words.set_len(first + count);
        batch.items.set_len(first + count);
        batch.stats.total_wait_ticks += total_wait;
        Selection { count, spent: budget - room as u32, blocked_by }
    }
}

impl Turn<'_> {
    /// Follows up the updates from `first` on in the outbox, and advances the clock.
    #[inline]
    pub(in crate::interest) fn finish_updates(&mut self, first: usize, choice: &Choice) {
        let advance = self.advance(choice);
        if let Some((Oversized::Update(lane), _)) = choice.oversized {
            self.send_oversized(first, lane);
        }
        let schedule = &mut self.witness.schedule;
        (schedule.pace, schedule.clock) =
            (schedule.pace.midpoint(advance), schedule.clock + advance);
        if self.witness.pairs.has_mirrors {
            self.replace_mirrors(first);
        }
    }

    /// It has waited longest, so it goes ahead of the others.
    #[cold]
    fn send_oversized(&mut self, first: usize, lane: usize) {
        let Self { shared, witness, sheet, batch, .. } = self;
        sheet.keys[lane] = 0;
        witness.send_updates(shared, (&[lane as u32], &sheet.keys), u32::MAX, batch);
        batch.words[first..].rotate_right(1);
        batch.items[first..].rotate_right(1);
    }

    #[inline(never)]
    fn replace_mirrors(&mut self, first: usize) {
        for at in first..self.batch.items.len() {
            let (mirror, lane) =
                (self.mirror(self.batch.words[at].seat()), self.batch.items[at].lane);
            self.batch.mirrors.push(self.witness.pairs.replace_mirror(lane as usize, Some(mirror)));
        }
    }

    /// The whole window, unless the budget ran out: then only as far as the last update sent.
    #[inline]
    fn advance(&mut self, choice: &Choice) -> i32 {
        let window = self.shared.policy.window;
        let Some(last) = choice.updates.count.checked_sub(1) else {
            return if choice.updates.blocked_by.is_some() { 0 } else { window };
        };
        self.witness.schedule.typical_bytes =
            (choice.updates.spent / choice.updates.count as u32).max(1) as u16;
        // A packet with no room for one more has run out too, even if nothing else is due yet.
        // Otherwise near pairs, which are sent at most once a tick, would lose their share.
        let last = self.sheet.updates.order()[last] as usize;
        let is_full =
            choice.updates.blocked_by.is_some() || choice.unused < self.update_bytes(last);
        if is_full { self.sheet.keys[last].max(0) } else { window }
    }

    #[inline]
    pub(super) fn update_bytes(&self, lane: usize) -> u32 {
        self.shared.seats.update_bytes(self.sheet.blocks.seat(lane), self.witness.pairs.level(lane))
    }
}
