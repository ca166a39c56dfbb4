//! Eight lanes of 32 bits: the operations that kernels are written in, for each instruction set.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::{Pod, cast};
use wide::{f32x8, i16x8, i16x16, i32x8};

use crate::lanes::LANES;
use crate::small_sort;

/// For each mask, the numbers of its lanes packed to the front.
#[cfg(target_arch = "x86_64")]
static PACKED: [[u8; LANES]; 256] = {
    let (mut packed, mut mask) = ([[0; LANES]; 256], 0);
    while mask < 256 {
        let (mut lane, mut count) = (0, 0);
        while lane < LANES {
            packed[mask][count] = lane as u8;
            count += mask >> lane & 1;
            lane += 1;
        }
        mask += 1;
    }
    packed
};

/// Each lane's bit in a mask.
const BITS: [i16; 2 * LANES] = {
    let (mut bits, mut lane) = ([0; 2 * LANES], 0);
    while lane < 2 * LANES {
        (bits[lane], lane) = (1 << lane, lane + 1);
    }
    bits
};

/// An instruction set. A comparison gives all ones in the lanes where it holds, which a NaN never
/// does. What the other operations make of a NaN differs, so kernels mask those lanes out.
pub(crate) trait Vector {
    type F: Pod
        + Add<Output = Self::F>
        + Sub<Output = Self::F>
        + Mul<Output = Self::F>
        + Div<Output = Self::F>;
    type I: Pod
        + Add<Output = Self::I>
        + Sub<Output = Self::I>
        + BitAnd<Output = Self::I>
        + BitOr<Output = Self::I>;

    fn sqrt(a: Self::F) -> Self::F;
    fn min(a: Self::F, b: Self::F) -> Self::F;
    fn max(a: Self::F, b: Self::F) -> Self::F;
    fn at_most(a: Self::F, b: Self::F) -> Self::I;
    fn truncate(a: Self::F) -> Self::I;
    fn to_float(a: Self::I) -> Self::F;
    fn min_int(a: Self::I, b: Self::I) -> Self::I;
    fn max_int(a: Self::I, b: Self::I) -> Self::I;
    fn above(a: Self::I, b: Self::I) -> Self::I;
    fn equal(a: Self::I, b: Self::I) -> Self::I;
    fn shift_left(a: Self::I, bits: u32) -> Self::I;
    fn select(mask: Self::I, yes: Self::I, no: Self::I) -> Self::I;
    /// One bit a lane: its sign.
    fn bits(mask: Self::I) -> u8;
    /// The same for four comparisons, the first in the lowest byte.
    fn bits_of_four(masks: [Self::I; 4]) -> u32;
    /// For each lane, the item of `table` that the two low bits of its byte name.
    fn look_up(table: [f32; 4], indices: [u8; LANES]) -> Self::F;
    fn widen(a: [i16; LANES]) -> Self::I;
    /// Saturates.
    fn narrow(a: Self::I) -> [i16; LANES];
    /// Adds 1 to each of 16 counts that is in `mask`, and raises `highest` to them. It saturates.
    fn count_up(counts: &mut [i16; 2 * LANES], mask: u16, highest: &mut [i16; 2 * LANES]);
    /// Writes the lanes in `mask` to the front of `out`, and anything after them. Returns how many.
    fn compress(a: Self::I, mask: u8, out: &mut [i32; LANES]) -> usize;
    /// The same for the lanes' own numbers, counted from `first`.
    fn compress_numbers(first: i32, mask: u8, out: &mut [i32; LANES]) -> usize;
    /// Sorts the first `len` numbers, at most [`small_sort::MOST_SORTED`] and all distinct. Two
    /// vectors of `i32::MAX` must follow them.
    fn sort(numbers: &mut [i32], len: usize);

    #[inline(always)]
    fn load(lanes: [f32; LANES]) -> Self::F {
        cast(lanes)
    }

    #[inline(always)]
    fn load_int(lanes: [i32; LANES]) -> Self::I {
        cast(lanes)
    }

    #[inline(always)]
    fn splat(value: f32) -> Self::F {
        cast([value; LANES])
    }

    #[inline(always)]
    fn splat_int(value: i32) -> Self::I {
        cast([value; LANES])
    }

    /// `first`, `first + 1`, and so on.
    #[inline(always)]
    fn count_from(first: i32) -> Self::I {
        Self::splat_int(first) + cast([0, 1, 2, 3, 4, 5, 6, 7])
    }

    /// The inverse of [`bits`](Self::bits).
    #[inline(always)]
    fn spread(mask: u8) -> Self::I {
        Self::spread_byte(mask.into(), 0)
    }

    /// The same for one byte of four, which share the work of getting into a vector.
    #[inline(always)]
    fn spread_byte(masks: u32, byte: usize) -> Self::I {
        let bits = cast::<[i32; LANES], _>(std::array::from_fn(|lane| 1 << (byte * LANES + lane)));
        Self::equal(Self::splat_int(masks as i32) & bits, bits)
    }
}

