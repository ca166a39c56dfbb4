//! Seeded games that use every feature at once. `REPLICA_SEEDS=FIRST..END` runs other seeds.

use std::collections::BTreeSet;
use std::f32::consts::TAU;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::Rng;
use rand::seq::IndexedRandom;
use worldcell::{Executor, GameEvent, PairVisibility};
use worldcell_replica::{FieldValue, Value};

use crate::game::{noise, thing};
use crate::link::Faults;
use crate::rig::{Rig, config};

const PLAYERS: u64 = 4;
const KEYS: u64 = 40;

fn for_seeds(default: Range<u64>, run: impl Fn(u64)) {
    let chosen = std::env::var("REPLICA_SEEDS").ok().map(|text| {
        let (first, end) = text.split_once("..").expect("REPLICA_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    for seed in chosen.unwrap_or(default) {
        assert!(catch_unwind(AssertUnwindSafe(|| run(seed))).is_ok(), "seed {seed}");
    }
}

fn anywhere(rig: &mut Rig) -> [f32; 2] {
    [(); 2].map(|()| rig.dice.random_range(-60 * 64..=60 * 64) as f32 / 64.0)
}

fn populate(rig: &mut Rig) {
    let dice = &mut rig.dice;
    rig.faults = Faults {
        loss: *[0.0, 0.1, 0.4].choose(dice).unwrap(),
        repeats: 0.1,
        latency: dice.random_range(0..5),
        jitter: *[0, 3, 20].choose(dice).unwrap(),
    };
    for key in 0..KEYS {
        let ([x, y], budget) = (anywhere(rig), *[32, 60, 200, 1200].choose(&mut rig.dice).unwrap());
        if key < PLAYERS { rig.join(key, thing(x, y), budget) } else { rig.spawn(key, thing(x, y)) }
    }
}

/// One tick of everything that a game can do. Each value of a secret is new.
fn play(rig: &mut Rig, reuses_keys: bool) {
    for key in 0..KEYS {
        // Each goes straight for a while, or rests.
        let leg = noise(key << 20 | (rig.tick + key) >> 4, 3);
        rig.edit(key, |truth| {
            for (at, &step) in truth.thing.at[..2].iter_mut().zip(&leg[1..]) {
                *at = (*at + f32::from(step as i8) / 64.0 * f32::from(leg[0] > 80))
                    .clamp(-70.0, 70.0);
            }
        });
    }
    for _ in 0..6 {
        let [key, other] = [(); 2].map(|()| rig.dice.random_range(0..KEYS));
        let ([x, y], player, flag) = (anywhere(rig), other % PLAYERS, rig.dice.random_bool(0.5));
        let (unique, len) =
            (rig.dice.random_range(1..1 << 40), *[0, 3, 8, 40, 300].choose(&mut rig.dice).unwrap());
        match rig.dice.random_range(0..20) {
            0 => rig.edit(key, |truth| truth.thing.at = [x, y, x.floor() / 8.0]),
            1 => rig.edit(key, |truth| truth.thing.is_lit ^= true),
            2 => rig.edit(key, |truth| truth.thing.heading = (unique % 4) as f32 * TAU / 4.0),
            3 => rig.edit(key, |truth| truth.thing.sway = (unique % 33) as f32 / 4.0 - 4.0),
            4 => rig.edit(key, |truth| truth.thing.target = flag.then_some(other)),
            5 => rig.edit(key, |truth| truth.thing.name = noise(unique % 3, len)),
            6 | 7 => rig.edit(key, |truth| truth.thing.purse = noise(unique, len)),
            8 => rig.edit(key, |truth| truth.thing.orders = unique as i64),
            9 => rig.edit(key, |truth| truth.owner = flag.then_some(player)),
            10 => rig.edit(key, |truth| truth.group = flag.then_some(other % 2)),
            11 => rig.set_member(player, key % 2, flag),
            12 => _ = rig.with(key, |_, world, entity| world.set_retained(entity, flag).unwrap()),
            13 if key >= PLAYERS => {
                let is_free = reuses_keys && !rig.truth.contains_key(&key);
                if (is_free || unique % 4 == 0 && rig.despawn(key)) && reuses_keys && flag {
                    rig.spawn(key, thing(x, y));
                }
            }
            14 => {
                _ = rig.with(player, |_, world, me| {
                    let rule = if unique % 4 == 0 {
                        PairVisibility::Hidden
                    } else {
                        PairVisibility::default()
                    };
                    let witness = world.witness_of(me).unwrap().unwrap();
                    world
                        .entity_by_key(key)
                        .map(|entity| world.set_pair_visibility(witness, entity, rule).unwrap())
                })
            }
            15 if key > other => {
                _ = rig.with(key, |_, world, child| {
                    // A chain may be too deep, which the world refuses.
                    world
                        .set_parent(child, world.entity_by_key(other).filter(|_| unique % 4 == 0))
                        .ok()
                })
            }
            16 => {
                _ = rig.with(key, |server, world, entity| {
                    let event = GameEvent::on(entity).radius(40.0).id(unique).reliable(flag);
                    server.emit(world, event, &noise(unique, 4)).unwrap();
                })
            }
            17 if unique % 40 == 0 => {
                rig.players.get_mut(&player).unwrap().restart();
                rig.players.get_mut(&player).unwrap().events.clear();
            }
            18 => {
                let health = (unique % 1000) as i16;
                let written = rig.with(key, |server, world, entity| {
                    server.set_column(world, &[entity], 3, &[health]).unwrap();
                    assert_eq!(
                        server.field(world, entity, 3).map(i16::from_value),
                        Ok(Some(health))
                    );
                    assert!(server.set_field(world, entity, 3, Value::Integer(1001)).is_err());
                });
                written
                    .map(|()| rig.truth.get_mut(&key).unwrap().thing.health = health)
                    .unwrap_or_default();
            }
            _ => {}
        }
    }
    rig.step();
}

fn finish(rig: &mut Rig) {
    (rig.cell_faults, rig.faults.jitter) = (Faults::default(), rig.faults.jitter.min(6));
    rig.run(100);
    rig.converge();
    assert_eq!(rig.counts.refusals, 0);
    for player in rig.players.values() {
        assert!(player.events.iter().all(|(id, payload)| *payload == noise(*id, 4)));
        let repeats = player.events.len() - BTreeSet::from_iter(&player.events).len();
        assert!(repeats == 0 || rig.counts.restores > 0, "an event came twice");
    }
}

#[test]
fn mirrors_converge_in_one_world() {
    for_seeds(0..24, |seed| {
        let mut rig = Rig::new(seed, Faults::default());
        populate(&mut rig);
        for _ in 0..2 {
            (0..80).for_each(|_| play(&mut rig, true));
            finish(&mut rig);
        }
    });
}

#[test]
fn mirrors_converge_across_cells_and_through_a_crash() {
    let counts = std::cell::Cell::new((0, 0));
    for_seeds(0..24, |seed| {
        let mut rig = Rig::in_cells(seed, Faults::default(), 2 + seed as u32 % 3);
        populate(&mut rig);
        rig.run(30);
        for has_crash in [false, true] {
            rig.cell_faults = Faults { loss: 0.05, repeats: 0.05, latency: seed % 2, jitter: 2 };
            for tick in 0..100 {
                play(&mut rig, false);
                if has_crash && tick == 30 {
                    rig.sites.remove(seed as usize / 3 % rig.sites.len());
                }
            }
            finish(&mut rig);
        }
        counts.set((
            counts.get().0 + rig.counts.client_handoffs,
            counts.get().1 + rig.counts.restores,
        ));
    });
    assert!(counts.get().0 > 0 && counts.get().1 > 0);
}

#[test]
fn the_datagrams_are_the_same_on_any_number_of_threads() {
    let datagrams = |threads| {
        let config = config().executor(Executor::with_threads(threads).unwrap());
        let mut rig = Rig::with_config(1, Faults::default(), config);
        populate(&mut rig);
        (KEYS..KEYS + 40).for_each(|key| rig.join(key, thing(key as f32 - 60.0, 0.0), 80));
        (0..30).for_each(|_| play(&mut rig, true));
        Vec::from_iter(rig.players.into_values().map(|player| player.sent))
    };
    assert!(datagrams(1) == datagrams(3));
}
