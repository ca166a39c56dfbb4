//! Scenarios, trace reading, simulated networks and invariant checks for worldcell.
//!
//! This crate is internal to the `worldcell` command, and its API may change in any release.

mod cluster;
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
pub use faults::{FaultCounts, Feature, Features, PlantedBug, Promise, Violation, run_faults};
pub use feed::{Feed, Worlds};
pub use frame::{Despawn, Emission, Frame, MAX_TICKS, Moves, Spawn, Teleport, Turn, View};
pub use link::Link;
pub use quality::{BANDS, Band, Belief, ModelPacket, Quality, Shown};
pub use run::{CellTick, Digest, Outgoing, PhaseTimes, Replication, Run, RunSettings, Tick};
pub use scenario::{
    Cells, Events, Frames, Group, Interest, LinkSettings, NamedCurve, Scenario, ScenarioError,
    Span, Streaming, ViewpointSettings,
};
pub use spread::{Recorder, Spread};
pub use trace::{
    BadRow, Column, Columns, MAX_LINE_BYTES, MAX_LINES, Step, Trace, TraceError, TraceFrames,
    TraceOptions, Warning,
};
