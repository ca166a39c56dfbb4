//! The network between nodes. It drops, repeats, reorders and delays messages.

use std::collections::BTreeMap;

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::handoff::Node;

/// No messages pass from one node to another. `None` stands for every node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) from: Option<Node>,
    pub(super) to: Option<Node>,
    pub(super) until: u32,
}

#[derive(Debug, Default)]
pub(super) struct Network {
    loss: f64,
    repeats: f64,
    max_delay_ticks: u32,
    /// The share of messages that take up to 60 ticks.
    very_late: f64,
    pub(super) cuts: Vec<Cut>,
    /// By receiver, the tick of arrival, and a random number that shuffles those of one tick.
    in_flight: BTreeMap<(Node, u32, u64), Vec<u8>>,
}

impl Network {
    pub(super) fn new(rng: &mut Pcg64) -> Self {
        Self {
            loss: [0.0, 0.02, 0.1, 0.3][rng.random_range(0..4)],
            repeats: [0.0, 0.05, 0.3][rng.random_range(0..3)],
            max_delay_ticks: rng.random_range(0..=3),
            very_late: [0.0, 0.02][rng.random_range(0..2)],
            ..Self::default()
        }
    }

    /// Messages that are already on their way still arrive, however late.
    pub(super) fn heal(&mut self) {
        *self = Self { in_flight: std::mem::take(&mut self.in_flight), ..Self::default() };
    }

    pub(super) fn send(
        &mut self,
        (from, to): (Node, Node),
        bytes: &[u8],
        tick: u32,
        rng: &mut Pcg64,
    ) {
        let covers = |end: Option<Node>, node| end.is_none_or(|end| end == node);
        self.cuts.retain(|cut| tick < cut.until);
        if self.cuts.iter().any(|cut| covers(cut.from, from) && covers(cut.to, to)) {
            return;
        }
        for _ in 0..1 + u32::from(rng.random_bool(self.repeats)) {
            if !rng.random_bool(self.loss) {
                let longest =
                    if rng.random_bool(self.very_late) { 60 } else { self.max_delay_ticks };
                let due = tick + rng.random_range(0..=longest);
                self.in_flight.insert((to, due, rng.random()), bytes.to_vec());
            }
        }
    }

    pub(super) fn receive(&mut self, node: Node, tick: u32) -> Option<Vec<u8>> {
        let (&key, _) = self.in_flight.range((node, 0, 0)..=(node, tick, u64::MAX)).next()?;
        self.in_flight.remove(&key)
    }
}
