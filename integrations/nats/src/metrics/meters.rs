//! What a cell and a coordinator measure.

use std::sync::Arc;
use std::time::Duration;

use worldcell::handoff::{Coordinator, CoordinatorEvent, Status};
use worldcell::partition::LoadBounds;
use worldcell::{Cell, Rect};

use super::{Board, Family, Pin, Reading};

const TICK: Family = Family("tick_seconds", "The time that a node's tick takes.");
const LOAD: Family = Family("load", "A cell's load; 1 is a fully busy process.");
const BOUNDS: Family = Family("load_bounds", "The edges of a cell's rectangles.");

const BUCKET_SECONDS: [f64; 12] =
    [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0];

#[derive(Debug, Default)]
struct TickTimes {
    /// Ticks within each bucket's limit.
    within: [u64; BUCKET_SECONDS.len()],
    count: u64,
    sum: Duration,
}

impl TickTimes {
    fn record(&mut self, time: Duration) {
        for (count, limit) in self.within.iter_mut().zip(BUCKET_SECONDS) {
            *count += u64::from(time.as_secs_f64() <= limit);
        }
        self.count += 1;
        self.sum += time;
    }

    fn read(&self, labels: &str) -> Vec<Reading> {
        let line = |suffix, labels: &str, value| Reading { suffix, ..TICK.at(labels, value) };
        let limits = BUCKET_SECONDS.iter().map(f64::to_string).chain(["+Inf".into()]);
        let buckets = limits.zip(self.within.iter().chain([&self.count])).map(|(limit, &count)| {
            line("_bucket", &format!("{labels},le=\"{limit}\""), count as f64)
        });
        let sum = line("_sum", labels, self.sum.as_secs_f64());
        buckets.chain([sum, line("_count", labels, self.count as f64)]).collect()
    }
}

#[derive(Debug)]
pub(crate) struct CellMeter {
    pin: Pin,
    ticks: TickTimes,
    checkpoints: u64,
    /// The size of the latest one taken.
    pub(crate) checkpoint_bytes: usize,
}

impl CellMeter {
    pub(crate) fn new(board: &Arc<Board>) -> Self {
        Self {
            pin: Pin::new(board),
            ticks: TickTimes::default(),
            checkpoints: 0,
            checkpoint_bytes: 0,
        }
    }

    pub(crate) fn count_checkpoint(&mut self) {
        self.checkpoints += 1;
    }

    pub(crate) fn record(&mut self, tick_time: Duration, cell: &Cell) {
        self.ticks.record(tick_time);
        self.pin.post(|| self.read(cell));
    }

    fn read(&self, cell: &Cell) -> Vec<Reading> {
        let (labels, stats) = (format!(",role=\"cell\",cell=\"{}\"", cell.id()), cell.stats());
        let mut readings = self.ticks.read(&labels);
        let counts = [
            ("active", "1 while it holds a lease.", (cell.status() == Status::Active).into()),
            ("entities", "Entities that it owns.", stats.owned as u64),
            ("ghosts", "Ghosts that it holds.", stats.ghosts as u64),
            ("ghost_updates_sent_total", "New and changed ghosts sent.", stats.ghost_updates_sent),
            ("handoffs_sent_total", "Entities handed over.", stats.handoffs_sent),
            ("handoffs_received_total", "Entities taken over.", stats.handoffs_received),
            ("handoffs_in_flight", "Handoffs not acknowledged.", stats.handoffs_in_flight as u64),
            ("restored_total", "Dead cells' entities restored here.", stats.restored),
            ("queued_bytes", "Bytes not yet acknowledged.", stats.queued_bytes as u64),
            ("checkpoints_total", "Checkpoints stored.", self.checkpoints),
            ("checkpoint_bytes", "The latest checkpoint's size.", self.checkpoint_bytes as u64),
        ];
        readings.extend(counts.map(|(name, help, it)| Family(name, help).at(&labels, it as f64)));
        readings.push(LOAD.at(&labels, cell.load().into()));
        readings.extend(cell.load_bounds().into_iter().flat_map(|it| read_bounds(&labels, it)));
        readings
    }
}

#[derive(Debug)]
pub(crate) struct CoordinatorMeter {
    pin: Pin,
    ticks: TickTimes,
    died: u64,
    lost: u64,
}

impl CoordinatorMeter {
    pub(crate) fn new(board: &Arc<Board>) -> Self {
        Self { pin: Pin::new(board), ticks: TickTimes::default(), died: 0, lost: 0 }
    }

    pub(crate) fn count(&mut self, event: &CoordinatorEvent) {
        self.died += u64::from(matches!(event, CoordinatorEvent::Died { .. }));
        self.lost += u64::from(matches!(event, CoordinatorEvent::Lost { .. }));
    }

    pub(crate) fn record(&mut self, tick_time: Duration, leader: Option<&Coordinator>) {
        self.ticks.record(tick_time);
        self.pin.post(|| self.read(leader));
    }

    fn read(&self, leader: Option<&Coordinator>) -> Vec<Reading> {
        const ROLE: &str = ",role=\"coordinator\"";
        let count = |(name, help, value): (_, _, u64)| Family(name, help).at(ROLE, value as f64);
        let mut readings = self.ticks.read(ROLE);
        let always = [
            ("leading", "1 while it runs the space.", leader.is_some().into()),
            ("cells_died_total", "Cells that it declared dead.", self.died),
            ("entities_lost_total", "Entities that died before they were saved.", self.lost),
        ];
        readings.extend(always.map(count));
        let Some(leader) = leader else { return readings };
        let (map, controller) = (leader.map(), leader.controller());
        let while_leading = [
            ("cells", "Cells in the map.", map.cells().len() as u64),
            ("map_version", "Rises with every change to the map.", map.version()),
            ("reconciling", "1 while it learns what cells know.", leader.is_reconciling().into()),
            ("recovering", "1 while entities await restoring.", leader.is_recovering().into()),
        ];
        readings.extend(while_leading.map(count));
        for cell in map.cells() {
            let labels = format!("{ROLE},cell=\"{cell}\"");
            readings.extend(controller.load(cell).map(|load| LOAD.at(&labels, load.into())));
            let bounds = controller.load_bounds(cell).into_iter();
            readings.extend(bounds.flat_map(|bounds| read_bounds(&labels, bounds)));
        }
        readings
    }
}

fn read_bounds(labels: &str, bounds: LoadBounds) -> impl Iterator<Item = Reading> {
    let LoadBounds { logical, required, interest, loaded, .. } = bounds;
    let rects = [("logical", logical), ("required", required), ("interest", interest)];
    rects.into_iter().chain(loaded.map(|rect| ("loaded", rect))).flat_map(move |(name, rect)| {
        let Rect { min_x, min_y, max_x, max_y } = rect;
        [("min_x", min_x), ("min_y", min_y), ("max_x", max_x), ("max_y", max_y)].map(
            |(edge, at)| BOUNDS.at(&format!("{labels},rect=\"{name}\",edge=\"{edge}\""), at.into()),
        )
    })
}
