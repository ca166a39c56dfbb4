//! What one tick of a run did.

use std::time::Duration;

use worldcell::partition::{LoadBounds, Map, Plan};
use worldcell::streaming::{self, Streamer};
use worldcell::{CellId, Packet, Rect, TickOutput, World};

use crate::{Frame, Link, Quality};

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
    /// The splits after any balancing; `None` for a lone world.
    pub map: Option<&'a Map>,
    /// The plan that was applied, on a balancing tick.
    pub plan: Option<&'a Plan>,
    /// Entities that changed owner on this tick.
    pub handoffs: u64,
    /// The model clients, after this tick's deliveries.
    pub quality: &'a Quality,
    pub(super) link: Option<Link>,
}

impl Tick<'_> {
    /// Every cell's packets.
    pub fn packets(&self) -> impl Iterator<Item = Packet<'_>> {
        self.cells.iter().flat_map(|cell| cell.output.packets())
    }

    /// Whether the link loses one of this tick's packets.
    pub fn loses(&self, packet: &Packet<'_>) -> bool {
        self.link.is_some_and(|link| link.loses(packet.witness_key(), self.number))
    }
}

/// One cell at the end of a tick, after any balancing and handoffs.
#[non_exhaustive]
pub struct CellTick<'a> {
    /// Its id.
    pub id: CellId,
    /// Its world, for positions, views and chunk states.
    pub world: &'a World,
    /// Its packets, chunk requests and statistics.
    pub output: &'a TickOutput,
    /// Its part of the space.
    pub rect: Rect,
    /// The entities that it owns.
    pub entities: usize,
    /// The ghosts that it holds.
    pub ghosts: usize,
    /// The summed load of what it owns.
    pub load: f32,
    /// What it has and wants loaded; `None` for a lone world.
    pub load_bounds: Option<LoadBounds>,
}

impl CellTick<'_> {
    /// Its chunks by state; all 0 without streaming.
    pub fn chunks(&self) -> streaming::Stats {
        self.world.streamer().map(Streamer::stats).unwrap_or_default()
    }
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
    /// Finding who sees whom, and selecting what to send.
    pub second_half: Duration,
}

impl PhaseTimes {
    /// The whole tick.
    pub fn total(&self) -> Duration {
        self.input + self.first_half + self.second_half
    }
}
