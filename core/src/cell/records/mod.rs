//! The blobs that a cell nests in messages and checkpoints: an entity's shared state, the state
//! that only its owner has, and its witness's view.
//!
//! Each is a version 1 record, followed by extensions for whatever differs from the defaults that
//! version 1 implies. A version 1 reader stops after the record.

pub(super) mod owner;
pub(super) mod shared;
mod v1;
mod v2;
pub(super) mod view;
