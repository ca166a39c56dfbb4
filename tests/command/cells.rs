//! `--cells` and its flags.

use serde_json::{Value, json};

use crate::support::{Folder, list, number};

/// 200 still entities left of x = 0 and 100 right of it, for this many ticks.
fn lopsided(ticks: u32) -> Folder {
    let places = (-200..=100).filter(|&place| place != 0);
    let rows = places.map(|id| format!("0,{id},{x},0\n{},{id},{x},0\n", ticks - 1, x = 10 * id));
    Folder::with_trace(&rows.collect::<String>())
}

const TWO_CELLS: &str = "replay trace.csv --step 1 --witnesses 0 --radius 100 --cells 2 \
    --bounds -4000,-4000,4000,4000";

fn each(record: &Value, key: &str) -> Vec<f64> {
    list(&record["cells"]).iter().map(|cell| number(&cell[key])).collect()
}

#[test]
fn cells_start_equal_and_balance_on_the_ticks_asked_for() {
    let run = lopsided(6).run(&format!("{TWO_CELLS} --balance-every 3 --entity-load 0.003"));
    let balanced = run.events.iter().map(|record| !list(&record["decisions"]).is_empty());
    assert_eq!(balanced.collect::<Vec<_>>(), [false, false, true, false, false, true]);
    let (before, after) = (&run.events[1], &run.events[2]);
    assert_eq!(before["cells"][0]["rect"], json!([-4000, -4000, 0, 4000]));
    assert_eq!(
        (each(before, "entities"), each(before, "load")),
        (vec![200., 100.], vec![0.6, 0.3])
    );

    let [lower, upper] = each(after, "entities")[..] else { panic!("{after}") };
    assert!((lower - 150.0).abs() <= 3.0 && lower + upper == 300.0, "{after}");
    assert_eq!(after["decisions"][0]["to"], after["cells"][0]["rect"][2]);
    assert_eq!(after["decisions"][0]["grows"], "upper");
    assert_eq!(number(&run.summary["handoffs"]), 200.0 - lower);
}

#[test]
fn the_default_load_makes_the_mean_cell_half_busy() {
    assert!((number(&lopsided(2).summary(TWO_CELLS)["mean_load"]) - 0.5).abs() < 1e-6);
}

#[test]
fn a_longer_ghost_distance_makes_more_ghosts() {
    let ghosts = |distance| {
        let flags = format!("--balance-every 99 --ghost-distance {distance}");
        lopsided(2).summary(&format!("{TWO_CELLS} {flags}"))["ghosts"].clone()
    };
    assert_eq!([ghosts(205), ghosts(505)], [40.0, 100.0]);
}

#[test]
fn held_cells_load_ahead_and_splits_wait_for_them() {
    let flags = "--hold-cells --chunk-size 250 --max-loads 16 --entity-load 0.003";
    let run = lopsided(120).run(&format!("{TWO_CELLS} {flags}"));
    let decisions = || run.records("cells").flat_map(|record| list(&record["decisions"]));
    assert!(decisions().any(|decision| decision["to"] == 0 && !decision["constraint"].is_null()));
    for moved in decisions().filter(|decision| decision["from"] != decision["to"]) {
        assert!(moved["chunk_limit"].as_f64().is_none_or(|limit| number(&moved["to"]) >= limit));
    }
    let end = each(run.records("cells").last().unwrap(), "entities");
    assert!((end[0] - 150.0).abs() <= 8.0, "{end:?}");
}

#[test]
fn one_held_cell_loads_its_bounds_and_writes_no_cell_records() {
    let flags = "--witnesses 0 --hold-cells --chunk-size 10 --bounds 1,1,29,19";
    let run =
        Folder::with_trace("0,a,5,5\n9,a,5,5").run(&format!("replay trace.csv --step 1 {flags}"));
    assert_eq!((&run.summary["chunks"]["loads"], run.records("cells").count()), (&json!(6), 0));
}

#[test]
fn the_hot_spot_is_balanced_in_three_rounds() {
    let summary = Folder::new().summary("simulate hot-spot --cells 4 --ticks 3");
    assert_eq!(summary["entities"], 4000);
    let start = number(&summary["starting_load"]);
    assert!(start > 2.0 * number(&summary["mean_load"]) && summary["peak_load"] == start);
    assert!(number(&summary["busiest_load"]) <= 1.1 * number(&summary["mean_load"]), "{summary}");
}

#[test]
fn cells_are_reshaped_across_a_road_unless_that_is_turned_off() {
    let road = "simulate road --cells 4 --ticks 3 --witnesses 0";
    let [run, fixed] = ["", "--no-reshape"].map(|it| Folder::new().run(&format!("{road} {it}")));
    assert_eq!([&run.summary["reshapes"], &fixed.summary["reshapes"]], [1, 0]);
    assert!(number(&run.summary["ghosts"]) * 4.0 < number(&fixed.summary["ghosts"]));
    let reshape = &run.events[0]["reshape"];
    assert_eq!((&reshape["cells"], &reshape["held_by"]), (&json!(4), &Value::Null));
    assert!(reshape["explanation"].as_str().unwrap().contains("are reshaped"), "{reshape}");
    assert!(fixed.events.iter().all(|record| record.get("reshape").is_none()));
}
