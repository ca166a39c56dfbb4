//! Enters: their places in the queue, how long they have waited, and what sending one changes.

use indexmap::map::Slice;
use worldcell_kernels::{self as kernels, LANES, PAGE_LANES, set_blocks};

use super::budget::{Choice, Oversized};
use crate::interest::context::Turn;
use crate::interest::packet::outbox::{Sent, Word};
use crate::interest::pairs::{FORGOTTEN_AGE, split};
use crate::interest::sheet::{Mask, lanes_of, paged};

/// Without a longest wait, an enter that has waited longer than this goes first in every other
/// packet. So nothing starves, and neither does what has just appeared beside the witness.
const DEFAULT_PATIENCE: i64 = 32;

impl Turn<'_> {
    /// Lists the lanes whose enter is to be sent, with their keys. Returns the longest wait.
    #[inline]
    pub(super) fn rank_enters(&mut self) -> u32 {
        let Self { witness, sheet, .. } = self;
        let (entering, links) = (sheet.entering.refill(sheet.wanted.len()), &*witness.pairs.links);
        let pages = entering.iter_mut().zip(sheet.wanted.iter().zip(&*sheet.seen)).enumerate();
        sheet.sparse.fill(pages.map(|(number, (entering, (wanted, seen)))| {
            *entering = wanted & !seen | links.get(number).map_or(0, |link| link.lost);
            (number, *entering)
        }));
        if sheet.sparse.pages().is_empty() {
            sheet.candidates.clear();
            sheet.candidate_keys.clear();
            return 0;
        }
        self.list_candidates()
    }

    #[inline(never)]
    fn list_candidates(&mut self) -> u32 {
        let Self { shared, witness, sheet, .. } = self;
        kernels::collect(
            shared.simd,
            &mut sheet.sparse,
            paged(&sheet.distances),
            &mut sheet.candidates,
            &mut sheet.candidate_keys,
        );

        sheet
            .candidates
            .iter()
            .take(32)
            .for_each(|&lane| shared.seats.prefetch_enter(sheet.blocks.seat(lane as usize)));
        for (&entity, priority) in
            witness.sight.as_ref().map_or(Slice::new(), |it| it.priorities.as_slice())
        {
            let lane = sheet
                .blocks
                .lane(shared.seats.seat(entity.index()))
                .filter(|_| shared.entities.slots.contains(entity));
            if let Some((lane, candidate)) =
                lane.and_then(|lane| Some((lane, sheet.candidate(lane)?)))
            {
                sheet.candidate_keys[candidate] =
                    (sheet.distances[lane] / priority.boost.powi(2)).to_bits() as i32;
            }
        }
        if sheet.has_old_enters { self.favour_overdue() } else { 1 }
    }

    /// Ticks for which a lane's enter has waited, this one included.
    #[inline]
    fn enter_wait(&self, lane: usize) -> i64 {
        let (pairs, (number, bit), tick) = (&self.witness.pairs, split(lane), self.shared.tick);
        let before = match &pairs.pages[number] {
            page if page.queued & bit != 0 => {
                (tick as u32).wrapping_sub(page.anchors[lane % PAGE_LANES] as u32).into()
            }
            page if page.seen & bit != 0 => tick as i64 - pairs.baseline(lane),
            _ => 0,
        };
        (before + 1).min(FORGOTTEN_AGE)
    }

    /// Puts the enters that are overdue first, the oldest ahead. Returns the longest wait.
    #[inline(never)]
    fn favour_overdue(&mut self) -> u32 {
        let patience = match self.witness.settings.longest_wait_ticks {
            Some(ticks) => i64::from(ticks) - 1,
            None if self.witness.schedule.favours_old_enters => DEFAULT_PATIENCE,
            None => FORGOTTEN_AGE,
        };
        let (pairs, tick) = (&self.witness.pairs, self.shared.tick);
        let mut longest =
            i64::from(kernels::longest_queued(self.shared.simd, &pairs.pages, tick as i32)) + 1;
        for (number, link) in pairs.links.iter().enumerate() {
            longest = lanes_of(number, link.lost)
                .map(|lane| self.enter_wait(lane))
                .fold(longest, i64::max);
        }
        let longest = longest.min(FORGOTTEN_AGE);
        if longest <= patience {
            return longest as u32;
        }
        self.sheet.ranked.clear();
        let own_lanes = self.sheet.own_blocks * LANES;
        for candidate in
            0..self.sheet.candidates.partition_point(|&lane| (lane as usize) < own_lanes)
        {
            let wait = self.enter_wait(self.sheet.candidates[candidate] as usize);
            let rank =
                ((FORGOTTEN_AGE - wait) as u64) << 32 | self.sheet.candidate_keys[candidate] as u64;
            self.sheet.ranked.push_if(wait > patience, (rank, candidate as u32));
        }
        // No more than this can be in one packet.
        let (ranked, most) =
            (&mut self.sheet.ranked, self.witness.settings.budget_bytes as usize / 4 + 1);
        if ranked.len() > most {
            ranked.select_nth_unstable(most);
            ranked.set_len(most);
        }
        ranked.sort_unstable();
        for (key, &(_, candidate)) in (i32::MIN..).zip(&**ranked) {
            self.sheet.candidate_keys[candidate as usize] = key;
        }
        longest as u32
    }

    /// The detail level that a lane enters at.
    #[inline]
    fn first_level(&self, lane: usize) -> u8 {
        self.shared
            .policy
            .bands
            .as_ref()
            .map_or(0, |bands| bands.level(self.sheet.distances[lane], u8::MAX))
    }

    #[inline(always)]
    pub(in crate::interest) fn enter_bytes(&self, candidate: usize) -> u32 {
        let lane = self.sheet.candidates[candidate] as usize;
        let level = self.first_level(lane);
        match self.can_return(lane, level) {
            true => self.shared.policy.return_bytes,
            false => self.shared.seats.enter_bytes(self.sheet.blocks.seat(lane), level),
        }
    }

    /// Adds the chosen enters to the outbox, anchored at `clock`, and queues the others.
    #[inline(never)]
    pub(in crate::interest) fn send_enters(&mut self, choice: &Choice, clock: i32) {
        let (first, sheet) = (self.batch.items.len(), &mut *self.sheet);
        sheet.adopted.clear();
        sheet.adopted.resize(sheet.blocks.list.len() - sheet.own_blocks, 0);
        // Waiting decides which enters go, but within a packet the nearest come first.
        let chosen = &mut sheet.enters.order_mut()[..choice.enters.count];
        if chosen.first().is_some_and(|&it| sheet.candidate_keys[it as usize] < 0)
            && !self.shared.rules.has_families()
        {
            chosen.sort_unstable_by_key(|&it| {
                (sheet.distances[sheet.candidates[it as usize] as usize].to_bits(), it)
            });
        }
        for at in 0..choice.enters.count {
            self.send_enter(self.sheet.enters.order()[at] as usize, clock);
        }
        if let Some((Oversized::Enter(candidate), _)) = choice.oversized {
            self.send_enter(candidate, clock);
        }
        let sent = self.batch.items.len() - first;
        self.witness.schedule.favours_old_enters ^= sent > 0;
        if sent < self.sheet.candidates.len() {
            self.queue_enters();
        }
    }

    /// The pairs' lane for one of the sheet's, after adding its block to the witness's if need be.
    #[inline]
    fn adopt(&mut self, lane: usize) -> usize {
        let Some(place) = (lane / LANES).checked_sub(self.sheet.own_blocks) else { return lane };
        let adopted = &mut self.sheet.adopted[place];
        if *adopted == 0 {
            *adopted = 1 + self
                .witness
                .pairs
                .add_block(self.sheet.blocks.list[lane / LANES], &self.shared.pools.pages)
                as u32;
        }
        (*adopted as usize - 1) * LANES + lane % LANES
    }

    #[inline(always)]
    fn send_enter(&mut self, candidate: usize, clock: i32) {
        let from = self.sheet.candidates[candidate] as usize;
        let (seat, level) = (self.sheet.blocks.seat(from), self.first_level(from));
        let (is_again, is_return) = (self.sheet.seen.has(from), self.can_return(from, level));
        let lane = self.adopt(from);
        let wait = if self.sheet.has_old_enters { self.enter_wait(lane) as i16 } else { 1 };
        let now = (clock, self.shared.tick as i64);
        self.witness.pairs.enter(lane, now, level, self.witness.flights.is_some());
        if self.witness.pairs.has_mirrors {
            self.witness.pairs.replace_mirror(lane, Some(self.mirror(seat)));
        }
        self.sheet.entering.remove(from);
        self.batch.words.push(Word::new(seat).at_level(level, false).entering(is_return, is_again));
        self.batch.items.push(Sent { lane: lane as u32, wait, ..Sent::default() });
    }

    /// Notes when each enter that is left began to wait. That takes a lane, so in a great crowd only
    /// some are timed, from a page that changes with the tick.
    #[inline(never)]
    fn queue_enters(&mut self) {
        let (own_pages, pages) = (self.sheet.own_blocks.div_ceil(LANES), self.sheet.entering.len());
        let start = (self.shared.tick.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize
            % (pages - own_pages).max(1)
            + own_pages;
        for number in (0..own_pages).chain(start..pages).chain(own_pages..start.min(pages)) {
            let pairs = &self.witness.pairs;
            if number >= own_pages && pairs.blocks() >= self.shared.queue_limit + pairs.len() / 4 {
                return;
            }
            // Blocks that are adopted take other places than they have on the sheet.
            let own_lanes = (self.sheet.own_blocks * LANES).saturating_sub(number * PAGE_LANES);
            let known = pairs.pages.get(number).map_or(0, |page| page.seen | page.queued)
                & !u64::MAX.unbounded_shl(own_lanes as u32);
            for (place, mask) in set_blocks(self.sheet.entering[number] & !known) {
                let first = self.adopt(number * PAGE_LANES + place * LANES);
                self.witness.pairs.queue(first, mask, self.shared.tick);
            }
        }
    }
}
