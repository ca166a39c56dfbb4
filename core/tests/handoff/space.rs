//! A space in one process, with a network that tests can cut.

use std::collections::BTreeMap;
use std::time::Duration;

use worldcell::handoff::{Config, Coordinator, CoordinatorEvent, Event, Node, Status};
use worldcell::partition::{self, Map};
use worldcell::{
    Cell, CellId, Entity, EntityId, Packet, Rect, Result, SpaceId, TickOutput, Witness, WitnessId,
    World,
};

pub(crate) const TICK: Duration = Duration::from_millis(100);
pub(crate) const LEASE_TICKS: u32 = 30;
pub(crate) const RECOVERY_TICKS: u32 = LEASE_TICKS * 5 / 4 + 5;

/// Splits stay where they are: with two cells, cell 0 has x < 0. The keep margin is 10.
pub(crate) fn config() -> Config {
    let partition = partition::Config::new().ghost_distance(100.0).offload_margin(5.0);
    Config::new(partition.fixed_splits(true))
}

pub(crate) fn map(cells: usize) -> Map {
    Map::new(SpaceId(0), Rect::new(-1000.0, -1000.0, 1000.0, 1000.0), cells).unwrap()
}

pub(crate) fn world() -> World {
    World::new(worldcell::Config::new()).unwrap()
}

pub(crate) fn node(id: u32) -> Node {
    Node::Cell(CellId(id))
}

pub(crate) const HEADER_BYTES: usize = 14;

/// Stored or sent bytes with another body, and a header that fits it.
pub(crate) fn with_body(bytes: &[u8], body: &[u8]) -> Vec<u8> {
    let [length, checksum] = [body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes);
    [&bytes[..6], &length, &checksum, body].concat()
}

pub(crate) struct Host {
    pub(crate) cell: Cell,
    pub(crate) output: TickOutput,
    pub(crate) events: Vec<Event>,
    pub(crate) is_running: bool,
    pub(crate) stores_checkpoints: bool,
}

pub(crate) struct Space {
    pub(crate) coordinator: Coordinator,
    pub(crate) hosts: Vec<Host>,
    pub(crate) events: Vec<CoordinatorEvent>,
    pub(crate) store: BTreeMap<CellId, Vec<u8>>,
    pub(crate) provides_checkpoints: bool,
    /// Messages from the first node to the second are dropped.
    pub(crate) cuts: Vec<(Node, Node)>,
    /// Every message of the latest tick, with its sender and receiver.
    pub(crate) messages: Vec<(Node, Node, Vec<u8>)>,
    pub(crate) now: Duration,
}

impl Space {
    pub(crate) fn new(cells: usize, config: Config) -> Self {
        Self::with_worlds(cells, config, world)
    }

    pub(crate) fn with_worlds(cells: usize, config: Config, world: impl Fn() -> World) -> Self {
        let mut space = Self::awaiting(cells, config.clone());
        for id in (0..cells as u32).map(CellId) {
            space.host(Cell::new(world(), id, config.clone()).unwrap());
        }
        space.run(2);
        space
    }

    /// A coordinator, none of whose cells has started.
    pub(crate) fn awaiting(cells: usize, config: Config) -> Self {
        Self {
            coordinator: Coordinator::new(map(cells), config, 1).unwrap(),
            hosts: Vec::new(),
            events: Vec::new(),
            store: BTreeMap::new(),
            provides_checkpoints: true,
            cuts: Vec::new(),
            messages: Vec::new(),
            now: Duration::ZERO,
        }
    }

    pub(crate) fn start(&mut self, id: u32, config: Config) {
        self.host(Cell::new(world(), CellId(id), config).unwrap());
    }

    pub(crate) fn host(&mut self, cell: Cell) {
        let (output, events) = (TickOutput::new(), Vec::new());
        self.hosts.push(Host { cell, output, events, is_running: true, stores_checkpoints: true });
    }

    pub(crate) fn cell(&mut self, at: usize) -> &mut Cell {
        &mut self.hosts[at].cell
    }

    /// Its handle in a cell, as the owner or as a ghost.
    pub(crate) fn find(&self, at: usize, key: u64) -> Option<EntityId> {
        self.hosts[at].cell.world().entity_by_key(key)
    }

    pub(crate) fn spawn(&mut self, at: usize, key: u64, x: f32, y: f32) -> EntityId {
        self.cell(at).world_mut().spawn(Entity::at(x, y).key(key)).unwrap()
    }

    /// Spawns an entity with a witness.
    pub(crate) fn add_eye(&mut self, at: usize, key: u64, x: f32, y: f32) {
        let eye = self.spawn(at, key, x, y);
        self.cell(at).world_mut().add_witness(Witness::on(eye).radius(80.0)).unwrap();
    }

    /// The active cells that own the key.
    pub(crate) fn owners(&self, key: u64) -> Vec<usize> {
        let owns = |host: &Host| {
            let is_acting = host.is_running && host.cell.status() == Status::Active;
            is_acting && host.cell.owned().any(|(_, owned)| owned == key)
        };
        (0..self.hosts.len()).filter(|&at| owns(&self.hosts[at])).collect()
    }

    pub(crate) fn cell_at(&self, x: f32, y: f32) -> usize {
        self.coordinator.map().cell_at(x, y).0 as usize
    }

    pub(crate) fn centre(&self, at: usize) -> (f32, f32) {
        let rect = self.coordinator.map().rect(CellId(at as u32)).unwrap();
        ((rect.min_x + rect.max_x) / 2.0, (rect.min_y + rect.max_y) / 2.0)
    }

