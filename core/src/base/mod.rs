//! What every other folder builds on: ids, geometry, checks, errors, formats and threads.

pub(crate) mod check;
pub(crate) mod error;
pub(crate) mod executor;
pub(crate) mod format;
pub(crate) mod geometry;
pub(crate) mod handle;
pub(crate) mod ids;
pub mod limits;
pub(crate) mod offload;
pub(crate) mod queue;
