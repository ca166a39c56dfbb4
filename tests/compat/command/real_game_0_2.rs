//! Heights, cones, version 2 scenarios and replication in the command, as release 0.2 offers them.

use serde_json::{Value, json};

use crate::run::{Run, assert_has, assert_holds, worldcell};

#[test]
fn a_trace_has_heights_and_facings() {
    let run = Run::of(
        "replay ../0.2/trace.csv --witnesses 1 --radius 20 --height up --height-scale 10 \
         --facing yaw --cone 10,100",
    );
    assert_holds(&run.summary, json!({"trace": {"height": "up", "facing": "yaw"}}));
    let views = run.events_of("view");
    assert_holds(views[0], json!({"tick": 0, "enter": ["ahead"]}));
    assert_holds(views[1], json!({"tick": 1, "leave": ["ahead"], "enter": ["aside"]}));
}

#[test]
fn a_version_2_scenario_runs() {
    let run = Run::of("simulate ../0.2/scenario.toml");
    assert_holds(&run.summary, json!({"witnesses": 4, "link": {"loss": 0.1, "latency_ticks": 1}}));
    assert!(run.summary["events"].as_u64().unwrap() > 0);
    assert!(run.events_of("view").iter().any(|view| view["events"][0] == 1));
}

#[test]
fn datagrams_are_counted_and_captured() {
    let line = "replay ../0.2/trace.csv --radius 100 --replicate 0.5 --extrapolate 9 --loss 0";
    let wanted = json!({"precision": 0.5, "extrapolation_ticks": 9, "heights": false});
    assert_holds(&Run::of(line).summary["replication"], wanted);
    let captured = worldcell(line).args(["--capture", "-"]).output().unwrap().stdout;
    let first = captured.split(|&byte| byte == b'\n').next().unwrap();
    let first: Value = serde_json::from_slice(first).unwrap();
    assert_holds(&first, json!({"kind": "datagram", "tick": 0, "lost": false}));
    assert_has(&first, "witness key bytes base64");
}
