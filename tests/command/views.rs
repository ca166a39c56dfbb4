//! Clients that follow `--events` hold exactly what brute force says they should see.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use worldcell_sim::{Frame, Spawn, Trace, TraceOptions};

use crate::support::{Folder, dancers, list, number};

type Views<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// Every pair is tested on every tick.
#[derive(Default)]
struct BruteForce<'a> {
    positions: BTreeMap<&'a str, [f32; 2]>,
    views: Views<'a>,
}

impl<'a> BruteForce<'a> {
    fn tick(&mut self, trace: &'a Trace, frame: &Frame, radius: f32, hysteresis: f32) {
        let id = |index: u32| trace.id(index.into()).unwrap();
        for despawn in &frame.despawns {
            self.positions.remove(id(despawn.index));
        }
        let spawns = frame.spawns.iter().map(|spawn| (spawn.index, spawn.x, spawn.y));
        self.positions.extend(spawns.chain(frame.moves.iter()).map(|(i, x, y)| (id(i), [x, y])));

        let view = |(&witness, &[x0, y0]): (&&'a str, &[f32; 2])| {
            let sees = |&(&other, &[x, y]): &(&&str, &[f32; 2])| {
                let saw = self.views.get(witness).is_some_and(|view| view.contains(other));
                let reach = if saw { radius + hysteresis } else { radius };
                other != witness && (x - x0) * (x - x0) + (y - y0) * (y - y0) <= reach * reach
            };
            (witness, self.positions.iter().filter(sees).map(|(&other, _)| other).collect())
        };
        self.views = self.positions.iter().map(view).collect();
    }
}

fn follow<'a>(clients: &mut Views<'a>, record: &'a Value) {
    let ids = |key: &str| list(&record[key]).iter().map(|id| id.as_str().unwrap());
    let view = clients.entry(record["witness"].as_str().unwrap()).or_default();
    assert!(ids("leave").all(|id| view.remove(id)), "{record}");
    assert!(ids("update").all(|id| view.contains(id)), "{record}");
    assert!(ids("enter").all(|id| view.insert(id)), "{record}");
}

/// Replays with an ample budget. Returns the summary.
fn check(path: &Path, options: &TraceOptions, flags: &str, radius: f32) -> Value {
    let (folder, hysteresis) = (Folder::new(), radius / 8.0);
    std::fs::copy(path, folder.path("trace")).unwrap();
    let run = folder.run(&format!(
        "replay trace {flags} --radius {radius} --hysteresis {hysteresis} --budget 1000000"
    ));
    let trace = Trace::open(path, options).unwrap();
    let (mut frames, mut frame) = (trace.frames(Spawn::default(), 0), Frame::default());
    let (mut truth, mut clients, mut pairs) = (BruteForce::default(), Views::new(), 0);
    let mut records = run.records("view").peekable();
    for tick in 0..trace.ticks() {
        frames.fill(&mut frame);
        truth.tick(&trace, &frame, radius, hysteresis);
        while let Some(record) = records.next_if(|record| record["tick"] == tick) {
            follow(&mut clients, record);
        }
        for (witness, view) in &truth.views {
            assert_eq!(&*clients.entry(witness).or_default(), view, "{witness} on tick {tick}");
            pairs += view.len();
        }
    }
    assert_eq!(records.next(), None);
    let mean_pairs = pairs as f64 / trace.ticks() as f64;
    assert!((number(&run.summary["visible_pairs"]) - mean_pairs).abs() < 1e-6);
    run.summary.clone()
}

#[test]
fn views_equal_brute_force_from_one_cell_and_from_several() {
    let folder = Folder::with_trace(&dancers());
    for flags in ["", "--cells 2", "--cells 5 --balance-every 3"] {
        let summary = check(&folder.path("trace.csv"), &TraceOptions::new(), flags, 20.0);
        assert!(number(&summary["leaves"]) > 100.0);
    }
}

fn check_recording(name: &str, options: TraceOptions, flags: &str, counts: [u64; 2]) {
    let folder = std::env::var_os("WORLDCELL_TRACES").expect("WORLDCELL_TRACES is not set");
    let radius = if name.starts_with("football") { 20.0 } else { 1.5 };
    let summary = check(&PathBuf::from(folder).join(name), &options, flags, radius);
    assert_eq!([&summary["entities"], &summary["ticks"]], counts);
}

#[test]
#[ignore = "needs WORLDCELL_TRACES"]
fn the_bottleneck_recording_equals_brute_force_from_one_cell_and_from_six() {
    for flags in ["", "--cells 6"] {
        check_recording("juelich_bottleneck_ao300.txt", TraceOptions::new(), flags, [348, 959]);
    }
}

#[test]
#[ignore = "needs WORLDCELL_TRACES"]
fn the_campus_recording_equals_brute_force() {
    let options = TraceOptions::new().columns("1,2,3,4".parse().unwrap());
    check_recording("ucy_students001.txt", options, "--columns 1,2,3,4", [415, 444]);
}

#[test]
#[ignore = "needs WORLDCELL_TRACES"]
fn the_football_recording_equals_brute_force() {
    check_recording("football_real_barcelona.csv", TraceOptions::new(), "", [22, 289]);
}

#[test]
#[ignore = "needs WORLDCELL_TRACES"]
fn the_lone_player_recording_sees_nobody() {
    let options = TraceOptions::new().columns("3,2,4,5".parse().unwrap()).skip_bad_rows(true);
    let flags = "--columns 3,2,4,5 --skip-bad-rows";
    check_recording("fallout_nv_player103.csv", options, flags, [1, 6400]);
}
