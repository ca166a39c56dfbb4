//! Adds ticks up to a summary.

use std::time::Duration;

use worldcell::limits::MAX_ACK_TIMEOUT_TICKS;
use worldcell::streaming::RequestKind;
use worldcell_sim::{Recorder, Run, RunSettings, Tick, Trace};

use super::figures::{
    CellFigures, ChunkFigures, Clients, LinkFigures, Phases, ReplicationFigures, Summary,
    TraceFigures,
};
use crate::json::{Short, corners};
use crate::session::Session;

pub(crate) const OUTPUT_VERSION: u32 = 1;
const MS_PER_NANOSECOND: f64 = 1e-6;

#[derive(Default)]
pub(crate) struct Tally {
    /// The number of the tick in the middle of those measured.
    middle_tick: u64,
    entities: u64,
    peak_entities: u64,
    starting_load: f32,
    hit_pair_cap: bool,
    hit_chunk_cap: bool,
    /// The first thing that was too large for any datagram.
    refusal: Option<worldcell_replica::Error>,
    ticks: u64,
    tick_nanoseconds: Recorder,
    phases: [Duration; 3],
    views: ViewTally,
    chunks: ChunkTally,
    cells: CellTally,
}

#[derive(Default)]
struct ViewTally {
    pairs: u64,
    enters: u64,
    leaves: u64,
    updates: u64,
    events: u64,
    deferred: u64,
    deferring_witnesses: u64,
    packets: u64,
    packets_lost: u64,
    bytes: u64,
    bytes_per_client: Recorder,
}

#[derive(Default)]
struct ChunkTally {
    loads: u64,
    unloads: u64,
    peak_loaded: usize,
    peak_queued: usize,
    queue: Backlog,
    unload_backlog: Backlog,
}

/// Work that waits for its turn.
#[derive(Clone, Copy, Default)]
struct Backlog {
    first_half_peak: usize,
    last: usize,
}

impl Backlog {
    fn add(&mut self, size: usize, is_first_half: bool) {
        self.last = size;
        if is_first_half {
            self.first_half_peak = self.first_half_peak.max(size);
        }
    }

    /// Its size at the end, if it is large and has outgrown the first half of the run.
    fn growing(self) -> Option<usize> {
        const LARGE: usize = 50;
        Some(self.last).filter(|&last| last >= LARGE && last > self.first_half_peak * 5 / 4)
    }
}

#[derive(Default)]
struct CellTally {
    handoffs: u64,
    reshapes: u64,
    ghosts: u64,
    peak_load: f32,
    busiest_load: f32,
    mean_load: f32,
}

impl Tally {
    pub(crate) fn new(session: &Session) -> Self {
        let scenario = &session.settings.scenario;
        Self { middle_tick: scenario.warmup + scenario.ticks / 2, ..Self::default() }
    }

    pub(crate) fn add(&mut self, tick: &Tick<'_>) {
        self.entities += tick.frame.spawns.len() as u64;
        let alive = tick.cells.iter().map(|cell| cell.entities as u64).sum();
        self.peak_entities = self.peak_entities.max(alive);
        if tick.number == 0 {
            self.starting_load = busiest_load_found(tick).unwrap_or_else(|| busiest_load(tick));
        }
        for cell in &tick.cells {
            self.hit_pair_cap |= cell.output.stats().capped_witnesses > 0;
            self.hit_chunk_cap |= cell.chunks().anchors_without_room > 0;
            if let Some([(_, cause), ..]) = cell.server.map(|server| server.refusals()) {
                self.refusal.get_or_insert_with(|| cause.clone());
            }
        }
        if tick.is_warmup {
            return;
        }
        self.ticks += 1;
        self.tick_nanoseconds.record(tick.times.total().as_nanos() as u64);
        let phases = [tick.times.input, tick.times.first_half, tick.times.second_half];
        self.phases = std::array::from_fn(|phase| self.phases[phase] + phases[phase]);
        self.views.add(tick);
        self.chunks.add(tick, tick.number <= self.middle_tick);
        self.cells.add(tick);
    }

