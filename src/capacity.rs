//! What one process can run. A real space gives each cell a process; here they all share one.

use worldcell_sim::{RunSettings, Tick};

use crate::error::{Error, Result};

/// Each cell keeps a map of them all and a link to every other, so this many take about 3 GB.
pub(crate) const MAX_CELLS: u32 = 1024;

/// In all cells together. They too take about 3 GB.
pub(crate) const MAX_GHOSTS: u64 = 4_000_000;

/// Refuses a run that cannot fit, before any cell is made.
pub(crate) fn check_settings(settings: &RunSettings) -> Result<()> {
    match settings.scenario.cells.count {
        1 => Ok(()),
        cells if cells > MAX_CELLS => Err(Error::TooManyCells(cells)),
        _ => check_ghosts(settings.expected_ghosts()?),
    }
}

/// Cells shrink around a crowd, and then hold more ghosts than the settings foretold.
pub(crate) fn check_tick(tick: &Tick<'_>) -> Result<()> {
    check_ghosts(tick.cells.iter().map(|cell| cell.ghosts as u64).sum())
}

fn check_ghosts(ghosts: u64) -> Result<()> {
    if ghosts > MAX_GHOSTS { Err(Error::TooManyGhosts(ghosts)) } else { Ok(()) }
}
