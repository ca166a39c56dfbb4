//! The updates at the end of a packet: their places in the queue, and what sending one changes.

use worldcell_kernels::{self as kernels, Backlog, Due, INDEX_BITS, NEVER, PAGE_PAIRS, Page};

use super::budget::{Choice, Oversized};
use super::compose::{Composer, Draft};
use super::curve::{UNITS_PER_DELTA, per_range};
use super::outbox::Sent;
use crate::base::limits::MAX_DELTA;
use crate::baselines::FORGOTTEN_AGE;
use crate::entities::{pack_traits, update_bytes_of};
use crate::pairs::{Pair, Word};

impl Composer<'_> {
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

    /// Returns the sum of their waits.
    #[inline]
    pub(super) fn send_updates(&self, draft: &mut Draft, choice: &Choice) -> u64 {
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
}

/// Moves each chosen pair's anchor to its due time, and ends its wait. Returns the sum of their
/// waits and the union of their words. Inlined, it would keep its sums in memory.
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
