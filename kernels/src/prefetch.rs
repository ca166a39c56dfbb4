//! Asking for memory ahead of its use.

const CACHE_LINE: usize = 64;

/// Asks for an item's memory.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    (0..size_of::<T>().div_ceil(CACHE_LINE)).for_each(|line| prefetch_line(item, line));
}

/// Asks for a slice's memory, up to what the cache can spare.
#[inline]
pub fn prefetch_slice<T>(items: &[T]) {
    let first = items.as_ptr().cast::<u8>();
    let end = first.wrapping_add(size_of_val(items).min(64 * CACHE_LINE));
    let mut line = first.map_addr(|address| address / CACHE_LINE * CACHE_LINE);
    while line < end {
        prefetch_line(line, 0);
        line = line.wrapping_add(CACHE_LINE);
    }
}

/// The line goes to the second-level cache, which can have more on the way than the first.
#[inline(always)]
fn prefetch_line<T>(item: *const T, line: usize) {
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