    /// Spawns an entity in the cell that has this point.
    pub(crate) fn place(&mut self, entity: Entity, x: f32, y: f32) -> (&mut World, EntityId) {
        let world = self.cell(self.cell_at(x, y)).world_mut();
        let entity = world.spawn(entity).unwrap();
        (world, entity)
    }

    fn owner(&mut self, key: u64) -> (&mut World, EntityId) {
        let world = self.cell(self.owners(key)[0]).world_mut();
        let entity = world.entity_by_key(key).unwrap();
        (world, entity)
    }

    /// Makes a call in the cell that owns the key.
    pub(crate) fn edit<T>(
        &mut self,
        key: u64,
        call: impl FnOnce(&mut World, EntityId) -> Result<T>,
    ) -> T {
        let (world, entity) = self.owner(key);
        call(world, entity).unwrap()
    }

    pub(crate) fn witness(&mut self, key: u64) -> (&mut World, WitnessId) {
        let (world, entity) = self.owner(key);
        let witness = world.witness_of(entity).unwrap().unwrap();
        (world, witness)
    }

    /// The keys that the witness on this key sees, in order.
    pub(crate) fn view(&mut self, key: u64) -> Vec<u64> {
        let (world, witness) = self.witness(key);
        let mut keys =
            Vec::from_iter(world.view(witness).unwrap().map(|it| world.key(it).unwrap()));
        keys.sort_unstable();
        keys
    }

    pub(crate) fn put(&mut self, key: u64, x: f32, y: f32) {
        self.edit(key, |world, entity| world.set_position(entity, x, y));
    }

    /// Moves an entity, and runs a tick.
    pub(crate) fn walk(&mut self, key: u64, x: f32, y: f32) {
        self.put(key, x, y);
        self.run(1);
    }

    pub(crate) fn despawn(&mut self, key: u64) {
        self.edit(key, |world, entity| world.despawn(entity));
    }

    /// Where a cell has the key, as the owner or as a ghost.
    pub(crate) fn position(&self, at: usize, key: u64) -> Option<(f32, f32)> {
        self.hosts[at].cell.world().position(self.find(at, key)?).ok()
    }

    /// Stops a cell, and runs until its entities are restored.
    pub(crate) fn kill(&mut self, at: usize) {
        self.hosts[at].is_running = false;
        self.run(RECOVERY_TICKS);
    }

    /// This tick's, in all running cells.
    pub(crate) fn packets(&self) -> impl Iterator<Item = Packet<'_>> {
        self.hosts.iter().filter(|host| host.is_running).flat_map(|host| host.output.packets())
    }

    pub(crate) fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.now += TICK;
            self.messages.clear();
            for host in self.hosts.iter_mut().filter(|host| host.is_running) {
                host.cell.begin_tick(self.now, &mut host.output).unwrap();
            }
            while self.exchange() {}
            self.coordinator.tick(self.now).unwrap();
            self.coordinator.balance().unwrap();
            while self.exchange() {}
            self.finish_tick();
        }
    }

    fn finish_tick(&mut self) {
        for host in self.hosts.iter_mut().filter(|host| host.is_running) {
            host.cell.finish_tick(&mut host.output).unwrap();
            host.events.extend(std::iter::from_fn(|| host.cell.poll_event()));
            if host.stores_checkpoints && host.cell.checkpoint_due() {
                let checkpoint = host.cell.checkpoint();
                host.cell.checkpoint_stored(checkpoint.number()).unwrap();
                self.store.insert(checkpoint.cell(), checkpoint.into_bytes());
            }
        }
        while let Some(event) = self.coordinator.poll_event() {
            match event {
                CoordinatorEvent::CheckpointWanted { cell, .. } if self.provides_checkpoints => {
                    let bytes = self.store.get(&cell).map(Vec::as_slice);
                    self.coordinator.provide_checkpoint(cell, bytes).unwrap();
                }
                event => self.events.push(event),
            }
        }
    }

    fn exchange(&mut self) -> bool {
        let (first, mut bytes) = (self.messages.len(), Vec::new());
        for Host { cell, .. } in self.hosts.iter_mut().filter(|host| host.is_running) {
            while let Some(offload) = cell.poll_offload() {
                cell.hand_off(offload.entity).unwrap();
            }
            while let Some(to) = cell.poll_transmit(&mut bytes) {
                self.messages.push((Node::Cell(cell.id()), to, bytes.clone()));
            }
        }
        while let Some(to) = self.coordinator.poll_transmit(&mut bytes) {
            self.messages.push((Node::Coordinator, to, bytes.clone()));
        }
        for (from, to, bytes) in &self.messages[first..] {
            if self.cuts.contains(&(*from, *to)) {
                continue;
            }
            if *to == Node::Coordinator {
                self.coordinator.handle_message(self.now, bytes).unwrap();
            }
            let hosts = self.hosts.iter_mut().filter(|host| host.is_running);
            for host in hosts.filter(|host| Node::Cell(host.cell.id()) == *to) {
                host.cell.handle_message(self.now, bytes).unwrap();
            }
        }
        self.messages.len() > first
    }

    /// The keys of this tick's leaves, enters and updates, in all cells together.
    pub(crate) fn sent(&self) -> [Vec<u64>; 3] {
        let mut sent = [(); 3].map(|()| Vec::new());
        for packet in self.packets() {
            sent[0].extend(packet.leaves().map(|item| item.key()));
            sent[1].extend(packet.enters().map(|item| item.key()));
            sent[2].extend(packet.updates().map(|item| item.key()));
        }
        sent
    }
}
