//! A counting-sorted grid without bounds, rebuilt in every tick in which something moved.
//!
//! Rows are wrapped onto one table, so its size follows the number of entities and not the
//! world's extent, and the part of a row that a disc covers is one run of places.

use std::ops::Range;

use arrayvec::ArrayVec;
use worldcell_kernels::{Buffer, LANES, Lattice, Places, Record, Simd, find_between};

use crate::executor::Executor;
use crate::seating::SEATS_PER_JOB;

/// Narrow columns cost only table space, while each further row costs a run.
const COLUMNS_PER_ROW_HEIGHT: f32 = 4.0;
/// Keeps the column of the farthest coordinate within 31 bits.
const MIN_ROW_HEIGHT: f32 = 0.04;
const MAX_BANDS: usize = 64;

/// A range of buckets that one thread sorts.
#[derive(Debug, Default)]
struct Band {
    buckets: Range<i32>,
    /// The seats in those buckets, ascending, and the place of each.
    seats: Vec<u32>,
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
    seats: &'a mut [u32],
}

#[derive(Debug)]
pub(super) struct Grid {
    lattice: Lattice,
    /// Among `n` consecutive rows, no two start closer in the table than `row_gaps[n]`.
    row_gaps: [i32; 32],
    /// Each bucket's first place, then the number of places.
    starts: Vec<u32>,
    xs: Vec<f32>,
    ys: Vec<f32>,
    seats: Vec<u32>,
    /// Each seat's bucket.
    buckets: Vec<i32>,
    bands: Vec<Band>,
}

impl Default for Grid {
    fn default() -> Self {
        Self {
            lattice: Lattice { columns_per_unit: 1.0, rows_per_unit: 1.0, stride: 1, mask: 0 },
            row_gaps: [0; 32],
            starts: vec![0; 2],
            xs: vec![0.0; LANES],
            ys: vec![0.0; LANES],
            seats: vec![0; LANES],
            buckets: Vec::new(),
            bands: Vec::new(),
        }
    }
}

impl Grid {
    /// Sorts the seats whose `x` is finite, after [`Grid::lay_out`].
    pub(super) fn sort(&mut self, executor: &Executor, simd: Simd, records: &[Record]) {
        let lattice = self.lattice;
        executor.for_each_chunk(&mut self.buckets, SEATS_PER_JOB, |first, buckets| {
            lattice.buckets(&records[first..][..buckets.len()], buckets);
        });
        let buckets = &self.buckets[..];
        executor.for_each(&mut self.bands, |band| band.collect(simd, buckets));

        let (mut starts, mut seats) = (&mut self.starts[..], &mut self.seats[..]);
        let (mut sorted_xs, mut sorted_ys) = (&mut self.xs[..], &mut self.ys[..]);
        let (mut shares, mut first_place) = (ArrayVec::<Share, MAX_BANDS>::new(), 0);
        for band in &mut self.bands {
            let len = band.seats.len();
            shares.push(Share {
                first_place,
                starts: take_front(&mut starts, band.buckets.len()),
                xs: take_front(&mut sorted_xs, len),
                ys: take_front(&mut sorted_ys, len),
                seats: take_front(&mut seats, len),
                band,
            });
            first_place += len as u32;
        }
        starts[0] = first_place;
        executor.for_each(&mut shares, |share| share.sort(buckets, records));
    }

    /// Chooses the lattice, and makes room for this many seats.
    pub(super) fn lay_out(&mut self, row_height: f32, seats: usize, threads: usize) {
        let size = (seats / 2).next_power_of_two().max(64) as i32;
        // Rows a golden section apart spread evenly over the table, whatever the world's shape,
        // and towns laid out at regular distances do not land on each other.
        let stride = (f64::from(size) * 0.618_033_988_749_895) as i32 | 1;
        let rows_per_unit = 1.0 / row_height.max(MIN_ROW_HEIGHT);
        let columns_per_unit = rows_per_unit * COLUMNS_PER_ROW_HEIGHT;
        self.lattice = Lattice { columns_per_unit, rows_per_unit, stride, mask: size - 1 };
        self.row_gaps.fill(size);
        for rows in 2..self.row_gaps.len() {
            let offset = self.lattice.wrap(0, rows as i32 - 1);
            self.row_gaps[rows] = self.row_gaps[rows - 1].min(offset).min(size - offset);
        }

        self.starts.resize(size as usize + 1, 0);
        self.buckets.resize(seats, 0);
        self.xs.resize(seats + LANES, 0.0);
        self.ys.resize(seats + LANES, 0.0);
        self.seats.resize(seats + LANES, 0);
        let bands = threads.min(seats / SEATS_PER_JOB).clamp(1, MAX_BANDS);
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
        Places { xs: &self.xs, ys: &self.ys, seats: &self.seats }
    }

