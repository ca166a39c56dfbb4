//! A counting-sorted grid without bounds, rebuilt in every tick in which something moved.
//!
//! Rows are wrapped onto one table, so its size follows the number of entities and not the
//! world's extent, and the part of a row that a disc covers is one run of places.

use std::ops::Range;

use arrayvec::ArrayVec;
use worldcell_kernels::{Buffer, LANES, Lattice, Places, Simd, find_between};

use crate::executor::Executor;

/// Narrow columns cost only table space, while each further row costs a run.
const COLUMNS_PER_ROW_HEIGHT: f32 = 4.0;
/// Keeps the column of the farthest coordinate within 31 bits.
const MIN_ROW_HEIGHT: f32 = 0.04;
const MAX_BANDS: usize = 64;
/// Below this many slots a thread, sharing the work costs more than it saves.
pub(super) const SLOTS_PER_JOB: usize = 8192;

/// A range of buckets that one thread sorts.
#[derive(Debug, Default)]
struct Band {
    buckets: Range<i32>,
    /// The slots in those buckets, ascending, and the place of each.
    slots: Vec<u32>,
    places: Vec<u32>,
    found: Buffer<u32>,
}

/// A band's share of the grid's columns.
struct Share<'a> {
    band: &'a mut Band,
    first_place: u32,
    starts: &'a mut [u32],
    xs: &'a mut [f32],
    ys: &'a mut [f32],
    slots: &'a mut [u32],
}

#[derive(Debug)]
pub(super) struct Grid {
    lattice: Lattice,
    row_height: f32,
    /// Among `n` consecutive rows, no two start closer in the table than `row_gaps[n]`.
    row_gaps: [i32; 32],
    /// Each bucket's first place, then the number of places.
    starts: Vec<u32>,
    xs: Vec<f32>,
    ys: Vec<f32>,
    slots: Vec<u32>,
    /// Each slot's bucket.
    buckets: Vec<i32>,
    bands: Vec<Band>,
}

impl Default for Grid {
    fn default() -> Self {
        Self {
            lattice: Lattice { columns_per_unit: 1.0, rows_per_unit: 1.0, stride: 1, mask: 0 },
            row_height: 1.0,
            row_gaps: [0; 32],
            starts: vec![0; 2],
            xs: vec![0.0; LANES],
            ys: vec![0.0; LANES],
            slots: vec![0; LANES],
            buckets: Vec::new(),
            bands: Vec::new(),
        }
    }
}

impl Grid {
    /// Sorts the slots whose `x` is finite.
    pub(super) fn rebuild(
        &mut self,
        executor: &Executor,
        simd: Simd,
        row_height: f32,
        xs: &[f32],
        ys: &[f32],
    ) {
        self.lay_out(row_height, xs.len(), executor.threads());
        let lattice = self.lattice;
        executor.for_each_chunk(&mut self.buckets, SLOTS_PER_JOB, |first, buckets| {
            let slots = first..first + buckets.len();
            lattice.buckets(&xs[slots.clone()], &ys[slots], buckets);
        });
        let buckets = &self.buckets[..];
        executor.for_each(&mut self.bands, |band| band.collect(simd, buckets));

        let (mut starts, mut slots) = (&mut self.starts[..], &mut self.slots[..]);
        let (mut sorted_xs, mut sorted_ys) = (&mut self.xs[..], &mut self.ys[..]);
        let (mut shares, mut first_place) = (ArrayVec::<Share, MAX_BANDS>::new(), 0);
        for band in &mut self.bands {
            let len = band.slots.len();
            shares.push(Share {
                first_place,
                starts: take_front(&mut starts, band.buckets.len()),
                xs: take_front(&mut sorted_xs, len),
                ys: take_front(&mut sorted_ys, len),
                slots: take_front(&mut slots, len),
                band,
            });
            first_place += len as u32;
        }
        starts[0] = first_place;
        executor.for_each(&mut shares, |share| share.sort(buckets, xs, ys));
    }

