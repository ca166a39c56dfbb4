//! Sums entities into a bounded number of patches a cell, finer where the load is.
//!
//! Each cell starts with one grid over its rectangle. A bin that holds too much of the cell's load
//! gets a grid of its own over the tight box round its entities, and only those entities are
//! scanned again. So a crowd of any size is resolved in a few passes, a heavy entity ends as a
//! point, and an even spread costs one pass.

use worldcell_kernels::{LOAD_PER_UNIT, LoadBin, LoadColumns, LoadGrid, bin_loads};

use super::columns::Columns;
use crate::base::geometry::Rect;
use crate::partition::patch::Patch;
use crate::partition::report::{MAX_PATCHES, Report};

/// The place of an entity that is in no grid.
pub(super) const SKIPPED: u32 = u32::MAX;

const FIRST_GRID_SIDE: u32 = 12;
/// A bin is heavy if it holds more than one part in this many of its cell's load.
const PARTS: u64 = 64;
const MAX_REFINEMENTS: usize = 6;

#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    grids: Vec<LoadGrid>,
    /// For each grid, its cell's index and the end of its bins.
    grid_ends: Vec<(usize, usize)>,
    bins: Vec<LoadBin>,
    /// For each bin, the grid that replaces it, or `SKIPPED`.
    finer: Vec<u32>,
    cells: Vec<CellBins>,
    heavy: HeavyEntities,
}

#[derive(Clone, Copy, Debug)]
struct CellBins {
    weight: u64,
    bins_left: u32,
}

/// The entities of heavy bins, gathered so that the next pass reads no others.
#[derive(Clone, Debug, Default)]
struct HeavyEntities {
    xs: Vec<f32>,
    ys: Vec<f32>,
    loads: Vec<f32>,
    slots: Vec<u32>,
}

/// Each entity adds one unit, so that a cell whose entities have no load is weighed by count.
fn weight(bin: &LoadBin) -> u64 {
    bin.units + u64::from(bin.entities)
}

impl Summary {
    /// Adds patches, entity counts and load to fresh reports, one for each of `rects`.
    /// `places` gives each entity's index among them, and is used up.
    pub(super) fn scan(
        &mut self,
        columns: Columns<'_>,
        bounds: Rect,
        rects: impl Iterator<Item = Rect>,
        places: &mut [u32],
        reports: &mut [Report],
    ) {
        self.start(rects, reports.len(), places.len());
        let Columns { xs, ys, loads, .. } = columns;
        let bounds = bounds.edges();
        bin_loads(LoadColumns { xs, ys, loads, bounds }, &self.grids, places, &mut self.bins);
        self.total(reports);

        let (mut first_grid, mut len) = (0, places.len());
        for pass in 0..MAX_REFINEMENTS {
            let known_grids = self.grids.len();
            self.refine(first_grid);
            if self.grids.len() == known_grids {
                break;
            }
            first_grid = known_grids;
            len = self.heavy.gather(columns, pass == 0, &self.finer, &mut places[..len]);
            let HeavyEntities { xs, ys, loads, .. } = &self.heavy;
            let crowd =
                LoadColumns { xs: &xs[..len], ys: &ys[..len], loads: &loads[..len], bounds };
            bin_loads(crowd, &self.grids, &mut places[..len], &mut self.bins);
        }
        self.emit(reports);
    }

    /// Reserves for the worst case, so that a crowd that forms later allocates nothing.
    fn start(&mut self, rects: impl Iterator<Item = Rect>, cells: usize, entities: usize) {
        fn empty<T>(items: &mut Vec<T>, capacity: usize) {
            items.clear();
            items.reserve(capacity);
        }
        empty(&mut self.grids, cells * MAX_PATCHES / 3);
        empty(&mut self.grid_ends, cells * MAX_PATCHES / 3);
        empty(&mut self.bins, cells * MAX_PATCHES);
        empty(&mut self.finer, cells * MAX_PATCHES);
        self.cells.clear();
        self.cells.resize(cells, CellBins { weight: 0, bins_left: MAX_PATCHES as u32 });
        self.heavy.resize(entities);
        for (cell, rect) in rects.enumerate() {
            self.add_grid(cell, rect, FIRST_GRID_SIDE, FIRST_GRID_SIDE);
        }
    }

