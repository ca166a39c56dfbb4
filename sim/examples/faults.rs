//! Runs the fault simulator: `cargo run --release -p worldcell-sim --example faults [SEEDS [FIRST]]`.

use std::num::NonZero;
use std::ops::Range;
use std::process::ExitCode;
use std::{panic, thread};

use worldcell_sim::{FaultCounts, Feature, Features, run_faults};

/// A run is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Some((seeds, features)) = read_arguments() else {
        eprintln!("usage: faults [SEEDS [FIRST]] [no-FEATURE...]");
        eprintln!("SEEDS is 10000 and FIRST is 0 by default. The features are {:?}", Feature::ALL);
        return ExitCode::from(2);
    };

    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let (mut passed, mut totals) = (0, FaultCounts::default());
    thread::scope(|scope| {
        let shares = (0..threads).map(|offset| seeds.clone().skip(offset).step_by(threads));
        let workers: Vec<_> =
            shares.map(|share| scope.spawn(move || run_all(share, features))).collect();
        for worker in workers {
            let (its_passed, its_totals) = worker.join().expect("a run's panic is caught");
            passed += its_passed;
            totals += its_totals;
        }
    });
    let count = seeds.end - seeds.start;
    println!("{passed} of {count} seeds passed, with {totals:#?}");
    if passed < count {
        eprintln!("To repeat a seed, give the arguments 1 and that seed, with the same features.");
    }
    ExitCode::from(u8::from(passed < count))
}

fn read_arguments() -> Option<(Range<u64>, Features)> {
    let (mut numbers, mut features) = (Vec::<u64>::new(), Features::ALL);
    for argument in std::env::args().skip(1) {
        let is_named = |it: &&Feature| argument.eq_ignore_ascii_case(&format!("no-{it:?}"));
        match Feature::ALL.iter().find(is_named) {
            Some(&feature) => features = features.without(feature),
            None => numbers.push(argument.parse().ok()?),
        }
    }
    match numbers[..] {
        [] => Some((0..10_000, features)),
        [count] => Some((0..count, features)),
        [count, first] => Some((first..first.saturating_add(count), features)),
        _ => None,
    }
}

/// Prints each failure, and gives the number of seeds that passed and what they went through.
fn run_all(seeds: impl Iterator<Item = u64>, features: Features) -> (u64, FaultCounts) {
    let (mut passed, mut totals) = (0, FaultCounts::default());
    for seed in seeds {
        match panic::catch_unwind(|| run_faults(seed, features, None)) {
            Ok(Ok(counts)) => {
                passed += 1;
                totals += counts;
            }
            Ok(Err(violation)) => eprintln!("{violation}"),
            Err(_) => eprintln!("seed {seed} panicked"),
        }
    }
    (passed, totals)
}