    fn lay_out(&mut self, row_height: f32, slots: usize, threads: usize) {
        let size = (slots / 2).next_power_of_two().max(64) as i32;
        // Rows a golden section apart spread evenly over the table, whatever the world's shape,
        // and towns laid out at regular distances do not land on each other.
        let stride = (f64::from(size) * 0.618_033_988_749_895) as i32 | 1;
        self.row_height = row_height.max(MIN_ROW_HEIGHT);
        let rows_per_unit = 1.0 / self.row_height;
        let columns_per_unit = rows_per_unit * COLUMNS_PER_ROW_HEIGHT;
        self.lattice = Lattice { columns_per_unit, rows_per_unit, stride, mask: size - 1 };
        self.row_gaps.fill(size);
        for rows in 2..self.row_gaps.len() {
            let offset = self.lattice.wrap(0, rows as i32 - 1);
            self.row_gaps[rows] = self.row_gaps[rows - 1].min(offset).min(size - offset);
        }

        self.starts.resize(size as usize + 1, 0);
        self.buckets.resize(slots, 0);
        self.xs.resize(slots + LANES, 0.0);
        self.ys.resize(slots + LANES, 0.0);
        self.slots.resize(slots + LANES, 0);
        let bands = threads.min(slots / SLOTS_PER_JOB).clamp(1, MAX_BANDS);
        self.bands.resize_with(bands, Band::default);
        let edge = |band: usize| (size as usize * band / bands) as i32;
        for (number, band) in self.bands.iter_mut().enumerate() {
            band.buckets = edge(number)..edge(number + 1);
        }
    }

    /// The number of entities in the grid.
    pub(super) fn len(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    pub(super) fn bucket_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    pub(super) fn places(&self) -> Places<'_> {
        Places { xs: &self.xs, ys: &self.ys, slots: &self.slots }
    }

    /// Visits each sorted slot in a range, with its place.
    pub(super) fn for_each_place(&self, slots: Range<usize>, mut visit: impl FnMut(usize, u32)) {
        for band in &self.bands {
            let find = |slot: usize| band.slots.partition_point(|&other| (other as usize) < slot);
            let range = find(slots.start)..find(slots.end);
            for (&slot, &place) in band.slots[range.clone()].iter().zip(&band.places[range]) {
                visit(slot as usize, place);
            }
        }
    }

    /// Fills `runs` with ranges of places that do not overlap, and hold all of a disc.
    #[inline]
    pub(super) fn cover_places(&self, x: f32, y: f32, radius: f32, runs: &mut Vec<Range<u32>>) {
        self.cover_buckets(x, y, radius, runs);
        for run in runs {
            *run = self.starts[run.start as usize]..self.starts[run.end as usize];
        }
    }

    /// Fills `runs` with ranges of buckets that do not overlap, and hold all of a disc.
    #[inline]
    pub(super) fn cover_buckets(&self, x: f32, y: f32, radius: f32, runs: &mut Vec<Range<u32>>) {
        let Lattice { columns_per_unit, rows_per_unit, mask, .. } = self.lattice;
        let size = mask as u32 + 1;
        // The slack outweighs all rounding here and in the kernels' distances, underflow included.
        let reach = radius * 1.001 + 1e-18;
        let slack = (y.abs() + reach) * 1e-6;
        let (rows_across, columns_across) =
            (2.0 * reach * rows_per_unit, 2.0 * reach * columns_per_unit);
        runs.clear();
        if (rows_across + 2.0) * (columns_across + 2.0) > size as f32 {
            return runs.push(0..size);
        }

        let column = |x: f32| Lattice::line(x * columns_per_unit);
        let rows = Lattice::line((y - reach) * rows_per_unit)
            ..Lattice::line((y + reach) * rows_per_unit) + 1;
        for row in rows.clone() {
            let (bottom, top) = (row as f32 * self.row_height, (row + 1) as f32 * self.row_height);
            let gap = ((bottom - y).max(y - top) - slack).clamp(0.0, reach);
            let half_width = ((reach - gap) * (reach + gap)).sqrt();
            let (first, last) = (column(x - half_width), column(x + half_width));
            let start = self.lattice.wrap(first, row) as u32;
            let end = start + ((last - first) as u32 + 1).min(size);
            runs.push(start..end.min(size));
            if end > size {
                runs.push(0..end - size);
            }
        }
        let width = column(x + reach) - column(x - reach) + 2;
        if self.row_gaps.get(rows.len()).is_none_or(|&gap| gap < width) {
            merge(runs);
        }
    }
}

