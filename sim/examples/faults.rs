//! Runs the fault simulator: `cargo run --release -p worldcell-sim --example faults [SEEDS [FIRST]]`.

use std::process::ExitCode;

use worldcell_sim::{FaultCounts, run_faults};

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|arg| arg.parse()).collect();
    let (seeds, first) = match numbers.as_deref() {
        Ok([]) => (10_000, 0),
        Ok(&[seeds]) => (seeds, 0),
        Ok(&[seeds, first]) => (seeds, first),
        _ => {
            eprintln!("usage: faults [SEEDS [FIRST]], which are 10000 and 0 by default");
            return ExitCode::from(2);
        }
    };

    let (mut totals, mut failures) = (FaultCounts::default(), 0);
    for seed in first..first.saturating_add(seeds) {
        // A panic has printed its own message, and lacks only the seed.
        match std::panic::catch_unwind(|| run_faults(seed, None)) {
            Ok(Ok(counts)) => totals += counts,
            outcome => {
                outcome.into_iter().filter_map(Result::err).for_each(|it| eprintln!("{it}"));
                eprintln!("  to repeat it, give the arguments: 1 {seed}");
                failures += 1;
            }
        }
    }
    println!("{} of {seeds} seeds passed, with {totals:?}", seeds - failures);
    ExitCode::from(u8::from(failures > 0))
}
