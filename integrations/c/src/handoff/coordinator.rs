//! The coordinator of a space.

use std::time::Duration;

use worldcell::CellId;
use worldcell::handoff::Coordinator;
use worldcell::partition::SplitId;

use crate::abi::{Array, Slot, ask, call, create, free, lend, open, read, slice, some, wc_status};
use crate::{
    wc_bool, wc_cell_id, wc_controller, wc_coordinator, wc_handoff_config, wc_map, wc_plan,
    wc_split_id, wc_transmit,
};

/// A coordinator, and the bytes that it has lent to the host.
pub(crate) struct HostedCoordinator {
    pub(crate) inner: Coordinator,
    outgoing: Vec<u8>,
    pub(super) feature: String,
}

/// Starts a new space. It waits for the cells of `map`, and takes any other as extra capacity.
/// `run` is any number that differs each time a coordinator of this space starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_new(
    map: Option<&wc_map>,
    config: *const wc_handoff_config,
    run: u64,
    coordinator: Option<&mut *mut wc_coordinator>,
) -> wc_status {
    create(coordinator, || {
        let inner = Coordinator::new(open(map)?.clone(), read(config)?.build()?, run)?;
        Ok(HostedCoordinator { inner, outgoing: Vec::new(), feature: String::new() })
    })
}

/// Takes over a running space from what `wc_coordinator_save` wrote, however long ago.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_restore(
    saved: *const u8,
    length: usize,
    config: *const wc_handoff_config,
    run: u64,
    coordinator: Option<&mut *mut wc_coordinator>,
) -> wc_status {
    create(coordinator, || {
        let inner =
            Coordinator::restore(slice(saved, length, "saved")?, read(config)?.build()?, run)?;
        Ok(HostedCoordinator { inner, outgoing: Vec::new(), feature: String::new() })
    })
}

/// Frees a coordinator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_free(
    coordinator: Option<&mut wc_coordinator>,
) -> wc_status {
    free(coordinator)
}

/// Writes its state in a versioned, checksummed format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_save(
    coordinator: Option<&wc_coordinator>,
    bytes: *mut u8,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(coordinator, |coordinator| {
        Array::new(bytes, capacity, count)?.fill(coordinator.inner.save())
    })
}

/// A number that rises whenever something new is published, which is a good time to save.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_revision(
    coordinator: Option<&wc_coordinator>,
    revision: Option<&mut u64>,
) -> wc_status {
    ask(coordinator, revision, |coordinator| Ok(coordinator.inner.revision()))
}

/// Takes in a message from a cell. One that is refused can be dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_handle_message(
    coordinator: Option<&mut wc_coordinator>,
    now_ns: u64,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    call(coordinator, |coordinator| {
        Ok(coordinator
            .inner
            .handle_message(Duration::from_nanos(now_ns), slice(bytes, length, "bytes")?)?)
    })
}

/// Runs the timers, and moves a recovery on. Call it about as often as the cells tick.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_tick(
    coordinator: Option<&mut wc_coordinator>,
    now_ns: u64,
) -> wc_status {
    call(coordinator, |coordinator| Ok(coordinator.inner.tick(Duration::from_nanos(now_ns))?))
}

/// Runs one round of balancing, and copies its plan into `plan`. It gives `WC_NONE` and does
/// nothing while the last round's handoffs or a recovery are under way.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_balance(
    coordinator: Option<&mut wc_coordinator>,
    plan: Option<&mut wc_plan>,
) -> wc_status {
    call(coordinator, |coordinator| {
        let plan = open(plan)?;
        some(coordinator.inner.balance()?).map(|made| plan.clone_from(made))
    })
}

/// The next message to send, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_poll_transmit(
    coordinator: Option<&mut wc_coordinator>,
    transmit: *mut wc_transmit,
    size: usize,
) -> wc_status {
    call(coordinator, |HostedCoordinator { inner, outgoing, .. }| {
        Slot::new(transmit, size)?.put(wc_transmit::new(inner.poll_transmit(outgoing), outgoing)?)
    })
}

