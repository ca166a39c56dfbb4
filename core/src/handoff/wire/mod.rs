//! The messages between nodes, and the records inside them.

mod message;
mod records;
mod v1;
mod v2;

pub(crate) use message::*;
pub(crate) use records::{COUNTER_LIMIT, check_counters};
pub(crate) use v1::*;
pub(crate) use v2::*;
