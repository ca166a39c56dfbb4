//! What the commands tell each other beside the engine's own messages, as JSON on topics.

use std::marker::PhantomData;
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use worldcell::SpaceId;
use worldcell_nats::{Connection, Subscription};

use crate::error::Result;

const VERSION: u32 = 1;

pub(super) trait Message: Serialize + DeserializeOwned {
    const TOPIC: &str;
}

/// From the coordinator to the cells, every tick.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Cue {
    pub(super) tick: u64,
    pub(super) order: Option<Order>,
}

/// Has one cell spawn again what a crash lost, as a game would from its database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Order {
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

/// From the coordinator to whoever watches, every tick.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Overview {
    pub(super) tick: u64,
    /// Whether the clock is held, and no recovery, retirement or handoff is under way.
    pub(super) is_at_rest: bool,
    /// Names the process whose totals `died` and `lost` are.
    pub(super) coordinator: u64,
    pub(super) died: u64,
    pub(super) lost: u64,
    pub(super) cells: Vec<CellOverview>,
    pub(super) decisions: serde_json::Value,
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
pub(super) enum Call {
    /// Stops the scenario's clock for a moment.
    Hold,
    /// Asks each cell for a [`Roll`].
    Count { round: u64 },
    /// The run is over, and its space is about to be deleted.
    Stop,
}

/// What a cell owns.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Roll {
    pub(super) round: u64,
    pub(super) cell: u32,
    pub(super) keys: Vec<u64>,
    /// A long roll is sent in pages, of which this is one.
    pub(super) total: usize,
}

macro_rules! topics {
    ($($message:ty: $topic:literal),*) => {
        $(impl Message for $message { const TOPIC: &str = $topic; })*
    };
}

topics!(Cue: "cue", Progress: "progress", Overview: "overview", Call: "call", Roll: "roll");

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    space: u32,
    body: T,
}

/// A connection, for one use of its space's name.
#[derive(Clone)]
pub(super) struct Radio {
    pub(super) connection: Connection,
    pub(super) space: SpaceId,
}

pub(super) struct Listener<T> {
    subscription: Subscription,
    space: SpaceId,
    message: PhantomData<T>,
}

impl Radio {
    pub(super) fn send<T: Message>(&self, body: &T) -> Result<()> {
        let envelope = Envelope { version: VERSION, space: self.space.0, body };
        let bytes = serde_json::to_vec(&envelope).expect("messages are plain data");
        Ok(self.connection.publish(T::TOPIC, &bytes)?)
    }

    pub(super) fn listen<T: Message>(&self) -> Result<Listener<T>> {
        let subscription = self.connection.subscribe(T::TOPIC)?;
        Ok(Listener { subscription, space: self.space, message: PhantomData })
    }
}

impl<T: Message> Listener<T> {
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
