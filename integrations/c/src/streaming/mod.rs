//! Chunk streaming.

mod config;
mod output;
mod queries;
mod streamer;

pub use config::*;
pub use output::*;
pub use queries::*;
pub use streamer::*;
