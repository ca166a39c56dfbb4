//! Core NATS messages, through bounded queues between the host's thread and the network's.

mod budget;
mod inbox;
mod outbox;

pub(crate) use inbox::Inbox;
pub(crate) use outbox::Outbox;
