//! worldcell beside the conventional design and other libraries, on one thread.
//!
//! `cargo bench --bench peers -- [ROW...] [SCENARIO...] [--quick]`

mod selection;
#[path = "../support/mod.rs"]
mod support;
mod visibility;

use worldcell::Simd;
use worldcell_sim::Scenario;

use selection::{Accumulators, Dense, Selection};
use support::conventional::Conventional;
use support::engine::Engine;
use support::entities::{Kind, Sender, Sent};
use support::options::Options;
use support::race::{Contender, Runner, Timed, alternate};
use visibility::{FlatSpatial, Index, Kiddo, Rstar, Visibility};

const ROWS: [&str; 6] = ["conventional", "kiddo", "rstar", "flat_spatial", "accumulator", "naia"];

/// Each scenario's targets: the speed-up over the conventional design, and the bytes a pair.
const TARGETS: [(&str, f64, f64); 4] =
    [("open-world", 6.0, 14.0), ("crowd", 6.0, 14.0), ("sparse", 4.0, 18.0), ("towns", 5.0, 18.0)];

const TICKS_A_TURN: usize = 5;
/// Enough for entities to cross the hysteresis band, and so to leave.
const TICKS_CHECKED: u64 = 12;

const LEGEND: &str = "\
Every row is set against worldcell's whole tick: positions in, visibility, selection, packets out.
Times are CPU time on one thread; ratios are medians of five alternations.
  conventional         the same whole job: hash grid, FxHashMap of pairs, binary heap
  kiddo, rstar         visibility only: bulk rebuild, a radius query a witness, enter/leave diff
  flat_spatial         visibility only: moves and maintain, a query a witness, enter/leave diff
  accumulator, naia    selection only, over views given for free: accumulate 1/delta (in an array;
                       in naia's UserPriorityState), partial sort, fill the budget
`same` counts the enters and leaves that were compared, one by one, with budgets lifted.
Bytes a pair is all that witnesses add to a world's heap; `all in` counts the entities too.";

fn main() {
    let scenarios = Vec::from_iter(Scenario::names());
    let options = Options::from_args(&ROWS, &scenarios);
    println!("{LEGEND}\nSIMD: {}", Simd::detect().name());
    for name in options.named(&scenarios).unwrap_or(TARGETS.map(|target| target.0).into()) {
        let scenario = options.scenario(name);
        let mut contest = Contest::new(&scenario);
        for row in options.among(&ROWS) {
            match row {
                "conventional" => contest.conventional(),
                "kiddo" => contest.visibility::<Kiddo>(row),
                "rstar" => contest.visibility::<Rstar>(row),
                "flat_spatial" => contest.visibility::<FlatSpatial>(row),
                "accumulator" => contest.selection::<Dense>(row),
                #[cfg(feature = "bench-naia")]
                "naia" => contest.selection::<selection::Naia>(row),
                _ => println!("  {row:<14}skipped; add `--features bench-naia`"),
            }
        }
        contest.finish();
    }
}

/// One scenario's table. Each peer starts on the frame that worldcell has reached.
struct Contest<'a> {
    scenario: &'a Scenario,
    targets: Option<(f64, f64)>,
    ours: Runner<Engine>,
    /// worldcell's enters and leaves with budgets lifted, tick by tick.
    expected: Vec<Vec<Sent>>,
}

