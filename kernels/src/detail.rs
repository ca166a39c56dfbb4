//! Detail levels: distance bands with hysteresis.

use crate::due::CurveRow;
use crate::lanes::LANES;
use crate::layout::pair::DETAIL_SHIFT;
use crate::layout::{PAGE_PAIRS, Page, vectors_in_page};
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
        self.inner_squared.iter().map(|&edge| u32::from(distance_squared > edge)).sum()
    }
}

/// Moves each of `len` pairs to its level. One that gets finer starts to wait for an update.
///
/// `curves` may be empty if no curve has a [`CurveRow::distance_scale`] of 0.
pub fn detail(
    simd: Simd,
    bands: &Bands,
    curves: &[CurveRow],
    len: usize,
    pages: &mut [Box<Page>],
    swept: &Swept,
) {
    dispatch!(simd, detail(bands, curves, len, pages, swept));
}

#[inline(always)]
fn for_each_vector(
    curves: &[CurveRow],
    len: usize,
    pages: &mut [Box<Page>],
    swept: &Swept,
    mut relevel: impl FnMut([f32; LANES], &mut [u32; LANES], &mut [i16; LANES]),
) {
    let distances = swept.distances_squared.as_chunks::<PAGE_PAIRS>().0;
    let measures = distances.iter().zip(swept.traits.as_chunks::<PAGE_PAIRS>().0);
    for (number, (page, (distances, traits))) in pages.iter_mut().zip(measures).enumerate() {
        for vector in 0..vectors_in_page(number, len) {
            let mut distances: [f32; LANES] = distances.as_chunks().0[vector];
            if let Some(last) = curves.len().checked_sub(1) {
                for (distance, &traits) in distances.iter_mut().zip(&traits[vector * LANES..]) {
                    *distance *= curves[usize::from(traits as u16).min(last)].distance_scale;
                }
            }
            let words = &mut page.words.as_chunks_mut().0[vector];
            relevel(distances, words, &mut page.waits.as_chunks_mut().0[vector]);
        }
    }
}

mod portable {
    use bytemuck::cast;
    use wide::{f32x8, i16x8, i32x8};

    use super::*;
    use crate::lanes::exceeds;

    pub(super) fn detail(
        bands: &Bands,
        curves: &[CurveRow],
        len: usize,
        pages: &mut [Box<Page>],
        swept: &Swept,
    ) {
        for_each_vector(curves, len, pages, swept, |distances, words, waits| {
            let passed = |edges: [f32; 3]| {
                edges.iter().fold(i32x8::ZERO, |count, &edge| {
                    count - exceeds(distances.into(), f32x8::splat(edge))
                })
            };
            let word: i32x8 = cast(*words);
            let old = word >> DETAIL_SHIFT & i32x8::splat(3);
            let new = old.max(passed(bands.outer_squared)).min(passed(bands.inner_squared));
            *words = cast(word ^ (old ^ new) << DETAIL_SHIFT);
            let finer = -i16x8::from_i32x8_saturate(old.simd_gt(new));
            *waits = cast(finer.max((*waits).into()));
        });
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn detail(
        bands: &Bands,
        curves: &[CurveRow],
        len: usize,
        pages: &mut [Box<Page>],
        swept: &Swept,
    ) {
        const SHIFT: i32 = DETAIL_SHIFT as i32;
        let bands = *bands;
        for_each_vector(curves, len, pages, swept, |distances, words, waits| {
            let passed = |edges: [f32; 3]| {
                let beyond = |edge: f32| {
                    cast(_mm256_cmp_ps::<_CMP_GT_OQ>(cast(distances), _mm256_set1_ps(edge)))
                };
                let count = _mm256_sub_epi32(_mm256_setzero_si256(), beyond(edges[0]));
                _mm256_sub_epi32(_mm256_sub_epi32(count, beyond(edges[1])), beyond(edges[2]))
            };
            let old =
                _mm256_and_si256(_mm256_srli_epi32::<SHIFT>(cast(*words)), _mm256_set1_epi32(3));
            let new = _mm256_min_epi32(
                _mm256_max_epi32(old, passed(bands.outer_squared)),
                passed(bands.inner_squared),
            );
            let change = _mm256_slli_epi32::<SHIFT>(_mm256_xor_si256(old, new));
            *words = cast(_mm256_xor_si256(cast(*words), change));
            let [low, high]: [__m128i; 2] =
                cast(_mm256_srli_epi32::<31>(_mm256_cmpgt_epi32(old, new)));
            *waits = cast(_mm_max_epi16(cast(*waits), _mm_packs_epi32(low, high)));
        });
    }
}
