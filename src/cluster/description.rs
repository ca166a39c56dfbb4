//! What a space runs. It is stored with the space, so that every process derives the same settings.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldcell::partition::{self, Map};
use worldcell::{Executor, Rect, SpaceId, World, handoff};
use worldcell_sim::{MAX_TICKS, RunSettings, Scenario};

use super::arguments::{Overrides, WorldFlags};
use super::error::ClusterError;
use super::process::unique_number;
use crate::error::{Error, Result};
use crate::session::{find_scenario, overlay_cells, overlay_interest, overlay_streaming};

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Description {
    version: u32,
    /// Differs each time a name is used, so that leftover processes are not heeded.
    space: u32,
    source: Source,
    overrides: Overrides,
    bounds: Option<[f32; 4]>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    /// A game server brings the cells.
    Bare,
    BuiltIn(String),
    File {
        name: String,
        bytes: Vec<u8>,
    },
}

/// What follows from a [`Description`].
pub(super) struct Setup {
    pub(super) space: SpaceId,
    pub(super) run: RunSettings,
    pub(super) first_map: Map,
    pub(super) config: handoff::Config,
    pub(super) lease: Duration,
    /// The time between a process's ticks.
    pub(super) period: Duration,
}

impl Description {
    pub(super) fn of_scenario(flags: &WorldFlags) -> Result<Self> {
        let source = match find_scenario(&flags.scenario)? {
            (_, None) => Source::BuiltIn(flags.scenario.display().to_string()),
            (_, Some(path)) => {
                Source::File { bytes: read(&path)?, name: path.display().to_string() }
            }
        };
        Ok(Self::new(unique_number() as u32, source, &flags.overrides))
    }

    pub(super) fn bare(overrides: &Overrides) -> Self {
        Self::new(SpaceId::default().0, Source::Bare, overrides)
    }

    fn new(space: u32, source: Source, overrides: &Overrides) -> Self {
        let bounds = overrides.cells.bounds.map(|it| [it.min_x, it.min_y, it.max_x, it.max_y]);
        Self { version: VERSION, space, source, overrides: overrides.clone(), bounds }
    }

    /// Makes it start on one cell and run on and on, unless flags say otherwise.
    pub(super) fn open_ended(mut self) -> Self {
        self.overrides.cells.cells.get_or_insert(1);
        if self.overrides.ticks.is_none() {
            (self.overrides.ticks, self.overrides.warmup) = (Some(MAX_TICKS), Some(0));
        }
        self
    }

    pub(super) fn is_bare(&self) -> bool {
        matches!(self.source, Source::Bare)
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a description is plain data")
    }

    pub(super) fn from_bytes(bytes: &[u8], space: &str) -> Result<Self> {
        let value: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
        if value["version"].as_u64() > Some(VERSION.into()) && value.get("overrides").is_some() {
            return Err(ClusterError::LaterRelease(space.into()).into());
        }
        serde_json::from_value(value).map_err(|_| ClusterError::NoScenario(space.into()).into())
    }

    /// As [`from_bytes`](Self::from_bytes), for a process that needs a scenario.
    pub(super) fn with_scenario(bytes: &[u8], space: &str) -> Result<Self> {
        let description = Some(Self::from_bytes(bytes, space)?).filter(|it| !it.is_bare());
        description.ok_or_else(|| ClusterError::NoScenario(space.into()).into())
    }

