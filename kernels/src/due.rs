//! The distance-to-priority curve: when each pair is next due.

use bytemuck::{Pod, Zeroable};

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::layout::{PAGE_PAIRS, Page, vectors_in_page};
use crate::simd::{Simd, dispatch};
use crate::sweep::Swept;

/// The key of a pair that has nothing to send.
pub const NEVER: i32 = i32::MAX;

/// A curve, in units of the witness's clock.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct CurveRow {
    /// The delta at distance 0.
    pub min: f32,
    /// What the delta has gained at the end of the range.
    pub rise: f32,
    /// One over the range, or a negative number to use the witness's.
    pub per_range: f32,
    /// 0 if the pair counts as distance 0 for its detail level, or else 1.
    pub distance_scale: f32,
}

impl CurveRow {
    /// The delta at a distance. `per_radius` is one over the witness's radius.
    #[inline]
    pub fn delta(&self, distance_squared: f32, per_radius: f32) -> i32 {
        let per_range = if self.per_range < 0.0 { per_radius } else { self.per_range };
        (self.min + self.rise * (distance_squared.sqrt() * per_range).min(1.0)) as i32
    }
}

/// What the due times of one witness's pairs depend on. Times stay within ±2³⁰.
#[derive(Clone, Copy, Debug)]
pub struct Due<'a> {
    /// Every curve. A pair that names none of them takes the last.
    pub curves: &'a [CurveRow],
    /// One over the witness's radius; finite.
    pub per_radius: f32,
    /// The witness's clock.
    pub clock: i32,
    /// How far the clock may advance in this tick.
    pub window: i32,
    /// The longest wait that is not overdue.
    pub patience: i32,
    /// The number of pairs in the pages.
    pub len: usize,
}

impl Due<'_> {
    /// A pair's place in the queue: its due time less the clock, which is never negative, or
    /// minus its wait if that is overdue, or [`NEVER`].
    #[inline]
    pub fn key(&self, word: u32, anchor: i32, wait: i16, delta: i32) -> i32 {
        match i32::from(wait) {
            0 => NEVER,
            _ if word & crate::pair::UNCONFIRMED != 0 => NEVER,
            wait if wait > self.patience => -wait,
            _ => (anchor + delta - self.clock).max(0),
        }
    }

    /// The curve that a pair's traits name.
    #[inline]
    pub fn curve(&self, traits: u32) -> &CurveRow {
        &self.curves[usize::from(traits as u16).min(self.curves.len() - 1)]
    }
}

/// How much is waiting in one view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// Pairs whose key is inside the window.
    pub due: u32,
    /// The longest wait of any pair.
    pub longest_wait: u32,
}

/// Writes each pair's [`Due::key`], and [`NEVER`] up to the end of the last vector.
///
/// # Panics
/// If there is no curve.
pub fn due(
    simd: Simd,
    input: Due,
    pages: &[Box<Page>],
    swept: &Swept,
    keys: &mut Buffer<i32>,
) -> Backlog {
    keys.set_len(pages.len() * PAGE_PAIRS);
    // AVX2 looks curves up in a register, which holds eight.
    let simd = if input.curves.len() <= LANES { simd } else { Simd::portable() };
    let backlog = dispatch!(simd, due(input, pages, swept, keys));
    keys.set_len(input.len.next_multiple_of(LANES));
    backlog
}

/// One vector of pairs.
struct Lanes {
    words: [u32; LANES],
    anchors: [i32; LANES],
    waits: [i16; LANES],
    distances_squared: [f32; LANES],
    traits: [u32; LANES],
}

#[inline(always)]
fn for_each_vector(
    len: usize,
    pages: &[Box<Page>],
    swept: &Swept,
    keys: &mut [i32],
    mut key: impl FnMut(Lanes) -> [i32; LANES],
) {
    let distances = swept.distances_squared.as_chunks::<PAGE_PAIRS>().0;
    let measures = distances.iter().zip(swept.traits.as_chunks::<PAGE_PAIRS>().0);
    let keys = keys.as_chunks_mut::<PAGE_PAIRS>().0;
    for (number, ((page, (distances, traits)), keys)) in
        pages.iter().zip(measures).zip(keys).enumerate()
    {
        for vector in 0..vectors_in_page(number, len) {
            keys.as_chunks_mut().0[vector] = key(Lanes {
                words: page.words.as_chunks().0[vector],
                anchors: page.anchors.as_chunks().0[vector],
                waits: page.waits.as_chunks().0[vector],
                distances_squared: distances.as_chunks().0[vector],
                traits: traits.as_chunks().0[vector],
            });
        }
    }
}

mod portable {
    use bytemuck::cast;
    use wide::{f32x8, i16x8, i32x8};

    use super::*;
    use crate::lanes::transpose;

    pub(super) fn due(input: Due, pages: &[Box<Page>], swept: &Swept, keys: &mut [i32]) -> Backlog {
        if let [only] = *input.curves {
            let columns = cast::<_, [f32; 4]>(only).map(f32x8::splat);
            with_curves(input, pages, swept, keys, |_| columns)
        } else {
            with_curves(input, pages, swept, keys, |traits| {
                transpose(|lane| cast(*input.curve(traits[lane])))
            })
        }
    }

