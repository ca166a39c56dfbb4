//! One-off things that happen at a place: emitting them, and reading them from packets.

use worldcell::{EventItem, GameEvent};

use super::{entity_id, packet_range};
use crate::abi::{Array, Record, Settings, call, init, read, slice, wc_status};
use crate::{wc_bool, wc_entity_id, wc_tick_output, wc_vec3, wc_world};

/// A shot, a shout or any other one-off thing. It reaches each witness that shares a layer with it,
/// and whose entity or one of whose viewpoints is within its radius in the next tick.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_game_event {
    /// The size of this struct, which `wc_game_event_init` sets.
    pub size: u32,
    /// How far it reaches. Default 100.
    pub radius: f32,
    /// The host's own number for it. Default 0.
    pub id: u64,
    /// The entity that it happens to. A witness that this is hidden from does not get it. Default
    /// 0: it happens at `point`.
    pub entity: wc_entity_id,
    /// Where it happens, if it has no entity. Default: the origin.
    pub point: wc_vec3,
    /// The layers that it is in, one a bit. Default 1.
    pub layers: u32,
    /// Whether `bytes` is used. Default false: 16, plus its payload's length.
    pub has_bytes: wc_bool,
    /// Its size, which counts against budgets.
    pub bytes: u32,
    /// On an acknowledged link, repeats it until it is acknowledged or its time runs out. Default
    /// false.
    pub reliable: wc_bool,
    /// The ticks for which it may wait for budget, or be repeated. Default 64.
    pub lifetime_ticks: u32,
}

impl Record for wc_game_event {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_game_event {}

impl Default for wc_game_event {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            radius: 100.0,
            id: 0,
            entity: 0,
            point: wc_vec3::default(),
            layers: 1,
            has_bytes: 0,
            bytes: 0,
            reliable: 0,
            lifetime_ticks: 64,
        }
    }
}

impl From<wc_game_event> for GameEvent {
    fn from(settings: wc_game_event) -> Self {
        let event = match settings.entity {
            0 => Self::at(settings.point.into()),
            entity => Self::on(entity_id(entity)),
        };
        let event = event
            .radius(settings.radius)
            .id(settings.id)
            .layers(settings.layers)
            .reliable(settings.reliable != 0)
            .lifetime_ticks(settings.lifetime_ticks);
        if settings.has_bytes != 0 { event.bytes(settings.bytes) } else { event }
    }
}

/// One event in a packet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_event_item {
    /// The host's own number for it.
    pub id: u64,
    /// A number that no other event of the space has, and a repeat of this one does.
    pub serial: u64,
    /// What it was emitted with. It is lent until the output's next tick.
    pub payload: *const u8,
    /// Its length.
    pub length: usize,
    /// Its size, as it counts against the budget.
    pub bytes: u32,
    /// Always 0.
    pub reserved: u32,
}

impl Record for wc_event_item {}

impl From<EventItem<'_>> for wc_event_item {
    fn from(event: EventItem<'_>) -> Self {
        Self {
            id: event.id(),
            serial: event.serial(),
            payload: event.payload().as_ptr(),
            length: event.payload().len(),
            bytes: event.bytes(),
            reserved: 0,
        }
    }
}

/// Fills a `wc_game_event` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_game_event_init(event: *mut wc_game_event, size: usize) -> wc_status {
    init(event, size)
}

/// Has the next tick send an event to the witnesses in range, inside their budgets. The payload,
/// which may be empty, goes wherever the event does, into other cells too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_emit(
    world: Option<&mut wc_world>,
    event: *const wc_game_event,
    payload: *const u8,
    length: usize,
) -> wc_status {
    call(world, |world| {
        Ok(world.emit_with_payload(read(event)?.into(), slice(payload, length, "payload")?)?)
    })
}

/// Lists the events of `packet_count` packets from index `first_packet` on, one packet after the
/// other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_tick_output_events(
    output: Option<&wc_tick_output>,
    first_packet: usize,
    packet_count: usize,
    events: *mut wc_event_item,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        let array = Array::of_records(events, size, capacity, count)?;
        let packets = packet_range(output, first_packet, packet_count)?;
        array.fill(packets.flat_map(|packet| packet.events()).map(Into::into))
    })
}

#[cfg(test)]
#[test]
fn the_defaults_are_rusts() {
    assert_eq!(GameEvent::from(wc_game_event::default()), GameEvent::at([0.0; 3]));
}
