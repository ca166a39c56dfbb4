//! What the fuzz targets share.

mod envelope;
mod frames;
mod input;
mod space;

pub use envelope::damage;
pub use frames::Population;
pub use input::Input;
pub use space::{Space, check_map};
