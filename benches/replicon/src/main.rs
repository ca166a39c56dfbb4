//! Replication beside bevy_replicon, each doing the whole job on the same recordings.
//!
//! `WORLDCELL_TRACES=FOLDER cargo run --release --manifest-path benches/replicon/Cargo.toml -- [RECORDING...]`

#[path = "../../replication/recordings.rs"]
mod recordings;
#[path = "../../replication/replica.rs"]
mod replica;
mod replicon;

use recordings::{PERFECT, Recording, Score};
use replica::Settings;

fn main() {
    println!("bevy_replicon at a priority, then worldcell on the least budget that is as accurate");
    println!("{:>19}{1} budget{1}   ratio", "priority", Score::HEADINGS);
    let chosen = Vec::from_iter(std::env::args().skip(1));
    let mut recordings = Recording::all();
    recordings.retain(|it| chosen.is_empty() || chosen.iter().any(|name| name == it.name));
    for recording in recordings {
        for priority in [1.0, 0.25] {
            let theirs = recording.judge(replicon::Replicon::new(&recording, priority));
            let settings = Settings { link: PERFECT, is_by_error: true };
            let (budget, ours) = replica::cheapest(&recording, settings, &theirs, 400);
            let verdict = if ours.matches(&theirs) { "" } else { " (less accurate)" };
            println!(
                "{:<11}{priority:8}{theirs}{budget:7}{ours}{:8.3}{verdict}",
                recording.name,
                ours.bytes / theirs.bytes
            );
        }
    }
}
