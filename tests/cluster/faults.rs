//! Processes come, go and fail under a moving world, and every entity keeps exactly one owner.

use std::thread;

use tempfile::TempDir;

use crate::server::Server;
use crate::space::Space;
use crate::support::{LEASE, Process, command, scenario, wait_until, worldcell};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![needing ["nats-server"];
        a_cell_that_joins_takes_a_share,
        sigterm_drains_a_cell_before_it_exits,
        a_killed_cell_is_restored_from_its_checkpoint,
        a_cell_stopped_past_its_lease_never_acts_again,
        a_standby_takes_over_from_a_killed_coordinator_and_recovers_a_cell,
        a_killed_coordinator_can_restart_after_every_lease_has_run_out,
        a_stopped_coordinator_wakes_as_a_standby_and_takes_over_when_asked,
        a_broker_restart_costs_no_cell_its_life,
        a_broker_that_lost_its_data_is_filled_again,
        a_space_that_was_shut_down_comes_back_whole,
    ]
    .into_iter()
    .chain(crate::trials![needing ["nats-server", "cc", "ldd"];
        a_suspend_of_the_machine_ends_a_cells_lease_and_a_coordinators,
    ])
    .collect()
}

fn a_cell_that_joins_takes_a_share() {
    let mut space = Space::start(2);
    space.cells.push(space.node("cell"));
    wait_until("a third of the world", || space.cells[2].metric("entities") > 150.0);
    space.assert_each_entity_is_owned_once();
}

fn sigterm_drains_a_cell_before_it_exits() {
    let mut space = Space::start(2);
    let mut leaver = space.cells.remove(0);
    leaver.signal("TERM");
    assert_eq!(leaver.exit_code(), Some(0));
    assert!(leaver.log().ends_with("retired\n"));
    space.assert_each_entity_is_owned_once();
    assert_eq!((space.restored(), space.coordinator.metric("cells_died_total")), (0.0, 0.0));
}

fn a_killed_cell_is_restored_from_its_checkpoint() {
    let mut space = Space::start(3);
    space.cells.remove(1).kill();
    space.coordinator.wait_for_log("recovered");
    space.assert_each_entity_is_owned_once();
    assert!(space.restored() > 100.0);
    assert_eq!(space.coordinator.metric("cells_died_total"), 1.0);
}

fn a_cell_stopped_past_its_lease_never_acts_again() {
    let mut space = Space::start(3);
    let mut sleeper = space.cells.remove(0);
    sleeper.signal("STOP");
    space.coordinator.wait_for_log("recovered");
    let before = sleeper.log().len();
    sleeper.signal("CONT");
    let log = sleeper.error().split_off(before);
    assert!(log.contains("longer than its lease") && !log.contains("active"), "{log}");
    space.wait_for_handoffs();
    space.assert_each_entity_is_owned_once();
    assert!(space.restored() > 100.0);
}

fn a_suspend_of_the_machine_ends_a_cells_lease_and_a_coordinators() {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("suspend.so");
    let mut cc = command("cc");
    cc.args(["-shared", "-fPIC", "-Wall", "-Werror", "tests/cluster/suspend.c", "-o"]);
    assert_eq!(Process::start(cc.arg(&library)).exit_code(), Some(0));

    let mut server = Server::start();
    let mut nodes = [format!("coordinator {}", scenario()), "cell".into()].map(|line| {
        let mut command = worldcell(&format!("{line} --nats {} --metrics 0", server.url()));
        Process::start(command.env("LD_PRELOAD", &library))
    });
    wait_until("a lease", || nodes[1].metric("active") == 1.0);
    nodes.iter_mut().for_each(|node| node.signal("STOP"));
    // So that nothing but their own clocks can tell them.
    server.process.kill();
    thread::sleep(*LEASE + *LEASE / 4);
    for (node, name) in nodes.iter_mut().zip(["leading", "active"]) {
        node.signal("CONT");
        // One tick may have begun before the suspend.
        node.wait_for_more("tick_seconds_count", 2.0);
        assert_eq!(node.metric(name), 0.0, "{name}");
        assert!(node.log().contains("a suspend was hidden"));
    }
}

fn a_standby_takes_over_from_a_killed_coordinator_and_recovers_a_cell() {
    let mut space = Space::start(3);
    let standby = space.node("coordinator");
    standby.wait_for_log("standing by");
    std::mem::replace(&mut space.coordinator, standby).kill();
    space.coordinator.wait_for_log("leading");
    // Until the cells have greeted it, it could not name the spawns that die with one of them.
    let reconciled = r#"reconciling{space="default",role="coordinator"} 0"#;
    wait_until("it to reconcile", || space.coordinator.metrics_page().contains(reconciled));
    space.cells.remove(2).kill();
    space.coordinator.wait_for_log("recovered");
    space.wait_for_handoffs();
    space.assert_each_entity_is_owned_once();
}

fn a_killed_coordinator_can_restart_after_every_lease_has_run_out() {
    let mut space = Space::start(2);
    space.coordinator.kill();
    space.cells.iter().for_each(|cell| cell.wait_for_log("suspended"));
    space.coordinator = space.node("coordinator");
    space.wait_for_handoffs();
    space.assert_each_entity_is_owned_once();
    assert_eq!(space.restored(), 0.0);
}

fn a_stopped_coordinator_wakes_as_a_standby_and_takes_over_when_asked() {
    let mut space = Space::start(2);
    let mut successor = space.node("coordinator");
    space.coordinator.signal("STOP");
    successor.wait_for_log("leading");
    space.coordinator.signal("CONT");
    space.coordinator.wait_for_log("standing by");
    successor.signal("TERM");
    assert_eq!(successor.exit_code(), Some(0));
    wait_until("the first to lead again", || space.coordinator.metric("leading") == 1.0);
    space.wait_for_handoffs();
    space.assert_each_entity_is_owned_once();
}

fn a_broker_restart_costs_no_cell_its_life() {
    let mut space = Space::start(3);
    space.servers[0].process.kill();
    space.cells.iter().for_each(|cell| cell.wait_for_log("suspended"));
    space.servers[0].restart();
    space.wait_for_handoffs();
    space.assert_each_entity_is_owned_once();
    assert_eq!((space.restored(), space.coordinator.metric("cells_died_total")), (0.0, 0.0));
}

fn a_broker_that_lost_its_data_is_filled_again() {
    let mut space = Space::start(2);
    space.servers[0].process.kill();
    space.servers[0].lose_data();
    space.servers[0].restart();
    // One that was stored before the loss may be counted after it.
    space.cells.iter().for_each(|cell| cell.wait_for_more("checkpoints_total", 2.0));
    space.wait_for_handoffs();
    space.cells.remove(0).kill();
    space.coordinator.wait_for_log("recovered");
    space.cells.push(space.node("cell"));
    space.cells[1].wait_for_log("cell 2: active");
    space.assert_each_entity_is_owned_once();
    assert!(space.restored() > 100.0);
}

fn a_space_that_was_shut_down_comes_back_whole() {
    let mut space = Space::start(1);
    for process in [&mut space.cells[0], &mut space.coordinator] {
        process.signal("TERM");
        assert_eq!(process.exit_code(), Some(0));
    }
    (space.cells[0], space.coordinator) = (space.node("cell"), space.node("coordinator"));
    space.coordinator.wait_for_log("recovered: 600 entities restored, 0 lost");
    space.assert_each_entity_is_owned_once();
}
