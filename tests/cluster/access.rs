//! Bad servers, bad messages and metrics.

use std::net::TcpListener;

use crate::server::Server;
use crate::space::Space;
use crate::support::{start, wait_for, wait_until};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    [
        crate::trials![needing [];
            a_server_that_hangs_up_and_a_bad_space_name_are_clear_errors,
        ],
        crate::trials![needing ["nats-server"];
            a_server_without_jetstream_is_named_as_the_cause,
            malformed_and_newer_messages_are_counted_and_dropped,
            each_process_serves_well_formed_metrics_on_loopback,
        ],
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn a_server_that_hangs_up_and_a_bad_space_name_are_clear_errors() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    for command in ["cell", "coordinator", "cluster", "census"] {
        let line = format!("{command} --nats nats://t0ken@{address}");
        assert!(start(&format!("{line} --space a.>")).error().contains("space name \"a.>\""));
        let mut process = start(&line);
        wait_for("it to give up", || {
            drop(listener.accept());
            process.ended()
        });
        let error = process.error();
        assert!(
            error.starts_with(&format!("error: cannot connect to NATS at {address}")),
            "{error}"
        );
        assert!(!error.contains("t0ken"), "{error}");
    }
}

fn a_server_without_jetstream_is_named_as_the_cause() {
    let server = Server::with_config("debug: false");
    assert!(start(&format!("cell --nats {}", server.url())).error().contains("--jetstream"));
}

fn malformed_and_newer_messages_are_counted_and_dropped() {
    let space = Space::start(1);
    for subject in ["cell.0", "coordinator", "topic.call"] {
        for payload in ["", "noise", "WCHM\x7f\0\0\0\0\0\0\0\0\0"] {
            let message =
                format!("PUB worldcell.default.{subject} {}\r\n{payload}\r\n", payload.len());
            space.servers[0].send(&message, "PONG");
        }
    }
    for process in [&space.cells[0], &space.coordinator] {
        wait_until("six refusals", || process.metric("refused_messages_total") == 6.0);
        wait_until("a warning", || process.log().contains("version 127"));
    }
    space.assert_each_entity_is_owned_once();
}

/// The names of release 0.1, which dashboards rely on.
const METRICS: &str = "tick_seconds_bucket tick_seconds_sum tick_seconds_count load load_bounds \
    active entities ghosts ghost_updates_sent_total handoffs_sent_total handoffs_received_total \
    handoffs_in_flight restored_total queued_bytes checkpoints_total checkpoint_bytes leading \
    reconciling recovering cells map_version cells_died_total entities_lost_total connected \
    disconnections_total sent_messages_total sent_bytes_total received_messages_total \
    received_bytes_total dropped_messages_total refused_messages_total store_failures_total";

fn each_process_serves_well_formed_metrics_on_loopback() {
    let space = Space::start(2);
    let pages = space.cells[0].metrics_page() + &space.coordinator.metrics_page();
    for name in METRICS.split_whitespace() {
        assert!(pages.contains(&format!("\nworldcell_{name}{{space=\"default\"")), "{name}");
    }
    let for_cells = ["entities", "ghosts", "handoffs_sent_total", "active"];
    for (process, names) in [(&space.cells[0], &for_cells[..]), (&space.coordinator, &["cells"])] {
        assert!(process.log().contains("metrics at http://127.0.0.1:"));
        for name in names.iter().chain(&["tick_seconds_sum", "load", "sent_bytes_total"]) {
            wait_until(name, || process.metric(name) > 0.0);
        }
        let page = process.metrics_page();
        assert!(page.contains("rect=\"interest\",edge=\"max_y\"} 500.0\n"), "{page}");
        assert!(page.contains(",le=\"1\""), "{page}");
        let mut families = Vec::new();
        for line in page.lines().filter(|line| !line.starts_with("# HELP ")) {
            match line.strip_prefix("# TYPE ").and_then(|rest| rest.split(' ').next()) {
                Some(family) if families.contains(&family) => panic!("{family} comes twice"),
                Some(family) => families.push(family),
                None => {
                    assert!(line.starts_with(families.last().unwrap()), "{line}");
                    line.split_once("} ").unwrap().1.parse::<f64>().unwrap();
                }
            }
        }
    }
}
