//! Cuts a space into cells, and moves the cuts to balance their load.

mod map;
mod shape;

pub use map::{Map, Split, SplitId, VACANT};
