//! Cells and their chunks, on one tick.

use std::collections::BTreeMap;

use serde::Serialize;
use worldcell::CellId;
use worldcell::partition::Map;
use worldcell::streaming::{Chunk, ChunkState};
use worldcell_sim::{CellTick, Tick};

use super::splits::SplitPicture;
use crate::json::{Short, corners};
use crate::session::Session;

/// Over all cells of one snapshot.
const MAX_CHUNK_RUNS: usize = 20_000;

#[derive(Serialize)]
pub(super) struct CellPicture {
    id: u32,
    rect: [Short; 4],
    entities: usize,
    /// `None` before the first tick.
    ghosts: Option<usize>,
    load: Short,
    bounds: Option<BoundsPicture>,
    chunks: Option<ChunkPicture>,
}

#[derive(Serialize)]
struct BoundsPicture {
    required: [Short; 4],
    interest: [Short; 4],
    loaded: Option<[Short; 4]>,
}

#[derive(Serialize)]
struct ChunkPicture {
    loaded: usize,
    loading: usize,
    queued: usize,
    runs: Vec<ChunkRun>,
    is_cut_short: bool,
}

/// Chunks in one state, side by side: the first's x and y, how many, and the state.
#[derive(Debug, PartialEq, Serialize)]
struct ChunkRun(i32, i32, i32, &'static str);

/// The equal cells that a run starts with. Tick 0's snapshot is too late for them if it balances.
#[derive(Serialize)]
pub(super) struct Opening {
    cells: Vec<CellPicture>,
    splits: Vec<SplitPicture>,
}

pub(super) fn picture_cells(tick: &Tick<'_>) -> Vec<CellPicture> {
    let max_runs = MAX_CHUNK_RUNS / tick.cells.len();
    let picture = |cell: &CellTick<'_>| CellPicture {
        id: cell.id.0,
        rect: corners(cell.rect),
        entities: cell.entities,
        ghosts: Some(cell.ghosts),
        load: Short(cell.load),
        bounds: cell.load_bounds.map(|bounds| BoundsPicture {
            required: corners(bounds.required),
            interest: corners(bounds.interest),
            loaded: bounds.loaded.filter(|loaded| loaded.area() > 0.0).map(corners),
        }),
        chunks: picture_chunks(cell, max_runs),
    };
    tick.cells.iter().map(picture).collect()
}

fn picture_chunks(cell: &CellTick<'_>, max_runs: usize) -> Option<ChunkPicture> {
    let mut runs = runs(cell.world.streamer().ok()?.chunks());
    let is_cut_short = runs.len() > max_runs;
    runs.truncate(max_runs);
    let stats = cell.chunks();
    let (loaded, loading, queued) = (stats.loaded, stats.loading, stats.queued);
    Some(ChunkPicture { loaded, loading, queued, runs, is_cut_short })
}

fn runs(chunks: impl Iterator<Item = (Chunk, ChunkState)>) -> Vec<ChunkRun> {
    let mut chunks = Vec::from_iter(chunks);
    chunks.sort_unstable_by_key(|&(chunk, _)| (chunk.y, chunk.x));
    let rows = chunks.chunk_by(|(left, was), (right, is)| {
        left.y == right.y && left.x + 1 == right.x && was == is
    });
    rows.map(|run| ChunkRun(run[0].0.x, run[0].0.y, run.len() as i32, state_name(run[0].1)))
        .collect()
}

/// The command's loader never fails and never saves, so the page draws four states.
fn state_name(state: ChunkState) -> &'static str {
    match state {
        ChunkState::Loaded | ChunkState::Saving => "loaded",
        ChunkState::Loading => "loading",
        ChunkState::Unloading => "unloading",
        _ => "queued",
    }
}

impl Opening {
    /// `None` if the first tick moved no split.
    pub(super) fn before(tick: &Tick<'_>, session: &Session) -> Option<Self> {
        tick.plan.filter(|plan| plan.moves_splits())?;
        let balanced = tick.map?;
        let map = Map::new(balanced.space(), balanced.bounds(), tick.cells.len()).ok()?;
        let mut counts = BTreeMap::<CellId, usize>::new();
        for spawn in &tick.frame.spawns {
            *counts.entry(map.cell_at(spawn.x, spawn.y)).or_default() += 1;
        }
        let picture = |id: CellId| {
            let entities = counts.get(&id).copied().unwrap_or(0);
            Some(CellPicture {
                id: id.0,
                rect: corners(map.rect(id).ok()?),
                entities,
                ghosts: None,
                load: Short(entities as f32 * session.settings.entity_load()),
                bounds: None,
                chunks: None,
            })
        };
        let cells = map.cells().filter_map(picture).collect();
        Some(Self { cells, splits: map.splits().map(SplitPicture::undecided).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_chunks_ends_at_a_gap_a_new_row_or_another_state() {
        use ChunkState::{Loaded, Queued};
        let chunks =
            [(4, 1, Queued), (0, 0, Loaded), (-1, 0, Loaded), (2, 0, Loaded), (3, 0, Queued)];
        assert_eq!(
            runs(chunks.into_iter().map(|(x, y, state)| (Chunk::new(x, y), state))),
            [
                ChunkRun(-1, 0, 2, "loaded"),
                ChunkRun(2, 0, 1, "loaded"),
                ChunkRun(3, 0, 1, "queued"),
                ChunkRun(4, 1, 1, "queued"),
            ]
        );
    }
}
