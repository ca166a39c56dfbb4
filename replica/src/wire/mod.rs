//! The wire format, which docs/replication.md specifies. Each reader stands beside its writer.
//!
//! A client applies only datagrams newer than its newest, and each acknowledgement covers all that
//! is unanswered. So up to the newest acknowledged datagram, the *base*, both sides know exactly
//! what the client holds, and everything in a datagram is coded as a difference from there.

mod acknowledgement;
mod bits;
mod context;
mod header;
mod motion;
mod record;

pub(crate) use acknowledgement::{Acknowledgement, checksum_after};
pub(crate) use bits::{Reader, Writer};
pub(crate) use context::Context;
pub(crate) use header::{Address, Header};
pub(crate) use motion::Motion;
pub(crate) use record::{Part, Tag};
#[cfg(feature = "server")]
pub(crate) use {bits::width, context::Channel, header::Session, motion::VELOCITY_UNITS};

use crate::error::{Error, Result};

pub(crate) const VERSION: u8 = 1;

/// The farthest that a datagram may be ahead of its base.
pub(crate) const WINDOW: u32 = 128;

/// The widest id of an entity.
pub(crate) const MAX_ID_BITS: u32 = 20;

/// Far more than any world reaches, and exact as an `f64`.
pub(crate) const MAX_TICK: u64 = 1 << 50;

pub(crate) fn check_version(found: u8) -> Result<()> {
    if found == VERSION { Ok(()) } else { Err(Error::Version { found, supported: VERSION }) }
}
