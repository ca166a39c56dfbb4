//! `worldcell cluster`.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::server::Server;
use crate::space::{Space, assert_owned_once};
use crate::support::{Process, SCENARIO, scenario, start, wait_until, worldcell};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    [
        crate::trials![needing ["nats-server"];
            it_starts_its_own_server_and_survives_the_kill_that_it_was_asked_for,
            it_fits_a_small_maximum_payload_and_leaves_the_server_as_it_was,
            it_leaves_a_running_space_alone_and_replaces_a_dead_one,
            an_interrupted_run_cleans_up,
        ],
        crate::trials![needing [];
            mistakes_are_named_before_anything_starts,
        ],
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn cluster(flags: &str) -> Process {
    start(&format!("cluster {} {flags} --events - --json", scenario()))
}

fn count(lines: &[Value], key: &str) -> u64 {
    lines.last().unwrap()[key].as_u64().unwrap()
}

fn it_starts_its_own_server_and_survives_the_kill_that_it_was_asked_for() {
    // The second has to start a cell to restore into, and kills on its very last tick.
    let runs = [(3, 10, 2), (1, 29, 1)].map(|(cells, tick, survivors)| {
        (cluster(&format!("--cells {cells} --ticks 30 --kill-cell-at {tick}")), survivors)
    });
    for (run, survivors) in runs {
        let lines = run.json_lines();
        assert_eq!(assert_owned_once(&lines), survivors);
        assert_eq!((count(&lines, "cells_died"), count(&lines, "last_tick")), (1, 29));
        assert!(count(&lines, "restored") > 100);
    }
}

fn it_fits_a_small_maximum_payload_and_leaves_the_server_as_it_was() {
    let server = Server::with_config("max_payload: 1024\njetstream {}");
    let lines = cluster(&format!("--cells 2 --ticks 15 --nats {}", server.url())).json_lines();
    assert_eq!(assert_owned_once(&lines), 2);
    assert!(count(&lines, "handoffs") > 0 && count(&lines, "ghost_updates_per_second") > 0);
    assert_eq!((count(&lines, "cells_died"), count(&lines, "restored")), (0, 0));
    assert!(!server.process.log().contains("maximum payload"));
    let census = Process::start(&mut worldcell(&format!("census --nats {}", server.url())));
    assert!(census.error().contains("does not exist"));
}

fn it_leaves_a_running_space_alone_and_replaces_a_dead_one() {
    let mut space = Space::start(1);
    let flags = format!("--cells 2 --ticks 3 --nats {}", space.servers[0].url());
    assert!(cluster(&flags).error().contains("is running"));
    assert_owned_once(&cluster(&format!("{flags} --space other")).json_lines());
    space.assert_each_entity_is_owned_once();
    space.cells.clear();
    space.coordinator.kill();
    assert_owned_once(&cluster(&flags).json_lines());
}

fn an_interrupted_run_cleans_up() {
    let (scratch, output) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let events = output.path().join("events");
    let mut command =
        worldcell(&format!("cluster {} --cells 2 --ticks 100000 --events", scenario()));
    let mut run = Process::start(command.arg(&events).env("TMPDIR", scratch.path()));
    wait_until("a first tick", || fs::metadata(&events).is_ok_and(|file| file.len() > 0));
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 1);
    run.signal("INT");
    assert_eq!(run.error(), "error: interrupted\n");
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
}

fn mistakes_are_named_before_anything_starts() {
    for (flags, words) in [
        ("--cells 2", "nats-server is not on the PATH"),
        ("--cells 257", "over the limit of 256"),
        ("--ticks 5 --kill-cell-at 9", "past the end"),
        ("--lease 100", "at least four ticks"),
        ("--ghost-distance 1", "ghost distance"),
        ("--entities 0", "entities"),
    ] {
        let mut command = worldcell(&format!("cluster {SCENARIO} {flags}"));
        let error = Process::start(command.env("PATH", "/nonexistent")).error();
        assert!(error.contains(words) && error.lines().count() == 1, "{flags}: {error}");
    }
    assert_eq!(Process::start(&mut worldcell("cell")).exit_code(), Some(2));
}
