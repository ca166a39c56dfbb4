//! The streaming flags.

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, list, number};

/// The ticks on which chunks were asked to `"load"` or `"unload"`, once for each chunk.
fn ticks_of(run: &Outcome, request: &str) -> Vec<f64> {
    let each_chunk = |record: &Value| vec![number(&record["tick"]); list(&record[request]).len()];
    run.records("chunks").flat_map(each_chunk).collect()
}

#[test]
fn one_anchor_starts_its_25_chunks_over_13_ticks() {
    let run =
        Folder::with_trace("0,a,5,-5\n20,a,5,-5").run("replay trace.csv --step 1 --chunk-size 10");
    assert_eq!(ticks_of(&run, "load"), (0..25).map(|load| f64::from(load / 2)).collect::<Vec<_>>());
    assert_eq!(run.events[0]["load"][0], json!([0, -1]));
    assert_eq!(run.summary["chunks"]["peak_loaded"], 25);
}

#[test]
fn the_unload_delay_runs_on_the_engines_clock() {
    let folder = Folder::with_trace("0,a,5,5\n3,a,105,5\n40,a,105,5");
    let one_chunk =
        "--step 1 --chunk-size 10 --load-radius 0 --unload-radius 0 --prefetch-radius 0";
    let cases =
        [("", 33), ("--unload-delay 500", 8), ("--tick-rate 3", 12), ("--tick-rate 0.01", 4)];
    for (flags, tick) in cases {
        let run = folder.run(&format!("replay trace.csv {one_chunk} {flags}"));
        let unload =
            json!({"kind": "chunks", "tick": tick, "cell": 0, "load": [], "unload": [[0, 0]]});
        assert_eq!(run.events[2..], [unload], "{flags}");
    }
}

#[test]
fn requests_a_tick_are_capped_and_only_witnesses_are_anchors() {
    let folder = Folder::with_trace("0,a,5,5\n0,b,500,500\n3,a,5,5\n9,b,500,500");
    let flags = "--witnesses 1 --load-radius 1 --max-loads 5 --max-unloads 4 --unload-delay 0";
    let run = folder.run(&format!("replay trace.csv --step 1 --chunk-size 10 {flags}"));
    assert_eq!(ticks_of(&run, "load"), [0., 0., 0., 0., 0., 1., 1., 1., 1.]);
    assert_eq!(ticks_of(&run, "unload"), [4., 4., 4., 4., 5., 5., 5., 5., 6.]);
}

#[test]
fn a_moving_anchor_prefetches_ahead() {
    let rows: String = (0..5).map(|tick| format!("{tick},a,{},50\n", 10 + 2 * tick)).collect();
    let flags = "--chunk-size 100 --load-radius 0 --prefetch-radius 2";
    let run = Folder::with_trace(&rows).run(&format!("replay trace.csv {flags}"));
    let loads: Vec<&Value> =
        run.records("chunks").flat_map(|record| list(&record["load"])).collect();
    assert_eq!(json!(loads), json!([[0, 0], [1, 0], [2, 0]]));
}

#[test]
fn the_chunks_behind_a_flyer_level_off_and_a_low_rate_gets_a_warning() {
    let rows: String = (0..3000).map(|tick| format!("{tick},a,0,{}\n", 3 * tick)).collect();
    let folder = Folder::with_trace(&rows);
    let fly = |flags: &str| folder.summary(&format!("replay trace.csv --chunk-size 10 {flags}"));
    let [half, whole] = ["--ticks 1500", ""].map(fly);
    assert_eq!(whole["warnings"], json!([]));
    let [half, whole] = [half, whole].map(|run| number(&run["chunks"]["peak_loaded"]));
    assert!(whole <= half * 1.05 && whole < 300.0, "{half}, then {whole}");

    let capped = fly("--max-unloads 1");
    assert!(number(&capped["chunks"]["unload_backlog"]) > 1000.0);
    assert!(capped["warnings"][0].as_str().unwrap().contains("--max-unloads"));
    assert_eq!(fly("--max-unloads 3")["warnings"], json!([]));
}

#[test]
fn a_load_queue_that_keeps_growing_gets_a_warning() {
    let row = |id: u32| format!("{id},p{id},{0},0\n40,p{id},{0},0\n", 100 * id);
    let folder = Folder::with_trace(&(0..40).map(row).collect::<String>());
    let (_, warnings) = folder.text("replay trace.csv --chunk-size 10");
    assert!(warnings.contains("raise --max-loads"), "{warnings}");
    let (_, warnings) = folder.text("replay trace.csv --chunk-size 10 --max-loads 25");
    assert!(!warnings.contains("--max-loads"), "{warnings}");
}
