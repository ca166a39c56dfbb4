//! What one tick of a run did.

use std::time::Duration;

use worldcell::partition::{Map, Plan};

use super::outgoing::Outgoing;
use super::space::CellTick;
use crate::frame::Frame;
use crate::quality::Quality;

/// A finished tick: everything that went in and came out, and the worlds as it left them.
#[non_exhaustive]
pub struct Tick<'a> {
    /// Counted from 0, warm-up included.
    pub number: u64,
    /// The engine's clock.
    pub now: Duration,
    /// Whether it should stay out of the figures.
    pub is_warmup: bool,
    /// How long the engine took.
    pub times: PhaseTimes,
    /// The spawns, despawns and moves that went in.
    pub frame: &'a Frame,
    /// The cells, by ascending id. A lone world is cell 0.
    pub cells: Vec<CellTick<'a>>,
    /// What the clients were sent, cell by cell.
    pub sent: Vec<Outgoing<'a>>,
    /// The splits after any balancing; `None` for a lone world.
    pub map: Option<&'a Map>,
    /// The plan that was applied, on a balancing tick.
    pub plan: Option<&'a Plan>,
    /// Entities that changed owner on this tick.
    pub handoffs: u64,
    /// The model clients, after this tick's deliveries.
    pub quality: &'a Quality,
}

/// Wall-clock time spent in the engine. With several cells it is the sum over them, as they take
/// turns in one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PhaseTimes {
    /// Taking in spawns, positions, acknowledgements and finished chunks.
    pub input: Duration,
    /// Streaming, load scans, balancing, ghosts and handoffs.
    pub first_half: Duration,
    /// Finding who sees whom, selecting what to send, and encoding it.
    pub second_half: Duration,
}

impl PhaseTimes {
    /// The whole tick.
    pub fn total(&self) -> Duration {
        self.input + self.first_half + self.second_half
    }
}
