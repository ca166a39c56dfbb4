//! `--loss` and `--latency`.

use std::collections::BTreeSet;

use crate::support::{Folder, dancers, list, number};

#[test]
fn records_say_lost_only_with_the_flag_and_at_about_its_rate() {
    let folder = Folder::with_trace(&dancers());
    assert!(
        folder.run("replay trace.csv --latency 2").events.iter().all(|r| r.get("lost").is_none())
    );
    for (loss, tolerance) in [(0.0, 0.0), (0.3, 0.04), (1.0, 0.0)] {
        let run = folder.run(&format!("replay trace.csv --loss {loss}"));
        let lost = run.events.iter().filter(|record| record["lost"].as_bool().unwrap()).count();
        assert!((lost as f64 / run.events.len() as f64 - loss).abs() <= tolerance, "{lost}");
        assert_eq!(run.summary["link"]["packets_lost"], lost);
    }
}

#[test]
fn latency_shows_as_staleness_and_position_error() {
    let rows = (0..30).map(|tick| format!("{tick},me,0,0\n{tick},it,{},0\n", 2 * tick));
    let folder = Folder::with_trace(&rows.collect::<String>());
    let summary =
        folder.summary("replay trace.csv --witnesses 1 --radius 100 --latency 3 --warmup 15");
    let overall = &summary["clients"]["overall"];
    assert_eq!(overall["staleness_ticks"]["mean"], 3.0);
    assert!((number(&overall["position_error"]["mean"]) - 6.0).abs() < 1e-3);
}

#[test]
fn clients_converge_once_the_world_is_still() {
    let last_rows: String =
        (0..40).map(|id| format!("60,d{id},{id},0\n200,d{id},{id},0\n")).collect();
    let folder = Folder::with_trace(&(dancers() + &last_rows));
    for cells in [1, 4] {
        let flags = format!("--cells {cells} --radius 9.5 --hysteresis 0 --loss 0.3 --latency 2");
        let run = folder.run(&format!("replay trace.csv --step 1 --warmup 190 {flags}"));
        let overall = &run.summary["clients"]["overall"];
        assert_eq!(number(&overall["samples"]), 11.0 * number(&run.summary["visible_pairs"]));
        assert_eq!(overall["position_error"]["max"], 0.0);

        let mut view = BTreeSet::new();
        for record in run.records("view").filter(|r| r["witness"] == "d0" && r["lost"] == false) {
            view.retain(|id: &&str| !list(&record["leave"]).contains(&(*id).into()));
            view.extend(list(&record["enter"]).iter().map(|id| id.as_str().unwrap()));
        }
        assert_eq!(Vec::from_iter(view), ["d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8", "d9"]);
    }
}

#[test]
fn answers_that_outlast_the_timeout_still_count() {
    let rows = (0..400).map(|tick| format!("{tick},me,0,0\n{tick},it,{},0\n", 1 + tick % 3));
    let folder = Folder::with_trace(&rows.collect::<String>());
    let summary = folder.summary("replay trace.csv --radius 5 --witnesses 1 --latency 65");
    assert!(number(&summary["enters"]) <= 2.0 && number(&summary["updates"]) > 260.0, "{summary}");
}

#[test]
fn leaves_do_not_hold_back_the_first_enter_after_a_teleport() {
    let crowd = (0..100).map(|id| format!("0,c{id},1,1\n140,c{id},1,1\n")).collect::<String>();
    let rows = "0,me,0,0\n120,me,900,0\n140,me,900,0\n0,host,901,0\n140,host,901,0\n";
    let folder = Folder::with_trace(&format!("{rows}{crowd}"));
    let run = folder.run("replay trace.csv --step 1 --witnesses 1 --radius 50 --budget 64");
    let entered = run.records("view").find(|it| list(&it["enter"]).contains(&"host".into()));
    assert!((120.0..=121.0).contains(&number(&entered.unwrap()["tick"])));
    assert!(number(&run.summary["leaves"]) == 100.0);
}

#[test]
fn cells_forward_late_answers_so_handoffs_cost_no_enters() {
    let folder = Folder::with_trace(&dancers());
    let [one, four] = [1, 4].map(|cells| {
        folder.summary(&format!("replay trace.csv --radius 20 --latency 2 --cells {cells}"))
    });
    assert!(number(&four["handoffs"]) > 50.0);
    assert!(number(&four["enters"]) <= 1.02 * number(&one["enters"]), "{one}\n{four}");
}
