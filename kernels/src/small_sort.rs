//! Sorting a packet's worth of distinct numbers without a branch on any of them.
//!
//! This is one operation of the vector trait, for which each instruction set has its own best way.

use crate::lanes::LANES;

/// The most numbers that either form takes.
pub(crate) const MOST_SORTED: usize = 128;

pub(crate) mod portable {
    use wide::i32x8;

    use super::*;

    /// Counts the numbers below each one, which is its place. SSE2 has no integer minimum, so
    /// this beats a network there.
    pub(crate) fn sort_distinct(numbers: &mut [i32], len: usize) {
        let mut places = [[0; LANES]; MOST_SORTED / LANES];
        let vectors = &numbers.as_chunks::<LANES>().0[..len.div_ceil(LANES)];
        for (&own, places) in vectors.iter().zip(&mut places) {
            let mut lower = i32x8::ZERO;
            for others in vectors {
                for &other in others {
                    lower -= i32x8::from_array(own).simd_gt(i32x8::splat(other));
                }
            }
            *places = lower.to_array();
        }
        let mut sorted = [0; MOST_SORTED];
        for (&number, &place) in numbers[..len].iter().zip(places.as_flattened()) {
            sorted[place as usize % MOST_SORTED] = number;
        }
        numbers[..len].copy_from_slice(&sorted[..len]);
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;

    #[target_feature(enable = "avx2")]
    pub(crate) fn sort_distinct(numbers: &mut [i32], len: usize) {
        let vectors = numbers.as_chunks_mut().0;
        match len.div_ceil(2 * LANES) {
            0 | 1 => network::<2>(vectors),
            2 => network::<4>(vectors),
            3 => network::<6>(vectors),
            4 => network::<8>(vectors),
            5 => network::<10>(vectors),
            6 => network::<12>(vectors),
            7 => network::<14>(vectors),
            _ => network::<16>(vectors),
        }
    }

    /// A bitonic network in which every comparison puts the lower number first. Missing vectors
    /// then act as infinities that never move, so `N` need not be a power of two.
    #[target_feature(enable = "avx2")]
    fn network<const N: usize>(numbers: &mut [[i32; LANES]]) {
        let numbers: &mut [[i32; LANES]; N] = numbers.first_chunk_mut().expect("room to sort");
        let mut vectors: [__m256i; N] = std::array::from_fn(|at| cast(numbers[at]));
        for vector in &mut vectors {
            let fours = within::<0b1100_1100>(adjacent(*vector), |lanes| {
                _mm256_shuffle_epi32::<0x1B>(lanes)
            });
            *vector = adjacent(two_apart(within::<0b1111_0000>(adjacent(fours), |lanes| {
                reversed(lanes)
            })));
        }
        merge::<N, 1>(&mut vectors);
        merge::<N, 2>(&mut vectors);
        merge::<N, 4>(&mut vectors);
        merge::<N, 8>(&mut vectors);
        *numbers = std::array::from_fn(|at| cast(vectors[at]));
    }

    /// Merges each sorted run of `RUN` vectors with the next.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn merge<const N: usize, const RUN: usize>(vectors: &mut [__m256i; N]) {
        let is_merging = |at: usize| (at & !(2 * RUN - 1)) + RUN < N;
        for low in 0..N {
            let high = low ^ (2 * RUN - 1);
            if low < high && high < N {
                let (left, right) = (vectors[low], reversed(vectors[high]));
                vectors[low] = _mm256_min_epi32(left, right);
                vectors[high] = reversed(_mm256_max_epi32(left, right));
            }
        }
        for step in [4, 2, 1] {
            for low in 0..N {
                if step < RUN && low & step == 0 && low + step < N && is_merging(low) {
                    let (left, right) = (vectors[low], vectors[low + step]);
                    vectors[low] = _mm256_min_epi32(left, right);
                    vectors[low + step] = _mm256_max_epi32(left, right);
                }
            }
        }
        for (at, vector) in vectors.iter_mut().enumerate() {
            if is_merging(at) {
                let halves = within::<0b1111_0000>(*vector, |lanes| {
                    _mm256_permute2x128_si256::<1>(lanes, lanes)
                });
                *vector = adjacent(two_apart(halves));
            }
        }
    }

    /// Compares each lane with its partner. The lanes in `UPPER` take the higher number.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn within<const UPPER: i32>(lanes: __m256i, partners: impl Fn(__m256i) -> __m256i) -> __m256i {
        let partners = partners(lanes);
        _mm256_blend_epi32::<UPPER>(
            _mm256_min_epi32(lanes, partners),
            _mm256_max_epi32(lanes, partners),
        )
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn adjacent(lanes: __m256i) -> __m256i {
        within::<0b1010_1010>(lanes, |lanes| _mm256_shuffle_epi32::<0xB1>(lanes))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn two_apart(lanes: __m256i) -> __m256i {
        within::<0b1100_1100>(lanes, |lanes| _mm256_shuffle_epi32::<0x4E>(lanes))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn reversed(lanes: __m256i) -> __m256i {
        _mm256_permutevar8x32_epi32(lanes, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0))
    }
}
