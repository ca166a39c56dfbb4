//! The little that the protocol needs from a world. To it, an entity's settings are opaque bytes.

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::ids::EntityId;

/// What is read of every entity on every tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    pub(crate) entity: EntityId,
    pub(crate) key: u64,
    pub(crate) x: f32,
    pub(crate) y: f32,
    /// Whether witnesses are to get an update of it in this tick.
    pub(crate) is_changed: bool,
    /// Differs after it was marked as changed, or any of its settings changed.
    pub(crate) revision: u32,
    /// How much farther than others it can be seen; infinite if it is visible everywhere.
    pub(crate) appeal: f32,
    pub(crate) has_groups: bool,
    pub(crate) has_witness: bool,
    pub(crate) parent: Option<u64>,
}

/// What a cell's witnesses see for reasons other than distance. Sorted, without repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interests {
    pub(crate) groups: Vec<u64>,
    pub(crate) keys: Vec<u64>,
}

/// A world's entities. Handles that are passed in are live.
pub(crate) trait Store {
    fn slots(&self) -> usize;
    fn row(&self, slot: usize) -> Option<Row>;
    fn find(&self, key: u64) -> Option<EntityId>;
    /// Whether the entity is visible to one of these sorted groups.
    fn is_visible_to(&self, entity: EntityId, groups: &[u64]) -> bool;
    /// Appends what the entity's witness sees at any distance.
    fn add_interests(&self, entity: EntityId, interests: &mut Interests);
    /// Appends the slots of what the entity cannot arrive without: its ancestors, and what its
    /// witness sees or has rules for.
    fn add_surroundings(&self, entity: EntityId, slots: &mut Vec<usize>);
    /// The keys that the client of the entity's witness has yet to be told to forget.
    fn owed_leaves(&self, entity: EntityId) -> impl Iterator<Item = u64>;

    /// Replaces `bytes` with the settings that a ghost shares with its owner.
    fn export_settings(&self, entity: EntityId, bytes: &mut Vec<u8>);
    /// Spawns a ghost, or updates the entity with this key.
    fn import(&mut self, key: u64, x: f32, y: f32, settings: &[u8]) -> Result<EntityId>;
    /// Moves a ghost and marks it as changed.
    fn update(&mut self, entity: EntityId, x: f32, y: f32) -> Result<()>;
    fn remove(&mut self, entity: EntityId);
    /// Frees the children that still wait for a parent with this key, which has despawned.
    fn forget_parent(&mut self, key: u64);

    /// What only the owner has: the settings of the entity's witness and anchor.
    fn export_attachments(&self, entity: EntityId) -> Vec<u8>;
    /// What the client of the entity's witness holds. Empty if it has none.
    fn export_view(&self, entity: EntityId) -> Vec<u8>;
    /// Turns a ghost into the real entity. With an empty `view`, its witness starts afresh.
    /// `is_newer_here` says which viewed keys have changed since the client last heard of them.
    fn promote(
        &mut self,
        entity: EntityId,
        attachments: &[u8],
        view: &[u8],
        is_newer_here: impl Fn(u64) -> bool,
    ) -> Result<()>;
    /// Turns an entity into a ghost, dropping its attachments without any event.
    fn demote(&mut self, entity: EntityId);
}
