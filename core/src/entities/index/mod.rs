//! The entities in spatial order, as of the last tick.
//!
//! ```text
//! seat      one entity's place in the columns that kernels read
//! block     8 seats, one vector: close neighbours, in a box
//! cluster   8 blocks, whose boxes are one vector
//! sector    up to 256 entities in a few clusters: a leaf of a k-d tree
//! tree      the sectors of one class: still or moving, and of much the same reach
//! ```
//!
//! Boxes are fitted again whenever something in them moves, so they are always right, and the order
//! only affects speed. As neighbours drift apart their boxes swell. A sector is sorted again once
//! that has cost about as much as sorting would, a few sectors in each tick. An entity that spawns,
//! teleports or starts to move takes the next free seat of the sector that it lands in.
//!
//! A seat that is given up says for one tick where its entity went, so that pairs can follow.

mod conditions;
mod nearby;
mod query;
mod seats;
mod sort;
mod tree;
mod update;

pub use query::Volume;
pub(crate) use seats::{CurveTraits, Forward, Seat, Seats, Source, Tag, Tags};
pub(crate) use sort::Usage;
pub(crate) use tree::Index;
