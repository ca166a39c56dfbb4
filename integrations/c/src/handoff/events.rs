//! What cells and coordinators tell their hosts.

use std::mem::offset_of;

use worldcell::handoff::{CoordinatorEvent, Event, Node};

use super::HostedCell;
use crate::abi::{Record, Slot, call, some, wc_status};
use crate::{WC_NO_CELL, wc_cell, wc_cell_id, wc_coordinator, wc_entity_id};

/// What other cells, or the coordinator, did to a cell's world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_cell_event_kind {
    /// Something that has no value of its own.
    Other = 0,
    /// This cell now owns the entity, with its payload, witness and anchor.
    Arrived = 1,
    /// This cell now owns an entity of a dead cell, as it was when last saved.
    Restored = 2,
    /// Another cell's entity came into range.
    GhostAdded = 3,
    /// A ghost has a new payload.
    GhostPayload = 4,
    /// A ghost went out of range, or its entity despawned.
    GhostRemoved = 5,
    /// A host sent something to an entity that this cell owns.
    Message = 6,
    /// An entity ended here without being despawned.
    Lost = 7,
    /// An owned entity's parent was cleared, because changes made in two cells at once formed a
    /// cycle or too long a line of ancestors.
    ParentCleared = 8,
    /// The node in `from`, a cell or `WC_COORDINATOR`, speaks too old a protocol for the feature
    /// that the bytes name. An entity that has it stays here; for a game event, `entity` is 0.
    Unsupported = 9,
}

/// Events come in the order in which they happened, so a later one may have made a handle stale.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_cell_event {
    /// What happened.
    pub kind: wc_cell_event_kind,
    /// Where an arrival or a message came from, or `WC_NO_CELL`.
    pub from: wc_cell_id,
    /// The entity's handle here, or 0 if it was lost.
    pub entity: wc_entity_id,
    /// Its key.
    pub key: u64,
    /// A message's bytes, or others that its kind speaks of. They are lent until the cell is next
    /// polled for an event.
    pub bytes: *const u8,
    /// Their length, or 0.
    pub length: usize,
}

impl Record for wc_cell_event {}

/// What happened to a space, or what its coordinator needs from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_coordinator_event_kind {
    /// Something that has no value of its own.
    Other = 0,
    /// The cell has turned up and is in the map.
    Joined = 1,
    /// The cell has been deleted, and its process may stop.
    Retired = 2,
    /// The cell's lease has surely run out. Its area has gone to its neighbours.
    Died = 3,
    /// Recovery waits for `wc_coordinator_provide_checkpoint`.
    CheckpointWanted = 4,
    /// The entity was spawned in a cell that died before it had saved it.
    Lost = 5,
    /// A recovery has ended.
    Recovered = 6,
    /// The host may delete the cell's checkpoint.
    CheckpointObsolete = 7,
    /// A dead cell's entity has the feature that the bytes name, which needs a newer protocol than
    /// any living cell speaks. The recovery ends once a newer cell has joined.
    Unsupported = 8,
}

/// The fields that its kind does not speak of are 0, or `WC_NO_CELL`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_coordinator_event {
    /// What happened.
    pub kind: wc_coordinator_event_kind,
    /// The cell.
    pub cell: wc_cell_id,
    /// The entity's key.
    pub key: u64,
    /// How many entities the recovery restored.
    pub restored: u64,
    /// How many it reported as lost.
    pub lost: u64,
    /// A feature's name, in UTF-8. It is lent until the coordinator is next polled for an event.
    pub bytes: *const u8,
    /// Its length.
    pub length: usize,
}

impl Record for wc_coordinator_event {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, bytes)];
}

