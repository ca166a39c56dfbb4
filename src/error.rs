//! Why the command stops.

use std::io;
use std::path::PathBuf;

use worldcell_replica::MIN_BUDGET_BYTES;
use worldcell_sim::{MAX_TICKS, Scenario, ScenarioError, TraceError};

use crate::capacity::OverCapacity;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{}: {cause}", path.display())]
    Trace { path: PathBuf, cause: TraceError },
    #[error("{}: {cause}", path.display())]
    ScenarioFile { path: PathBuf, cause: ScenarioError },
    #[error(
        "{0:?} is neither a file nor a built-in scenario ({names})",
        names = Scenario::names().collect::<Vec<_>>().join(", ")
    )]
    UnknownScenario(PathBuf),
    #[error("{} is not a scenario; to run a recording, use `worldcell replay`", .0.display())]
    TraceAsScenario(PathBuf),
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error(transparent)]
    Engine(#[from] worldcell::Error),
    #[error(transparent)]
    Replica(#[from] worldcell_replica::Error),
    #[error(transparent)]
    Nats(#[from] worldcell_nats::Error),
    #[error(transparent)]
    Cluster(#[from] crate::cluster::ClusterError),
    #[error("on tick {tick}: {cause}")]
    Tick { tick: u64, cause: worldcell_replica::Error },
    #[error("a run of {0} ticks is over the limit of {MAX_TICKS} (100 million)")]
    TooManyTicks(u128),
    #[error(transparent)]
    OverCapacity(#[from] OverCapacity),
    #[error("--warmup {warmup} leaves none of the trace's {ticks} ticks to measure")]
    OnlyWarmup { warmup: u64, ticks: u64 },
    #[error("{flag} {} would overwrite the input file", path.display())]
    WouldOverwriteInput { flag: &'static str, path: PathBuf },
    #[error("--cone needs --facing COLUMN, to say which way each witness looks")]
    ConeWithoutFacing,
    #[error("--report needs a run of at least one tick")]
    EmptyReport,
    #[error("{} and {} both name {}", flags[0], flags[1], path.display())]
    SharedOutput { flags: [&'static str; 2], path: PathBuf },
    #[error("the budget is {0}, but --replicate needs at least {MIN_BUDGET_BYTES} bytes")]
    BudgetTooSmall(u32),
    #[error("cannot write to {target}: {cause}")]
    Write { target: String, cause: io::Error },
}

impl Error {
    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}
