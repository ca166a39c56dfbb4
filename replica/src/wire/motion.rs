//! A position and a velocity, coded as differences from what the client can predict.

use super::bits::{Reader, Writer};
use super::context::{Channel, Context};
use crate::schema::Grid;

/// Units of velocity in one step a tick.
pub(crate) const VELOCITY_UNITS: i32 = 4;
const JUMP_STEPS: u32 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "server", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Motion {
    pub(crate) position: [i32; 3],
    pub(crate) velocity: [i32; 3],
}

impl Motion {
    /// Where a client shows it `age` ticks later, in steps.
    pub(crate) fn shown(&self, grid: Grid, age: f64) -> [f64; 3] {
        let ticks = age.clamp(0.0, grid.extrapolation_ticks.into()) / f64::from(VELOCITY_UNITS);
        [0, 1, 2]
            .map(|axis| f64::from(self.position[axis]) + f64::from(self.velocity[axis]) * ticks)
    }

    /// Writes it against `base`, which is that many ticks old, or else as an enter. Returns what
    /// the client will read, which is rounded to `shift` bits.
    #[inline(always)]
    pub(crate) fn write(
        &self,
        out: &mut Writer,
        context: &mut Context,
        grid: Grid,
        base: Option<(&Self, u32)>,
        shift: u32,
    ) -> Self {
        code(
            context,
            grid,
            base,
            shift,
            #[inline(always)]
            |context, channel, axis, predicted| {
                let truth = match channel {
                    Channel::Position | Channel::EnterPosition => self.position[axis],
                    _ => self.velocity[axis],
                };
                let difference =
                    truth.wrapping_sub(predicted).wrapping_add(1 << shift >> 1) >> shift;
                context.write(out, channel, axis, shift, difference.into());
                difference
            },
        )
    }

    pub(crate) fn read(
        input: &mut Reader,
        context: &mut Context,
        grid: Grid,
        base: Option<(&Self, u32)>,
        shift: u32,
    ) -> Self {
        code(context, grid, base, shift, |context, channel, axis, _| {
            context.read(input, channel, axis, shift) as i32
        })
    }
}

/// The steps that writing and reading share. `difference` passes one number over the wire.
#[inline(always)]
fn code(
    context: &mut Context,
    grid: Grid,
    base: Option<(&Motion, u32)>,
    shift: u32,
    mut difference: impl FnMut(&mut Context, Channel, usize, i32) -> i32,
) -> Motion {
    let mut motion = Motion::default();
    for axis in 0..grid.axes.min(3) {
        let (channel, velocity) = if let Some((base, age)) = base {
            let ticks = age.clamp(1, 255) as i32;
            let travelled = base.velocity[axis].wrapping_mul(ticks) >> VELOCITY_UNITS.ilog2();
            let predicted = base.position[axis].wrapping_add(travelled);
            let miss = difference(context, Channel::Position, axis, predicted) << shift;
            motion.position[axis] = predicted.wrapping_add(miss);
            // The miss shows how much faster it has gone than its old velocity, unless it jumped.
            let gain =
                if miss.unsigned_abs() < JUMP_STEPS { miss * VELOCITY_UNITS / ticks } else { 0 };
            (Channel::Velocity, base.velocity[axis].wrapping_add(gain))
        } else {
            let anchor = (context.anchor[axis] / grid.precision) as i32;
            let miss = difference(context, Channel::EnterPosition, axis, anchor) << shift;
            motion.position[axis] = anchor.wrapping_add(miss);
            context.anchor[axis] = motion.position[axis] as f32 * grid.precision;
            (Channel::EnterVelocity, 0)
        };
        if grid.extrapolation_ticks > 0 {
            let miss = difference(context, channel, axis, velocity) << shift;
            motion.velocity[axis] = velocity.wrapping_add(miss);
        }
    }
    motion
}
