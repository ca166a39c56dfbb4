//! One space on many cells: ghosts, handoffs, leases, checkpoints and recovery.
//!
//! Each process runs a [`Cell`](crate::Cell), and one of them also runs the [`Coordinator`]. Both
//! are state machines over bytes: `handle_*` calls feed them, `poll_*` calls drain them, and the
//! host moves the bytes over any transport, however lossy.

mod checkpoint;
mod config;
mod coordinator;
mod era;
mod link;
mod member;
mod node;
mod store;
mod wire;

pub use checkpoint::Checkpoint;
pub use config::Config;
pub use coordinator::{Coordinator, CoordinatorEvent};
pub(crate) use member::Member;
pub use member::{Event, Stats, Status};
pub use node::{Dismissal, Node};
pub(crate) use store::{Arrival, Drift, Needs, Store, Visibility};
pub(crate) use wire::{Answer, Area, MESSAGE, Motion};
