//! Cells, their chunks and the splits between them, on one tick.

use std::collections::BTreeMap;

use serde::Serialize;
use worldcell::partition::{Decision, Map, Split};
use worldcell::streaming::{Chunk, ChunkState};
use worldcell::{Axis, CellId};
use worldcell_sim::{CellTick, Tick};

use super::sampling::Grid;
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

#[derive(Serialize)]
pub(super) struct SplitPicture {
    id: u32,
    axis: &'static str,
    position: Short,
    rect: [Short; 4],
    decision: Option<DecisionPicture>,
    /// Left out when it is `decision`.
    last_move: Option<DecisionPicture>,
}

/// The equal cells that a run starts with. Tick 0's snapshot is too late for them if it balances.
#[derive(Serialize)]
pub(super) struct Opening {
    cells: Vec<CellPicture>,
    splits: Vec<SplitPicture>,
}

#[derive(Serialize)]
struct DecisionPicture {
    tick: u64,
    from: Short,
    to: Short,
    grows: Option<&'static str>,
    objective: String,
    entity_limit: Option<Short>,
    chunk_limit: Option<Short>,
    constraint: Option<String>,
    constrained_by: Option<u32>,
    explanation: String,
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

impl SplitPicture {
    fn undecided(split: Split) -> Self {
        Self {
            id: split.id.0,
            axis: if split.axis == Axis::X { "x" } else { "y" },
            position: Short(split.position),
            rect: corners(split.rect),
            decision: None,
            last_move: None,
        }
    }
}

/// Each split's latest decision and latest move, with their ticks, which need not be a snapshot's.
#[derive(Default)]
pub(super) struct Decisions {
    latest: BTreeMap<u32, (u64, Decision)>,
    moves: BTreeMap<u32, (u64, Decision)>,
}

impl Decisions {
    pub(super) fn advance(&mut self, tick: &Tick<'_>) {
        for &decision in tick.plan.into_iter().flat_map(|plan| plan.decisions()) {
            self.latest.insert(decision.split.0, (tick.number, decision));
            if decision.grows.is_some() {
                self.moves.insert(decision.split.0, (tick.number, decision));
            }
        }
    }

    pub(super) fn picture_splits(&self, tick: &Tick<'_>, grid: Grid) -> Vec<SplitPicture> {
        let picture = |split: Split| {
            let latest = self.latest.get(&split.id.0);
            let holds = latest.is_some_and(|(_, decision)| decision.grows.is_none());
            let last_move = self.moves.get(&split.id.0).filter(|_| holds);
            let [decision, last_move] = [latest, last_move]
                .map(|it| it.map(|&(tick, decision)| DecisionPicture::new(tick, decision, grid)));
            SplitPicture { decision, last_move, ..SplitPicture::undecided(split) }
        };
        tick.map.into_iter().flat_map(Map::splits).map(picture).collect()
    }
}

impl DecisionPicture {
    fn new(tick: u64, mut decision: Decision, grid: Grid) -> Self {
        // Rounded first, so that the sentence has no more digits than the map.
        let limits = [&mut decision.entity_limit, &mut decision.chunk_limit].into_iter().flatten();
        for position in limits.chain([&mut decision.old_position, &mut decision.new_position]) {
            *position = grid.round(*position);
        }
        Self {
            tick,
            from: Short(decision.old_position),
            to: Short(decision.new_position),
            grows: decision.grows.map(|side| side.name()),
            objective: decision.objective.to_string(),
            entity_limit: decision.entity_limit.map(Short),
            chunk_limit: decision.chunk_limit.map(Short),
            constraint: decision.constraint.map(|constraint| constraint.to_string()),
            constrained_by: decision.constrained_by.map(|cell| cell.0),
            explanation: decision.to_string(),
        }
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
