//! What the fuzz targets share.

mod cluster;
mod envelope;
mod frames;
mod input;
mod space;

pub use cluster::{Cluster, Weakness};
pub use envelope::{damage, damage_cargo};
pub use frames::Population;
pub use input::Input;
pub use space::{Space, check_map};
