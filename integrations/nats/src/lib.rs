//! Runs one [worldcell] space on many processes, over NATS.
//!
//! Each process opens a [`Connection`], then runs a [`CellNode`] or a [`CoordinatorNode`] from its
//! own loop. The network is served on a background thread, so a tick never waits for it, and the
//! host needs no async runtime.

mod cell;
mod connection;
mod coordinator;
mod error;
mod metrics;
mod names;
mod post;
mod queue;
mod seat;
mod settings;
mod store;
mod topic;

pub use cell::{CellNode, Host};
pub use connection::{Connection, Traffic};
pub use coordinator::{CoordinatorNode, Notice};
pub use error::{Error, Result};
pub use settings::Settings;
pub use topic::Subscription;
