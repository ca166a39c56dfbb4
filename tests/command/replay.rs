//! `replay`, on traces small enough to know the answer.

use serde_json::json;

use crate::support::{Folder, dancers, list, number};

const VISIT: &str =
    "0,me,0,0\n0,\"a \"\"b\"\"\",3,0\n1,\"a \"\"b\"\"\",4,0\n2,7.0,0,1\n3,7,0,1\n3,me,0,0";

#[test]
fn events_are_written_exactly_so() {
    let folder = Folder::with_trace(VISIT);
    let (events, summary) = folder.text("replay trace.csv --witnesses 1 --radius 10 --events -");
    let expected = [
        r#"{"kind":"view","tick":0,"witness":"me","leave":[],"enter":["a \"b\""],"update":[],"bytes":64}"#,
        r#"{"kind":"view","tick":1,"witness":"me","leave":[],"enter":[],"update":["a \"b\""],"bytes":24}"#,
        r#"{"kind":"view","tick":2,"witness":"me","leave":["a \"b\""],"enter":["7"],"update":[],"bytes":68}"#,
    ];
    assert_eq!(events.lines().collect::<Vec<_>>(), expected);
    assert!(
        summary.starts_with("trace.csv: 4 ticks at 10 Hz, 3 entities, 1 witness\n"),
        "{summary}"
    );
}

#[test]
fn the_summary_adds_up_the_events() {
    let sizes = "--update-bytes 10 --enter-bytes 100 --leave-bytes 1";
    let summary = Folder::with_trace(VISIT)
        .summary(&format!("replay trace.csv --witnesses 1 --radius 10 {sizes}"));
    let expected = json!({"ticks": 4, "entities": 3, "visible_pairs": 1.0, "enters": 2, "leaves": 1,
        "updates": 1, "packets": 3, "bytes": 211, "hysteresis": 1});
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&summary[key], value, "{key}");
    }
    assert_eq!(summary["bytes_per_client"]["mean"], 52.75);
    let [p50, p99, max] = ["p50", "p99", "max"].map(|key| number(&summary["tick_ms"][key]));
    assert!(0.0 < p50 && p50 <= p99 && p99 <= max);
}

#[test]
fn the_radius_comes_from_the_extent_and_is_printed() {
    let (summary, _) = Folder::with_trace("0,a,-1,0\n0,b,1.81,1").text("replay trace.csv");
    assert!(summary.contains("radius 0.7, hysteresis 0.07"), "{summary}");
}

#[test]
fn a_trace_without_extent_still_runs_on_several_cells() {
    for rows in ["0,a,5,5\n0,b,5,5", "0,a,1e7,0\n0,b,1e7,0"] {
        assert_eq!(Folder::with_trace(rows).summary("replay trace.csv --cells 4")["enters"], 2);
    }
}

#[test]
fn a_tight_budget_is_kept_and_shows_as_deferral_and_staleness() {
    let folder = Folder::with_trace(&dancers());
    let tight = folder.run("replay trace.csv --radius 60 --budget 100");
    assert!(tight.records("view").all(|record| number(&record["bytes"]) <= 100.0));
    let ample = folder.summary("replay trace.csv --radius 60 --budget 100000");
    assert!(number(&tight.summary["deferred"]) > 0.0 && ample["deferred"] == 0.0);
    assert_eq!(ample["clients"]["overall"]["position_error"]["max"], 0.0);

    let bands = list(&tight.summary["clients"]["by_distance"]);
    let [near, far] = [0, 3].map(|band| number(&bands[band]["staleness_ticks"]["mean"]));
    assert!(0.0 < near && near < far, "{near} {far}");
}

#[test]
fn the_curve_and_the_window_set_the_rate_of_updates() {
    let rows = (0..=100).map(|tick| format!("{tick},me,0,0\n{tick},far,100,{}\n", tick % 2));
    let folder = Folder::with_trace(&rows.collect::<String>());
    for (flags, expected) in
        [("", 100.0), ("--curve 1,50", 10.0), ("--curve 1,50 --window 25", 50.0)]
    {
        let summary =
            folder.summary(&format!("replay trace.csv --witnesses 1 --radius 100.1 {flags}"));
        assert!((number(&summary["updates"]) - expected).abs() <= 1.0, "{flags}: {summary}");
    }
}

#[test]
fn columns_steps_and_warnings_reach_the_reader_and_the_user() {
    let folder = Folder::new();
    folder.write("log", "a;0,0;1;1\na;oops;1;1\na;0,5;2;2\na;2,5;3;3\n");
    let (summary, warnings) = folder.text("replay log --columns 2,1,3,4 --step 1 --skip-bad-rows");
    assert!(summary.starts_with("log: 3 ticks"), "{summary}");
    assert!(warnings.starts_with("warning: skipped 1 bad row, the first at line 2, column 2"));
}

#[test]
fn the_order_of_rows_changes_nothing() {
    let reversed: String = dancers().lines().rev().flat_map(|row| [row, "\n"]).collect();
    let [a, b] = [dancers(), reversed]
        .map(|rows| Folder::with_trace(&rows).run("replay trace.csv --budget 200"));
    assert_eq!((&a.summary["digest"], &a.events), (&b.summary["digest"], &b.events));
}
