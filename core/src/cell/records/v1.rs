//! Version 1 of the nested records.
//!
//! These are frozen. They are positional, so no field or variant may be added, removed or moved.

use serde::{Deserialize, Serialize};

/// What a ghost shares with its owner, besides the position.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Settings {
    pub(super) update_bytes: u16,
    pub(super) enter_bytes: u32,
    pub(super) load: f32,
    pub(super) layers: u32,
    pub(super) kind: u16,
    pub(super) curve: Option<u16>,
    pub(super) always_visible: bool,
    pub(super) appeal_radius: f32,
    pub(super) groups: Vec<u64>,
    pub(super) parent: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OwnerState {
    pub(super) witness: Option<Witness>,
    /// Its weight and prefetch switch.
    pub(super) anchor: Option<(f32, bool)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Witness {
    pub(super) radius: f32,
    pub(super) hysteresis: f32,
    pub(super) budget_bytes: u32,
    pub(super) layers: u32,
    pub(super) is_acknowledged: bool,
    pub(super) longest_wait_ticks: Option<u32>,
    pub(super) groups: Vec<u64>,
    /// By the other entity's key.
    pub(super) pairs: Vec<(u64, PairRule)>,
    /// The same, for entities that were not in the writer's world.
    pub(super) unresolved_pairs: Vec<(u64, PairRule)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum PairRule {
    Always,
    Hidden,
    Priority { curve: Option<u16>, boost: f32 },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct View {
    pub(super) next_packet: u64,
    pub(super) pairs: Vec<Pair>,
    pub(super) leaves: Vec<Entity>,
}

/// A key, the parent's key and the number of ancestors.
pub(super) type Entity = (u64, u64, u8);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Pair {
    pub(super) entity: Entity,
    pub(super) detail: u8,
    pub(super) lag: i32,
    /// Above 0 if it has a change to send.
    pub(super) wait: i16,
    pub(super) is_unconfirmed: bool,
}
