//! Unkind worlds, each against the kind world that it most resembles.

use worldcell_sim::Scenario;

use crate::support::conventional::Conventional;
use crate::support::engine::Engine;
use crate::support::options::Options;
use crate::support::race::Runner;
use crate::table::{Target, compare};

pub(crate) const NAMES: &[&str] = &[
    "tenth-moving",
    "teleports",
    "still",
    "mixed-radii",
    "watchtower",
    "aliased-towns",
    "small-game",
];

pub(crate) fn unkind(options: &Options, scenario: &Scenario) {
    let mut unkind = Engine::warm(scenario);
    let (kind, target) = match scenario.name.as_str() {
        "tenth-moving" => (options.scenario("open-world"), Target::AtMost(0.55)),
        "teleports" => (options.scenario("open-world"), Target::AtMost(2.7)),
        "watchtower" => (options.scenario("sparse"), Target::None),
        "aliased-towns" => (nudged(scenario.clone()), Target::None),
        "small-game" => {
            let mut theirs = Runner::warm(scenario, <Conventional>::new(scenario));
            let what = "over the conventional design";
            return compare(options, what, Target::None, [&mut unkind, &mut theirs]);
        }
        _ => (options.scenario("open-world"), Target::None),
    };
    let what = format!("over {}", kind.name);
    compare(options, &what, target, [&mut unkind, &mut Engine::warm(&kind)]);
    println!("    {} pairs", unkind.contender.pairs());
}

/// Moves each town by a different amount, so that no wrapping lays them on top of one another.
fn nudged(mut scenario: Scenario) -> Scenario {
    scenario.name = "the same towns, nudged".into();
    let towns = scenario.groups.iter_mut().flat_map(|group| &mut group.towns_at);
    for (number, [x, y]) in towns.enumerate() {
        *x += (number % 5) as f32 * 2_500.0;
        *y += (number / 5) as f32 * 2_500.0;
    }
    scenario
}
