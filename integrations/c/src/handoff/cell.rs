//! A cell's life: joining, ticking, messages, checkpoints and leaving.

use std::mem::offset_of;
use std::time::Duration;

use worldcell::handoff::{Checkpoint, Dismissal, Status};
use worldcell::{Cell, CellId};

use crate::abi::{Record, Slot, ask, call, create, free, lend, open, read, slice, some, wc_status};
use crate::{
    wc_bool, wc_cell, wc_cell_id, wc_config, wc_handoff_config, wc_load_bounds, wc_map,
    wc_tick_output, wc_transmit, wc_world,
};

/// A cell, and the bytes that it has lent to the host.
pub(crate) struct HostedCell {
    pub(crate) inner: Cell,
    outgoing: Vec<u8>,
    checkpoint: Option<Checkpoint>,
    pub(super) received: Vec<u8>,
    /// A copy of the host's bytes, which may be ones that the cell has lent and is about to change.
    pub(super) given: Vec<u8>,
}

/// Whether a cell may act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_handoff_status {
    /// A status that has no value of its own. It must not act.
    Other = 0,
    /// It waits for its first lease.
    Joining = 1,
    /// It holds a lease, so it is the only acting owner of its entities.
    Active = 2,
    /// Its lease has run out. It must not act until it is active again.
    Suspended = 3,
    /// It is out of the space for good. Its process may join again under a new id.
    Dismissed = 4,
}

impl From<Status> for wc_handoff_status {
    fn from(status: Status) -> Self {
        match status {
            Status::Joining => Self::Joining,
            Status::Active => Self::Active,
            Status::Suspended => Self::Suspended,
            Status::Dismissed(_) => Self::Dismissed,
            _ => Self::Other,
        }
    }
}

/// Why a cell is out of its space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_dismissal {
    /// A reason that has no value of its own.
    Other = 0,
    /// It retired, and everything that it owned is safe elsewhere.
    Retired = 1,
    /// It was silent for longer than its lease, and its entities are restored elsewhere.
    Dead = 2,
    /// Another process has, or had, its id.
    IdInUse = 3,
    /// Its ghost distance, offload margin or use of checkpoints is not the coordinator's.
    SettingsDiffer = 4,
    /// The space has as many cells as it can.
    SpaceFull = 5,
}

/// A cell's counters. Totals run from when it was made.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_handoff_stats {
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
    /// Entities that it owns now.
    pub owned: usize,
    /// Ghosts that it holds now.
    pub ghosts: usize,
    /// Handoffs that their receivers have not acknowledged yet.
    pub handoffs_in_flight: usize,
    /// Bytes that wait to be sent or acknowledged.
    pub queued_bytes: usize,
    /// Total of times that a game event did not reach a cell or an arriving witness, because a
    /// queue was full or the cell is too old.
    pub game_events_dropped: u64,
}

impl Record for wc_handoff_stats {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, game_events_dropped)];
}

/// A cell's entities at one moment, for the host to store. Only a cell's latest is needed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_checkpoint {
    /// Counts the cell's checkpoints, from 1.
    pub number: u64,
    /// How many entities the cell owned.
    pub entities: usize,
    /// What to store. It is lent until the cell's next checkpoint.
    pub bytes: *const u8,
    /// Its length.
    pub length: usize,
}

impl Record for wc_checkpoint {}

/// Makes a cell with an empty world. It joins its space as soon as its messages are carried. An id
/// is used once: a process that restarts takes a new one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_new(
    world: *const wc_config,
    id: wc_cell_id,
    config: *const wc_handoff_config,
    cell: Option<&mut *mut wc_cell>,
) -> wc_status {
    create(cell, || {
        let config = read(config)?.build()?;
        Ok(HostedCell {
            inner: Cell::new(read(world)?.build()?, CellId(id), config)?,
            outgoing: Vec::new(),
            checkpoint: None,
            received: Vec::new(),
            given: Vec::new(),
        })
    })
}

/// Frees a cell and its world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_free(cell: Option<&mut wc_cell>) -> wc_status {
    free(cell)
}

/// Lends the cell's world, for everything but ticking it. The ghosts in it are read-only.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_world(
    cell: Option<&mut wc_cell>,
    world: Option<&mut *mut wc_world>,
) -> wc_status {
    let lent = lend::<wc_world>(cell.as_deref()).cast_mut();
    ask(cell, world, |_| Ok(lent))
}

/// Whether it may act, at the latest time that it was given.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_status(
    cell: Option<&wc_cell>,
    status: Option<&mut wc_handoff_status>,
) -> wc_status {
    ask(cell, status, |cell| Ok(cell.inner.status().into()))
}

/// Moves its clock on and gives the status then. Call it before acting on the entities: after a
/// long pause, `wc_cell_status` alone would not know that the lease has run out.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_advance(
    cell: Option<&mut wc_cell>,
    now_ns: u64,
    status: Option<&mut wc_handoff_status>,
) -> wc_status {
    ask(cell, status, |cell| Ok(cell.inner.advance(Duration::from_nanos(now_ns))?.into()))
}

/// Why it was dismissed, or `WC_NONE` if it was not.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_dismissal(
    cell: Option<&wc_cell>,
    dismissal: Option<&mut wc_dismissal>,
) -> wc_status {
    ask(cell, dismissal, |cell| {
        let Status::Dismissed(reason) = cell.inner.status() else { return some(None) };
        Ok(match reason {
            Dismissal::Retired => wc_dismissal::Retired,
            Dismissal::Dead => wc_dismissal::Dead,
            Dismissal::IdInUse => wc_dismissal::IdInUse,
            Dismissal::SettingsDiffer => wc_dismissal::SettingsDiffer,
            Dismissal::SpaceFull => wc_dismissal::SpaceFull,
            _ => wc_dismissal::Other,
        })
    })
}

