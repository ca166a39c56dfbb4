//! The flags of `simulate` and `replay`, some of which the cluster commands share. The doc comments
//! are their help.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};
use serde::{Deserialize, Serialize};
use worldcell::Rect;
use worldcell::limits::MAX_CELLS;
use worldcell_sim::{Column, Columns, Link, Scenario, Step};

use crate::values;

#[derive(Debug, Args)]
pub(crate) struct Simulate {
    #[arg(default_value = Scenario::DEFAULT_NAME, help = scenario_help())]
    pub(crate) scenario: PathBuf,
    /// Entities; the witnesses and the area scale with it
    #[arg(long, value_name = "N")]
    pub(crate) entities: Option<u32>,
    #[command(flatten)]
    pub(crate) run: RunFlags,
    #[command(flatten)]
    pub(crate) output: OutputFlags,
}

pub(crate) fn scenario_help() -> String {
    format!("A TOML file, or one of: {}", Scenario::names().collect::<Vec<_>>().join(", "))
}

#[derive(Debug, Args)]
pub(crate) struct Replay {
    /// A text table with a time, an id and a position in each row
    pub(crate) trace: PathBuf,
    /// The columns, by name or by number from 1; ID is - for one entity [default: by the header's usual names]
    #[arg(long, value_name = "TIME,ID,X,Y")]
    pub(crate) columns: Option<Columns>,
    /// The column of heights [default: none, so the trace is flat]
    #[arg(long, value_name = "COLUMN")]
    pub(crate) height: Option<Column>,
    /// The column of directions for --cone, in degrees anticlockwise from +x
    #[arg(long, value_name = "COLUMN")]
    pub(crate) facing: Option<Column>,
    /// A tick's length in the trace's time, in seconds for dates [default: a tick for each time]
    #[arg(long, value_name = "T")]
    pub(crate) step: Option<Step>,
    /// Count bad rows in a warning instead of stopping at the first
    #[arg(long)]
    pub(crate) skip_bad_rows: bool,
    #[command(flatten)]
    pub(crate) run: RunFlags,
    #[command(flatten)]
    pub(crate) output: OutputFlags,
}

#[derive(Debug, Args)]
pub(crate) struct RunFlags {
    /// Ticks to measure [default: all]
    #[arg(long, value_name = "N")]
    pub(crate) ticks: Option<u64>,
    /// Ticks to run first and leave out of the summary [default: 0]
    #[arg(long, value_name = "N")]
    pub(crate) warmup: Option<u64>,
    /// Picks the generated world and the lost packets [default: 1]
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,
    #[command(flatten)]
    pub(crate) interest: InterestFlags,
    #[command(flatten)]
    pub(crate) link: LinkFlags,
    #[command(flatten)]
    pub(crate) replication: ReplicationFlags,
    #[command(flatten)]
    pub(crate) cells: CellFlags,
    #[command(flatten)]
    pub(crate) streaming: StreamingFlags,
    #[command(flatten)]
    pub(crate) engine: EngineFlags,
}

