//! Scenarios, trace reading, simulated networks and invariant checks for worldcell.
//!
//! This crate is internal to the `worldcell` command, and its API may change in any release.

mod cluster;
mod digest;
mod faults;
mod feed;
mod frame;
mod hash;
mod link;
pub mod model;
mod quality;
mod run;
mod scenario;
mod spread;
mod trace;

pub use cluster::{CellHost, Cluster, ClusterSettings};
pub use digest::Digest;
pub use faults::{FaultCounts, Feature, Features, PlantedBug, Promise, Violation, run_faults};
pub use feed::{Feed, Worlds};
pub use frame::{Despawn, Emission, Frame, Moves, Spawn, Teleport, Turn, View};
pub use link::Link;
pub use quality::{BANDS, Band, Belief, Letter, Quality};
pub use run::{CellTick, PhaseTimes, Run, RunSettings, Tick};
pub use scenario::{
    Camera, Cells, Events, Frames, Group, Interest, LinkSettings, NamedCurve, Scenario,
    ScenarioError, Span, Streaming,
};
pub use spread::{Recorder, Spread};
pub use trace::{
    BadRow, Column, Columns, MAX_LINE_BYTES, MAX_LINES, Step, Trace, TraceError, TraceFrames,
    TraceOptions, Warning,
};

/// The most ticks in one run, warm-up included.
pub const MAX_TICKS: u64 = 100_000_000;
