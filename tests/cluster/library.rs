//! A game's own cells, through `worldcell-nats`.

use std::iter;
use std::time::{Duration, Instant};

use worldcell::handoff::Status;
use worldcell::{Config, World};
use worldcell_nats::{CellNode, Connection, Departure, Error, Settings};

use crate::game::{Game, config, coordinator_process};
use crate::server::Server;
use crate::support::{start, wait_for, wait_until};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![needing ["nats-server"];
        payloads_and_checkpoints_far_over_the_maximum_payload_come_through_whole,
        a_stalled_server_blocks_no_tick_and_fills_no_memory,
        racing_processes_get_different_ids_and_one_description,
        opening_a_bucket_that_another_is_creating_crashes_no_server,
        a_burst_is_bounded_only_by_queue_bytes_and_every_drop_is_counted,
        a_drain_ends_in_retirement_a_last_checkpoint_or_an_error,
        subscriptions_outlive_a_change_of_timings,
    ]
}

fn payloads_and_checkpoints_far_over_the_maximum_payload_come_through_whole() {
    let server = Server::with_config("max_payload: 4096\njetstream {}");
    let _coordinator = coordinator_process(&server.url());
    let connection = Connection::open(&Settings::new(server.url())).unwrap();

    let mut first = Game::join(&connection);
    wait_until("a lease", || first.tick() == Status::Active);
    first.populate();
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

    let cluster = start(&format!("cluster --nats {}", server.url()));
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

fn opening_a_bucket_that_another_is_creating_crashes_no_server() {
    let mut server = Server::start();
    for round in 0..40 {
        let settings = Settings::new(server.url()).space(format!("space-{round}"));
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| Connection::open(&settings).unwrap().description().unwrap());
            }
        });
    }
    assert_eq!(server.process.ended(), None);
}

fn a_burst_is_bounded_only_by_queue_bytes_and_every_drop_is_counted() {
    const BURST: u64 = 20_000;
    let server = Server::start();
    // Each message takes 128 bytes of a queue, and 22 for its header.
    for (queue_bytes, kept) in [(32 << 20, BURST), (150_000, 1000)] {
        let settings = Settings::new(server.url()).queue_bytes(queue_bytes);
        let connection = Connection::open(&settings).unwrap();
        // A long lease, lest it take a server that is busy with the burst for a frozen one.
        let patient = config().lease(Duration::from_secs(60));
        let _node = CellNode::join(&connection, World::new(Config::new()).unwrap(), patient);
        let mut topic = connection.subscribe("burst").unwrap();
        let message = format!("PUB worldcell.default.topic.burst 22\r\nWCNT\x01{:\0<17}\r\n", "");
        server.send(&message.repeat(BURST as usize), "PONG");
        wait_until("the burst", || connection.traffic().received == BURST);
        wait_until("every drop", || connection.traffic().dropped == BURST - kept);
        let arrived = iter::from_fn(|| topic.next_before(Instant::now() + Duration::from_secs(1)));
        assert_eq!(arrived.count() as u64, kept);
        assert_eq!(matches!(connection.poll_fault(), Some(Error::Dropped { .. })), kept < BURST);
    }
}

fn a_drain_ends_in_retirement_a_last_checkpoint_or_an_error() {
    let server = Server::start();
    let _coordinator = coordinator_process(&server.url());
    let connection = Connection::open(&Settings::new(server.url())).unwrap();
    let mut games: Vec<_> = (0..3).map(|_| Game::join(&connection)).collect();
    let tick = |games: &mut [Game]| games.iter_mut().map(Game::tick).collect::<Vec<_>>();
    wait_until("leases", || tick(&mut games) == [Status::Active; 3]);
    games[0].populate();
    wait_until("shares", || {
        tick(&mut games);
        games.iter().all(|game| game.states.0.len() >= 3)
    });
    let drain = |games: &mut Vec<Game>, timeout| {
        games[0].node.drain(timeout);
        wait_until("the drain", || !tick(games).is_empty() && !games[0].node.is_running());
        let Game { node, mut states } = games.remove(0);
        node.leave(&mut states)
    };
    let mut leaver = games.remove(0);
    leaver.node.drain(Duration::ZERO);
    assert!(!leaver.node.is_running());
    let hasty = leaver.node.leave(&mut leaver.states);
    assert!(matches!(hasty, Err(Error::NotDrained { entities: 1.., .. })), "{hasty:?}");
    wait_until("its entities", || {
        tick(&mut games);
        games.iter().map(|game| game.states.0.len()).sum::<usize>() == 20
    });
    assert_eq!(drain(&mut games, Duration::MAX).unwrap(), Departure::Retired);
    let last = drain(&mut games, Duration::MAX);
    assert!(matches!(last, Ok(Departure::Checkpointed { entities: 20, .. })), "{last:?}");
}

fn subscriptions_outlive_a_change_of_timings() {
    let server = Server::start();
    let connection = Connection::open(&Settings::new(server.url())).unwrap();
    let mut topic = connection.subscribe("news").unwrap();
    for seconds in [40, 20] {
        let config = config().lease(Duration::from_secs(seconds));
        CellNode::join(&connection, World::new(Config::new()).unwrap(), config).unwrap();
        connection.publish("news", &[seconds as u8]).unwrap();
        assert_eq!(wait_for("the news", || topic.next_before(Instant::now())), [seconds as u8]);
    }
}