impl wc_cell_event {
    /// The cell keeps the bytes: the event's own, or else `extra`.
    pub(crate) fn new(cell: &mut HostedCell, event: Event, extra: Vec<u8>) -> Self {
        use wc_cell_event_kind as Kind;
        cell.received = extra;
        let (kind, entity, key, from) = match event {
            Event::Arrived { entity, key, from, .. } => {
                (Kind::Arrived, Some(entity), key, Some(from))
            }
            Event::Restored { entity, key, .. } => (Kind::Restored, Some(entity), key, None),
            Event::GhostAdded { entity, key, .. } => (Kind::GhostAdded, Some(entity), key, None),
            Event::GhostPayload { entity, key, .. } => {
                (Kind::GhostPayload, Some(entity), key, None)
            }
            Event::GhostRemoved { entity, key, .. } => {
                (Kind::GhostRemoved, Some(entity), key, None)
            }
            Event::Message { entity, key, from, bytes, .. } => {
                cell.received = bytes;
                (Kind::Message, Some(entity), key, Some(from))
            }
            Event::Lost { key, .. } => (Kind::Lost, None, key, None),
            Event::ParentCleared { entity, key, .. } => {
                (Kind::ParentCleared, Some(entity), key, None)
            }
            Event::Unsupported { node, key, feature, .. } => {
                cell.received = feature.into();
                let entity = key.and_then(|key| cell.inner.world().entity_by_key(key));
                let from = if let Node::Cell(from) = node { Some(from) } else { None };
                (Kind::Unsupported, entity, key.unwrap_or(0), from)
            }
            _ => (Kind::Other, None, 0, None),
        };
        Self {
            kind,
            from: from.map_or(WC_NO_CELL, |from| from.0),
            entity: entity.map_or(0, |entity| entity.to_bits()),
            key,
            bytes: cell.received.as_ptr(),
            length: cell.received.len(),
        }
    }
}

/// The cell's next event, or `WC_NONE`. Drain them in every tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_poll_event(
    cell: Option<&mut wc_cell>,
    event: *mut wc_cell_event,
    size: usize,
) -> wc_status {
    call(cell, |cell| {
        let (slot, next) = (Slot::new(event, size)?, some(cell.inner.poll_event())?);
        slot.put(wc_cell_event::new(cell, next, Vec::new()))
    })
}

/// The coordinator's next event, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_poll_event(
    coordinator: Option<&mut wc_coordinator>,
    event: *mut wc_coordinator_event,
    size: usize,
) -> wc_status {
    use wc_coordinator_event_kind as Kind;
    let about = |kind, cell| wc_coordinator_event {
        kind,
        cell,
        key: 0,
        restored: 0,
        lost: 0,
        bytes: [].as_ptr(),
        length: 0,
    };
    call(coordinator, |coordinator| {
        Slot::new(event, size)?.put(match some(coordinator.inner.poll_event())? {
            CoordinatorEvent::Joined { cell, .. } => about(Kind::Joined, cell.0),
            CoordinatorEvent::Retired { cell, .. } => about(Kind::Retired, cell.0),
            CoordinatorEvent::Died { cell, .. } => about(Kind::Died, cell.0),
            CoordinatorEvent::CheckpointWanted { cell, .. } => {
                about(Kind::CheckpointWanted, cell.0)
            }
            CoordinatorEvent::CheckpointObsolete { cell, .. } => {
                about(Kind::CheckpointObsolete, cell.0)
            }
            CoordinatorEvent::Lost { key, .. } => {
                wc_coordinator_event { key, ..about(Kind::Lost, WC_NO_CELL) }
            }
            CoordinatorEvent::Recovered { restored, lost, .. } => {
                wc_coordinator_event { restored, lost, ..about(Kind::Recovered, WC_NO_CELL) }
            }
            CoordinatorEvent::Unsupported { key, feature, .. } => {
                coordinator.feature = feature;
                let (bytes, length) = (coordinator.feature.as_ptr(), coordinator.feature.len());
                wc_coordinator_event { key, bytes, length, ..about(Kind::Unsupported, WC_NO_CELL) }
            }
            _ => about(Kind::Other, WC_NO_CELL),
        })
    })
}
