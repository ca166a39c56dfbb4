//! Detail levels: bands of distance, with hysteresis.

use crate::lanes::PAGE_LANES;
use crate::simd::{Simd, dispatch};
use crate::sparse_mask::SparseMask;
use crate::vector::Vector;

/// The bits of a pair's state that hold its detail level.
pub const LEVEL_BITS: u8 = 3;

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

/// Finds the lanes whose [`Bands::level`] is no longer the one in their state. Each page comes as
/// the lanes to test, their distances and their states.
#[inline]
pub fn crossed_bands<'a>(
    simd: Simd,
    bands: &Bands,
    pages: impl ExactSizeIterator<Item = (u64, &'a [f32; PAGE_LANES], &'a [u8; PAGE_LANES])>,
    crossed: &mut SparseMask,
) {
    // A level holds beyond the inner edge before it, and up to its own outer edge.
    let ([a, b, c], [x, y, z]) = (bands.inner_squared, bands.outer_squared);
    let (lows, highs) = ([-1.0, a, b, c], [x, y, z, f32::INFINITY]);
    dispatch!(simd, V => crossed.fill(pages.enumerate().map(
        #[inline(always)]
        |(number, (seen, distances, states))| {
            let mut stays = 0;
            for half in 0..2 {
                let mut masks = [V::splat_int(0); 4];
                for (place, mask) in (4 * half..).zip(&mut masks) {
                    let distance = V::load(distances.as_chunks().0[place]);
                    let states = states.as_chunks().0[place];
                    let is_too_near = V::at_most(distance, V::look_up(lows, states));
                    *mask = V::above(is_too_near, V::at_most(distance, V::look_up(highs, states)));
                }
                stays |= u64::from(V::bits_of_four(masks)) << (32 * half);
            }
            (number, seen & !stays)
        },
    )))
}
