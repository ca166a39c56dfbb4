//! Worlds: making them and ticking them.

mod config;
mod entity;
mod event;
mod explain;
mod inbox;
mod motion;
mod output;
mod packet;
mod queries;
mod rules;
mod viewpoint;
mod witness;

use std::time::Duration;

pub use config::*;
pub use entity::*;
pub use event::*;
pub use explain::*;
pub use inbox::*;
pub use motion::*;
pub use output::*;
pub use packet::*;
pub use queries::*;
pub use rules::*;
pub use viewpoint::*;
pub use witness::*;
use worldcell::{EntityId, TickOutput, WitnessId, World};

use crate::abi::{
    Failure, Outcome, ask, call, create, free, is_lent, lend, open, read, slice, wc_status,
};
use crate::{wc_controller, wc_entity_id, wc_streamer, wc_tick_output, wc_witness_id, wc_world};

#[inline]
pub(crate) fn entity_id(entity: wc_entity_id) -> EntityId {
    EntityId::from_bits(entity)
}

/// The host's array of entities.
#[inline]
pub(crate) unsafe fn entity_ids<'a>(
    entities: *const wc_entity_id,
    count: usize,
) -> Outcome<&'a [EntityId]> {
    slice(entities, count, "entities").map(bytemuck::cast_slice)
}

#[inline]
pub(crate) fn witness_id(witness: wc_witness_id) -> WitnessId {
    WitnessId::from_bits(witness)
}

/// A call that changes a world and has no result.
#[inline]
fn edit(
    world: Option<&mut wc_world>,
    body: impl FnOnce(&mut World) -> worldcell::Result<()>,
) -> wc_status {
    call(world, |world| Ok(body(world)?))
}

/// Refuses to tick a world that a cell has lent.
pub(crate) fn check_alone(world: Option<&wc_world>) -> Outcome {
    if is_lent(world) {
        let cause = "a cell's world is ticked by wc_cell_begin_tick and wc_cell_finish_tick";
        return Err(Failure::new(wc_status::WC_ERROR_CONFLICT, cause));
    }
    Ok(())
}

/// A call that runs a tick, or half of one.
fn run(
    world: Option<&mut wc_world>,
    output: Option<&mut wc_tick_output>,
    body: impl FnOnce(&mut World, &mut TickOutput) -> worldcell::Result<()>,
) -> wc_status {
    let alone = check_alone(world.as_deref());
    call(world, |world| {
        alone?;
        Ok(body(world, open(output)?)?)
    })
}

/// Makes an empty world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_new(
    config: *const wc_config,
    world: Option<&mut *mut wc_world>,
) -> wc_status {
    create(world, || read(config)?.build())
}

/// Frees a world, with the streamer and the controller in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_free(world: Option<&mut wc_world>) -> wc_status {
    free(world)
}

/// Runs a whole tick, and replaces the contents of `output`. Time may stand still, but not go back.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_tick(
    world: Option<&mut wc_world>,
    now_ns: u64,
    output: Option<&mut wc_tick_output>,
) -> wc_status {
    run(world, output, |world, output| world.tick(Duration::from_nanos(now_ns), output))
}

/// The first half of a tick: drains the inbox, streams chunks and balances cells. Changes made
/// before the second half still reach clients in this tick.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_begin_tick(
    world: Option<&mut wc_world>,
    now_ns: u64,
    output: Option<&mut wc_tick_output>,
) -> wc_status {
    run(world, output, |world, output| world.begin_tick(Duration::from_nanos(now_ns), output))
}

/// The second half of a tick: finds who sees whom, and selects what to send.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_finish_tick(
    world: Option<&mut wc_world>,
    output: Option<&mut wc_tick_output>,
) -> wc_status {
    run(world, output, World::finish_tick)
}

/// The space that this world is.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_space(world: Option<&wc_world>, space: Option<&mut u32>) -> wc_status {
    ask(world, space, |world| Ok(world.space().0))
}

/// The number of the latest tick. The first is 1.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_tick_number(
    world: Option<&wc_world>,
    number: Option<&mut u64>,
) -> wc_status {
    ask(world, number, |world| Ok(world.tick_number()))
}

/// The bytes held for pair state, in use or spare.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_pair_memory_bytes(
    world: Option<&wc_world>,
    bytes: Option<&mut usize>,
) -> wc_status {
    ask(world, bytes, |world| Ok(world.pair_memory_bytes()))
}

/// Lends the world's streamer. The world ticks it.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_streamer(
    world: Option<&mut wc_world>,
    streamer: Option<&mut *mut wc_streamer>,
) -> wc_status {
    let lent = lend::<wc_streamer>(world.as_deref()).cast_mut();
    ask(world, streamer, |world| Ok(world.streamer().map(|_| lent)?))
}

/// Lends the world's controller. The world runs its rounds.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_controller(
    world: Option<&mut wc_world>,
    controller: Option<&mut *mut wc_controller>,
) -> wc_status {
    let lent = lend::<wc_controller>(world.as_deref()).cast_mut();
    ask(world, controller, |world| Ok(world.controller().map(|_| lent)?))
}
