//! The entity limit scan: sorts entities into grids of bins, and sums where their load lies.
//!
//! A bin keeps the tight box round its entities as the least `[x, y, -x, -y]`, so one vector
//! minimum updates all four edges. Minima and integer sums do not depend on the entities' order.

use wide::f32x4;

/// The load that one unit of [`LoadBin::units`] stands for.
pub const LOAD_PER_UNIT: f64 = 1.0 / (1u64 << 30) as f64;

/// Doubles from 2²² to 2²³ are `LOAD_PER_UNIT` apart, so adding this rounds a load to whole units.
const ROUNDER: f64 = (1u64 << 22) as f64;

/// Equal bins over a rectangle. A point outside it falls in the nearest bin.
#[derive(Clone, Copy, Debug)]
pub struct LoadGrid {
    origin: f32x4,
    bins_per_unit: f32x4,
    last: f32x4,
    columns: u32,
    first_bin: u32,
}

impl LoadGrid {
    /// A grid over `[min_x, min_y, max_x, max_y]`, whose bins lie row by row from `first_bin` on.
    pub fn new(rect: [f32; 4], columns: u32, rows: u32, first_bin: u32) -> Self {
        let [min_x, min_y, max_x, max_y] = rect;
        // Finite even without width, since 0 × ∞ would be NaN.
        let density = |bins: u32, width: f32| (bins as f32 / width.abs()).min(f32::MAX);
        let (across, up) = (density(columns, max_x - min_x), density(rows, max_y - min_y));
        Self {
            origin: f32x4::from_array([min_x, min_y, 0.0, 0.0]),
            bins_per_unit: f32x4::from_array([across, up, 0.0, 0.0]),
            last: f32x4::from_array([(columns - 1) as f32, (rows - 1) as f32, 0.0, 0.0]),
            columns,
            first_bin,
        }
    }
}

/// The entities that fell in one bin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoadBin {
    least: f32x4,
    /// Their load, in units of [`LOAD_PER_UNIT`].
    pub units: u64,
    /// How many they are.
    pub entities: u32,
}

impl LoadBin {
    /// A bin that holds nothing.
    pub const EMPTY: Self =
        Self { least: f32x4::from_array([f32::INFINITY; 4]), units: 0, entities: 0 };

    /// The tight box round the entities: `[min_x, min_y, max_x, max_y]`.
    #[inline]
    pub fn rect(&self) -> [f32; 4] {
        let [min_x, min_y, negated_max_x, negated_max_y] = self.least.to_array();
        [min_x, min_y, 0.0 - negated_max_x, 0.0 - negated_max_y]
    }
}

/// Columns of equal length, and the rectangle that their positions are clamped to.
///
/// Positions must be finite and loads from 0 to 1,000, except in slots that are skipped.
#[derive(Clone, Copy, Debug)]
pub struct LoadColumns<'a> {
    /// Each entity's x.
    pub xs: &'a [f32],
    /// Each entity's y.
    pub ys: &'a [f32],
    /// Each entity's load.
    pub loads: &'a [f32],
    /// `[min_x, min_y, max_x, max_y]`.
    pub bounds: [f32; 4],
}

/// Adds each entity to a bin of its grid.
///
/// `places` holds each entity's grid going in, and its bin coming out. A slot whose place names no
/// grid is skipped and keeps it.
pub fn bin_loads(
    columns: LoadColumns<'_>,
    grids: &[LoadGrid],
    places: &mut [u32],
    bins: &mut [LoadBin],
) {
    let [min_x, min_y, max_x, max_y] = columns.bounds;
    let floor = f32x4::from_array([min_x, min_y, -max_x, -max_y]);
    let ceiling = f32x4::from_array([max_x, max_y, -min_x, -min_y]);
    let signs = f32x4::from_array([1.0, 1.0, -1.0, -1.0]);
    for (((&x, &y), &load), place) in
        columns.xs.iter().zip(columns.ys).zip(columns.loads).zip(places)
    {
        let Some(grid) = grids.get(*place as usize) else { continue };
        // Adding 0 turns -0 into 0, which instruction sets order differently.
        let point = (f32x4::from_array([x, y, x, y]) * signs).fast_max(floor).fast_min(ceiling)
            + f32x4::ZERO;
        let steps = (point - grid.origin) * grid.bins_per_unit;
        let [column, row, ..] =
            steps.fast_max(f32x4::ZERO).fast_min(grid.last).fast_trunc_int().to_array();
        *place = grid.first_bin + row as u32 * grid.columns + column as u32;
        let bin = &mut bins[*place as usize];
        bin.least = bin.least.fast_min(point);
        bin.units += (f64::from(load) + ROUNDER).to_bits() - ROUNDER.to_bits();
        bin.entities += 1;
    }
}

