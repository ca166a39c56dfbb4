//! Who is in a witness's view.

mod cap;
mod family;
mod look;
pub(super) mod reason;
pub(super) mod sight;
pub(super) mod viewpoint;

pub(super) use cap::fair_view_limit;
pub use reason::Reason;
pub use sight::PairVisibility;
pub(crate) use sight::Sight;
pub use viewpoint::Viewpoint;
