//! Why a cluster's process stops.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClusterError {
    #[error(
        "nats-server is not on the PATH; install it (Debian puts it in /usr/sbin), or name a \
         running server with --nats URL"
    )]
    NoBroker,
    #[error("nats-server did not start: {0}")]
    Broker(String),
    /// One of these, from the process that keeps the server.
    #[error("{0}")]
    Relayed(String),
    #[error("cannot {action}: {cause}")]
    System { action: &'static str, cause: io::Error },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("the space {0:?} is running; stop it, or pass another --space")]
    SpaceRunning(String),
    #[error("the space {0:?} is a game server's, and runs no scenario; pass another --space")]
    NoScenario(String),
    #[error("the space {0:?} runs a scenario; pass another --space")]
    HasScenario(String),
    #[error("the space {0:?} was set up by a later release")]
    LaterRelease(String),
    #[error("the space {0:?} does not exist")]
    NoSpace(String),
    #[error("{0} cells are over the limit of {1} processes")]
    TooManyCells(u32, u32),
    #[error("--lease must be at least four ticks, which is {} ms", .0.as_millis())]
    ShortLease(Duration),
    #[error("--kill-cell-at {tick} is past the end of a run of {ticks} ticks")]
    LateKill { tick: u64, ticks: u64 },
    #[error("a {role} process failed ({status})")]
    ChildFailed { role: &'static str, status: ExitStatus },
    #[error("gave up after {} s: {state}", waited.as_secs())]
    Stalled { waited: Duration, state: String },
    #[error("{missing} entities have no owner, and {doubled} have more than one")]
    Miscount { missing: usize, doubled: usize },
    #[error("interrupted")]
    Interrupted,
}

impl ClusterError {
    pub(super) fn system(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::System { action, cause }
    }
}
