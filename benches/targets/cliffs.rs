//! Small additions that could make a tick many times slower, each against the world without it.

use std::mem;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use worldcell::{Delivery, Entity, EntityId, PairVisibility, Rect, World};
use worldcell_sim::{Despawn, Frame, Scenario, Teleport};

use crate::support::engine::Engine;
use crate::support::options::Options;
use crate::support::race::{Runner, Timed, alternate, mean, median};
use crate::table::{Target, compare, report, report_ratio};

type Cliff = (&'static str, fn(&Options));

pub(crate) const ALL: &[Cliff] = &[
    ("landmark", landmark),
    ("props", props),
    ("parents", parents),
    ("one-mover", one_mover),
    ("hidden", hidden),
    ("ninth-curve", ninth_curve),
    ("silent-client", silent_client),
    ("pile-up", pile_up),
    ("all-teleport", all_teleport),
    ("mass-despawn", mass_despawn),
    ("town-visits", town_visits),
    ("tenfold", crate::tenfold::tenfold),
];

fn scenario(options: &Options, text: &str) -> Scenario {
    options.shrunk(Scenario::read(text.as_bytes()).unwrap())
}

/// 2,000 witnesses of radius 150 among some movers, within `half_side` of the origin.
fn movers(options: &Options, entities: u32, half_side: u32) -> Scenario {
    let text = format!(
        "warmup = 80
        witnesses = 2000
        bounds = [-{half_side}, -{half_side}, {half_side}, {half_side}]
        interest.radius = 150
        groups = [{{ entities = {entities} }}]"
    );
    scenario(options, &text)
}

/// A world that is warmed up after `prepare` has changed it, once its entities have spawned.
fn prepared(scenario: &Scenario, prepare: impl FnOnce(&mut Engine)) -> Runner<Engine> {
    prepare_and_warm(Runner::new(scenario, Engine::new(scenario)), scenario, prepare)
}

fn prepare_and_warm(
    mut runner: Runner<Engine>,
    scenario: &Scenario,
    prepare: impl FnOnce(&mut Engine),
) -> Runner<Engine> {
    runner.skip(1);
    prepare(&mut runner.contender);
    runner.run(scenario.warmup as u32);
    runner
}

/// Spawns entities that no frame moves, evenly over an area.
fn scatter(world: &mut World, area: Rect, count: u32) -> Vec<EntityId> {
    let first_key = (1 << 30) + world.entity_count() as u64;
    let mut dice = Pcg32::seed_from_u64(first_key);
    let spawn = |key| {
        let x = dice.random_range(area.min_x..=area.max_x);
        let y = dice.random_range(area.min_y..=area.max_y);
        world.spawn(Entity::at(x, y).key(key)).unwrap()
    };
    (first_key..).take(count as usize).map(spawn).collect()
}

fn landmark(options: &Options) {
    let scenario = movers(options, 12_000, 4_000);
    let world = |landmarks| {
        prepared(&scenario, |Engine { world, .. }| {
            for (count, appeal) in [(options.count(5_000), 100.0), (landmarks, 5_000.0)] {
                for entity in scatter(world, scenario.bounds(), count) {
                    world.set_appeal_radius(entity, appeal).unwrap();
                }
            }
        })
    };
    let what = "one entity of appeal 5,000 added to 5,000 of appeal 100";
    compare(options, what, Target::AtMost(1.3), [&mut world(1), &mut world(0)]);
}

fn props(options: &Options) {
    let scenario = movers(options, 12_000, 4_000);
    let mut with = prepared(&scenario, |engine| {
        scatter(&mut engine.world, scenario.bounds(), options.count(500_000));
    });
    let what = "500,000 still props added, with no hint";
    compare(options, what, Target::AtMost(6.0), [&mut with, &mut Engine::warm(&scenario)]);
}

fn parents(options: &Options) {
    let without = movers(options, 12_000, 1_000);
    let mut scenario = without.clone();
    let (first_child, children) = (without.entities(), options.count(10_000));
    scenario.groups[0].entities += children;
    let world = |are_tied| {
        let mut runner = Runner::new(&scenario, Engine::new(&scenario));
        // Everyone moves, so a row of the moves is an index. Each child keeps beside its parent.
        runner.edit_frames(move |_, Frame { moves, .. }| {
            for child in first_child as usize..moves.indices.len() {
                let parent = child - children as usize;
                (moves.xs[child], moves.ys[child]) = (moves.xs[parent] + 1.0, moves.ys[parent]);
            }
        });
        prepare_and_warm(runner, &scenario, |engine| {
            for child in (first_child..scenario.entities()).filter(|_| are_tied) {
                let [child, parent] = [child, child - children].map(|index| engine.entity(index));
                engine.world.set_parent(child, Some(parent)).unwrap();
            }
        })
    };
    let [tied, loose, absent] =
        alternate(options, [&mut world(true), &mut world(false), &mut Engine::warm(&without)]);
    report_ratio("a parent for each of 10,000 more entities", Target::AtMost(2.0), &tied, &loose);
    report_ratio("the same, over a world without those entities", Target::None, &tied, &absent);
}

/// If the cost follows what moves, a world ten times as large costs no more.
fn one_mover(options: &Options) {
    let world = |entities: u32, half_side, movers| {
        let text = format!(
            "warmup = 80
            witnesses = 2000
            bounds = [-{half_side}, -{half_side}, {half_side}, {half_side}]
            [[groups]]
            entities = {entities}
            speed = 0
            [[groups]]
            entities = 1
            fixed = true
            speed = {movers}"
        );
        Engine::warm(&scenario(options, &text))
    };
    let (mut large, mut still) = (world(500_000, 12_650, 1), world(500_000, 12_650, 0));
    let [large, small, still] =
        alternate(options, [&mut large, &mut world(50_000, 4_000, 1), &mut still]);
    let what = "one mover among 500,000 still entities, over among 50,000";
    report_ratio(what, Target::AtMost(2.0), &large, &small);
    report_ratio("the same, over no mover", Target::None, &large, &still);
}

fn hidden(options: &Options) {
    const HIDDEN_A_WITNESS: usize = 40;
    let scenario = options.scenario("open-world");
    let mut with = Engine::warm(&scenario);
    let (world, mut dice) = (&mut with.contender.world, Pcg32::seed_from_u64(1));
    for witness in Vec::from_iter(world.witnesses()) {
        let mut view = Vec::from_iter(world.view(witness).unwrap());
        view.shuffle(&mut dice);
        for entity in view.into_iter().take(HIDDEN_A_WITNESS) {
            world.set_pair_visibility(witness, entity, PairVisibility::Hidden).unwrap();
        }
    }
    with.run(2);
    let what = "400,000 pairs of open-world hidden";
    compare(options, what, Target::AtMost(1.3), [&mut with, &mut Engine::warm(&scenario)]);
}

/// The curves hardly differ, so that both worlds send as much.
fn ninth_curve(options: &Options) {
    let world = |curves: u32| {
        let mut scenario = options.scenario("open-world");
        let added = (1..curves).map(|n| format!("{{ name = '{n}', min = 1, max = 5.0{n} }},"));
        let text =
            format!("curves = [{}]\ngroups = [{{ entities = 1 }}]", String::from_iter(added));
        scenario.curves = Scenario::read(text.as_bytes()).unwrap().curves;
        let names = scenario.curves.iter().map(|curve| curve.name.clone());
        scenario.groups[0].curves = names.chain(["default".into()]).collect();
        Engine::warm(&scenario)
    };
    let what = "nine curves in open-world, over eight";
    compare(options, what, Target::AtMost(1.05), [&mut world(9), &mut world(8)]);
}

/// Entities come and go before a client that never answers.
fn silent_client(options: &Options) {
    let text = "witnesses = 1
        bounds = [-35, -35, 35, 35]
        interest.budget = 12_000
        groups = [{ entities = 1, fixed = true }, { entities = 2000, respawns = 0.01 }]";
    let scenario = scenario(options, text);
    let mut engine = Engine::new(&scenario);
    engine.feed = engine.feed.delivery(Delivery::Acknowledged);
    let mut runner = prepare_and_warm(Runner::new(&scenario, engine), &scenario, |engine| {
        let [child, parent] = [1, 2].map(|index| engine.entity(index));
        engine.world.set_parent(child, Some(parent)).unwrap();
    });
    let ticks = runner.run(2_000);
    let [late, early] = [1_700..2_000, 200..500].map(|span| mean(ticks[span].iter().copied()));
    let detail = format!("{late:.3} ms over {early:.3} ms");
    let what = "a silent client's ticks near 2,000, over those near 300";
    report(what, late / early, Target::AtMost(1.3), &detail);
}

fn pile_up(options: &Options) {
    let scenario = scenario(options, "bounds = [0, 0, 0, 0]\ngroups = [{ entities = 60_000 }]");
    let mut runner = Runner::new(&scenario, Engine::new(&scenario));
    let seconds = runner.run(3).iter().sum::<f64>() / 1e3;
    let detail = format!("{:.0} MB", runner.contender.into_bytes() / 1e6);
    report("60,000 witnesses on one point: 3 ticks, s", seconds, Target::AtMost(12.0), &detail);
}

/// Reports the tick of open-world whose frame `upset` changes, over the median tick before it.
fn one_tick(options: &Options, what: &str, target: Target, upset: fn(&mut Frame)) {
    let mut runner = Engine::warm(&options.scenario("open-world"));
    let usual = median(runner.run(options.ticks));
    runner.edit_frames(move |_, frame| upset(frame));
    let ms = runner.time();
    report(what, ms / usual, target, &format!("{ms:.3} ms over {usual:.3} ms"));
}

fn all_teleport(options: &Options) {
    one_tick(options, "everyone teleports: over the median tick", Target::AtMost(6.0), |frame| {
        let mut moves = mem::take(&mut frame.moves);
        moves.xs.shuffle(&mut Pcg32::seed_from_u64(1));
        moves.ys.shuffle(&mut Pcg32::seed_from_u64(2));
        frame.teleports.extend(moves.iter().map(|(index, x, y)| Teleport { index, x, y }));
    });
}

fn mass_despawn(options: &Options) {
    one_tick(options, "90 % despawn: over the median tick", Target::AtMost(4.0), |frame| {
        for (index, x, y) in mem::take(&mut frame.moves).iter() {
            match index % 10 {
                0 => frame.moves.push(index, x, y),
                _ => frame.despawns.push(Despawn { index, key: index.into() }),
            }
        }
    });
}

/// In each tick a few more players jump into a town, and are home the tick after. A larger
/// budget for that one tick stands for a stay long enough to see all of it.
fn town_visits(options: &Options) {
    const VISITORS_A_TICK: u32 = 50;
    let text = "warmup = 2
        bounds = [-2200, -2200, 2200, 2200]
        groups = [{ entities = 10_000, speed = 0 }]";
    let scenario = scenario(options, text);
    let town = Rect::new(9_970.0, -30.0, 10_030.0, 30.0);
    let world = |visitors: u32| {
        let mut runner = prepared(&scenario, |engine| {
            scatter(&mut engine.world, town, options.count(5_000));
        });
        for first in (0..visitors).step_by(VISITORS_A_TICK as usize) {
            let engine = &mut runner.contender;
            let party = (first..visitors.min(first + VISITORS_A_TICK)).map(|i| engine.entity(i));
            let homes = Vec::from_iter(party.map(|e| (e, engine.world.position(e).unwrap())));
            for is_there in [true, false] {
                for &(player, home) in &homes {
                    let (x, y) = if is_there { (10_000.0, 0.0) } else { home };
                    let world = &mut runner.contender.world;
                    world.teleport(player, x, y).unwrap();
                    let budget_bytes = if is_there { 1_000_000 } else { scenario.interest.budget };
                    let witness = world.witness_of(player).unwrap().unwrap();
                    world.set_budget_bytes(witness, budget_bytes).unwrap();
                }
                runner.step();
            }
        }
        runner.run(64);
        (runner.contender.pairs(), runner.contender.into_bytes() / 1e6)
    };
    let [(pairs, after), (_, before)] = [scenario.entities(), VISITORS_A_TICK].map(world);
    let detail = format!("{after:.1} MB over {before:.1} MB, for {pairs} pairs");
    let what = "memory after 10,000 visits to a town, over after 50";
    report(what, after / before, Target::AtMost(1.5), &detail);
}
