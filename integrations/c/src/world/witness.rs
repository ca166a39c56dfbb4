//! Witnesses, and what the host reports about their packets.

use std::mem::offset_of;

use worldcell::{Delivery, Witness, WitnessId};

use super::{edit, entity_id, packet_range, witness_id};
use crate::abi::{
    Array, Failure, Outcome, Record, Settings, ask, call, init, open, read, some, wc_status,
};
use crate::{wc_bool, wc_entity_id, wc_tick_output, wc_witness_id, wc_world};

/// In place of a longest wait, where there is none.
pub const WC_NO_LONGEST_WAIT: u32 = 0xFFFF_FFFF;
/// In place of a cap on a view, where there is none.
pub const WC_NO_MAX_ENTITIES: u32 = 0xFFFF_FFFF;

/// Whether a witness's packets can be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_delivery {
    /// Every packet arrives, in order.
    Reliable = 0,
    /// The host reports each packet as acknowledged or lost, and what was lost is sent again.
    Acknowledged = 1,
}

/// One client's viewpoint, to add to a world.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_witness {
    /// The size of this struct, which `wc_witness_init` sets.
    pub size: u32,
    /// A `wc_delivery`. Default `WC_DELIVERY_RELIABLE`.
    pub delivery: u32,
    /// The entity that it sees from, which can have only one. It has no default.
    pub entity: wc_entity_id,
    /// The distance at which entities come into view. Default 100.
    pub radius: f32,
    /// How far beyond the radius an entity stays in view. Default 0.
    pub hysteresis: f32,
    /// The most bytes in one tick's packet. Default 1,200.
    pub budget_bytes: u32,
    /// The layers that it sees, one a bit. Default: all.
    pub layers: u32,
    /// An enter or a change that has waited this long goes ahead of all others. Default
    /// `WC_NO_LONGEST_WAIT`.
    pub longest_wait_ticks: u32,
    /// Leave it as it is.
    pub reserved: u32,
    /// What a difference in height is multiplied by in every distance. Default 1.
    pub height_scale: f32,
    /// Has it see its own entity, which counts as coincident and is marked in packets. Default false.
    pub sees_own_entity: wc_bool,
    /// The most entities in its view. Its own attached family comes first, then what it sees at any
    /// distance, then the rest by distance over boost. Default `WC_NO_MAX_ENTITIES`.
    pub max_entities: u32,
    /// The most retained entities that its client keeps out of view. Default 4,096.
    pub max_retained: u32,
    /// On an acknowledged link, sends an entity's updates before its enter is acknowledged. The
    /// client must ignore one whose entity it lacks. Default false.
    pub early_updates: wc_bool,
    /// Keeps its pairs' baselines through a handoff. The host must then bring the states that they
    /// name along. Default false.
    pub keeps_baselines: wc_bool,
}

impl Record for wc_witness {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, height_scale)];
}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_witness {}

impl Default for wc_witness {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            delivery: wc_delivery::Reliable as u32,
            entity: 0,
            radius: 100.0,
            hysteresis: 0.0,
            budget_bytes: 1200,
            layers: u32::MAX,
            longest_wait_ticks: WC_NO_LONGEST_WAIT,
            reserved: 0,
            height_scale: 1.0,
            sees_own_entity: 0,
            max_entities: WC_NO_MAX_ENTITIES,
            max_retained: 4096,
            early_updates: 0,
            keeps_baselines: 0,
        }
    }
}

impl wc_witness {
    pub(crate) fn build(self) -> Outcome<Witness> {
        let delivery = match self.delivery {
            0 => Delivery::Reliable,
            1 => Delivery::Acknowledged,
            other => return Err(Failure::bad_enum("wc_delivery", other)),
        };
        let witness = Witness::on(entity_id(self.entity))
            .radius(self.radius)
            .hysteresis(self.hysteresis)
            .budget_bytes(self.budget_bytes)
            .layers(self.layers)
            .delivery(delivery)
            .height_scale(self.height_scale)
            .sees_own_entity(self.sees_own_entity != 0)
            .max_retained(self.max_retained)
            .early_updates(self.early_updates != 0)
            .keeps_baselines(self.keeps_baselines != 0);
        let witness = cap(self.max_entities).map_or(witness, |count| witness.max_entities(count));
        Ok(longest_wait(self.longest_wait_ticks)
            .map_or(witness, |ticks| witness.longest_wait_ticks(ticks)))
    }
}

fn cap(count: u32) -> Option<u32> {
    (count != WC_NO_MAX_ENTITIES).then_some(count)
}

fn longest_wait(ticks: u32) -> Option<u32> {
    (ticks != WC_NO_LONGEST_WAIT).then_some(ticks)
}

/// Fills a `wc_witness` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_witness_init(witness: *mut wc_witness, size: usize) -> wc_status {
    init(witness, size)
}

/// Adds a witness. Its view fills from the next tick on, nearest entities first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_add_witness(
    world: Option<&mut wc_world>,
    witness: *const wc_witness,
    id: Option<&mut wc_witness_id>,
) -> wc_status {
    ask(world, id, |world| Ok(world.add_witness(read(witness)?.build()?)?.to_bits()))
}

