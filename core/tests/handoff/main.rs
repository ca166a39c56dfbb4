//! Cells and their coordinator, one situation at a time. The simulator's crate has the seeded runs.

mod bad_input;
mod cost;
mod counters;
mod ghosts;
mod handoffs;
mod packets;
mod recovery;
mod references;
mod reused_keys;
mod rules;
mod space;
mod versions;
