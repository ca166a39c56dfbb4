//! The host's arrays and strings.

use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;

use super::record::{check_size, write_prefix};
use super::{Failure, Outcome, Record, need, wc_status};

/// Checks as much of an array as can be checked without reading it.
#[inline]
fn check<T>(items: *const T, count: usize, name: &str) -> Outcome {
    let (status, fault) = if count == 0 {
        return Ok(());
    } else if items.is_null() {
        (wc_status::WC_ERROR_BAD_POINTER, "is null")
    } else if !items.is_aligned() {
        (wc_status::WC_ERROR_BAD_POINTER, "is misaligned")
    } else if count > isize::MAX as usize / size_of::<T>() {
        (wc_status::WC_ERROR_LIMIT_EXCEEDED, "cannot fit in memory")
    } else {
        return Ok(());
    };
    Err(Failure::new(status, format!("{name}, of {count} items, {fault}")))
}

/// # Safety
///
/// `items` must be null, or hold `count` values that nothing changes during `'a`.
#[inline]
pub(crate) unsafe fn slice<'a, T>(items: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    check(items, count, name)?;
    // SAFETY: It is aligned, not null and not too long, and the caller vouches for the contents.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } })
}

/// # Safety
///
/// `items` must be null, or have room for `count` values that nothing else uses during `'a`.
#[inline]
pub(crate) unsafe fn slice_mut<'a, T>(
    items: *mut T,
    count: usize,
    name: &str,
) -> Outcome<&'a mut [MaybeUninit<T>]> {
    check(items, count, name)?;
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: It is aligned, not null and not too long, and the caller vouches for the room.
    Ok(unsafe { std::slice::from_raw_parts_mut(items.cast(), count) })
}

/// # Safety
///
/// `text` must be null, or end in a zero and stay unchanged during `'a`.
pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Outcome<&'a str> {
    need((!text.is_null()).then_some(()), name)?;
    // SAFETY: It is not null, so it ends in a zero.
    let text = unsafe { CStr::from_ptr(text) }.to_str();
    text.map_err(|_| {
        Failure::new(wc_status::WC_ERROR_INVALID_VALUE, format!("the {name} is not UTF-8"))
    })
}

/// The host's room for a list, and for the list's length.
pub(crate) struct Array<'a, T> {
    items: *mut T,
    item_size: usize,
    capacity: usize,
    count: &'a mut usize,
}

impl<'a, T: Copy> Array<'a, T> {
    /// # Safety
    ///
    /// `items` must be null, or writable for `capacity` values while the array lives.
    pub(crate) unsafe fn new(
        items: *mut T,
        capacity: usize,
        count: Option<&'a mut usize>,
    ) -> Outcome<Self> {
        check(items, capacity, "the array")?;
        Ok(Self { items, item_size: size_of::<T>(), capacity, count: need(count, "count")? })
    }

    /// # Safety
    ///
    /// `items` must be null, or writable for `capacity * item_size` bytes while the array lives.
    pub(crate) unsafe fn of_records(
        items: *mut T,
        item_size: usize,
        capacity: usize,
        count: Option<&'a mut usize>,
    ) -> Outcome<Self>
    where
        T: Record,
    {
        check_size::<T>(item_size)?;
        // SAFETY: `fill` writes only `item_size` bytes an item, which is what was promised.
        Ok(Self { item_size, ..unsafe { Self::new(items, capacity, count) }? })
    }

    /// Writes as many values as fit, and counts them all.
    #[inline]
    pub(crate) fn fill(self, values: impl IntoIterator<Item = T>) -> Outcome {
        let Self { items, item_size, capacity, count } = self;
        *count = values.into_iter().fold(0, |index, value| {
            if index < capacity {
                // SAFETY: The index is within the room that the constructor was promised.
                unsafe { write_prefix(items.byte_add(index * item_size), item_size, value) };
            }
            index + 1
        });
        Failure::unless_fits(*count, capacity)
    }
}

impl Array<'_, c_char> {
    /// Writes the text and a zero, or nothing at all, so that no string is left without its end.
    pub(crate) fn print(self, text: impl Display) -> Outcome {
        let text = format!("{text}\0");
        *self.count = text.len();
        Failure::unless_fits(text.len(), self.capacity)?;
        self.fill(text.bytes().map(|byte| byte as c_char))
    }
}

impl Failure {
    #[inline]
    pub(crate) fn unless_fits(count: usize, capacity: usize) -> Outcome {
        if count <= capacity {
            return Ok(());
        }
        let cause = format!("there are {count} items, and room for {capacity}");
        Err(Self::new(wc_status::WC_ERROR_CAPACITY, cause))
    }
}
