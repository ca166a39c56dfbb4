//! The extensions that version 2 adds to the nested records. These are frozen like version 1.

use serde::{Deserialize, Serialize};

use crate::base::format::Tag;

// After an entity's settings.

/// The epoch in which it was spawned.
pub(super) const SPAWN_EPOCH: Tag = Tag::optional(1);
/// The epoch in which its parent was spawned, and whether it is attached.
pub(super) const PARENT: Tag = Tag::optional(2);
/// Its required layers, and its layers. The record then has none, so that a version 1 cell shows
/// it to nobody instead of everybody.
pub(super) const REQUIRED_LAYERS: Tag = Tag::optional(3);
pub(super) const RANGE: Tag = Tag::optional(4);
/// For each of three coarse levels, an optional update size and enter size.
pub(super) const DETAIL_BYTES: Tag = Tag::optional(5);
/// It has no value.
pub(super) const RETAINED: Tag = Tag::optional(6);
pub(super) const HEIGHT: Tag = Tag::optional(7);
pub(super) const VELOCITY: Tag = Tag::optional(8);
/// The version of its last change other than motion. If it is missing, any change may be one.
pub(super) const MARKED_AT: Tag = Tag::optional(9);

// After an owner's state.

/// A [`WitnessOptions`].
pub(super) const WITNESS_OPTIONS: Tag = Tag::optional(1);
/// The spawn epoch of the entity of each pair rule in the record, in order.
pub(super) const PAIR_EPOCHS: Tag = Tag::optional(2);
/// A list of [`Viewpoint`]s.
pub(super) const VIEWPOINTS: Tag = Tag::optional(3);
/// The key and spawn epoch of each entity in a listed view.
pub(super) const LISTED_VIEW: Tag = Tag::optional(4);

// After an empty view.

/// A [`SavedView`](crate::interest::SavedView), in place of the record.
pub(super) const WHOLE_VIEW: Tag = Tag::required(1, "packets in flight");

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct WitnessOptions {
    pub(super) height_scale: f32,
    pub(super) max_entities: Option<u32>,
    pub(super) max_retained: u32,
    pub(super) sees_own_entity: bool,
    pub(super) early_updates: bool,
    pub(super) keeps_baselines: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Viewpoint {
    pub(super) index: u8,
    /// A key and a spawn epoch.
    pub(super) entity: Option<(u64, u64)>,
    pub(super) point: [f32; 3],
    pub(super) radius: f32,
    pub(super) boost: f32,
    pub(super) cone: Option<([f32; 3], f32)>,
    pub(super) cone_hysteresis: f32,
}
