//! Small operations on vectors that several kernels share.

use bytemuck::cast;
use wide::{f32x4, f32x8, i32x8};

/// Items in a vector.
pub const LANES: usize = 8;

const CACHE_LINE: usize = 64;

/// For each 8-bit mask, the numbers of its set bits, packed to the front.
static SET_LANES: [[u8; LANES]; 256] = {
    let mut table = [[0; LANES]; 256];
    let mut mask = 0;
    while mask < 256 {
        let (mut lane, mut count) = (0, 0);
        while lane < LANES {
            if mask >> lane & 1 == 1 {
                table[mask][count] = lane as u8;
                count += 1;
            }
            lane += 1;
        }
        mask += 1;
    }
    table
};

/// The numbers of the set bits of a lane mask, in order.
#[inline]
pub(crate) fn set_lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The vector that starts at `items[at]`.
#[inline]
pub(crate) fn vector<T: Copy>(items: &[T], at: usize) -> [T; LANES] {
    *items[at..].first_chunk().expect("a vector fits")
}

/// Turns eight rows of four fields into four columns.
#[inline]
pub(crate) fn transpose(row: impl Fn(usize) -> f32x4) -> [f32x8; 4] {
    let low = f32x4::transpose([row(0), row(1), row(2), row(3)]);
    let high = f32x4::transpose([row(4), row(5), row(6), row(7)]);
    std::array::from_fn(|column| cast([low[column], high[column]]))
}

/// All ones in the lanes where `left > right`, as integers.
#[inline]
pub(crate) fn exceeds(left: f32x8, right: f32x8) -> i32x8 {
    cast(left.simd_gt(right))
}

/// Asks for an item's memory ahead of its use.
#[inline]
pub fn prefetch<T>(item: &T) {
    (0..size_of::<T>().div_ceil(CACHE_LINE)).for_each(|line| prefetch_line(item, line));
}

/// Asks for a slice's memory ahead of its use, up to what the first-level cache can spare.
#[inline]
pub fn prefetch_slice<T>(items: &[T]) {
    let lines = size_of_val(items).div_ceil(CACHE_LINE).min(64);
    (0..lines).for_each(|line| prefetch_line(items.as_ptr(), line));
}

/// Asks for one cache line of an item.
#[inline]
pub(crate) fn prefetch_line<T>(item: *const T, line: usize) {
    let address = item.cast::<i8>().wrapping_add(line * CACHE_LINE);
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: SSE is part of x86-64, and a prefetch neither reads nor faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The set lanes of `mask`, packed to the front.
#[inline]
pub(crate) fn packed_lanes(mask: u32) -> [u8; LANES] {
    SET_LANES[mask as usize % 256]
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    /// One bit a lane: its sign.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(crate) fn sign_bits(lanes: __m256i) -> u32 {
        _mm256_movemask_ps(_mm256_castsi256_ps(lanes)) as u32
    }

    /// The set lanes of `mask`, packed to the front.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(crate) fn packed_lanes(mask: u32) -> __m256i {
        _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(super::packed_lanes(mask))))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub(crate) fn distance_squared(x: __m256, y: __m256, disc: crate::Disc) -> __m256 {
        let dx = _mm256_sub_ps(x, _mm256_set1_ps(disc.x));
        let dy = _mm256_sub_ps(y, _mm256_set1_ps(disc.y));
        _mm256_add_ps(_mm256_mul_ps(dx, dx), _mm256_mul_ps(dy, dy))
    }
}
