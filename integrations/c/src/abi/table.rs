//! Every object that the host owns, under an id that goes stale when the object is freed.
//!
//! Looking one up takes no lock. Only adding and removing do.

use std::any::Any;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Failure, Outcome, wc_status};
use crate::WC_MAX_OBJECTS;

/// The bounds hold the library to what the header says about threads.
pub(crate) type Object = dyn Any + Send + Sync;

const SLOTS: usize = WC_MAX_OBJECTS as usize;

/// What is left of a handle beside its mark and its type. A 32-bit handle has no room for a mark.
pub(super) const ID_BITS: u32 = if usize::BITS == 64 { 47 } else { 24 };

struct Slot {
    /// `generation * SLOTS + index`, or 0 while the slot is empty.
    id: AtomicUsize,
    /// Its address is inverted, so that leak checkers still report an object that the host forgot.
    object: AtomicPtr<Box<Object>>,
}

/// All zeros, so it takes no room in the file, and no memory beyond the slots that have been used.
static TABLE: [Slot; SLOTS] =
    [const { Slot { id: AtomicUsize::new(0), object: AtomicPtr::new(null_mut()) } }; SLOTS];

struct Vacancies {
    /// The last ids of the slots that have been emptied.
    freed: Vec<usize>,
    never_used_from: usize,
}

fn vacancies() -> MutexGuard<'static, Vacancies> {
    static VACANCIES: Mutex<Vacancies> =
        Mutex::new(Vacancies { freed: Vec::new(), never_used_from: 0 });
    VACANCIES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn next_id() -> Outcome<usize> {
    let mut vacancies = vacancies();
    if let Some(id) = vacancies.freed.pop() {
        return Ok(id + SLOTS);
    }
    if vacancies.never_used_from == SLOTS {
        let cause = format!("{SLOTS} objects exist, which is the limit");
        return Err(Failure::new(wc_status::WC_ERROR_LIMIT_EXCEEDED, cause));
    }
    vacancies.never_used_from += 1;
    Ok(SLOTS + vacancies.never_used_from - 1)
}

#[inline]
fn invert<T>(pointer: *mut T) -> *mut T {
    pointer.map_addr(|address| !address)
}

pub(super) fn insert(object: Box<Object>) -> Outcome<usize> {
    let id = next_id()?;
    let slot = &TABLE[id % SLOTS];
    slot.object.store(invert(Box::into_raw(Box::new(object))), Relaxed);
    slot.id.store(id, Release);
    Ok(id)
}

#[inline]
pub(super) fn find(id: usize) -> Option<NonNull<Box<Object>>> {
    let slot = &TABLE[id % SLOTS];
    let is_live = id >= SLOTS && slot.id.load(Acquire) == id;
    is_live.then(|| invert(slot.object.load(Relaxed))).and_then(NonNull::new)
}

/// # Safety
///
/// Nothing that [`find`] gave for this id may be used again.
pub(super) unsafe fn remove(id: usize) -> Option<Box<Object>> {
    let object = find(id)?;
    TABLE[id % SLOTS].id.compare_exchange(id, 0, AcqRel, Relaxed).ok()?;
    // A slot that has run out of generations is never used again, so no id ever comes back.
    if id + SLOTS < 1 << ID_BITS {
        vacancies().freed.push(id);
    }
    // SAFETY: `insert` boxed it, and only the thread that emptied the slot gets this far.
    Some(*unsafe { Box::from_raw(object.as_ptr()) })
}
