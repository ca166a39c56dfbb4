//! The messages between nodes, and the records inside their frames.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use super::link::Carried;
use super::roster::{Edition, Roster, Term};
use super::store::Interests;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::format::{Format, append};
use crate::base::geometry::Rect;
use crate::base::ids::{CellId, SpaceId};
use crate::base::limits::MAX_MESSAGE_BYTES;

pub(super) const MESSAGE: Format = Format { name: "message", mark: *b"WCHM", version: 1 };

/// The most that a message adds to its segment.
pub(super) const MESSAGE_OVERHEAD_BYTES: usize = 120;

/// No honest counter gets here, so counters that were checked against it cannot overflow.
const COUNTER_LIMIT: u64 = 1 << 62;

/// Where a message goes. A transport must route every kind, so no release adds one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    /// The space's coordinator.
    Coordinator,
    /// One of its cells.
    Cell(CellId),
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Coordinator => f.write_str("the coordinator"),
            Self::Cell(cell) => write!(f, "cell {cell}"),
        }
    }
}

/// Why a cell is out of its space for good. Its process may join again under a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dismissal {
    /// It retired, and everything that it owned is safe elsewhere.
    Retired,
    /// It was silent for longer than its lease, and its entities are restored elsewhere.
    Dead,
    /// Another process has, or had, its id.
    IdInUse,
    /// Its ghost distance, offload margin, use of checkpoints or holding of chunks is not the
    /// coordinator's.
    SettingsDiffer,
    /// The space has as many cells as it can.
    SpaceFull,
}

impl fmt::Display for Dismissal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Retired => "it has retired",
            Self::Dead => "it was silent for longer than its lease",
            Self::IdInUse => "another process has used its id",
            Self::SettingsDiffer => {
                "its ghost distance, offload margin, use of checkpoints or holding of chunks is \
                 not the coordinator's"
            }
            Self::SpaceFull => "the space has as many cells as it can",
        })
    }
}

/// Keeps serde out of the public type.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Dismissal")]
enum StoredDismissal {
    Retired,
    Dead,
    IdInUse,
    SettingsDiffer,
    SpaceFull,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Rect")]
struct StoredRect {
    min_x: f32,
    min_y: f32,
    max_x: f32,
    max_y: f32,
}

/// The logical time that every message carries and every receiver catches up with.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Clock {
    /// At least every ownership epoch that the node has heard of.
    pub(super) epoch: u64,
    /// The latest era that it has heard of.
    pub(super) era: u64,
}

impl Clock {
    pub(super) fn catch_up(&mut self, other: Self) {
        self.epoch = self.epoch.max(other.epoch);
        self.era = self.era.max(other.era);
    }

    pub(super) fn next_epoch(&mut self) -> u64 {
        self.epoch += 1;
        self.epoch
    }
}

