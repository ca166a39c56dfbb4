//! One witness's look at the scene: which pairs leave, and which entities could enter.

use std::ops::Range;

use worldcell_kernels::{
    self as kernels, Buffer, Disc, PAGE_PAIRS, Page, Record, Selector, Simd, Sweep, prefetch,
};

use super::rules::Rules;
use super::scene::{Scene, Stir};
use super::sight::{PairVisibility, Sight};
use crate::base::limits::MAX_DISTANCE;
use crate::entities::Entities;
use crate::pairs::Pairs;
use crate::seating::Seat;
use crate::worksheet::Worksheet;

/// What every witness's survey reads.
#[derive(Clone, Copy)]
pub(crate) struct Surveyor<'a> {
    pub(crate) simd: Simd,
    pub(crate) scene: &'a Scene,
    pub(crate) entities: &'a Entities,
    pub(crate) rules: &'a Rules,
}

/// A thread's scratch space for surveys.
#[derive(Debug, Default)]
pub(crate) struct SurveyScratch {
    pub(super) runs: Vec<Range<u32>>,
    /// The slots of the pairs that have a parent.
    pub(super) children: Vec<u32>,
    /// The pairs that have left in this turn.
    departed: Vec<Seat>,
    pub(super) keys: Buffer<i32>,
    pub(super) selector: Selector,
}

impl SurveyScratch {
    pub(crate) fn reserve(&mut self, pairs: usize) {
        self.departed.reserve(pairs);
        self.runs.clear();
        self.runs.reserve(64);
    }
}

/// One witness, in the middle of its turn.
pub(crate) struct Survey<'a> {
    pub(crate) sight: &'a mut Sight,
    pub(crate) pairs: &'a mut Pairs,
    pub(crate) sheet: &'a mut Worksheet,
    pub(crate) scratch: &'a mut SurveyScratch,
}

