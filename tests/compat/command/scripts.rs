//! `simulate` and `replay`: every flag, and every key that they write.

use std::fs;

use serde_json::json;

use crate::run::{Run, assert_has, assert_holds, worldcell};

#[test]
fn a_trace_replays_into_views() {
    let run = Run::of(
        "replay trace.csv --witnesses 1 --radius 10 --hysteresis 1 --curve 1,2 --window 4 \
         --budget 500 --update-bytes 10 --enter-bytes 100 --leave-bytes 1 --tick-rate 20 \
         --threads 2 --simd portable",
    );
    let view = |tick, leave: &[&str], enter: &[&str], update: &[&str], bytes| {
        json!({"kind": "view", "tick": tick, "witness": "ann", "leave": leave, "enter": enter,
            "update": update, "bytes": bytes})
    };
    let views = [
        view(0, &[], &["7"], &[], 100),
        view(1, &[], &["bo"], &["7"], 110),
        view(2, &["7"], &[], &["bo"], 11),
    ];
    assert_holds(&json!(run.events_of("view")), json!(views));
    assert_holds(
        &run.summary,
        json!({"version": 1, "ticks": 4, "warmup": 0, "entities": 3, "witnesses": 1,
            "visible_pairs": 1.25, "tick_rate": 20, "radius": 10, "hysteresis": 1, "budget": 500,
            "simd": "portable", "threads": 2, "enters": 2, "leaves": 1, "updates": 2, "packets": 3,
            "bytes": 221, "deferred": 0, "budget_bound": 0, "warnings": [],
            "peak_entities": 3, "trace": {"warnings": []}}),
    );
    assert_has(
        &run.summary,
        "name digest trace/columns trace/extent tick_ms/mean tick_ms/p50 tick_ms/p99 tick_ms/max \
         phase_ms/input phase_ms/first_half phase_ms/second_half bytes_per_client/p99 \
         clients/measured clients/overall/samples clients/overall/staleness_ticks/p99 \
         clients/overall/position_error/mean clients/by_distance/0/from clients/by_distance/0/to",
    );
}

#[test]
fn flags_say_how_to_read_a_trace() {
    let run = Run::of("replay trace.csv --columns frame,2,3,4 --step 2 --skip-bad-rows");
    assert_holds(&run.summary, json!({"ticks": 2, "entities": 3}));
}

#[test]
fn a_lossy_link_marks_each_view() {
    let run = Run::of("replay trace.csv --radius 10 --loss 1 --latency 1");
    let views = run.events_of("view");
    assert!(!views.is_empty() && views.iter().all(|view| view["lost"] == true));
    let link = json!({"loss": 1, "latency_ticks": 1, "packets_lost": views.len()});
    assert_holds(&run.summary["link"], link);
}

#[test]
fn chunks_are_requested_round_each_witness() {
    let run = Run::of(
        "replay trace.csv --witnesses 1 --chunk-size 8 --load-radius 0 --unload-radius 1 \
         --prefetch-radius 0 --unload-delay 100 --max-loads 3 --max-unloads 2",
    );
    let requests = json!([{"tick": 0, "cell": 0, "load": [[0, 0]], "unload": []}]);
    assert_holds(&json!(run.events_of("chunks")), requests);
    assert_holds(&run.summary["chunks"], json!({"size": 8, "loads": 1, "unloads": 0}));
    assert_has(&run.summary["chunks"], "peak_loaded peak_queued");
}

#[test]
fn cells_are_written_on_every_tick() {
    let run = Run::of(
        "replay trace.csv --radius 10 --cells 2 --bounds -50,-50,46,50 --balance-every 4 \
         --entity-load 0.25 --ghost-distance 20 --hold-cells",
    );
    let records = run.events_of("cells");
    let cells = json!([{"id": 0, "rect": [-50, -50, -2, 50], "entities": 1, "load": 0.25},
        {"id": 1, "rect": [-2, -50, 46, 50], "entities": 2, "load": 0.5}]);
    assert_holds(records[1], json!({"tick": 1, "cells": cells, "decisions": []}));
    assert_has(&records[3]["cells"][0], "ghosts interest loaded");
    assert_holds(&records[3]["decisions"], json!([{"split": 0, "axis": "x", "from": -2}]));
    assert_has(
        &records[3]["decisions"][0],
        "to grows objective entity_limit chunk_limit constraint constrained_by offload explanation",
    );
    assert_holds(&run.summary, json!({"cells": 2, "ghost_distance": 20, "entity_load": 0.25}));
    assert_has(&run.summary, "handoffs ghosts peak_load busiest_load mean_load");
}

#[test]
fn a_scenario_file_runs_as_written() {
    let run = Run::of("simulate scenario.toml");
    assert_holds(
        &run.summary,
        json!({"name": "siege", "ticks": 12, "warmup": 2, "tick_rate": 20, "entities": 250,
            "witnesses": 10, "radius": 60, "hysteresis": 4, "budget": 900, "cells": 2,
            "ghost_distance": 90, "chunks": {"size": 100}}),
    );
    assert!(run.events_of("cells").len() == 14 && !run.events_of("view").is_empty());
}

#[test]
fn built_in_scenarios_give_one_digest_on_any_threads() {
    for name in ["", "open-world", "crowd", "sparse", "towns", "hot-spot"] {
        let line = format!("simulate {name} --entities 200 --ticks 3 --warmup 1 --seed 9");
        let [first, second] = ["--threads 1 --simd portable", "--threads 3 --simd auto"]
            .map(|flags| Run::of(&format!("{line} {flags}")).summary);
        assert!(first["digest"].is_string() && first["entities"].as_u64() >= Some(200));
        assert_holds(&second, json!({"ticks": 3, "warmup": 1, "digest": first["digest"]}));
    }
}

#[test]
fn a_report_is_one_page() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("run.html");
    assert!(worldcell("replay trace.csv --report").arg(&page).output().unwrap().status.success());
    assert!(fs::read_to_string(page).unwrap().contains("</html>"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn the_exit_status_tells_an_error_from_bad_usage() {
    let status = |line| worldcell(line).output().unwrap().status.code();
    assert_eq!(status("replay absent.csv"), Some(1));
    assert_eq!(status("simulate --ticks many"), Some(2));
}

/// `--help` is read last, so a flag that has gone is bad usage, and nothing connects.
#[test]
fn the_cluster_commands_take_their_flags() {
    let access = "--nats nats://127.0.0.1:1 --space isle --creds a --nkey b --tls-ca c \
                  --tls-cert d --tls-key e --replicas 3";
    let world = "towns --cells 2 --entities 9 --ticks 9 --warmup 1 --seed 1 --tick-rate 5 \
                 --radius 9 --chunk-size 9 --lease 900 --checkpoint-every 900";
    let status = |line: &str| worldcell(&format!("{line} --help")).output().unwrap().status.code();
    for line in [
        format!("cluster {world} {access} --kill-cell-at 5 --threads 2 --events f --json"),
        format!("coordinator {world} {access} --metrics 0"),
        format!("coordinator {access} --bare --bounds -9,-9,9,9 --ghost-distance 9"),
        format!("cell {access} --threads 2 --drain-timeout 900 --metrics 127.0.0.1:0"),
        format!("census {access} --events f --json"),
    ] {
        assert_eq!(status(&line), Some(0), "{line}");
    }
    assert_eq!(status("cell --no-such-flag"), Some(2));
}
