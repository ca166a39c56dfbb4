//! One process of a cluster.

use std::collections::VecDeque;
use std::time::Duration;

use worldcell::handoff::Event;
use worldcell::streaming::{Completion, RequestKind};
use worldcell::{Cell, CellId, TickOutput, World};
use worldcell_replica::{Result, Server};

/// A cell, with what its host would keep beside it.
#[derive(Debug)]
pub struct CellHost {
    pub(super) cell: Cell,
    server: Option<Server>,
    output: TickOutput,
    /// Answers to chunk requests, each with the tick at which it is given.
    chunk_answers: VecDeque<(u64, Completion)>,
}

impl CellHost {
    pub(super) fn new(cell: Cell, server: Option<Server>) -> Self {
        Self { cell, server, output: TickOutput::new(), chunk_answers: VecDeque::new() }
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

    /// What encodes its packets, if the cluster replicates.
    pub fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }

    pub(super) fn parts_mut(&mut self) -> (&mut World, Option<&mut Server>) {
        (self.cell.world_mut(), self.server.as_mut())
    }

    pub(super) fn begin_tick(&mut self, now: Duration, tick: u64, load_ticks: u64) -> Result<()> {
        self.answer_chunk_requests(tick);
        self.server.iter_mut().try_for_each(|server| server.commit_cell(&mut self.cell))?;
        self.cell.begin_tick(now, &mut self.output)?;
        self.start_chunk_requests(tick, load_ticks);
        Ok(())
    }

    pub(super) fn finish_tick(&mut self) -> Result<()> {
        let Self { cell, server, output, .. } = self;
        cell.finish_tick(output)?;
        server.iter_mut().try_for_each(|server| server.encode(cell.world_mut(), output))?;
        if cell.checkpoint_due() {
            let number = cell.checkpoint().number();
            cell.checkpoint_stored(number)?;
        }
        Ok(())
    }

    /// The cell's next event, which the server has seen.
    pub(super) fn poll_event(&mut self) -> Result<Option<Event>> {
        let event = self.cell.poll_event();
        if let Some((server, event)) = self.server.as_mut().zip(event.as_ref()) {
            server.handle_event(&mut self.cell, event)?;
        }
        Ok(event)
    }

    pub(super) fn hand_off(&mut self) -> Result<()> {
        while let Some(offload) = self.cell.poll_offload() {
            match &mut self.server {
                Some(server) => server.hand_off(&mut self.cell, offload.entity, &[])?,
                None => self.cell.hand_off(offload.entity)?,
            }
        }
        Ok(())
    }

    fn start_chunk_requests(&mut self, tick: u64, load_ticks: u64) {
        self.chunk_answers.extend(self.output.chunk_requests().iter().map(|request| {
            let ticks = if request.kind() == RequestKind::Load { load_ticks } else { 1 };
            (tick.saturating_add(ticks), request.done())
        }));
    }

    fn answer_chunk_requests(&mut self, tick: u64) {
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
