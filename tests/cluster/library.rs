//! A game's own cells, through `worldcell-nats`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use worldcell::handoff::{self, Event, Status};
use worldcell::{Cell, Config, Entity, EntityId, TickOutput, World, partition};
use worldcell_nats::{CellNode, Connection, Host, Settings};

use crate::server::Server;
use crate::support::{Process, wait_until, worldcell};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![needing ["nats-server"];
        payloads_and_checkpoints_far_over_the_maximum_payload_come_through_whole,
        a_stalled_server_blocks_no_tick_and_fills_no_memory,
        racing_processes_get_different_ids_and_one_description,
    ]
}

/// The state of each owned entity, by key.
#[derive(Default)]
struct States(BTreeMap<u64, Vec<u8>>);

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

struct Game {
    node: CellNode,
    states: States,
}

impl Game {
    fn join(connection: &Connection) -> Self {
        let config = handoff::Config::new(partition::Config::new().ghost_distance(10.0));
        let node = CellNode::join(connection, World::new(Config::new()).unwrap(), config).unwrap();
        Self { node, states: States::default() }
    }

    fn tick(&mut self) -> Status {
        self.node.tick(&mut TickOutput::new(), &mut self.states).unwrap();
        self.node.wait_until(Instant::now(), &mut self.states).unwrap()
    }
}

fn payloads_and_checkpoints_far_over_the_maximum_payload_come_through_whole() {
    let server = Server::with_config("max_payload: 4096\njetstream {}");
    let flags = "--bare --bounds 0,0,100,100 --ghost-distance 10";
    let mut command = worldcell(&format!("coordinator {flags} --nats {}", server.url()));
    let coordinator = Process::start(&mut command);
    coordinator.wait_for_log("leading");
    let connection = Connection::open(&Settings::new(server.url())).unwrap();

    let mut first = Game::join(&connection);
    wait_until("a lease", || first.tick() == Status::Active);
    for key in 0..20u8 {
        let entity = Entity::at(f32::from(key) * 5.0, f32::from(key) * 5.0).key(key.into());
        first.node.cell_mut().world_mut().spawn(entity.load(0.01)).unwrap();
        first.states.0.insert(key.into(), (0..9000).map(|at| key ^ (at % 251) as u8).collect());
    }
    let all = first.states.0.clone();
    let mut second = Game::join(&connection);
    wait_until("a share for the second cell", || {
        [first.tick(), second.tick()] == [Status::Active; 2] && second.states.0.len() >= 8
    });
    first.node.shut_down(&mut first.states).unwrap();
    wait_until("the rest", || {
        second.tick() == Status::Active && second.states.0.len() == all.len()
    });
    assert!(second.states.0 == all && second.node.cell().stats().restored > 0);

    let cluster = Process::start(&mut worldcell(&format!("cluster --nats {}", server.url())));
    assert!(cluster.error().contains("a game server's"));
}

fn a_stalled_server_blocks_no_tick_and_fills_no_memory() {
    let mut server = Server::start();
    let connection = Connection::open(&Settings::new(server.url()).queue_bytes(1 << 20)).unwrap();
    let mut game = Game::join(&connection);
    server.process.signal("STOP");
    let message = vec![0; 1 << 19];
    wait_until("the queue to fill", || {
        (0..8).for_each(|_| connection.publish("bulk", &message).unwrap());
        connection.traffic().dropped > 0
    });
    assert_eq!(game.tick(), Status::Joining);
    server.process.signal("CONT");

    let mut topic = connection.subscribe("after").unwrap();
    wait_until("messages to flow again", || {
        connection.publish("after", &message).unwrap();
        topic.next_before(Instant::now() + Duration::from_millis(200)).as_ref() == Some(&message)
    });
}

fn racing_processes_get_different_ids_and_one_description() {
    let server = Server::start();
    let race = |number: u8| {
        let connection = Connection::open(&Settings::new(server.url())).unwrap();
        (
            Game::join(&connection).node.cell().id().0,
            connection.describe(&[number; 20_000]).unwrap(),
        )
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..6).map(|number| scope.spawn(move || race(number))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    results.sort();
    for (place, (id, description)) in (0..).zip(&results) {
        assert!(*id == place && *description == results[0].1);
    }
}
