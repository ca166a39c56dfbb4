//! Structs that can grow. The host's copy may be that of an earlier release, and so be shorter.

use std::ptr::NonNull;

use super::{Failure, Outcome, guard, name, wc_status};

/// A `repr(C)` struct without padding, to whose end a release may add fields.
pub(crate) trait Record: Copy {
    /// Its sizes in earlier releases: the offset of the first field that each lacked.
    const EARLIER_SIZES: &[usize] = &[];
}

/// A record that the host fills. Its `Default` supplies the fields that an older host lacks.
///
/// # Safety
///
/// It must start with its size as a `u32`, and any bits must be a valid value of it.
pub(crate) unsafe trait Settings: Record + Default {}

#[inline]
pub(super) fn check_size<T: Record>(size: usize) -> Outcome {
    if size == size_of::<T>() || T::EARLIER_SIZES.contains(&size) {
        return Ok(());
    }
    let (name, known) = (name::<T>(), size_of::<T>());
    let cause = format!("the size of a {name} is given as {size}, but this release's is {known}");
    Err(Failure::new(wc_status::WC_ERROR_STRUCT_SIZE, cause))
}

/// # Safety
///
/// `settings` must be null, or readable for four bytes and for as many as those say.
#[inline]
pub(crate) unsafe fn read_optional<T: Settings>(settings: *const T) -> Outcome<Option<T>> {
    if settings.is_null() {
        return Ok(None);
    }
    // SAFETY: It is not null, so its first four bytes are readable.
    let size = unsafe { settings.cast::<u32>().read_unaligned() } as usize;
    check_size::<T>(size)?;
    let mut whole = T::default();
    // SAFETY: `size` bytes are readable, they fit in a `T`, and any bits are a valid `T`.
    unsafe { (&raw mut whole).cast::<u8>().copy_from_nonoverlapping(settings.cast(), size) };
    Ok(Some(whole))
}

/// # Safety
///
/// As for [`read_optional`].
#[inline]
pub(crate) unsafe fn read<T: Settings>(settings: *const T) -> Outcome<T> {
    // SAFETY: The contracts are the same.
    let settings = unsafe { read_optional(settings) }?;
    settings.ok_or_else(|| Failure::null(name::<T>()))
}

/// Fills the host's settings with the defaults and their size.
///
/// # Safety
///
/// As for [`Slot::new`].
pub(crate) unsafe fn init<T: Settings>(settings: *mut T, size: usize) -> wc_status {
    guard(|| {
        // SAFETY: The contracts are the same.
        unsafe { Slot::new(settings, size) }?.put(T::default())?;
        // SAFETY: The slot was accepted, and every size of a `T` includes its first field.
        unsafe { settings.cast::<u32>().write_unaligned(size as u32) };
        Ok(())
    })
}

/// The host's room for one record.
pub(crate) struct Slot<T> {
    record: NonNull<T>,
    size: usize,
}

impl<T: Record> Slot<T> {
    /// # Safety
    ///
    /// `record` must be null, or writable for `size` bytes while the slot lives.
    pub(crate) unsafe fn new(record: *mut T, size: usize) -> Outcome<Self> {
        let record = NonNull::new(record).ok_or_else(|| Failure::null(name::<T>()))?;
        check_size::<T>(size).map(|()| Self { record, size })
    }

    pub(crate) fn put(self, value: T) -> Outcome {
        // SAFETY: `new` was promised the room, and has checked the size.
        unsafe { write_prefix(self.record.as_ptr(), self.size, value) };
        Ok(())
    }
}

/// # Safety
///
/// `to` must be writable for `size` bytes, and `size` at most that of a `T`.
#[inline]
pub(super) unsafe fn write_prefix<T>(to: *mut T, size: usize, value: T) {
    // SAFETY: Both forms write `size` bytes. The first is the usual one, and needs no `memcpy`.
    unsafe {
        if size == size_of::<T>() {
            to.write_unaligned(value);
        } else {
            to.cast::<u8>().copy_from_nonoverlapping((&raw const value).cast(), size);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::Array;

    /// A struct of 8 bytes, after a release has added a field to it.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Grown {
        size: u32,
        old: u32,
        added: u32,
    }

    impl Default for Grown {
        fn default() -> Self {
            Self { size: 12, old: 1, added: 2 }
        }
    }

    impl Record for Grown {
        const EARLIER_SIZES: &[usize] = &[8];
    }

    // SAFETY: It is three integers, the size first.
    unsafe impl Settings for Grown {}

    #[test]
    fn an_older_hosts_settings_get_the_defaults_of_later_fields() {
        let mut memory = [99_u32; 3];
        // SAFETY: The memory has room for 8 bytes.
        assert_eq!(unsafe { init(memory.as_mut_ptr().cast::<Grown>(), 8) }, wc_status::WC_OK);
        assert_eq!(memory, [8, 1, 99]);
        memory[1] = 5;
        // SAFETY: It holds the 8 bytes that it claims.
        let settings = unsafe { read(memory.as_ptr().cast::<Grown>()) };
        assert_eq!(settings.unwrap(), Grown { size: 8, old: 5, added: 2 });
    }

    #[test]
    fn an_older_hosts_array_is_filled_at_its_own_stride() {
        let (mut memory, mut count) = ([99_u32; 5], 0);
        // SAFETY: The memory has room for two records of 8 bytes.
        let array =
            unsafe { Array::of_records(memory.as_mut_ptr().cast(), 8, 2, Some(&mut count)) };
        array.unwrap().fill([3, 4].map(|old| Grown { size: 0, old, added: 7 })).unwrap();
        assert_eq!((memory, count), ([0, 3, 0, 4, 99], 2));
    }

    #[test]
    fn only_released_sizes_are_accepted() {
        let accepted: Vec<_> = (0..64).filter(|&size| check_size::<Grown>(size).is_ok()).collect();
        assert_eq!(accepted, [8, 12]);
    }
}
