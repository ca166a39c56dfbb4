//! Entities.

use std::mem::offset_of;

use worldcell::{Entity, EntityId};

use super::{curve_id, edit, entity_id, entity_ids};
use crate::abi::{Array, Record, Settings, ask, call, init, read, some, wc_status};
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
    /// Its height above the ground plane. Default 0.
    pub height: f32,
    /// Layers of which a witness needs all, as for stealth. Default 0.
    pub required_layers: u32,
    /// Whether `range` is used. Default false: it has its kind's range, or none.
    pub has_range: wc_bool,
    /// The farthest from which it enters by distance.
    pub range: f32,
    /// Adds to every witness's radius, for this entity alone. Default 0.
    pub appeal_radius: f32,
    /// Has clients keep their copies when it goes out of view. If it has not changed meanwhile, it
    /// comes back for a few bytes. Default false.
    pub retained: wc_bool,
}

impl Record for wc_entity {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, height)];
}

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
            height: 0.0,
            required_layers: 0,
            has_range: 0,
            range: 0.0,
            appeal_radius: 0.0,
            retained: 0,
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
            .kind(settings.kind)
            .height(settings.height)
            .required_layers(settings.required_layers)
            .appeal_radius(settings.appeal_radius)
            .retained(settings.retained != 0);
        let entity = if settings.has_range != 0 { entity.range(settings.range) } else { entity };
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

/// Says that something other than the position has changed, so witnesses need an update.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_mark_changed(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
) -> wc_status {
    edit(world, |world| world.mark_changed(entity_id(entity)))
}

/// Marks `count` entities as changed, or none if any handle is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_mark_all_changed(
    world: Option<&mut wc_world>,
    entities: *const wc_entity_id,
    count: usize,
) -> wc_status {
    call(world, |world| Ok(world.mark_all_changed(entity_ids(entities, count)?)?))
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

/// Sets an entity's sizes at a coarser detail level, from 1 to 3. A level without sizes has those
/// of the level before.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_detail_bytes(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    level: u8,
    update_bytes: u32,
    enter_bytes: u32,
) -> wc_status {
    edit(world, |world| {
        world.set_detail_bytes(entity_id(entity), level, Some((update_bytes, enter_bytes)))
    })
}

/// Undoes `wc_world_set_detail_bytes` for one level.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_unset_detail_bytes(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    level: u8,
) -> wc_status {
    edit(world, |world| world.set_detail_bytes(entity_id(entity), level, None))
}

/// Sets whether clients keep their copies of an entity when it goes out of view.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_retained(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    retained: wc_bool,
) -> wc_status {
    edit(world, |world| world.set_retained(entity_id(entity), retained != 0))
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

/// The anchor on an entity, or `WC_NONE`. After a handoff it has a new id.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_anchor_of(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    anchor: Option<&mut wc_anchor_id>,
) -> wc_status {
    ask(world, anchor, |world| Ok(some(world.anchor_of(entity_id(entity))?)?.to_bits()))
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
