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
    // Ranking by error gains more in the p99 than in the mean, so it matters which must match which.
    for is_by_error in [false, true].into_iter().filter(|_| priority) {
        let [first, second] =
            if is_by_error { ["error", "distance"] } else { ["distance", "error"] };
        println!("Ranking by {first}, then by {second} on the least budget that is as accurate");
        println!("{:>17} budget{1} budget{1}   error / distance", "loss", Score::HEADINGS);
        for ((recording, link), budget) in cases.clone() {
            let given = replica::score(recording, Settings { link, is_by_error }, budget);
            let other = Settings { link, is_by_error: !is_by_error };
            let most = if is_by_error { 2 * budget } else { budget * 5 / 4 };
            let (least, found) = replica::cheapest(recording, other, &given, most);
            let verdict = if found.matches(&given) { "" } else { " (less accurate)" };
            let ratio = (given.bytes / found.bytes).powi(if is_by_error { 1 } else { -1 });
            let name = name(recording, link);
            println!("{name}{budget:7}{given}{least:7}{found}{ratio:8.3}{verdict}");
        }
    }
    if time {
        [(400, 10, 1), (10_000, 200, 1), (10_000, 200, 2)].into_iter().for_each(speed::report);
    }
}
