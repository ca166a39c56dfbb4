//! Everything that a tick produces, in a buffer that the host owns.

use super::command::Rejection;
use crate::base::offload::Offload;
use crate::interest::{Packet, Packets, TickStats};
use crate::partition::Plan;
use crate::streaming;

/// The results of one tick. Pass the same one to every tick, so that its memory is used again.
///
/// It borrows nothing from the world and is `Sync`, so many threads can serialize its packets
/// while another goes on calling the world.
#[derive(Clone, Debug, Default)]
pub struct TickOutput {
    tick_number: u64,
    pub(super) packets: Packets,
    pub(super) stats: TickStats,
    pub(crate) rejections: Vec<Rejection>,
    pub(crate) chunks: streaming::Output,
    pub(crate) plan: Plan,
    pub(crate) has_plan: bool,
    pub(crate) offloads: Vec<Offload>,
}

impl TickOutput {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of the tick that filled it; 0 if none has.
    pub fn tick_number(&self) -> u64 {
        self.tick_number
    }

    /// One packet for each witness that is sent anything. Their order is the same on any number
    /// of threads, but changes from tick to tick.
    pub fn packets(&self) -> impl Iterator<Item = Packet<'_>> + Clone + Send {
        self.packets_from(0)
    }

    /// As `packets().skip(first)` without the walk, so that each thread can take a range of them.
    /// [`TickStats::packets`] is their number.
    pub fn packets_from(&self, first: usize) -> impl Iterator<Item = Packet<'_>> + Clone + Send {
        self.packets.from(first)
    }

    /// Chunk loads, saves and unloads for the host to start and then answer.
    pub fn chunk_requests(&self) -> &[streaming::Request] {
        self.chunks.requests()
    }

    /// What has happened to chunks since the last tick.
    pub fn chunk_events(&self) -> &[streaming::Event] {
        self.chunks.events()
    }

    /// The balancing plan that this tick applied, in a world with logical cells.
    pub fn plan(&self) -> Option<&Plan> {
        self.has_plan.then_some(&self.plan)
    }

    /// The entities that this tick gave to other logical cells.
    pub fn offloads(&self) -> &[Offload] {
        &self.offloads
    }

    /// The tick's counts.
    pub fn stats(&self) -> &TickStats {
        &self.stats
    }

    /// The commands from the inbox that were refused, in order.
    pub fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    /// Empties it for a new tick.
    pub(crate) fn start(&mut self, tick_number: u64) {
        self.tick_number = tick_number;
        self.stats = TickStats::default();
        self.rejections.clear();
        self.chunks.clear();
        self.has_plan = false;
        self.offloads.clear();
        self.packets.clear();
    }
}
