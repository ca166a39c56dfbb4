//! What replication saves in bytes, and what it costs in time.
//!
//! `[WORLDCELL_TRACES=FOLDER] cargo bench --bench replication -- [bytes] [priority] [time]`

mod plain;
mod recordings;
mod replica;
mod speed;

use worldcell_sim::Link;

use recordings::{PERFECT, Recording, Score};
use replica::Settings;

const LOSSY: Link = Link { loss: 0.1, latency_ticks: 2, seed: 0 };
const PARTS: [&str; 3] = ["bytes", "priority", "time"];

fn main() {
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    assert!(chosen.iter().all(|part| PARTS.contains(&part.as_str())), "choose among {PARTS:?}");
    let [bytes, priority, time] =
        PARTS.map(|part| chosen.is_empty() || chosen.iter().any(|name| name == part));
    let recordings = if bytes || priority { Recording::all() } else { Vec::new() };
    let cases = recordings
        .iter()
        .flat_map(|recording| [PERFECT, LOSSY].map(|link| (recording, link)))
        .flat_map(|case| [(case, 120), (case, 40)]);
    let name = |recording: &Recording, link: Link| {
        format!("{:<11}{:>4.0} %", recording.name, link.loss * 100.0)
    };

    if bytes {
        println!("Plain updates, then replication on the least budget that is as accurate");
        println!("{:>17} budget{1} budget{1}   ratio", "loss", Score::HEADINGS);
        for ((recording, link), budget) in cases.clone() {
            let plain = plain::score(recording, link, budget);
            let (least, ours) = replica::cheapest(
                recording,
                Settings { link, is_by_error: true },
                &plain,
                budget / 2,
            );
            let verdict = if ours.matches(&plain) { "" } else { " (less accurate)" };
            println!(
                "{}{budget:7}{plain}{least:7}{ours}{:8.3}{verdict}",
                name(recording, link),
                ours.bytes / plain.bytes
            );
        }
    }
    if priority {
        println!("Ranking by error, then by distance on the least budget that is as accurate");
        println!("{:>17} budget{1} budget{1}   ratio", "loss", Score::HEADINGS);
        for ((recording, link), budget) in cases {
            let ours = replica::score(recording, Settings { link, is_by_error: true }, budget);
            let settings = Settings { link, is_by_error: false };
            let (least, theirs) = replica::cheapest(recording, settings, &ours, 2 * budget);
            let verdict = if theirs.matches(&ours) { "" } else { " (distance is less accurate)" };
            let (name, ratio) = (name(recording, link), ours.bytes / theirs.bytes);
            println!("{name}{budget:7}{ours}{least:7}{theirs}{ratio:8.3}{verdict}");
        }
    }
    if time {
        [(400, 10, 1), (10_000, 200, 1), (10_000, 200, 2)].into_iter().for_each(speed::report);
    }
}
