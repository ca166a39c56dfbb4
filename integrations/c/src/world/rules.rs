//! What decides, besides distance, who sees an entity and how often it is sent.

use std::ffi::c_char;

use worldcell::{CurveId, EntityId, GroupId, PairVisibility};

use super::{curve_id, edit, entity_id, entity_ids, witness_id};
use crate::abi::{Failure, ask, call, read, some, text, wc_status};
use crate::{wc_bool, wc_curve, wc_curve_id, wc_entity_id, wc_witness_id, wc_world};

/// How one witness's sight of one entity departs from the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_pair_visibility {
    /// The ordinary rules decide.
    Normal = 0,
    /// It is seen at any distance and in any layer, provided that its parent is seen.
    Always = 1,
    /// It is not seen, whatever other reason there is.
    Hidden = 2,
}

/// Makes an entity visible at any distance to every witness of its layers.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_always_visible(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    always: wc_bool,
) -> wc_status {
    edit(world, |world| world.set_always_visible(entity_id(entity), always != 0))
}

/// Adds to every witness's radius, for this entity alone, so that large things show from afar.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_appeal_radius(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    radius: f32,
) -> wc_status {
    edit(world, |world| world.set_appeal_radius(entity_id(entity), radius))
}

/// Sets the farthest from which an entity enters by distance, or with null gives it its kind's.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_range(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    range: Option<&f32>,
) -> wc_status {
    edit(world, |world| world.set_range(entity_id(entity), range.copied()))
}

/// Sets the range of every entity of a kind, now and later, that has none of its own, or clears it
/// with null. All cells of a space must do the same.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_kind_range(
    world: Option<&mut wc_world>,
    kind: u16,
    range: Option<&f32>,
) -> wc_status {
    edit(world, |world| world.set_kind_range(kind, range.copied()))
}

/// Makes an entity visible at any distance to a group, which exists as soon as it is named.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_visible_to_group(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    group: u64,
    visible: wc_bool,
) -> wc_status {
    edit(world, |world| world.set_visible_to_group(entity_id(entity), GroupId(group), visible != 0))
}

/// Puts a witness in a group, or takes it out.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_group_member(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    group: u64,
    member: wc_bool,
) -> wc_status {
    edit(world, |world| world.set_group_member(witness_id(witness), GroupId(group), member != 0))
}

/// Sets the layers that an entity is in, one a bit.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_layers(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    layers: u32,
) -> wc_status {
    edit(world, |world| world.set_layers(entity_id(entity), layers))
}

/// Sets the layers of which a witness needs all to see an entity.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_required_layers(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    layers: u32,
) -> wc_status {
    edit(world, |world| world.set_required_layers(entity_id(entity), layers))
}

/// Sets the layers that a witness sees. It sees an entity only if they share one.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_witness_layers(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    layers: u32,
) -> wc_status {
    edit(world, |world| world.set_witness_layers(witness_id(witness), layers))
}

/// Sets a pair's `wc_pair_visibility`, until the entity despawns.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_pair_visibility(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    entity: wc_entity_id,
    visibility: u32,
) -> wc_status {
    call(world, |world| {
        let visibility = match visibility {
            0 => PairVisibility::Normal,
            1 => PairVisibility::Always,
            2 => PairVisibility::Hidden,
            other => return Err(Failure::bad_enum("wc_pair_visibility", other)),
        };
        Ok(world.set_pair_visibility(witness_id(witness), entity_id(entity), visibility)?)
    })
}

/// Uses the scheduler alone: from the next tick, the witness sees exactly these entities, at any
/// distance and in any layer. Distance still sets priority and detail, and pair visibility, parents
/// and the cap on pairs still apply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_set_view(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    entities: *const wc_entity_id,
    count: usize,
) -> wc_status {
    call(
        world,
        |world| Ok(world.set_view(witness_id(witness), Some(entity_ids(entities, count)?))?),
    )
}

/// Undoes `wc_world_set_view`, so that the world decides what the witness sees.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_unset_view(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
) -> wc_status {
    edit(world, |world| world.set_view(witness_id(witness), None))
}

/// Sets an entity's parent, or clears it with 0. A child is seen only while its parent is. This
/// ends an attachment.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_parent(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    parent: wc_entity_id,
) -> wc_status {
    edit(world, |world| {
        world.set_parent(entity_id(entity), (parent != 0).then(|| entity_id(parent)))
    })
}

/// Makes an entity the child of another, and more: an attached family is seen as one, and changes
/// cells together.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_attach(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    parent: wc_entity_id,
) -> wc_status {
    edit(world, |world| world.attach(entity_id(entity), entity_id(parent)))
}

/// Whether an entity is attached to its parent.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_is_attached(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    attached: Option<&mut wc_bool>,
) -> wc_status {
    ask(world, attached, |world| Ok(world.is_attached(entity_id(entity))?.into()))
}

/// An entity's parent, or `WC_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_parent(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    parent: Option<&mut wc_entity_id>,
) -> wc_status {
    ask(world, parent, |world| some(world.parent(entity_id(entity))?.map(EntityId::to_bits)))
}

/// Adds a curve under a new name. All cells of a space must add the same curves in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_add_curve(
    world: Option<&mut wc_world>,
    name: *const c_char,
    curve: *const wc_curve,
    id: Option<&mut wc_curve_id>,
) -> wc_status {
    ask(world, id, |world| Ok(world.add_curve(text(name, "name")?, read(curve)?.build()?)?.0))
}

/// The curve that has this name, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_curve_by_name(
    world: Option<&wc_world>,
    name: *const c_char,
    id: Option<&mut wc_curve_id>,
) -> wc_status {
    ask(world, id, |world| Ok(some(world.curve_by_name(text(name, "name")?))?.0))
}

/// Sets the curve of every entity of a kind, now and later, that has none of its own.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_kind_curve(
    world: Option<&mut wc_world>,
    kind: u16,
    curve: wc_curve_id,
) -> wc_status {
    edit(world, |world| world.set_kind_curve(kind, CurveId(curve)))
}

/// Sets an entity's own curve, or clears it with `WC_NO_CURVE`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_curve(
    world: Option<&mut wc_world>,
    entity: wc_entity_id,
    curve: wc_curve_id,
) -> wc_status {
    edit(world, |world| world.set_curve(entity_id(entity), curve_id(curve)))
}

/// Sets one pair's curve until the entity despawns, or clears it with `WC_NO_CURVE`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_pair_curve(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    entity: wc_entity_id,
    curve: wc_curve_id,
) -> wc_status {
    edit(world, |world| {
        world.set_pair_curve(witness_id(witness), entity_id(entity), curve_id(curve))
    })
}

/// Sends one pair this many times as often, until the entity despawns; 1 is no boost.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_set_pair_boost(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    entity: wc_entity_id,
    boost: f32,
) -> wc_status {
    edit(world, |world| world.set_pair_boost(witness_id(witness), entity_id(entity), boost))
}
