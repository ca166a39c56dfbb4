//! A brute-force twin of a [`World`](worldcell::World), with a client behind a faulty link for each
//! witness.
//!
//! A [`Checker`] makes every call on both, and after each tick holds the world's views, packets and
//! answers to what the manual allows. A [`Mix`] draws the calls, from a seed or a fuzzer's bytes.

mod calls;
mod checker;
pub(crate) mod connection;
pub(crate) mod datagram;
mod hearing;
mod mirror;
mod mismatch;
mod mix;
mod op;
mod pace;
mod questions;
mod review;
pub(crate) mod rule;
mod setup;
mod truth;
pub(crate) mod visibility;

pub use checker::Checker;
pub use connection::LinkFaults;
pub use mismatch::Mismatch;
pub use mix::{Dice, Mix};
pub use op::Op;