/// Gives a recovery the dead cell's latest checkpoint, or null if it never stored one. If the bytes
/// are refused, the recovery goes on waiting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_coordinator_provide_checkpoint(
    coordinator: Option<&mut wc_coordinator>,
    cell: wc_cell_id,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    call(coordinator, |coordinator| {
        let checkpoint = (!bytes.is_null()).then_some(slice(bytes, length, "bytes")?);
        Ok(coordinator.inner.provide_checkpoint(CellId(cell), checkpoint)?)
    })
}

/// Lends the latest map.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_map(
    coordinator: Option<&wc_coordinator>,
    map: Option<&mut *const wc_map>,
) -> wc_status {
    ask(coordinator, map, |_| Ok(lend(coordinator)))
}

/// Lends the controller, for loads and load bounds.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_controller(
    coordinator: Option<&wc_coordinator>,
    controller: Option<&mut *const wc_controller>,
) -> wc_status {
    ask(coordinator, controller, |_| Ok(lend(coordinator)))
}

/// Whether it is still learning what the cells know, and publishes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_is_reconciling(
    coordinator: Option<&wc_coordinator>,
    reconciling: Option<&mut wc_bool>,
) -> wc_status {
    ask(coordinator, reconciling, |coordinator| Ok(coordinator.inner.is_reconciling().into()))
}

/// Whether a dead cell's entities are yet to be restored.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_is_recovering(
    coordinator: Option<&wc_coordinator>,
    recovering: Option<&mut wc_bool>,
) -> wc_status {
    ask(coordinator, recovering, |coordinator| Ok(coordinator.inner.is_recovering().into()))
}

/// Whether all cells have the map, no handoff is due or in flight, and no recovery runs.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_is_settled(
    coordinator: Option<&wc_coordinator>,
    settled: Option<&mut wc_bool>,
) -> wc_status {
    ask(coordinator, settled, |coordinator| Ok(coordinator.inner.is_settled().into()))
}

/// Whether the cell has said that one of its checkpoints is stored.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_has_checkpoint(
    coordinator: Option<&wc_coordinator>,
    cell: wc_cell_id,
    stored: Option<&mut wc_bool>,
) -> wc_status {
    ask(coordinator, stored, |coordinator| {
        Ok(coordinator.inner.has_checkpoint(CellId(cell)).into())
    })
}

/// Starts to shrink a cell, to be deleted once it is empty.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_retire_cell(
    coordinator: Option<&mut wc_coordinator>,
    cell: wc_cell_id,
) -> wc_status {
    call(coordinator, |coordinator| Ok(coordinator.inner.retire_cell(CellId(cell))?))
}

/// Lets a retiring cell stay, unless it has asked to retire itself.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_cancel_retirement(
    coordinator: Option<&mut wc_coordinator>,
    cell: wc_cell_id,
) -> wc_status {
    call(coordinator, |coordinator| Ok(coordinator.inner.cancel_retirement(CellId(cell))?))
}

/// Allows or stops a cell's handoffs.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_set_offloading(
    coordinator: Option<&mut wc_coordinator>,
    cell: wc_cell_id,
    allowed: wc_bool,
) -> wc_status {
    call(coordinator, |coordinator| {
        Ok(coordinator.inner.set_offloading(CellId(cell), allowed != 0)?)
    })
}

/// Keeps balancing from moving a split, or lets it again.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_set_pinned(
    coordinator: Option<&mut wc_coordinator>,
    split: wc_split_id,
    pinned: wc_bool,
) -> wc_status {
    call(coordinator, |coordinator| {
        Ok(coordinator.inner.set_pinned(SplitId(split), pinned != 0)?)
    })
}

/// Moves a split on an operator's word.
#[unsafe(no_mangle)]
pub extern "C" fn wc_coordinator_move_split(
    coordinator: Option<&mut wc_coordinator>,
    split: wc_split_id,
    position: f32,
) -> wc_status {
    call(coordinator, |coordinator| Ok(coordinator.inner.move_split(SplitId(split), position)?))
}
