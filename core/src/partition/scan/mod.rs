//! Turns entity columns into reports and offload intents.

mod columns;
mod summary;

pub use columns::Columns;

use self::summary::{SKIPPED, Summary};
use super::config::Config;
use super::map::{Map, VACANT};
use super::report::Report;
use crate::base::error::{Error, Result};
use crate::base::geometry::Rect;
use crate::base::ids::CellId;

/// An entity that should change owner.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Offload {
    /// Its slot in the columns.
    pub index: usize,
    /// Its present owner.
    pub from: CellId,
    /// The cell that it lies in.
    pub to: CellId,
}

/// Scans entity columns. It keeps only working memory, so that a warm scan allocates nothing;
/// results depend on neither earlier scans nor the order of the slots.
///
/// ```
/// use worldcell::partition::{Columns, Config, Map, Report, Scanner};
/// use worldcell::{CellId, Rect, SpaceId};
///
/// let map = Map::new(SpaceId(0), Rect::new(0.0, 0.0, 100.0, 100.0), 2)?;
/// let mut scanner = Scanner::new(&Config::new())?;
/// let columns = Columns::new(&[10.0, 70.0], &[50.0; 2], &[0.25; 2]).owners(&[CellId(0); 2]);
///
/// let (mut report, mut offloads) = (Report::new(), Vec::new());
/// scanner.scan_cell(&map, CellId(0), columns, &mut report)?;
/// scanner.offloads(&map, columns, &mut offloads)?;
/// assert_eq!((report.load(), offloads[0].index, offloads[0].to), (0.5, 1, CellId(1)));
/// # Ok::<(), worldcell::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scanner {
    config: Config,
    places: Vec<u32>,
    owners: OwnerTable,
    summary: Summary,
}

impl Scanner {
    /// A scanner with the ghost and offload settings of `config`.
    ///
    /// # Errors
    ///
    /// A setting is out of range.
    pub fn new(config: &Config) -> Result<Self> {
        config.check()?;
        let (places, owners, summary) = Default::default();
        Ok(Self { config: config.clone(), places, owners, summary })
    }

    /// Scans what one cell holds. If the columns have owners, the slots of other cells are its
    /// ghosts; if not, it owns them all.
    ///
    /// # Errors
    ///
    /// The cell is not in the map, the columns differ in length, or a value is out of range.
    pub fn scan_cell(
        &mut self,
        map: &Map,
        cell: CellId,
        columns: Columns<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let rect = map.rect(cell)?;
        columns.check()?;
        report.reset(map, cell);
        self.places.clear();
        if let Some(owners) = columns.owners {
            self.places.extend(owners.iter().map(|&owner| if owner == cell { 0 } else { SKIPPED }));
            let ghosts = owners.iter().filter(|&&owner| owner != cell && owner != VACANT);
            report.header.ghosts = ghosts.count() as u32;
        } else {
            self.places.resize(columns.xs.len(), 0);
        }
        self.summarize(map, columns, std::iter::once(rect), std::slice::from_mut(report));
        Ok(())
    }

    /// Scans a whole space into one report for each of [`Map::cells`], in that order.
    ///
    /// An entity counts for its owner. If the columns have none, or the owner has left the map, it
    /// counts for the cell that it lies in.
    ///
    /// # Errors
    ///
    /// The columns differ in length, or a value is out of range.
    pub fn scan_cells(
        &mut self,
        map: &Map,
        columns: Columns<'_>,
        reports: &mut Vec<Report>,
    ) -> Result<()> {
        columns.check()?;
        reports.resize_with(map.cells().len(), Report::new);
        for (report, cell) in reports.iter_mut().zip(map.cells()) {
            report.reset(map, cell);
        }
        self.place_in_cells(map, columns);
        if self.config.ghost_load > 0.0 {
            self.count_ghosts(map, columns, reports);
        }
        let rects = map.leaves().iter().map(|&(_, at)| map.nodes()[at].rect);
        self.summarize(map, columns, rects, reports);
        Ok(())
    }

