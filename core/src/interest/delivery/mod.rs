//! What a client is owed besides enters and updates, and what becomes of packets on a lossy link.

mod answers;
pub(super) mod event;
mod events;
pub(super) mod flights;
pub(super) mod leave;
mod leaves;
pub(super) mod retained;

pub(crate) use event::{EmittedEvent, LastEvents};
