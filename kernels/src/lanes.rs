//! Masks of lanes.

use bytemuck::cast;
use wide::u8x16;

/// Items in a vector, and seats in a block.
pub const LANES: usize = 8;

/// Lanes in a page: eight blocks, so that a mask of them is one `u64`.
pub const PAGE_LANES: usize = 64;

/// The numbers of a mask's set bits, in order.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize % PAGE_LANES);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// The blocks of a page that have a lane in this mask, each with its own 8 bits.
#[inline(always)]
pub fn set_blocks(mask: u64) -> impl Iterator<Item = (usize, u8)> {
    const LOW: u64 = 0x7F7F_7F7F_7F7F_7F7F;
    let top_bits = (((mask & LOW) + LOW) | mask) & !LOW;
    set_bits(top_bits).map(move |bit| (bit / LANES, (mask >> (bit - 7)) as u8))
}

/// Turns eight masks for each of eight blocks into eight masks of the page that they make.
#[inline(always)]
pub fn transpose(blocks: [[u8; 8]; LANES]) -> [u64; 8] {
    let interleave = |[a, b, c, d]: [u8x16; 4]| {
        let (low, high) = (u8x16::interleave_low, u8x16::interleave_high);
        [low(a, c), high(a, c), low(b, d), high(b, d)]
    };
    cast::<_, [u64; 8]>(interleave(interleave(interleave(cast(blocks))))).map(u64::from_le)
}

/// One bit for each byte whose bits under `mask` are `value`.
#[inline(always)]
pub fn matching(bytes: &[u8; PAGE_LANES], mask: u8, value: u8) -> u64 {
    cast::<_, [u8x16; 4]>(*bytes).into_iter().rev().fold(0, |all, bytes| {
        all << 16
            | u64::from((bytes & u8x16::splat(mask)).simd_eq(u8x16::splat(value)).to_bitmask())
    })
}
