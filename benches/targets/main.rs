//! Every figure of worldcell's own speed and memory, each beside its target.
//!
//! `cargo bench --bench targets -- [ROW...] [SCENARIO...] [--ticks N] [--turns N] [--shrink N] [--quick]`

mod cliffs;
mod features;
mod speed;
#[path = "../support/mod.rs"]
mod support;
mod table;
mod tenfold;
mod worlds;

use worldcell::Simd;
use worldcell_sim::Scenario;

use support::options::Options;

const MAIN: &[&str] = &["open-world", "crowd", "sparse", "towns", "shard"];
const OPEN: &[&str] = &["open-world"];

/// A row's name, the scenarios that it runs on if none is named, and what it measures.
type Row = (&'static str, &'static [&'static str], fn(&Options, &Scenario));

const ROWS: &[Row] = &[
    ("time", MAIN, speed::time),
    ("conventional", MAIN, speed::conventional),
    ("p99", MAIN, speed::p99),
    ("memory", MAIN, speed::memory),
    ("threads", OPEN, speed::threads),
    ("scale", OPEN, speed::scale),
    ("portable", OPEN, speed::portable),
    ("mass-spawn", OPEN, speed::mass_spawn),
    ("floor", OPEN, speed::floor),
    ("acknowledged", OPEN, features::acknowledged),
    ("streaming", OPEN, features::streaming_and_balancing),
    ("unkind", worlds::NAMES, worlds::unkind),
];

fn main() {
    let scenarios = Vec::from_iter(Scenario::names());
    let rows = ROWS.iter().map(|row| row.0).chain(cliffs::ALL.iter().map(|cliff| cliff.0));
    let rows = Vec::from_iter(rows.chain(["cliffs"]));
    let options = Options::from_args(&rows, &scenarios);
    let (named_rows, named_scenarios) = (options.named(&rows), options.named(&scenarios));
    let is_asked = |row| named_rows.as_ref().is_none_or(|rows| rows.contains(&row));
    println!(
        "A tick is taking in the frame, ticking, and reading every item's key, in CPU time on one \
         thread.\nA ratio is of means over {} ticks, the median of {} turns. SIMD: {}",
        options.ticks,
        options.turns,
        Simd::detect().name()
    );

    for &(row, usual, measure) in ROWS.iter().filter(|row| is_asked(row.0)) {
        for name in named_scenarios.as_deref().unwrap_or(usual) {
            println!("\n{row}: {name}");
            measure(&options, &options.scenario(name));
        }
    }
    // A cliff has a world of its own, so naming only a scenario leaves the cliffs out.
    if named_rows.is_some() || named_scenarios.is_none() {
        for (name, measure) in cliffs::ALL.iter().filter(|c| is_asked(c.0) || is_asked("cliffs")) {
            println!("\n{name}");
            measure(&options);
        }
    }
}
