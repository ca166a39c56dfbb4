//! One world or several cells, as a run drives them.

use std::time::Duration;

use worldcell::partition::{LoadBounds, Map, Plan};
use worldcell::streaming::{self, Streamer};
use worldcell::{CellId, Rect, TickOutput, WitnessId, World, handoff};
use worldcell_replica::{Result, Server};

use super::settings::RunSettings;
use crate::cluster::{Cluster, ClusterSettings};
use crate::feed::{Feed, Worlds};
use crate::frame::Frame;

/// One cell at the end of a tick, after any balancing and handoffs.
#[non_exhaustive]
pub struct CellTick<'a> {
    /// Its id.
    pub id: CellId,
    /// Its world, for positions, views and chunk states.
    pub world: &'a World,
    /// Its packets, chunk requests and statistics.
    pub output: &'a TickOutput,
    /// Its encoder, with replication.
    pub server: Option<&'a Server>,
    /// Its part of the space.
    pub rect: Rect,
    /// The entities that it owns.
    pub entities: usize,
    /// The ghosts that it holds.
    pub ghosts: usize,
    /// The summed load of what it owns.
    pub load: f32,
    /// What it has and wants loaded; `None` for a lone world.
    pub load_bounds: Option<LoadBounds>,
}

impl CellTick<'_> {
    /// Its chunks by state; all 0 without streaming.
    pub fn chunks(&self) -> streaming::Stats {
        self.world.streamer().map(Streamer::stats).unwrap_or_default()
    }
}

/// What a client says of the packets with these numbers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Answer {
    Arrived(u64),
    Lost(u64),
    Window { newest: u64, earlier: u32 },
}

pub(super) enum Space {
    Lone { host: Box<LoneHost>, feed: Box<Feed> },
    Cells(Box<Cluster>),
}

/// One world that owns everything, with what its host would keep beside it.
pub(super) struct LoneHost {
    world: World,
    server: Option<Server>,
    output: TickOutput,
    bounds: Rect,
}

impl Worlds for LoneHost {
    fn cell_at(&self, _: f32, _: f32) -> CellId {
        CellId(0)
    }

    fn host_mut(&mut self, _: CellId) -> (&mut World, Option<&mut Server>) {
        (&mut self.world, self.server.as_mut())
    }
}

impl Space {
    pub(super) fn new(settings: &RunSettings) -> Result<Self> {
        let scenario = &settings.scenario;
        let feed = Feed::new(scenario).delivery(settings.delivery());
        let schema = settings.replication.map(|it| it.schema()).transpose()?;
        if scenario.cells.count == 1 && !scenario.cells.hold {
            let mut world = settings.world()?;
            let server = schema.map(|schema| Server::new(&schema, &mut world)).transpose()?;
            let host =
                LoneHost { world, server, output: TickOutput::new(), bounds: settings.bounds };
            return Ok(Self::Lone { host: Box::new(host), feed: Box::new(feed) });
        }
        // No cell dies here, so checkpoints would only cost time.
        let protocol = handoff::Config::new(settings.partition_config())
            .lease(settings.tick_length().saturating_mul(30))
            .resend_after(settings.tick_length().saturating_mul(2))
            .checkpoint_every(None)
            .hold_chunks(scenario.cells.hold);
        let mut cluster = ClusterSettings::new(settings.map()?, protocol);
        (cluster.balance_every, cluster.feed) = (scenario.cells.balance_every, feed);
        cluster.schema = schema;
        let settings = settings.clone();
        Ok(Self::Cells(Box::new(Cluster::new(cluster, move |_| settings.world())?)))
    }

    /// Takes in the frame. Chunk requests are answered on the tick after they are made.
    pub(super) fn apply(&mut self, frame: &Frame) -> Result<()> {
        match self {
            Self::Lone { host, feed } => {
                if let Ok(streamer) = host.world.streamer_mut() {
                    for request in host.output.chunk_requests() {
                        streamer.complete(request.done());
                    }
                }
                feed.apply(frame, &mut **host)
            }
            Self::Cells(cluster) => cluster.apply(frame),
        }
    }

    pub(super) fn begin_tick(&mut self, now: Duration) -> Result<()> {
        match self {
            Self::Lone { host, .. } => {
                let LoneHost { world, server, output, .. } = &mut **host;
                world.begin_tick(now, output)?;
                server.iter_mut().try_for_each(|server| server.commit(world))
            }
            Self::Cells(cluster) => cluster.begin_tick(now),
        }
    }

    pub(super) fn finish_tick(&mut self) -> Result<()> {
        match self {
            Self::Lone { host, .. } => {
                let LoneHost { world, server, output, .. } = &mut **host;
                world.finish_tick(output)?;
                server.iter_mut().try_for_each(|server| server.encode(world, output))
            }
            Self::Cells(cluster) => cluster.finish_tick(),
        }
    }

    /// The cells in ascending order, where each entity adds `entity_load`.
    pub(super) fn cells(&self, entity_load: f32) -> Vec<CellTick<'_>> {
        let load = |entities: usize| (entities as f64 * f64::from(entity_load)) as f32;
        match self {
            Self::Lone { host: lone, .. } => vec![CellTick {
                id: CellId(0),
                world: &lone.world,
                output: &lone.output,
                server: lone.server.as_ref(),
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
                    server: host.server(),
                    rect: coordinator.map().rect(host.id()).unwrap_or_default(),
                    entities: stats.owned,
                    ghosts: stats.ghosts,
                    load: load(stats.owned),
                    load_bounds: coordinator.controller().load_bounds(host.id()).ok(),
                }
            })),
        }
    }

    /// Gives a cell the answer to one of its packets. If the witness has left, the cell forwards it.
    pub(super) fn answer(
        &mut self,
        cell: CellId,
        key: u64,
        answer: Answer,
    ) -> worldcell::Result<()> {
        match self {
            Self::Lone { host, .. } => {
                let world = &mut host.world;
                witness_on(world, key).map_or(Ok(()), |witness| match answer {
                    Answer::Arrived(number) => world.acknowledge(witness, number),
                    Answer::Lost(number) => world.report_lost(witness, number),
                    Answer::Window { newest, earlier } => {
                        world.acknowledge_window(witness, newest, earlier)
                    }
                })
            }
            Self::Cells(cluster) => cluster.cell_mut(cell).map_or(Ok(()), |cell| match answer {
                Answer::Arrived(number) => cell.acknowledge(key, number),
                Answer::Lost(number) => cell.report_lost(key, number),
                Answer::Window { newest, earlier } => cell.acknowledge_window(key, newest, earlier),
            }),
        }
    }

    /// Gives a replica client's acknowledgement to the server that has its witness now.
    pub(super) fn receive(&mut self, key: u64, acknowledgement: &[u8]) -> Result<()> {
        let host = match self {
            Self::Lone { host, .. } => Some(host.host_mut(CellId(0))),
            Self::Cells(cluster) => cluster.host_of(key),
        };
        let Some((world, Some(server))) = host else { return Ok(()) };
        witness_on(world, key).map_or(Ok(()), |it| server.receive(world, it, acknowledgement))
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
            Self::Lone { .. } => None,
            Self::Cells(cluster) => Some(cluster),
        }
    }
}

fn witness_on(world: &World, key: u64) -> Option<WitnessId> {
    world.witness_of(world.entity_by_key(key)?).ok()?
}