pub(super) fn check_counters(format: Format, counters: &[u64]) -> Result<()> {
    if counters.iter().any(|&counter| counter >= COUNTER_LIMIT) {
        return Err(format.corrupt("a counter is impossibly high"));
    }
    Ok(())
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Message<'a> {
    space: u32,
    /// A cell's id, or `None` for the coordinator.
    from: Option<u32>,
    to: Option<u32>,
    pub(super) clock: Clock,
    /// Each coordinator has links of its own. Between cells this is the default.
    pub(super) term: Term,
    #[serde(borrow)]
    pub(super) body: Body<'a>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Body<'a> {
    Link(#[serde(borrow)] Carried<'a>),
    /// The coordinator has a newer term than the cell knew.
    Announce,
    Dismiss(#[serde(with = "StoredDismissal")] Dismissal),
}

/// A node of a space.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub(super) space: SpaceId,
    pub(super) node: Node,
}

impl Address {
    pub(super) fn write(self, to: Node, clock: Clock, term: Term, body: Body, out: &mut Vec<u8>) {
        let id = |node| if let Node::Cell(CellId(id)) = node { Some(id) } else { None };
        let (space, from, to) = (self.space.0, id(self.node), id(to));
        MESSAGE.encode(&Message { space, from, to, clock, term, body }, out);
    }

    /// Reads a message that is meant for this node, and says who sent it.
    pub(super) fn read(self, bytes: &[u8]) -> Result<(Node, Message<'_>)> {
        check::count("bytes in a message", bytes.len(), MAX_MESSAGE_BYTES)?;
        let message: Message = MESSAGE.decode(bytes)?;
        let node = |id: Option<u32>| id.map_or(Node::Coordinator, |id| Node::Cell(CellId(id)));
        let (from, to) = (node(message.from), node(message.to));
        if message.space != self.space.0 || to != self.node || from == to {
            return Err(Error::conflict(format!(
                "the message is from {from} for {to} of space {}, but this is {} of space {}",
                message.space, self.node, self.space
            )));
        }
        check_counters(MESSAGE, &[message.clock.epoch, message.clock.era, message.term.round])?;
        Ok((from, message))
    }
}

/// Orders the states of a key, whoever owned it and whichever way they came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Stamp {
    /// The epoch in which the entity was spawned, or last restored.
    pub(super) born: u64,
    /// Rises with every change, across handoffs too.
    pub(super) version: u64,
    /// The version of the last change that clients must hear of.
    pub(super) changed_at: u64,
}

impl Stamp {
    pub(super) fn new(born: u64) -> Self {
        Self { born, version: 0, changed_at: 0 }
    }

    /// Whether a client that holds one of the two states needs no update to hold the other.
    pub(super) fn looks_like(self, other: Self) -> bool {
        (self.born, self.changed_at) == (other.born, other.changed_at)
    }
}

/// An entity as its ghosts know it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Image<'a> {
    pub(super) key: u64,
    pub(super) epoch: u64,
    pub(super) stamp: Stamp,
    pub(super) x: f32,
    pub(super) y: f32,
    #[serde(serialize_with = "bytes")]
    pub(super) settings: &'a [u8],
    pub(super) payload_version: u64,
    #[serde(serialize_with = "bytes")]
    pub(super) payload: &'a [u8],
}

impl Image<'_> {
    pub(super) fn check(&self, format: Format) -> Result<()> {
        check_counters(format, &[self.epoch, self.stamp.version, self.payload_version])?;
        check::position(self.x, self.y).map_err(|error| format.corrupt(error))
    }
}

/// All that it takes to bring an entity to life in another cell.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Parcel<'a> {
    #[serde(borrow)]
    pub(super) image: Image<'a>,
    #[serde(serialize_with = "bytes")]
    pub(super) attachments: &'a [u8],
    #[serde(serialize_with = "bytes")]
    pub(super) payload: &'a [u8],
}

/// An encoded [`Parcel`], for those who only keep it or pass it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Packed(#[serde(serialize_with = "bytes")] Vec<u8>);

impl Parcel<'_> {
    pub(super) fn pack(&self) -> Packed {
        Packed(to_bytes(self))
    }
}

impl Packed {
    pub(super) fn open(&self, format: Format) -> Result<Parcel<'_>> {
        let parcel: Parcel =
            postcard::from_bytes(&self.0).map_err(|error| format.corrupt(error))?;
        parcel.image.check(format)?;
        Ok(parcel)
    }
}

/// What a cell wants ghosts of, beyond what the map says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Demand {
    /// Holds its witnesses, if any of them is outside its territory and offload margin.
    #[serde(with = "StoredRect")]
    pub(super) strays: Rect,
    pub(super) interests: Interests,
}

impl Default for Demand {
    fn default() -> Self {
        Self { strays: Rect::NOWHERE, interests: Interests::default() }
    }
}

