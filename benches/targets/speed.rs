//! A plain tick: against the conventional designs, on threads, at scale, and its memory.

use std::hint::black_box;

use cpu_time::ThreadTime;
use worldcell::{Executor, Simd};
use worldcell_sim::Scenario;

use crate::support::agreement::Expected;
use crate::support::conventional::Conventional;
use crate::support::engine::Engine;
use crate::support::game::ConventionalGame;
use crate::support::options::Options;
use crate::support::outbox::{RunningSum, Sender};
use crate::support::policy::DueTimes;
use crate::support::race::{Contender, Runner, Timed, Took, alternate, mean, median, percentile};
use crate::table::{Target, compare, report, report_ratio};

/// The targets of a scenario: its speed-up over the conventional design, and its bytes a pair.
fn targets(scenario: &Scenario) -> [Target; 2] {
    let both = |speed_up, bytes| [Target::AtLeast(speed_up), Target::AtMost(bytes)];
    match scenario.name.as_str() {
        "open-world" => both(10.0, 14.0),
        "crowd" => both(14.0, 14.0),
        "sparse" => both(6.5, 22.0),
        "towns" => both(8.5, 22.0),
        "shard" => [Target::AtLeast(10.0), Target::None],
        _ => [Target::None; 2],
    }
}

/// worldcell alone, which is also the row to profile.
pub(crate) fn time(options: &Options, scenario: &Scenario) {
    let mut runner = Engine::warm(scenario);
    let ticks = Vec::from_iter((0..options.ticks * options.turns).map(|_| runner.step()));
    let mean_of = |part: fn(Took) -> f64| mean(ticks.iter().copied().map(part));
    let [apply, tick, read] = [mean_of(|t| t.apply), mean_of(|t| t.tick), mean_of(|t| t.read)];
    let detail = format!("{apply:.3} in, {tick:.3} tick, {read:.3} reading");
    report("mean tick, ms", apply + tick + read, Target::None, &detail);
    let [p50, p99] = [0.5, 0.99].map(|share| percentile(ticks.iter().map(|t| t.total()), share));
    let stats = runner.contender.output.stats();
    println!(
        "    median {p50:.3} ms, p99 {p99:.3} ms; last tick: {} pairs, {} enters, {} updates, {} leaves",
        stats.visible_pairs, stats.enters, stats.updates, stats.leaves
    );
}

pub(crate) fn conventional(options: &Options, scenario: &Scenario) {
    type Fixed = DueTimes<true>;
    let expected = Expected::of(scenario);
    if scenario.name == "shard" {
        let same = expected.check("conventional", <ConventionalGame>::new);
        expected.check("lean", ConventionalGame::<Fixed>::new);
        let lean = ConventionalGame::<Fixed, RunningSum>::new(scenario);
        race(options, scenario, same, <ConventionalGame>::new(scenario), lean);
    } else {
        let same = expected.check("conventional", <Conventional>::new);
        expected.check("lean", Conventional::<Fixed>::new);
        let lean = Conventional::<Fixed, RunningSum>::new(scenario);
        let usual = race(options, scenario, same, <Conventional>::new(scenario), lean);
        let (pairs, bytes) = usual.into_pairs_and_bytes();
        println!("    It takes {:.1} bytes for each of {pairs} pairs", bytes as f64 / pairs as f64);
    }
}

/// The leaner design fixes a pair's due time when it sends, and keeps no packets.
fn race<C: Contender + Sender>(
    options: &Options,
    scenario: &Scenario,
    same: usize,
    usual: C,
    lean: impl Contender,
) -> C {
    let (mut usual, mut lean) = (Runner::warm(scenario, usual), Runner::warm(scenario, lean));
    let mut ours = Engine::warm(scenario);
    let [usual_ms, lean_ms, our_ms] = alternate(options, [&mut usual, &mut lean, &mut ours]);
    report_ratio("speed-up over the conventional design", targets(scenario)[0], &usual_ms, &our_ms);
    report_ratio("speed-up over the leaner one", Target::None, &lean_ms, &our_ms);
    let items = usual.contender.sent().count() as f64 / ours.contender.sent().count() as f64;
    println!(
        "    {same} enters and leaves agree with budgets lifted. The conventional design sent \
         {items:.2} times our items"
    );
    usual.contender
}

pub(crate) fn p99(options: &Options, scenario: &Scenario) {
    let ticks = Engine::warm(scenario).run(options.ticks * options.turns);
    let [p50, p99] = [0.5, 0.99].map(|share| percentile(ticks.iter().copied(), share));
    let detail = format!("{p99:.3} ms over {p50:.3} ms, of {} ticks", ticks.len());
    report("p99 tick over the median", p99 / p50, Target::AtMost(1.5), &detail);
}

