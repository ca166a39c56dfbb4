//! What each client is sent.
//!
//! A witness keeps its pairs by block of the [index](crate::entities::index), a lane for each seat,
//! so kernels read entities with plain loads and every rule is an operation on masks. In each tick
//! it takes a [turn](turn): settle the answers, see, rank, pack.

mod context;
mod curve;
mod delivery;
mod engine;
mod explain;
mod packet;
mod pairs;
mod policy;
mod priority;
mod saved;
mod settings;
mod sheet;
mod stats;
mod turn;
mod upcoming;
mod viewers;
mod visibility;
mod witness;
mod witnesses;

pub use curve::Curve;
pub(crate) use delivery::{EmittedEvent, LastEvents};
pub(crate) use engine::Interest;
pub use explain::Explanation;
pub(crate) use packet::Packets;
pub use packet::{EventItem, Item, Packet};
pub(crate) use policy::PolicySettings;
pub(crate) use saved::*;
pub use settings::Delivery;
pub(crate) use settings::WitnessSettings;
pub use stats::TickStats;
pub(crate) use visibility::Sight;
pub(crate) use visibility::sight::PairPriority;
pub use visibility::{PairVisibility, Reason, Viewpoint};
