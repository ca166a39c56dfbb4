//! Prometheus metrics. Nodes pin readings to a board, and a scrape turns them into text.

mod meters;
mod server;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_nats::Client;
use async_nats::connection::State;
pub(crate) use meters::{CellMeter, CoordinatorMeter};
pub(crate) use server::serve;

use crate::connection::random;
use crate::post::Counters;

/// A metric's name, after `worldcell_`, and its help. Its type follows from the name's ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Family(&'static str, &'static str);

#[derive(Clone, Debug)]
struct Reading {
    family: Family,
    /// What follows the name in a histogram's lines.
    suffix: &'static str,
    /// Each with a comma before it.
    labels: String,
    value: f64,
}

impl Family {
    fn at(self, labels: &str, value: f64) -> Reading {
        Reading { family: self, suffix: "", labels: labels.into(), value }
    }

    fn kind(self) -> &'static str {
        match self.0.rsplit('_').next() {
            Some("total") => "counter",
            Some("seconds") => "histogram",
            _ => "gauge",
        }
    }
}

/// The latest readings of each of a connection's nodes.
#[derive(Debug, Default)]
pub(crate) struct Board {
    is_served: AtomicBool,
    readings: Mutex<BTreeMap<u64, Arc<[Reading]>>>,
}

impl Board {
    fn readings(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<[Reading]>>> {
        self.readings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One node's place on the board.
#[derive(Debug)]
struct Pin {
    board: Arc<Board>,
    id: u64,
}

impl Pin {
    fn new(board: &Arc<Board>) -> Self {
        Self { board: board.clone(), id: random() }
    }

    fn post(&self, read: impl FnOnce() -> Vec<Reading>) {
        if self.board.is_served.load(Relaxed) {
            let readings = read().into();
            self.board.readings().insert(self.id, readings);
        }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.board.readings().remove(&self.id);
    }
}

/// All that a scrape reads.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) space: String,
    pub(crate) client: Client,
    pub(crate) counters: Arc<Counters>,
    pub(crate) board: Arc<Board>,
}

impl Source {
    fn page(&self) -> String {
        let traffic = self.counters.traffic();
        let is_connected = self.client.connection_state() == State::Connected;
        let own = [
            ("connected", "1 while it has a NATS server.", is_connected.into()),
            ("disconnections_total", "Times that the server was lost.", traffic.disconnections),
            ("sent_messages_total", "Messages sent.", traffic.sent),
            ("sent_bytes_total", "Payload bytes sent.", traffic.sent_bytes),
            ("received_messages_total", "Messages received.", traffic.received),
            ("received_bytes_total", "Payload bytes received.", traffic.received_bytes),
            ("dropped_messages_total", "Dropped at a full queue or offline.", traffic.dropped),
            (
                "refused_messages_total",
                "Malformed, foreign or of another version.",
                traffic.refused,
            ),
            ("store_failures_total", "JetStream calls that failed.", traffic.store_failures),
        ]
        .map(|(name, help, value)| Family(name, help).at("", value as f64));
        let nodes: Vec<_> = self.board.readings().values().cloned().collect();
        render(&self.space, own.iter().chain(nodes.iter().flat_map(|node| node.iter())).collect())
    }
}

/// The format wants each family's lines together, under one heading.
fn render(space: &str, mut readings: Vec<&Reading>) -> String {
    readings.sort_by_key(|reading| reading.family.0);
    let mut page = String::new();
    for group in readings.chunk_by(|a, b| a.family.0 == b.family.0) {
        let family @ Family(name, help) = group[0].family;
        _ = writeln!(page, "# HELP worldcell_{name} {help}");
        _ = writeln!(page, "# TYPE worldcell_{name} {}", family.kind());
        for Reading { suffix, labels, value, .. } in group {
            _ = writeln!(page, "worldcell_{name}{suffix}{{space=\"{space}\"{labels}}} {value}");
        }
    }
    page
}
