//! What the fuzz targets share.

mod frames;
mod input;

pub use frames::Population;
pub use input::Input;