pub(crate) fn memory(options: &Options, scenario: &Scenario) {
    let mut runner = Engine::warm(scenario);
    runner.run(options.ticks);
    let ours = runner.contender;
    let (pairs, pair_state) = (ours.pairs(), ours.world.pair_memory_bytes() as f64);
    let bytes = ours.into_bytes();
    let added = bytes - Engine::bytes_without_witnesses(scenario);
    let detail =
        format!("{:.1} in pair state; {:.1} with the entities", pair_state / pairs, bytes / pairs);
    report(
        "bytes a pair, with all that witnesses add",
        added / pairs,
        targets(scenario)[1],
        &detail,
    );
}

/// Reading is left out, as `worldcell simulate` leaves it out: a host reads on its own threads.
pub(crate) fn threads(options: &Options, scenario: &Scenario) {
    let executor = Executor::with_threads(2).unwrap();
    let mut one = Engine::warm(scenario);
    let mut two =
        Runner::warm(scenario, Engine::with(scenario, |config| config.executor(executor)));
    let unread = |took: Took| took.apply + took.tick;
    (one.wall_clock, two.wall_clock) = (true, true);
    let what = "two threads' speed-up, by the wall clock";
    let target = Target::AtLeast(1.7);
    compare(options, what, target, [&mut || unread(one.step()), &mut || unread(two.step())]);

    let mut other = Engine::warm(scenario);
    let mut alone = Engine::warm(scenario);
    (other.wall_clock, alone.wall_clock) = (true, true);
    let mut side_by_side = || {
        let (ours, theirs) = std::thread::scope(|scope| {
            let theirs = scope.spawn(|| unread(other.step()));
            (unread(one.step()), theirs.join().unwrap())
        });
        1.0 / (1.0 / ours + 1.0 / theirs)
    };
    let what = "the machine's limit: two worlds side by side";
    compare(options, what, Target::None, [&mut || unread(alone.step()), &mut side_by_side]);

    let mut lonely = scenario.clone();
    lonely.witnesses = 1;
    one.wall_clock = false;
    let what = "share of the tick that is left with one witness";
    compare(options, what, Target::None, [&mut Engine::warm(&lonely), &mut one]);
}

pub(crate) fn scale(options: &Options, scenario: &Scenario) {
    let mut larger = scenario.clone();
    larger.set_entities(scenario.entities() * 10).unwrap();
    let (mut large, mut small) = (Engine::warm(&larger), Engine::warm(scenario));
    let target = Target::AtMost(13.0);
    compare(options, "ten times the entities: time", target, [&mut large, &mut small]);
    let [large, small] = [large, small].map(|runner| runner.contender.into_bytes() / 1e6);
    let detail = format!("{large:.1} MB over {small:.1} MB");
    report("ten times the entities: memory", large / small, Target::AtMost(11.0), &detail);
}

pub(crate) fn portable(options: &Options, scenario: &Scenario) {
    let mut theirs: Box<dyn Timed> = match scenario.name.as_str() {
        "shard" => Box::new(Runner::warm(scenario, <ConventionalGame>::new(scenario))),
        _ => Box::new(Runner::warm(scenario, <Conventional>::new(scenario))),
    };
    let mut ours =
        Runner::warm(scenario, Engine::with(scenario, |config| config.simd(Simd::portable())));
    let what = "portable SIMD's speed-up over the conventional design";
    compare(options, what, Target::AtLeast(5.0), [&mut *theirs, &mut ours]);
}

/// Everything spawns on one tick, and the views then fill as fast as the budgets allow.
pub(crate) fn mass_spawn(options: &Options, scenario: &Scenario) {
    let pairs = Engine::warm(scenario).contender.pairs() as usize;
    let (entities, witnesses) = (scenario.entities(), scenario.witness_count());
    let engine = Engine::with(scenario, |config| {
        config.reserve(entities as usize, witnesses as usize, pairs)
    });
    let mut runner = Runner::new(scenario, engine);
    let filling = Vec::from_iter((0..scenario.warmup.max(1)).map(|_| runner.step()));
    let steady = Vec::from_iter((0..options.ticks).map(|_| runner.step()));

    let worst = |what, target, part: fn(Took) -> f64| {
        let ticks = filling.iter().copied().map(part).enumerate();
        let (tick, ms) = ticks.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let usual = median(steady.iter().copied().map(part));
        let detail = format!("{ms:.3} ms on tick {}, over {usual:.3} ms", tick + 1);
        report(what, ms / usual, target, &detail);
    };
    worst("worst tick of a mass spawn over the steady median", Target::AtMost(2.5), |t| t.tick);
    worst("the same, with the calls that spawn, move and read", Target::None, Took::total);
}

pub(crate) fn floor(options: &Options, scenario: &Scenario) {
    const WORDS_A_PAIR: usize = 3;
    let mut ours = Engine::warm(scenario);
    let words = Vec::from_iter((0_u32..).take(ours.contender.pairs() as usize * WORDS_A_PAIR));
    let mut read_once = || {
        let start = ThreadTime::now();
        black_box(black_box(&words).iter().fold(0, |all, word| all ^ word));
        start.elapsed().as_secs_f64() * 1e3
    };
    let what = "the tick over reading 12 bytes a pair once";
    compare(options, what, Target::None, [&mut ours, &mut read_once]);
}