    /// Replaces the contents of `offloads` with the entities that should change owner, by slot.
    /// [`Map::offload_target`] gives the rule.
    ///
    /// # Errors
    ///
    /// The columns have no owners or differ in length, or a value is out of range.
    pub fn offloads(
        &mut self,
        map: &Map,
        columns: Columns<'_>,
        offloads: &mut Vec<Offload>,
    ) -> Result<()> {
        let Some(owners) = columns.owners else {
            return Err(Error::conflict("offloads need columns with owners"));
        };
        columns.check()?;
        let margin = self.config.offload_margin;
        self.owners.fill(map, margin);
        offloads.clear();
        for (index, ((&x, &y), &from)) in columns.xs.iter().zip(columns.ys).zip(owners).enumerate()
        {
            let stays = self.owners.get(from).is_some_and(|owner| owner.keep_rect.holds(x, y));
            if !stays
                && from != VACANT
                && let Some(to) = map.offload_target(from, x, y, margin)
            {
                offloads.push(Offload { index, from, to });
            }
        }
        Ok(())
    }

    fn place_in_cells(&mut self, map: &Map, columns: Columns<'_>) {
        let index = |cell| map.index(cell).map(|index| index as u32);
        let by_position = |slot: usize| index(map.cell_at(columns.xs[slot], columns.ys[slot]));
        self.places.clear();
        let Some(owners) = columns.owners else {
            let places = (0..columns.xs.len()).map(|slot| by_position(slot).unwrap_or(SKIPPED));
            return self.places.extend(places);
        };
        self.owners.fill(map, self.config.offload_margin);
        let table = &self.owners;
        self.places.extend(owners.iter().enumerate().map(
            |(slot, &owner)| match table.get(owner) {
                Some(known) => known.index,
                None if owner == VACANT => SKIPPED,
                None => index(owner).or_else(|| by_position(slot)).unwrap_or(SKIPPED),
            },
        ));
    }

    fn count_ghosts(&self, map: &Map, columns: Columns<'_>, reports: &mut [Report]) {
        for ((&x, &y), &place) in columns.xs.iter().zip(columns.ys).zip(&self.places) {
            if place == SKIPPED {
                continue;
            }
            let near = map.cells_near(x, y, self.config.ghost_distance);
            for index in near.filter_map(|cell| map.index(cell)) {
                reports[index].header.ghosts += u32::from(index != place as usize);
            }
        }
    }

    fn summarize(
        &mut self,
        map: &Map,
        columns: Columns<'_>,
        rects: impl Iterator<Item = Rect>,
        reports: &mut [Report],
    ) {
        self.summary.scan(columns, map.bounds(), rects, &mut self.places, reports);
        for report in reports {
            report.header.load += report.header.ghosts as f32 * self.config.ghost_load;
        }
    }
}

/// A direct-mapped cache of the map's cells, since a search for each entity would cost more than
/// the scan itself. A cell that another displaces is simply looked up in the map.
#[derive(Clone, Debug, Default)]
struct OwnerTable(Vec<Owner>);

#[derive(Clone, Copy, Debug)]
struct Owner {
    cell: CellId,
    index: u32,
    keep_rect: Rect,
}

impl OwnerTable {
    fn fill(&mut self, map: &Map, margin: f32) {
        let len = (4 * map.cells().len()).next_power_of_two();
        self.0.clear();
        self.0.resize(len, Owner { cell: VACANT, index: SKIPPED, keep_rect: Rect::EVERYWHERE });
        for (cell, index) in map.cells().zip(0..) {
            let keep_rect = map.keep_rect(cell, margin);
            self.0[cell.0 as usize & (len - 1)] = Owner { cell, index, keep_rect };
        }
    }

    #[inline]
    fn get(&self, cell: CellId) -> Option<&Owner> {
        self.0.get(cell.0 as usize & (self.0.len() - 1)).filter(|owner| owner.cell == cell)
    }
}