/// Implements each method as one inlined expression.
macro_rules! methods {
    ($(fn $name:ident($($argument:tt)*) -> $result:ty = $body:expr;)*) => {
        $(#[inline(always)] fn $name($($argument)*) -> $result { $body })*
    };
}

/// Whatever the compiler's target has.
pub(crate) enum Portable {}

impl Vector for Portable {
    type F = f32x8;
    type I = i32x8;

    methods! {
        fn sqrt(a: f32x8) -> f32x8 = a.sqrt();
        fn min(a: f32x8, b: f32x8) -> f32x8 = a.fast_min(b);
        fn max(a: f32x8, b: f32x8) -> f32x8 = a.fast_max(b);
        fn at_most(a: f32x8, b: f32x8) -> i32x8 = cast(a.simd_le(b));
        fn truncate(a: f32x8) -> i32x8 = a.fast_trunc_int();
        fn to_float(a: i32x8) -> f32x8 = a.round_float();
        fn min_int(a: i32x8, b: i32x8) -> i32x8 = a.min(b);
        fn max_int(a: i32x8, b: i32x8) -> i32x8 = a.max(b);
        fn above(a: i32x8, b: i32x8) -> i32x8 = a.simd_gt(b);
        fn equal(a: i32x8, b: i32x8) -> i32x8 = a.simd_eq(b);
        fn shift_left(a: i32x8, bits: u32) -> i32x8 = a << bits;
        fn select(mask: i32x8, yes: i32x8, no: i32x8) -> i32x8 = mask.select(yes, no);
        fn bits(mask: i32x8) -> u8 = mask.to_bitmask() as u8;
        fn compress_numbers(first: i32, mask: u8, out: &mut [i32; LANES]) -> usize =
            Self::compress(Self::count_from(first), mask, out);
        fn bits_of_four(masks: [i32x8; 4]) -> u32 = u32::from_le_bytes(masks.map(Self::bits));
        fn look_up(table: [f32; 4], indices: [u8; LANES]) -> f32x8 =
            indices.map(|index| table[usize::from(index % 4)]).into();
        fn widen(a: [i16; LANES]) -> i32x8 = i32x8::from_i16x8(a.into());
        fn narrow(a: i32x8) -> [i16; LANES] = i16x8::from_i32x8_saturate(a).to_array();
        fn sort(numbers: &mut [i32], len: usize) -> () = small_sort::portable::sort_distinct(numbers, len);
    }

    #[inline(always)]
    fn count_up(counts: &mut [i16; 2 * LANES], mask: u16, highest: &mut [i16; 2 * LANES]) {
        let is_in = (i16x16::splat(mask as i16) & i16x16::from(BITS)).simd_eq(i16x16::from(BITS));
        let new = i16x16::from(*counts).saturating_sub(is_in);
        (*counts, *highest) = (new.to_array(), new.max(i16x16::from(*highest)).to_array());
    }

    #[inline(always)]
    fn compress(a: i32x8, mask: u8, out: &mut [i32; LANES]) -> usize {
        let mut count = 0;
        if mask != 0 {
            for (lane, value) in a.to_array().into_iter().enumerate() {
                out[count % LANES] = value;
                count += usize::from(mask >> lane & 1);
            }
        }
        count
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) use avx2::Avx2;

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::Zeroable;

    use super::*;

    /// Only `dispatch!` may name it, once it knows that the processor has AVX2.
    pub(crate) enum Avx2 {}

    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(transparent)]
    pub(crate) struct F(__m256);

    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(transparent)]
    pub(crate) struct I(__m256i);

    macro_rules! avx2 {
        ($intrinsics:expr) => {
            // SAFETY: these types are reached only through `Avx2`, and nothing here takes a raw pointer.
            unsafe { $intrinsics }
        };
    }

    macro_rules! operators {
        ($($type:ident: $trait:ident $name:ident $intrinsic:ident;)*) => {
            $(impl $trait for $type {
                type Output = Self;
                methods! { fn $name(self, b: Self) -> Self = Self(avx2!($intrinsic(self.0, b.0))); }
            })*
        };
    }

    operators! {
        F: Add add _mm256_add_ps;
        F: Sub sub _mm256_sub_ps;
        F: Mul mul _mm256_mul_ps;
        F: Div div _mm256_div_ps;
        I: Add add _mm256_add_epi32;
        I: Sub sub _mm256_sub_epi32;
        I: BitAnd bitand _mm256_and_si256;
        I: BitOr bitor _mm256_or_si256;
    }

    impl Vector for Avx2 {
        type F = F;
        type I = I;

        methods! {
            fn sqrt(a: F) -> F = F(avx2!(_mm256_sqrt_ps(a.0)));
            fn min(a: F, b: F) -> F = F(avx2!(_mm256_min_ps(a.0, b.0)));
            fn max(a: F, b: F) -> F = F(avx2!(_mm256_max_ps(a.0, b.0)));
            fn at_most(a: F, b: F) -> I = cast(avx2!(_mm256_cmp_ps::<_CMP_LE_OQ>(a.0, b.0)));
            fn truncate(a: F) -> I = I(avx2!(_mm256_cvttps_epi32(a.0)));
            fn to_float(a: I) -> F = F(avx2!(_mm256_cvtepi32_ps(a.0)));
            fn min_int(a: I, b: I) -> I = I(avx2!(_mm256_min_epi32(a.0, b.0)));
            fn max_int(a: I, b: I) -> I = I(avx2!(_mm256_max_epi32(a.0, b.0)));
            fn above(a: I, b: I) -> I = I(avx2!(_mm256_cmpgt_epi32(a.0, b.0)));
            fn equal(a: I, b: I) -> I = I(avx2!(_mm256_cmpeq_epi32(a.0, b.0)));
            fn shift_left(a: I, bits: u32) -> I =
                I(avx2!(_mm256_sllv_epi32(a.0, cast([bits; LANES]))));
            fn select(mask: I, yes: I, no: I) -> I =
                cast(avx2!(_mm256_blendv_ps(cast(no), cast(yes), cast(mask))));
            fn bits(mask: I) -> u8 = avx2!(_mm256_movemask_ps(cast(mask))) as u8;
            fn bits_of_four(masks: [I; 4]) -> u32 = avx2!(_mm256_movemask_epi8(_mm256_permutevar8x32_epi32(
                _mm256_packs_epi16(
                    _mm256_packs_epi32(masks[0].0, masks[1].0),
                    _mm256_packs_epi32(masks[2].0, masks[3].0),
                ),
                cast([0, 4, 1, 5, 2, 6, 3, 7]),
            ))) as u32;
            fn look_up(table: [f32; 4], indices: [u8; LANES]) -> F = F(avx2!(_mm256_permutevar_ps(
                cast([table; 2]),
                _mm256_cvtepu8_epi32(cast([indices, [0; LANES]])),
            )));
            fn sort(numbers: &mut [i32], len: usize) -> () =
                avx2!(small_sort::avx2::sort_distinct(numbers, len));
            fn widen(a: [i16; LANES]) -> I = I(avx2!(_mm256_cvtepi16_epi32(cast(a))));
            fn narrow(a: I) -> [i16; LANES] = cast(avx2!(_mm_packs_epi32(
                _mm256_castsi256_si128(a.0),
                _mm256_extracti128_si256::<1>(a.0),
            )));
        }

        #[inline(always)]
        fn count_up(counts: &mut [i16; 2 * LANES], mask: u16, highest: &mut [i16; 2 * LANES]) {
            let bits = avx2!(_mm256_and_si256(cast([mask; 2 * LANES]), cast(BITS)));
            let new = avx2!(_mm256_subs_epi16(cast(*counts), _mm256_cmpeq_epi16(bits, cast(BITS))));
            (*counts, *highest) = (cast(new), cast(avx2!(_mm256_max_epi16(new, cast(*highest)))));
        }

        #[inline(always)]
        fn compress(a: I, mask: u8, out: &mut [i32; LANES]) -> usize {
            *out = cast(avx2!(_mm256_permutevar8x32_epi32(a.0, packed(mask).0)));
            mask.count_ones() as usize
        }

        #[inline(always)]
        fn compress_numbers(first: i32, mask: u8, out: &mut [i32; LANES]) -> usize {
            *out = cast(packed(mask) + Self::splat_int(first));
            mask.count_ones() as usize
        }
    }

    #[inline(always)]
    fn packed(mask: u8) -> I {
        I(avx2!(_mm256_cvtepu8_epi32(cast([PACKED[usize::from(mask)], [0; LANES]]))))
    }
}

