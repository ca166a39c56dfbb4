//! Each rule that a scenario file can express reaches the engine.

use serde_json::Value;

use crate::support::{Folder, list, number};

/// A still witness `0` at the origin with radius 100, and a still entity `1` at x, named `it`.
fn pair(witness: &str, x: f32, other: &str) -> String {
    let group = |x: f32| format!("[[groups]]\nentities = 1\nspeed = 0\narea = [{x}, 0, {x}, 0]");
    let (me, it) = (group(0.0), group(x));
    format!(
        "ticks = 3\nwitnesses = 1\n{me}\nname = \"me\"\n{witness}\n{it}\nname = \"it\"\n{other}\n"
    )
}

fn entered(scenario: &str, flags: &str) -> String {
    let folder = Folder::new();
    folder.write("world.toml", scenario);
    let run = folder.run(&format!("simulate world.toml {flags}"));
    let ids = run.records("view").flat_map(|record| list(&record["enter"]));
    let mut ids = Vec::from_iter(ids.map(|id| id.as_str().unwrap()));
    ids.sort_unstable();
    ids.join(" ")
}

#[test]
fn the_rules_of_sight_decide_who_enters() {
    let rider = "[[groups]]\nentities = 1\nappeal = 100\nwitnesses = false";
    let third = "[[groups]]\nentities = 1\nspeed = 0\narea = [9, 0, 9, 0]";
    for (witness, x, other, expected) in [
        ("", 90.0, "", "1"),
        ("", 150.0, "", ""),
        ("", 90.0, "height = 50", ""),
        ("height_scale = 0.5", 90.0, "height = 50", "1"),
        ("", 90.0, "range = 30", ""),
        ("", 150.0, "appeal = 60", "1"),
        ("", 900.0, "always_visible = true", "1"),
        ("cone = [360, 500]", 400.0, "", "1"),
        ("viewpoints = [{ at = [880, 0, 0], radius = 30 }]", 900.0, "", "1"),
        ("witness_layers = [3]", 90.0, "layers = [3]\nrequired_layers = [31]", ""),
        ("witness_layers = [3, 31]", 90.0, "layers = [3]\nrequired_layers = [31]", "1"),
        ("sees_own_entity = true", 150.0, "", "0"),
        ("", 150.0, &format!("{rider}\nattached_to = \"it\""), "1 2"),
        ("", 150.0, &format!("{rider}\nparent = \"it\""), ""),
        ("max_entities = 1", 90.0, third, "2"),
    ] {
        let scenario = pair(witness, x, other);
        for flags in ["", "--cells 4"] {
            assert_eq!(entered(&scenario, flags), expected, "{scenario}{flags}");
        }
    }
}

fn summary_of(top: &str, group: &str) -> Value {
    let folder = Folder::new();
    let world = "ticks = 200\nbounds = [0, 0, 300, 300]";
    let group = format!("[[groups]]\nentities = 30\nspeed = 9\n{group}");
    folder.write("world.toml", &format!("{world}\n{top}\n{group}"));
    folder.summary("simulate world.toml")
}

#[test]
fn the_rules_of_sending_change_what_is_sent() {
    let figure = |key: &str, top: &str, group: &str| number(&summary_of(top, group)[key]);
    let (bytes, pairs) = (figure("bytes", "", ""), figure("visible_pairs", "", ""));
    assert!(figure("visible_pairs", "", "party = 30") > 865.0 && pairs < 400.0);
    assert!(
        figure("bytes", "interest.detail_levels = [20]", "detail_bytes = [[2, 8]]") < bytes / 2.0
    );
    assert!(
        figure("events", "", "events = { rate = 0.1, radius = 500 }") > 0.9 * 30.0 * 3.0 * 199.0
    );

    let props = "radius = 100\n[[groups]]\nentities = 50\nspeed = 0\nwitnesses = false";
    let visits = |more: &str| figure("bytes", "interest.update_bytes = 0\nwitnesses = 1", more);
    assert!(visits(&format!("{props}\nretained = true")) < 0.8 * visits(props));

    let slow = "link.latency = 5";
    assert!(figure("updates", slow, "early_updates = true") > 1.2 * figure("updates", slow, ""));
}

#[test]
fn a_gap_in_an_acknowledgement_window_marks_a_loss() {
    let held = |windows: bool| {
        let link = format!("link = {{ loss = 0.2, latency = 1, ack_windows = {windows} }}");
        let overall = &summary_of(&link, "")["clients"]["overall"];
        number(&overall["samples"])
    };
    // Were lost enters left to the timeout, clients would hold far fewer entities.
    let (windows, reports) = (held(true), held(false));
    assert!(windows != reports && windows > 0.95 * reports, "{windows} {reports}");
}

#[test]
fn shard_is_the_same_on_any_threads_and_simd() {
    let (folder, line) = (Folder::new(), "simulate shard --entities 50000 --warmup 5 --ticks 15");
    let fast = folder.summary(&format!("{line} --threads 2"));
    let plain = folder.summary(&format!("{line} --threads 1 --simd portable"));
    assert_eq!(fast["digest"], plain["digest"]);
    assert!(number(&fast["link"]["packets_lost"]) > 0.0 && number(&fast["leaves"]) > 0.0);
}
