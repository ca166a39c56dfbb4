//! What the fuzz targets share.

mod cluster;
mod envelope;
mod frames;
mod input;
mod replicas;
mod rules;
mod space;

pub use cluster::{Cluster, Weakness};
pub use envelope::{damage, damage_cargo, edit};
pub use frames::Population;
pub use input::Input;
pub use replicas::{Thing, play, read_all, schema};
pub use rules::change_a_rule;
pub use space::{Space, check_map};
