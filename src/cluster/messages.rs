//! What the commands tell each other beside the engine's own messages, as JSON on topics.
//!
//! The names of topics, fields and variants are a wire format, which `tests/compat` has samples of.

use std::marker::PhantomData;
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use worldcell::SpaceId;
use worldcell_nats::{Connection, Subscription};

use crate::error::Result;

const VERSION: u32 = 1;

pub(super) trait Message {
    const TOPIC: &str;
}

/// The scenario's clock, from the coordinator to the cells, every tick.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Clock {
    pub(super) tick: u64,
    pub(super) order: Option<Respawn>,
}

/// Has one cell spawn again what a crash lost, as a game would from its database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Respawn {
    pub(super) id: u64,
    pub(super) cell: u32,
    pub(super) keys: Vec<u64>,
}

/// From each cell, every tick. Counts are totals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) cell: u32,
    /// Its process, if `cluster` started it.
    pub(super) child: Option<u32>,
    /// The tick at which its entities stand, once it is active and they are spawned.
    pub(super) tick: Option<u64>,
    pub(super) last_order: Option<u64>,
    pub(super) owned: usize,
    pub(super) ghosts: usize,
    pub(super) visible_pairs: u64,
    pub(super) handoffs: u64,
    pub(super) restored: u64,
    pub(super) ghost_updates: u64,
    pub(super) bytes_sent: u64,
    pub(super) tick_micros: u64,
    /// Since the last one: from the sender's saving an entity to its arrival.
    pub(super) handoff_micros: Vec<u64>,
}

/// From the coordinator to whoever watches, every tick. Watchers pass the balancer's decisions on
/// as they are, so only the sender has a type for them.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Overview<Decisions = serde_json::Value> {
    pub(super) tick: u64,
    /// Whether the clock is held, and no recovery, retirement or handoff is under way.
    pub(super) is_at_rest: bool,
    /// Names the process whose totals `died` and `lost` are.
    pub(super) coordinator: u64,
    pub(super) died: u64,
    pub(super) lost: u64,
    pub(super) cells: Vec<CellOverview>,
    pub(super) decisions: Decisions,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CellOverview {
    pub(super) id: u32,
    pub(super) rect: [f32; 4],
    pub(super) load: f32,
    pub(super) has_checkpoint: bool,
}

/// From `cluster` and `census` to every process.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Control {
    /// Stops the scenario's clock for a moment.
    Hold,
    /// Asks each cell for a [`OwnedKeys`].
    Count { round: u64 },
    /// The run is over, and its space is about to be deleted.
    Stop,
}

/// What a cell owns.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OwnedKeys {
    pub(super) round: u64,
    pub(super) cell: u32,
    pub(super) keys: Vec<u64>,
    /// A long list is sent in pages, of which this is one.
    pub(super) total: usize,
}

macro_rules! topics {
    ($($message:ty: $topic:literal),*) => {
        $(impl Message for $message { const TOPIC: &str = $topic; })*
    };
}

topics!(Clock: "cue", Progress: "progress", Control: "call", OwnedKeys: "roll");

impl<Decisions> Message for Overview<Decisions> {
    const TOPIC: &str = "overview";
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    space: u32,
    body: T,
}

/// Sends and subscribes to these messages, for one use of a space's name.
#[derive(Clone)]
pub(super) struct Bus {
    pub(super) connection: Connection,
    pub(super) space: SpaceId,
}

pub(super) struct Listener<T> {
    subscription: Subscription,
    space: SpaceId,
    message: PhantomData<T>,
}

impl Bus {
    pub(super) fn send<T: Message + Serialize>(&self, body: &T) -> Result<()> {
        let envelope = Envelope { version: VERSION, space: self.space.0, body };
        let bytes = serde_json::to_vec(&envelope).expect("messages are plain data");
        Ok(self.connection.publish(T::TOPIC, &bytes)?)
    }

    pub(super) fn listen<T: Message>(&self) -> Result<Listener<T>> {
        let subscription = self.connection.subscribe(T::TOPIC)?;
        Ok(Listener { subscription, space: self.space, message: PhantomData })
    }
}

impl<T: DeserializeOwned> Listener<T> {
    /// What has arrived so far. What is malformed, of another version or of another space is
    /// counted and dropped.
    pub(super) fn arrived(&mut self) -> impl Iterator<Item = T> {
        let now = Instant::now();
        std::iter::from_fn(move || {
            loop {
                match serde_json::from_slice(&self.subscription.next_before(now)?) {
                    Ok(Envelope { version: VERSION, space, body }) if space == self.space.0 => {
                        return Some(body);
                    }
                    _ => self.subscription.count_refusal(),
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// Reads a topic's samples, and writes each again: either release must understand the other.
    fn check<T: Message + Serialize + DeserializeOwned>() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compat/formats/0.1/commands");
        let samples = std::fs::read_to_string(format!("{folder}/{}.jsonl", T::TOPIC)).unwrap();
        assert_ne!(samples, "");
        for sample in samples.lines() {
            let read: Envelope<T> = serde_json::from_str(sample).unwrap();
            assert_eq!(read.version, VERSION);
            let written: Value =
                serde_json::from_slice(&serde_json::to_vec(&read).unwrap()).unwrap();
            let sample: Value = serde_json::from_str(sample).unwrap();
            match sample["body"].as_object() {
                Some(fields) => {
                    fields.iter().for_each(|(name, it)| assert_eq!(&written["body"][name], it))
                }
                None => assert_eq!(written, sample),
            }
        }
    }

    #[test]
    fn the_messages_of_release_0_1_are_read_and_written_as_they_were() {
        check::<Clock>();
        check::<Progress>();
        check::<Overview>();
        check::<Control>();
        check::<OwnedKeys>();
    }
}
