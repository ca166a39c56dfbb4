//! A run's settings, and the engine's settings that follow from them.

use std::time::Duration;

use worldcell::limits::{MAX_ACK_TIMEOUT_TICKS, MAX_COORDINATE, MAX_DISTANCE};
use worldcell::{
    Config, Delivery, Executor, Rect, Result, Simd, SpaceId, World, partition, streaming,
};

use super::replication::Replication;
use crate::{Scenario, Spawn, Streaming, Trace, View};

/// How to run frames, whether a scenario or a trace yields them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunSettings {
    /// Ticks, interest, cells and streaming. For a trace it has no groups.
    pub scenario: Scenario,
    /// The area that the cells divide.
    pub bounds: Rect,
    /// The threads that the engine works on.
    pub executor: Executor,
    /// Its instruction set.
    pub simd: Simd,
    /// Sends real datagrams to real clients.
    pub replication: Option<Replication>,
    pub(super) peak_entities: usize,
}

impl RunSettings {
    /// A scenario as it is, on one thread.
    pub fn for_scenario(scenario: Scenario) -> Self {
        Self {
            bounds: with_area(scenario.bounds()),
            executor: Executor::serial(),
            simd: Simd::detect(),
            replication: None,
            peak_entities: scenario.entities() as usize,
            scenario,
        }
    }

    /// The whole of a trace, on one thread. Everyone is a witness, and sees about a quarter of the
    /// way across the trace's extent, stray rows left out.
    pub fn for_trace(trace: &Trace) -> Self {
        let extent = trace.usual_extent();
        let side = (extent.max_x - extent.min_x).max(extent.max_y - extent.min_y);
        // Two significant digits make a radius that can be typed again.
        let rounded = format!("{:.1e}", side / 4.0).parse().ok();
        let radius = rounded.filter(|&radius| radius > 0.0).unwrap_or(1.0);

        let mut scenario = Scenario::default();
        scenario.ticks = trace.ticks();
        scenario.bounds = [extent.min_x, extent.min_y, extent.max_x, extent.max_y];
        scenario.interest.radius = radius.into();
        scenario.interest.hysteresis = Self::usual_hysteresis(radius);
        scenario.interest.update_bytes = 24.into();
        Self { peak_entities: trace.peak_entities(), ..Self::for_scenario(scenario) }
    }

    /// A tenth of the radius, in decimal, so that 0.7 gives 0.07 and not 0.069999.
    pub fn usual_hysteresis(radius: f32) -> f32 {
        format!("{radius}e-1").parse().unwrap_or(0.0)
    }

    /// What [`Trace::frames`] should give each entity.
    pub fn spawn_template(&self) -> Spawn {
        let interest = &self.scenario.interest;
        let (hysteresis, budget_bytes) = (interest.hysteresis, interest.budget);
        Spawn {
            update_bytes: interest.update_bytes.high,
            enter_bytes: interest.enter_bytes,
            load: self.entity_load(),
            view: Some(View { radius: self.radius(), hysteresis, budget_bytes }),
            ..Spawn::default()
        }
    }

    /// The largest radius of any witness.
    pub fn radius(&self) -> f32 {
        match self.scenario.groups.is_empty() {
            true => self.scenario.interest.radius.high,
            false => self.scenario.largest_radius(),
        }
    }

    /// Each entity's load: as set, or such that the mean cell load peaks at 0.5.
    pub fn entity_load(&self) -> f32 {
        self.scenario.cells.load_of_each(self.peak_entities)
    }

    /// As set, or enough for the radius.
    pub fn ghost_distance(&self) -> f32 {
        let enough =
            self.radius() + self.scenario.interest.hysteresis + 2.0 * self.offload_margin();
        self.scenario.cells.ghost_distance.unwrap_or(enough.min(MAX_DISTANCE))
    }

    /// The ghosts in all cells at the start, were the entities spread evenly over the bounds.
    ///
    /// # Errors
    /// If the engine refuses the bounds or the number of cells.
    pub fn expected_ghosts(&self) -> Result<u64> {
        let (map, bounds, reach) = (self.map()?, self.bounds, self.ghost_distance());
        let mut covered = 0.0;
        for cell in map.cells() {
            let rect = map.rect(cell)?;
            let seen = Rect::new(
                (rect.min_x - reach).max(bounds.min_x),
                (rect.min_y - reach).max(bounds.min_y),
                (rect.max_x + reach).min(bounds.max_x),
                (rect.max_y + reach).min(bounds.max_y),
            );
            covered += seen.area() - rect.area();
        }
        Ok((covered / bounds.area() * self.peak_entities as f64) as u64)
    }

