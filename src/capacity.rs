//! What one process can run. A real space gives each cell and client a process; here all share one.

use worldcell_sim::{RunSettings, Tick};

/// Each cell keeps a map of them all and a link to every other, so this many take about 3 GB.
const MAX_CELLS: u32 = 1024;

/// In all cells together. They too take about 3 GB.
const MAX_GHOSTS: u64 = 4_000_000;

/// Entities that replica clients hold, all together. Each takes 1 to 2 KB, with the server's part.
const MAX_MIRRORS: usize = 6_000_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum OverCapacity {
    #[error("{0} cells is over the limit of {MAX_CELLS} that one process can run")]
    Cells(u32),
    #[error(
        "the cells need about {0} ghosts, over the limit of {MAX_GHOSTS} in one process; \
         use fewer cells or a smaller radius"
    )]
    Ghosts(u64),
    #[error(
        "the clients of --replicate hold {0} entities, over the limit of {MAX_MIRRORS} in one \
         process; use fewer --witnesses"
    )]
    Mirrors(usize),
}

/// Refuses a run that cannot fit, before any cell is made. Bad bounds are left for the run to name.
pub(crate) fn check_settings(settings: &RunSettings) -> Result<(), OverCapacity> {
    match settings.scenario.cells.count {
        1 => Ok(()),
        cells if cells > MAX_CELLS => Err(OverCapacity::Cells(cells)),
        _ => settings.expected_ghosts().map_or(Ok(()), check_ghosts),
    }
}

/// Cells shrink around a crowd, and then hold more ghosts than the settings foretold.
pub(crate) fn check_tick(tick: &Tick<'_>) -> Result<(), OverCapacity> {
    let replicated = tick.cells.iter().filter(|cell| cell.server.is_some());
    match replicated.map(|cell| cell.output.stats().visible_pairs).sum() {
        mirrors if mirrors > MAX_MIRRORS => Err(OverCapacity::Mirrors(mirrors)),
        _ => check_ghosts(tick.cells.iter().map(|cell| cell.ghosts as u64).sum()),
    }
}

fn check_ghosts(ghosts: u64) -> Result<(), OverCapacity> {
    if ghosts > MAX_GHOSTS { Err(OverCapacity::Ghosts(ghosts)) } else { Ok(()) }
}
