//! What each witness is sent, within its budget.
//!
//! Each witness has a virtual clock, and each pair an anchor on it. A pair is due at its anchor
//! plus its curve's delta at the present distance, worked out afresh in every tick. Sending a pair
//! moves its anchor to that due time.

mod budget;
mod compose;
mod curve;
mod enters;
mod flights;
mod leaves;
mod outbox;
mod policy;
mod schedule;
mod updates;

pub(crate) use budget::ComposeScratch;
pub(crate) use compose::{Composed, Composer, Draft};
pub use curve::{Curve, CurveId};
pub(crate) use outbox::{Contents, Header, Outbox, Sent};
pub(crate) use policy::{Policy, PolicySettings};
pub use schedule::Delivery;
pub(crate) use schedule::{Schedule, set_back};
