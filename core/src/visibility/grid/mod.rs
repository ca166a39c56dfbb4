//! A counting-sorted grid without bounds, rebuilt in every tick in which something moved.
//!
//! Rows are wrapped onto one table, so its size follows the number of entities and not the
//! world's extent, and the part of a row that a disc covers is one run of places.

mod sort;

use std::ops::Range;

use worldcell_kernels::{LANES, Lattice, Places};

use self::sort::{Band, MAX_BANDS};
use crate::seating::SEATS_PER_JOB;

/// Narrow columns cost only table space, while each further row costs a run.
const COLUMNS_PER_ROW_HEIGHT: f32 = 4.0;
/// Keeps the column of the farthest coordinate within 31 bits.
const MIN_ROW_HEIGHT: f32 = 0.04;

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

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use worldcell_kernels::{Disc, Record, Simd};

    use super::*;
    use crate::base::executor::Executor;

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
                let mut records: Vec<_> =
                    xs.iter().zip(&ys).map(|(&x, &y)| Record { x, y, ..Record::VACANT }).collect();
                grid.lay_out(row_height, records.len(), 1);
                grid.sort(&Executor::serial(), Simd::detect(), &mut records);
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