    fn add_grid(&mut self, cell: usize, rect: Rect, columns: u32, rows: u32) {
        self.grids.push(LoadGrid::new(rect.edges(), columns, rows, self.bins.len() as u32));
        self.cells[cell].bins_left -= columns * rows;
        let end = self.bins.len() + (columns * rows) as usize;
        self.bins.resize(end, LoadBin::EMPTY);
        self.finer.resize(end, SKIPPED);
        self.grid_ends.push((cell, end));
    }

    fn bins_of(&self, grid: usize) -> (usize, std::ops::Range<usize>) {
        let start = grid.checked_sub(1).map_or(0, |previous| self.grid_ends[previous].1);
        let (cell, end) = self.grid_ends[grid];
        (cell, start..end)
    }

    fn total(&mut self, reports: &mut [Report]) {
        for (cell, report) in reports.iter_mut().enumerate() {
            let bins = &self.bins[self.bins_of(cell).1];
            let units: u64 = bins.iter().map(|bin| bin.units).sum();
            report.header.entities = bins.iter().map(|bin| bin.entities).sum();
            report.header.load = (units as f64 * LOAD_PER_UNIT) as f32;
            self.cells[cell].weight = units + u64::from(report.header.entities);
        }
    }

    /// Gives each heavy bin of the newest grids a grid, sized to leave its bins half as heavy as
    /// they may be.
    fn refine(&mut self, first_grid: usize) {
        for grid in first_grid..self.grids.len() {
            let (cell, bins) = self.bins_of(grid);
            let heavy = (self.cells[cell].weight / PARTS).max(1);
            for bin in bins {
                let weight = weight(&self.bins[bin]);
                if weight <= heavy {
                    continue;
                }
                let rect = Rect::from_edges(self.bins[bin].rect());
                let side = (2.0 * weight as f32 / heavy as f32).sqrt().ceil() as u32;
                let side = side.min(self.cells[cell].bins_left.isqrt());
                let (columns, rows) = match (rect.min_x < rect.max_x, rect.min_y < rect.max_y) {
                    (true, true) => (side, side),
                    (true, false) => (side * side, 1),
                    (false, true) => (1, side * side),
                    (false, false) => continue,
                };
                if side > 1 {
                    self.finer[bin] = self.grids.len() as u32;
                    self.add_grid(cell, rect, columns, rows);
                }
            }
        }
    }

    fn emit(&self, reports: &mut [Report]) {
        for grid in 0..self.grids.len() {
            let (cell, bins) = self.bins_of(grid);
            let share_per_unit = 1.0 / self.cells[cell].weight as f64;
            let bins = self.bins[bins.clone()].iter().zip(&self.finer[bins]);
            let finest = bins.filter(|&(bin, &finer)| bin.entities > 0 && finer == SKIPPED);
            reports[cell].patches.extend(finest.map(|(bin, _)| Patch {
                rect: Rect::from_edges(bin.rect()),
                load: (weight(bin) as f64 * share_per_unit) as f32,
            }));
        }
    }
}

impl HeavyEntities {
    fn resize(&mut self, entities: usize) {
        for column in [&mut self.xs, &mut self.ys, &mut self.loads] {
            column.resize(entities, 0.0);
        }
        self.slots.resize(entities, 0);
    }

    /// Keeps the entities whose bin has a finer grid, with that grid as their place, and returns
    /// how many they are. The first pass starts from every slot, and later ones from the crowd.
    fn gather(
        &mut self,
        columns: Columns<'_>,
        is_first: bool,
        finer: &[u32],
        places: &mut [u32],
    ) -> usize {
        let mut len = 0;
        for index in 0..places.len() {
            // Written whether or not it is kept: a branch here would be unpredictable.
            let grid = finer.get(places[index] as usize).copied().unwrap_or(SKIPPED);
            places[len] = grid;
            self.slots[len] = if is_first { index as u32 } else { self.slots[index] };
            len += usize::from(grid != SKIPPED);
        }
        let copies = self.xs.iter_mut().zip(&mut self.ys).zip(&mut self.loads);
        for (((x, y), load), &slot) in copies.zip(&self.slots[..len]) {
            let slot = slot as usize;
            (*x, *y, *load) = (columns.xs[slot], columns.ys[slot], columns.loads[slot]);
        }
        len
    }
}
