//! Updates: their places in the queue, and what sending one changes.

use worldcell_kernels::{
    self as kernels, Backlog, CurveRow, Curves, Due, ErrorRank, Mirror, NEVER, PAGE_LANES, Page,
};

use super::budget::{Choice, Oversized};
use crate::entities::index::{Seat, Tag};
use crate::interest::context::Turn;
use crate::interest::curve::{Curve, per_range};
use crate::interest::packet::outbox::{Batch, Sent, Word};
use crate::interest::pairs::{FORGOTTEN_AGE, Levels, LinkPage};
use crate::interest::sheet::{Mask, paged, paged_mut};

impl<'a> Turn<'a> {
    /// The third step of a turn: gives every enter and update its place in the queue.
    #[inline]
    pub(in crate::interest) fn rank(&mut self) -> Backlog {
        let longest_enter_wait = self.rank_enters();
        if self.shared.rules.has_families() {
            self.order_families();
        }
        self.sheet.keys.clear();
        let mut backlog = Backlog::default();
        if self.shared.policy.sends_updates {
            backlog = self.rank_updates();
        }
        Backlog { longest_wait: backlog.longest_wait.max(longest_enter_wait), ..backlog }
    }

    #[inline]
    fn due(&self, radius: f32) -> Due<'a> {
        let (seats, curves) = (self.shared.seats, self.shared.policy.curves.traits());
        Due {
            curves: if seats.needs.curves {
                Curves::Many(&seats.curves)
            } else {
                Curves::One(curves[0].row)
            },
            per_radius: per_range(radius),
            clock: self.witness.schedule.clock,
            patience: self.witness.settings.patience(),
        }
    }

    #[inline]
    fn rank_updates(&mut self) -> Backlog {
        let due = self.due(self.lens.radius);
        let Self { shared, witness, sheet, .. } = self;
        let (pairs, window) = (&mut witness.pairs, shared.policy.window);
        if let Some(bands) = &shared.policy.bands {
            let pages = pairs.pages.iter().zip(paged(&sheet.distances)).zip(&pairs.links);
            let pages = pages.map(|((page, distances), link)| (page.seen, distances, &link.levels));
            kernels::crossed_bands(shared.simd, bands, pages, &mut sheet.sparse);
            for (number, at) in sheet.sparse.drain() {
                let (levels, lane) =
                    (&mut pairs.links[number].levels[at], number * PAGE_LANES + at);
                let (before, held) = (Levels(*levels).level(), Levels(*levels).held());
                let level = bands.level(sheet.distances[lane], before);
                *levels = Levels::new(level, held).0;
                (level < before).then(|| pairs.mark_changed(lane));
            }
        }
        sheet.keys.set_len(pairs.pages.len() * PAGE_LANES);
        let [.., own] = &sheet.viewpoints;
        let distances = if sheet.lenses.is_empty() { &sheet.distances } else { &own.distances };
        let keys = paged_mut(&mut sheet.keys);
        let mut backlog =
            kernels::due(shared.simd, (due, window), &mut pairs.pages, paged(distances), keys);

        let has_rules = witness
            .sight
            .as_ref()
            .is_some_and(|it| !it.priorities.is_empty() || !it.viewpoints.is_empty());
        if has_rules || pairs.has_mirrors || witness.settings.sees_own_entity {
            self.rank_exceptions();
            backlog.due =
                kernels::count_below(self.shared.simd, self.sheet.keys.as_chunks().0, window);
        }
        let Self { witness, sheet, .. } = self;
        let mut hold = |lane: usize| {
            backlog.due -= usize::from(std::mem::replace(&mut sheet.keys[lane], NEVER) < window);
        };
        sheet.held.iter().for_each(|&lane| hold(lane as usize));
        if witness.flights.is_some() {
            let (pairs, is_early) = (&witness.pairs, witness.settings.early_updates);
            let pages = pairs.pages.iter().zip(&pairs.links);
            let unknown = pages.map(|(page, link)| {
                page.changed & if is_early { link.lost } else { link.unconfirmed }
            });
            sheet.sparse.fill(unknown.enumerate());
            sheet.sparse.drain().for_each(|(number, at)| hold(number * PAGE_LANES + at));
        }
        backlog
    }

    /// Corrects the keys for viewpoints, for pairs with a priority of their own, and for errors.
    fn rank_exceptions(&mut self) {
        for at in 0..self.sheet.lenses.len() {
            let (lens, boost) = self.sheet.lenses[at];
            let (due, sheet) = (self.due(lens.radius), &mut *self.sheet);
            let sees = (&*sheet.viewpoints[at].sees, paged(&sheet.viewpoints[at].distances));
            kernels::lower_due(
                self.shared.simd,
                (due, boost),
                &self.witness.pairs.pages,
                sees,
                paged_mut(&mut sheet.keys),
            );
        }
        let (pairs, curves) = (&self.witness.pairs, &self.shared.policy.curves);
        self.sheet.masks.clear();
        for (page, tags) in pairs.pages.iter().zip(&*self.sheet.tags).take(pairs.mirrors.len()) {
            self.sheet.masks.push(tags[Tag::ByError] & page.changed);
        }
        let own = self.witness.slot as usize;
        if let Some(lane) = self.pair_of(own) {
            self.requeue(lane, curves.row(Curve::COINCIDENT), 1.0);
            self.sheet.masks.remove(lane);
        }
        for at in 0..self.witness.sight.as_ref().map_or(0, |sight| sight.priorities.len()) {
            let Some((&entity, &priority)) =
                self.witness.sight.as_ref().and_then(|it| it.priorities.get_index(at))
            else {
                break;
            };
            let Some(lane) =
                self.pair_of(entity.index()).filter(|&lane| self.identity_at(lane).id == entity)
            else {
                continue;
            };
            let curve =
                priority.curve.unwrap_or_else(|| self.shared.entities.curve(entity.index()));
            let row = if entity.index() == own {
                curves.row(Curve::COINCIDENT)
            } else {
                curves.traits()[usize::from(curve.0)].row
            };
            self.requeue(lane, row, priority.boost);
            // A pair's own curve goes by its deltas, and a boost counts as being nearer.
            priority.curve.inspect(|_| self.sheet.masks.remove(lane));
            // An enter that is sent again has yet to take its detail level from the true distance.
            if self.sheet.masks.has(lane) && !self.sheet.entering.has(lane) {
                self.sheet.distances[lane] /= priority.boost.powi(2);
            }
        }
        self.rank_errors();
    }

    /// Works one pair's key out again, by the lens that gives it the smallest delta.
    fn requeue(&mut self, lane: usize, curve: CurveRow, boost: f32) {
        let (pair, sheet) = (self.witness.pairs.get(lane), &*self.sheet);
        if !pair.is_changed {
            return;
        }
        let [.., own] = &sheet.viewpoints;
        let distance =
            if sheet.lenses.is_empty() { sheet.distances[lane] } else { own.distances[lane] };
        let seeing = sheet.lenses.iter().zip(&sheet.viewpoints).filter(|(_, it)| it.sees.has(lane));
        let deltas = seeing.map(|((lens, own_boost), it)| {
            curve.delta(it.distances[lane], per_range(lens.radius), boost * own_boost)
        });
        let delta =
            deltas.fold(curve.delta(distance, per_range(self.lens.radius), boost), i32::min);
        self.sheet.keys[lane] = self.due(self.lens.radius).key(pair.anchor, pair.wait, delta);
    }

    /// Ranks the lanes in the sheet's `masks` by their errors.
    fn rank_errors(&mut self) {
        let Self { shared, witness, sheet, .. } = self;
        let seats = shared.seats;
        let input = ErrorRank {
            blocks: &seats.blocks,
            heights: &seats.heights,
            tolerances: &seats.tolerances,
            radius: self.lens.radius,
            tick: shared.tick as i32,
            window: shared.policy.window,
        };
        let pages = witness.pairs.pages.iter().zip(&mut witness.pairs.mirrors).zip(&*sheet.masks);
        let columns =
            paged(&sheet.distances).iter().zip(paged_mut(&mut sheet.keys)).zip(&*sheet.tags);
        for (((page, mirrors), &lanes), ((distances, keys), tags)) in pages.zip(columns) {
            mirrors.unexplained |= tags[Tag::Marked] & page.seen;
            let resting = !tags[Tag::Changed];
            kernels::rank_by_error(
                shared.simd,
                &input,
                (&page.blocks, lanes, resting),
                mirrors,
                distances,
                keys,
            );
        }
    }

    /// What the client will know of an entity that it is sent now.
    #[inline]
    pub(super) fn mirror(&self, seat: Seat) -> Mirror {
        let (seats, tick) = (self.shared.seats, self.shared.tick as i32);
        Mirror {
            position: seats.position(seat),
            velocity: self.shared.entities.velocity(seats.slot(seat)),
            tick,
            wait: 0,
        }
    }

    /// Adds the chosen updates to the outbox, and advances the clock.
    #[inline]
    pub(in crate::interest) fn send_updates(&mut self, choice: &Choice) {
        let advance = self.advance(choice);
        let Self { shared, witness, sheet, batch, .. } = self;
        let (pairs, clock, first) = (&mut witness.pairs, witness.schedule.clock, batch.items.len());
        if let Some((Oversized::Update(lane), _)) = choice.oversized {
            sheet.keys[lane] = 0;
            let chosen = (&[lane as u32][..], &[sheet.blocks.seat(lane).0][..]);
            take_updates(&mut pairs.pages, (clock, &sheet.keys), chosen, batch);
        }
        if let count @ 1.. = choice.updates.count {
            let chosen = (&sheet.updates.order()[..count], &sheet.updates.labels()[..count]);
            take_updates(&mut pairs.pages, (clock, &sheet.keys), chosen, batch);
        }
        witness.schedule.pace = witness.schedule.pace.midpoint(advance);
        witness.schedule.clock += advance;

        if pairs.has_links {
            let now =
                witness.flights.as_ref().map(|_| pairs.since_origin(shared.tick as i64) as u16);
            name_baselines(
                &mut pairs.links,
                now,
                &mut batch.words[first..],
                &mut batch.items[first..],
            );
        }
        if pairs.has_mirrors {
            for at in first..self.batch.items.len() {
                let (mirror, lane) =
                    (self.mirror(self.batch.words[at].seat()), self.batch.items[at].lane);
                self.batch
                    .mirrors
                    .push(self.witness.pairs.replace_mirror(lane as usize, Some(mirror)));
            }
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

/// Adds the chosen lanes and their seats to the outbox. Each one's anchor moves to its due time, and
/// its wait ends. Inlined, this would keep its sums in memory.
#[inline(never)]
fn take_updates(
    pages: &mut [Box<Page>],
    (clock, keys): (i32, &[i32]),
    (lanes, seats): (&[u32], &[u32]),
    batch: &mut Batch,
) {
    let words = batch.words.extend_by(seats.len());
    words.iter_mut().zip(seats).for_each(|(word, &seat)| *word = Word::new(Seat(seat)));
    let mut total_wait = 0;
    for (item, &lane) in batch.items.extend_by(lanes.len()).iter_mut().zip(lanes) {
        let (number, at) = (lane as usize / PAGE_LANES, lane as usize % PAGE_LANES);
        // An overdue key is negative, and counts as 0. `max` would compile to a branch.
        let (page, key) = (&mut *pages[number], keys[lane as usize]);
        let due = clock + (key & !(key >> 31));
        let step = due - std::mem::replace(&mut page.anchors[at], due);
        let wait = std::mem::take(&mut page.waits[at]);
        page.changed &= !(1 << at);
        total_wait += u64::from(wait as u16);
        // On a reliable link the client holds the state from just before the first change.
        *item = Sent { lane, step, wait, baseline_age: wait };
    }
    batch.stats.total_wait_ticks += total_wait;
}

/// Gives updates their levels and baselines. `now` is the tick as an acknowledged link counts it.
#[inline(never)]
fn name_baselines(
    links: &mut [Box<LinkPage>],
    now: Option<u16>,
    words: &mut [Word],
    items: &mut [Sent],
) {
    for (word, item) in words.iter_mut().zip(items) {
        let (link, at) =
            (&mut *links[item.lane as usize / PAGE_LANES], item.lane as usize % PAGE_LANES);
        let levels = Levels(link.levels[at]);
        *word = word.at_level(levels.level(), levels.has_baseline());
        match now {
            Some(now) => {
                item.baseline_age = (now - link.baselines[at]).min(FORGOTTEN_AGE as u16) as i16
            }
            None => link.levels[at] = Levels::new(levels.level(), Some(levels.level())).0,
        }
    }
}
