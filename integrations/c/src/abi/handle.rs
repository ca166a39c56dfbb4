//! Opaque objects: making, opening, lending and freeing them.
//!
//! What C sees as a pointer to an object is a number: a fixed mark, the object's id in the table,
//! whether it is only a part of that object, and the C type. The C types have no size, so any such
//! number is a valid reference, and nothing is read through it until the table has vouched for it.

use std::any::Any;
use std::ptr::{self, NonNull};

use super::table::{self, ID_BITS, Object};
use super::{Failure, Outcome, guard, name, need, wc_status};

const TAG_BITS: u32 = 8;
const LENT: usize = 1 << (TAG_BITS - 1);

/// The top nine bits of every handle. They keep it from being an address, which Go's collector
/// would follow: x86-64 needs bits 63 to 56 equal, and on AArch64 bit 55 means the kernel's half.
const MARK: usize = 0x5780_0000_0000_0000_u64 as usize;

/// The C type of an object. It must have no size.
pub(crate) trait Opaque: Sized {
    /// What it stands for.
    type Target: Any + Send + Sync;
    /// Tells it from the other types. It is below 128.
    const TAG: usize;

    /// Finds one that was lent, in the object that it is a part of.
    fn within(_owner: &Object) -> Option<&Self::Target> {
        None
    }

    /// The same, if it was lent for changing.
    fn within_mut(_owner: &mut Object) -> Option<&mut Self::Target> {
        None
    }
}

/// A pointer to an object, `const` or not.
pub(crate) trait Handle: Sized {
    type Opened;

    fn open(handle: Option<Self>) -> Outcome<Self::Opened>;
}

impl<'a, T: Opaque> Handle for &'a T {
    type Opened = &'a T::Target;

    #[inline]
    fn open(handle: Option<Self>) -> Outcome<Self::Opened> {
        // SAFETY: It is live, and the host promises that no other thread is changing it.
        let object = &**unsafe { find(handle)?.as_ref() };
        let target = if is_lent(handle) { T::within(object) } else { object.downcast_ref() };
        target.ok_or_else(|| stale::<T>("is no longer part of its owner"))
    }
}

impl<'a, T: Opaque> Handle for &'a mut T {
    type Opened = &'a mut T::Target;

    #[inline]
    fn open(handle: Option<Self>) -> Outcome<Self::Opened> {
        let handle = handle.as_deref();
        // SAFETY: It is live, and the host promises that no other thread is using it. No function
        // changes one argument and takes another whose type can lead to the same object.
        let object = &mut **unsafe { find(handle)?.as_mut() };
        let target = if is_lent(handle) { T::within_mut(object) } else { object.downcast_mut() };
        target.ok_or_else(|| stale::<T>("was lent only for reading"))
    }
}

#[inline]
pub(crate) fn open<H: Handle>(handle: Option<H>) -> Outcome<H::Opened> {
    H::open(handle)
}

#[inline]
fn bits<T>(handle: Option<&T>) -> usize {
    const { assert!(size_of::<T>() == 0 && align_of::<T>() == 1) };
    handle.map_or(0, |handle| ptr::from_ref(handle).addr())
}

fn handle<T: Opaque>(id: usize, flags: usize) -> *mut T {
    ptr::without_provenance_mut(MARK | id << TAG_BITS | flags | T::TAG)
}

#[inline]
fn id<T>(handle: Option<&T>) -> usize {
    (bits(handle) ^ MARK) >> TAG_BITS
}

#[inline]
pub(crate) fn is_lent<T: Opaque>(handle: Option<&T>) -> bool {
    bits(handle) & LENT != 0
}

/// A handle to the `T` within an owner. It finds the `T` anew at each use, so it cannot dangle.
pub(crate) fn lend<T: Opaque>(owner: Option<&impl Opaque>) -> *const T {
    handle(id(owner), LENT)
}

