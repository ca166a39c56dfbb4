//! A fingerprint of a run's outputs.

use std::fmt;

use worldcell::Rect;
use worldcell::streaming::RequestKind;

use crate::run::{CellTick, Tick};

/// Hashes every output of a run, in order. It shows as 16 hexadecimal digits, and is the same on
/// every platform. It detects accidents, not forgeries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(u64);

impl Digest {
    /// Takes in one tick's packets, chunk requests, cells and plan.
    pub fn add_tick(&mut self, tick: &Tick<'_>) {
        self.add([tick.number, tick.handoffs, tick.cells.len() as u64]);
        for cell in &tick.cells {
            self.add_cell(cell);
        }
        for decision in tick.plan.iter().flat_map(|plan| plan.decisions()) {
            let limits = [decision.entity_limit, decision.chunk_limit];
            self.add(limits.map(|limit| limit.map_or(u64::MAX, |limit| limit.to_bits().into())));
            self.add([decision.old_position, decision.new_position].map(f32::to_bits));
        }
    }

    fn add_cell(&mut self, cell: &CellTick<'_>) {
        let Rect { min_x, min_y, max_x, max_y } = cell.rect;
        self.add([min_x, min_y, max_x, max_y, cell.load].map(f32::to_bits));
        self.add([cell.id.0.into(), cell.entities as u64, cell.ghosts as u64]);
        for packet in cell.output.packets() {
            let (leaves, enters, updates) = (packet.leaves(), packet.enters(), packet.updates());
            self.add([leaves.len(), enters.len(), updates.len()].map(|count| count as u64));
            self.add([packet.witness_key(), packet.number(), packet.bytes().into()]);
            self.add(leaves.map(|item| item.key()));
            self.add(enters.map(|item| item.key()));
            self.add(updates.map(|item| item.key() ^ item.baseline().unwrap_or(0).rotate_left(32)));
        }
        for request in cell.output.chunk_requests() {
            let (chunk, loads) = (request.chunk(), request.kind() == RequestKind::Load);
            self.add([chunk.x.cast_unsigned(), chunk.y.cast_unsigned(), loads.into()]);
        }
    }

    /// Each step is a bijection of the state, so no single changed word goes unnoticed.
    pub(crate) fn add(&mut self, words: impl IntoIterator<Item: Into<u64>>) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let step = |state: u64, word: u64| (state.rotate_left(29) ^ word).wrapping_mul(ODD) ^ 1;
        self.0 = words.into_iter().map(Into::into).fold(self.0, step);
    }

    /// The state through SplitMix64's finalizer, so that every bit depends on every word.
    pub(crate) fn finish(self) -> u64 {
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.finish())
    }
}
