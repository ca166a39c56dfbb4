//! This tick's entities, laid out for every witness to read at once.

use std::ops::Range;

use worldcell_kernels::{Record, Simd};

use super::grid::Grid;
use super::rules::Rules;
use crate::base::executor::Executor;
use crate::entities::{Entities, flag};
use crate::seating::SEATS_PER_JOB;

/// Seats are rearranged once the mean entity has changed this often.
const CHANGES_BETWEEN_RESEATINGS: usize = 16;

/// How much of the world changed since the last tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stir {
    #[default]
    Nothing,
    /// Only what [`Scene::stirred`] marks.
    Buckets,
    Everything,
}

#[derive(Debug, Default)]
pub(crate) struct Scene {
    /// Every seat, then [`Record::VACANT`].
    pub(crate) records: Vec<Record>,
    pub(super) grid: Grid,
    /// The entities that have an appeal radius, by their index in the rules' list of them.
    pub(super) appealing: Grid,
    pub(super) largest_appeal: f32,
    pub(super) stir: Stir,
    /// One bit for each bucket that a changed entity is in, or was in a tick ago.
    stirred: Vec<u64>,
    row_height: f32,
    appealing_records: Vec<Record>,
    /// Changes since the seats were last rearranged.
    drift: usize,
}

impl Scene {
    /// Now and then, puts the seats in the last tick's grid order, and says so. It waits for a tick
    /// in which no witness could sleep, since each must then renumber its pairs.
    pub(crate) fn reseat(
        &mut self,
        executor: &Executor,
        news: usize,
        entities: &mut Entities,
    ) -> bool {
        let is_due = self.drift >= CHANGES_BETWEEN_RESEATINGS * entities.flags.len()
            && is_busy(news, entities);
        if is_due {
            entities.seating.rearrange(executor, &self.grid.places().seats[..self.grid.len()]);
            self.drift = 0;
        }
        // A new entity's seat is nowhere near its neighbours'.
        self.drift =
            self.drift.saturating_add(news + CHANGES_BETWEEN_RESEATINGS * entities.spawned.len());
        is_due
    }

    pub(crate) fn update(
        &mut self,
        executor: &Executor,
        simd: Simd,
        row_height: f32,
        news: usize,
        entities: &Entities,
        rules: &Rules,
    ) {
        let records_hold_old_news = self.stir != Stir::Nothing;
        if news == 0 && row_height == self.row_height && !records_hold_old_news {
            return;
        }
        let seats = entities.flags.len();
        self.row_height = row_height;
        self.grid.lay_out(row_height, seats, executor.threads());
        self.stir = match news {
            0 if self.grid.len() == 0 => Stir::Everything,
            0 => Stir::Nothing,
            _ if is_busy(news, entities) => Stir::Everything,
            _ => self.mark_stirred(entities, rules),
        };

        self.records.resize(seats + 1, Record::VACANT);
        let records = &mut self.records[..seats];
        executor.for_each_chunk(records, SEATS_PER_JOB, |first, records| {
            entities.write_records(first, records)
        });
        self.grid.sort(executor, simd, records);
        self.sort_appealing(simd, entities, rules);
    }

    /// Reads the records before they are rewritten, for where each changed entity was.
    fn mark_stirred(&mut self, entities: &Entities, rules: &Rules) -> Stir {
        self.stirred.clear();
        self.stirred.resize(self.grid.bucket_count() / 64, 0);
        for (slot, &flags) in
            entities.flags.iter().enumerate().filter(|&(_, flags)| flags & flag::NEWS != 0)
        {
            if flags & flag::REVIEW != 0 || rules.of(slot).is_some() {
                return Stir::Everything;
            }
            let before =
                self.records.get(entities.seat(slot).index()).map(|record| (record.x, record.y));
            let positions = before.into_iter().chain([(entities.xs[slot], entities.ys[slot])]);
            for (x, y) in positions.filter(|(x, _)| x.is_finite()) {
                let bucket = self.grid.lattice().bucket(x, y) as usize;
                self.stirred[bucket / 64] |= 1 << (bucket % 64);
            }
        }
        Stir::Buckets
    }

    fn sort_appealing(&mut self, simd: Simd, entities: &Entities, rules: &Rules) {
        let slots = || rules.appealing.iter().map(|&slot| slot as usize);
        self.largest_appeal = slots().map(|slot| rules.appeal(slot)).fold(0.0, f32::max);
        if rules.appealing.is_empty() {
            return;
        }
        self.appealing_records.clear();
        self.appealing_records
            .extend(slots().map(|slot| self.records[entities.seat(slot).index()]));
        self.appealing.lay_out(self.row_height + self.largest_appeal, rules.appealing.len(), 1);
        self.appealing.sort(&Executor::serial(), simd, &mut self.appealing_records);
    }

    /// The number of live entities.
    pub(crate) fn len(&self) -> usize {
        self.grid.len()
    }

    pub(super) fn is_stirred(&self, buckets: &Range<u32>) -> bool {
        let (start, last) = (buckets.start as usize, buckets.end as usize - 1);
        (start / 64..=last / 64).any(|word| {
            let from_start = if word == start / 64 { u64::MAX << (start % 64) } else { u64::MAX };
            let to_last = if word == last / 64 { u64::MAX >> (63 - last % 64) } else { u64::MAX };
            self.stirred[word] & from_start & to_last != 0
        })
    }
}

/// With this much news, hardly a witness could sleep through the tick.
fn is_busy(news: usize, entities: &Entities) -> bool {
    news > entities.flags.len() / 16
}