    /// Also checks every setting.
    pub(super) fn setup(&self) -> Result<Setup> {
        let (run, space) = (self.run_settings()?, SpaceId(self.space));
        let period = run.tick_length().clamp(Duration::from_millis(1), Duration::from_millis(500));
        let lease = Duration::from_millis(self.overrides.lease);
        if lease < 4 * period {
            return Err(ClusterError::ShortLease(4 * period).into());
        }
        let config = match self.source {
            Source::Bare => {
                let partition = partition::Config::new().ghost_distance(run.ghost_distance());
                let reshaping = run.scenario.cells.reshape.then(partition::Reshaping::new);
                let partition = reshaping.into_iter().fold(partition, partition::Config::reshaping);
                let chunk_size = self.overrides.streaming.chunk_size;
                handoff::Config::new(
                    chunk_size.into_iter().fold(partition, |it, size| it.chunk_size(size)),
                )
            }
            // A scenario's loads are made up, and must not keep a cell from draining. Nobody else
            // can spawn a first cell's entities, so the space waits for it.
            _ => handoff::Config::new(run.partition_config().safety_bound(1e6))
                .join_timeout(Duration::from_secs(24 * 3600)),
        };
        let config = (config.lease(lease).resend_after(lease / 15))
            .checkpoint_every(Some(Duration::from_millis(self.overrides.checkpoint_every)))
            .hold_chunks(run.scenario.cells.hold);
        let first_map = Map::new(space, run.bounds, run.scenario.cells.count as usize)?;
        handoff::Coordinator::new(first_map.clone(), config.clone(), 0)?;
        let setup = Setup { space, run, first_map, config, lease, period };
        if !self.is_bare() {
            setup.check_scenario()?;
        }
        Ok(setup)
    }

    fn run_settings(&self) -> Result<RunSettings> {
        let flags = &self.overrides;
        let mut scenario = match &self.source {
            Source::Bare => Scenario::default(),
            Source::BuiltIn(name) => {
                Scenario::built_in(name).ok_or_else(|| Error::UnknownScenario(name.into()))?
            }
            Source::File { name, bytes } => Scenario::read(&bytes[..])
                .map_err(|cause| Error::ScenarioFile { path: name.into(), cause })?,
        };
        if !self.is_bare() {
            flags.cells.cells.into_iter().try_for_each(|cells| scenario.set_cells(cells))?;
            flags.entities.into_iter().try_for_each(|entities| scenario.set_entities(entities))?;
        }
        scenario.ticks = flags.ticks.unwrap_or(scenario.ticks);
        scenario.warmup = flags.warmup.unwrap_or(scenario.warmup);
        scenario.seed = flags.seed.unwrap_or(scenario.seed);
        scenario.tick_rate = flags.tick_rate.unwrap_or(scenario.tick_rate);
        overlay_interest(&mut scenario, &flags.interest);
        overlay_cells(&mut scenario, &flags.cells);
        overlay_streaming(&mut scenario, &flags.streaming);
        let ticks = u128::from(scenario.ticks) + u128::from(scenario.warmup);
        if ticks > MAX_TICKS.into() {
            return Err(Error::TooManyTicks(ticks));
        }
        let mut run = RunSettings::for_scenario(scenario);
        run.bounds = self.bounds.map_or(run.bounds, |[x0, y0, x1, y1]| Rect::new(x0, y0, x1, y1));
        Ok(run)
    }
}

impl Setup {
    /// Warm-up included.
    pub(super) fn total_ticks(&self) -> u64 {
        self.run.scenario.warmup + self.run.scenario.ticks
    }

    pub(super) fn last_tick(&self) -> u64 {
        self.total_ticks().saturating_sub(1)
    }

    /// An empty world.
    pub(super) fn world(&self, threads: u32) -> Result<World> {
        let executor = match threads {
            1 => Executor::serial(),
            threads => Executor::with_threads(threads as usize)?,
        };
        let config = self.run.world_config()?.space(self.space).executor(executor);
        Ok(self.run.scenario.world(config)?)
    }

    /// Finds now what would otherwise fail in every cell.
    fn check_scenario(&self) -> Result<()> {
        self.run.scenario.frames()?;
        let mut world = self.world(1)?;
        if self.run.scenario.witnesses > 0 {
            let entity = world.spawn(worldcell::Entity::at(0.0, 0.0).key(0))?;
            let witness = worldcell::Witness::on(entity).radius(self.run.radius());
            world.add_witness(witness.hysteresis(self.run.scenario.interest.hysteresis))?;
        }
        worldcell::Cell::new(world, worldcell::CellId(0), self.config.clone())?;
        Ok(())
    }
}

/// The file has just been read as a scenario, so it is small.
fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| ClusterError::Read { path: path.into(), cause }.into())
}
