//! Interest management, chunk streaming and load balancing for large-world game servers.

mod baselines;
mod check;
mod entities;
mod error;
mod executor;
mod format;
mod geometry;
mod handle;
pub mod handoff;
mod ids;
pub mod limits;
mod offload;
mod pairs;
pub mod partition;
mod priority;
mod queue;
mod seating;
pub mod streaming;
mod visibility;
mod worksheet;
mod world;

pub use error::{Error, FormatFault, Result};
pub use executor::Executor;
pub use geometry::{Axis, Rect};
pub use ids::{CellId, EntityId, GroupId, SpaceId, WitnessId};
pub use offload::Offload;
pub use priority::{Curve, CurveId, Delivery};
pub use visibility::{PairVisibility, Reason};
pub use world::{
    Cell, Command, Config, Entity, Explanation, Inbox, InboxFull, Item, Packet, Rejection,
    TickOutput, TickStats, Witness, World,
};
pub use worldcell_kernels::Simd;