/// From one cell to another.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum PeerRecord<'a> {
    /// Hold a ghost of the sender's entity.
    Ghost(#[serde(borrow)] Image<'a>),
    /// The entity moved.
    Step {
        key: u64,
        version: u64,
        x: f32,
        y: f32,
    },
    /// The entity is out of the receiver's range, and this is the last that it hears of it.
    Release(Image<'a>),
    /// The entity despawned.
    Gone {
        key: u64,
        epoch: u64,
    },
    /// A witness that is handed over in this frame may have seen the entity jump out of view.
    Jumped(Image<'a>),
    /// The sender handed the entity over.
    Moved {
        key: u64,
        epoch: u64,
        to: u32,
    },
    /// An entity in the view of a witness that is handed over in this frame.
    Viewed {
        image: Image<'a>,
        source: u32,
        owner: u32,
    },
    Handoff {
        parcel: Packed,
        /// The cells that hold its ghost.
        holders: Vec<u32>,
        #[serde(serialize_with = "bytes")]
        view: &'a [u8],
    },
    /// For the entity's owner. It follows the handoffs from `epoch` on.
    Routed {
        key: u64,
        epoch: u64,
        origin: u32,
        errand: Errand<'a>,
    },
    /// The answer to [`Errand::Want`] when the trail ends without an owner.
    Unknown {
        key: u64,
        epoch: u64,
    },
    Demand(Demand),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Errand<'a> {
    /// The origin holds a ghost, which the owner may not know.
    Want,
    Deliver(#[serde(serialize_with = "bytes")] &'a [u8]),
}

/// What a cell and its coordinator must agree on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SharedSettings {
    pub(super) ghost_distance: f32,
    pub(super) offload_margin: f32,
    pub(super) has_checkpoints: bool,
    pub(super) holds_chunks: bool,
}

/// From a cell to the coordinator.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum CellRecord<'a> {
    /// Opens a link, with the last roster and map that the cell was given.
    Hello {
        settings: SharedSettings,
        known: Option<(Roster, Vec<u8>)>,
    },
    Heartbeat(Heartbeat),
    Report(#[serde(serialize_with = "bytes")] &'a [u8]),
    /// A spawn or despawn that no checkpoint up to number `after` knows of.
    Note {
        key: u64,
        despawned_at: Option<u64>,
        after: u64,
    },
    /// A handoff, sent in this era, to a cell that is now dead.
    Orphan {
        era: u64,
        parcel: Packed,
    },
    /// The cell owns the key (`u64::MAX`), or knows what became of it up to this epoch.
    Evidence {
        key: u64,
        epoch: u64,
    },
    /// Everything before [`CoordinatorRecord::Sync`] is done and answered.
    Synced(u64),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Heartbeat {
    /// On the cell's own clock.
    pub(super) sent_at: Duration,
    pub(super) edition: Edition,
    pub(super) finished_era: u64,
    /// The number of its latest stored checkpoint, or 0.
    pub(super) stored_checkpoint: u64,
    /// Whether the handoffs that its map called for have all arrived.
    pub(super) has_followed_map: bool,
    /// Whether no handoff at all is due or in flight.
    pub(super) is_idle: bool,
    pub(super) wants_to_retire: bool,
}

/// From the coordinator to a cell.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum CoordinatorRecord<'a> {
    /// With the map, if that changed.
    Roster(Roster, Option<&'a [u8]>),
    /// A lease until this time on the cell's clock. An extension holds only if the last lease does.
    Lease {
        until: Duration,
        is_extension: bool,
    },
    Interest(#[serde(with = "StoredRect")] Rect),
    ListOrphans,
    Query {
        key: u64,
    },
    Restore(Packed),
    Sync(u64),
}

pub(crate) fn to_bytes(record: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(record, &mut bytes);
    bytes
}

pub(crate) fn read<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|error| MESSAGE.corrupt(error))
}

/// Applies every record of a frame that can be, and gives the first error.
pub(super) fn apply_records<'a, R: Deserialize<'a>>(
    mut frame: &'a [u8],
    mut apply: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let mut outcome = Ok(());
    while !frame.is_empty() {
        let (record, rest) =
            postcard::take_from_bytes(frame).map_err(|error| MESSAGE.corrupt(error))?;
        outcome = outcome.and(apply(record));
        frame = rest;
    }
    outcome
}

/// Writes a slice at once; serde's default goes byte by byte, to the same encoding.
pub(super) fn bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_overhead_covers_the_longest_header() {
        let segment = vec![0u8; 1 << 21];
        let mut carried = Vec::new();
        append(&((u64::MAX, u128::MAX), Some((u64::MAX, true, &segment[..]))), &mut carried);
        let body = Body::Link(postcard::from_bytes(&carried).unwrap());
        let node = Node::Cell(CellId(u32::MAX));
        let clock = Clock { epoch: u64::MAX, era: u64::MAX };
        let term = Term { round: u64::MAX, run: u64::MAX };
        let mut message = Vec::new();
        Address { space: SpaceId(u32::MAX), node }.write(node, clock, term, body, &mut message);
        assert!(message.len() - segment.len() < MESSAGE_OVERHEAD_BYTES);
    }
}
