//! Every change arrives in the end.

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::backend::channels::ClientChannel;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell_bevy::{Tracked, Witness};

use crate::game::{Face, Game, Guild, Health, Link, SIZES, Shield, Unmasked};

#[test]
fn mirrors_converge_under_loss_delay_and_churn() {
    for (seed, (loss, delay, jitter)) in (0..).zip([(0.3, 0, 0), (0.3, 3, 4), (0.6, 1, 2)]) {
        let mut game = Game::new();
        let mut rng = Pcg64::seed_from_u64(seed);
        game.link = Link { loss, delay, jitter };
        let players = [(); 3].map(|()| game.spawn_within(60.0));
        let mut others: Vec<_> = (0..120).map(|_| game.spawn_within(150.0)).collect();
        for tick in 0..120 {
            if tick % 40 == 0 {
                let client = game.connect();
                game.edit(client).insert(Witness::on(players[tick / 40]).budget_bytes(200));
            }
            for &entity in players.iter().chain(&others).filter(|_| rng.random_bool(0.3)) {
                let [x, z] = [(); 2].map(|()| game.rng.random_range(-12.0..12.0));
                game.shift(entity, Vec3::new(x, 0.0, z));
            }
            for _ in 0..12 {
                let entity = *others.choose(&mut rng).unwrap();
                match rng.random_range(0..8) {
                    0 => _ = game.edit(entity).insert(Shield(rng.random())),
                    1 => _ = game.edit(entity).remove::<Shield>(),
                    2 => _ = game.edit(entity).remove::<Tracked>().insert(SIZES),
                    3 => {
                        game.edit(entity).despawn();
                        others.retain(|&other| other != entity);
                        others.push(game.spawn_within(150.0));
                    }
                    _ => _ = game.edit(entity).insert(Health(rng.random())),
                }
            }
            game.tick();
        }
        game.run(150);
        for (peer, &player) in players.iter().enumerate() {
            let is_near = |&it: &Entity| game.state(it).0.distance(game.state(player).0) <= 100.0;
            let near: Vec<_> = players.iter().chain(&others).copied().filter(is_near).collect();
            assert!(near.len() > 10);
            game.assert_mirrors(peer, &near);
            assert_eq!(game.peers[peer].bytes.last(), Some(&0));
        }
    }
}

#[test]
fn a_lost_last_update_is_sent_again_within_a_few_round_trips() {
    let mut game = Game::new();
    let (_, door) = (game.watch(), game.spawn(10.0, 0.0));
    game.run(3);
    game.link.loss = 1.0;
    game.edit(door).insert(Health(0));
    game.run(30);
    assert_eq!(game.peers[0].mirror()[&door].1, Some(Health(100)));
    game.link.loss = 0.0;
    game.run(13);
    game.assert_mirrors(0, &[door]);
}

#[test]
fn one_lost_message_of_a_tick_with_several_is_made_up_for() {
    let mut game = Game::new();
    let client = game.watch();
    game.witness(client).budget_bytes = 100_000;
    let crowd: Vec<_> = (0..250).map(|_| game.spawn_within(50.0)).collect();
    game.run(3);
    game.link.loss = 0.4;
    for _ in 0..4 {
        crowd.iter().for_each(|&entity| game.shift(entity, Vec3::X));
        game.tick();
        assert!(game.peers[0].bytes.last() > Some(&3600));
        game.run(60);
        game.assert_mirrors(0, &crowd);
    }
}

#[test]
fn a_slow_link_without_loss_soon_has_nothing_sent_twice() {
    let mut game = Game::new();
    let (_, door) = (game.watch(), game.spawn(10.0, 0.0));
    game.link.delay = 20;
    for health in 0..3 {
        game.peers[0].bytes.clear();
        game.edit(door).insert(Health(health));
        game.run(100);
        game.assert_mirrors(0, &[door]);
    }
    assert_eq!(game.peers[0].bytes.iter().filter(|&&bytes| bytes > 0).count(), 1);
}

#[test]
fn a_change_that_waits_for_its_turn_outlives_any_insertion_or_removal() {
    type Edit = fn(&mut Game, Entity, Entity);
    let cases: [(&str, Edit, Edit); 6] = [
        ("insertion", |_, _, _| {}, |game, it, _| _ = game.edit(it).insert(Shield(1))),
        (
            "removal",
            |game, it, _| _ = game.edit(it).insert(Shield(1)),
            |game, it, _| _ = game.edit(it).remove::<Shield>(),
        ),
        (
            "both",
            |_, _, _| {},
            |game, it, _| _ = game.edit(it).insert(Shield(1)).remove::<Shield>(),
        ),
        (
            "a rule's filter",
            |game, it, _| _ = game.edit(it).insert(Face),
            |game, it, _| _ = game.edit(it).insert(Unmasked),
        ),
        (
            "a visibility filter",
            |game, it, _| _ = game.edit(it).insert((Shield(1), Guild)),
            |game, _, client| _ = game.edit(client).insert(Guild),
        ),
        (
            "an insertion during a pause",
            |_, _, _| {},
            |game, it, _| {
                game.edit(it).remove::<Replicated>().insert(Shield(1));
                game.run(2);
                game.edit(it).insert(Replicated);
            },
        ),
    ];
    let is_lost = |&&(_, prepare, edit): &&(&str, Edit, Edit)| {
        let mut game = Game::new();
        let (client, wolf) = (game.watch(), game.spawn(10.0, 0.0));
        prepare(&mut game, wolf, client);
        game.run(3);
        game.witness(client).budget_bytes = 0;
        game.edit(wolf).insert(Health(7));
        game.run(3);
        assert_eq!(game.peers[0].mirror()[&wolf].1, Some(Health(100)));
        edit(&mut game, wolf, client);
        game.run(3);
        game.witness(client).budget_bytes = 1200;
        game.run(20);
        game.peers[0].mirror()[&wolf] != game.state(wolf)
    };
    assert_eq!(Vec::from_iter(cases.iter().filter(is_lost).map(|case| case.0)), [""; 0]);
}

#[test]
fn a_change_between_two_server_ticks_is_not_missed() {
    let mut game = Game::with(|server| {
        let is_third = |mut frames: Local<u32>| {
            *frames += 1;
            frames.is_multiple_of(3)
        };
        server.add_plugins(worldcell_bevy::WorldcellPlugin::default());
        server.configure_sets(PostUpdate, ServerSystems::IncrementTick.run_if(is_third));
    });
    let (_, wolf) = (game.watch(), game.spawn(10.0, 0.0));
    for health in 0..3 {
        game.edit(wolf).insert(Health(health));
        game.run(7);
        game.assert_mirrors(0, &[wolf]);
    }
}

#[test]
fn malformed_and_unknown_acknowledgements_settle_nothing() {
    let mut game = Game::new();
    let (client, door) = (game.watch(), game.spawn(10.0, 0.0));
    game.run(3);
    game.link.loss = 1.0;
    game.edit(door).insert(Health(0));
    game.tick();
    for numbers in [&[][..], &[0], &[0xff, 0xff, 9, 9]] {
        let mut messages = game.world().resource_mut::<ServerMessages>();
        messages.insert_received(client, ClientChannel::MutationAcks, numbers);
    }
    game.link.loss = 0.0;
    game.run(15);
    game.assert_mirrors(0, &[door]);
}
