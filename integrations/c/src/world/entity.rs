//! Entities.

use worldcell::{Entity, EntityId};

use super::{curve_id, edit, entity_id};
use crate::abi::{Array, Record, Settings, ask, call, init, need, read, slice, some, wc_status};
use crate::{
    WC_NO_CURVE, wc_anchor, wc_anchor_id, wc_bool, wc_cell_id, wc_curve_id, wc_entity_id, wc_world,
};

/// An entity to spawn.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_entity {
    /// The size of this struct, which `wc_entity_init` sets.
    pub size: u32,
    /// Whether `key` is used. Default false: the world makes up one whose top bit is set.
    pub has_key: wc_bool,
    /// The host's own name for it, which stays with it across cells.
    pub key: u64,
    /// Its position on x. Default 0.
    pub x: f32,
    /// Its position on y. Default 0.
    pub y: f32,
    /// The size of an update of it. Default 24.
    pub update_bytes: u32,
    /// The size of its full state, which an enter carries. Default 64.
    pub enter_bytes: u32,
    /// The part of one process that it keeps busy. Default 0.
    pub load: f32,
    /// The layers that it is in, one a bit. Default 1.
    pub layers: u32,
    /// Its kind, for `wc_world_set_kind_curve`. Default 0.
    pub kind: u16,
    /// A curve of its own, in place of its kind's. Default `WC_NO_CURVE`.
    pub curve: wc_curve_id,
    /// Leave it as it is.
    pub reserved: u32,
}

impl Record for wc_entity {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_entity {}

impl Default for wc_entity {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            has_key: 0,
            key: 0,
            x: 0.0,
            y: 0.0,
            update_bytes: 24,
            enter_bytes: 64,
            load: 0.0,
            layers: 1,
            kind: 0,
            curve: WC_NO_CURVE,
            reserved: 0,
        }
    }
}

impl From<wc_entity> for Entity {
    fn from(settings: wc_entity) -> Self {
        let entity = Self::at(settings.x, settings.y)
            .update_bytes(settings.update_bytes)
            .enter_bytes(settings.enter_bytes)
            .load(settings.load)
            .layers(settings.layers)
            .kind(settings.kind);
        let entity = if settings.has_key != 0 { entity.key(settings.key) } else { entity };
        curve_id(settings.curve).map_or(entity, |curve| entity.curve(curve))
    }
}

/// Fills a `wc_entity` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_entity_init(entity: *mut wc_entity, size: usize) -> wc_status {
    init(entity, size)
}

/// Adds an entity. Witnesses can see it from the next tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_spawn(
    world: Option<&mut wc_world>,
    entity: *const wc_entity,
    id: Option<&mut wc_entity_id>,
) -> wc_status {
    ask(world, id, |world| Ok(world.spawn(read(entity)?.into())?.to_bits()))
}

/// Removes an entity, with its witness and its anchor. Its children stay, without a parent.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_despawn(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
) -> wc_status {
    edit(world, |world| world.despawn(entity_id(entity)))
}

/// Moves an entity. It counts as changed if the position differs.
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
        let entities = bytemuck::cast_slice(slice(entities, count, "entities")?);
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

/// Says that something other than the position has changed, so witnesses need an update.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_mark_changed(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
) -> wc_status {
    edit(world, |world| world.mark_changed(entity_id(entity)))
}

/// Sets the size of an entity's updates.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_update_bytes(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    bytes: u32,
) -> wc_status {
    edit(world, |world| world.set_update_bytes(entity_id(entity), bytes))
}

/// Sets the size of an entity's enters.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_enter_bytes(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    bytes: u32,
) -> wc_status {
    edit(world, |world| world.set_enter_bytes(entity_id(entity), bytes))
}

/// Sets the part of one process that an entity keeps busy.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_load(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    load: f32,
) -> wc_status {
    edit(world, |world| world.set_load(entity_id(entity), load))
}

/// Keeps the chunks around an entity loaded until it despawns. The anchor's position is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_add_anchor(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    anchor: *const wc_anchor,
    id: Option<&mut wc_anchor_id>,
) -> wc_status {
    ask(world, id, |world| Ok(world.add_anchor(entity_id(entity), read(anchor)?.into())?.to_bits()))
}

/// The number of entities, ghosts included.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_entity_count(
    world: Option<&wc_world>,
    count: Option<&mut usize>,
) -> wc_status {
    ask(world, count, |world| Ok(world.entity_count()))
}

/// Lists every entity, ghosts included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_entities(
    world: Option<&wc_world>,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(world, |world| {
        Array::new(entities, capacity, count)?.fill(world.entities().map(EntityId::to_bits))
    })
}

/// Whether a handle names a live entity.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_contains(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    contains: Option<&mut wc_bool>,
) -> wc_status {
    ask(world, contains, |world| Ok(world.contains(entity_id(entity)).into()))
}

/// The entity that has this key, or `WC_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_entity_by_key(
    world: Option<&wc_world>,
    key: u64,
    entity: Option<&mut wc_entity_id>,
) -> wc_status {
    ask(world, entity, |world| some(world.entity_by_key(key).map(EntityId::to_bits)))
}

/// An entity's key.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_key(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    key: Option<&mut u64>,
) -> wc_status {
    ask(world, key, |world| Ok(world.key(entity_id(entity))?))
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

/// The cell that an entity belongs to, in a world that has a `partition`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_cell_of(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    cell: Option<&mut wc_cell_id>,
) -> wc_status {
    ask(world, cell, |world| Ok(world.cell_of(entity_id(entity))?.0))
}

#[cfg(test)]
#[test]
fn the_defaults_are_rusts() {
    assert_eq!(Entity::from(wc_entity::default()), Entity::at(0.0, 0.0));
}
