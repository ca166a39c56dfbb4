//! Priority by error: how wrong each client's picture of an entity has become.
//!
//! A pair's score is `error² × wait / max(distance², (radius / 20)²)`, where the wait counts only
//! while the error exceeds the precision. Under a steady drift the score grows as the cube of the
//! time, so the key is the window over its cube root. That falls as one over the time, as a due
//! time does under a shrinking budget, and the two kinds of key can share one queue.

use bytemuck::cast;

use crate::due::NEVER;
use crate::lanes::{LANES, PAGE_LANES, set_blocks};
use crate::layout::{Block, Heights};
use crate::simd::{Simd, dispatch};
use crate::vector::Vector;

/// How closely clients follow a block's entities.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct Tolerances {
    /// The error that does not count, squared.
    pub precisions_squared: [f32; LANES],
    /// The most ticks for which a client extrapolates.
    pub horizons: [f32; LANES],
}

/// What one client was last told of one entity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mirror {
    /// The position.
    pub position: [f32; 3],
    /// The velocity.
    pub velocity: [f32; 3],
    /// The low bits of the tick that told it.
    pub tick: i32,
    /// Ticks for which its error has exceeded the precision.
    pub wait: i16,
}

/// The mirrors of one block's lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(32))]
pub struct MirrorBlock {
    positions: [[f32; LANES]; 3],
    velocities: [[f32; LANES]; 3],
    ticks: [i32; LANES],
    waits: [i16; LANES],
}

/// The mirrors of one page's lanes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MirrorPage {
    /// The lanes whose change is more than movement, or whose mirror cannot be trusted.
    pub unexplained: u64,
    /// By their places in the page.
    pub blocks: [MirrorBlock; LANES],
}

impl MirrorPage {
    /// One lane's mirror.
    #[inline]
    pub fn get(&self, lane: usize) -> Mirror {
        let (block, lane) = (&self.blocks[lane / LANES], lane % LANES);
        Mirror {
            position: block.positions.each_ref().map(|axis| axis[lane]),
            velocity: block.velocities.each_ref().map(|axis| axis[lane]),
            tick: block.ticks[lane],
            wait: block.waits[lane],
        }
    }

    /// Replaces one lane's mirror.
    #[inline]
    pub fn set(&mut self, lane: usize, mirror: Mirror) {
        let (block, lane) = (&mut self.blocks[lane / LANES], lane % LANES);
        for axis in 0..3 {
            block.positions[axis][lane] = mirror.position[axis];
            block.velocities[axis][lane] = mirror.velocity[axis];
        }
        (block.ticks[lane], block.waits[lane]) = (mirror.tick, mirror.wait);
    }
}

/// What the errors of one witness's pairs depend on.
#[derive(Clone, Copy, Debug)]
pub struct ErrorRank<'a> {
    /// The entities' positions, by block.
    pub blocks: &'a [Block],
    /// Their heights.
    pub heights: &'a [Heights],
    /// Their precisions and horizons.
    pub tolerances: &'a [Tolerances],
    /// The witness's radius.
    pub radius: f32,
    /// The low bits of this tick's number.
    pub tick: i32,
    /// How far the clock may advance in this tick.
    pub window: i32,
}

impl ErrorRank<'_> {
    /// A float's bits are nearly its logarithm, so a third of them, plus this, is a cube root.
    const CUBE_ROOT_BIAS: f32 = 0x2A55_5555 as f32;

    /// The squares of the radius and of the least distance that counts.
    fn squares(&self) -> (f32, f32) {
        let squared = (self.radius * self.radius).max(1e-12);
        (squared, squared / 400.0)
    }

    /// The key of a pair whose error exceeds the precision. All three are squared.
    pub fn key(&self, error: f32, precision: f32, distance: f32, wait: i16) -> i32 {
        let (radius, nearest) = self.squares();
        let ratio =
            (precision / radius * distance.max(nearest) / (error * f32::from(wait))).min(1.0);
        let root = (ratio.to_bits() as i32 as f32 * (1.0 / 3.0) + Self::CUBE_ROOT_BIAS) as i32;
        ((f32::from_bits(root as u32) * self.window as f32) as i32).min(self.window - 1)
    }
}

/// Gives the `lanes` of one page the keys of their errors. A lane keeps its present key, if that is
/// lower, only if it is overdue, unexplained or `resting`.
pub fn rank_by_error(
    simd: Simd,
    input: &ErrorRank,
    (blocks, lanes, resting): (&[u32; LANES], u64, u64),
    mirrors: &mut MirrorPage,
    distances: &[f32; PAGE_LANES],
    keys: &mut [i32; PAGE_LANES],
) {
    let (radius, nearest) = input.squares();
    let exempt = !lanes | resting | mirrors.unexplained;
    dispatch!(simd, V => for (place, mask) in set_blocks(lanes) {
        let (block, mirror) = (blocks[place] as usize, &mut mirrors.blocks[place]);
        let (Block { xs, ys }, tolerance) = (&input.blocks[block], &input.tolerances[block]);
        let age = V::to_float((V::splat_int(input.tick) - V::load_int(mirror.ticks)) & V::splat_int(i32::MAX));
        let (age, mut error) = (V::min(age, V::load(tolerance.horizons)), V::splat(0.0));
        for (axis, truth) in [xs, ys, &input.heights[block].0].into_iter().enumerate() {
            let shown = V::load(mirror.positions[axis]) + V::load(mirror.velocities[axis]) * age;
            let off = V::load(*truth) - shown;
            error = error + off * off;
        }
        let precision = V::load(tolerance.precisions_squared);
        let is_wrong = V::above(V::at_most(error, precision), V::spread(mask));
        mirror.waits = V::narrow(V::widen(mirror.waits) - is_wrong);

        let distance = V::max(V::load(distances.as_chunks().0[place]), V::splat(nearest));
        let weight = error * V::to_float(V::widen(mirror.waits));
        let ratio = V::min(precision / V::splat(radius) * distance / weight, V::splat(1.0));
        let root = V::to_float(cast(ratio)) * V::splat(1.0 / 3.0) + V::splat(ErrorRank::CUBE_ROOT_BIAS);
        let key = V::truncate(V::load(cast(V::truncate(root))) * V::splat(input.window as f32));
        let never = V::splat_int(NEVER);
        let key = V::select(is_wrong, V::min_int(key, V::splat_int(input.window - 1)), never);

        let keys = &mut keys.as_chunks_mut::<LANES>().0[place];
        let is_kept = V::spread((exempt >> (place * LANES)) as u8) | V::above(V::splat_int(0), cast(*keys));
        *keys = cast(V::min_int(key, V::select(is_kept, cast(*keys), never)));
    })
}
