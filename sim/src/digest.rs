//! A fingerprint of a run's outputs.

use std::fmt;

use worldcell::streaming::RequestKind;
use worldcell::{Item, Rect};

use crate::hash::Hash;
use crate::run::{CellTick, Tick};

/// Hashes every output of a run, in order. It shows as 16 hexadecimal digits, and is the same on
/// every platform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(Hash);

impl Digest {
    /// Takes in one tick's packets, chunk requests, cells and plan.
    pub fn add_tick(&mut self, tick: &Tick<'_>) {
        self.0.add([tick.number, tick.handoffs, tick.cells.len() as u64]);
        for cell in &tick.cells {
            self.add_cell(cell);
        }
        for decision in tick.plan.iter().flat_map(|plan| plan.decisions()) {
            let limits = [decision.entity_limit, decision.chunk_limit];
            self.0.add(limits.map(|limit| limit.map_or(u64::MAX, |limit| limit.to_bits().into())));
            self.0.add([decision.old_position, decision.new_position].map(f32::to_bits));
        }
    }

    fn add_cell(&mut self, cell: &CellTick<'_>) {
        let Rect { min_x, min_y, max_x, max_y } = cell.rect;
        self.0.add([min_x, min_y, max_x, max_y, cell.load].map(f32::to_bits));
        self.0.add([cell.id.0.into(), cell.entities as u64, cell.ghosts as u64]);
        let word = |item: Item| {
            item.key() ^ u64::from(item.detail()) << 62 ^ u64::from(item.is_retained()) << 61
        };
        for packet in cell.output.packets() {
            let (leaves, enters, updates) = (packet.leaves(), packet.enters(), packet.updates());
            self.0.add([leaves.len(), enters.len(), updates.len()].map(|count| count as u64));
            self.0.add([packet.witness_key(), packet.number(), packet.bytes().into()]);
            self.0.add(leaves.map(word));
            self.0.add(enters.map(word));
            self.0
                .add(updates.map(|item| word(item) ^ item.baseline().unwrap_or(0).rotate_left(32)));
            self.0.add(packet.events().flat_map(|event| [event.id(), event.serial()]));
        }
        for request in cell.output.chunk_requests() {
            let (chunk, loads) = (request.chunk(), request.kind() == RequestKind::Load);
            self.0.add([chunk.x.cast_unsigned(), chunk.y.cast_unsigned(), loads.into()]);
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0.finish())
    }
}
