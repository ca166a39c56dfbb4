//! Where entities are, and how they move.

use super::{edit, entity_id, entity_ids};
use crate::abi::{ask, call, need, slice, wc_status};
use crate::{wc_entity_id, wc_vec3, wc_world};

/// Moves an entity on the ground plane. It counts as changed if the position differs.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_position(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    x: f32,
    y: f32,
) -> wc_status {
    edit(world, |world| world.set_position(entity_id(entity), x, y))
}

/// Moves `count` entities, or none if any of the input is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_set_positions(
    world: Option<&mut wc_world>,
    entities: *const wc_entity_id,
    xs: *const f32,
    ys: *const f32,
    count: usize,
) -> wc_status {
    call(world, |world| {
        let entities = entity_ids(entities, count)?;
        let (xs, ys) = (slice(xs, count, "xs")?, slice(ys, count, "ys")?);
        Ok(world.set_positions(entities, xs, ys)?)
    })
}

/// Moves an entity without its having travelled, so its anchor prefetches nothing.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_teleport(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    x: f32,
    y: f32,
) -> wc_status {
    edit(world, |world| world.teleport(entity_id(entity), x, y))
}

/// Sets an entity's height. It counts as changed if that differs.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_height(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    height: f32,
) -> wc_status {
    edit(world, |world| world.set_height(entity_id(entity), height))
}

/// Sets the heights of `count` entities, or of none if any of the input is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_set_heights(
    world: Option<&mut wc_world>,
    entities: *const wc_entity_id,
    heights: *const f32,
    count: usize,
) -> wc_status {
    call(world, |world| {
        Ok(world.set_heights(entity_ids(entities, count)?, slice(heights, count, "heights")?)?)
    })
}

/// Sets the velocities, in units a tick, that clients extrapolate with under a `wc_curve` that has
/// a precision. They move nothing here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_set_velocities(
    world: Option<&mut wc_world>,
    entities: *const wc_entity_id,
    velocities: *const wc_vec3,
    count: usize,
) -> wc_status {
    call(world, |world| {
        let velocities = bytemuck::cast_slice(slice(velocities, count, "velocities")?);
        Ok(world.set_velocities(entity_ids(entities, count)?, velocities)?)
    })
}

/// An entity's position.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_position(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    x: Option<&mut f32>,
    y: Option<&mut f32>,
) -> wc_status {
    call(world, |world| {
        let (x, y) = (need(x, "x")?, need(y, "y")?);
        (*x, *y) = world.position(entity_id(entity))?;
        Ok(())
    })
}

/// An entity's height.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_height(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    height: Option<&mut f32>,
) -> wc_status {
    ask(world, height, |world| Ok(world.height(entity_id(entity))?))
}

/// An entity's velocity.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_velocity(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    velocity: Option<&mut wc_vec3>,
) -> wc_status {
    ask(world, velocity, |world| Ok(world.velocity(entity_id(entity))?.into()))
}
