//! A broker of three nodes, and a bucket on all of them.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use worldcell_nats::{Connection, Notice, Settings};

use crate::game::{Game, coordinator_node};
use crate::server::Server;
use crate::space::Space;
use crate::support::{LEASE, Process, wait_for, wait_until};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![needing ["nats-server"];
        a_frozen_leader_kills_no_cell,
        a_killed_leader_kills_no_cell,
        a_frozen_follower_pauses_no_cell,
        racers_get_different_ids_and_one_of_them_leads,
    ]
}

fn settings(server: &Server) -> Settings {
    Settings::new(server.url()).replicas(3)
}

/// Three nodes with the default space's bucket. The first leads it.
fn three_nodes() -> Vec<Server> {
    let mut servers = vec![Server::node(0, None, "")];
    for number in 1..3 {
        servers.push(Server::node(number, servers.first(), ""));
    }
    for server in &servers {
        wait_for("the bucket", || Connection::open(&settings(server)).ok());
    }
    let leader = wait_for("its replicas", || {
        let request = "SUB info 1\r\nPUB $JS.API.STREAM.INFO.KV_worldcell-default info 0\r\n\r\n";
        let info: Value = serde_json::from_str(&servers[0].send(request, "{")?).unwrap();
        let current =
            info["cluster"]["replicas"].as_array()?.iter().filter(|it| it["current"] == true);
        let leader = info["cluster"]["leader"].as_str()?.strip_prefix("node-")?.parse().ok();
        leader.filter(|_| current.count() == 2)
    });
    servers.swap(0, leader);
    servers
}

fn is_suspended(cell: &Process) -> bool {
    let log = cell.log();
    log.rfind(": suspended") > log.rfind(": active")
}

/// Sends a signal to one node under a space with a cell on each, and gives the time for which some
/// cell was paused. The coordinator is on the first.
fn lose_node(number: usize, signal: &str) -> Duration {
    let mut space = Space::on(three_nodes(), 3);
    space.servers[number].process.signal(signal);
    let (lost_at, mut looked_at, mut pause) = (Instant::now(), Instant::now(), Duration::ZERO);
    wait_until("every cell to be active, past the time for a death", || {
        let is_paused = space.cells.iter().any(is_suspended);
        pause += std::mem::replace(&mut looked_at, Instant::now()).elapsed() * is_paused.into();
        !is_paused && lost_at.elapsed() > 3 * *LEASE
    });
    println!(
        "SIG{signal} to node {number}: cells paused for {pause:.1?}; the lease is {:?}",
        *LEASE
    );
    assert!(space.cells[number].metric("disconnections_total") >= 1.0);
    for _ in ["without the node", "and once it has woken, with all that it had been sent"] {
        space.wait_for_handoffs();
        space.wait_for_checkpoints();
        space.assert_each_entity_is_owned_once();
        assert_eq!((space.restored(), space.coordinator.metric("cells_died_total")), (0.0, 0.0));
        space.servers[number].process.signal("CONT");
    }
    space.cells.remove(number).kill();
    space.coordinator.wait_for_log("recovered");
    space.assert_each_entity_is_owned_once();
    assert!(space.restored() > 100.0);
    pause
}

fn a_frozen_leader_kills_no_cell() {
    lose_node(0, "STOP");
}

fn a_killed_leader_kills_no_cell() {
    lose_node(0, "KILL");
}

fn a_frozen_follower_pauses_no_cell() {
    assert_eq!(lose_node(1, "STOP"), Duration::ZERO);
}

/// Runs `work` on each connection at the same moment.
fn race<T: Send>(connections: &[Connection], work: impl Fn(&Connection) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(connections.len());
    let run = |connection| {
        start.wait();
        work(connection)
    };
    thread::scope(|scope| {
        let racers: Vec<_> = connections.iter().map(|it| scope.spawn(move || run(it))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    })
}

fn racers_get_different_ids_and_one_of_them_leads() {
    let servers = three_nodes();
    // No lease runs out here, so a second leader can only be a second winner.
    let open =
        |server| Connection::open(&settings(server).takeover_after(Duration::from_secs(600)));
    let connections: Vec<_> = servers.iter().cycle().take(9).map(|it| open(it).unwrap()).collect();
    for round in 0..10 {
        let mut ids = race(&connections, |it| Game::join(it).node.cell().id().0);
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(9 * round..9 * (round + 1)));

        let mut nodes = race(&connections, |it| coordinator_node(it).unwrap());
        let mut leaders = 0;
        wait_until("a leader", || {
            for node in &mut nodes {
                node.tick().unwrap();
                while let Some(notice) = node.poll_notice() {
                    leaders += usize::from(matches!(notice, Notice::Leading));
                }
            }
            leaders > 0
        });
        thread::sleep(Duration::from_millis(200));
        nodes.iter_mut().for_each(|node| node.tick().unwrap());
        assert_eq!(nodes.iter().filter(|node| node.coordinator().is_some()).count(), 1);
        // The leader steps down last, so that the next round starts with nobody in the lead.
        nodes.retain(|node| node.coordinator().is_some());
    }
}
