//! Updates: their places in the queue.

use worldcell_kernels::{
    self as kernels, Backlog, CurveRow, Curves, Due, ErrorRank, Mirror, NEVER, PAGE_LANES,
};

use crate::entities::index::{Seat, Tag};
use crate::interest::context::Turn;
use crate::interest::curve::{Curve, per_range};

use crate::interest::pairs::Levels;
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
    #[inline(never)]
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
}
