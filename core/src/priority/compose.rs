//! Composing one witness's packet: leaves, then enters, then updates.

use worldcell_kernels::{
    self as kernels, Backlog, Due, INDEX_BITS, NEVER, PAGE_PAIRS, Page, Record, Simd,
};

use super::budget::{Choice, ComposeScratch, Menu, Oversized};
use super::curve::{UNITS_PER_DELTA, per_range};
use super::outbox::{Header, Outbox, Sent};
use super::policy::Policy;
use super::schedule::Schedule;
use crate::baselines::FORGOTTEN_AGE;
use crate::entities::{Entities, curve_of, pack_traits, update_bytes_of};
use crate::limits::MAX_DELTA;
use crate::pairs::{PagePool, Pair, Pairs, Word};
use crate::seating::Seat;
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

    /// Makes candidates of the pairs whose enter was lost.
    #[inline]
    pub(crate) fn offer_lost_enters(
        &self,
        schedule: &mut Schedule,
        pairs: &Pairs,
        sheet: &mut Worksheet,
    ) {
        let Some(flights) = &mut schedule.flights else { return };
        let is_lost = |index: usize| pairs.get(index).word.has(Word::ENTER_LOST);
        for &seat in
            flights.lost_enters(|seat| sheet.locate(self.records, pairs, seat).is_some_and(is_lost))
        {
            if let Some(index) = sheet.locate(self.records, pairs, seat) {
                sheet.candidates.push(seat.0, sheet.swept.distances_squared[index]);
            }
        }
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
        draft.pairs.trim(self.pool);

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

    /// Gives every pair its detail level and its place in the queue.
    #[inline]
    pub(crate) fn queue_updates(&self, draft: &mut Draft, radius: f32) -> Backlog {
        let Draft { schedule, pairs, sheet, scratch, .. } = draft;
        let curves = &self.policy.curves;
        schedule.rebase(pairs);
        if !self.policy.sends_updates {
            scratch.keys.clear();
            return Backlog::default();
        }
        if !schedule.overrides.is_empty() {
            schedule.overrides.retain(|&entity, _| self.entities.slots.contains(entity));
            for (entity, change) in &schedule.overrides {
                if let (Some(curve), Some(index)) = (
                    change.curve,
                    sheet.locate(self.records, pairs, self.entities.seat(entity.index())),
                ) {
                    sheet.swept.traits[index] =
                        pack_traits(curve.0, update_bytes_of(sheet.swept.traits[index]));
                }
            }
        }
        if let Some(bands) = &self.policy.bands {
            let scaling = if curves.has_coincident() { curves.rows() } else { &[] };
            kernels::detail(
                self.simd,
                bands,
                scaling,
                pairs.len(),
                &mut pairs.pages,
                &mut sheet.swept,
            );
        }
        let due = Due {
            curves: curves.rows(),
            per_radius: per_range(radius),
            clock: schedule.clock,
            window: self.policy.window,
            patience: schedule.patience.into(),
            len: pairs.len(),
        };
        let mut backlog =
            kernels::due(self.simd, due, &pairs.pages, &sheet.swept, &mut scratch.keys);

        let mut requeue = |index: usize, key: i32| {
            let old = std::mem::replace(&mut scratch.keys[index], key);
            backlog.due = backlog.due + u32::from(key < due.window) - u32::from(old < due.window);
        };
        for (entity, change) in schedule.overrides.iter().filter(|(_, change)| change.boost != 1.0)
        {
            let Some(index) = sheet.locate(self.records, pairs, self.entities.seat(entity.index()))
            else {
                continue;
            };
            let delta = due
                .curve(sheet.swept.traits[index])
                .delta(sheet.swept.distances_squared[index], due.per_radius);
            let boosted = (delta as f32 / change.boost).clamp(1.0, MAX_DELTA * UNITS_PER_DELTA);
            let Pair { word, anchor, wait } = pairs.get(index);
            requeue(index, due.key(word.0, anchor, wait, boosted as i32));
        }
        sheet.held.iter().for_each(|&index| requeue(index as usize, NEVER));
        backlog
    }

    #[inline]
    fn send_enters(&self, draft: &mut Draft, choice: &Choice) {
        for at in 0..choice.enters.count {
            self.send_enter(draft, draft.scratch.enters.order()[at] as usize);
        }
        if let Some((Oversized::Enter(index), _)) = choice.oversized {
            self.send_enter(draft, index);
        }
    }

    #[inline]
    fn send_enter(&self, draft: &mut Draft, candidate: usize) {
        let Draft { schedule, pairs, sheet, outbox, .. } = draft;
        let seat = Seat(sheet.candidates.seats[candidate]);
        let mut word = Word::new(seat, self.first_detail(schedule, sheet, seat));
        let mut pair = Pair { word, anchor: schedule.clock, wait: 0 };
        if schedule.flights.is_none() {
            pairs.push(pair, self.pool);
        } else {
            pair.word = word.with(Word::UNCONFIRMED);
            let is_same = |&index: &usize| pairs.get(index).word.seat() == seat;
            if let Some(index) = sheet.locate(self.records, pairs, seat).filter(is_same) {
                word = word.with(Word::ENTER_LOST);
                pairs.set(index, pair);
                pairs.baselines.set(index, self.tick);
            } else {
                pairs.push(pair, self.pool);
                pairs.baselines.push(self.tick);
            }
        }
        outbox.items.push(Sent { word, ..Sent::default() });
    }

    #[inline]
    fn first_detail(&self, schedule: &Schedule, sheet: &Worksheet, seat: Seat) -> u32 {
        let Some(bands) = &self.policy.bands else { return 0 };
        let record = &self.records[seat.index()];
        bands.level(
            sheet.centre.distance_squared(record.x, record.y) * self.distance_scale(schedule, seat),
        )
    }

    /// 0 if the pair is coincident, or else 1.
    fn distance_scale(&self, schedule: &Schedule, seat: Seat) -> f32 {
        if !self.policy.curves.has_coincident() {
            return 1.0;
        }
        let own = schedule
            .overrides
            .get(&self.entities.identities[self.entities.slot(seat)].id)
            .and_then(|change| change.curve);
        let curve = own.map_or(curve_of(self.records[seat.index()].traits), |curve| curve.0);
        self.policy.curves.rows()[usize::from(curve)].distance_scale
    }

    /// Moves coincident candidates to the front, since they count as distance 0.
    #[inline]
    pub(crate) fn favour_coincident(&self, schedule: &Schedule, sheet: &mut Worksheet) {
        if self.policy.curves.has_coincident() {
            for (key, &seat) in sheet.candidates.keys.iter_mut().zip(&*sheet.candidates.seats) {
                *key *= self.distance_scale(schedule, Seat(seat)) as i32;
            }
        }
    }

    /// Returns the sum of their waits.
    #[inline]
    fn send_updates(&self, draft: &mut Draft, choice: &Choice) -> u64 {
        let Draft { schedule, pairs, scratch, outbox, .. } = draft;
        let (clock, first, pages) = (schedule.clock, outbox.items.len(), &mut pairs.pages[..]);
        let oversized = match choice.oversized {
            Some((Oversized::Update(index), _)) => Some(index as u32),
            _ => None,
        };
        let chosen = &scratch.updates.order()[..choice.updates.count];
        let (mut total_wait, mut words) = (0, 0);
        outbox.items.set_len(first + oversized.iter().len() + chosen.len());
        let (ahead, items) = outbox.items[first..].split_at_mut(oversized.iter().len());
        if let Some(index) = oversized {
            scratch.keys[index as usize] = 0;
            (total_wait, words) = take_updates(pages, clock, &scratch.keys, &[index], ahead);
        }
        let taken = take_updates(pages, clock, &scratch.keys, chosen, items);
        (total_wait, words) = (total_wait + taken.0, words | taken.1);

        let indices = oversized.iter().chain(chosen).map(|&index| index as usize);
        let sent = indices.zip(&mut outbox.items[first..]);
        if schedule.flights.is_some() {
            sent.for_each(|(index, item)| {
                item.baseline_age =
                    (self.tick - pairs.baselines.get(index)).min(FORGOTTEN_AGE) as i16;
            });
        } else if words > INDEX_BITS {
            sent.for_each(|(index, _)| {
                pairs.edit_word(index, |word| word.holding(word.detail()));
            });
        }
        total_wait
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

/// Moves each chosen pair's anchor to its due time, and ends its wait. Returns the sum of their
/// waits and the union of their words.
#[inline(never)]
fn take_updates(
    pages: &mut [Box<Page>],
    clock: i32,
    keys: &[i32],
    chosen: &[u32],
    items: &mut [Sent],
) -> (u64, u32) {
    let (mut total_wait, mut words) = (0, 0);
    for (item, index) in items.iter_mut().zip(chosen.iter().map(|&index| index as usize)) {
        let (page, lane) = (&mut *pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        let (word, due) = (page.words[lane], clock + keys[index].max(0));
        let step = due - std::mem::replace(&mut page.anchors[lane], due);
        let wait = std::mem::take(&mut page.waits[lane]);
        (total_wait, words) = (total_wait + wait as u64, words | word);
        // On a reliable link the client holds the state from just before the first change.
        *item = Sent { word: Word(word), step, wait, baseline_age: wait };
    }
    (total_wait, words)
}
