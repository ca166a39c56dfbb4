//! What the long-running processes share: signals and logging.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{io, process, thread};

use signal_hook::{consts, flag};
use worldcell_nats::Connection;

use super::arguments::NodeFlags;
use super::error::ClusterError;
use crate::console;
use crate::error::Result;

/// How often a process that has no tick of its own looks for news.
pub(super) const POLL_PERIOD: Duration = Duration::from_millis(20);

/// Windows never sends SIGTERM. There a supervisor sends Ctrl-Break.
#[cfg(windows)]
const STOP_SIGNALS: [i32; 2] = [consts::SIGBREAK, consts::SIGINT];
#[cfg(not(windows))]
const STOP_SIGNALS: [i32; 2] = [consts::SIGTERM, consts::SIGINT];

pub(super) fn unique_number() -> u64 {
    RandomState::new().hash_one(())
}

/// Standard input is a pipe from `cluster`, which closes however that ends.
pub(super) fn await_parents_end() {
    io::copy(&mut io::stdin(), &mut io::sink()).ok();
}

/// Whether the process has been told to stop. A second signal ends the process at once.
pub(super) struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    pub(super) fn catch() -> Result<Self> {
        let has_come = Arc::<AtomicBool>::default();
        for signal in STOP_SIGNALS {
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

pub(super) fn warn_of_faults(connection: &Connection) {
    while let Some(fault) = connection.poll_fault() {
        console::note("warning", fault);
    }
}

/// The signals and the log of a cell or a coordinator.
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

    /// Faults are shown even under `cluster`, whose standard error this is.
    pub(super) fn log_connection(&mut self, connection: &Connection) {
        warn_of_faults(connection);
        let is_connected = connection.is_connected();
        if std::mem::replace(&mut self.was_connected, is_connected) != is_connected {
            self.say(if is_connected { "reconnected to NATS" } else { "lost NATS; retrying" });
        }
    }
}
