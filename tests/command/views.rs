//! Clients that follow `--events` hold exactly what brute force says they should see.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use worldcell_sim::{Frame, Spawn, Trace, TraceOptions, View};

use crate::support::{Folder, dancers, list, number};

type Views<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// What every witness sees by.
#[derive(Clone, Copy)]
struct Sight {
    radius: f32,
    height_scale: f32,
    /// The full angle in degrees, and the range.
    cone: Option<[f32; 2]>,
}

#[derive(Clone, Copy)]
struct Pose {
    at: [f32; 3],
    facing: [f32; 2],
}

impl Sight {
    fn flat(radius: f32) -> Self {
        Self { radius, height_scale: 1.0, cone: None }
    }

    fn hysteresis(self) -> f32 {
        self.radius / 8.0
    }

    fn sees(self, from: Pose, to: Pose, saw: bool) -> bool {
        let offset @ [dx, dy, dz] = [0, 1, 2].map(|axis| to.at[axis] - from.at[axis]);
        let squared = dx * dx + dy * dy + (self.height_scale * dz).powi(2);
        let (more_reach, more_degrees) = if saw { (self.hysteresis(), 5.0) } else { (0.0, 0.0) };
        let reaches = |radius: f32| squared <= (radius + more_reach).powi(2);
        let ([dx, dy, dz], [ux, uy]) = (offset.map(f64::from), from.facing.map(f64::from));
        let degrees_off = (dx * uy - dy * ux).hypot(dz).atan2(dx * ux + dy * uy).to_degrees();
        let in_cone = |[degrees, range]: [f32; 2]| {
            reaches(range) && degrees_off <= f64::from(degrees) / 2.0 + more_degrees
        };
        reaches(self.radius) || self.cone.is_some_and(in_cone)
    }
}

/// Every pair is tested on every tick.
#[derive(Default)]
struct BruteForce<'a> {
    poses: BTreeMap<&'a str, Pose>,
    views: Views<'a>,
}

impl<'a> BruteForce<'a> {
    fn tick(&mut self, trace: &'a Trace, frame: &Frame, sight: Sight) {
        let (id, poses) = (|index: u32| trace.id(index.into()).unwrap(), &mut self.poses);
        frame.despawns.iter().for_each(|despawn| _ = poses.remove(id(despawn.index)));
        for &Spawn { index, x, y, z, facing, .. } in &frame.spawns {
            poses.insert(id(index), Pose { at: [x, y, z], facing });
        }
        for (index, x, y) in frame.moves.iter() {
            poses.get_mut(id(index)).unwrap().at[..2].copy_from_slice(&[x, y]);
        }
        frame.heights.iter().for_each(|&(index, z)| poses.get_mut(id(index)).unwrap().at[2] = z);
        frame.turns.iter().for_each(|it| poses.get_mut(id(it.index)).unwrap().facing = it.facing);

        let view = |(&witness, &from): (&&'a str, &Pose)| {
            let sees = |&(&other, &to): &(&&str, &Pose)| {
                let saw = self.views.get(witness).is_some_and(|view| view.contains(other));
                other != witness && sight.sees(from, to, saw)
            };
            (witness, self.poses.iter().filter(sees).map(|(&other, _)| other).collect())
        };
        self.views = self.poses.iter().map(view).collect();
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
fn check(path: &Path, options: &TraceOptions, flags: &str, sight: Sight) -> Value {
    let (folder, radius, hysteresis) = (Folder::new(), sight.radius, sight.hysteresis());
    std::fs::copy(path, folder.path("trace")).unwrap();
    let run = folder.run(&format!(
        "replay trace {flags} --radius {radius} --hysteresis {hysteresis} --budget 1000000"
    ));
    let trace = Trace::open(path, options).unwrap();
    let view = Some(View { radius, hysteresis, budget_bytes: 0 });
    let mut frames = trace.frames(Spawn { view, ..Spawn::default() }, usize::MAX);
    let mut frame = Frame::default();
    let (mut truth, mut clients, mut pairs) = (BruteForce::default(), Views::new(), 0);
    let mut records = run.records("view").peekable();
    for tick in 0..trace.ticks() {
        frames.fill(&mut frame);
        truth.tick(&trace, &frame, sight);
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
        let summary =
            check(&folder.path("trace.csv"), &TraceOptions::new(), flags, Sight::flat(20.0));
        assert!(number(&summary["leaves"]) > 100.0);
    }
}

/// Gives a flat trace's entities floors, a bobbing height and a turning head, and replays it with
/// a cone that reaches far past the ghost distance.
fn check_with_heights_and_cones(flat: &Trace, radius: f32) {
    let (mut frames, mut frame) = (flat.frames(Spawn::default(), 0), Frame::default());
    let mut text = String::from("time,id,x,y,up,yaw\n");
    for tick in 0..flat.ticks() as u32 {
        frames.fill(&mut frame);
        let spawns = frame.spawns.iter().map(|spawn| (spawn.index, spawn.x, spawn.y));
        for (index, x, y) in spawns.chain(frame.moves.iter()) {
            let up = radius * ((index % 3) as f32 + ((tick + index) % 7) as f32 / 23.0) / 9.0;
            let yaw = (index * 47 + tick * (index % 9)) as f32 + 0.37;
            text += &format!("{tick},{index},{x},{y},{up},{yaw}\n");
        }
    }
    let folder = Folder::new();
    folder.write("trace.csv", &text);
    let options = TraceOptions::new().height("up".parse().unwrap()).facing("yaw".parse().unwrap());
    let pairs = |flags: &str, height_scale: f32, cone: Option<[f32; 2]>| {
        let flags = format!("--height up --facing yaw --height-scale {height_scale} {flags}");
        let sight = Sight { radius, height_scale, cone };
        number(&check(&folder.path("trace.csv"), &options, &flags, sight)["visible_pairs"])
    };
    let (range, without_cones) = (radius * 5.0, pairs("", 4.0, None));
    assert!(without_cones < 0.9 * pairs("", 0.0, None));
    for cells in [1, 4] {
        let flags = format!("--cone 30,{range} --cells {cells}");
        assert!(pairs(&flags, 4.0, Some([30.0, range])) > 1.2 * without_cones);
    }
}

#[test]
fn heights_and_cones_equal_brute_force_from_one_cell_and_from_four() {
    let text = format!("time,id,x,y\n{}", dancers());
    check_with_heights_and_cones(
        &Trace::read(text.as_bytes(), &TraceOptions::new()).unwrap(),
        12.0,
    );
}

#[test]
#[ignore = "needs WORLDCELL_TRACES"]
fn the_campus_recording_with_heights_and_cones_equals_brute_force() {
    let options = TraceOptions::new().columns("1,2,3,4".parse().unwrap());
    let flat = Trace::open(recording("ucy_students001.txt"), &options).unwrap();
    check_with_heights_and_cones(&flat, 1.5);
}

fn recording(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("WORLDCELL_TRACES").expect("WORLDCELL_TRACES is not set"))
        .join(name)
}

fn check_recording(name: &str, options: TraceOptions, flags: &str, counts: [u64; 2]) {
    let radius = if name.starts_with("football") { 20.0 } else { 1.5 };
    let summary = check(&recording(name), &options, flags, Sight::flat(radius));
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