#[derive(Clone, Debug, Args, Serialize, Deserialize)]
#[command(next_help_heading = "Interest")]
pub(crate) struct InterestFlags {
    /// The first N entities to appear are witnesses [default: all]
    #[arg(long, value_name = "N")]
    pub(crate) witnesses: Option<u32>,
    /// View distance, and the curve's range [default: a quarter of the extent]
    #[arg(long, value_name = "R", value_parser = values::distance)]
    pub(crate) radius: Option<f32>,
    /// How far past the radius an entity stays in view [default: a tenth of the radius]
    #[arg(long, value_name = "H", value_parser = values::distance)]
    pub(crate) hysteresis: Option<f32>,
    /// How much height counts in distances; 0 ignores it [default: 1]
    #[arg(long, value_name = "S", value_parser = values::height_scale)]
    pub(crate) height_scale: Option<f32>,
    /// Every witness also sees a cone of this full angle, along its facing or heading
    #[arg(long, value_name = "DEGREES,RANGE", value_parser = values::cone)]
    #[arg(allow_hyphen_values = true)]
    pub(crate) cone: Option<[f32; 2]>,
    /// Priority deltas at distance 0 and at the radius; smaller is sent more often [default: 1,5]
    #[arg(long, value_name = "MIN,MAX", value_parser = values::curve, allow_hyphen_values = true)]
    pub(crate) curve: Option<[f32; 2]>,
    /// With budget to spare, a pair is sent every delta / W ticks [default: 5]
    #[arg(long, value_name = "W")]
    pub(crate) window: Option<f32>,
    /// Bytes a witness a tick [default: 1200]
    #[arg(long, value_name = "B")]
    pub(crate) budget: Option<u32>,
    /// The size of an update [default: 24]
    #[arg(long, value_name = "B")]
    pub(crate) update_bytes: Option<u32>,
    /// The size of an enter [default: 64]
    #[arg(long, value_name = "B")]
    pub(crate) enter_bytes: Option<u32>,
    /// The size of a leave [default: 4]
    #[arg(long, value_name = "B")]
    pub(crate) leave_bytes: Option<u32>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Client links")]
pub(crate) struct LinkFlags {
    /// The chance that a packet is lost, from 0 to 1
    #[arg(long, value_name = "P", value_parser = values::chance)]
    pub(crate) loss: Option<f64>,
    /// Ticks from server to client; the answer takes as long again
    #[arg(long, value_name = "TICKS")]
    #[arg(value_parser = value_parser!(u32).range(0..=i64::from(Link::MAX_LATENCY_TICKS)))]
    pub(crate) latency: Option<u32>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Replication")]
pub(crate) struct ReplicationFlags {
    /// Send positions in real datagrams to real clients, in steps of this many world units
    #[arg(long, value_name = "PRECISION", value_parser = values::precision)]
    pub(crate) replicate: Option<f32>,
    /// How long those clients follow an entity's velocity; 0 holds its last position
    #[arg(long, value_name = "TICKS", default_value_t = 60, requires = "replicate")]
    #[arg(value_parser = value_parser!(u32).range(0..=127))]
    pub(crate) extrapolate: u32,
}

#[derive(Clone, Debug, Args, Serialize, Deserialize)]
#[command(next_help_heading = "Cells")]
pub(crate) struct CellFlags {
    /// Equal cells to start with, each a world of its own [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_CELLS as i64))]
    pub(crate) cells: Option<u32>,
    /// The area that the cells divide [default: the extent]
    #[arg(long, value_name = "X0,Y0,X1,Y1", value_parser = values::bounds)]
    #[arg(allow_hyphen_values = true)]
    #[serde(skip)]
    pub(crate) bounds: Option<Rect>,
    /// Balance on ticks TICKS - 1, 2 × TICKS - 1, and so on [default: 1]
    #[arg(long, value_name = "TICKS", value_parser = value_parser!(u64).range(1..))]
    pub(crate) balance_every: Option<u64>,
    /// Each entity's load; 1 is a whole process [default: the mean cell load peaks at 0.5]
    #[arg(long, value_name = "L", value_parser = values::load)]
    pub(crate) entity_load: Option<f32>,
    /// How far past its border a cell holds ghosts [default: enough for the radius]
    #[arg(long, value_name = "D", value_parser = values::distance)]
    pub(crate) ghost_distance: Option<f32>,
    /// Keep each cell's interest bounds loaded, and hold splits to the chunk limit
    #[arg(long)]
    pub(crate) hold_cells: bool,
    /// Only move splits; never replace them with others that would cause fewer ghosts
    #[arg(long)]
    #[serde(default)]
    pub(crate) no_reshape: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[command(next_help_heading = "Streaming (any of these turns it on; every witness is an anchor)")]
pub(crate) struct StreamingFlags {
    /// The side of a chunk [default: 512]
    #[arg(long, value_name = "S")]
    pub(crate) chunk_size: Option<f32>,
    /// Chunks that an anchor wants, each way [default: 2]
    #[arg(long, value_name = "N")]
    pub(crate) load_radius: Option<u32>,
    /// Chunks that an anchor keeps, each way [default: 4]
    #[arg(long, value_name = "N")]
    pub(crate) unload_radius: Option<u32>,
    /// Chunks that a moving anchor looks ahead [default: 1]
    #[arg(long, value_name = "N")]
    pub(crate) prefetch_radius: Option<u32>,
    /// How long a chunk stays once nobody keeps it [default: 3000]
    #[arg(long, value_name = "MS")]
    pub(crate) unload_delay: Option<u64>,
    /// Loads started a tick, in each cell [default: 2]
    #[arg(long, value_name = "N")]
    pub(crate) max_loads: Option<u32>,
    /// Unloads a tick, in each cell [default: as many as keep up]
    #[arg(long, value_name = "N")]
    pub(crate) max_unloads: Option<u32>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Engine")]
pub(crate) struct EngineFlags {
    /// Ticks a second on the engine's clock; the run is not slowed to it [default: 10]
    #[arg(long, value_name = "HZ", value_parser = values::tick_rate)]
    pub(crate) tick_rate: Option<f64>,
    /// Worker threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(crate) threads: Option<u32>,
    /// The instruction set
    #[arg(long, default_value = "auto")]
    pub(crate) simd: SimdChoice,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum SimdChoice {
    Auto,
    Portable,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputFlags {
    /// Write each tick's packets, chunk requests and cells as JSON Lines; - is standard output
    #[arg(long, value_name = "FILE")]
    pub(crate) events: Option<PathBuf>,
    /// Write each datagram of --replicate, with its witness and tick, as JSON Lines
    #[arg(long, value_name = "FILE", requires = "replicate")]
    pub(crate) capture: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    pub(crate) json: bool,
    /// Write an interactive page of the run, which works offline
    #[arg(long, value_name = "FILE.html", value_parser = values::file())]
    pub(crate) report: Option<PathBuf>,
}

impl OutputFlags {
    /// Each output that was asked for, with its flag.
    pub(crate) fn paths(&self) -> Vec<(&'static str, &Path)> {
        let all =
            [("--events", &self.events), ("--capture", &self.capture), ("--report", &self.report)];
        all.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?))).collect()
    }

    pub(crate) fn records_to_stdout(&self) -> bool {
        self.paths().iter().any(|&(_, path)| path == "-")
    }
}
