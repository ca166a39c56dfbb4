//! This tick's entities, laid out for every witness to read at once.

use std::ops::Range;

use worldcell_kernels::{INDEX_BITS, Record, Simd};

use super::grid::{Grid, SLOTS_PER_JOB};
use super::rules::Rules;
use crate::entities::{Entities, flag};
use crate::executor::Executor;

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
    /// Every slot, then [`Record::VACANT`].
    pub(crate) records: Vec<Record>,
    pub(super) grid: Grid,
    /// The entities that have an appeal radius, by their index in the rules' list of them.
    pub(super) appealing: Grid,
    pub(super) largest_appeal: f32,
    pub(super) stir: Stir,
    /// One bit for each bucket that a changed entity is in, or was in a tick ago.
    stirred: Vec<u64>,
    row_height: f32,
    appealing_xs: Vec<f32>,
    appealing_ys: Vec<f32>,
}

impl Scene {
    pub(crate) fn update(
        &mut self,
        executor: &Executor,
        simd: Simd,
        row_height: f32,
        entities: &Entities,
        rules: &Rules,
    ) {
        let count_news =
            |flags: &[u8]| flags.iter().map(|flags| u8::from(flags & flag::NEWS != 0)).sum::<u8>();
        let news: usize =
            entities.flags.chunks(128).map(|flags| usize::from(count_news(flags))).sum();
        let records_hold_old_news = self.stir != Stir::Nothing;
        if news > 0 || row_height != self.row_height {
            self.row_height = row_height;
            self.grid.rebuild(executor, simd, row_height, &entities.xs, &entities.ys);
            self.sort_appealing(simd, entities, rules);
        } else if !records_hold_old_news {
            return;
        }
        self.stir = match news {
            0 if self.grid.len() == 0 => Stir::Everything,
            0 => Stir::Nothing,
            // With more news than this, hardly a witness could sleep through it.
            _ if news > entities.flags.len() / 16 => Stir::Everything,
            _ => self.mark_stirred(entities, rules),
        };
        self.write_records(executor, entities);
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
            let before = self.records.get(slot).map(|record| (record.x, record.y));
            let positions = before.into_iter().chain([(entities.xs[slot], entities.ys[slot])]);
            for (x, y) in positions.filter(|(x, _)| x.is_finite()) {
                let bucket = self.grid.lattice().bucket(x, y) as usize;
                self.stirred[bucket / 64] |= 1 << (bucket % 64);
            }
        }
        Stir::Buckets
    }

    fn write_records(&mut self, executor: &Executor, entities: &Entities) {
        let (slots, grid) = (entities.xs.len(), &self.grid);
        self.records.resize(slots + 1, Record::VACANT);
        executor.for_each_chunk(&mut self.records[..slots], SLOTS_PER_JOB, |first, records| {
            entities.write_records(first, records);
            grid.for_each_place(first..first + records.len(), |slot, place| {
                records[slot - first].state &= place | !INDEX_BITS;
            });
        });
    }

    fn sort_appealing(&mut self, simd: Simd, entities: &Entities, rules: &Rules) {
        let slots = || rules.appealing.iter().map(|&slot| slot as usize);
        self.largest_appeal = slots().map(|slot| rules.appeal(slot)).fold(0.0, f32::max);
        if rules.appealing.is_empty() {
            return;
        }
        self.appealing_xs.clear();
        self.appealing_xs.extend(slots().map(|slot| entities.xs[slot]));
        self.appealing_ys.clear();
        self.appealing_ys.extend(slots().map(|slot| entities.ys[slot]));
        let row_height = self.row_height + self.largest_appeal;
        self.appealing.rebuild(
            &Executor::serial(),
            simd,
            row_height,
            &self.appealing_xs,
            &self.appealing_ys,
        );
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
