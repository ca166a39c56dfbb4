//! Turns errors and panics into a status code and a message.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};

use worldcell::Error;

/// How a call ended. Errors are negative, and a later release may add more.
///
/// cbindgen:rename-all=None
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum wc_status {
    /// It succeeded.
    WC_OK = 0,
    /// There is nothing to give: no such thing, or no more of them. No output was written.
    WC_NONE = 1,
    /// An error that has no code of its own.
    WC_ERROR_OTHER = -1,
    /// A pointer is null, or an array is misaligned.
    WC_ERROR_BAD_POINTER = -2,
    /// No release up to this one gave the struct that size.
    WC_ERROR_STRUCT_SIZE = -3,
    /// The array is too short. The count says how long it must be.
    WC_ERROR_CAPACITY = -4,
    /// A number, an enum or a text is outside what is allowed.
    WC_ERROR_INVALID_VALUE = -5,
    /// A handle's object is gone, never existed, is of another type, or was only lent.
    WC_ERROR_STALE_HANDLE = -6,
    /// Nothing has this id.
    WC_ERROR_UNKNOWN = -7,
    /// Something already has this id.
    WC_ERROR_DUPLICATE = -8,
    /// The call would pass a limit.
    WC_ERROR_LIMIT_EXCEEDED = -9,
    /// The time is earlier than in a previous call.
    WC_ERROR_TIME_WENT_BACKWARDS = -10,
    /// The present state rules the call out.
    WC_ERROR_CONFLICT = -11,
    /// Bytes are truncated, corrupt, of another kind or of a newer version.
    WC_ERROR_FORMAT = -12,
    /// The inbox has no room until the next tick.
    WC_ERROR_INBOX_FULL = -13,
    /// A bug in worldcell stopped the call halfway. Free the objects that it was given.
    WC_ERROR_PANIC = -14,
    /// The other side was built with another schema.
    WC_ERROR_FINGERPRINT = -15,
}

/// Why a call does not give `WC_OK`.
#[derive(Debug)]
pub(crate) struct Failure {
    status: wc_status,
    message: String,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    #[cold]
    pub(crate) fn new(status: wc_status, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    #[cold]
    pub(super) fn null(name: &str) -> Self {
        Self::new(wc_status::WC_ERROR_BAD_POINTER, format!("the {name} is null"))
    }

    #[cold]
    pub(crate) fn bad_enum(name: &str, value: u32) -> Self {
        Self::new(wc_status::WC_ERROR_INVALID_VALUE, format!("{value} is not a {name}"))
    }

    #[cold]
    fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::new(wc_status::WC_ERROR_PANIC, format!("a bug in worldcell: {cause}"))
    }

    fn report(self) -> wc_status {
        if self.status != wc_status::WC_NONE {
            let length = self.message.floor_char_boundary(MESSAGE_BYTES - 1);
            let mut message = [0; MESSAGE_BYTES];
            message[..length].copy_from_slice(&self.message.as_bytes()[..length]);
            LAST_ERROR.set(message);
        }
        self.status
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self::new(status_of(&error), error.to_string())
    }
}

impl From<worldcell_replica::Error> for Failure {
    #[cold]
    fn from(error: worldcell_replica::Error) -> Self {
        Self::new(replica_status_of(&error), error.to_string())
    }
}

pub(crate) fn replica_status_of(error: &worldcell_replica::Error) -> wc_status {
    use worldcell_replica::Error;
    match error {
        Error::Schema { .. } | Error::Value { .. } => wc_status::WC_ERROR_INVALID_VALUE,
        Error::Corrupt { .. } | Error::Version { .. } => wc_status::WC_ERROR_FORMAT,
        Error::Fingerprint { .. } => wc_status::WC_ERROR_FINGERPRINT,
        Error::Budget { .. } => wc_status::WC_ERROR_LIMIT_EXCEEDED,
        Error::Conflict { .. } => wc_status::WC_ERROR_CONFLICT,
        Error::World(error) => status_of(error),
        _ => wc_status::WC_ERROR_OTHER,
    }
}

pub(crate) fn status_of(error: &Error) -> wc_status {
    match error {
        Error::InvalidValue { .. } => wc_status::WC_ERROR_INVALID_VALUE,
        Error::StaleHandle { .. } => wc_status::WC_ERROR_STALE_HANDLE,
        Error::Unknown { .. } => wc_status::WC_ERROR_UNKNOWN,
        Error::Duplicate { .. } => wc_status::WC_ERROR_DUPLICATE,
        Error::LimitExceeded { .. } => wc_status::WC_ERROR_LIMIT_EXCEEDED,
        Error::TimeWentBackwards { .. } => wc_status::WC_ERROR_TIME_WENT_BACKWARDS,
        Error::Conflict { .. } => wc_status::WC_ERROR_CONFLICT,
        Error::Format { .. } => wc_status::WC_ERROR_FORMAT,
        _ => wc_status::WC_ERROR_OTHER,
    }
}

#[inline]
pub(crate) fn need<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| Failure::null(name))
}

/// Ends the call with `WC_NONE` if there is no value.
pub(crate) fn some<T>(value: Option<T>) -> Outcome<T> {
    value.ok_or(Failure { status: wc_status::WC_NONE, message: String::new() })
}

/// Runs the body of an exported function.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Outcome) -> wc_status {
    // The header tells the host to free whatever a panic has left half changed.
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => wc_status::WC_OK,
        Ok(Err(failure)) => failure.report(),
        Err(payload) => Failure::from_panic(payload).report(),
    }
}

const MESSAGE_BYTES: usize = 512;

thread_local! {
    // An array needs no destructor, so it still works while the host's thread is exiting.
    static LAST_ERROR: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
}

/// The cause of this thread's latest error, in UTF-8, or "" if it has had none. The text is the
/// library's. The next error on this thread overwrites it, and the thread's end frees it.
#[unsafe(no_mangle)]
pub extern "C" fn wc_last_error() -> *const c_char {
    LAST_ERROR.with(|message| message.as_ptr().cast())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> &'static str {
        // SAFETY: The buffer ends in a zero, and lasts as long as the test's thread.
        unsafe { std::ffi::CStr::from_ptr(wc_last_error()) }.to_str().unwrap()
    }

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("plain")), wc_status::WC_ERROR_PANIC);
        assert_eq!(last_error(), "a bug in worldcell: plain");
        let slot = std::hint::black_box(7);
        assert_eq!(guard(|| panic!("slot {slot}")), wc_status::WC_ERROR_PANIC);
        assert_eq!(last_error(), "a bug in worldcell: slot 7");
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        guard(|| Err(Failure::new(wc_status::WC_ERROR_OTHER, "é".repeat(1000))));
        assert_eq!(last_error(), "é".repeat(255));
    }

    #[test]
    fn only_an_error_on_this_thread_replaces_the_message() {
        guard(|| Err(Failure::bad_enum("wc_delivery", 9)));
        assert_eq!(guard(|| Ok(())), wc_status::WC_OK);
        assert_eq!(guard(|| some(None)), wc_status::WC_NONE);
        std::thread::spawn(|| guard(|| Err(Failure::bad_enum("wc_outcome", 5)))).join().unwrap();
        assert_eq!(last_error(), "9 is not a wc_delivery");
    }
}
