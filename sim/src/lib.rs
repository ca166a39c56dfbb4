//! Scenarios, trace reading, simulated networks and invariant checks for worldcell.

mod frame;
mod scenario;

pub use frame::{Despawn, Frame, Moves, Spawn, Teleport, View};
pub use scenario::{
    Cells, Frames, Group, Interest, NamedCurve, Scenario, ScenarioError, Span, Streaming,
};
