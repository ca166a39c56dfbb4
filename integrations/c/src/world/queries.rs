//! Questions about what is where, and who sees it.

use std::cell::Cell;
use std::thread::LocalKey;

use bytemuck::Pod;
use worldcell::{EntityId, Volume, WitnessId, World};

use super::{entity_id, witness_id};
use crate::abi::{Array, call, wc_status};
use crate::{wc_entity_id, wc_vec3, wc_witness_id, wc_world};

thread_local! {
    // Many threads may ask one world at once, so each has its own room for an answer.
    static ENTITIES: Cell<Vec<EntityId>> = const { Cell::new(Vec::new()) };
    static WITNESSES: Cell<Vec<WitnessId>> = const { Cell::new(Vec::new()) };
}

/// Runs a search in this thread's room, and copies the handles that it finds to the host.
unsafe fn find<T: Pod>(
    world: Option<&wc_world>,
    room: &'static LocalKey<Cell<Vec<T>>>,
    (handles, capacity, count): (*mut u64, usize, Option<&mut usize>),
    search: impl FnOnce(&World, &mut Vec<T>) -> worldcell::Result<()>,
) -> wc_status {
    call(world, |world| {
        let array = Array::new(handles, capacity, count)?;
        // The room is gone once the thread is exiting. A new one then serves this call alone.
        let mut found = room.try_with(Cell::take).unwrap_or_default();
        search(world, &mut found)?;
        let filled = array.fill(bytemuck::cast_slice(&found).iter().copied());
        room.try_with(|room| room.set(found)).unwrap_or_default();
        filled
    })
}

/// Lists the entities in a witness's view, in no particular order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_view(
    world: Option<&wc_world>,
    witness: wc_witness_id,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(world, |world| {
        let view = world.view(witness_id(witness))?;
        Array::new(entities, capacity, count)?.fill(view.map(EntityId::to_bits))
    })
}

/// Lists the witnesses that have an entity in view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_viewers(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    witnesses: *mut wc_witness_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    find(world, &WITNESSES, (witnesses, capacity, count), |world, found| {
        world.find_viewers(entity_id(entity), found)
    })
}

/// Lists the entities in one of `layers` that are within a radius of a point, in no particular
/// order. It answers as of the last tick, so it may name one that has despawned since. Height is
/// not scaled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_find_in_sphere(
    world: Option<&wc_world>,
    centre: wc_vec3,
    radius: f32,
    layers: u32,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    let volume = Volume::sphere(centre.into(), radius);
    find(world, &ENTITIES, (entities, capacity, count), |world, found| {
        world.find_within(volume, layers, found)
    })
}

/// As `wc_world_find_in_sphere`, for a box along the axes between two corners.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_find_in_cuboid(
    world: Option<&wc_world>,
    min: wc_vec3,
    max: wc_vec3,
    layers: u32,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    let volume = Volume::cuboid(min.into(), max.into());
    find(world, &ENTITIES, (entities, capacity, count), |world, found| {
        world.find_within(volume, layers, found)
    })
}

/// As `wc_world_find_in_sphere`, for all within `range` of `apex` and within half of `degrees` of a
/// direction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_find_in_cone(
    world: Option<&wc_world>,
    apex: wc_vec3,
    direction: wc_vec3,
    degrees: f32,
    range: f32,
    layers: u32,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    let volume = Volume::cone(apex.into(), direction.into(), degrees, range);
    find(world, &ENTITIES, (entities, capacity, count), |world, found| {
        world.find_within(volume, layers, found)
    })
}

/// Lists the `most` entities in one of `layers` that are nearest to a point, nearest first, as of
/// the last tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_find_nearest(
    world: Option<&wc_world>,
    point: wc_vec3,
    most: usize,
    layers: u32,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    find(world, &ENTITIES, (entities, capacity, count), |world, found| {
        world.find_nearest(point.into(), most, layers, found)
    })
}
