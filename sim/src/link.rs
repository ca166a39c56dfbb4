//! The network between a server and its clients.

use crate::hash::Hash;

/// Every client's link to the server.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Link {
    /// The chance that a packet is lost, from 0 to 1.
    pub loss: f64,
    /// The ticks that a packet takes to reach its client. The server learns its fate, whichever
    /// it is, as many ticks later again.
    pub latency_ticks: u32,
    /// Picks which packets are lost.
    pub seed: u64,
}

impl Link {
    /// The longest latency that the command accepts. What is in flight takes memory.
    pub const MAX_LATENCY_TICKS: u32 = 1000;

    /// The ticks from a packet to its answer, which comes on the next tick at the soonest.
    pub fn round_trip_ticks(&self) -> u32 {
        self.latency_ticks.saturating_mul(2).max(1)
    }

    /// How long the server should wait for an answer: the round trip, and a little more.
    pub fn timeout_ticks(&self) -> u32 {
        self.latency_ticks.saturating_add(1).saturating_mul(2)
    }

    /// Whether the packet sent to this witness on this tick is lost. Each is an independent draw
    /// that depends on nothing else, such as which cell sent it.
    pub fn loses(&self, witness_key: u64, tick: u64) -> bool {
        let mut draw = Hash::default();
        draw.add([self.seed, witness_key, tick]);
        ((draw.finish() >> 11) as f64) < self.loss * (1_u64 << 53) as f64
    }
}