/// A handle that one object keeps to another. It is checked at each use, so it cannot dangle.
#[derive(Clone, Copy)]
pub(crate) struct Link(usize);

impl Link {
    pub(crate) fn to<T: Opaque>(handle: Option<&T>) -> Self {
        Self(bits(handle))
    }

    /// The handle, as the host would pass it.
    #[inline]
    pub(crate) fn handle<'a, T: Opaque>(self) -> Option<&'a mut T> {
        // SAFETY: A `T` has no size, so any address but null is a valid reference to one.
        unsafe { ptr::without_provenance_mut::<T>(self.0).as_mut() }
    }

    /// The `T` that lent it, if it was lent.
    pub(crate) fn lender<'a, T: Opaque>(self) -> Option<&'a mut T> {
        let lender = Self(self.0 >> TAG_BITS << TAG_BITS | T::TAG);
        lender.handle().filter(|_| self.0 & LENT != 0)
    }
}

#[inline]
fn find<T: Opaque>(handle: Option<&T>) -> Outcome<NonNull<Box<Object>>> {
    let bits = bits(Some(handle.ok_or_else(|| Failure::null(name::<T>()))?));
    if bits % LENT != T::TAG || id(handle) >> ID_BITS != 0 {
        return Err(stale::<T>("is of another type, or was never made"));
    }
    table::find(id(handle)).ok_or_else(|| stale::<T>("has been freed"))
}

#[cold]
fn stale<T>(fault: &str) -> Failure {
    Failure::new(wc_status::WC_ERROR_STALE_HANDLE, format!("the {} {fault}", name::<T>()))
}

/// Gives the host a new object, or null if there is an error.
pub(crate) fn create<T: Opaque>(
    result: Option<&mut *mut T>,
    make: impl FnOnce() -> Outcome<T::Target>,
) -> wc_status {
    guard(|| {
        let result = need(result, "result")?;
        *result = ptr::null_mut();
        *result = handle(table::insert(Box::new(make()?))?, 0);
        Ok(())
    })
}

/// # Safety
///
/// No other thread may be using the object.
pub(crate) unsafe fn free<T: Opaque>(handle: Option<&mut T>) -> wc_status {
    let handle = handle.as_deref();
    guard(|| {
        if handle.is_none() {
            return Ok(());
        }
        find(handle)?;
        if is_lent(handle) {
            return Err(stale::<T>("was lent, and is not the caller's to free"));
        }
        // SAFETY: Opened handles last only as long as a call, and no other call is using this one.
        let object = unsafe { table::remove(id(handle)) };
        object.map(drop).ok_or_else(|| stale::<T>("has been freed"))
    })
}

/// A call on an object that has no result, or writes its own.
#[inline]
pub(crate) fn call<H: Handle>(
    object: Option<H>,
    body: impl FnOnce(H::Opened) -> Outcome,
) -> wc_status {
    guard(|| body(open(object)?))
}

/// A call on an object that has one result, which must have somewhere to go before it is made.
#[inline]
pub(crate) fn ask<H: Handle, R>(
    object: Option<H>,
    result: Option<&mut R>,
    body: impl FnOnce(H::Opened) -> Outcome<R>,
) -> wc_status {
    call(object, |object| {
        let result = need(result, "result")?;
        *result = body(object)?;
        Ok(())
    })
}

#[cfg(all(test, target_pointer_width = "64"))]
#[test]
fn no_id_gives_a_handle_that_could_be_an_address() {
    for id in (0..ID_BITS).flat_map(|bit| [1 << bit, (2 << bit) - 1]) {
        let bits = handle::<crate::wc_world>(id, LENT).addr();
        assert!(!matches!(bits >> 56, 0 | 0xFF), "{bits:#x} is canonical on x86-64");
        assert_eq!(bits >> 55 & 1, 1, "{bits:#x} is in the user's half on AArch64");
        assert_eq!((bits ^ MARK) >> TAG_BITS, id);
    }
}
