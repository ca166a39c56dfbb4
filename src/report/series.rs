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
    /// Each figure's highest on any single tick, which sums over ticks would hide.
    peaks: Point,
    #[serde(skip)]
    total_ticks: u64,
    /// Each band's samples and summed staleness, up to the last finished point.
    #[serde(skip)]
    measured: [(u64, f64); BANDS],
}

/// Sums over its ticks, unless a field says otherwise. The page divides.
#[derive(Default, Serialize)]
struct Point {
    ticks: f64,
    phase_ms: [f64; 3],
    witnesses: f64,
    deferring_witnesses: f64,
    bytes: f64,
    packets: f64,
    lost_packets: f64,
    /// The maximum, like `busiest_load`.
    largest_packet: u32,
    /// The mean in each distance band; `None` without a measurement.
    staleness_ticks: [Option<f32>; BANDS],
    busiest_load: f32,
    /// As the balancer found it; `None` without a round of balancing.
    busiest_load_found: Option<f32>,
    mean_load: f64,
    /// By cell id.
    loads: Vec<f32>,
    handoffs: f64,
    ghosts: f64,
    chunk_loads: f64,
    chunk_unloads: f64,
    chunks_queued: f64,
    unload_backlog: f64,
}

impl Series {
    pub(super) fn new(total_ticks: u64) -> Self {
        let ticks_per_point = total_ticks.div_ceil(MAX_POINTS).max(1);
        let (points, peaks, measured) = Default::default();
        Self { ticks_per_point, budget: 0, points, peaks, total_ticks, measured }
    }

    pub(super) fn add(&mut self, tick: &Tick<'_>) {
        let views = tick.frame.spawns.iter().filter_map(|spawn| spawn.view);
        self.budget = views.map(|view| view.budget_bytes).fold(self.budget, u32::max);

        let index = (tick.number / self.ticks_per_point) as usize;
        self.points.resize_with(index + 1, Point::default);
        let (point, single) = (&mut self.points[index], Point::of(tick));
        point.merge(&single, |sum, value| sum + value);
        self.peaks.merge(&single, f64::max);
        let ticks = tick.number + 1;
        if ticks.is_multiple_of(self.ticks_per_point) || ticks == self.total_ticks {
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
    fn of(tick: &Tick<'_>) -> Self {
        let phases = [tick.times.input, tick.times.first_half, tick.times.second_half];
        let cells = tick.cells.len();
        let mut point = Self {
            ticks: 1.0,
            phase_ms: phases.map(|phase| phase.as_secs_f64() * 1e3),
            handoffs: tick.handoffs as f64,
            busiest_load_found: busiest_load_found(tick),
            loads: vec![0.0; if cells <= MAX_CHARTED_CELLS { cells } else { 0 }],
            ..Self::default()
        };
        for packet in &tick.sent {
            point.packets += 1.0;
            point.lost_packets += f64::from(packet.is_lost);
            point.largest_packet = point.largest_packet.max(packet.bytes);
            point.bytes += f64::from(packet.bytes);
        }
        for cell in &tick.cells {
            let (stats, chunks) = (cell.output.stats(), cell.chunks());
            point.witnesses += stats.witnesses as f64;
            point.deferring_witnesses += stats.deferring_witnesses as f64;
            point.ghosts += cell.ghosts as f64;
            point.chunks_queued += chunks.queued as f64;
            point.unload_backlog += chunks.unload_backlog as f64;
            for request in cell.output.chunk_requests() {
                point.chunk_loads += f64::from(request.kind() == RequestKind::Load);
                point.chunk_unloads += f64::from(request.kind() == RequestKind::Unload);
            }
            point.busiest_load = point.busiest_load.max(cell.load);
            point.mean_load += f64::from(cell.load) / cells as f64;
            if let Some(load) = point.loads.get_mut(cell.id.0 as usize) {
                *load = cell.load;
            }
        }
        point
    }

    /// Takes in one tick. `join` applies to the figures that are not maxima already.
    fn merge(&mut self, tick: &Self, join: fn(f64, f64) -> f64) {
        let figures = [
            (&mut self.ticks, tick.ticks),
            (&mut self.witnesses, tick.witnesses),
            (&mut self.deferring_witnesses, tick.deferring_witnesses),
            (&mut self.bytes, tick.bytes),
            (&mut self.packets, tick.packets),
            (&mut self.lost_packets, tick.lost_packets),
            (&mut self.mean_load, tick.mean_load),
            (&mut self.handoffs, tick.handoffs),
            (&mut self.ghosts, tick.ghosts),
            (&mut self.chunk_loads, tick.chunk_loads),
            (&mut self.chunk_unloads, tick.chunk_unloads),
            (&mut self.chunks_queued, tick.chunks_queued),
            (&mut self.unload_backlog, tick.unload_backlog),
        ];
        for (figure, value) in
            figures.into_iter().chain(self.phase_ms.iter_mut().zip(tick.phase_ms))
        {
            *figure = join(*figure, value);
        }
        self.loads.resize(tick.loads.len(), 0.0);
        for (load, &value) in self.loads.iter_mut().zip(&tick.loads) {
            *load = join((*load).into(), value.into()) as f32;
        }
        self.largest_packet = self.largest_packet.max(tick.largest_packet);
        self.busiest_load = self.busiest_load.max(tick.busiest_load);
        let found = [self.busiest_load_found, tick.busiest_load_found];
        self.busiest_load_found = found.into_iter().flatten().reduce(f32::max);
    }
}