    /// Visits each sorted seat in a range, with its place.
    pub(super) fn for_each_place(&self, seats: Range<usize>, mut visit: impl FnMut(usize, u32)) {
        for band in &self.bands {
            let find = |seat: usize| band.seats.partition_point(|&other| (other as usize) < seat);
            let range = find(seats.start)..find(seats.end);
            for (&seat, &place) in band.seats[range.clone()].iter().zip(&band.places[range]) {
                visit(seat as usize, place);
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

        let rows = Lattice::line((y - reach) * rows_per_unit)
            ..Lattice::line((y + reach) * rows_per_unit) + 1;
        for first_row in rows.clone().step_by(LANES) {
            let [firsts, lasts] = self.lattice.chords((x, y), reach, slack, first_row);
            for (row, (first, last)) in (first_row..rows.end).zip(firsts.into_iter().zip(lasts)) {
                let start = self.lattice.wrap(first, row) as u32;
                let end = start + ((last - first) as u32 + 1).min(size);
                runs.push(start..end.min(size));
                if end > size {
                    runs.push(0..end - size);
                }
            }
        }
        // Rounding widens a chord by up to two steps of `x`, and a column at each end.
        let width = columns_across + x.abs() * 1e-6 * columns_per_unit + 3.0;
        if self.row_gaps.get(rows.len()).is_none_or(|&gap| (gap as f32) < width) {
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
        self.seats.clear();
        for (first, block) in (0..).step_by(1024).zip(buckets.chunks(1024)) {
            find_between(simd, block, self.buckets.start, self.buckets.end, &mut self.found);
            self.seats.extend(self.found.iter().map(|offset| first + offset));
        }
        self.places.resize(self.seats.capacity(), 0);
    }
}

impl Share<'_> {
    /// A stable sort, so the order does not depend on how many bands there are.
    fn sort(&mut self, buckets: &[i32], records: &[Record]) {
        let Band { buckets: range, seats, places, .. } = &mut *self.band;
        let first_bucket = range.start;
        let bucket = |seat: u32| (buckets[seat as usize] - first_bucket) as usize;
        self.starts.fill(0);
        // Each seat's rank in its bucket is kept, so that the second pass need not count again.
        for (&seat, rank) in seats.iter().zip(&mut *places) {
            let count = &mut self.starts[bucket(seat)];
            (*rank, *count) = (*count, *count + 1);
        }
        let mut end = self.first_place;
        for start in &mut *self.starts {
            (*start, end) = (end, end + *start);
        }
        let len = self.seats.len();
        let (starts, xs, ys, sorted) = (&*self.starts, &mut self.xs[..len], &mut self.ys[..len], &mut *self.seats);
        for (&seat, place) in seats.iter().zip(places) {
            *place += starts[bucket(seat)];
            let at = (*place - self.first_place) as usize;
            let Record { x, y, .. } = records[seat as usize];
            (xs[at], ys[at], sorted[at]) = (x, y, seat);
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
                let records: Vec<_> =
                    xs.iter().zip(&ys).map(|(&x, &y)| Record { x, y, ..Record::VACANT }).collect();
                grid.lay_out(row_height, records.len(), 1);
                grid.sort(&Executor::serial(), Simd::detect(), &records);
                for seat in 0..200 {
                    let radius = side * [0.0, 0.01, 0.05, 0.2, 3.0][seat % 5];
                    let disc = Disc { x: xs[seat], y: ys[seat], radius_squared: radius * radius };
                    let inside = |&seat: &u32| {
                        disc.distance_squared(xs[seat as usize], ys[seat as usize])
                            <= disc.radius_squared
                    };
                    grid.cover_places(disc.x, disc.y, radius, &mut runs);
                    let covered =
                        runs.iter().cloned().flatten().map(|place| grid.seats[place as usize]);
                    let mut found: Vec<_> = covered.filter(inside).collect();
                    found.sort_unstable();
                    assert_eq!(found, (0..3000).filter(inside).collect::<Vec<_>>());
                }
            }
        }
    }
}