impl<'a> Contest<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        let ours = Runner::warm(scenario, Engine::new(scenario));
        println!("\n{}: {:.2} M pairs", scenario.name, ours.contender.pairs() / 1e6);
        println!(
            "  {:<14}{:>9}{:>13}{:>10}{:>9}{:>14}{:>11}",
            "", "ms", "worldcell ms", "speed-up", "target", "items / ours", "same"
        );
        let targets = TARGETS.iter().find(|target| target.0 == scenario.name);
        Self {
            scenario,
            targets: targets.map(|&(_, speed_up, bytes)| (speed_up, bytes)),
            ours,
            expected: enters_and_leaves(scenario, Engine::new).collect(),
        }
    }

    fn conventional(&mut self) {
        let same = self.check::<Conventional>("conventional", Conventional::new);
        let mut peer =
            Runner::<Conventional>::warm(self.scenario, Conventional::new(self.scenario));
        self.race("conventional", &mut peer, self.targets.map(|targets| targets.0), Some(same));
        let (pairs, bytes) = peer.contender.into_pairs_and_bytes();
        println!("  {:<14}{:>9.1} bytes a pair", "", bytes as f64 / pairs as f64);
    }

    fn visibility<I: Index>(&mut self, name: &str) {
        let same = self.check(name, Visibility::<I>::new);
        // Views fill at once without a budget, so only the hysteresis band needs warming.
        let mut peer = Runner::new(self.scenario, Visibility::<I>::new(self.scenario));
        peer.skip(self.ours.ticks() - TICKS_CHECKED);
        peer.run(TICKS_CHECKED as usize);
        self.race(name, &mut peer, None, Some(same));
    }

    fn selection<A: Accumulators>(&mut self, name: &str) {
        let mut peer = Runner::new(self.scenario, Selection::<A>::new(self.scenario));
        peer.skip(self.ours.ticks());
        let Engine { world, feed, .. } = &self.ours.contender;
        peer.contender.freeze_views(|index| {
            let view = world.view(feed.witness(index).unwrap()).unwrap();
            view.filter_map(|entity| Some(world.key(entity).ok()? as u32)).collect()
        });
        self.race(name, &mut peer, None, None);
    }

    fn race<C: Contender + Sender>(
        &mut self,
        name: &str,
        peer: &mut Runner<C>,
        target: Option<f64>,
        same: Option<usize>,
    ) {
        let [theirs, ours] = alternate(TICKS_A_TURN, [peer, &mut self.ours]);
        let items =
            peer.contender.sent().count() as f64 / self.ours.contender.sent().count() as f64;
        println!(
            "  {name:<14}{:>9.2}{:>13.2}{:>9.2}x{:>9}{items:>14.2}{:>11}",
            theirs.ms(),
            ours.ms(),
            theirs.over(ours),
            target.map_or(String::new(), |target| format!("{target}x")),
            same.map_or(String::new(), |same| same.to_string()),
        );
    }

    /// Panics unless the peer's enters and leaves are worldcell's on every tick. Counts them.
    fn check<C: Contender + Sender>(&self, name: &str, new: fn(&Scenario) -> C) -> usize {
        for (tick, (theirs, ours)) in
            enters_and_leaves(self.scenario, new).zip(&self.expected).enumerate()
        {
            let first = theirs.iter().zip(ours).find(|(theirs, ours)| theirs != ours);
            assert!(
                theirs == *ours,
                "{name} and worldcell differ on tick {tick}, first at {first:?}"
            );
        }
        self.expected.iter().map(Vec::len).sum()
    }

    fn finish(self) {
        // Towns disperse while the peers run, and memory stays at its peak, so this starts afresh.
        drop(self.ours);
        let ours = Runner::warm(self.scenario, Engine::new(self.scenario)).contender;
        let (pairs, pair_state) = (ours.pairs(), ours.world.pair_memory_bytes() as f64);
        let bytes = ours.into_bytes();
        println!(
            "  {:<14}{:>9.1} bytes a pair{}; {:.1} in pair state alone; {:.1} all in",
            "worldcell",
            (bytes - Engine::bytes_without_witnesses(self.scenario)) / pairs,
            self.targets.map_or(String::new(), |targets| format!(" (target {})", targets.1)),
            pair_state / pairs,
            bytes / pairs,
        );
    }
}

/// Each tick's enters and leaves, sorted. Budgets are lifted, because an enter that has to wait
/// depends on how ties between updates were broken, and the window is shut to spare the updates.
fn enters_and_leaves<C: Contender + Sender>(
    scenario: &Scenario,
    new: fn(&Scenario) -> C,
) -> impl Iterator<Item = Vec<Sent>> + use<C> {
    let mut ample = scenario.clone();
    ample.groups.iter_mut().for_each(|group| group.budget = Some(1 << 24));
    ample.interest.window = 0.05;
    let mut runner = Runner::new(&ample, new(&ample));
    (0..TICKS_CHECKED).map(move |_| {
        runner.step();
        let mut sent = Vec::from_iter(runner.contender.sent().filter(|s| s.kind != Kind::Update));
        sent.sort_unstable();
        sent
    })
}
