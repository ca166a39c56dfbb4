//! What a cell and a coordinator measure.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use prometheus_client::metrics::histogram::Histogram;
use worldcell::handoff::{Coordinator, CoordinatorEvent, Stats, Status};
use worldcell::partition::LoadBounds;
use worldcell::{Cell, CellId};

use crate::broker::Broker;
use crate::task::lock;

const TICK_SECONDS: [f64; 12] =
    [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0];

/// The nodes of one kind, each with its tick times. One that is dropped leaves.
pub(super) type Nodes<T> = Mutex<Vec<(Weak<Mutex<T>>, Histogram)>>;

/// All that a scrape of one connection reads.
#[derive(Debug)]
pub(crate) struct Metrics {
    pub(super) broker: Arc<Broker>,
    pub(super) cells: Nodes<CellSample>,
    pub(super) coordinators: Nodes<CoordinatorSample>,
    is_sampling: Arc<AtomicBool>,
}

impl Metrics {
    pub(crate) fn new(broker: Arc<Broker>) -> Self {
        let (cells, coordinators, is_sampling) = Default::default();
        Self { broker, cells, coordinators, is_sampling }
    }

    /// A sample costs a pass over the entities, so none is taken until someone can ask.
    pub(super) fn start_sampling(&self) {
        self.is_sampling.store(true, Relaxed);
    }

    pub(crate) fn cell_meter(&self, CellId(id): CellId) -> Meter<CellSample> {
        self.add(&self.cells, CellSample { id, ..CellSample::default() })
    }

    pub(crate) fn coordinator_meter(&self) -> Meter<CoordinatorSample> {
        self.add(&self.coordinators, CoordinatorSample::default())
    }

    fn add<T>(&self, nodes: &Nodes<T>, sample: T) -> Meter<T> {
        let (sample, ticks) = (Arc::new(Mutex::new(sample)), Histogram::new(TICK_SECONDS));
        let mut nodes = lock(nodes);
        nodes.retain(|(sample, _)| sample.strong_count() > 0);
        nodes.push((Arc::downgrade(&sample), ticks.clone()));
        Meter { sample, ticks, is_sampling: self.is_sampling.clone() }
    }
}

/// One node's end of the metrics.
#[derive(Debug)]
pub(crate) struct Meter<T> {
    sample: Arc<Mutex<T>>,
    ticks: Histogram,
    is_sampling: Arc<AtomicBool>,
}

impl<T> Meter<T> {
    pub(crate) fn sample(&self) -> MutexGuard<'_, T> {
        lock(&self.sample)
    }

    pub(crate) fn record_tick(&self, time: Duration, read: impl FnOnce(&mut T)) {
        if self.is_sampling.load(Relaxed) {
            read(&mut self.sample());
        }
        self.ticks.observe(time.as_secs_f64());
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CellSample {
    pub(super) id: u32,
    pub(super) is_active: bool,
    pub(super) stats: Stats,
    pub(super) load: f32,
    pub(super) bounds: Option<LoadBounds>,
    pub(crate) checkpoints: u64,
    pub(crate) checkpoint_failures: u64,
    pub(crate) checkpoint_bytes: u64,
}

impl CellSample {
    pub(crate) fn read(&mut self, cell: &Cell) {
        (self.is_active, self.stats) = (cell.status() == Status::Active, cell.stats());
        (self.load, self.bounds) = (cell.load(), cell.load_bounds());
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CoordinatorSample {
    pub(super) died: u64,
    pub(super) lost: u64,
    pub(super) leader: Option<LeaderSample>,
}

#[derive(Clone, Debug)]
pub(super) struct LeaderSample {
    pub(super) map_version: u64,
    pub(super) is_reconciling: bool,
    pub(super) is_recovering: bool,
    pub(super) cells: Vec<(u32, Option<f32>, Option<LoadBounds>)>,
}

impl CoordinatorSample {
    pub(crate) fn count(&mut self, event: &CoordinatorEvent) {
        self.died += u64::from(matches!(event, CoordinatorEvent::Died { .. }));
        self.lost += u64::from(matches!(event, CoordinatorEvent::Lost { .. }));
    }

    pub(crate) fn read(&mut self, leader: Option<&Coordinator>) {
        self.leader = leader.map(|leader| {
            let (map, controller) = (leader.map(), leader.controller());
            let read =
                |it: CellId| (it.0, controller.load(it).ok(), controller.load_bounds(it).ok());
            LeaderSample {
                map_version: map.version(),
                is_reconciling: leader.is_reconciling(),
                is_recovering: leader.is_recovering(),
                cells: map.cells().map(read).collect(),
            }
        });
    }
}
