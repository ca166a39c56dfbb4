//! Detail levels: bands of distance, with hysteresis.

use crate::lanes::{LANES, PAGE_LANES, set_blocks};
use crate::simd::{Simd, dispatch};
use crate::vector::Vector;

/// The bits of a pair's state that hold its detail level.
pub const LEVEL_BITS: i16 = 3;

/// The edges between the levels, squared. An edge that is not used is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bands {
    /// At or within each, a pair gets finer.
    pub inner_squared: [f32; 3],
    /// Beyond each, it gets coarser.
    pub outer_squared: [f32; 3],
}

impl Bands {
    /// The level of a pair that had `level`. One that enters comes from the coarsest.
    #[inline]
    pub fn level(&self, distance_squared: f32, level: u8) -> u8 {
        let beyond =
            |edges: [f32; 3]| edges.iter().filter(|&&edge| distance_squared > edge).count();
        level.min(beyond(self.inner_squared) as u8).max(beyond(self.outer_squared) as u8)
    }
}

/// The `seen` lanes of one page whose [`Bands::level`] is no longer the one in their state.
pub fn crossed_bands(
    simd: Simd,
    bands: &Bands,
    seen: u64,
    distances: &[f32; PAGE_LANES],
    states: &[i16; PAGE_LANES],
) -> u64 {
    dispatch!(simd, V => {
        let mut crossed = 0;
        for (place, _) in set_blocks(seen) {
            let distance = V::load(distances.as_chunks().0[place]);
            let (mut coarsest, mut finest) = (V::splat_int(3), V::splat_int(3));
            for (inner, outer) in bands.inner_squared.into_iter().zip(bands.outer_squared) {
                coarsest = coarsest + V::at_most(distance, V::splat(inner));
                finest = finest + V::at_most(distance, V::splat(outer));
            }
            let level = V::widen(states.as_chunks().0[place]) & V::splat_int(LEVEL_BITS.into());
            let is_out = V::above(level, coarsest) | V::above(finest, level);
            crossed |= u64::from(V::bits(is_out)) << (place * LANES);
        }
        crossed & seen
    })
}