fn take_front<'a, T>(column: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    column.split_off_mut(..len).expect("the bands partition the column")
}

#[cold]
fn merge(runs: &mut Vec<Range<u32>>) {
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
}

impl Band {
    fn collect(&mut self, simd: Simd, buckets: &[i32]) {
        self.slots.clear();
        for (first, block) in (0..).step_by(1024).zip(buckets.chunks(1024)) {
            find_between(simd, block, self.buckets.start, self.buckets.end, &mut self.found);
            self.slots.extend(self.found.iter().map(|offset| first + offset));
        }
        self.places.resize(self.slots.capacity(), 0);
    }
}

impl Share<'_> {
    /// A stable sort, so the order does not depend on how many bands there are.
    fn sort(&mut self, buckets: &[i32], xs: &[f32], ys: &[f32]) {
        let Band { buckets: range, slots, places, .. } = &mut *self.band;
        let bucket = |slot: u32| (buckets[slot as usize] - range.start) as usize;
        self.starts.fill(0);
        for &slot in &*slots {
            self.starts[bucket(slot)] += 1;
        }
        let mut end = self.first_place;
        for start in &mut *self.starts {
            end += *start;
            *start = end;
        }
        for (&slot, place) in slots.iter().zip(places).rev() {
            let start = &mut self.starts[bucket(slot)];
            *start -= 1;
            *place = *start;
            let at = (*start - self.first_place) as usize;
            (self.xs[at], self.ys[at], self.slots[at]) =
                (xs[slot as usize], ys[slot as usize], slot);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use worldcell_kernels::Disc;

    use super::*;

    #[test]
    fn a_cover_holds_every_entity_in_range_exactly_once_at_any_scale() {
        let (mut rng, mut runs) = (rand_pcg::Pcg64::seed_from_u64(1), Vec::new());
        for centre in [0.0_f32, -300.0, 65_536.0, -9_900_000.0] {
            for (side, row_height) in
                [(1e-3, 0.0), (3.0, 0.05), (40.0, 1.0), (5e3, 50.0), (9e4, 1e3)]
            {
                let mut column = || {
                    (0..3000).map(|_| centre + rng.random_range(-side..side)).collect::<Vec<_>>()
                };
                let (xs, ys, mut grid) = (column(), column(), Grid::default());
                grid.rebuild(&Executor::serial(), Simd::detect(), row_height, &xs, &ys);
                for slot in 0..200 {
                    let radius = side * [0.0, 0.01, 0.05, 0.2, 3.0][slot % 5];
                    let disc = Disc { x: xs[slot], y: ys[slot], radius_squared: radius * radius };
                    let inside = |&slot: &u32| {
                        disc.distance_squared(xs[slot as usize], ys[slot as usize])
                            <= disc.radius_squared
                    };
                    grid.cover_places(disc.x, disc.y, radius, &mut runs);
                    let covered =
                        runs.iter().cloned().flatten().map(|place| grid.slots[place as usize]);
                    let mut found: Vec<_> = covered.filter(inside).collect();
                    found.sort_unstable();
                    assert_eq!(found, (0..3000).filter(inside).collect::<Vec<_>>());
                }
            }
        }
    }
}
