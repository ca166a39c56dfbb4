//! Chunk streaming: which chunks to load, save and unload, and in what order.
//!
//! Start at [`Streamer`]. It decides; the host does the I/O.

mod anchors;
mod chunks;
mod config;
mod coverage;
mod cursors;
mod footprint;
mod grid;
mod order;
mod output;
mod pages;
mod placement;
mod queues;
mod regions;
mod requests;
mod streamer;

pub use anchors::{Anchor, AnchorId};
pub use chunks::ChunkState;
pub use config::Config;
pub use coverage::Coverage;
pub use grid::Chunk;
pub use order::Band;
pub use output::{Completion, Event, EventKind, Outcome, Output, Request, RequestKind, Ticket};
pub use regions::RegionId;
pub use streamer::{Holder, Stats, Streamer};
