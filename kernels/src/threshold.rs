//! Comparing keys with a threshold, and ranking the few that pass.

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::simd::{Simd, dispatch};

/// The most keys that [`rank`] takes.
pub(crate) const MOST_RANKED: usize = 128;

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

/// For each key, the number of keys below it. The work is quadratic but has no branches, which
/// beats a comparison sort on a packet's worth of keys.
pub(crate) fn rank(simd: Simd, keys: &[[i32; LANES]], ranks: &mut [[u32; LANES]]) {
    dispatch!(simd, rank(keys, ranks));
}

mod portable {
    use bytemuck::cast;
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

    pub(super) fn rank(keys: &[[i32; LANES]], ranks: &mut [[u32; LANES]]) {
        for (&own, ranks) in keys.iter().zip(ranks) {
            let mut lower = i32x8::ZERO;
            for others in keys {
                for &other in others {
                    lower -= i32x8::from_array(own).simd_gt(i32x8::splat(other));
                }
            }
            *ranks = cast(lower);
        }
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
    pub(super) fn rank(keys: &[[i32; LANES]], ranks: &mut [[u32; LANES]]) {
        for (&own, ranks) in keys.iter().zip(ranks) {
            let mut lower = _mm256_setzero_si256();
            for others in keys {
                for &other in others {
                    lower = _mm256_sub_epi32(
                        lower,
                        _mm256_cmpgt_epi32(cast(own), _mm256_set1_epi32(other)),
                    );
                }
            }
            *ranks = cast(lower);
        }
    }
}
