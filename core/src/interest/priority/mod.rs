//! Which of the things in view are sent in this tick.
//!
//! Each witness has a virtual clock, and each pair an anchor on it. A pair is due at its anchor
//! plus its curve's delta at the present distance, worked out afresh in every tick. Sending a pair
//! moves its anchor to that due time.

pub(super) mod budget;
mod enters;
pub(super) mod schedule;
mod sending;
mod updates;
