//! What travels between the server and its clients. worldcell has no part in this: it says which
//! entities to send, and the encoding is the game's.

use std::net::{SocketAddr, UdpSocket};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The first byte of every datagram. Change it whenever a type in this file changes.
const VERSION: u8 = 1;

/// Far less than a real game's 1,200, so that a small world is enough to fill it.
pub(crate) const DATAGRAM_BYTES: usize = 300;

/// Both ends remember an entity's states for this many ticks, to take differences from.
pub(crate) const HISTORY_TICKS: u64 = 32;

/// All that a client knows of an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) x_cm: i32,
    pub(crate) y_cm: i32,
    pub(crate) health: u8,
}

/// The difference between two states. postcard writes small numbers in few bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    dx_cm: i32,
    dy_cm: i32,
    health: Option<u8>,
}

impl State {
    pub(crate) fn since(self, old: Self) -> Change {
        Change {
            dx_cm: self.x_cm.wrapping_sub(old.x_cm),
            dy_cm: self.y_cm.wrapping_sub(old.y_cm),
            health: (self.health != old.health).then_some(self.health),
        }
    }

    pub(crate) fn after(self, change: Change) -> Self {
        Self {
            x_cm: self.x_cm.wrapping_add(change.dx_cm),
            y_cm: self.y_cm.wrapping_add(change.dy_cm),
            health: change.health.unwrap_or(self.health),
        }
    }
}

/// Server to client: a header, then records up to the end of the datagram.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) packet_number: u64,
    pub(crate) tick: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Record {
    Forget { key: u64 },
    Whole { key: u64, state: State },
    Changed { key: u64, ticks_ago: u8, change: Change },
}

/// Client to server, every tick. Each repeats what matters in the last, so any may be lost.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) sequence: u64,
    pub(crate) position: [f32; 2],
    pub(crate) receipts: Receipts,
}

/// Which of the last 32 packets a client has applied.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Receipts {
    /// One past the newest packet's number.
    end: u64,
    /// Bit 0 is the newest packet, bit 1 the one before it, and so on.
    bits: u32,
}

impl Receipts {
    /// Notes a packet, unless it is older than one already noted. Such a packet must be dropped:
    /// applying it could bring back an entity that has since left.
    pub(crate) fn accept(&mut self, number: u64) -> bool {
        let Some(skipped) = number.checked_sub(self.end) else { return false };
        self.bits = self.bits.unbounded_shl(skipped.min(32) as u32 + 1) | 1;
        self.end = number.saturating_add(1);
        true
    }

    /// The packets from number `first` on, each with whether it arrived.
    pub(crate) fn starting_at(self, first: u64) -> impl Iterator<Item = (u64, bool)> {
        let numbers = first.max(self.end.saturating_sub(32))..self.end;
        numbers.map(move |number| (number, self.bits >> (self.end - 1 - number) & 1 == 1))
    }
}

/// A datagram being written.
pub(crate) struct Writer {
    bytes: [u8; DATAGRAM_BYTES],
    len: usize,
}

impl Writer {
    pub(crate) fn starting_with(first: &impl Serialize) -> Self {
        let mut writer = Self { bytes: [VERSION; DATAGRAM_BYTES], len: 1 };
        assert!(writer.push(first), "a header or an input always fits");
        writer
    }

    /// Appends a value if it fits, and says whether it did.
    pub(crate) fn push(&mut self, value: &impl Serialize) -> bool {
        let written = postcard::to_slice(value, &mut self.bytes[self.len..]);
        written.map(|bytes| self.len += bytes.len()).is_ok()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// A datagram being read.
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// `None` for a datagram of another version, or of another program.
    pub(crate) fn new(datagram: &'a [u8]) -> Option<Self> {
        datagram.strip_prefix(&[VERSION]).map(Self)
    }

    /// `None` at the end, or if the bytes are not a `T`.
    pub(crate) fn take<T: DeserializeOwned>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.0).ok()?;
        self.0 = rest;
        Some(value)
    }
}

/// Waits for a datagram until the socket's timeout. `None` if there was none.
pub(crate) fn receive<'a>(
    socket: &UdpSocket,
    buffer: &'a mut [u8; DATAGRAM_BYTES],
) -> Option<(Reader<'a>, SocketAddr)> {
    // Besides timeouts, systems report oversized datagrams and vanished peers here. None is fatal.
    let (len, from) = socket.recv_from(buffer).ok()?;
    Some((Reader::new(&buffer[..len])?, from))
}
