//! Packets: putting one together, storing it, reading it, and taking its end back.

pub(super) mod outbox;
mod pack;
mod read;
mod take_back;

pub(crate) use outbox::Packets;
pub use read::{EventItem, Item, Packet};
