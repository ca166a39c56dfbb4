//! A fingerprint of a run's outputs.

use std::fmt;

use worldcell::partition::Plan;
use worldcell::streaming::RequestKind;
use worldcell::{Item, Rect};

use super::outgoing::Outgoing;
use super::space::CellTick;
use crate::hash::Hash;

/// Hashes every output of a run, in order. It shows as 16 hexadecimal digits, and is the same on
/// every platform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(Hash);

impl Digest {
    /// Takes in one tick's counts, cells, chunk requests, packets and plan.
    pub(super) fn add_tick(
        &mut self,
        counts: [u64; 2],
        cells: &[CellTick<'_>],
        sent: &[Outgoing<'_>],
        plan: Option<&Plan>,
    ) {
        self.0.add(counts);
        self.0.add([cells.len() as u64, sent.len() as u64]);
        cells.iter().for_each(|cell| self.add_cell(cell));
        sent.iter().for_each(|sent| self.add_outgoing(sent));
        for decision in plan.iter().flat_map(|plan| plan.decisions()) {
            let limits = [decision.entity_limit, decision.chunk_limit];
            self.0.add(limits.map(|limit| limit.map_or(u64::MAX, |limit| limit.to_bits().into())));
            self.0.add([decision.old_position, decision.new_position].map(f32::to_bits));
        }
    }

    fn add_cell(&mut self, cell: &CellTick<'_>) {
        let Rect { min_x, min_y, max_x, max_y } = cell.rect;
        self.0.add([min_x, min_y, max_x, max_y, cell.load].map(f32::to_bits));
        self.0.add([cell.id.0.into(), cell.entities as u64, cell.ghosts as u64]);
        for request in cell.output.chunk_requests() {
            let (chunk, loads) = (request.chunk(), request.kind() == RequestKind::Load);
            self.0.add([chunk.x.cast_unsigned(), chunk.y.cast_unsigned(), loads.into()]);
        }
    }

    fn add_outgoing(&mut self, sent: &Outgoing<'_>) {
        let word = |item: Item| {
            item.key() ^ u64::from(item.detail()) << 62 ^ u64::from(item.is_retained()) << 61
        };
        let number = sent.packet.map_or(u64::MAX, |packet| packet.number());
        self.0.add([sent.witness_key, number, sent.bytes.into(), sent.cell.0.into()]);
        self.0.add(sent.counts().map(|count| count as u64));
        self.0.add(sent.leaves().chain(sent.enters()).map(word));
        let baseline = |item: Item| item.baseline().unwrap_or(0).rotate_left(32);
        self.0.add(sent.updates().map(|item| word(item) ^ baseline(item)));
        self.0.add(sent.events().flat_map(|event| [event.id(), event.serial()]));
        self.0.add(sent.datagram.unwrap_or_default().iter().copied());
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0.finish())
    }
}
