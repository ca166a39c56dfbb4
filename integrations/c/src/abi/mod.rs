//! What all functions share: status codes, handles, sized records and arrays.

mod array;
mod handle;
mod record;
mod status;
mod table;

pub(crate) use array::{Array, slice, slice_mut, text};
pub(crate) use handle::{Link, Opaque, ask, call, create, free, is_lent, lend, open};
pub(crate) use record::{Record, Settings, Slot, init, read, read_optional};
pub(crate) use status::{Failure, Outcome, guard, need, replica_status_of, some, status_of};
pub use status::{wc_last_error, wc_status};
pub(crate) use table::Object;

/// A type's name in C.
fn name<T>() -> &'static str {
    std::any::type_name::<T>().rsplit("::").next().unwrap_or_default()
}
