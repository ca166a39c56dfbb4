//! Scaling, tail latency, the cost of features and the unkind worlds, each beside its target.
//!
//! `cargo bench --bench targets -- [ROW...] [SCENARIO...] [--quick]`

mod features;
#[path = "../support/mod.rs"]
mod support;
mod unkind;

use std::hint::black_box;

use cpu_time::ThreadTime;
use worldcell::{Executor, Simd};
use worldcell_sim::Scenario;

use support::conventional::Conventional;
use support::engine::Engine;
use support::options::Options;
use support::race::{Runner, Timed, alternate, median, percentile};

type Measure = fn(&Scenario);

const ROWS: [(&str, Measure); 8] = [
    ("threads", threads),
    ("scale", scale),
    ("p99", p99),
    ("mass-spawn", mass_spawn),
    ("portable", portable),
    ("acknowledged", features::acknowledged),
    ("streaming", features::streaming_and_balancing),
    ("floor", floor),
];

const TICKS_A_TURN: usize = 8;

fn main() {
    let rows = [&ROWS.map(|row| row.0)[..], &["unkind"]].concat();
    let scenarios = Vec::from_iter(Scenario::names());
    let options = Options::from_args(&rows, &scenarios);
    let (rows, named) = (options.among(&rows), options.named(&scenarios));
    println!("CPU time on one thread unless a row says otherwise. SIMD: {}", Simd::detect().name());

    let chosen = Vec::from_iter(ROWS.iter().filter(|row| rows.contains(&row.0)));
    for name in named.as_deref().unwrap_or(&["open-world"]).iter().filter(|_| !chosen.is_empty()) {
        println!("\n{name}");
        let scenario = options.scenario(name);
        chosen.iter().for_each(|(_, measure)| measure(&scenario));
    }
    if rows.contains(&"unkind") {
        unkind::measure(&options, named.as_deref());
    }
}

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

fn report(what: &str, ratio: f64, target: Target, detail: &str) {
    let verdict = |met| if met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtLeast(bound) => format!(">= {bound:<5}{}", verdict(ratio >= bound)),
        Target::AtMost(bound) => format!("<= {bound:<5}{}", verdict(ratio <= bound)),
        Target::None => String::new(),
    };
    println!("  {what:<56}{ratio:>7.3}  {target:<16}{detail}");
}

/// Reports the first runner's time over the second's.
fn compare(what: &str, target: Target, runners: [&mut dyn Timed; 2]) -> f64 {
    let [first, second] = alternate(TICKS_A_TURN, runners);
    let ratio = first.over(second);
    report(what, ratio, target, &format!("{:.3} ms over {:.3} ms", first.ms(), second.ms()));
    ratio
}

fn plain(scenario: &Scenario) -> Runner<Engine> {
    Runner::warm(scenario, Engine::new(scenario))
}

fn threads(scenario: &Scenario) {
    let executor = Executor::with_threads(2).unwrap();
    let mut one = plain(scenario);
    let mut two =
        Runner::warm(scenario, Engine::with(scenario, |config| config.executor(executor)));
    (one.wall_clock, two.wall_clock) = (true, true);
    let speed_up =
        compare("two threads' speed-up, wall clock", Target::AtLeast(1.7), [&mut one, &mut two]);
    let karp_flatt = 2.0 / speed_up - 1.0;
    report("serial fraction, from that speed-up", karp_flatt, Target::None, "Karp-Flatt");

    // The caller sleeps while the pool works, so its CPU time is work that no pool can share.
    (one.wall_clock, two.wall_clock) = (false, false);
    compare("serial fraction, at least: the calling thread", Target::None, [&mut two, &mut one]);

    // What is left includes building the grid, most of which the pool does share.
    let mut lonely = scenario.clone();
    lonely.witnesses = 1;
    compare(
        "share of the tick left with one witness",
        Target::None,
        [&mut plain(&lonely), &mut one],
    );
}

fn scale(scenario: &Scenario) {
    let mut larger = scenario.clone();
    larger.set_entities(scenario.entities() * 10).unwrap();
    let (mut large, mut small) = (plain(&larger), plain(scenario));
    compare("ten times the entities: time", Target::AtMost(13.0), [&mut large, &mut small]);
    let [large, small] = [large, small].map(|runner| runner.contender.into_bytes() / 1e6);
    let detail = format!("{large:.1} MB over {small:.1} MB");
    report("ten times the entities: memory", large / small, Target::AtMost(11.0), &detail);
}

fn p99(scenario: &Scenario) {
    let ticks = plain(scenario).run(300);
    let [p50, p99] = [0.5, 0.99].map(|share| percentile(ticks.iter().copied(), share));
    let detail = format!("{p99:.3} ms over {p50:.3} ms, of 300 ticks");
    report("p99 tick over the median", p99 / p50, Target::AtMost(1.5), &detail);
}

/// Everything spawns on one tick, and the views then fill as fast as the budgets allow.
fn mass_spawn(scenario: &Scenario) {
    let pairs = plain(scenario).contender.pairs() as usize;
    let (entities, witnesses) = (scenario.entities(), scenario.witnesses.min(scenario.entities()));
    let engine = Engine::with(scenario, |config| {
        config.reserve(entities as usize, witnesses as usize, pairs)
    });
    let mut runner = Runner::new(scenario, engine);
    let filling = Vec::from_iter((0..scenario.warmup.max(1)).map(|_| runner.step()));
    let steady = Vec::from_iter((0..40).map(|_| runner.step()));

    let worst = |what, target, took: fn(&[f64; 2]) -> f64| {
        let ticks = filling.iter().map(took).enumerate();
        let (tick, ms) = ticks.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let usual = median(steady.iter().map(took));
        let detail = format!("{ms:.3} ms on tick {}, over {usual:.3} ms", tick + 1);
        report(what, ms / usual, target, &detail);
    };
    worst("worst tick of a mass spawn over the steady median", Target::AtMost(2.5), |step| step[1]);
    worst("the same, with the calls that spawn and move", Target::None, |step| step[0] + step[1]);
}

fn portable(scenario: &Scenario) {
    let engine = Engine::with(scenario, |config| config.simd(Simd::portable()));
    compare(
        "portable SIMD's speed-up over the conventional design",
        Target::AtLeast(2.5),
        [&mut conventional(scenario), &mut Runner::warm(scenario, engine)],
    );
}

fn conventional(scenario: &Scenario) -> Runner<Conventional> {
    Runner::warm(scenario, Conventional::new(scenario))
}

fn floor(scenario: &Scenario) {
    const COLUMNS_A_PAIR: usize = 3;
    let mut ours = plain(scenario);
    let mut read = ReadOnce((0..).take(ours.contender.pairs() as usize * COLUMNS_A_PAIR).collect());
    compare("the tick over reading 12 bytes a pair once", Target::None, [&mut ours, &mut read]);
}

struct ReadOnce(Vec<u32>);

impl Timed for ReadOnce {
    fn run(&mut self, ticks: usize) -> Vec<f64> {
        let read = |_| {
            let start = ThreadTime::now();
            black_box(black_box(&self.0).iter().fold(0, |all, word| all ^ word));
            start.elapsed().as_secs_f64() * 1e3
        };
        (0..ticks).map(read).collect()
    }
}
