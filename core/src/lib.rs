//! Interest management, chunk streaming and load balancing for large-world game servers.

mod check;
mod error;
mod format;
mod geometry;
mod handle;
mod ids;
pub mod limits;
pub mod partition;
pub mod streaming;

pub use error::{Error, FormatFault, Result};
pub use geometry::{Axis, Rect};
pub use ids::{CellId, EntityId, SpaceId, WitnessId};
pub use worldcell_kernels::Simd;
