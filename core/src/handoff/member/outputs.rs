//! What a cell tells its host.

use crate::base::ids::{CellId, EntityId};
use crate::handoff::node::{Dismissal, Node};

/// Whether a cell may act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It waits for its first lease.
    Joining,
    /// It holds a lease, so it is the only acting owner of its entities.
    Active,
    /// Its lease has run out. It must not act until it is active again, which it may never be.
    Suspended,
    /// It is out of the space for good.
    Dismissed(Dismissal),
}

/// Something that other cells, or the coordinator, did to a cell's world.
///
/// Events come in the order in which they happened, so a later one may have made a handle stale.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// This cell now owns an entity, with its payload, witness and anchor. If it was a ghost
    /// here, it keeps its handle.
    #[non_exhaustive]
    Arrived {
        /// Its handle here.
        entity: EntityId,
        /// Its key.
        key: u64,
        /// The cell that handed it over.
        from: CellId,
    },
    /// This cell now owns an entity of a dead cell, as it was when last saved. Its witness starts
    /// with an empty view and a new [session](crate::Packet), and its packet numbers go on rising.
    #[non_exhaustive]
    Restored {
        /// Its handle here.
        entity: EntityId,
        /// Its key.
        key: u64,
    },
    /// Another cell's entity came into range.
    #[non_exhaustive]
    GhostAdded {
        /// The ghost's handle.
        entity: EntityId,
        /// Its key.
        key: u64,
    },
    /// A ghost has a new payload.
    #[non_exhaustive]
    GhostPayload {
        /// The ghost's handle.
        entity: EntityId,
        /// Its key.
        key: u64,
    },
    /// A ghost went out of range, or its entity despawned.
    #[non_exhaustive]
    GhostRemoved {
        /// The handle that it had.
        entity: EntityId,
        /// Its key.
        key: u64,
    },
    /// A host sent something to an entity that this cell owns.
    #[non_exhaustive]
    Message {
        /// Its handle here.
        entity: EntityId,
        /// Its key.
        key: u64,
        /// The cell whose host sent it.
        from: CellId,
        /// What was sent.
        bytes: Vec<u8>,
    },
    /// An entity ended here without being despawned: this world refused it, it arrived with a
    /// key that is owned here already, or it was spawned here as the cell's retirement ended.
    #[non_exhaustive]
    Lost {
        /// Its key.
        key: u64,
    },
    /// An owned entity's parent was cleared, because changes that were made in two cells at once
    /// formed a cycle, or too long a line of ancestors, or because no cell has the parent any more.
    #[non_exhaustive]
    ParentCleared {
        /// Its handle here.
        entity: EntityId,
        /// Its key.
        key: u64,
    },
    /// Another node speaks too old a version of the protocol for a feature that is in use here.
    ///
    /// An entity with such a feature is not handed to that cell, and game events are not sent to
    /// it. If it is the coordinator, it cannot read this cell's checkpoints.
    #[non_exhaustive]
    Unsupported {
        /// The node to upgrade.
        node: Node,
        /// The entity that has the feature, if it is an entity's.
        key: Option<u64>,
        /// The feature, such as `"height"`.
        feature: &'static str,
    },
}

/// A cell's counters. Totals run from when it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Entities that it owns now.
    pub owned: usize,
    /// Ghosts that it holds now.
    pub ghosts: usize,
    /// Handoffs that their receivers have not acknowledged yet.
    pub handoffs_in_flight: usize,
    /// Bytes that wait to be sent or acknowledged.
    pub queued_bytes: usize,
    /// Total of entities handed over.
    pub handoffs_sent: u64,
    /// Total of entities taken over.
    pub handoffs_received: u64,
    /// Total of dead cells' entities restored here.
    pub restored: u64,
    /// Total of new ghosts and changes to ghosts sent to other cells.
    pub ghost_updates_sent: u64,
    /// Total of messages given to the transport, repeats included.
    pub messages_sent: u64,
    /// Total of their bytes.
    pub bytes_sent: u64,
    /// Total of messages that were answered with an error.
    pub messages_refused: u64,
    /// Total of hosts' messages to entities that got this far and no farther.
    pub undelivered: u64,
    /// Total of times that a game event did not reach a cell or an arriving witness, because a
    /// queue was full or the cell is too old.
    pub game_events_dropped: u64,
}
