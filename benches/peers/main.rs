//! worldcell beside other libraries, on one thread.
//!
//! `cargo bench --bench peers -- [ROW...] [SCENARIO...] [--quick]`

mod selection;
#[path = "../support/mod.rs"]
mod support;
mod visibility;

use worldcell::Simd;
use worldcell_sim::Scenario;

use selection::{Accumulators, Dense, Selection};
use support::agreement::{Expected, TICKS_CHECKED};
use support::engine::Engine;
use support::options::Options;
use support::outbox::Sender;
use support::race::{Contender, Runner, Timed, alternate};
use visibility::{FlatSpatial, Index, Kiddo, Rstar, Visibility};

const ROWS: [&str; 5] = ["kiddo", "rstar", "flat_spatial", "accumulator", "naia"];
const SCENARIOS: [&str; 4] = ["open-world", "crowd", "sparse", "towns"];

const LEGEND: &str = "\
Every row is set against worldcell's whole tick: positions in, visibility, selection, packets out.
Times are means of CPU time on one thread; ratios are medians over the turns.
  kiddo, rstar         visibility only: bulk rebuild, a radius query a witness, enter/leave diff
  flat_spatial         visibility only: moves and maintain, a query a witness, enter/leave diff
  accumulator, naia    selection only, over views given for free: accumulate 1/delta (in an array;
                       in naia's UserPriorityState), partial sort, fill the budget
`same` counts the enters and leaves that were compared, one by one, with budgets lifted.";

fn main() {
    let scenarios = Vec::from_iter(Scenario::names());
    let options = Options::from_args(&ROWS, &scenarios);
    println!("{LEGEND}\nSIMD: {}", Simd::detect().name());
    for name in options.named(&scenarios).unwrap_or(SCENARIOS.into()) {
        let scenario = options.scenario(name);
        let mut contest = Contest::new(&options, &scenario);
        for row in options.among(&ROWS) {
            match row {
                "kiddo" => contest.visibility::<Kiddo>(row),
                "rstar" => contest.visibility::<Rstar>(row),
                "flat_spatial" => contest.visibility::<FlatSpatial>(row),
                "accumulator" => contest.selection::<Dense>(row),
                #[cfg(feature = "bench-naia")]
                "naia" => contest.selection::<selection::Naia>(row),
                _ => println!("  {row:<14}skipped; add `--features bench-naia`"),
            }
        }
    }
}

/// One scenario's table. Each peer starts on the frame that worldcell has reached.
struct Contest<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    ours: Runner<Engine>,
    expected: Expected<'a>,
}

impl<'a> Contest<'a> {
    fn new(options: &'a Options, scenario: &'a Scenario) -> Self {
        let ours = Engine::warm(scenario);
        println!("\n{}: {:.2} M pairs", scenario.name, ours.contender.pairs() / 1e6);
        println!(
            "  {:<14}{:>9}{:>13}{:>10}{:>14}{:>11}",
            "", "ms", "worldcell ms", "speed-up", "items / ours", "same"
        );
        Self { options, scenario, ours, expected: Expected::of(scenario) }
    }

    fn visibility<I: Index>(&mut self, name: &str) {
        let same = self.expected.check(name, Visibility::<I>::new);
        // Views fill at once without a budget, so only the hysteresis band needs warming.
        let mut peer = Runner::new(self.scenario, Visibility::<I>::new(self.scenario));
        peer.skip(self.ours.ticks() - TICKS_CHECKED);
        peer.run(TICKS_CHECKED as u32);
        self.race(name, &mut peer, Some(same));
    }

    fn selection<A: Accumulators>(&mut self, name: &str) {
        let mut peer = Runner::new(self.scenario, Selection::<A>::new(self.scenario));
        peer.skip(self.ours.ticks());
        let ours @ Engine { world, .. } = &self.ours.contender;
        peer.contender.freeze_views(|index| {
            let view = world.view(world.witness_of(ours.entity(index)).unwrap().unwrap()).unwrap();
            view.filter_map(|entity| Some(world.key(entity).ok()? as u32)).collect()
        });
        self.race(name, &mut peer, None);
    }

    fn race<C: Contender + Sender>(
        &mut self,
        name: &str,
        peer: &mut Runner<C>,
        same: Option<usize>,
    ) {
        let [theirs, ours] = alternate(self.options, [peer, &mut self.ours]);
        let items =
            peer.contender.sent().count() as f64 / self.ours.contender.sent().count() as f64;
        println!(
            "  {name:<14}{:>9.2}{:>13.2}{:>9.2}x{items:>14.2}{:>11}",
            theirs.ms(),
            ours.ms(),
            theirs.over(&ours),
            same.map_or(String::new(), |same| same.to_string()),
        );
    }
}
