//! Version 1 of every record in a message or a checkpoint.
//!
//! These are frozen. They are positional, so no field or variant may be added, removed or moved.
//! Whatever is new goes in an extension.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::format::as_bytes;
use crate::base::geometry::Rect;
use crate::handoff::node::Dismissal;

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
pub(crate) struct Clock {
    /// At least every ownership epoch that the node has heard of.
    pub(crate) epoch: u64,
    /// The latest era that it has heard of.
    pub(crate) era: u64,
}

/// One coordinator's time in charge. `run` tells apart two that picked the same round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Term {
    pub(crate) round: u64,
    pub(crate) run: u64,
}

/// Orders cluster states, across coordinators too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Edition {
    pub(crate) term: Term,
    pub(crate) number: u64,
}

/// With the map, all that a coordinator must remember. Every cell holds a copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClusterState {
    pub(crate) edition: Edition,
    pub(crate) era: u64,
    /// At least the epoch of everything that has been restored.
    pub(crate) epoch: u64,
    /// Records from earlier eras are void. It stands still while there are dead cells.
    pub(crate) unsettled_from: u64,
    /// Cells whose checkpoints are still needed, because what was restored is not yet settled.
    pub(crate) dead: Vec<u32>,
    /// Cells of the first map that have not turned up yet.
    pub(crate) awaited: Vec<u32>,
    pub(crate) is_recovering: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Message<'a> {
    pub(crate) space: u32,
    /// A cell's id, or `None` for the coordinator.
    pub(crate) from: Option<u32>,
    pub(crate) to: Option<u32>,
    pub(crate) clock: Clock,
    /// Each coordinator has links of its own. Between cells this is the default.
    pub(crate) term: Term,
    #[serde(borrow)]
    pub(crate) body: Body<'a>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Body<'a> {
    Link(#[serde(borrow)] LinkMessage<'a>),
    /// The coordinator has a newer term than the cell knew.
    Announce,
    Dismiss(#[serde(with = "StoredDismissal")] Dismissal),
}

/// What a link puts in one message.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LinkMessage<'a> {
    pub(crate) ack: Ack,
    #[serde(borrow)]
    pub(crate) segment: Option<Segment<'a>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ack {
    /// Every segment before this one has arrived.
    pub(crate) next: u64,
    /// Bit `i` says that segment `next + i` has arrived too.
    pub(crate) later: u128,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Segment<'a> {
    pub(crate) number: u64,
    pub(crate) ends_frame: bool,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) bytes: &'a [u8],
}

/// Orders the states of a key, whoever owned it and whichever way they came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// The epoch in which the entity was spawned, or last restored.
    pub(crate) born: u64,
    /// Rises with every change, across handoffs too.
    pub(crate) version: u64,
    /// The version of the last change that clients must hear of.
    pub(crate) changed_at: u64,
}

/// An entity as its ghosts know it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct GhostState<'a> {
    pub(crate) key: u64,
    pub(crate) epoch: u64,
    pub(crate) stamp: Stamp,
    pub(crate) x: f32,
    pub(crate) y: f32,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) settings: &'a [u8],
    pub(crate) payload_version: u64,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) payload: &'a [u8],
}

/// All that it takes to bring an entity to life in another cell.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SavedEntity<'a> {
    #[serde(borrow)]
    pub(crate) state: GhostState<'a>,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) owner_state: &'a [u8],
    #[serde(serialize_with = "as_bytes")]
    pub(crate) payload: &'a [u8],
}

/// An encoded [`SavedEntity`], for those who only keep it or pass it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EncodedEntity(#[serde(serialize_with = "as_bytes")] pub(crate) Vec<u8>);

/// What a cell's witnesses see for reasons other than distance. Sorted, without repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interests {
    pub(crate) groups: Vec<u64>,
    pub(crate) keys: Vec<u64>,
}

/// What a cell wants ghosts of, beyond what the map says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Demand {
    /// Holds its witnesses, if any of them is outside its territory and offload margin.
    #[serde(with = "StoredRect")]
    pub(crate) strays: Rect,
    pub(crate) interests: Interests,
}

