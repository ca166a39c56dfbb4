//! Detail levels: distance bands with hysteresis.

use crate::buffer::Buffer;
use crate::due::CurveRow;
use crate::lanes::LANES;
use crate::layout::pair::DETAIL_SHIFT;
use crate::layout::{PAGE_PAIRS, Page};
use crate::simd::{Simd, dispatch};
use crate::sweep::Swept;

/// The edges between four detail levels, squared. Edges that are not in use are infinite.
#[derive(Clone, Copy, Debug)]
pub struct Bands {
    /// A pair at or within an edge is on its finer side.
    pub inner_squared: [f32; 3],
    /// A pair beyond an edge is on its coarser side.
    pub outer_squared: [f32; 3],
}

impl Bands {
    /// The level of a pair that has none yet; 0 is the finest.
    #[inline]
    pub fn level(&self, distance_squared: f32) -> u32 {
        passed(self.inner_squared, distance_squared)
    }
}

#[inline]
fn passed(edges_squared: [f32; 3], distance_squared: f32) -> u32 {
    edges_squared.iter().map(|&edge| u32::from(distance_squared > edge)).sum()
}

/// Moves each of `len` pairs to its level. One that gets finer starts to wait for an update.
/// Few cross an edge in a tick, so they are found first, and the others' memory stays clean.
///
/// `curves` may be empty if no curve has a [`CurveRow::distance_scale`] of 0. The sweep's review
/// list is used as scratch space.
pub fn detail(
    simd: Simd,
    bands: &Bands,
    curves: &[CurveRow],
    len: usize,
    pages: &mut [Box<Page>],
    swept: &mut Swept,
) {
    let Swept { distances_squared, traits, review: strays } = swept;
    let view = View { curves, len, distances_squared, traits };
    strays.clear();
    dispatch!(simd, find_strays(bands, &view, pages, strays));
    for index in strays.iter().map(|&index| index as usize) {
        let (page, lane) = (&mut *pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        let (distance, old) = (view.distance_squared(index), page.words[lane] >> DETAIL_SHIFT & 3);
        let new = old.max(passed(bands.outer_squared, distance)).min(bands.level(distance));
        page.words[lane] ^= (old ^ new) << DETAIL_SHIFT;
        page.waits[lane] = page.waits[lane].max((new < old).into());
    }
}

/// The distances that count for one witness's detail levels.
struct View<'a> {
    curves: &'a [CurveRow],
    len: usize,
    distances_squared: &'a [f32],
    traits: &'a [u32],
}

impl View<'_> {
    #[inline]
    fn distance_squared(&self, index: usize) -> f32 {
        let curve = self.curves.get(usize::from(self.traits[index] as u16)).or(self.curves.last());
        self.distances_squared[index] * curve.map_or(1.0, |curve| curve.distance_scale)
    }

    /// Lists the pairs that `is_stray` sets a bit for, given a vector's distances and words.
    #[inline(always)]
    fn list(
        &self,
        pages: &[Box<Page>],
        strays: &mut Buffer<u32>,
        is_stray: impl Fn([f32; LANES], [u32; LANES]) -> u32,
    ) {
        let distances = self.distances_squared.as_chunks::<PAGE_PAIRS>().0;
        for (number, (page, mut distances)) in pages.iter().zip(distances).enumerate() {
            let first = number * PAGE_PAIRS;
            let scaled;
            if !self.curves.is_empty() {
                scaled = std::array::from_fn(|lane| self.distance_squared(first + lane));
                distances = &scaled;
            }
            let mut bits = 0;
            for vector in (0..PAGE_PAIRS / LANES).rev() {
                let mask =
                    is_stray(distances.as_chunks().0[vector], page.words.as_chunks().0[vector]);
                bits = bits << LANES | u64::from(mask);
            }
            let vacant = (first + PAGE_PAIRS).saturating_sub(self.len) as u32;
            strays.push_set_bits(first as u32, bits & u64::MAX.unbounded_shr(vacant));
        }
    }
}

mod portable {
    use bytemuck::cast;
    use wide::{f32x8, i32x8};

    use super::*;
    use crate::lanes::exceeds;

    pub(super) fn find_strays(
        bands: &Bands,
        view: &View,
        pages: &[Box<Page>],
        strays: &mut Buffer<u32>,
    ) {
        view.list(pages, strays, |distances, words| {
            let distances = f32x8::from_array(distances);
            let passed = |edges: [f32; 3]| {
                edges.iter().fold(i32x8::ZERO, |count, &edge| {
                    count - exceeds(distances, f32x8::splat(edge))
                })
            };
            let level = cast::<_, i32x8>(words) >> DETAIL_SHIFT & i32x8::splat(3);
            (passed(bands.outer_squared).simd_gt(level)
                | level.simd_gt(passed(bands.inner_squared)))
            .to_bitmask()
        });
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn find_strays(
        bands: &Bands,
        view: &View,
        pages: &[Box<Page>],
        strays: &mut Buffer<u32>,
    ) {
        // The distances between which each level holds. A lookup reads three bits, so they repeat.
        let Bands { inner_squared: inner, outer_squared: outer } = *bands;
        let floors: __m256 = cast([[-1.0, inner[0], inner[1], inner[2]]; 2]);
        let ceilings: __m256 = cast([[outer[0], outer[1], outer[2], f32::INFINITY]; 2]);
        view.list(pages, strays, |distances, words| {
            let level = _mm256_srli_epi32::<{ DETAIL_SHIFT as i32 }>(cast(words));
            let edge = |edges: __m256| _mm256_permutevar8x32_ps(edges, level);
            let below = _mm256_cmp_ps::<_CMP_LE_OQ>(cast(distances), edge(floors));
            let above = _mm256_cmp_ps::<_CMP_GT_OQ>(cast(distances), edge(ceilings));
            _mm256_movemask_ps(_mm256_or_ps(below, above)) as u32
        });
    }
}
