//! Cameras and scopes: further places that a witness sees from.

use bytemuck::cast_slice;
use worldcell::{EntityId, Viewpoint};

use super::{edit, entity_id, witness_id};
use crate::abi::{Record, Settings, Slot, call, init, read, slice, some, wc_status};
use crate::{wc_bool, wc_entity_id, wc_vec3, wc_witness_id, wc_world};

/// Another place that a witness sees from, such as a camera or a scope. It feeds the witness's one
/// view, with its hysteresis, height scale and layers.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_viewpoint {
    /// The size of this struct, which `wc_viewpoint_init` sets.
    pub size: u32,
    /// The distance at which entities come into view. Default 100.
    pub radius: f32,
    /// The entity that it follows, until that despawns. Default 0: it is at `point`.
    pub entity: wc_entity_id,
    /// Where it is, if it has no entity. Default: the origin.
    pub point: wc_vec3,
    /// Sends what it sees this many times as often. Default 1.
    pub boost: f32,
    /// Whether `direction` is used. Default false: it sees all round.
    pub has_direction: wc_bool,
    /// Narrows it to a cone along this direction, of any length.
    pub direction: wc_vec3,
    /// The cone's whole opening angle. Default 90.
    pub degrees: f32,
    /// How many degrees outside the cone an entity stays in view. Default 5.
    pub cone_hysteresis: f32,
}

impl Record for wc_viewpoint {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_viewpoint {}

impl Default for wc_viewpoint {
    fn default() -> Self {
        Viewpoint::at([0.0; 3]).into()
    }
}

impl From<Viewpoint> for wc_viewpoint {
    fn from(viewpoint: Viewpoint) -> Self {
        let (direction, degrees) = viewpoint.cone.unwrap_or(([0.0; 3], 90.0));
        Self {
            size: size_of::<Self>() as u32,
            radius: viewpoint.radius,
            entity: viewpoint.entity.map_or(0, EntityId::to_bits),
            point: viewpoint.point.into(),
            boost: viewpoint.boost,
            has_direction: viewpoint.cone.is_some().into(),
            direction: direction.into(),
            degrees,
            cone_hysteresis: viewpoint.cone_hysteresis,
        }
    }
}

impl From<wc_viewpoint> for Viewpoint {
    fn from(settings: wc_viewpoint) -> Self {
        let place = match settings.entity {
            0 => Self::at(settings.point.into()),
            entity => Self::on(entity_id(entity)),
        };
        let sphere = place
            .radius(settings.radius)
            .boost(settings.boost)
            .cone_hysteresis(settings.cone_hysteresis);
        if settings.has_direction != 0 {
            sphere.cone(settings.direction.into(), settings.degrees)
        } else {
            sphere
        }
    }
}

/// Fills a `wc_viewpoint` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_viewpoint_init(viewpoint: *mut wc_viewpoint, size: usize) -> wc_status {
    init(viewpoint, size)
}

/// Sets a witness's viewpoint at an index below `WC_MAX_VIEWPOINTS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_set_viewpoint(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    index: usize,
    viewpoint: *const wc_viewpoint,
) -> wc_status {
    call(world, |world| {
        Ok(world.set_viewpoint(witness_id(witness), index, Some(read(viewpoint)?.into()))?)
    })
}

/// Clears a witness's viewpoint at an index.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_unset_viewpoint(
    world: Option<&mut wc_world>,
    witness: wc_witness_id,
    index: usize,
) -> wc_status {
    edit(world, |world| world.set_viewpoint(witness_id(witness), index, None))
}

/// A witness's viewpoint at an index, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_viewpoint(
    world: Option<&wc_world>,
    witness: wc_witness_id,
    index: usize,
    viewpoint: *mut wc_viewpoint,
    size: usize,
) -> wc_status {
    call(world, |world| {
        let slot = Slot::new(viewpoint, size)?;
        let found = some(world.viewpoint(witness_id(witness), index)?)?;
        slot.put(wc_viewpoint { size: size as u32, ..found.into() })
    })
}

/// Turns the cone that each of `count` witnesses has at one index, or none if any of the input is
/// bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_set_viewpoint_directions(
    world: Option<&mut wc_world>,
    index: usize,
    witnesses: *const wc_witness_id,
    directions: *const wc_vec3,
    count: usize,
) -> wc_status {
    call(world, |world| {
        let witnesses = cast_slice(slice(witnesses, count, "witnesses")?);
        let directions = cast_slice(slice(directions, count, "directions")?);
        Ok(world.set_viewpoint_directions(index, witnesses, directions)?)
    })
}

/// Moves the viewpoint that each of `count` witnesses has at one index to a point, or none if any
/// of the input is bad. One that was on an entity no longer is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_set_viewpoint_points(
    world: Option<&mut wc_world>,
    index: usize,
    witnesses: *const wc_witness_id,
    points: *const wc_vec3,
    count: usize,
) -> wc_status {
    call(world, |world| {
        let witnesses = cast_slice(slice(witnesses, count, "witnesses")?);
        let points = cast_slice(slice(points, count, "points")?);
        Ok(world.set_viewpoint_points(index, witnesses, points)?)
    })
}
