//! One process of a [`Cluster`](super::Cluster).

use std::collections::VecDeque;

use worldcell::streaming::{Completion, RequestKind};
use worldcell::{Cell, CellId, CurveId, EntityId, Result, TickOutput};

/// A cell, with what its host would keep beside it.
#[derive(Debug)]
pub struct CellHost {
    pub(super) cell: Cell,
    pub(super) output: TickOutput,
    pub(super) curves: Vec<CurveId>,
    /// Answers to chunk requests, each with the tick at which it is given.
    chunk_answers: VecDeque<(u64, Completion)>,
    moved: Vec<EntityId>,
    xs: Vec<f32>,
    ys: Vec<f32>,
}

impl CellHost {
    pub(super) fn new(cell: Cell, curves: Vec<CurveId>) -> Self {
        let (output, chunk_answers) = (TickOutput::new(), VecDeque::new());
        Self { cell, output, curves, chunk_answers, moved: vec![], xs: vec![], ys: vec![] }
    }

    /// The cell's id.
    pub fn id(&self) -> CellId {
        self.cell.id()
    }

    /// The cell.
    pub fn cell(&self) -> &Cell {
        &self.cell
    }

    /// What its latest tick gave.
    pub fn output(&self) -> &TickOutput {
        &self.output
    }

    pub(super) fn queue_move(&mut self, entity: EntityId, x: f32, y: f32) {
        self.moved.push(entity);
        self.xs.push(x);
        self.ys.push(y);
    }

    pub(super) fn apply_moves(&mut self) -> Result<()> {
        let outcome = self.cell.world_mut().set_positions(&self.moved, &self.xs, &self.ys);
        self.moved.clear();
        self.xs.clear();
        self.ys.clear();
        outcome
    }

    pub(super) fn start_chunk_requests(&mut self, tick: u64, load_ticks: u64) {
        self.chunk_answers.extend(self.output.chunk_requests().iter().map(|request| {
            let ticks = if request.kind() == RequestKind::Load { load_ticks } else { 1 };
            (tick.saturating_add(ticks), request.done())
        }));
    }

    pub(super) fn answer_chunk_requests(&mut self, tick: u64) {
        if let Ok(streamer) = self.cell.world_mut().streamer_mut() {
            self.chunk_answers.retain(|&(due, answer)| {
                if due <= tick {
                    streamer.complete(answer);
                }
                due > tick
            });
        }
    }
}
