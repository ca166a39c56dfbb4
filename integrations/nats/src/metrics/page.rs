//! The metrics' names, and where each value comes from.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::TypedMetric;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use worldcell::partition::LoadBounds;

use super::samples::{CellSample, CoordinatorSample, LeaderSample, Metrics, Nodes};
use crate::task::lock;
use crate::traffic::Traffic;

type Labels = Vec<(&'static str, String)>;
/// A name, its help, and its value. The name of a counter ends in `_total`.
type Table<T> = &'static [(&'static str, &'static str, fn(&T) -> u64)];

const CONNECTION: Table<(bool, Traffic)> = &[
    ("connected", "1 while it has a NATS server.", |it| it.0.into()),
    ("disconnections_total", "Times that the server was lost.", |it| it.1.disconnections),
    ("sent_messages_total", "Messages sent.", |it| it.1.sent),
    ("sent_bytes_total", "Payload bytes sent.", |it| it.1.sent_bytes),
    ("received_messages_total", "Messages received.", |it| it.1.received),
    ("received_bytes_total", "Payload bytes received.", |it| it.1.received_bytes),
    ("dropped_messages_total", "Dropped at a full queue or offline.", |it| it.1.dropped),
    ("refused_messages_total", "Malformed, foreign or of another version.", |it| it.1.refused),
    ("store_failures_total", "JetStream calls that failed.", |it| it.1.store_failures),
];

const CELL: Table<CellSample> = &[
    ("active", "1 while it holds a lease.", |it| it.is_active.into()),
    ("entities", "Entities that it owns.", |it| it.stats.owned as u64),
    ("ghosts", "Ghosts that it holds.", |it| it.stats.ghosts as u64),
    ("ghost_updates_sent_total", "New and changed ghosts sent.", |it| it.stats.ghost_updates_sent),
    ("handoffs_sent_total", "Entities handed over.", |it| it.stats.handoffs_sent),
    ("handoffs_received_total", "Entities taken over.", |it| it.stats.handoffs_received),
    ("handoffs_in_flight", "Handoffs not acknowledged.", |it| it.stats.handoffs_in_flight as u64),
    ("restored_total", "Dead cells' entities restored here.", |it| it.stats.restored),
    ("queued_bytes", "Bytes not yet acknowledged.", |it| it.stats.queued_bytes as u64),
    ("checkpoints_total", "Checkpoints stored.", |it| it.checkpoints),
    ("checkpoint_failures_total", "Checkpoints not stored.", |it| it.checkpoint_failures),
    ("checkpoint_bytes", "The latest checkpoint's size.", |it| it.checkpoint_bytes),
];

const COORDINATOR: Table<CoordinatorSample> = &[
    ("leading", "1 while it runs the space.", |it| it.leader.is_some().into()),
    ("cells_died_total", "Cells that it declared dead.", |it| it.died),
    ("entities_lost_total", "Entities that died before they were saved.", |it| it.lost),
];

const LEADER: Table<LeaderSample> = &[
    ("cells", "Cells in the map.", |it| it.cells.len() as u64),
    ("map_version", "Rises with every change to the map.", |it| it.map_version),
    ("reconciling", "1 while it learns what cells know.", |it| it.is_reconciling.into()),
    ("recovering", "1 while entities await restoring.", |it| it.is_recovering.into()),
];

pub(super) fn registry(metrics: Arc<Metrics>) -> Registry {
    let space = ("space".into(), metrics.broker.settings.space.clone().into());
    let mut registry = Registry::with_prefix_and_labels("worldcell", [space].into_iter());
    registry.register_collector(Box::new(metrics));
    registry
}

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let labels = |role: &str, cell: Option<u32>| -> Labels {
            let cell = cell.map(|cell| ("cell", cell.to_string()));
            [("role", role.into())].into_iter().chain(cell).collect()
        };
        let (mut page, mut ticks) = (Page(encoder), Vec::new());
        let cells = collect(&self.cells, |it| labels("cell", Some(it.id)), &mut ticks);
        let coordinators = collect(&self.coordinators, |_| labels("coordinator", None), &mut ticks);
        let leaders =
            coordinators.iter().filter_map(|(at, it)| Some((at.clone(), it.leader.clone()?)));
        let leaders: Vec<_> = leaders.collect();

        let connection = (self.broker.is_connected(), self.broker.counters.traffic());
        page.table(CONNECTION, &[(Labels::new(), connection)])?;
        page.table(CELL, &cells)?;
        page.table(COORDINATOR, &coordinators)?;
        page.table(LEADER, &leaders)?;
        page.family("tick_seconds", "The time that a node's tick takes.", ticks)?;

        let own = cells.iter().map(|(at, it)| (at.clone(), Some(it.load), it.bounds));
        let reported = leaders.iter().flat_map(|(_, leader)| &leader.cells);
        let reported = reported.map(|&(id, load, it)| (labels("coordinator", Some(id)), load, it));
        let areas = own.chain(reported);
        let loads = areas.clone().filter_map(|(at, load, _)| Some((at, ConstGauge::new(load?))));
        page.family("load", "A cell's load; 1 is a fully busy process.", loads)?;
        let edges = areas.filter_map(|(at, _, bounds)| Some(edges(at, bounds?))).flatten();
        page.family("load_bounds", "The edges of a cell's rectangles.", edges)
    }
}

/// Copies the samples of the nodes that are alive, and adds their tick times to `ticks`.
fn collect<T: Clone>(
    nodes: &Nodes<T>,
    labels: impl Fn(&T) -> Labels,
    ticks: &mut Vec<(Labels, Histogram)>,
) -> Vec<(Labels, T)> {
    let copy = |(sample, times): &(std::sync::Weak<_>, Histogram)| {
        let sample = T::clone(&lock(&*sample.upgrade()?));
        ticks.push((labels(&sample), times.clone()));
        Some((labels(&sample), sample))
    };
    lock(nodes).iter().filter_map(copy).collect()
}

fn edges(labels: Labels, bounds: LoadBounds) -> impl Iterator<Item = (Labels, ConstGauge<f32>)> {
    let LoadBounds { logical, required, interest, loaded, .. } = bounds;
    let rects = [("logical", logical), ("required", required), ("interest", interest)];
    rects.into_iter().chain(loaded.map(|rect| ("loaded", rect))).flat_map(move |(name, it)| {
        [("min_x", it.min_x), ("min_y", it.min_y), ("max_x", it.max_x), ("max_y", it.max_y)].map(
            |(edge, value)| {
                let more = [("rect", name.into()), ("edge", edge.into())];
                ([&labels[..], &more].concat(), ConstGauge::new(value))
            },
        )
    })
}

struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    fn table<T>(&mut self, table: Table<T>, sources: &[(Labels, T)]) -> fmt::Result {
        table.iter().try_for_each(|&(name, help, read)| {
            let values = sources.iter().map(|(labels, source)| (labels.clone(), read(source)));
            match name.strip_suffix("_total") {
                Some(name) => {
                    self.family(name, help, values.map(|(at, it)| (at, ConstCounter::new(it))))
                }
                None => self.family(name, help, values.map(|(at, it)| (at, ConstGauge::new(it)))),
            }
        })
    }

    fn family<M: EncodeMetric + TypedMetric>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, M)>,
    ) -> fmt::Result {
        let mut series = series.into_iter().peekable();
        if series.peek().is_none() {
            return Ok(());
        }
        let mut family = self.0.encode_descriptor(name, help, None, M::TYPE)?;
        series.try_for_each(|(labels, metric)| metric.encode(family.encode_family(&labels)?))
    }
}
