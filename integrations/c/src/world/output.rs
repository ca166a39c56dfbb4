//! What a tick produces, other than packets.

use std::ffi::c_char;
use std::mem::offset_of;

use worldcell::{Offload, TickOutput, TickStats};

use crate::abi::{
    Array, Record, Slot, ask, call, create, free, lend, need, some, status_of, wc_status,
};
use crate::{wc_cell_id, wc_chunk_event, wc_chunk_request, wc_entity_id, wc_plan, wc_tick_output};

/// Counts for one tick, over all witnesses.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_tick_stats {
    /// The packets' total size.
    pub bytes: u64,
    /// The sum, over the updates, of the ticks that each change waited; 1 if it went at once.
    pub total_wait_ticks: u64,
    /// The longest that any change or enter, sent or not, has waited. It stops counting at 32,767.
    pub longest_wait_ticks: u64,
    /// Commands taken from the inbox.
    pub commands: usize,
    /// Those of them that were refused.
    pub rejections: usize,
    /// Entities, ghosts included.
    pub entities: usize,
    /// Witnesses.
    pub witnesses: usize,
    /// Witnesses that had a turn. The rest had nothing to send and nothing changing near them.
    pub witnesses_visited: usize,
    /// Witnesses whose views were cut, by the cap on pairs or by their own cap.
    pub capped_witnesses: usize,
    /// Pairs whose enter has been sent and whose entity is still in view.
    pub visible_pairs: usize,
    /// Packets.
    pub packets: usize,
    /// Leaves in the packets.
    pub leaves: usize,
    /// Enters in the packets.
    pub enters: usize,
    /// Updates in the packets.
    pub updates: usize,
    /// Leaves, enters, due updates and events that had to wait.
    pub deferred: usize,
    /// Witnesses with anything deferred.
    pub deferring_witnesses: usize,
    /// Earlier packets that were reported lost or timed out.
    pub lost_packets: usize,
    /// Events in the packets, repeats included.
    pub events: usize,
    /// Events whose time ran out before a witness was sent them or, if reliable, acknowledged them.
    pub expired_events: usize,
    /// The enters among what was deferred.
    pub waiting_enters: usize,
}

impl Record for wc_tick_stats {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, events)];
}

impl wc_tick_stats {
    fn new(stats: &TickStats, rejections: usize) -> Self {
        Self {
            bytes: stats.bytes,
            total_wait_ticks: stats.total_wait_ticks,
            longest_wait_ticks: stats.longest_wait_ticks.into(),
            commands: stats.commands,
            rejections,
            entities: stats.entities,
            witnesses: stats.witnesses,
            witnesses_visited: stats.witnesses_visited,
            capped_witnesses: stats.capped_witnesses,
            visible_pairs: stats.visible_pairs,
            packets: stats.packets,
            leaves: stats.leaves,
            enters: stats.enters,
            updates: stats.updates,
            deferred: stats.deferred,
            deferring_witnesses: stats.deferring_witnesses,
            lost_packets: stats.lost_packets,
            events: stats.events,
            expired_events: stats.expired_events,
            waiting_enters: stats.waiting_enters,
        }
    }
}

/// An entity that should move to another cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_offload {
    /// The entity.
    pub entity: wc_entity_id,
    /// Its key.
    pub key: u64,
    /// The cell that it has belonged to.
    pub from: wc_cell_id,
    /// The cell that it belongs to from now on.
    pub to: wc_cell_id,
}

impl Record for wc_offload {}

impl From<&Offload> for wc_offload {
    fn from(&Offload { entity, key, from, to, .. }: &Offload) -> Self {
        Self { entity: entity.to_bits(), key, from: from.0, to: to.0 }
    }
}

/// Makes an empty output. Pass the same one to every tick of a world, to use its memory again. It
/// borrows nothing from the world, so threads can read it while another calls the world.
#[unsafe(no_mangle)]
pub extern "C" fn wc_tick_output_new(output: Option<&mut *mut wc_tick_output>) -> wc_status {
    create(output, || Ok(TickOutput::new()))
}

/// Frees an output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_free(output: Option<&mut wc_tick_output>) -> wc_status {
    free(output)
}

/// The number of the tick that filled it; 0 if none has.
#[unsafe(no_mangle)]
pub extern "C" fn wc_tick_output_tick_number(
    output: Option<&wc_tick_output>,
    number: Option<&mut u64>,
) -> wc_status {
    ask(output, number, |output| Ok(output.tick_number()))
}

/// The tick's counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_stats(
    output: Option<&wc_tick_output>,
    stats: *mut wc_tick_stats,
    size: usize,
) -> wc_status {
    call(output, |output| {
        Slot::new(stats, size)?.put(wc_tick_stats::new(output.stats(), output.rejections().len()))
    })
}

/// Lists the chunk loads, saves and unloads for the host to start and then answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_chunk_requests(
    output: Option<&wc_tick_output>,
    requests: *mut wc_chunk_request,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        Array::of_records(requests, size, capacity, count)?
            .fill(output.chunk_requests().iter().map(Into::into))
    })
}

/// Lists what has happened to chunks since the last tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_chunk_events(
    output: Option<&wc_tick_output>,
    events: *mut wc_chunk_event,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        Array::of_records(events, size, capacity, count)?
            .fill(output.chunk_events().iter().map(Into::into))
    })
}

/// Lists the entities that changed cells, in a world that has a `partition`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_offloads(
    output: Option<&wc_tick_output>,
    offloads: *mut wc_offload,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        Array::of_records(offloads, size, capacity, count)?
            .fill(output.offloads().iter().map(Into::into))
    })
}

/// Lends the output's latest plan, or gives `WC_NONE` if the tick had no round of balancing.
#[unsafe(no_mangle)]
pub extern "C" fn wc_tick_output_plan(
    output: Option<&wc_tick_output>,
    plan: Option<&mut *const wc_plan>,
) -> wc_status {
    ask(output, plan, |tick| some(tick.plan().map(|_| lend(output))))
}

/// The error of the refused inbox command at an index, and a text that names the command and the
/// cause. Past the last one it gives `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_rejection(
    output: Option<&wc_tick_output>,
    index: usize,
    error: Option<&mut wc_status>,
    text: *mut c_char,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        let (error, text) = (need(error, "error")?, Array::new(text, capacity, count)?);
        let rejection = some(output.rejections().get(index))?;
        *error = status_of(&rejection.error);
        text.print(format_args!("{:?}: {}", rejection.command, rejection.error))
    })
}
