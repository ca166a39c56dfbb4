//! What version 2 of the protocol adds, all as extensions. These are frozen like version 1.

use serde::{Deserialize, Serialize};

use crate::base::format::{Tag, append, as_bytes};

pub(crate) const NEWEST_VERSION: u16 = 2;

/// What a cell sends just before its `Hello`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) newest_version: u16,
}

// After a saved entity.

/// The name of a feature of the entity that version 1 cannot hold.
pub(crate) const NEEDS: Tag = Tag::optional(1);

// In a frame from the coordinator.

/// Each admitted cell's id and agreed version. Two cells speak the lower of theirs.
pub(crate) const VERSIONS: Tag = Tag::optional(1);

// In a frame to the coordinator.

/// The key, the spawn's epoch and the checkpoint's number, in place of a `Note` of a spawn.
pub(crate) const SPAWN_NOTE: Tag = Tag::optional(1);

// In a frame from one cell to another.

/// Any number of [`Step`]s, one after another.
pub(crate) const STEPS: Tag = Tag::required(1, "steps");
/// A [`Step`], then a [`Patch`].
pub(crate) const PATCH: Tag = Tag::required(2, "patches");
/// A list of [`Area`]s, which replaces the last.
pub(crate) const AREAS: Tag = Tag::required(3, "viewpoints");
/// The witness's key, an epoch as in a routed request, and an [`Answer`].
pub(crate) const ANSWER: Tag = Tag::optional(4);
/// The sender's epoch, and a game event.
pub(crate) const GAME_EVENT: Tag = Tag::required(5, "events");

/// Where an entity is, and how clients extrapolate it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Motion {
    pub(crate) x: f32,
    pub(crate) y: f32,
    pub(crate) z: f32,
    pub(crate) velocity: [f32; 3],
}

impl Motion {
    /// Whether version 1 can say all of it.
    pub(crate) fn is_flat(&self) -> bool {
        self.z == 0.0 && self.velocity == [0.0; 3]
    }
}

/// A ghost has moved, or was marked as changed.
///
/// It is written as the key, the version shifted left by three, x and y. A height follows if the
/// version's lowest bit is set, and a velocity if the next one is. The third is `is_marked`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) key: u64,
    pub(crate) version: u64,
    pub(crate) motion: Motion,
    /// More than its motion has changed.
    pub(crate) is_marked: bool,
}

impl Step {
    #[inline]
    pub(crate) fn append(&self, bytes: &mut Vec<u8>) {
        let Motion { x, y, z, velocity } = self.motion;
        let (has_height, has_velocity) = (z != 0.0, velocity != [0.0; 3]);
        let flags =
            u8::from(self.is_marked) << 2 | u8::from(has_velocity) << 1 | u8::from(has_height);
        let version = self.version << 3 | u64::from(flags);
        append(&(self.key, version, x, y), bytes);
        if has_height {
            append(&z, bytes);
        }
        if has_velocity {
            append(&velocity, bytes);
        }
    }

    #[inline]
    pub(crate) fn take(bytes: &[u8]) -> postcard::Result<(Self, &[u8])> {
        let ((key, version, x, y), mut rest) = postcard::take_from_bytes::<(_, u64, _, _)>(bytes)?;
        let mut motion = Motion { x, y, ..Motion::default() };
        if version & 1 != 0 {
            (motion.z, rest) = postcard::take_from_bytes(rest)?;
        }
        if version & 2 != 0 {
            (motion.velocity, rest) = postcard::take_from_bytes(rest)?;
        }
        Ok((Self { key, version: version >> 3, motion, is_marked: version & 4 != 0 }, rest))
    }
}

/// What has changed of a ghost besides its motion.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Patch<'a> {
    /// Versions since the last change that clients must hear of.
    pub(crate) unseen_versions: u64,
    /// Empty if they are the same.
    #[serde(serialize_with = "as_bytes")]
    pub(crate) settings: &'a [u8],
    /// The version of the payload that `payload_diff` applies to, and the one that it gives.
    pub(crate) payload_versions: (u64, u64),
    #[serde(serialize_with = "as_bytes")]
    pub(crate) payload_diff: &'a [u8],
}

/// Viewpoints somewhere in a rectangle, which see this far.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Area {
    pub(crate) edges: [f32; 4],
    pub(crate) radius: f32,
    pub(crate) hysteresis: f32,
}

/// What a client said of its packets.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Arrived(u64),
    Lost(u64),
    Window { newest: u64, earlier: u32 },
}