/// From one cell to another.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum PeerRecord<'a> {
    /// Hold a ghost of the sender's entity.
    Ghost(#[serde(borrow)] GhostState<'a>),
    /// The entity moved, or was marked as changed.
    Step {
        key: u64,
        version: u64,
        x: f32,
        y: f32,
    },
    /// The entity is out of the receiver's range, and this is the last that it hears of it.
    Release(GhostState<'a>),
    /// The entity despawned.
    Gone {
        key: u64,
        epoch: u64,
    },
    /// A witness that is handed over in this frame may have seen the entity jump out of view.
    Jumped(GhostState<'a>),
    /// The sender handed the entity over.
    Moved {
        key: u64,
        epoch: u64,
        to: u32,
    },
    /// An entity in the view of a witness that is handed over in this frame.
    Viewed {
        state: GhostState<'a>,
        source: u32,
        owner: u32,
    },
    Handoff {
        saved: EncodedEntity,
        /// The cells that hold its ghost.
        holders: Vec<u32>,
        #[serde(serialize_with = "as_bytes")]
        view: &'a [u8],
    },
    /// For the entity's owner. It follows the handoffs from `epoch` on.
    Routed {
        key: u64,
        epoch: u64,
        origin: u32,
        request: Request<'a>,
    },
    /// The answer to [`Request::Want`] when the trail ends without an owner.
    Unknown {
        key: u64,
        epoch: u64,
    },
    Demand(Demand),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    /// The origin holds a ghost, which the owner may not know.
    Want,
    Deliver(#[serde(serialize_with = "as_bytes")] &'a [u8]),
}

/// What a cell and its coordinator must agree on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SharedSettings {
    pub(crate) ghost_distance: f32,
    pub(crate) offload_margin: f32,
    pub(crate) has_checkpoints: bool,
    pub(crate) holds_chunks: bool,
}

/// From a cell to the coordinator.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum CellRecord<'a> {
    /// Opens a link, with the last cluster state and map that the cell was given.
    Hello {
        settings: SharedSettings,
        known: Option<(ClusterState, Vec<u8>)>,
    },
    Heartbeat(Heartbeat),
    /// A load report. Before `Hello`, where version 1 ignores it, it holds the cell's offer of a
    /// later version.
    Report(#[serde(serialize_with = "as_bytes")] &'a [u8]),
    /// A spawn or despawn that no checkpoint up to number `after` knows of.
    Note {
        key: u64,
        despawned_at: Option<u64>,
        after: u64,
    },
    /// A handoff, sent in this era, to a cell that is now dead.
    Orphan {
        era: u64,
        saved: EncodedEntity,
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
pub(crate) struct Heartbeat {
    /// On the cell's own clock.
    pub(crate) sent_at: Duration,
    pub(crate) edition: Edition,
    pub(crate) finished_era: u64,
    /// The number of its latest stored checkpoint, or 0.
    pub(crate) stored_checkpoint: u64,
    /// Whether the handoffs that its map called for have all arrived.
    pub(crate) has_followed_map: bool,
    /// Whether no handoff at all is due or in flight.
    pub(crate) is_idle: bool,
    pub(crate) wants_to_retire: bool,
}

/// From the coordinator to a cell.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum CoordinatorRecord<'a> {
    /// With the map, if that changed.
    ClusterState(ClusterState, Option<&'a [u8]>),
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
    Restore(EncodedEntity),
    Sync(u64),
}

/// A checkpoint is this, a list of [`EncodedEntity`], and a [`CheckpointTail`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CheckpointHead {
    pub(crate) space: u32,
    pub(crate) cell: u32,
    pub(crate) number: u64,
    pub(crate) clock: Clock,
    /// The last cluster state that the cell knew, and the cells of its map.
    pub(crate) cluster: ClusterState,
    pub(crate) cells: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CheckpointTail {
    /// Unsettled handoffs, each with the era in which it was sent.
    pub(crate) sent: Vec<(u64, EncodedEntity)>,
    /// The keys and last epochs of unsettled despawns.
    pub(crate) despawned: Vec<(u64, u64)>,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::base::format::to_bytes;
    use crate::handoff::wire::MESSAGE;

    /// The variant numbers of a frame's records, each of which must encode to the bytes it had.
    fn kinds<'a, R: Serialize + Deserialize<'a>>(mut frame: &'a [u8]) -> Vec<u8> {
        let mut kinds = Vec::new();
        while let [kind, ..] = *frame {
            let (record, rest) = MESSAGE.take::<R>(frame).unwrap();
            assert_eq!(to_bytes(&record), frame[..frame.len() - rest.len()]);
            kinds.push(kind);
            frame = rest;
        }
        kinds
    }

    #[test]
    fn the_run_of_the_first_release_holds_every_record_and_each_is_still_written_alike() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/compat/formats/0.1/run");
        let read = |name| std::fs::read(format!("{folder}/{name}.bin")).unwrap();
        let (log, mut seen) = ([read("to-cell"), read("to-coordinator")].concat(), BTreeSet::new());
        let mut log = &log[..];
        while let [_, low, high, rest @ ..] = log {
            let bytes;
            (bytes, log) = rest.split_at(u16::from_le_bytes([*low, *high]).into());
            let message: Message = MESSAGE.decode(bytes).unwrap();
            seen.insert(("body", to_bytes(&message.body)[0]));
            let Body::Link(LinkMessage { segment: Some(segment), .. }) = message.body else {
                continue;
            };
            let (sender, kinds) = match (message.from, message.to) {
                (None, _) => ("coordinator", kinds::<CoordinatorRecord>(segment.bytes)),
                (_, None) => ("cell", kinds::<CellRecord>(segment.bytes)),
                _ => ("peer", kinds::<PeerRecord>(segment.bytes)),
            };
            seen.extend(kinds.into_iter().map(|kind| (sender, kind)));
        }
        let all = [("body", 3), ("coordinator", 7), ("cell", 7), ("peer", 11)];
        let all = all.into_iter().flat_map(|(name, count)| (0..count).map(move |it| (name, it)));
        assert_eq!(seen, all.collect());
    }
}