/// A list that vectors are compressed into, with one check of its room for them all.
pub(crate) struct Appender<'a> {
    out: &'a mut [i32],
    len: usize,
}

impl<'a> Appender<'a> {
    #[inline(always)]
    pub(crate) fn new(out: &'a mut [i32]) -> Self {
        Self { out, len: 0 }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Appends the numbers of the lanes in `mask`, counted from `first`.
    #[inline(always)]
    pub(crate) fn push_numbers<V: Vector>(&mut self, first: usize, mask: u8) {
        let out = self.out[self.len..].first_chunk_mut().expect("room for a vector");
        self.len += V::compress_numbers(first as i32, mask, out);
    }

    /// Appends the lanes of each vector that are in its mask. There must be room for all the lanes.
    #[inline(always)]
    pub(crate) fn push<V: Vector, const N: usize>(&mut self, vectors: [(V::I, u8); N]) {
        // A slice is too short for this sum to overflow.
        assert!(self.len + N * LANES <= self.out.len());
        for (lanes, mask) in vectors {
            #[allow(unsafe_code)]
            // SAFETY: each of the `N` vectors raises `len` by at most `LANES`, so the check covers it.
            let out = unsafe { &mut *self.out.as_mut_ptr().add(self.len).cast::<[i32; LANES]>() };
            self.len += V::compress(lanes, mask, out);
        }
    }
}
