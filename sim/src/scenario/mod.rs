//! Generated worlds: reading and checking their files, and making their frames.

mod check;
mod definition;
mod error;
mod file;
mod frames;
mod group;
mod herd;
mod motion;
mod random;
mod rules;
mod scale;
mod settings;
mod world;

pub use definition::Scenario;
pub use error::ScenarioError;
pub use frames::Frames;
pub use group::{Events, Group, ViewpointSettings};
pub use settings::{Cells, Interest, LinkSettings, NamedCurve, Span, Streaming};
