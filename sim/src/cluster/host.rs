//! One process of a cluster.

use std::collections::VecDeque;

use worldcell::streaming::{Completion, RequestKind};
use worldcell::{Cell, CellId, TickOutput};

/// A cell, with what its host would keep beside it.
#[derive(Debug)]
pub struct CellHost {
    pub(super) cell: Cell,
    pub(super) output: TickOutput,
    /// Answers to chunk requests, each with the tick at which it is given.
    chunk_answers: VecDeque<(u64, Completion)>,
}

impl CellHost {
    pub(super) fn new(cell: Cell) -> Self {
        Self { cell, output: TickOutput::new(), chunk_answers: VecDeque::new() }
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
