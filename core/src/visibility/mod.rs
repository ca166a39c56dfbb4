//! Who is in whose view.
//!
//! A witness sweeps its own pairs, which yields the leaves, and then scans its disc in the grid
//! for entities that the sweep did not mark. Nothing depends on where an entity was before, so
//! teleports, spawns and changes of radius need no case of their own.

mod cap;
mod family;
mod grid;
mod rules;
mod scene;
mod sight;
mod survey;

pub(crate) use cap::fair_view_limit;
pub(crate) use rules::Rules;
pub(crate) use scene::Scene;
pub(crate) use sight::Sight;
pub use sight::{PairVisibility, Reason};
pub(crate) use survey::{Survey, SurveyScratch, Surveyor};
