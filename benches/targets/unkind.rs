//! Worlds that could hide a cliff, each against the kind world that it most resembles.

use worldcell_sim::Scenario;

use crate::support::engine::Engine;
use crate::support::options::Options;
use crate::support::race::{Runner, alternate};
use crate::{TICKS_A_TURN, conventional, plain};

const WORLDS: [(&str, &str); 7] = [
    ("tenth-moving", "open-world"),
    ("still", "open-world"),
    ("teleports", "open-world"),
    ("mixed-radii", "open-world"),
    ("watchtower", "sparse"),
    ("aliased-towns", UNALIASED),
    ("small-game", CONVENTIONAL),
];
const UNALIASED: &str = "its towns, nudged";
const CONVENTIONAL: &str = "conventional";

pub(crate) fn measure(options: &Options, only: Option<&[&str]>) {
    println!(
        "\n{:<16}{:>10}{:>10}{:>11}  {:<19}{:>10}{:>8}",
        "unkind worlds", "pairs", "ms", "ns a pair", "against", "ms", "ratio"
    );
    let mut kind_world: Option<(&str, Runner<Engine>)> = None;
    for (name, against) in WORLDS.into_iter().filter(|w| only.is_none_or(|o| o.contains(&w.0))) {
        let scenario = options.scenario(name);
        let mut unkind = plain(&scenario);
        let [ours, theirs] = match against {
            CONVENTIONAL => alternate(200, [&mut unkind, &mut conventional(&scenario)]),
            UNALIASED => alternate(TICKS_A_TURN, [&mut unkind, &mut plain(&nudged(scenario))]),
            _ => {
                kind_world.take_if(|(held, _)| *held != against);
                let warm = || (against, plain(&options.scenario(against)));
                alternate(TICKS_A_TURN, [&mut unkind, &mut kind_world.get_or_insert_with(warm).1])
            }
        };
        let pairs = unkind.contender.pairs();
        println!(
            "  {name:<14}{pairs:>10}{:>10.3}{:>11.2}  {against:<19}{:>10.3}{:>8.2}",
            ours.ms(),
            ours.ms() * 1e6 / pairs,
            theirs.ms(),
            ours.over(theirs),
        );
    }
}

/// Moves each town by a different amount, so that no wrapping lays them on top of one another.
fn nudged(mut scenario: Scenario) -> Scenario {
    let towns = scenario.groups.iter_mut().flat_map(|group| &mut group.towns_at);
    for (number, [x, y]) in towns.enumerate() {
        *x += (number % 5) as f32 * 2_500.0;
        *y += (number / 5) as f32 * 2_500.0;
    }
    scenario
}
