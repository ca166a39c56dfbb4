//! What the long-running processes share: signals, logging and pace.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use worldcell_nats::Connection;

use super::ClusterError;
use super::arguments::NodeFlags;
use crate::console;
use crate::error::Result;

/// How often a process that has no tick of its own looks for news.
pub(super) const POLL_PERIOD: Duration = Duration::from_millis(20);

pub(super) fn unique_number() -> u64 {
    RandomState::new().hash_one(())
}

/// Standard input is a pipe from `cluster`, which closes however that ends.
pub(super) fn await_parents_end() {
    io::copy(&mut io::stdin(), &mut io::sink()).ok();
}

/// Whether SIGTERM or SIGINT has come. A second one ends the process at once.
pub(super) struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    pub(super) fn catch() -> Result<Self> {
        let has_come = Arc::<AtomicBool>::default();
        for signal in [SIGTERM, SIGINT] {
            flag::register_conditional_shutdown(signal, 1, has_come.clone())
                .and_then(|_| flag::register(signal, has_come.clone()))
                .map_err(ClusterError::system("catch signals"))?;
        }
        Ok(Self(has_come))
    }

    pub(super) fn has_come(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// A cell's or a coordinator's surroundings.
pub(super) struct Process {
    pub(super) stop: StopSignal,
    pub(super) is_supervised: bool,
    pub(super) name: String,
    was_connected: bool,
}

impl Process {
    pub(super) fn start(name: &str, flags: &NodeFlags) -> Result<Self> {
        if flags.supervised {
            thread::spawn(|| {
                await_parents_end();
                process::exit(0);
            });
        }
        let (stop, is_supervised) = (StopSignal::catch()?, flags.supervised);
        Ok(Self { stop, is_supervised, name: name.into(), was_connected: true })
    }

    pub(super) fn say(&self, message: impl Display) {
        if !self.is_supervised {
            console::note(&self.name, message);
        }
    }

    pub(super) fn serve_metrics(&self, connection: &Connection, flags: &NodeFlags) -> Result<()> {
        if let Some(address) = flags.metrics {
            self.say(format!("metrics at http://{}/metrics", connection.serve_metrics(address)?));
        }
        Ok(())
    }

    pub(super) fn follow(&mut self, connection: &Connection) {
        let is_connected = connection.is_connected();
        if std::mem::replace(&mut self.was_connected, is_connected) != is_connected {
            self.say(if is_connected { "reconnected to NATS" } else { "lost NATS; retrying" });
        }
    }
}

/// The times at which ticks are due. A late process does not hurry to make them up.
pub(super) struct Pace {
    period: Duration,
    due: Instant,
}

impl Pace {
    pub(super) fn new(period: Duration) -> Self {
        Self { period, due: Instant::now() }
    }

    pub(super) fn next(&mut self) -> Instant {
        self.due = (self.due + self.period).max(Instant::now());
        self.due
    }
}
