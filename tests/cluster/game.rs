//! A game with a cell of its own, through `worldcell-nats`.

use std::collections::BTreeMap;
use std::time::Instant;

use worldcell::handoff::{self, Event, Status};
use worldcell::partition::{self, Map};
use worldcell::{Cell, Config, Entity, EntityId, Host, Rect, SpaceId, TickOutput, World};
use worldcell_nats::{CellNode, Connection, CoordinatorNode, Result};

use crate::support::{LEASE, Process, start};

pub(crate) fn config() -> handoff::Config {
    handoff::Config::new(partition::Config::new().ghost_distance(10.0)).lease(*LEASE)
}

pub(crate) fn coordinator_node(connection: &Connection) -> Result<CoordinatorNode> {
    let map = Map::new(SpaceId::default(), Rect::new(0.0, 0.0, 100.0, 100.0), 1)?;
    CoordinatorNode::start(connection, map, config())
}

/// Returns once it leads.
pub(crate) fn coordinator_process(url: &str) -> Process {
    let flags = format!("--bounds 0,0,100,100 --ghost-distance 10 --lease {}", LEASE.as_millis());
    let coordinator = start(&format!("coordinator --bare {flags} --nats {url}"));
    coordinator.wait_for_log("leading");
    coordinator
}

/// The state of each owned entity, by key.
#[derive(Default)]
pub(crate) struct States(pub(crate) BTreeMap<u64, Vec<u8>>);

impl Host for States {
    fn save(&mut self, _: EntityId, key: u64, payload: &mut Vec<u8>) {
        payload.extend(&self.0[&key]);
    }

    fn handed_off(&mut self, _: EntityId, key: u64) {
        self.0.remove(&key);
    }

    fn handle(&mut self, cell: &mut Cell, event: Event) {
        if let Event::Arrived { entity, key, .. } | Event::Restored { entity, key, .. } = event {
            assert!(self.0.insert(key, cell.payload(entity).unwrap().to_vec()).is_none());
        }
    }
}

pub(crate) struct Game {
    pub(crate) node: CellNode,
    pub(crate) states: States,
}

impl Game {
    pub(crate) fn join(connection: &Connection) -> Self {
        let node =
            CellNode::join(connection, World::new(Config::new()).unwrap(), config()).unwrap();
        Self { node, states: States::default() }
    }

    /// Spawns 20 entities of 9 kB each.
    pub(crate) fn populate(&mut self) {
        for key in 0..20u8 {
            let entity = Entity::at(f32::from(key) * 5.0, f32::from(key) * 5.0).key(key.into());
            self.node.cell_mut().world_mut().spawn(entity.load(0.01)).unwrap();
            self.states.0.insert(key.into(), (0..9000).map(|at| key ^ (at % 251) as u8).collect());
        }
    }

    pub(crate) fn tick(&mut self) -> Status {
        self.node.tick(&mut TickOutput::new(), &mut self.states).unwrap();
        self.node.wait_until(Instant::now(), &mut self.states).unwrap()
    }
}
