//! `simulate`, and what holds for any run.

use std::collections::BTreeSet;

use worldcell_sim::Scenario;

use crate::support::{Folder, number};

const SMALL: &str = "simulate towns --entities 2000 --ticks 12 --warmup 0";

#[test]
fn the_default_world_uses_interest_streaming_and_balancing_together() {
    let folder = Folder::new();
    let summary = folder.summary("simulate --entities 2000 --ticks 20");
    for figure in [&summary["updates"], &summary["chunks"]["loads"], &summary["handoffs"]] {
        assert!(number(figure) > 0.0, "{summary}");
    }
    let (text, warnings) = folder.text("simulate --entities 4000 --ticks 3");
    for part in ["bytes a client", "deferred", "staleness", "in a sample of", "Streaming", "cells"]
    {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert_eq!(warnings, "");
}

#[test]
fn every_built_in_scenario_runs() {
    for name in Scenario::names() {
        let summary =
            Folder::new().summary(&format!("simulate {name} --entities 300 --ticks 2 --warmup 1"));
        assert_eq!((&summary["name"], &summary["ticks"]), (&name.into(), &2.into()));
    }
}

#[test]
fn the_digest_is_the_same_on_any_threads_and_simd() {
    let folder = Folder::new();
    for features in
        ["", "--chunk-size 64 --loss 0.2 --latency 1", "--cells 3 --hold-cells --loss 0.1"]
    {
        let digest = |(threads, simd): (u32, &str)| {
            let summary =
                folder.summary(&format!("{SMALL} {features} --threads {threads} --simd {simd}"));
            assert!(summary["threads"] == threads && (simd == "auto" || summary["simd"] == simd));
            summary["digest"].to_string()
        };
        let engines =
            [1, 2, 5].into_iter().flat_map(|threads| [(threads, "auto"), (threads, "portable")]);
        assert_eq!(engines.map(digest).collect::<BTreeSet<_>>().len(), 1, "{features}");
    }
}

#[test]
fn the_digest_follows_every_kind_of_output() {
    let changes = [
        "",
        "--seed 2",
        "--budget 1100",
        "--radius 90",
        "--chunk-size 64",
        "--chunk-size 65",
        "--cells 2",
        "--cells 2 --balance-every 5",
        "--loss 0.5",
        "--witnesses 199",
    ];
    let digests = changes
        .map(|flags| Folder::new().summary(&format!("{SMALL} {flags}"))["digest"].to_string());
    assert_eq!(BTreeSet::from(digests).len(), changes.len());
}

#[test]
fn warm_up_is_in_the_events_and_the_digest_but_not_in_the_figures() {
    let folder = Folder::new();
    let (whole, warmed) = (folder.run(SMALL), folder.run(&format!("{SMALL} --warmup 5 --ticks 7")));
    assert_eq!(
        (&whole.events, &whole.summary["digest"]),
        (&warmed.events, &warmed.summary["digest"])
    );
    let measured = whole.records("view").filter(|record| number(&record["tick"]) >= 5.0);
    assert_eq!(
        measured.map(|record| number(&record["bytes"])).sum::<f64>(),
        warmed.summary["bytes"]
    );
    assert_eq!(warmed.summary["ticks"], 7);
}

#[test]
fn a_scenario_file_runs_and_flags_override_it() {
    let folder = Folder::new();
    folder.write("world.toml", "version = 1\nticks = 3\nbounds = [0, 0, 9, 9]\n[[groups]]\nentities = 5\nradius = 0\nbudget = 0\n");
    assert_eq!(folder.summary("simulate world.toml")["enters"], 0);
    assert_eq!(folder.summary("simulate world.toml --radius 20 --budget 999")["enters"], 20);
    assert_eq!(folder.summary("simulate world.toml --ticks 0")["visible_pairs"], 0.0);
}
