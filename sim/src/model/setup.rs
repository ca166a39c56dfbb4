//! The settings of the model's world.

use worldcell::{Config, Curve, Result, World};

pub(super) const LEAVE_BYTES: u32 = 4;
pub(super) const RETURN_BYTES: u32 = 3;
pub(super) const ACK_TIMEOUT_TICKS: u32 = 24;
pub(super) const WINDOW: f32 = 5.0;
/// A budget that any view of the model fits in.
pub(super) const AMPLE_BYTES: u32 = 1 << 30;
pub(super) const KINDS: usize = 3;
pub(super) const DETAIL_EDGES: [f32; 3] = [10.0, 30.0, 31.0];
pub(super) const DETAIL_HYSTERESIS: f32 = 3.0;

// Curves by id. The default, from 1 to 5, is 0.
const STEEP: u8 = 1;
pub(super) const COINCIDENT: u8 = 2;
pub(super) const BY_ERROR: u8 = 3;
pub(super) const CURVES: u8 = 4;
pub(super) const PRECISION: f32 = 2.0;
pub(super) const EXTRAPOLATION_TICKS: u32 = 4;

pub(super) fn world(config: Config, detail_edges: &[f32]) -> Result<World> {
    let config = config.leave_bytes(LEAVE_BYTES).return_bytes(RETURN_BYTES).window(WINDOW);
    let config = config.detail_levels(detail_edges, DETAIL_HYSTERESIS);
    let mut world = World::new(config.ack_timeout_ticks(ACK_TIMEOUT_TICKS))?;
    world.add_curve("steep", Curve::new(1.0, 101.0)?.range(50.0)?)?;
    world.add_curve("coincident", Curve::COINCIDENT)?;
    world.add_curve("by error", Curve::default().by_error(PRECISION, EXTRAPOLATION_TICKS)?)?;
    Ok(world)
}

pub(super) fn delta(curve: u8, distance: f32, radius: f32) -> f32 {
    let (max, range) = if curve == STEEP { (101.0, 50.0) } else { (5.0, radius.abs()) };
    match curve == COINCIDENT || distance == 0.0 {
        true => 1.0,
        false => 1.0 + (max - 1.0) * (distance / range).min(1.0),
    }
}
