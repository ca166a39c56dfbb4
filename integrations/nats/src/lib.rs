//! Runs one [worldcell] space on many processes, over NATS.
//!
//! Each process opens a [`Connection`], then runs a [`CellNode`] or a [`CoordinatorNode`] from its
//! own loop. The network is served on a background thread, so a tick never waits for it, and the
//! host needs no async runtime. What goes wrong there comes out of [`Connection::poll_fault`].

mod broker;
mod bucket;
mod cell;
mod connection;
mod coordinator;
mod election;
mod error;
mod faults;
mod login;
mod metrics;
mod names;
mod pace;
mod queues;
mod settings;
mod store;
mod task;
mod timings;
mod topic;
mod traffic;

pub use cell::{CellNode, Departure};
pub use connection::Connection;
pub use coordinator::{CoordinatorNode, Notice};
pub use error::{Error, Result};
pub use pace::Pace;
pub use settings::Settings;
pub use topic::Subscription;
pub use traffic::Traffic;
pub use worldcell::Host;
