//! Packets, read in bulk: a header each, and their items as columns.
//!
//! A host pays only for the columns that it asks for, and a new column moves no old one.

use std::mem::{MaybeUninit, offset_of};
use std::ptr::null_mut;

use worldcell::{Item, Packet, TickOutput};

use crate::abi::{
    Array, Failure, Outcome, Record, Settings, call, init, need, read, slice_mut, wc_status,
};
use crate::{wc_entity_id, wc_flag, wc_tick_output, wc_witness_id};

/// In place of a baseline, where there is none.
pub const WC_NO_BASELINE: u64 = 0xFFFF_FFFF_FFFF_FFFF;

/// One witness's share of a tick. Its items are its leaves, then its enters, then its updates.
/// Its events are sent after them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_packet {
    /// The witness that it is for.
    pub witness: wc_witness_id,
    /// The key of that witness's entity.
    pub witness_key: u64,
    /// Each witness's packets are numbered from 0, and without gaps within a session.
    pub number: u64,
    /// The sum of its items' and events' sizes.
    pub bytes: u32,
    /// How many entities the client is to forget, children before their parents.
    pub leaves: u32,
    /// How many are to be sent in full, nearest first and parents before their children.
    pub enters: u32,
    /// How many are to have their changes sent, most urgent first.
    pub updates: u32,
    /// How many events it has, the oldest first.
    pub events: u32,
    /// Changes when the client must forget all that it has: after `wc_world_reset_witness`, and when
    /// the witness is restored after its cell died.
    pub session: u32,
}

impl Record for wc_packet {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, events)];
}

impl From<Packet<'_>> for wc_packet {
    #[inline]
    fn from(packet: Packet<'_>) -> Self {
        Self {
            witness: packet.witness().to_bits(),
            witness_key: packet.witness_key(),
            number: packet.number(),
            bytes: packet.bytes(),
            leaves: packet.leaves().len() as u32,
            enters: packet.enters().len() as u32,
            updates: packet.updates().len() as u32,
            events: packet.events().len() as u32,
            session: packet.session(),
        }
    }
}

/// The host's arrays for items, one a column. They must not overlap. A null one, which is the
/// default, is skipped and costs nothing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_items {
    /// The size of this struct, which `wc_items_init` sets.
    pub size: u32,
    /// Leave it as it is.
    pub reserved: u32,
    /// How many items each array has room for.
    pub capacity: usize,
    /// The entities' keys.
    pub keys: *mut u64,
    /// Their handles, which are stale in a leave after a despawn.
    pub entities: *mut wc_entity_id,
    /// The detail levels of enters and updates; 0 is the finest.
    pub details: *mut u8,
    /// For an update, a tick whose state of the entity the client is known to hold. Send what has
    /// changed since, or everything for `WC_NO_BASELINE`.
    pub baselines: *mut u64,
    /// Whether it is the witness's own entity.
    pub own: *mut wc_flag,
    /// For a retained entity: a leave that the client keeps its copy after, or an enter that shows
    /// that copy again and needs to carry nothing but the key.
    pub retained: *mut wc_flag,
}

impl Record for wc_items {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, own)];
}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_items {}

impl Default for wc_items {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            reserved: 0,
            capacity: 0,
            keys: null_mut(),
            entities: null_mut(),
            details: null_mut(),
            baselines: null_mut(),
            own: null_mut(),
            retained: null_mut(),
        }
    }
}

pub(super) fn packet_range(
    output: &TickOutput,
    first: usize,
    count: usize,
) -> Outcome<impl Iterator<Item = Packet<'_>> + Clone> {
    let packets = output.stats().packets;
    if first > packets || count > packets - first {
        let cause =
            format!("{count} packets from index {first} are not among the tick's {packets}");
        return Err(Failure::new(wc_status::WC_ERROR_INVALID_VALUE, cause));
    }
    Ok(output.packets_from(first).take(count))
}

/// How many of a packet's items are entities, and so have places in the columns.
#[inline]
fn entity_count(packet: &Packet<'_>) -> usize {
    packet.item_count() - packet.events().len()
}

/// Writes one field of a packet's items, from index `start` of a column that the host may not want.
#[inline]
unsafe fn copy_column<T>(
    column: *mut T,
    start: usize,
    packet: &Packet<'_>,
    field: impl Fn(Item) -> T,
) -> Outcome {
    if column.is_null() {
        return Ok(());
    }
    let room = slice_mut(column.wrapping_add(start), entity_count(packet), "a column")?;
    let room = copy(room, packet.leaves().map(&field));
    let room = copy(room, packet.enters().map(&field));
    copy(room, packet.updates().map(&field));
    Ok(())
}

/// Gives back the room that is left.
#[inline]
fn copy<T>(
    room: &mut [MaybeUninit<T>],
    values: impl ExactSizeIterator<Item = T>,
) -> &mut [MaybeUninit<T>] {
    let (filled, left) = room.split_at_mut(values.len());
    for (place, value) in filled.iter_mut().zip(values) {
        place.write(value);
    }
    left
}

/// Fills a `wc_items` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_items_init(items: *mut wc_items, size: usize) -> wc_status {
    init(items, size)
}

/// Lists a packet for each witness that is sent anything. Their order is the same on any number of
/// threads, but changes from tick to tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_packets(
    output: Option<&wc_tick_output>,
    packets: *mut wc_packet,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        Array::of_records(packets, size, capacity, count)?.fill(output.packets().map(Into::into))
    })
}

/// Copies the items of `packet_count` packets from index `first_packet` on, one packet after the
/// other, and counts them. Threads can each take a range. Runs of a few thousand items are fastest,
/// since they stay in the cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_items(
    output: Option<&wc_tick_output>,
    first_packet: usize,
    packet_count: usize,
    items: *const wc_items,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        let (items, count) = (read(items)?, need(count, "count")?);
        let mut end = 0;
        for packet in packet_range(output, first_packet, packet_count)? {
            let start = end;
            end += entity_count(&packet);
            if end <= items.capacity {
                copy_column(items.keys, start, &packet, Item::key)?;
                copy_column(items.entities, start, &packet, |item| item.entity().to_bits())?;
                copy_column(items.details, start, &packet, Item::detail)?;
                copy_column(items.baselines, start, &packet, |item| {
                    item.baseline().unwrap_or(WC_NO_BASELINE)
                })?;
                copy_column(items.own, start, &packet, |item| item.is_own().into())?;
                copy_column(items.retained, start, &packet, |item| item.is_retained().into())?;
            }
        }
        *count = end;
        Failure::unless_fits(end, items.capacity)
    })
}