impl Surveyor<'_> {
    #[inline]
    pub(super) fn record(&self, slot: usize) -> &Record {
        &self.scene.records[self.entities.seat(slot).index()]
    }

    #[inline]
    pub(super) fn disc(&self, sight: &Sight, radius: f32) -> Disc {
        let own = self.record(sight.slot as usize);
        Disc { x: own.x, y: own.y, radius_squared: radius * radius }
    }

    /// Whether nothing that this witness could notice has changed since the last tick.
    #[inline]
    pub(crate) fn is_quiet(&self, sight: &Sight, scratch: &mut SurveyScratch) -> bool {
        match self.scene.stir {
            Stir::Nothing => true,
            Stir::Buckets if !sight.names_entities() => {
                let Disc { x, y, .. } = self.disc(sight, 0.0);
                self.scene.grid.cover_buckets(
                    x,
                    y,
                    sight.radius + sight.hysteresis,
                    &mut scratch.runs,
                );
                !scratch.runs.iter().any(|run| self.scene.is_stirred(run))
            }
            _ => false,
        }
    }

    /// Measures the witness's pairs and fills a fresh worksheet. Unless `needs_marks`, a view that
    /// holds the whole world and loses nothing goes unmarked, since it has nothing to scan for.
    #[inline]
    pub(crate) fn measure(&self, survey: &mut Survey, needs_marks: bool, upcoming: &[Box<Page>]) {
        let Survey { sight, pairs, sheet, .. } = survey;
        // Only despawning takes a listed entity out of range.
        let reach =
            if sight.listed().is_some() { MAX_DISTANCE } else { sight.radius + sight.hysteresis };
        let (keep, records) = (self.disc(sight, reach), &self.scene.records[..]);
        let is_marking = needs_marks || sight.must_review || !self.sees_all(pairs);
        let input = Sweep { keep, records, len: pairs.len(), is_marking, upcoming };
        kernels::sweep(self.simd, input, &mut pairs.pages, &mut sheet.marks, &mut sheet.swept);
        if !is_marking && !sheet.swept.review.is_empty() {
            for (index, pair) in pairs.iter().enumerate() {
                sheet.marks.set(records[pair.word.seat().index()].place(), index);
            }
        }
        sheet.marks.set(self.record(sight.slot as usize).place(), own_mark(pairs));
        (sheet.centre, sheet.has_families) = (keep, self.rules.has_had_parents);
        sheet.candidates.truncate(0);
        sheet.leaves.clear();
        sheet.held.clear();
    }

    #[inline]
    fn sees_all(&self, pairs: &Pairs) -> bool {
        pairs.len() + 1 == self.scene.len()
    }

    /// Removes the pairs that have no reason to stay.
    #[inline]
    pub(crate) fn drop_leavers(&self, survey: &mut Survey) {
        survey.scratch.children.clear();
        survey.sight.forget_despawned(self.entities);
        if std::mem::take(&mut survey.sight.must_review) {
            survey.sheet.swept.review.clear();
            (0..survey.pairs.len() as u32).for_each(|index| survey.sheet.swept.review.push(index));
        }
        let is_plain = survey.sight.rules.is_none() && !self.rules.reach_beyond_radius();
        // From the back, so that the pair moved into a freed index has already been reviewed.
        for at in (0..survey.sheet.swept.review.len()).rev() {
            let index = survey.sheet.swept.review[at] as usize;
            let distance_squared = survey.sheet.swept.distances_squared[index];
            if is_plain && distance_squared > survey.sheet.centre.radius_squared {
                self.evict(survey, index);
                continue;
            }
            let slot = self.entities.slot(survey.pairs.get(index).word.seat());
            let reason =
                || survey.sight.reason(self.entities, self.rules, slot, distance_squared, true);
            if !(self.entities.is_live(slot) && reason().is_visible()) {
                self.evict(survey, index);
            } else if self.rules.parent(slot).is_some() {
                survey.scratch.children.push(slot as u32);
            }
        }
    }

    #[inline]
    pub(super) fn evict(&self, survey: &mut Survey, index: usize) {
        let seat = survey.pairs.get(index).word.seat();
        prefetch(&self.entities.seating.slots[seat.index()]);
        survey.scratch.departed.push(seat);
        survey.sheet.remove(&self.scene.records, survey.pairs, index);
    }

    /// Asks for the keys of the entities that have left, and the sizes of those that may enter.
    #[inline]
    pub(crate) fn prefetch_events(&self, survey: &Survey) {
        for &seat in survey.scratch.departed.iter().take(16) {
            prefetch(&self.entities.identities[self.entities.slot(seat)]);
        }
        for &seat in survey.sheet.candidates.seats.iter().take(16) {
            prefetch(&self.scene.records[seat as usize]);
            prefetch(&self.entities.enter_bytes[self.entities.slot(Seat(seat))]);
        }
    }

    /// Names the entities that have left. It comes last so that their keys have reached the cache.
    #[inline]
    pub(crate) fn name_leavers(&self, scratch: &mut SurveyScratch, sheet: &mut Worksheet) {
        for seat in scratch.departed.drain(..) {
            sheet.leaves.push(self.rules.leave(self.entities, self.entities.slot(seat)));
        }
    }

    /// Lists the entities that have a reason to be in view and are not.
    #[inline]
    pub(crate) fn find_candidates(&self, survey: &mut Survey) {
        let Survey { sight, pairs, sheet, scratch } = survey;
        if self.sees_all(pairs) {
            return;
        }
        let (disc, grid) = (self.disc(sight, sight.radius), &self.scene.grid);
        if sight.listed().is_some() {
            return self.find_distant_candidates(survey, Disc { radius_squared: -1.0, ..disc });
        }
        grid.cover_places(disc.x, disc.y, sight.radius, &mut scratch.runs);
        kernels::scan(
            self.simd,
            disc,
            grid.places(),
            &scratch.runs,
            &sheet.marks,
            &mut sheet.candidates,
        );
        if sight.is_selective(self.rules) {
            sheet.retain_candidates(|_, seat, key| {
                self.may_enter(sight, self.entities.slot(seat), f32::from_bits(key as u32))
            });
        }
        if sight.rules.is_some() || self.rules.reach_beyond_radius() {
            self.find_distant_candidates(survey, disc);
        }
    }

    fn may_enter(&self, sight: &Sight, slot: usize, distance_squared: f32) -> bool {
        sight.reason(self.entities, self.rules, slot, distance_squared, false).is_visible()
    }

    fn find_distant_candidates(&self, survey: &mut Survey, disc: Disc) {
        let Survey { sight, pairs, sheet, scratch } = survey;
        self.for_each_distant(sight, &mut scratch.runs, |slot| {
            let record = self.record(slot);
            let distance_squared = disc.distance_squared(record.x, record.y);
            let is_new =
                distance_squared > disc.radius_squared && sheet.marks.get(record.place()).is_none();
            if is_new && self.may_enter(sight, slot, distance_squared) {
                // The mark keeps an entity with two reasons from being listed twice.
                sheet.marks.set(record.place(), own_mark(pairs));
                sheet.candidates.push(self.entities.seat(slot).0, distance_squared);
            }
        });
    }

    /// Visits every entity that could be in view from beyond the radius, some more than once.
    pub(super) fn for_each_distant(
        &self,
        sight: &Sight,
        runs: &mut Vec<Range<u32>>,
        mut visit: impl FnMut(usize),
    ) {
        for (&entity, &visibility) in sight.rules.iter().flat_map(|rules| &rules.pairs) {
            if let (Ok(slot), PairVisibility::Always) =
                (self.entities.slots.resolve(entity), visibility)
            {
                visit(slot);
            }
        }
        if let Some(listed) = sight.listed() {
            let live = listed.iter().filter(|&&entity| self.entities.slots.contains(entity));
            return live.for_each(|entity| visit(entity.index()));
        }
        let in_groups = sight.groups().iter().flat_map(|&group| self.rules.visible_to(group));
        self.rules.always_visible.iter().chain(in_groups).for_each(|&slot| visit(slot as usize));
        if !self.rules.appealing.is_empty() {
            let (Disc { x, y, .. }, grid) = (self.disc(sight, 0.0), &self.scene.appealing);
            grid.cover_places(
                x,
                y,
                sight.radius + sight.hysteresis + self.scene.largest_appeal,
                runs,
            );
            for place in runs.iter().cloned().flatten() {
                visit(self.rules.appealing[grid.places().seats[place as usize] as usize] as usize);
            }
        }
    }
}

/// A mark above every pair's index, for an entity that is accounted for but is no pair.
#[inline]
pub(super) fn own_mark(pairs: &Pairs) -> usize {
    pairs.pages.len() * PAGE_PAIRS
}
