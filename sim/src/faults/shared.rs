//! What every node's turn can reach.

use rand_pcg::Pcg64;
use worldcell::handoff::{self, Node};

use super::audit::Audit;
use super::clients::Client;
use super::counts::FaultCounts;
use super::game::Game;
use super::network::Network;
use super::setup::{FAULTY_TICKS, Feature, Features, PlantedBug};

pub(super) struct Shared {
    pub(super) rng: Pcg64,
    pub(super) tick: u32,
    pub(super) features: Features,
    pub(super) bug: Option<PlantedBug>,
    pub(super) config: handoff::Config,
    pub(super) network: Network,
    pub(super) game: Game,
    pub(super) audit: Audit,
    pub(super) clients: Vec<Client>,
    pub(super) counts: FaultCounts,
}

impl Shared {
    /// Whether the faults and the game have stopped.
    pub(super) fn is_calm(&self) -> bool {
        self.tick >= FAULTY_TICKS
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    pub(super) fn has_bug(&self, bug: PlantedBug) -> bool {
        self.bug == Some(bug)
    }

    pub(super) fn send(&mut self, from: Node, to: Node, bytes: &[u8]) {
        self.counts.messages += 1;
        self.network.send((from, to), bytes, self.tick, &mut self.rng);
    }

    /// Gives the index of a new client.
    pub(super) fn connect(&mut self, is_lossy: bool) -> usize {
        self.clients.push(Client::new(is_lossy, self.counts.forgetful_takeovers, &mut self.rng));
        self.clients.len() - 1
    }
}
