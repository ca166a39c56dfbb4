//! A reshape under the coordinator, with real cells that hold chunks, over a lossy network.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::handoff::{self, Coordinator, Node};
use worldcell::partition::{Config, Constraint, Map, Reshape, Reshaping};
use worldcell::{Cell, CellId, Entity, SpaceId, TickOutput, Witness, World, streaming};

use crate::space::{BOUNDS, Space, covers};

const CELLS: usize = 4;
const GHOST_DISTANCE: f32 = 112.0;
const CHUNK_SIZE: f32 = 500.0;
const TICK: Duration = Duration::from_millis(100);

struct Cluster {
    coordinator: Coordinator,
    cells: Vec<(Cell, TickOutput)>,
    /// Messages on their way, each with the time of its arrival.
    network: Vec<(Duration, Node, Vec<u8>)>,
    loss: f64,
    rng: Pcg64,
    now: Duration,
    leaves: usize,
    reshapes: Vec<Reshape>,
}

impl Cluster {
    fn new(loss: f64, seed: u64) -> Self {
        let partition = Config::new().ghost_distance(GHOST_DISTANCE).chunk_size(CHUNK_SIZE);
        let config = handoff::Config::new(partition.reshaping(Reshaping::new())).hold_chunks(true);
        let chunks = streaming::Config::new().chunk_size(CHUNK_SIZE).loads_per_tick(4);
        let cell = |id| {
            let world = World::new(worldcell::Config::new().streaming(chunks.clone())).unwrap();
            (Cell::new(world, CellId(id), config.clone()).unwrap(), TickOutput::new())
        };
        let map = Map::new(SpaceId(0), BOUNDS, CELLS).unwrap();
        Self {
            cells: (0..CELLS as u32).map(cell).collect(),
            coordinator: Coordinator::new(map, config, 1).unwrap(),
            network: Vec::new(),
            loss,
            rng: Pcg64::seed_from_u64(seed),
            now: Duration::ZERO,
            leaves: 0,
            reshapes: Vec::new(),
        }
    }

    fn tick(&mut self) {
        self.now += TICK;
        for (cell, output) in &mut self.cells {
            cell.begin_tick(self.now, output).unwrap();
        }
        self.exchange();
        self.coordinator.tick(self.now).unwrap();
        let before = self.coordinator.map().clone();
        self.reshapes.extend(self.coordinator.balance().unwrap().and_then(|plan| plan.reshape()));
        self.check_chunks(&before);
        self.exchange();
        for (cell, output) in &mut self.cells {
            cell.finish_tick(output).unwrap();
            self.leaves += output.packets().map(|packet| packet.leaves().count()).sum::<usize>();
            for request in output.chunk_requests() {
                cell.world_mut().streamer_mut().unwrap().complete(request.done());
            }
            while cell.poll_event().is_some() {}
            if cell.checkpoint_due() {
                let number = cell.checkpoint().number();
                cell.checkpoint_stored(number).unwrap();
            }
        }
    }

    /// A cell that has just gained area has every chunk that it now needs.
    fn check_chunks(&self, before: &Map) {
        for (cell, _) in &self.cells {
            let rect = self.coordinator.map().rect(cell.id()).unwrap();
            if !covers(before.rect(cell.id()).unwrap(), rect) {
                let streamer = cell.world().streamer().unwrap();
                let coverage = streamer.coverage(rect, GHOST_DISTANCE, BOUNDS, BOUNDS).unwrap();
                assert_eq!(coverage.unloaded_area(), 0.0, "cell {} at {:?}", cell.id(), self.now);
            }
        }
    }

    fn exchange(&mut self) {
        let mut bytes = Vec::new();
        let mut send = |to, bytes: &Vec<u8>| {
            if !self.rng.random_bool(self.loss) {
                let arrival = self.now + TICK * self.rng.random_range(0..3);
                self.network.push((arrival, to, bytes.clone()));
            }
        };
        for (cell, _) in &mut self.cells {
            while let Some(offload) = cell.poll_offload() {
                cell.hand_off(offload.entity).unwrap();
            }
            while let Some(to) = cell.poll_transmit(&mut bytes) {
                send(to, &bytes);
            }
        }
        while let Some(to) = self.coordinator.poll_transmit(&mut bytes) {
            send(to, &bytes);
        }
        for (_, to, bytes) in self.network.extract_if(.., |message| message.0 <= self.now) {
            match to {
                Node::Cell(id) => self.cells[id.0 as usize].0.handle_message(self.now, &bytes),
                _ => self.coordinator.handle_message(self.now, &bytes),
            }
            .unwrap();
        }
    }

    /// The keys that some cell owns; none has two owners.
    fn owned(&self) -> usize {
        let mut keys = BTreeSet::new();
        assert!(self.cells.iter().flat_map(|(cell, _)| cell.owned()).all(|it| keys.insert(it.1)));
        keys.len()
    }

    fn ghosts(&self) -> usize {
        self.cells.iter().map(|(cell, _)| cell.stats().ghosts).sum()
    }
}

#[test]
fn real_cells_preload_and_reshape_under_loss_and_no_client_notices() {
    for (seed, loss, degrees) in [(0, 0.0, 0.0), (1, 0.2, 0.0), (2, 0.2, 180.0)] {
        let mut cluster = Cluster::new(loss, seed);
        (0..30).for_each(|_| cluster.tick());
        let road = Space::road(CELLS, degrees, Config::new());
        let entities = road.xs.len() / 4;
        for slot in (0..road.xs.len()).step_by(4) {
            let (x, y) = (road.xs[slot], road.ys[slot]);
            let owner = cluster.coordinator.map().cell_at(x, y);
            let world = cluster.cells[owner.0 as usize].0.world_mut();
            let entity = world.spawn(Entity::at(x, y).key(slot as u64).load(0.002)).unwrap();
            if slot % 40 == 0 {
                world.add_witness(Witness::on(entity).radius(90.0)).unwrap();
            }
        }
        let (mut most_ghosts, mut ticks) = (0, 0);
        while cluster.reshapes.last().is_none_or(|reshape| reshape.held_by.is_some()) {
            most_ghosts = most_ghosts.max(cluster.ghosts());
            cluster.tick();
            ticks += 1;
            assert!(cluster.owned() <= entities && ticks < 2000, "{:?}", cluster.reshapes.last());
        }
        for _ in 0..100 {
            cluster.tick();
            assert!(cluster.owned() <= entities);
        }
        println!("{ticks} ticks; ghosts from {most_ghosts} to {}", cluster.ghosts());
        assert!(cluster.reshapes.iter().any(|it| it.held_by == Some(Constraint::ChunkLimit)));
        assert_eq!((cluster.owned(), cluster.leaves), (entities, 0));
        assert!(cluster.ghosts() < entities / 8);
        assert!(cluster.cells.iter().all(|(cell, _)| cell.owned().count() < entities * 11 / 40));
    }
}