    fn with_curves(
        input: Due,
        pages: &[Box<Page>],
        swept: &Swept,
        keys: &mut [i32],
        curves: impl Fn([u32; LANES]) -> [f32x8; 4],
    ) -> Backlog {
        let (mut due, mut longest) = (i32x8::ZERO, i16x8::ZERO);
        for_each_vector(input.len, pages, swept, keys, |lanes| {
            let [min, rise, per_range, _] = curves(lanes.traits);
            let per_range =
                per_range.simd_lt(f32x8::ZERO).select(f32x8::splat(input.per_radius), per_range);
            let reach = (f32x8::from_array(lanes.distances_squared).sqrt() * per_range)
                .fast_min(f32x8::ONE);
            let delta = (min + rise * reach).fast_trunc_int();
            let ahead = i32x8::from_array(lanes.anchors) + delta - i32x8::splat(input.clock);

            let wait = i32x8::from_i16x8(lanes.waits.into());
            let key =
                wait.simd_gt(i32x8::splat(input.patience)).select(-wait, ahead.max(i32x8::ZERO));
            let idle = wait.simd_eq(i32x8::ZERO) | cast::<_, i32x8>(lanes.words) >> 31_i32;
            let key = idle.select(i32x8::splat(NEVER), key);
            due -= i32x8::splat(input.window).simd_gt(key);
            longest = longest.max(lanes.waits.into());
            cast(key)
        });
        Backlog { due: due.reduce_add() as u32, longest_wait: longest.reduce_max() as u32 }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn due(input: Due, pages: &[Box<Page>], swept: &Swept, keys: &mut [i32]) -> Backlog {
        let column = |field: fn(&CurveRow) -> f32| -> __m256 {
            cast::<[f32; LANES], _>(std::array::from_fn(|lane| field(input.curve(lane as u32))))
        };
        let with_radius = |per_range: __m256| {
            let unset = _mm256_cmp_ps::<_CMP_LT_OQ>(per_range, _mm256_setzero_ps());
            _mm256_blendv_ps(per_range, _mm256_set1_ps(input.per_radius), unset)
        };
        if let [only] = *input.curves {
            let per_range = with_radius(_mm256_set1_ps(only.per_range));
            let columns = [_mm256_set1_ps(only.min), _mm256_set1_ps(only.rise), per_range];
            return with_curves(input, pages, swept, keys, |_| columns);
        }
        let (min, rise) = (column(|curve| curve.min), column(|curve| curve.rise));
        let per_range = with_radius(column(|curve| curve.per_range));
        with_curves(input, pages, swept, keys, |traits| {
            let curve = _mm256_and_si256(cast(traits), _mm256_set1_epi32(0xFFFF));
            let curve = _mm256_min_epu32(curve, _mm256_set1_epi32(LANES as i32 - 1));
            let look_up = |column: __m256| _mm256_permutevar8x32_ps(column, curve);
            [look_up(min), look_up(rise), look_up(per_range)]
        })
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn with_curves(
        input: Due,
        pages: &[Box<Page>],
        swept: &Swept,
        keys: &mut [i32],
        curves: impl Fn([u32; LANES]) -> [__m256; 3],
    ) -> Backlog {
        let zero = _mm256_setzero_si256();
        let (mut due, mut longest) = (zero, zero);
        for_each_vector(input.len, pages, swept, keys, |lanes| {
            let [min, rise, per_range] = curves(lanes.traits);
            let reach = _mm256_mul_ps(_mm256_sqrt_ps(cast(lanes.distances_squared)), per_range);
            let reach = _mm256_min_ps(reach, _mm256_set1_ps(1.0));
            let delta = _mm256_cvttps_epi32(_mm256_add_ps(min, _mm256_mul_ps(rise, reach)));
            let since = _mm256_sub_epi32(cast(lanes.anchors), _mm256_set1_epi32(input.clock));
            let ahead = _mm256_max_epi32(_mm256_add_epi32(since, delta), zero);

            let wait = _mm256_cvtepi16_epi32(cast(lanes.waits));
            let mut key = ahead;
            if input.patience < i16::MAX.into() {
                let overdue = _mm256_cmpgt_epi32(wait, _mm256_set1_epi32(input.patience));
                key = _mm256_blendv_epi8(ahead, _mm256_sub_epi32(zero, wait), overdue);
            }
            // A wait of 0 turns negative here, so one sign bit covers both reasons to be idle.
            let idle =
                _mm256_or_si256(_mm256_sub_epi32(wait, _mm256_set1_epi32(1)), cast(lanes.words));
            let never = _mm256_set1_epi32(NEVER);
            let key: __m256i = cast(_mm256_blendv_ps(cast(key), cast(never), cast(idle)));
            due = _mm256_sub_epi32(due, _mm256_cmpgt_epi32(_mm256_set1_epi32(input.window), key));
            longest = _mm256_max_epi32(longest, wait);
            cast(key)
        });
        let (due, longest): ([u32; LANES], [u32; LANES]) = (cast(due), cast(longest));
        Backlog { due: due.iter().sum(), longest_wait: longest.into_iter().fold(0, u32::max) }
    }
}
