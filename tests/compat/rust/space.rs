//! A host that runs a coordinator and its cells in one process, and stores their checkpoints.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use worldcell::handoff::{Checkpoint, Config, Coordinator, CoordinatorEvent, Event, Node, Status};
use worldcell::partition::{self, Map};
use worldcell::{Cell, CellId, Rect, Result, SpaceId, TickOutput, World};

pub const WEST: CellId = CellId(0);
pub const EAST: CellId = CellId(1);
const TICK: Duration = Duration::from_millis(100);

pub fn config() -> Config {
    Config::new(partition::Config::new().ghost_distance(120.0))
}

pub fn halves() -> Map {
    Map::new(SpaceId(0), Rect::new(-1000.0, -1000.0, 1000.0, 1000.0), 2).unwrap()
}

pub struct Space {
    pub now: Duration,
    pub coordinator: Coordinator,
    pub cells: BTreeMap<CellId, Cell>,
    pub stored: BTreeMap<CellId, Checkpoint>,
    pub events: Vec<(CellId, Event)>,
    pub coordinator_events: Vec<CoordinatorEvent>,
    /// The keys of every enter and leave that any client was sent.
    pub enters: Vec<u64>,
    pub leaves: Vec<u64>,
    network: Vec<(Node, Vec<u8>)>,
}

impl Space {
    pub fn without_cells(coordinator: Coordinator) -> Self {
        Self {
            now: Duration::ZERO,
            coordinator,
            cells: BTreeMap::new(),
            stored: BTreeMap::new(),
            events: Vec::new(),
            coordinator_events: Vec::new(),
            enters: Vec::new(),
            leaves: Vec::new(),
            network: Vec::new(),
        }
    }

    /// Two active cells that meet at x = 0.
    pub fn new(config: Config, world: worldcell::Config) -> Result<Self> {
        let mut space = Self::without_cells(Coordinator::new(halves(), config.clone(), 1)?);
        for id in [WEST, EAST] {
            space.cells.insert(id, Cell::new(World::new(world.clone())?, id, config.clone())?);
            assert_eq!(space.cell(id).status(), Status::Joining);
        }
        space.run_until(|it| it.cells.values().all(|cell| cell.status() == Status::Active))?;
        Ok(space)
    }

    pub fn cell(&mut self, id: CellId) -> &mut Cell {
        self.cells.get_mut(&id).unwrap()
    }

    #[track_caller]
    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> Result<()> {
        for _ in 0..300 {
            self.tick()?;
            if done(self) {
                return Ok(());
            }
        }
        panic!("not within 30 s: {:?}, {:?}", self.events, self.coordinator_events);
    }

    pub fn tick(&mut self) -> Result<()> {
        self.now += TICK;
        for (to, message) in mem::take(&mut self.network) {
            match to {
                Node::Coordinator => self.coordinator.handle_message(self.now, &message)?,
                Node::Cell(id) => {
                    if let Some(cell) = self.cells.get_mut(&id) {
                        cell.handle_message(self.now, &message)?;
                    }
                }
            }
        }
        self.tick_cells()?;
        self.tick_coordinator()
    }

    fn tick_cells(&mut self) -> Result<()> {
        let (mut output, mut bytes) = (TickOutput::new(), Vec::new());
        for cell in self.cells.values_mut() {
            while let Some(event) = cell.poll_event() {
                self.events.push((cell.id(), event));
            }
            cell.begin_tick(self.now, &mut output)?;
            while let Some(offload) = cell.poll_offload() {
                cell.hand_off(offload.entity)?;
            }
            while let Some(to) = cell.poll_transmit(&mut bytes) {
                self.network.push((to, bytes.clone()));
            }
            cell.finish_tick(&mut output)?;
            for packet in output.packets() {
                self.enters.extend(packet.enters().map(|item| item.key()));
                self.leaves.extend(packet.leaves().map(|item| item.key()));
            }
            for request in output.chunk_requests() {
                cell.world_mut().streamer_mut()?.complete(request.done());
            }
            if cell.checkpoint_due() {
                let checkpoint = cell.checkpoint();
                cell.checkpoint_stored(checkpoint.number())?;
                self.stored.insert(checkpoint.cell(), checkpoint);
            }
        }
        Ok(())
    }

    fn tick_coordinator(&mut self) -> Result<()> {
        self.coordinator.tick(self.now)?;
        self.coordinator.balance()?;
        while let Some(event) = self.coordinator.poll_event() {
            match event {
                CoordinatorEvent::CheckpointWanted { cell, .. } => {
                    let bytes = self.stored.get(&cell).map(Checkpoint::as_bytes);
                    self.coordinator.provide_checkpoint(cell, bytes)?;
                }
                CoordinatorEvent::CheckpointObsolete { cell, .. } => {
                    drop(self.stored.remove(&cell))
                }
                other => self.coordinator_events.push(other),
            }
        }
        let mut bytes = Vec::new();
        while let Some(to) = self.coordinator.poll_transmit(&mut bytes) {
            self.network.push((to, bytes.clone()));
        }
        Ok(())
    }
}