    pub(crate) fn summary(&self, session: &Session, run: &Run) -> Summary {
        let (settings, views, quality) = (&session.settings, &self.views, run.quality());
        let scenario = &settings.scenario;
        let (measured, witnesses) = quality.sample();
        let witness_ticks = views.bytes_per_client.count().max(1);
        let [input, first_half, second_half] =
            self.phases.map(|sum| (self.mean(sum.as_nanos() as u64) * MS_PER_NANOSECOND) as f32);
        Summary {
            version: OUTPUT_VERSION,
            name: scenario.name.clone(),
            ticks: self.ticks,
            warmup: scenario.warmup,
            tick_rate: scenario.tick_rate,
            entities: self.entities,
            witnesses,
            peak_entities: self.peak_entities,
            radius: Short(settings.radius()),
            hysteresis: Short(scenario.interest.hysteresis),
            budget: scenario.interest.budget,
            visible_pairs: self.mean(views.pairs),
            enters: views.enters,
            leaves: views.leaves,
            updates: views.updates,
            events: views.events,
            packets: views.packets,
            bytes: views.bytes,
            bytes_per_client: views.bytes_per_client.spread(1.0).into(),
            deferred: self.mean(views.deferred),
            budget_bound: views.deferring_witnesses as f64 / witness_ticks as f64,
            clients: Clients {
                measured,
                overall: quality.overall().into(),
                by_distance: quality.bands().map(Into::into).into(),
            },
            link: settings.scenario.link().map(|link| LinkFigures {
                loss: link.loss,
                latency_ticks: link.latency_ticks,
                packets_lost: views.packets_lost,
            }),
            replication: settings.replication.map(|it| ReplicationFigures {
                precision: Short(it.precision),
                extrapolation_ticks: it.extrapolation_ticks,
                heights: it.has_heights,
            }),
            chunks: scenario.streaming.as_ref().map(|on| self.chunks.figures(on.chunk_size)),
            cells: (scenario.cells.count > 1).then(|| self.cell_figures(session)),
            tick_ms: self.tick_nanoseconds.spread(MS_PER_NANOSECOND).into(),
            phase_ms: Phases { input, first_half, second_half },
            simd: settings.simd.name(),
            threads: settings.executor.threads(),
            digest: run.digest().to_string(),
            trace: session.trace.as_ref().map(trace_figures),
            warnings: self.warnings(settings),
        }
    }

    fn mean(&self, total: u64) -> f64 {
        total as f64 / self.ticks.max(1) as f64
    }

    fn cell_figures(&self, Session { settings, .. }: &Session) -> CellFigures {
        CellFigures {
            cells: settings.scenario.cells.count as usize,
            handoffs: self.cells.handoffs,
            reshapes: self.cells.reshapes,
            ghosts: self.mean(self.cells.ghosts),
            ghost_distance: Short(settings.ghost_distance()),
            entity_load: Short(settings.entity_load()),
            starting_load: Short(self.starting_load),
            peak_load: Short(self.cells.peak_load),
            busiest_load: Short(self.cells.busiest_load),
            mean_load: Short(self.cells.mean_load),
        }
    }

    fn warnings(&self, settings: &RunSettings) -> Vec<String> {
        let answers_are_late = settings
            .scenario
            .link()
            .is_some_and(|link| link.timeout_ticks() > MAX_ACK_TIMEOUT_TICKS);
        let warnings = [
            (self.hit_pair_cap, "visible pairs reached their cap, so some views were cut short"),
            (self.hit_chunk_cap, "tracked chunks reached their cap, so some anchors got none"),
            (
                answers_are_late,
                "the round trip outlasts the engine's timeout, so some items are sent twice",
            ),
        ];
        let warnings = warnings.into_iter().filter(|(applies, _)| *applies);
        let refusal = self.refusal.iter().map(|cause| format!("something was not sent: {cause}"));
        warnings
            .map(|(_, text)| text.into())
            .chain(refusal)
            .chain(self.chunks.warnings(settings))
            .collect()
    }
}