/// Removes a witness, and leaves its entity. Its client is sent nothing more.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_remove_witness(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
) -> wc_status {
    edit(world, |world| world.remove_witness(witness_id(witness)))
}

/// Puts a witness on another entity, for a respawn or a possession. It keeps its view, its rules
/// and its packet numbers. Move it before despawning the old entity.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_move_witness(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    entity: wc_entity_id,
) -> wc_status {
    edit(world, |world| world.move_witness(witness_id(witness), entity_id(entity)))
}

/// Sets the distance at which entities come into a witness's view.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_radius(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    radius: f32,
) -> wc_status {
    edit(world, |world| world.set_radius(witness_id(witness), radius))
}

/// Sets how far beyond its radius a witness keeps entities in view.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_hysteresis(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    hysteresis: f32,
) -> wc_status {
    edit(world, |world| world.set_hysteresis(witness_id(witness), hysteresis))
}

/// Sets the most bytes in one of a witness's packets.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_budget_bytes(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    budget_bytes: u32,
) -> wc_status {
    edit(world, |world| world.set_budget_bytes(witness_id(witness), budget_bytes))
}

/// Sets a witness's longest wait, or lifts it with `WC_NO_LONGEST_WAIT`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_longest_wait_ticks(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    ticks: u32,
) -> wc_status {
    edit(world, |world| world.set_longest_wait_ticks(witness_id(witness), longest_wait(ticks)))
}

/// Sets what a difference in height is multiplied by in a witness's distances.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_height_scale(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    scale: f32,
) -> wc_status {
    edit(world, |world| world.set_height_scale(witness_id(witness), scale))
}

/// Sets whether a witness sees its own entity.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_sees_own_entity(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    sees: wc_bool,
) -> wc_status {
    edit(world, |world| world.set_sees_own_entity(witness_id(witness), sees != 0))
}

/// Sets the cap on a witness's view, or lifts it with `WC_NO_MAX_ENTITIES`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_max_entities(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    max_entities: u32,
) -> wc_status {
    edit(world, |world| world.set_max_entities(witness_id(witness), cap(max_entities)))
}

/// Sets how many entities a witness's client may retain.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_max_retained(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    max_retained: u32,
) -> wc_status {
    edit(world, |world| world.set_max_retained(witness_id(witness), max_retained))
}

/// The most bytes in one of a witness's packets.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_budget_bytes(
    world: Option<&wc_world>,
    witness: wc_witness_id,
    budget_bytes: Option<&mut u32>,
) -> wc_status {
    ask(world, budget_bytes, |world| Ok(world.budget_bytes(witness_id(witness))?))
}

/// The number of witnesses.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_witness_count(
    world: Option<&wc_world>,
    count: Option<&mut usize>,
) -> wc_status {
    ask(world, count, |world| Ok(world.witness_count()))
}

/// Lists every witness.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_witnesses(
    world: Option<&wc_world>,
    witnesses: *mut wc_witness_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(world, |world| {
        Array::new(witnesses, capacity, count)?.fill(world.witnesses().map(WitnessId::to_bits))
    })
}

/// The witness on an entity, or `WC_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_witness_of(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    witness: Option<&mut wc_witness_id>,
) -> wc_status {
    ask(world, witness, |world| some(world.witness_of(entity_id(entity))?.map(WitnessId::to_bits)))
}

/// The entity that a witness sees from.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_entity_of(
    world: Option<&wc_world>,
    witness: wc_witness_id,
    entity: Option<&mut wc_entity_id>,
) -> wc_status {
    ask(world, entity, |world| Ok(world.entity_of(witness_id(witness))?.to_bits()))
}

/// Says that only the first `items` of the packet at an index were sent, counting its events last.
/// The rest keep their places for the next tick. Call it at most once a packet, before that tick, or
/// not at all if all were sent.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_report_sent(
    world: Option<&mut wc_world>,
    output: Option<&wc_tick_output>,
    packet_index: usize,
    items: usize,
) -> wc_status {
    call(world, |world| {
        let mut packet = packet_range(open(output)?, packet_index, 1)?;
        Ok(packet.try_for_each(|packet| world.report_sent(&packet, items))?)
    })
}

/// Says that a client has received and applied a packet. Late and repeated answers are harmless.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_acknowledge(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    packet_number: u64,
) -> wc_status {
    edit(world, |world| world.acknowledge(witness_id(witness), packet_number))
}

/// Takes an answer as games send it: the newest packet that the client has applied, and in bit `n`
/// of `earlier` whether it applied the one `n + 1` before. A clear bit marks a loss.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_acknowledge_window(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    newest: u64,
    earlier: u32,
) -> wc_status {
    edit(world, |world| world.acknowledge_window(witness_id(witness), newest, earlier))
}

/// Says that a packet did not arrive, so that its items are sent again before the timeout.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_report_lost(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    packet_number: u64,
) -> wc_status {
    edit(world, |world| world.report_lost(witness_id(witness), packet_number))
}

/// Starts a witness again, in a new session, for a client that has reconnected and knows nothing.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_reset_witness(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
) -> wc_status {
    edit(world, |world| world.reset_witness(witness_id(witness)))
}

#[cfg(test)]
#[test]
fn the_defaults_are_rusts() {
    assert_eq!(wc_witness::default().build().unwrap(), Witness::on(entity_id(0)));
}
