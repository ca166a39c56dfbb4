//! Comparing keys with a threshold.

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::simd::{Simd, dispatch};

/// Replaces `out` with the indices of the keys that are in `from..below`, in order.
pub fn find_between(simd: Simd, keys: &[i32], from: i32, below: i32, out: &mut Buffer<u32>) {
    // Shifting `from` to the lowest number leaves one comparison.
    let shift = i32::MIN.wrapping_sub(from);
    let below = below.max(from).wrapping_add(shift);
    out.clear();
    let found = out.spare(keys.len());
    let (vectors, tail) = keys.as_chunks();
    let mut count = dispatch!(simd, find_below(vectors, shift, below, found));
    for (index, key) in (keys.len() - tail.len()..).zip(tail) {
        found[count] = index as u32;
        count += usize::from(key.wrapping_add(shift) < below);
    }
    out.set_len(count);
}

/// The number of keys below a threshold.
pub fn count_below(simd: Simd, keys: &[i32], below: i32) -> usize {
    let (vectors, tail) = keys.as_chunks();
    dispatch!(simd, count_below(vectors, below)) + tail.iter().filter(|&&key| key < below).count()
}

/// Writes `key << shift | index` for each key below a threshold, in order, and returns how many.
/// `found` must have room for every key.
#[inline]
pub(crate) fn pack_below(
    simd: Simd,
    keys: &[[i32; LANES]],
    below: i32,
    shift: u32,
    found: &mut [i32],
) -> usize {
    dispatch!(simd, pack_below(keys, below, shift, found))
}

mod portable {
    use wide::i32x8;

    use super::*;
    use crate::lanes::packed_lanes;

    pub(super) fn find_below(
        keys: &[[i32; LANES]],
        shift: i32,
        below: i32,
        found: &mut [u32],
    ) -> usize {
        let mut count = 0;
        for (number, &keys) in keys.iter().enumerate() {
            let mask = i32x8::splat(below)
                .simd_gt(i32x8::from_array(keys) + i32x8::splat(shift))
                .to_bitmask();
            let indices = packed_lanes(mask).map(|lane| (number * LANES) as u32 + u32::from(lane));
            found[count..count + LANES].copy_from_slice(&indices);
            count += (mask as u8).count_ones() as usize;
        }
        count
    }

    pub(super) fn count_below(keys: &[[i32; LANES]], below: i32) -> usize {
        let below = i32x8::splat(below);
        let counts = keys
            .iter()
            .fold(i32x8::ZERO, |counts, &keys| counts - below.simd_gt(i32x8::from_array(keys)));
        counts.reduce_add() as usize
    }

    pub(super) fn pack_below(
        keys: &[[i32; LANES]],
        below: i32,
        shift: u32,
        found: &mut [i32],
    ) -> usize {
        let mut count = 0;
        for (first, keys) in (0..).step_by(8 * LANES).zip(keys.chunks(8)) {
            let is_below = |&keys: &[i32; LANES]| {
                i32x8::splat(below).simd_gt(i32x8::from_array(keys)).to_bitmask()
            };
            let mut mask =
                keys.iter().rev().fold(0, |mask, keys| mask << LANES | u64::from(is_below(keys)));
            while mask != 0 {
                let offset = mask.trailing_zeros();
                found[count] =
                    keys.as_flattened()[offset as usize] << shift | (first + offset) as i32;
                count += 1;
                mask &= mask - 1;
            }
        }
        count
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;
    use crate::lanes::avx2::{packed_lanes, sign_bits};

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn find_below(
        keys: &[[i32; LANES]],
        shift: i32,
        below: i32,
        found: &mut [u32],
    ) -> usize {
        let (shift, below) = (_mm256_set1_epi32(shift), _mm256_set1_epi32(below));
        let (mut count, mut first) = (0, _mm256_setzero_si256());
        for &keys in keys {
            let mask = sign_bits(_mm256_cmpgt_epi32(below, _mm256_add_epi32(cast(keys), shift)));
            let indices: [u32; LANES] = cast(_mm256_add_epi32(first, packed_lanes(mask)));
            found[count..count + LANES].copy_from_slice(&indices);
            count += mask.count_ones() as usize;
            first = _mm256_add_epi32(first, _mm256_set1_epi32(LANES as i32));
        }
        count
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn count_below(keys: &[[i32; LANES]], below: i32) -> usize {
        let mut counts = _mm256_setzero_si256();
        for &keys in keys {
            counts =
                _mm256_sub_epi32(counts, _mm256_cmpgt_epi32(_mm256_set1_epi32(below), cast(keys)));
        }
        cast::<_, [u32; LANES]>(counts).iter().sum::<u32>() as usize
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn pack_below(
        keys: &[[i32; LANES]],
        below: i32,
        shift: u32,
        found: &mut [i32],
    ) -> usize {
        let (below, shift) = (_mm256_set1_epi32(below), _mm256_set1_epi32(shift as i32));
        let (mut count, mut indices) = (0, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
        for &keys in keys {
            let mask = sign_bits(_mm256_cmpgt_epi32(below, cast(keys)));
            let packed = _mm256_or_si256(_mm256_sllv_epi32(cast(keys), shift), indices);
            let packed: [i32; LANES] =
                cast(_mm256_permutevar8x32_epi32(packed, packed_lanes(mask)));
            found[count..count + LANES].copy_from_slice(&packed);
            count += mask.count_ones() as usize;
            indices = _mm256_add_epi32(indices, _mm256_set1_epi32(LANES as i32));
        }
        count
    }
}
