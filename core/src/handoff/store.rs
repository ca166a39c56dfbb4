//! What the protocol needs from a world. To the protocol, an entity's settings are opaque bytes.

use std::sync::Arc;
use std::time::Duration;

use super::wire::{Answer, Area, Interests, Motion};
use crate::base::error::Result;
use crate::base::ids::{EntityId, WitnessId};
use crate::interest::EmittedEvent;

/// The settings that decide which cells need an entity's ghost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Visibility {
    /// How much farther than others it can be seen; infinite if it is visible everywhere.
    pub(crate) appeal: f32,
    pub(crate) has_groups: bool,
    /// Its parent's key, even if the parent is not here.
    pub(crate) parent: Option<u64>,
    pub(crate) is_attached: bool,
}

/// What a cell's witnesses need ghosts of, in any order and with repeats.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    /// Where they stand.
    pub(crate) places: Vec<(f32, f32)>,
    pub(crate) viewpoints: Vec<Area>,
    pub(crate) interests: Interests,
    /// Whether a viewpoint is on a ghost, and so moves when a message says so.
    pub(crate) follows_ghost: bool,
}

/// How an entity here differs from the one that an arriving witness's client knows by its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Drift {
    Changed,
    /// That one despawned, and this one was spawned with its key.
    Replaced,
}

/// How an entity comes to be owned here.
pub(crate) enum Arrival<'a> {
    Handoff {
        /// What its witness's client holds. Empty if it has no witness.
        view: &'a [u8],
        drift: &'a dyn Fn(u64) -> Option<Drift>,
    },
    /// `recovery` is higher than that of every earlier restore in the space.
    Restore { recovery: u64 },
}

/// A world's entities. Slots and handles that are passed in are live, unless a method says not.
pub(crate) trait Store {
    /// Appends every slot that has been filled or emptied, has moved or was marked in this tick,
    /// or whose revision differs from that in `revisions`, which it first lengthens to fit.
    fn changed_slots(&self, revisions: &mut Vec<u32>, slots: &mut Vec<u32>);
    /// The entity in any slot, and its key.
    fn occupant(&self, slot: usize) -> Option<(EntityId, u64)>;
    /// Differs after any slot's entity was marked as changed, or one of its settings changed.
    fn revision(&self, slot: usize) -> u32;
    /// Whether witnesses are to get an update of it in this tick.
    fn is_changed(&self, slot: usize) -> bool;
    /// Whether that is for more than its motion.
    fn is_marked(&self, slot: usize) -> bool;
    /// Asks for the memory that moving the entity writes.
    fn prefetch(&self, slot: usize);
    fn motion(&self, slot: usize) -> Motion;
    fn visibility(&self, slot: usize) -> Visibility;
    /// The farthest that it is seen by distance.
    fn range(&self, slot: usize) -> f32;
    /// The top of the line of attachments that the entity hangs from, or the entity itself.
    fn attached_root(&self, slot: usize) -> usize;
    /// Appends what is attached to the entity itself.
    fn add_attached(&self, slot: usize, attached: &mut Vec<EntityId>);
    fn find(&self, key: u64) -> Option<EntityId>;
    /// Whether the entity is visible to one of these sorted groups.
    fn is_visible_to(&self, slot: usize, groups: &[u64]) -> bool;
    fn witness_of(&self, entity: EntityId) -> Option<WitnessId>;
    fn has_witness(&self, entity: EntityId) -> bool {
        self.witness_of(entity).is_some()
    }
    fn add_needs(&self, needs: &mut Needs);
    /// Whether a client here may retain a copy of the entity. If so, it is among the needs now.
    fn keep_if_retained(&mut self, slot: usize) -> bool;
    /// Appends the slots of what the entity cannot arrive without: its ancestors, and what its
    /// witness sees or has rules for. They need not be live.
    fn add_surroundings(&self, entity: EntityId, slots: &mut Vec<usize>);
    /// The name of something of the entity's that a version 1 cell would lose.
    fn newer_feature(&self, entity: EntityId) -> Option<&'static str>;

