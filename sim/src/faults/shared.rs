//! What every node's turn can reach.

use std::fmt;

use rand_pcg::Pcg64;
use worldcell::handoff::{self, Node};
use worldcell::{Cell, CellId};

use super::audit::Audit;
use super::clients::{Client, Options};
use super::counts::FaultCounts;
use super::game::{Game, LifeId};
use super::log::Log;
use super::network::Network;
use super::setup::{FAULTY_TICKS, Feature, Features, PlantedBug};
use crate::model::connection::Answer;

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
    /// Answers that go to a cell which the witness has left, each with the witness's entity.
    pub(super) misdirected_answers: Vec<(CellId, LifeId, Answer)>,
    pub(super) log: Log,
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

    pub(super) fn log(&self, cell: &Cell, key: u64, what: fmt::Arguments) {
        self.log.about_key(key, (self.tick, cell.id()), what);
    }

    /// Gives the index of a new client.
    pub(super) fn connect(&mut self, options: Options) -> usize {
        let since = (self.counts.forgetful_takeovers, self.game.events.len());
        self.clients.push(Client::new(options, since, &mut self.rng));
        self.clients.len() - 1
    }
}
