//! Cutting a space into cells, and balancing them.

mod config;
mod controller;
mod map;
mod plan;
mod report;

pub use config::*;
pub use controller::*;
pub use map::*;
pub use plan::*;
pub use report::*;