    /// The equal cells that a run starts with.
    pub(super) fn map(&self) -> Result<partition::Map> {
        partition::Map::new(SpaceId(0), self.bounds, self.scenario.cells.count as usize)
    }

    /// Small beside both the views and the cells, whatever the world's units.
    fn offload_margin(&self) -> f32 {
        let Rect { min_x, min_y, max_x, max_y } = self.bounds;
        (self.radius() / 100.0).min((max_x - min_x).max(max_y - min_y) / 1000.0)
    }

    pub(super) fn peak_witnesses(&self) -> usize {
        match self.scenario.groups.is_empty() {
            true => self.peak_entities.min(self.scenario.witnesses as usize),
            false => self.scenario.witness_count() as usize,
        }
    }

    pub(super) fn delivery(&self) -> Delivery {
        if self.scenario.link.is_some() { Delivery::Acknowledged } else { Delivery::Reliable }
    }

    /// Cells that hold chunks stream, at the default size if none is set.
    pub(super) fn streaming(&self) -> Option<Streaming> {
        let scenario = &self.scenario;
        scenario.streaming.clone().or_else(|| scenario.cells.hold.then(Streaming::default))
    }

    /// A tick's length on the engine's clock.
    pub fn tick_length(&self) -> Duration {
        Duration::try_from_secs_f64(self.scenario.tick_rate.recip()).unwrap_or(Duration::MAX)
    }

    /// The settings of each world.
    pub fn world_config(&self) -> Result<Config> {
        let config = self.scenario.config()?.executor(self.executor.clone()).simd(self.simd);
        // Nothing here uses the inbox, and each cell's would take a megabyte.
        let config = config.inbox_commands(1);
        let config = match self.scenario.link().map(|link| link.timeout_ticks()) {
            Some(ticks) => config.ack_timeout_ticks(ticks.clamp(64, MAX_ACK_TIMEOUT_TICKS)),
            None => config,
        };
        Ok(match self.streaming() {
            Some(streaming) => config.streaming(streaming_config(&streaming, self.tick_length())),
            None => config,
        })
    }

    /// An empty world with those settings and the run's curves.
    pub(super) fn world(&self) -> Result<World> {
        let mut world = self.scenario.world(self.world_config()?)?;
        if let Some(replication) = self.replication {
            replication.add_curve(self.scenario.interest.curve, &mut world)?;
        }
        Ok(world)
    }

    /// The settings of balancing and ghosts.
    pub fn partition_config(&self) -> partition::Config {
        let config = partition::Config::new()
            .ghost_distance(self.ghost_distance())
            .offload_margin(self.offload_margin())
            .chunk_size(self.streaming().unwrap_or_default().chunk_size);
        match self.scenario.cells.reshape {
            true => config.reshaping(partition::Reshaping::new()),
            false => config,
        }
    }
}

fn streaming_config(settings: &Streaming, tick_length: Duration) -> streaming::Config {
    use streaming::Config;
    // Loads finish on the next tick, however long a tick is.
    let timeout = tick_length.saturating_mul(100);
    let mut config = Config::new().chunk_size(settings.chunk_size).timeout(timeout);
    type Setter = fn(Config, u32) -> Config;
    let counts: [(Option<u32>, Setter); _] = [
        (settings.load_radius, Config::load_radius),
        (settings.unload_radius, Config::unload_radius),
        (settings.prefetch_radius, Config::prefetch_radius),
        (settings.max_loads, Config::loads_per_tick),
        (settings.max_unloads, Config::unloads_per_tick),
    ];
    for (count, set) in counts {
        config = count.into_iter().fold(config, set);
    }
    settings
        .unload_delay_ms
        .map(Duration::from_millis)
        .into_iter()
        .fold(config, Config::unload_delay)
}

/// Widens a rectangle that is a line or a point, since cells need an area to divide.
fn with_area(rect: Rect) -> Rect {
    let longest = (rect.max_x - rect.min_x).max(rect.max_y - rect.min_y);
    let widen = |min: f32, max: f32| {
        let margin = if min < max { 0.0 } else { (longest / 2.0).max(1.0).max(min.abs() / 1e3) };
        ((min - margin).max(-MAX_COORDINATE), (max + margin).min(MAX_COORDINATE))
    };
    let ((min_x, max_x), (min_y, max_y)) =
        (widen(rect.min_x, rect.max_x), widen(rect.min_y, rect.max_y));
    Rect::new(min_x, min_y, max_x, max_y)
}
