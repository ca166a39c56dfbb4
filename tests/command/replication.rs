//! `--replicate` and `--capture`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use worldcell_replica::Client;
use worldcell_sim::Replication;

use crate::support::{Folder, dancers, number};

/// The dancers, who then stand in a row, each at x = its number and on its own floor.
fn settling() -> Folder {
    let rows = dancers().replace('\n', ",0\n");
    let last = (0..40).map(|id| format!("60,d{id},{id},0,{0}\n200,d{id},{id},0,{0}\n", id % 2));
    let folder = Folder::new();
    folder.write("trace.csv", &format!("time,id,x,y,z\n{rows}{}", last.collect::<String>()));
    folder
}

#[test]
fn captured_datagrams_fit_the_budget_and_decode_to_the_truth() {
    let folder = settling();
    for cells in [1, 4] {
        let run = folder.run(&format!(
            "replay trace.csv --step 1 --height z --radius 9.5 --hysteresis 0 --budget 40 --loss 0.2 \
             --latency 2 --cells {cells} --replicate 0.01 --capture datagrams.jsonl"
        ));
        let replication =
            Replication { precision: 0.01, extrapolation_ticks: 60, has_heights: true };
        let schema = replication.schema().unwrap();
        let (mut clients, mut ids, mut sizes) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for line in folder.read("datagrams.jsonl").lines() {
            let record: Value = serde_json::from_str(line).unwrap();
            let bytes = BASE64_STANDARD.decode(record["base64"].as_str().unwrap()).unwrap();
            let id: u32 = record["witness"].as_str().unwrap()[1..].parse().unwrap();
            assert!(bytes.len() <= 40 && record["bytes"] == bytes.len(), "{record}");
            ids.insert(record["key"].as_u64().unwrap(), id);
            sizes.insert(format!("{} {}", record["tick"], record["witness"]), bytes.len());
            if record["lost"] == false {
                clients.entry(id).or_insert_with(|| Client::new(&schema)).receive(&bytes).unwrap();
            }
        }
        assert_eq!(run.summary["bytes"], sizes.values().sum::<usize>());
        assert_eq!(run.summary["packets"], sizes.len());
        for record in run.records("view") {
            assert_eq!(
                record["bytes"],
                sizes[&format!("{} {}", record["tick"], record["witness"])]
            );
        }
        for me in 0..40_u32 {
            let mut held = Vec::new();
            for mirror in clients[&me].entities() {
                let (id, at) = (ids[&mirror.key()], mirror.field_at(0, 1e3));
                let Some(worldcell_replica::Value::Position([x, y, z])) = at else { panic!() };
                let off = [x - id as f32, y, z - (id % 2) as f32];
                assert!(off.iter().all(|off| off.abs() < 0.021), "{id} for {me}: {at:?}");
                held.push(id);
            }
            held.sort_unstable();
            assert_eq!(
                held,
                Vec::from_iter((0..40).filter(|&id| (1..=9).contains(&me.abs_diff(id))))
            );
        }
    }
}

#[test]
fn errors_are_those_of_clients_that_extrapolate_to_the_present() {
    let rows = (0..60).map(|tick| format!("{tick},me,0,0\n{tick},it,{},0\n", 2 * tick));
    let folder = Folder::with_trace(&rows.collect::<String>());
    let line =
        "replay trace.csv --witnesses 1 --radius 200 --latency 3 --warmup 25 --replicate 0.01";
    let [following, holding] = ["", "--extrapolate 0"].map(|flag| {
        let overall = &folder.summary(&format!("{line} {flag}"))["clients"]["overall"];
        assert_eq!(overall["samples"], 35);
        ["staleness_ticks", "position_error"].map(|key| number(&overall[key]["mean"]))
    });
    assert!(following[0] == 0.0 && following[1] < 0.02, "{following:?}");
    assert!(holding[0] == 3.0 && (holding[1] - 6.0).abs() < 0.02, "{holding:?}");
}

#[test]
fn datagrams_are_the_same_on_any_threads_and_fewer_bytes_than_plain_updates() {
    let (folder, line) = (Folder::new(), "simulate shard --entities 80000 --warmup 0 --ticks 8");
    let [one, two] = [1, 2]
        .map(|threads| folder.summary(&format!("{line} --replicate 0.1 --threads {threads}")));
    assert_eq!((&one["digest"], &one["clients"]), (&two["digest"], &two["clients"]));
    let per_item =
        |it: &Value| number(&it["bytes"]) / (number(&it["enters"]) + number(&it["updates"]));
    assert!(per_item(&one) < 16.0 && number(&one["updates"]) > 0.0, "{one}");
}

#[test]
fn bad_flags_are_refused_before_any_file_is_emptied() {
    let folder = Folder::with_trace("0,a,0,0\n0,b,1,1\n1,a,9000000,0\n");
    folder.write("kept", "text");
    for (flags, status, cause) in [
        ("--capture kept", 2, "required"),
        ("--replicate 0", 2, "--replicate"),
        ("--replicate nan", 2, "--replicate"),
        ("--replicate 1 --extrapolate 128", 2, "--extrapolate"),
        ("--replicate 1 --budget 11 --capture kept", 1, "at least 12 bytes"),
        ("--replicate 1 --events kept --capture ./kept", 1, "--events and --capture both name"),
        ("--replicate 1 --events - --capture -", 1, "--events and --capture both name"),
        ("--replicate 1 --events kept --capture trace.csv", 1, "overwrite the input"),
        ("--replicate 0.001", 1, "on tick 1"),
    ] {
        folder.fails(&format!("replay trace.csv {flags}"), status, cause);
        assert_eq!(folder.read("kept"), "text");
    }
}
