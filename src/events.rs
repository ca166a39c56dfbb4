//! `--events`: what each tick did, as JSON Lines.

use serde::Serialize;
use worldcell::Axis;
use worldcell::partition::{Decision, Reshape};
use worldcell::streaming::RequestKind;
use worldcell_sim::{CellTick, Outgoing, Tick};

use crate::error::Result;
use crate::json::{Each, Id, Short, corners};
use crate::observer::Observer;
use crate::output_file::OutputFile;
use crate::session::Session;
use crate::summary::Summary;

pub(crate) struct EventLog<'a> {
    file: OutputFile,
    session: &'a Session,
}

impl<'a> EventLog<'a> {
    pub(crate) fn new(file: OutputFile, session: &'a Session) -> Self {
        Self { file, session }
    }

    fn write_view(&mut self, tick: &Tick<'_>, packet: &Outgoing<'_>) -> Result<()> {
        if packet.counts() == [0; 4] {
            return Ok(());
        }
        let session = self.session;
        self.file.write_json_line(&ViewRecord {
            tick: tick.number,
            witness: session.id(packet.witness_key),
            leave: Each(|| packet.leaves().map(|item| session.id(item.key()))),
            enter: Each(|| packet.enters().map(|item| session.id(item.key()))),
            update: Each(|| packet.updates().map(|item| session.id(item.key()))),
            retained: (packet.leaves().chain(packet.enters()).filter(|item| item.is_retained()))
                .map(|item| session.id(item.key()))
                .collect(),
            events: packet.events().map(|event| event.id()).collect(),
            bytes: packet.bytes,
            lost: session.has_loss.then_some(packet.is_lost),
        })
    }

    fn write_chunks(&mut self, tick: &Tick<'_>, cell: &CellTick<'_>) -> Result<()> {
        let requests = cell.output.chunk_requests();
        let chunks = |kind| {
            let of_kind = requests.iter().filter(|request| request.kind() == kind);
            of_kind.map(|request| [request.chunk().x, request.chunk().y]).collect()
        };
        if requests.is_empty() {
            return Ok(());
        }
        self.file.write_json_line(&ChunksRecord {
            tick: tick.number,
            cell: cell.id.0,
            load: chunks(RequestKind::Load),
            unload: chunks(RequestKind::Unload),
        })
    }

    fn write_cells(&mut self, tick: &Tick<'_>) -> Result<()> {
        let decisions = tick.plan.iter().flat_map(|plan| plan.decisions());
        self.file.write_json_line(&CellsRecord {
            tick: tick.number,
            cells: tick.cells.iter().map(CellEntry::new).collect(),
            decisions: decisions.map(DecisionEntry::new).collect(),
            reshape: tick.plan.and_then(|plan| plan.reshape()).map(ReshapeEntry::new),
        })
    }
}

impl Observer for EventLog<'_> {
    fn observe(&mut self, tick: &Tick<'_>) -> Result<()> {
        tick.sent.iter().try_for_each(|packet| self.write_view(tick, packet))?;
        tick.cells.iter().try_for_each(|cell| self.write_chunks(tick, cell))?;
        if tick.cells.len() > 1 {
            self.write_cells(tick)?;
        }
        Ok(())
    }

    fn finish(&mut self, _: &Summary) -> Result<()> {
        self.file.flush()
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "view")]
struct ViewRecord<'a, Leaves, Enters, Updates> {
    tick: u64,
    witness: Id<'a>,
    leave: Leaves,
    enter: Enters,
    update: Updates,
    /// Those of the leaves and enters whose copy the client keeps, or kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    retained: Vec<Id<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<u64>,
    bytes: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "chunks")]
struct ChunksRecord {
    tick: u64,
    cell: u32,
    load: Vec<[i32; 2]>,
    unload: Vec<[i32; 2]>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "cells")]
struct CellsRecord {
    tick: u64,
    cells: Vec<CellEntry>,
    decisions: Vec<DecisionEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reshape: Option<ReshapeEntry>,
}

#[derive(Serialize)]
pub(crate) struct CellEntry {
    pub(crate) id: u32,
    pub(crate) rect: [Short; 4],
    pub(crate) entities: usize,
    pub(crate) load: Short,
    pub(crate) ghosts: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) interest: Option<[Short; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loaded: Option<[Short; 4]>,
}

impl CellEntry {
    fn new(cell: &CellTick<'_>) -> Self {
        Self {
            id: cell.id.0,
            rect: corners(cell.rect),
            entities: cell.entities,
            load: Short(cell.load),
            ghosts: cell.ghosts,
            interest: cell.load_bounds.map(|bounds| corners(bounds.interest)),
            loaded: cell.load_bounds.and_then(|bounds| bounds.loaded).map(corners),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct DecisionEntry {
    split: u32,
    axis: &'static str,
    from: Short,
    to: Short,
    grows: Option<&'static str>,
    objective: &'static str,
    entity_limit: Option<Short>,
    chunk_limit: Option<Short>,
    constraint: Option<&'static str>,
    constrained_by: Option<u32>,
    offload: bool,
    explanation: String,
}

impl DecisionEntry {
    pub(crate) fn new(decision: &Decision) -> Self {
        Self {
            split: decision.split.0,
            axis: if decision.axis == Axis::X { "x" } else { "y" },
            from: Short(decision.old_position),
            to: Short(decision.new_position),
            grows: decision.grows.map(|side| side.name()),
            objective: decision.objective.name(),
            entity_limit: decision.entity_limit.map(Short),
            chunk_limit: decision.chunk_limit.map(Short),
            constraint: decision.constraint.map(|constraint| constraint.name()),
            constrained_by: decision.constrained_by.map(|cell| cell.0),
            offload: decision.causes_offload,
            explanation: decision.to_string(),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct ReshapeEntry {
    split: u32,
    rect: [Short; 4],
    cells: usize,
    ghosts_before: u64,
    ghosts_after: u64,
    handoffs: u64,
    extra_handoffs: u64,
    held_by: Option<&'static str>,
    constrained_by: Option<u32>,
    explanation: String,
}

impl ReshapeEntry {
    pub(crate) fn new(reshape: Reshape) -> Self {
        Self {
            split: reshape.split.0,
            rect: corners(reshape.rect),
            cells: reshape.cells,
            ghosts_before: reshape.ghosts_before,
            ghosts_after: reshape.ghosts_after,
            handoffs: reshape.handoffs,
            extra_handoffs: reshape.extra_handoffs,
            held_by: reshape.held_by.map(|constraint| constraint.name()),
            constrained_by: reshape.constrained_by.map(|cell| cell.0),
            explanation: reshape.to_string(),
        }
    }
}
