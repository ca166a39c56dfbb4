//! One world that owns everything.

use std::time::Duration;

use worldcell::streaming::Anchor;
use worldcell::{CellId, Rect, Result, TickOutput, WitnessId, World};

use super::{CellTick, Engine, RunSettings};
use crate::{Feed, Frame};

pub(super) struct Lone {
    world: World,
    output: TickOutput,
    feed: Feed,
    bounds: Rect,
}

impl Lone {
    pub(super) fn new(settings: &RunSettings) -> Result<Self> {
        let mut world = World::new(settings.world_config()?)?;
        let mut feed = Feed::new().delivery(settings.delivery());
        feed.add_curves(&mut world, &settings.scenario.curves)?;
        Ok(Self { world, output: TickOutput::new(), feed, bounds: settings.bounds })
    }
}

impl Engine for Lone {
    fn apply(&mut self, frame: &Frame) -> Result<()> {
        self.feed.apply(frame, &mut self.world)?;
        let Ok(streamer) = self.world.streamer_mut() else { return Ok(()) };
        for request in self.output.chunk_requests() {
            streamer.complete(request.done());
        }
        let witnesses = frame.spawns.iter().filter(|spawn| spawn.view.is_some());
        for entity in witnesses.filter_map(|spawn| self.feed.entity(spawn.index)) {
            self.world.add_anchor(entity, Anchor::new())?;
        }
        Ok(())
    }

    fn begin_tick(&mut self, now: Duration) -> Result<()> {
        self.world.begin_tick(now, &mut self.output)
    }

    fn finish_tick(&mut self) -> Result<()> {
        self.world.finish_tick(&mut self.output)
    }

    fn cells(&self) -> Vec<CellTick<'_>> {
        vec![CellTick {
            id: CellId(0),
            world: &self.world,
            output: &self.output,
            rect: self.bounds,
            entities: self.world.entity_count(),
            ghosts: 0,
            load: 0.0,
            load_bounds: None,
        }]
    }

    fn witness_mut(&mut self, key: u64) -> Option<(&mut World, WitnessId)> {
        let witness = self.world.witness_of(self.world.entity_by_key(key)?).ok()??;
        Some((&mut self.world, witness))
    }
}