impl ViewTally {
    fn add(&mut self, tick: &Tick<'_>) {
        let (mut witnesses, mut deferring) = (0, 0);
        for stats in tick.cells.iter().map(|cell| cell.output.stats()) {
            self.pairs += stats.visible_pairs as u64;
            self.deferred += stats.deferred as u64;
            witnesses += stats.witnesses;
            deferring += stats.deferring_witnesses;
        }
        let mut full_datagrams = 0;
        for sent in &tick.sent {
            let [leaves, enters, updates, events] = sent.counts().map(|count| count as u64);
            self.leaves += leaves;
            self.enters += enters;
            self.updates += updates;
            self.events += events;
            self.packets += 1;
            self.packets_lost += u64::from(sent.is_lost);
            self.bytes += u64::from(sent.bytes);
            self.bytes_per_client.record(sent.bytes.into());
            self.deferred += sent.taken_back() as u64;
            full_datagrams += usize::from(sent.taken_back() > 0);
        }
        // The two sets overlap, and the world does not say which witnesses are in its own.
        self.deferring_witnesses += deferring.max(full_datagrams) as u64;
        (tick.sent.len()..witnesses).for_each(|_| self.bytes_per_client.record(0));
    }
}

impl ChunkTally {
    fn add(&mut self, tick: &Tick<'_>, is_first_half: bool) {
        for request in tick.cells.iter().flat_map(|cell| cell.output.chunk_requests()) {
            self.loads += u64::from(request.kind() == RequestKind::Load);
            self.unloads += u64::from(request.kind() == RequestKind::Unload);
        }
        let stats = tick.cells.iter().map(|cell| cell.chunks());
        self.peak_loaded = self.peak_loaded.max(stats.clone().map(|stats| stats.loaded).sum());
        self.queue.add(stats.clone().map(|stats| stats.queued).sum(), is_first_half);
        self.peak_queued = self.peak_queued.max(self.queue.last);
        self.unload_backlog.add(stats.map(|stats| stats.unload_backlog).sum(), is_first_half);
    }

    fn warnings(&self, settings: &RunSettings) -> impl Iterator<Item = String> {
        let loads = self.queue.growing().map(|chunks| {
            format!("{chunks} chunks wait to load, and more keep coming; raise --max-loads")
        });
        // Left to itself, the rate of unloads rises until the backlog levels off.
        let is_capped =
            settings.scenario.streaming.as_ref().is_some_and(|it| it.max_unloads.is_some());
        let unloads = self.unload_backlog.growing().filter(|_| is_capped).map(|chunks| {
            format!(
                "{chunks} chunks wait to unload, and more keep coming; raise --max-unloads, or \
                 leave it out"
            )
        });
        loads.into_iter().chain(unloads)
    }

    fn figures(&self, size: f32) -> ChunkFigures {
        let Self { loads, unloads, peak_loaded, peak_queued, .. } = *self;
        let unload_backlog = self.unload_backlog.last;
        ChunkFigures { size: Short(size), loads, unloads, peak_loaded, peak_queued, unload_backlog }
    }
}

impl CellTally {
    fn add(&mut self, tick: &Tick<'_>) {
        self.handoffs += tick.handoffs;
        let reshape = tick.plan.and_then(|plan| plan.reshape());
        self.reshapes += u64::from(reshape.is_some_and(|it| it.held_by.is_none()));
        self.ghosts += tick.cells.iter().map(|cell| cell.ghosts as u64).sum::<u64>();
        let loads = tick.cells.iter().map(|cell| cell.load);
        self.busiest_load = busiest_load(tick);
        self.mean_load = (loads.map(f64::from).sum::<f64>() / tick.cells.len() as f64) as f32;
        let found = busiest_load_found(tick).unwrap_or(0.0);
        self.peak_load = self.peak_load.max(self.busiest_load).max(found);
    }
}

fn busiest_load(tick: &Tick<'_>) -> f32 {
    tick.cells.iter().map(|cell| cell.load).fold(0.0, f32::max)
}

/// The busiest cell's load before this tick's balancing, if it had any.
pub(crate) fn busiest_load_found(tick: &Tick<'_>) -> Option<f32> {
    tick.plan?.cells().iter().map(|cell| cell.load).reduce(f32::max)
}

fn trace_figures(trace: &Trace) -> TraceFigures {
    TraceFigures {
        columns: trace.column_names().clone(),
        height: trace.height_name().map(Into::into),
        facing: trace.facing_name().map(Into::into),
        extent: corners(trace.extent()),
        warnings: trace.warnings().iter().map(ToString::to_string).collect(),
    }
}
