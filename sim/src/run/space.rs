//! One world or several cells, as a run drives them.

use std::time::Duration;

use worldcell::partition::{Map, Plan};
use worldcell::{CellId, Rect, Result, TickOutput, WitnessId, World, handoff};

use super::settings::RunSettings;
use super::tick::CellTick;
use crate::cluster::{Cluster, ClusterSettings};
use crate::feed::Feed;
use crate::frame::Frame;

pub(super) enum Space {
    Lone(Box<Lone>),
    Cells(Box<Cluster>),
}

/// One world that owns everything.
pub(super) struct Lone {
    world: World,
    output: TickOutput,
    feed: Feed,
    bounds: Rect,
}

impl Space {
    pub(super) fn new(settings: &RunSettings) -> Result<Self> {
        let (scenario, config) = (settings.scenario.clone(), settings.world_config()?);
        let feed = Feed::new(&scenario).delivery(settings.delivery());
        if scenario.cells.count == 1 && !scenario.cells.hold {
            let (world, output) = (scenario.world(config)?, TickOutput::new());
            return Ok(Self::Lone(Box::new(Lone { world, output, feed, bounds: settings.bounds })));
        }
        // No cell dies here, so checkpoints would only cost time.
        let protocol = handoff::Config::new(settings.partition_config())
            .lease(settings.tick_length().saturating_mul(30))
            .resend_after(settings.tick_length().saturating_mul(2))
            .checkpoint_every(None)
            .hold_chunks(scenario.cells.hold);
        let mut cluster = ClusterSettings::new(settings.map()?, protocol);
        (cluster.balance_every, cluster.feed) = (scenario.cells.balance_every, feed);
        Ok(Self::Cells(Box::new(Cluster::new(cluster, move |_| scenario.world(config.clone()))?)))
    }

    /// Takes in the frame. Chunk requests are answered on the tick after they are made.
    pub(super) fn apply(&mut self, frame: &Frame) -> Result<()> {
        match self {
            Self::Lone(lone) => {
                if let Ok(streamer) = lone.world.streamer_mut() {
                    for request in lone.output.chunk_requests() {
                        streamer.complete(request.done());
                    }
                }
                lone.feed.apply(frame, &mut lone.world)
            }
            Self::Cells(cluster) => cluster.apply(frame),
        }
    }

    pub(super) fn begin_tick(&mut self, now: Duration) -> Result<()> {
        match self {
            Self::Lone(lone) => lone.world.begin_tick(now, &mut lone.output),
            Self::Cells(cluster) => cluster.begin_tick(now),
        }
    }

    pub(super) fn finish_tick(&mut self) -> Result<()> {
        match self {
            Self::Lone(lone) => lone.world.finish_tick(&mut lone.output),
            Self::Cells(cluster) => cluster.finish_tick(),
        }
    }

    /// The cells in ascending order, where each entity adds `entity_load`.
    pub(super) fn cells(&self, entity_load: f32) -> Vec<CellTick<'_>> {
        let load = |entities: usize| (entities as f64 * f64::from(entity_load)) as f32;
        match self {
            Self::Lone(lone) => vec![CellTick {
                id: CellId(0),
                world: &lone.world,
                output: &lone.output,
                rect: lone.bounds,
                entities: lone.world.entity_count(),
                ghosts: 0,
                load: load(lone.world.entity_count()),
                load_bounds: None,
            }],
            Self::Cells(cluster) => Vec::from_iter(cluster.cells().map(|host| {
                let (coordinator, stats) = (cluster.coordinator(), host.cell().stats());
                CellTick {
                    id: host.id(),
                    world: host.cell().world(),
                    output: host.output(),
                    rect: coordinator.map().rect(host.id()).unwrap_or_default(),
                    entities: stats.owned,
                    ghosts: stats.ghosts,
                    load: load(stats.owned),
                    load_bounds: coordinator.controller().load_bounds(host.id()).ok(),
                }
            })),
        }
    }

    /// The witness of the entity with this key, and the world that it is in.
    pub(super) fn witness_mut(&mut self, key: u64) -> Option<(&mut World, WitnessId)> {
        let (world, entity) = match self {
            Self::Lone(lone) => lone.world.entity_by_key(key).map(|it| (&mut lone.world, it))?,
            Self::Cells(cluster) => {
                cluster.owner_mut(key).map(|(cell, it)| (cell.world_mut(), it))?
            }
        };
        let witness = world.witness_of(entity).ok()??;
        Some((world, witness))
    }

    pub(super) fn map(&self) -> Option<&Map> {
        Some(self.cluster()?.coordinator().map())
    }

    pub(super) fn plan(&self) -> Option<&Plan> {
        self.cluster()?.plan()
    }

    /// How many there have been so far.
    pub(super) fn handoffs(&self) -> u64 {
        self.cluster().map_or(0, Cluster::handoffs)
    }

    fn cluster(&self) -> Option<&Cluster> {
        match self {
            Self::Lone(_) => None,
            Self::Cells(cluster) => Some(cluster),
        }
    }
}
