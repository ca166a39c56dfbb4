//! The charts' data. Every tick counts; in a long run, several make one point.

use serde::Serialize;
use worldcell::streaming::RequestKind;
use worldcell_sim::{BANDS, Tick};

use crate::summary::busiest_load_found;

const MAX_POINTS: u64 = 1_000;
/// With more cells, only the busiest and the mean are charted.
const MAX_CHARTED_CELLS: usize = 64;

#[derive(Serialize)]
pub(super) struct Series {
    ticks_per_point: u64,
    /// The largest of any witness.
    budget: u32,
    points: Vec<Point>,
    #[serde(skip)]
    total_ticks: u64,
    /// Each band's samples and summed staleness, up to the last finished point.
    #[serde(skip)]
    measured: [(u64, f64); BANDS],
}

/// Sums over its ticks, unless a field says otherwise. The page divides.
#[derive(Default, Serialize)]
struct Point {
    ticks: u64,
    phase_ms: [f32; 3],
    witnesses: u64,
    deferring_witnesses: u64,
    bytes: u64,
    /// The maximum, like `busiest_load`.
    largest_packet: u32,
    /// The mean in each distance band; `None` without a measurement.
    staleness_ticks: [Option<f32>; BANDS],
    busiest_load: f32,
    /// As the balancer found it; `None` without a round of balancing.
    busiest_load_found: Option<f32>,
    mean_load: f32,
    /// By cell id.
    loads: Vec<f32>,
    handoffs: u64,
    ghosts: u64,
    chunk_loads: u64,
    chunk_unloads: u64,
    chunks_queued: u64,
}

impl Series {
    pub(super) fn new(total_ticks: u64) -> Self {
        let ticks_per_point = total_ticks.div_ceil(MAX_POINTS).max(1);
        let (points, measured) = Default::default();
        Self { ticks_per_point, budget: 0, points, total_ticks, measured }
    }

    pub(super) fn add(&mut self, tick: &Tick<'_>) {
        let views = tick.frame.spawns.iter().filter_map(|spawn| spawn.view);
        self.budget = views.map(|view| view.budget_bytes).fold(self.budget, u32::max);

        let index = (tick.number / self.ticks_per_point) as usize;
        self.points.resize_with(index + 1, Point::default);
        let point = &mut self.points[index];
        point.add_work(tick);
        point.add_loads(tick);
        if point.ticks == self.ticks_per_point || tick.number + 1 == self.total_ticks {
            let before = self.measured;
            self.measured = (tick.quality.bands())
                .map(|band| (band.samples, band.staleness_ticks.mean * band.samples as f64));
            point.staleness_ticks = std::array::from_fn(|band| {
                let ((samples, sum), (old_samples, old_sum)) = (self.measured[band], before[band]);
                let mean = (sum - old_sum).max(0.0) / (samples - old_samples) as f64;
                (samples > old_samples).then_some(mean as f32)
            });
        }
    }
}

impl Point {
    fn add_work(&mut self, tick: &Tick<'_>) {
        self.ticks += 1;
        let phases = [tick.times.input, tick.times.first_half, tick.times.second_half];
        for (sum, phase) in self.phase_ms.iter_mut().zip(phases) {
            *sum += phase.as_secs_f32() * 1e3;
        }
        self.handoffs += tick.handoffs;
        let sizes = tick.packets().map(|packet| packet.bytes());
        self.largest_packet = sizes.fold(self.largest_packet, u32::max);
        for cell in &tick.cells {
            let stats = cell.output.stats();
            self.witnesses += stats.witnesses as u64;
            self.deferring_witnesses += stats.deferring_witnesses as u64;
            self.bytes += stats.bytes;
            self.ghosts += cell.ghosts as u64;
            self.chunks_queued += cell.chunks().queued as u64;
            for request in cell.output.chunk_requests() {
                self.chunk_loads += u64::from(request.kind() == RequestKind::Load);
                self.chunk_unloads += u64::from(request.kind() == RequestKind::Unload);
            }
        }
    }

    fn add_loads(&mut self, tick: &Tick<'_>) {
        let found = [self.busiest_load_found, busiest_load_found(tick)];
        self.busiest_load_found = found.into_iter().flatten().reduce(f32::max);
        let cells = tick.cells.len();
        self.loads.resize(if cells <= MAX_CHARTED_CELLS { cells } else { 0 }, 0.0);
        for cell in &tick.cells {
            self.busiest_load = self.busiest_load.max(cell.load);
            self.mean_load += cell.load / cells as f32;
            if let Some(sum) = self.loads.get_mut(cell.id.0 as usize) {
                *sum += cell.load;
            }
        }
    }
}
