//! The keys of `--json`.

use serde::Serialize;
use worldcell_sim::{Band, Spread};

use crate::json::Short;

/// Unless a field says otherwise, it leaves out the warm-up, and a fraction is a mean a tick.
#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    /// Raised when a key of this object or of `--events` goes or changes its meaning.
    pub(crate) version: u32,
    pub(crate) name: String,
    pub(crate) ticks: u64,
    pub(crate) warmup: u64,
    pub(crate) tick_rate: f64,
    /// Distinct ids, warm-up included, like `witnesses`.
    pub(crate) entities: u64,
    pub(crate) witnesses: u64,
    /// The most that were alive at once, warm-up included.
    pub(crate) peak_entities: u64,
    pub(crate) radius: Short,
    pub(crate) hysteresis: Short,
    pub(crate) budget: u32,
    pub(crate) visible_pairs: f64,
    /// Totals, like `leaves`, `updates`, `events`, `packets` and `bytes`.
    pub(crate) enters: u64,
    pub(crate) leaves: u64,
    pub(crate) updates: u64,
    pub(crate) events: u64,
    pub(crate) packets: u64,
    pub(crate) bytes: u64,
    /// Over every witness on every tick, sent to or not.
    pub(crate) bytes_per_client: Percentiles,
    /// Items that were due and did not fit the budget.
    pub(crate) deferred: f64,
    /// The share of witnesses that had any.
    pub(crate) budget_bound: f64,
    pub(crate) clients: Clients,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) link: Option<LinkFigures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replication: Option<ReplicationFigures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) chunks: Option<ChunkFigures>,
    #[serde(flatten)]
    pub(crate) cells: Option<CellFigures>,
    pub(crate) tick_ms: Percentiles,
    pub(crate) phase_ms: Phases,
    pub(crate) simd: &'static str,
    pub(crate) threads: usize,
    /// Warm-up included.
    pub(crate) digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) trace: Option<TraceFigures>,
    /// Ways in which the engine had to degrade.
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Percentiles {
    pub(crate) mean: f32,
    pub(crate) p50: f32,
    pub(crate) p99: f32,
    pub(crate) max: f32,
}

impl From<Spread> for Percentiles {
    fn from(Spread { mean, p50, p99, max, .. }: Spread) -> Self {
        Self { mean: mean as f32, p50: p50 as f32, p99: p99 as f32, max: max as f32 }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Phases {
    pub(crate) input: f32,
    pub(crate) first_half: f32,
    pub(crate) second_half: f32,
}

/// What the model clients knew.
#[derive(Debug, Serialize)]
pub(crate) struct Clients {
    /// How many witnesses had one.
    pub(crate) measured: u64,
    pub(crate) overall: BandFigures,
    pub(crate) by_distance: Vec<BandFigures>,
}

#[derive(Debug, Serialize)]
pub(crate) struct BandFigures {
    pub(crate) from: Short,
    pub(crate) to: Option<Short>,
    pub(crate) samples: u64,
    pub(crate) staleness_ticks: Percentiles,
    pub(crate) position_error: Percentiles,
}

impl From<Band> for BandFigures {
    fn from(band: Band) -> Self {
        Self {
            from: Short(band.from),
            to: band.to.map(Short),
            samples: band.samples,
            staleness_ticks: band.staleness_ticks.into(),
            position_error: band.position_error.into(),
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct LinkFigures {
    pub(crate) loss: f64,
    pub(crate) latency_ticks: u32,
    pub(crate) packets_lost: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct ReplicationFigures {
    pub(crate) precision: Short,
    pub(crate) extrapolation_ticks: u32,
    pub(crate) heights: bool,
}

/// Summed over the cells.
#[derive(Debug, Serialize)]
pub(crate) struct ChunkFigures {
    pub(crate) size: Short,
    pub(crate) loads: u64,
    pub(crate) unloads: u64,
    pub(crate) peak_loaded: usize,
    pub(crate) peak_queued: usize,
    /// On the last tick.
    pub(crate) unload_backlog: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct CellFigures {
    pub(crate) cells: usize,
    /// A total, like `reshapes`.
    pub(crate) handoffs: u64,
    pub(crate) reshapes: u64,
    pub(crate) ghosts: f64,
    pub(crate) ghost_distance: Short,
    pub(crate) entity_load: Short,
    /// The busiest cell's, before any balancing or warm-up.
    pub(crate) starting_load: Short,
    /// The highest load of any cell on any tick, before or after its balancing.
    pub(crate) peak_load: Short,
    /// On the last tick, like `mean_load`.
    pub(crate) busiest_load: Short,
    pub(crate) mean_load: Short,
}

#[derive(Debug, Serialize)]
pub(crate) struct TraceFigures {
    pub(crate) columns: [String; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) height: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) facing: Option<String>,
    pub(crate) extent: [Short; 4],
    pub(crate) warnings: Vec<String>,
}
