//! One space on many cells.

mod cell;
mod config;
mod coordinator;
mod entities;
mod events;
mod transmit;

pub use cell::*;
pub use config::*;
pub use coordinator::*;
pub use entities::*;
pub use events::*;
pub use transmit::*;