/// Lends the latest map that it was sent, or gives `WC_NONE` before the first.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_map(
    cell: Option<&wc_cell>,
    map: Option<&mut *const wc_map>,
) -> wc_status {
    ask(cell, map, |hosted| some(hosted.inner.map().map(|_| lend(cell))))
}

/// The load in its latest report.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_load(cell: Option<&wc_cell>, load: Option<&mut f32>) -> wc_status {
    ask(cell, load, |cell| Ok(cell.inner.load()))
}

/// Its rectangles as of its latest report, or `WC_NONE` before the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_load_bounds(
    cell: Option<&wc_cell>,
    bounds: *mut wc_load_bounds,
    size: usize,
) -> wc_status {
    call(cell, |cell| Slot::new(bounds, size)?.put(some(cell.inner.load_bounds())?.into()))
}

/// Its counters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_stats(
    cell: Option<&wc_cell>,
    stats: *mut wc_handoff_stats,
    size: usize,
) -> wc_status {
    call(cell, |cell| {
        let now = cell.inner.stats();
        Slot::new(stats, size)?.put(wc_handoff_stats {
            handoffs_sent: now.handoffs_sent,
            handoffs_received: now.handoffs_received,
            restored: now.restored,
            ghost_updates_sent: now.ghost_updates_sent,
            messages_sent: now.messages_sent,
            bytes_sent: now.bytes_sent,
            messages_refused: now.messages_refused,
            undelivered: now.undelivered,
            owned: now.owned,
            ghosts: now.ghosts,
            handoffs_in_flight: now.handoffs_in_flight,
            queued_bytes: now.queued_bytes,
            game_events_dropped: now.game_events_dropped,
        })
    })
}

/// The first half of a tick. Call it whatever the status, since it is what asks for a lease.
/// Without one the world does not tick, and `output` is left empty.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_begin_tick(
    cell: Option<&mut wc_cell>,
    now_ns: u64,
    output: Option<&mut wc_tick_output>,
) -> wc_status {
    call(cell, |cell| Ok(cell.inner.begin_tick(Duration::from_nanos(now_ns), open(output)?)?))
}

/// The second half of a tick, which sees the ghosts and arrivals of every message so far.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_finish_tick(
    cell: Option<&mut wc_cell>,
    output: Option<&mut wc_tick_output>,
) -> wc_status {
    call(cell, |cell| Ok(cell.inner.finish_tick(open(output)?)?))
}

/// Takes in a message from another cell or the coordinator. One that is refused can be dropped.
/// If the world refuses an entity in it, the rest still takes effect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_handle_message(
    cell: Option<&mut wc_cell>,
    now_ns: u64,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    call(cell, |cell| {
        Ok(cell
            .inner
            .handle_message(Duration::from_nanos(now_ns), slice(bytes, length, "bytes")?)?)
    })
}

/// The next message to send. Call it until it gives `WC_NONE`, after this tick's handoffs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_poll_transmit(
    cell: Option<&mut wc_cell>,
    transmit: *mut wc_transmit,
    size: usize,
) -> wc_status {
    call(cell, |HostedCell { inner, outgoing, .. }| {
        Slot::new(transmit, size)?.put(wc_transmit::new(inner.poll_transmit(outgoing), outgoing)?)
    })
}

/// Says whether it can take on more area. It starts ready.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_set_ready(cell: Option<&mut wc_cell>, ready: wc_bool) -> wc_status {
    call(cell, |cell| {
        cell.inner.set_ready(ready != 0);
        Ok(())
    })
}

/// Reports `*load` from now on, or with null the sum of the entities' loads again.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_set_measured_load(
    cell: Option<&mut wc_cell>,
    load: Option<&f32>,
) -> wc_status {
    call(cell, |cell| Ok(cell.inner.set_measured_load(load.copied())?))
}

/// Asks to leave the space. Keep ticking until the cell is dismissed.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_retire(cell: Option<&mut wc_cell>) -> wc_status {
    call(cell, |cell| {
        cell.inner.retire();
        Ok(())
    })
}

/// Whether it is time for a checkpoint.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_checkpoint_due(
    cell: Option<&wc_cell>,
    due: Option<&mut wc_bool>,
) -> wc_status {
    ask(cell, due, |cell| Ok(cell.inner.checkpoint_due().into()))
}

/// Saves what it owns, for the host to store where a coordinator can get it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_cell_checkpoint(
    cell: Option<&mut wc_cell>,
    checkpoint: *mut wc_checkpoint,
    size: usize,
) -> wc_status {
    call(cell, |cell| {
        let slot = Slot::new(checkpoint, size)?;
        let made = cell.inner.checkpoint();
        let kept = cell.checkpoint.insert(made);
        slot.put(wc_checkpoint {
            number: kept.number(),
            entities: kept.entity_count(),
            bytes: kept.as_bytes().as_ptr(),
            length: kept.as_bytes().len(),
        })
    })
}

/// Says that the checkpoint with this number is safely stored.
#[unsafe(no_mangle)]
pub extern "C" fn wc_cell_checkpoint_stored(cell: Option<&mut wc_cell>, number: u64) -> wc_status {
    call(cell, |cell| Ok(cell.inner.checkpoint_stored(number)?))
}
