//! A client that knows only what packets tell it, and the link that it is behind.

use std::collections::BTreeMap;

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::{EntityId, Item, Packet};

use super::truth::{TrueWitness, Truth};
use super::{LinkFaults, Mismatch, ensure};

/// An entity's state as a packet carries it.
#[derive(Clone, Copy, Debug)]
struct State {
    id: EntityId,
    version: u64,
    /// The version that an update is a delta from.
    base: Option<u64>,
    /// The key of a parent that the client should have, and the attachment's number.
    parent: Option<(u64, u64)>,
}

/// A packet, serialized.
#[derive(Clone, Debug)]
pub(super) struct Letter {
    number: u64,
    /// Each key that leaves, and the attachments that still tied children to it.
    leaves: Vec<(u64, Vec<u64>)>,
    enters: Vec<(u64, State)>,
    updates: Vec<(u64, State)>,
}

impl Letter {
    pub(super) fn write(truth: &Truth, packet: &Packet, most_items: usize) -> Self {
        let state = |item: Item| {
            let entity = &truth.entities[&item.entity()];
            let parent =
                entity.parent.map(|(parent, attachment)| (truth.entities[&parent].key, attachment));
            let state = State {
                id: item.entity(),
                version: entity.state_at(u64::MAX).unwrap_or(0),
                base: item.baseline().map(|tick| entity.state_at(tick).unwrap_or(0)),
                parent: parent.filter(|&(key, _)| key != packet.witness_key()),
            };
            (item.key(), state)
        };
        let leave = |item: Item| {
            let links = truth.entities.values().filter_map(|entity| entity.parent);
            (
                item.key(),
                links.filter(|&(parent, _)| parent == item.entity()).map(|link| link.1).collect(),
            )
        };
        let leaves: Vec<_> = packet.leaves().take(most_items).map(leave).collect();
        let enters: Vec<_> = packet.enters().take(most_items - leaves.len()).map(state).collect();
        let updates =
            packet.updates().take(most_items - leaves.len() - enters.len()).map(state).collect();
        Self { number: packet.number(), leaves, enters, updates }
    }
}

#[derive(Debug, Default)]
pub(super) struct Client {
    /// By key, every state received since the entity entered.
    known: BTreeMap<u64, Vec<State>>,
    next_number: u64,
    /// What is on its way to the client and back, with the tick of its arrival.
    letters: Vec<(u64, Letter)>,
    answers: Vec<(u64, (u64, bool))>,
}

/// The ticks at which copies of a message arrive.
fn arrivals(tick: u64, faults: LinkFaults, rng: &mut Pcg64) -> Vec<u64> {
    let copies = if rng.random_bool(faults.loss) {
        0
    } else {
        1 + usize::from(rng.random_bool(faults.repeat))
    };
    (0..copies).map(|_| tick + rng.random_range(0..=faults.longest_delay_ticks)).collect()
}

impl Client {
    /// A new connection. Answers from the old one are still under way.
    pub(super) fn reconnect(&mut self) {
        self.known.clear();
        self.letters.clear();
    }

    /// Posts this tick's letter, and returns the answers that reach the server in this tick.
    pub(super) fn exchange(
        &mut self,
        letter: Option<Letter>,
        tick: u64,
        faults: LinkFaults,
        rng: &mut Pcg64,
    ) -> Result<Vec<(u64, bool)>, Mismatch> {
        if let Some(letter) = letter {
            let arrivals = arrivals(tick, faults, rng);
            // The host notices only some losses, and now and then reports one that was none.
            if rng.random_bool(if arrivals.is_empty() { 0.7 } else { faults.loss / 8.0 }) {
                self.answers.push((tick + faults.longest_delay_ticks, (letter.number, false)));
            }
            self.letters.extend(arrivals.into_iter().map(|arrival| (arrival, letter.clone())));
        }
        let arrived: Vec<_> =
            self.letters.extract_if(.., |(arrival, _)| *arrival <= tick).collect();
        for (_, letter) in arrived {
            if letter.number >= self.next_number {
                self.next_number = letter.number + 1;
                self.read(&letter)?;
                let answers = arrivals(tick, faults, rng).into_iter();
                self.answers.extend(answers.map(|arrival| (arrival, (letter.number, true))));
            }
        }
        Ok(self
            .answers
            .extract_if(.., |(arrival, _)| *arrival <= tick)
            .map(|(_, answer)| answer)
            .collect())
    }

    fn read(&mut self, letter: &Letter) -> Result<(), Mismatch> {
        let number = letter.number;
        for (key, attachments) in &letter.leaves {
            self.known.remove(key);
            let mut links = self.known.values().filter_map(|states| states.last()?.parent);
            ensure!(
                !links.any(|link| attachments.contains(&link.1)),
                "packet {number}: a child outstays {key}"
            );
        }
        let enters = letter.enters.iter().map(|item| (item, true));
        for (&(key, state), is_enter) in
            enters.chain(letter.updates.iter().map(|item| (item, false)))
        {
            let has_parent =
                state.parent.is_none_or(|(parent, _)| self.known.contains_key(&parent));
            ensure!(has_parent, "packet {number}: {key} comes before its parent");
            if is_enter {
                self.known.insert(key, vec![state]);
                continue;
            }
            let states = self.known.entry(key).or_default();
            ensure!(
                states.last().is_some_and(|last| last.id == state.id),
                "packet {number}: {key} never entered"
            );
            let has_base =
                state.base.is_none_or(|base| states.iter().any(|held| held.version == base));
            ensure!(has_base, "packet {number}: the client never had the baseline of {key}");
            states.push(state);
        }
        Ok(())
    }

    /// Checks that the client has exactly what its witness should see, each in its latest state.
    pub(super) fn holds(&self, truth: &Truth, witness: &TrueWitness) -> Result<(), Mismatch> {
        let held = self
            .known
            .values()
            .filter_map(|states| states.last())
            .map(|state| (state.id, Some(state.version)));
        let wanted = truth
            .wanted(witness)
            .into_iter()
            .map(|id| (id, truth.entities[&id].state_at(u64::MAX)));
        let (held, wanted): (BTreeMap<_, _>, BTreeMap<_, _>) = (held.collect(), wanted.collect());
        ensure!(held == wanted, "a client holds {held:?}, not {wanted:?}");
        Ok(())
    }
}
