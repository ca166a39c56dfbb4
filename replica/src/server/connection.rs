//! All that the server knows of one client.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use worldcell::{WitnessId, World};

use super::pace::Pace;
use super::pairs::Pairs;
use super::stream::Stream;
use super::transfers::Transfers;
use crate::error::Error;
use crate::wire::Writer;

/// What outlives a session, and so is kept in checkpoints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) pace: Pace,
    pub(super) groups: Vec<u64>,
}

/// What the client holds, and what is on its way there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub(super) stream: Stream,
    pub(super) pairs: Pairs,
    pub(super) transfers: Transfers,
    /// The world's session for this witness, from its first packet on.
    pub(super) world_session: Option<u32>,
}

impl Ledger {
    pub(super) fn new(generation: u32, world_tick: u64) -> Self {
        Self {
            stream: Stream::new(generation, world_tick),
            pairs: Pairs::default(),
            transfers: Transfers::default(),
            world_session: None,
        }
    }

    /// Acts on the answers so far.
    pub(super) fn settle(&mut self) {
        while let Some(flight) = self.stream.pop_answered() {
            self.pairs.settle(&flight);
            self.transfers.settle(&flight, &mut self.pairs);
        }
    }
}

/// What came of a connection's turn in the last tick.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    /// Empty if nothing is to be sent.
    pub(super) datagram: Writer,
    /// The world's packet, by its place in the output, and how many of its items are dealt with.
    pub(super) packet: Option<usize>,
    pub(super) items: usize,
    /// No answer will settle the packet, since nothing of it had to be sent.
    pub(super) is_needless: bool,
    pub(super) refusal: Option<Error>,
}

#[derive(Debug)]
pub(super) struct Connection {
    pub(super) witness: WitnessId,
    /// The key of its witness's entity.
    pub(super) key: u64,
    pub(super) terms: Terms,
    pub(super) ledger: Ledger,
    /// Its key or its groups have changed, and with them what it may see.
    pub(super) must_review: bool,
    /// The budget that the world was last given.
    pub(super) world_budget_bytes: u32,
    pub(super) outcome: Outcome,
}

impl Connection {
    pub(super) fn new(witness: WitnessId, key: u64, terms: Terms, ledger: Ledger) -> Self {
        let outcome = Outcome::default();
        Self { witness, key, terms, ledger, must_review: false, world_budget_bytes: 0, outcome }
    }
}

/// Indexed as the world's witnesses are.
#[derive(Debug, Default)]
pub(super) struct Connections {
    pub(super) slots: Vec<Option<Box<Connection>>>,
    /// By the key of its entity. An entry may be out of date, but none is missing.
    by_key: FxHashMap<u64, WitnessId>,
}

impl Connections {
    pub(super) fn get_mut(&mut self, witness: WitnessId) -> Option<&mut Connection> {
        self.slots.get_mut(witness.index())?.as_deref_mut().filter(|found| found.witness == witness)
    }

    pub(super) fn insert(&mut self, connection: Connection) {
        let index = connection.witness.index();
        self.by_key.insert(connection.key, connection.witness);
        self.slots.resize_with(self.slots.len().max(index + 1), || None);
        self.slots[index] = Some(Box::new(connection));
    }

    /// The connection whose witness is on the entity with this key.
    pub(super) fn on(&mut self, key: u64) -> Option<&mut Connection> {
        self.get_mut(*self.by_key.get(&key)?).filter(|found| found.key == key)
    }

    /// Drops those whose witnesses are gone, and notes those that have moved to another entity.
    pub(super) fn follow(&mut self, world: &World) {
        let (mut has_changed, mut count) = (false, 0);
        for slot in &mut self.slots {
            let Some(connection) = slot else { continue };
            match world.entity_of(connection.witness).and_then(|entity| world.key(entity)) {
                Ok(key) if key == connection.key => {}
                Ok(key) => {
                    (connection.key, connection.must_review, has_changed) = (key, true, true)
                }
                Err(_) => *slot = None,
            }
            count += usize::from(slot.is_some());
        }
        if has_changed || self.by_key.len() > 2 * count {
            self.by_key.clear();
            self.by_key.extend(self.slots.iter().flatten().map(|it| (it.key, it.witness)));
        }
    }
}
