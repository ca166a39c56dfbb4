//! Masks of lanes, and prefetching.

/// Items in a vector, and seats in a block.
pub const LANES: usize = 8;

/// Lanes in a page: eight blocks, so that a mask of them is one `u64`.
pub const PAGE_LANES: usize = 64;

const CACHE_LINE: usize = 64;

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
pub(crate) fn set_blocks(mask: u64) -> impl Iterator<Item = (usize, u8)> {
    const LOW: u64 = 0x7F7F_7F7F_7F7F_7F7F;
    let top_bits = (((mask & LOW) + LOW) | mask) & !LOW;
    set_bits(top_bits).map(move |bit| (bit / LANES, (mask >> (bit - 7)) as u8))
}

/// Asks for an item's memory ahead of its use.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    (0..size_of::<T>().div_ceil(CACHE_LINE)).for_each(|line| prefetch_line(item, line));
}

/// Asks for a slice's memory ahead of its use, up to what the cache can spare.
#[inline]
pub fn prefetch_slice<T>(items: &[T]) {
    let lines = size_of_val(items).div_ceil(CACHE_LINE).min(64);
    (0..lines).for_each(|line| prefetch_line(items.as_ptr(), line));
}

/// Asks for one line of an item. It goes to the second-level cache, which can have more on the way.
#[inline(always)]
pub(crate) fn prefetch_line<T>(item: *const T, line: usize) {
    let address = item.cast::<i8>().wrapping_add(line * CACHE_LINE);
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: SSE is part of x86-64, and a prefetch neither reads nor faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
