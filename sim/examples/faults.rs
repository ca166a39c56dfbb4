//! Runs the fault simulator: `cargo run --release -p worldcell-sim --example faults [SEEDS [FIRST]]`.

use std::num::NonZero;
use std::process::ExitCode;
use std::{panic, thread};

use worldcell_sim::{FaultCounts, run_faults};

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|arg| arg.parse()).collect();
    let seeds = match numbers.as_deref() {
        Ok([]) => 0..10_000,
        Ok(&[count]) => 0..count,
        Ok(&[count, first]) => first..first.saturating_add(count),
        _ => {
            eprintln!("usage: faults [SEEDS [FIRST]], which are 10000 and 0 by default");
            return ExitCode::from(2);
        }
    };

    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let (mut passed, mut totals) = (0, FaultCounts::default());
    thread::scope(|scope| {
        let shares = (0..threads).map(|offset| seeds.clone().skip(offset).step_by(threads));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| run_all(share))).collect();
        for worker in workers {
            let (its_passed, its_totals) = worker.join().expect("a run's panic is caught");
            passed += its_passed;
            totals += its_totals;
        }
    });
    let count = seeds.end - seeds.start;
    println!("{passed} of {count} seeds passed, with {totals:#?}");
    ExitCode::from(u8::from(passed < count))
}

/// Prints each failure, and gives the number of seeds that passed and what they went through.
fn run_all(seeds: impl Iterator<Item = u64>) -> (u64, FaultCounts) {
    let (mut passed, mut totals) = (0, FaultCounts::default());
    for seed in seeds {
        let failure = match panic::catch_unwind(|| run_faults(seed, None)) {
            Ok(Ok(counts)) => {
                passed += 1;
                totals += counts;
                continue;
            }
            Ok(Err(violation)) => violation.to_string(),
            Err(_) => format!("seed {seed} panicked"),
        };
        eprintln!("{failure}\n  to repeat it, give the arguments: 1 {seed}");
    }
    (passed, totals)
}
