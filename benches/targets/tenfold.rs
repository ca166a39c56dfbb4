//! Each of `shard`'s features at ten times its amount, in search of cliffs.

use worldcell_sim::{Group, Scenario};

use crate::support::engine::Engine;
use crate::support::options::Options;
use crate::support::race::alternate;
use crate::table::{Target, report};

type Change = (&'static str, fn(&mut Scenario));

const CHANGES: &[Change] = &[
    ("props", |it| grow(it, "props")),
    ("buildings", |it| grow(it, "buildings")),
    ("landmarks", |it| grow(it, "landmarks")),
    ("creatures", |it| grow(it, "creatures")),
    ("projectiles", |it| grow(it, "projectiles")),
    ("the size of a party", |it| players(it, |group| group.party = Some(50))),
    ("scopes: one for every other player", |it| it.groups[0].cone = it.groups[2].cone),
    ("attachments: one more for each player", |it| add(it, "attached_to = 'players'")),
    ("speed", |it| it.groups.iter_mut().for_each(|group| group.speed *= 10.0)),
    ("loss", |it| it.link.iter_mut().for_each(|link| link.loss *= 10.0)),
    ("latency", |it| it.link.iter_mut().for_each(|link| link.latency *= 10)),
    ("budget", |it| it.interest.budget *= 10),
    ("a tenth of the budget", |it| it.interest.budget /= 10),
    ("2,000 reliable events a tick", |it| {
        add(it, "start_at = 'players'\nevents = { rate = 1, radius = 50, reliable = true }");
    }),
    ("every prop retained", |it| named(it, "props").for_each(|group| group.retained = true)),
    ("every view capped at 100", |it| players(it, |group| group.max_entities = Some(100))),
];

fn named<'a>(scenario: &'a mut Scenario, name: &'a str) -> impl Iterator<Item = &'a mut Group> {
    scenario.groups.iter_mut().filter(move |group| group.name.as_deref() == Some(name))
}

fn grow(scenario: &mut Scenario, name: &str) {
    named(scenario, name).for_each(|group| group.entities *= 10);
}

fn players(scenario: &mut Scenario, change: fn(&mut Group)) {
    named(scenario, "players").for_each(change);
}

/// Adds a group as large as the players'.
fn add(scenario: &mut Scenario, settings: &str) {
    let entities: u32 = named(scenario, "players").map(|group| group.entities).sum();
    let text = format!(
        "version = 2
        [[groups]]
        name = 'players'
        entities = {entities}
        [[groups]]
        entities = {entities}
        witnesses = false
        {settings}"
    );
    scenario.groups.extend(Scenario::read(text.as_bytes()).unwrap().groups.pop());
}

/// A cliff shows as a time that has grown by much more than the pairs and the items have.
pub(crate) fn tenfold(options: &Options) {
    let shard = options.scenario("shard");
    let mut usual = Engine::warm(&shard);
    for &(what, change) in CHANGES {
        let mut scenario = shard.clone();
        change(&mut scenario);
        let mut changed = Engine::warm(&scenario);
        let [ms, usual_ms] = alternate(options, [&mut changed, &mut usual]);
        let [(pairs, items), (usual_pairs, usual_items)] = [&changed, &usual].map(|runner| {
            let it = runner.contender.output.stats();
            (it.visible_pairs as f64, (it.leaves + it.enters + it.updates + it.events) as f64)
        });
        let detail =
            format!("pairs x {:.2}, items x {:.2}", pairs / usual_pairs, items / usual_items);
        report(what, ms.over(&usual_ms), Target::None, &detail);
    }
}