    /// Says in which epoch the host spawned the entity. That tells apart the bearers of one key.
    fn set_spawn_epoch(&mut self, entity: EntityId, epoch: u64);
    /// That epoch, or 0 if it is unknown.
    fn spawn_epoch_of(&self, entity: EntityId) -> u64;
    /// Whether these settings are known to be those of another bearer of the entity's key.
    fn is_other_entity(&self, entity: EntityId, settings: &[u8]) -> bool;
    fn names_parent(&self, settings: &[u8]) -> bool;
    /// Whether the entity has a parent that is here.
    fn is_tied(&self, slot: usize) -> bool;

    /// Replaces `bytes` with the settings that a ghost shares with its owner.
    fn export_settings(&self, entity: EntityId, bytes: &mut Vec<u8>);
    /// Adds the entity's height and velocity to its exported settings, and the version of its last
    /// change other than motion.
    fn export_motion(&self, entity: EntityId, marked_at: u64, settings: &mut Vec<u8>);
    /// Spawns a ghost, or updates the one with this key. Gives `marked_at` too, or more if unknown.
    fn import(&mut self, key: u64, x: f32, y: f32, settings: &[u8]) -> Result<(EntityId, u64)>;
    /// Moves a ghost and has witnesses update it. `is_marked` says that more than motion changed.
    fn move_ghost(&mut self, entity: EntityId, motion: Motion, is_marked: bool) -> Result<()>;
    fn remove(&mut self, entity: EntityId);
    /// Keeps whatever names a ghost that is about to be removed, for when it is back.
    fn keep_references(&mut self, entity: EntityId);
    /// Drops what was kept for the entity with this key, which despawned in this epoch.
    fn drop_references(&mut self, key: u64, epoch: u64);
    /// Applies what was kept for entities that are here now, and says whether there was any.
    fn resolve_references(&mut self) -> bool;
    /// Clears, and gives, the owned entities' parents that cannot be linked. `patience` is how long
    /// to wait for a cycle to be undone, and for a missing parent to come.
    fn clear_overdue_parents(
        &mut self,
        elapsed: Duration,
        patience: (Duration, Duration),
    ) -> Vec<EntityId>;

    /// Appends the slots of the entities that have a witness or an anchor.
    fn add_slots_with_owner_state(&self, slots: &mut Vec<u32>);
    fn has_owner_state(&self, entity: EntityId) -> bool;
    /// Replaces `bytes` with what only the owner has: the entity's witness and anchor.
    fn export_owner_state(&self, entity: EntityId, bytes: &mut Vec<u8>);
    /// What the client of the entity's witness holds, for a cell that speaks this version of the
    /// protocol. Empty if it has no witness.
    fn export_view(&self, entity: EntityId, version: u16) -> Vec<u8>;
    /// Turns a ghost into the real entity. Gives the keys that its witness names and that are not
    /// here, such as those of the leaves that its client is owed.
    fn promote(&mut self, entity: EntityId, owner_state: &[u8], how: Arrival) -> Result<Vec<u64>>;
    /// Turns an entity into a ghost, dropping its witness and anchor without any event.
    fn demote(&mut self, entity: EntityId);
    /// Gives an answer to the entity's witness, if it has one.
    fn answer(&mut self, entity: EntityId, answer: Answer) -> Result<()>;

    /// The events that the next tick delivers, in the order that they were added.
    fn game_events(&self) -> &[Arc<EmittedEvent>];
    fn add_game_event(&mut self, event: Arc<EmittedEvent>) -> Result<()>;
    /// Offers an event of an earlier tick to the entity's witness, if it has one.
    fn offer_game_event(&mut self, entity: EntityId, event: &Arc<EmittedEvent>) -> Result<()>;
}