/// The naive twin of [`bin_loads`].
pub fn bin_loads_naive(
    columns: LoadColumns<'_>,
    grids: &[LoadGrid],
    places: &mut [u32],
    bins: &mut [LoadBin],
) {
    let [min_x, min_y, max_x, max_y] = columns.bounds;
    for (index, place) in places.iter_mut().enumerate() {
        let Some(grid) = grids.get(*place as usize) else { continue };
        let x = columns.xs[index].clamp(min_x, max_x);
        let y = columns.ys[index].clamp(min_y, max_y);
        let step = |axis: usize, value: f32| {
            let steps =
                (value - grid.origin.to_array()[axis]) * grid.bins_per_unit.to_array()[axis];
            (steps as u32).min(grid.last.to_array()[axis] as u32)
        };
        *place = grid.first_bin + step(1, y) * grid.columns + step(0, x);
        let bin = &mut bins[*place as usize];
        let (least, point) = (bin.least.to_array(), [x, y, -x, -y]);
        bin.least =
            f32x4::from_array(std::array::from_fn(|lane| least[lane].min(point[lane] + 0.0)));
        bin.units += (f64::from(columns.loads[index]) / LOAD_PER_UNIT).round_ties_even() as u64;
        bin.entities += 1;
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    const BOUNDS: [f32; 4] = [-100.0, -0.0, 100.0, 80.0];

    fn column(rng: &mut Pcg64, len: usize, odd: &[f32], min: f32, max: f32) -> Vec<f32> {
        let mut value = || match rng.random_bool(0.3) {
            true => *odd.choose(rng).unwrap(),
            false => rng.random_range(min..max),
        };
        (0..len).map(|_| value()).collect()
    }

    fn bits(bins: &[LoadBin]) -> Vec<([u32; 4], u64, u32)> {
        bins.iter().map(|bin| (bytemuck::cast(bin.least), bin.units, bin.entities)).collect()
    }

    #[test]
    fn equals_its_twin_at_every_length_and_in_either_order() {
        let grids = [
            LoadGrid::new(BOUNDS, 12, 12, 0),
            LoadGrid::new([0.0, 5.0, 0.0, 9.0], 3, 5, 144),
            LoadGrid::new([-1e-44, 0.0, 1e-44, 50.0], 7, 1, 159),
        ];
        let mut rng = Pcg64::seed_from_u64(7);
        for len in 0..=515 {
            let odd = [0.0, -0.0, 1e-45, -1e7, 1e7, 100.0, 80.0, 5.0];
            let mut xs = column(&mut rng, len, &odd, -120.0, 120.0);
            let mut ys = column(&mut rng, len, &odd, -20.0, 100.0);
            let mut loads = column(&mut rng, len, &[0.0, -0.0, 1e-45, 5e-10, 1000.0], 0.0, 0.01);
            let mut places: Vec<_> =
                (0..len).map(|_| *[0, 0, 1, 2, u32::MAX].choose(&mut rng).unwrap()).collect();
            for index in (0..len).filter(|&index| places[index] == u32::MAX) {
                (xs[index], loads[index]) = (f32::NAN, f32::NAN);
            }

            let (mut expected_places, mut expected) = (places.clone(), [LoadBin::EMPTY; 166]);
            let columns = LoadColumns { xs: &xs, ys: &ys, loads: &loads, bounds: BOUNDS };
            bin_loads_naive(columns, &grids, &mut expected_places, &mut expected);

            for _ in 0..2 {
                let (mut found_places, mut found) = (places.clone(), [LoadBin::EMPTY; 166]);
                let columns = LoadColumns { xs: &xs, ys: &ys, loads: &loads, bounds: BOUNDS };
                bin_loads(columns, &grids, &mut found_places, &mut found);
                assert_eq!(found_places, expected_places, "length {len}");
                assert_eq!(bits(&found), bits(&expected), "length {len}");
                [&mut xs, &mut ys, &mut loads].into_iter().for_each(|column| column.reverse());
                places.reverse();
                expected_places.reverse();
            }
        }
    }
}
