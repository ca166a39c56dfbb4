//! Several worlds that share nothing but messages.

use std::time::Duration;

use worldcell::partition::{Map, Plan};
use worldcell::streaming::Anchor;
use worldcell::{Result, WitnessId, World, handoff};

use super::{CellTick, Engine, RunSettings};
use crate::{Cluster, ClusterSettings, Frame};

pub(super) struct Cells(Cluster);

impl Cells {
    pub(super) fn new(settings: &RunSettings) -> Result<Self> {
        let cells = &settings.scenario.cells;
        let map = settings.map()?;
        // No cell dies here, so checkpoints would only cost time.
        let protocol = handoff::Config::new(settings.partition_config())
            .lease(settings.tick_length().saturating_mul(30))
            .resend_after(settings.tick_length().saturating_mul(2))
            .checkpoint_every(None)
            .hold_chunks(cells.hold);
        let mut cluster = ClusterSettings::new(map, protocol);
        cluster.balance_every = cells.balance_every;
        cluster.anchor = settings.streaming().map(|_| Anchor::new());
        cluster.delivery = settings.delivery();

        let (config, curves) = (settings.world_config()?, settings.scenario.curves.clone());
        Cluster::new(cluster, move |_| {
            let mut world = World::new(config.clone())?;
            let curves =
                curves.iter().map(|curve| curve.add_to(&mut world)).collect::<Result<_>>()?;
            Ok((world, curves))
        })
        .map(Self)
    }
}

impl Engine for Cells {
    fn apply(&mut self, frame: &Frame) -> Result<()> {
        self.0.apply(frame)
    }

    fn begin_tick(&mut self, now: Duration) -> Result<()> {
        self.0.begin_tick(now)
    }

    fn finish_tick(&mut self) -> Result<()> {
        self.0.finish_tick()
    }

    fn cells(&self) -> Vec<CellTick<'_>> {
        let coordinator = self.0.coordinator();
        let hosts = self.0.cells().map(|host| (host, host.cell().stats()));
        hosts
            .map(|(host, stats)| CellTick {
                id: host.id(),
                world: host.cell().world(),
                output: host.output(),
                rect: coordinator.map().rect(host.id()).unwrap_or_default(),
                entities: stats.owned,
                ghosts: stats.ghosts,
                load: 0.0,
                load_bounds: coordinator.controller().load_bounds(host.id()).ok(),
            })
            .collect()
    }

    fn witness_mut(&mut self, key: u64) -> Option<(&mut World, WitnessId)> {
        self.0.witness_mut(key)
    }

    fn map(&self) -> Option<&Map> {
        Some(self.0.coordinator().map())
    }

    fn plan(&self) -> Option<&Plan> {
        self.0.plan()
    }

    fn handoffs(&self) -> u64 {
        self.0.handoffs()
    }
}
