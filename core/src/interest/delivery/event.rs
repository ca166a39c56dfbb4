//! A one-off thing that happens at a place, and its way to one witness.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::format::as_bytes;
use crate::base::limits::{MAX_EVENT_PAYLOAD_BYTES, MAX_WAIT_TICKS};

/// An event as the world has taken it in. [`GameEvent`](crate::GameEvent) describes the fields.
///
/// Cells send it to each other as it is, so its fields are frozen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EmittedEvent {
    /// Its cell's id in the high half, and a wrapping count in the low.
    pub(crate) serial: u64,
    pub(crate) at: [f32; 3],
    /// The key of the entity that it happened to.
    pub(crate) entity: Option<u64>,
    pub(crate) radius: f32,
    pub(crate) layers: u32,
    pub(crate) bytes: u32,
    pub(crate) id: u64,
    pub(crate) is_reliable: bool,
    pub(crate) lifetime_ticks: u32,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) payload: Box<[u8]>,
}

/// The cell that emitted the event with this serial.
fn origin(serial: u64) -> u32 {
    (serial >> 32) as u32
}

/// Whether one cell emitted both events, and the first no later than the second.
fn is_no_later(serial: u64, other: u64) -> bool {
    origin(serial) == origin(other) && other.wrapping_sub(serial) as i32 >= 0
}

impl EmittedEvent {
    pub(crate) fn check(&self) -> Result<()> {
        check::count("bytes in an event's payload", self.payload.len(), MAX_EVENT_PAYLOAD_BYTES)?;
        if !(1..=MAX_WAIT_TICKS).contains(&self.lifetime_ticks) {
            let (name, expected) = ("an event's lifetime_ticks", "from 1 to 32,767");
            return Err(Error::invalid(name, self.lifetime_ticks.into(), expected));
        }
        check::point(self.at)?;
        check::distance("an event's radius", self.radius).map(drop)
    }
}

/// For each cell, the serial of the last of its events that has been dealt with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LastEvents(Vec<u64>);

impl LastEvents {
    pub(crate) fn serials(&self) -> impl Iterator<Item = u64> {
        self.0.iter().copied()
    }

    pub(crate) fn covers(&self, serial: u64) -> bool {
        self.0.iter().any(|&last| is_no_later(serial, last))
    }

    pub(crate) fn add(&mut self, serial: u64) {
        match self.0.iter_mut().find(|last| origin(**last) == origin(serial)) {
            Some(last) if is_no_later(*last, serial) => *last = serial,
            Some(_) => {}
            None => self.0.push(serial),
        }
    }

    /// Forgets the cell of this serial.
    pub(crate) fn forget(&mut self, serial: u64) {
        self.0.retain(|&last| origin(last) != origin(serial));
    }
}

/// An event that one witness is owed.
#[derive(Clone, Debug)]
pub(crate) struct PendingEvent {
    pub(crate) event: Arc<EmittedEvent>,
    /// The first tick in which it is no longer sent.
    pub(crate) expires_at: u64,
    /// The first tick in which it is sent, or sent again.
    pub(crate) due_at: u64,
    /// The last packet that carried it. Bit `n` of `packets` is the one `n` before that.
    pub(crate) last_packet: u64,
    pub(crate) packets: u64,
}

impl PendingEvent {
    pub(crate) fn new(event: Arc<EmittedEvent>, tick: u64) -> Self {
        let expires_at = tick + u64::from(event.lifetime_ticks);
        Self { event, expires_at, due_at: 0, last_packet: 0, packets: 0 }
    }

    pub(crate) fn is_in(&self, packet: u64) -> bool {
        let age = self.last_packet.wrapping_sub(packet);
        age < 64 && self.packets >> age & 1 == 1
    }

    pub(crate) fn put_in(&mut self, packet: u64) {
        let age = u32::try_from(packet.wrapping_sub(self.last_packet)).unwrap_or(u32::MAX);
        (self.last_packet, self.packets) = (packet, self.packets.unbounded_shl(age) | 1);
    }
}
