//! The network between a server and its clients.

use std::collections::VecDeque;

use crate::digest::Digest;
use crate::quality::Letter;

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

    /// How long the server should wait for an answer: the round trip, and a little more.
    pub fn timeout_ticks(&self) -> u32 {
        self.latency_ticks.saturating_add(1).saturating_mul(2)
    }

    /// Whether the packet sent to this witness on this tick is lost. Each is an independent draw
    /// that depends on nothing else, such as which cell sent it.
    pub fn loses(&self, witness_key: u64, tick: u64) -> bool {
        let mut draw = Digest::default();
        draw.add([self.seed, witness_key, tick]);
        ((draw.finish() >> 11) as f64) < self.loss * (1_u64 << 53) as f64
    }
}

/// What became of one packet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Receipt {
    pub(crate) witness_key: u64,
    pub(crate) number: u64,
    pub(crate) lost: bool,
}

/// What is in flight: letters to the model clients, and receipts back to the server.
#[derive(Debug, Default)]
pub(crate) struct Wires {
    pub(crate) letters: Wire<Letter>,
    pub(crate) receipts: Wire<Receipt>,
}

/// Things that arrive in the order they were sent.
#[derive(Debug)]
pub(crate) struct Wire<T>(VecDeque<(u64, T)>);

impl<T> Wire<T> {
    pub(crate) fn send(&mut self, item: T, arrival_tick: u64) {
        self.0.push_back((arrival_tick, item));
    }

    pub(crate) fn receive(&mut self, tick: u64) -> Option<T> {
        self.0.pop_front_if(|(arrival_tick, _)| *arrival_tick <= tick).map(|(_, item)| item)
    }
}

impl<T> Default for Wire<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}
