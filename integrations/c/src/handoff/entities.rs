//! A cell's entities and ghosts, and their payloads.

use worldcell::limits::MAX_PAYLOAD_BYTES;
use worldcell::{Cell, EntityId};

use super::HostedCell;
use crate::abi::{Array, Failure, Outcome, Record, Slot, ask, call, slice, some, wc_status};
use crate::world::entity_id;
use crate::{wc_cell, wc_cell_id, wc_entity_id, wc_offload};

/// The host's own bytes for an entity.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_payload {
    /// For a ghost payload, how often it has changed. Otherwise 0.
    pub version: u64,
    /// The bytes. They are lent until the cell or its world is next changed.
    pub bytes: *const u8,
    /// Their length.
    pub length: usize,
}

impl Record for wc_payload {}

impl wc_payload {
    fn new((version, bytes): (u64, &[u8])) -> Self {
        Self { version, bytes: bytes.as_ptr(), length: bytes.len() }
    }
}

impl HostedCell {
    /// Gives the cell the host's bytes for an entity.
    pub(crate) unsafe fn give<E>(
        &mut self,
        entity: wc_entity_id,
        bytes: *const u8,
        length: usize,
        body: impl FnOnce(&mut Cell, EntityId, &[u8]) -> Result<(), E>,
    ) -> Outcome
    where
        Failure: From<E>,
    {
        if length > MAX_PAYLOAD_BYTES {
            let cause = format!("{length} bytes is over a payload's limit of {MAX_PAYLOAD_BYTES}");
            return Err(Failure::new(wc_status::WC_ERROR_LIMIT_EXCEEDED, cause));
        }
        slice(bytes, length, "bytes")?.clone_into(&mut self.given);
        Ok(body(&mut self.inner, entity_id(entity), &self.given)?)
    }
}

/// Lists the entities that it owns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_owned(
    cell: Option<&wc_cell>,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(cell, |cell| {
        Array::new(entities, capacity, count)?.fill(cell.inner.owned().map(|(id, _)| id.to_bits()))
    })
}

/// Lists the ghosts that it holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_ghosts(
    cell: Option<&wc_cell>,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(cell, |cell| {
        Array::new(entities, capacity, count)?.fill(cell.inner.ghosts().map(|(id, _)| id.to_bits()))
    })
}

/// The cell that owns an entity, as far as this one knows.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_owner(
    cell: Option<&wc_cell>,
    entity: wc_entity_id,
    owner: Option<&mut wc_cell_id>,
) -> wc_status {
    ask(cell, owner, |cell| Ok(cell.inner.owner(entity_id(entity))?.0))
}

/// A number that rises whenever the entity changes owner, for fencing the host's own writes.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_epoch(
    cell: Option<&wc_cell>,
    entity: wc_entity_id,
    epoch: Option<&mut u64>,
) -> wc_status {
    ask(cell, epoch, |cell| Ok(cell.inner.epoch(entity_id(entity))?))
}

/// Puts every later spawn here after an epoch that another cell gave. Call it before using a key
/// again, with the epoch that the key's last entity had when it despawned.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_catch_up(cell: Option<&mut wc_cell>, epoch: u64) -> wc_status {
    call(cell, |cell| Ok(cell.inner.catch_up(epoch)?))
}

/// The next entity that belongs in another cell, or `WC_NONE`. One that is not handed over is
/// offered again on the next tick. The members of an attached family come once its root has gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_poll_offload(
    cell: Option<&mut wc_cell>,
    offload: *mut wc_offload,
    size: usize,
) -> wc_status {
    call(cell, |cell| Slot::new(offload, size)?.put((&some(cell.inner.poll_offload())?).into()))
}

/// Hands over an entity that was offered, with its payload, witness and anchor. Its handle stays
/// valid, as a ghost's.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_hand_off(cell: Option<&mut wc_cell>, entity: wc_entity_id) -> wc_status {
    call(cell, |cell| Ok(cell.inner.hand_off(entity_id(entity))?))
}

/// Sets the state that goes with an owned entity in handoffs and checkpoints. It is enough to do so
/// just before either.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_set_payload(
    cell: Option<&mut wc_cell>,
    entity: wc_entity_id,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    call(cell, |cell| cell.give(entity, bytes, length, Cell::set_payload))
}

/// The state that was last set for an entity, here or by its last owner. A ghost's is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_payload(
    cell: Option<&wc_cell>,
    entity: wc_entity_id,
    payload: *mut wc_payload,
    size: usize,
) -> wc_status {
    call(cell, |cell| {
        Slot::new(payload, size)?.put(wc_payload::new((0, cell.inner.payload(entity_id(entity))?)))
    })
}

/// Sets what an owned entity's ghosts carry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_set_ghost_payload(
    cell: Option<&mut wc_cell>,
    entity: wc_entity_id,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    call(cell, |cell| cell.give(entity, bytes, length, Cell::set_ghost_payload))
}

/// What an entity's ghosts carry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_ghost_payload(
    cell: Option<&wc_cell>,
    entity: wc_entity_id,
    payload: *mut wc_payload,
    size: usize,
) -> wc_status {
    call(cell, |cell| {
        Slot::new(payload, size)?.put(wc_payload::new(cell.inner.ghost_payload(entity_id(entity))?))
    })
}

/// Sends bytes to whichever cell owns the entity, where they become an event. They follow it
/// through handoffs, and arrive at most once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_send(
    cell: Option<&mut wc_cell>,
    entity: wc_entity_id,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    call(cell, |cell| cell.give(entity, bytes, length, Cell::send))
}

/// As `wc_world_acknowledge`, for the witness on the entity with this key. If that has left this
/// cell, or has yet to arrive, the answer is sent after it.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_acknowledge(
    cell: Option<&mut wc_cell>,
    key: u64,
    packet_number: u64,
) -> wc_status {
    call(cell, |cell| Ok(cell.inner.acknowledge(key, packet_number)?))
}

/// As `wc_world_acknowledge_window`, and sent on like `wc_cell_acknowledge`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_acknowledge_window(
    cell: Option<&mut wc_cell>,
    key: u64,
    newest: u64,
    earlier: u32,
) -> wc_status {
    call(cell, |cell| Ok(cell.inner.acknowledge_window(key, newest, earlier)?))
}

/// As `wc_world_report_lost`, and sent on like `wc_cell_acknowledge`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_report_lost(
    cell: Option<&mut wc_cell>,
    key: u64,
    packet_number: u64,
) -> wc_status {
    call(cell, |cell| Ok(cell.inner.report_lost(key, packet_number)?))
}
