//! The bytes that are really sent.

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use rand::Rng;
use worldcell_bevy::{Tracked, Witness};

use crate::game::{Game, Link, SIZES};

/// A client among 300 entities that all move in every tick. The first is its own.
fn crowd(sizes: Tracked, budget_bytes: u32) -> (Game, Vec<Entity>) {
    let mut game = Game::new();
    let crowd: Vec<_> = (0..300).map(|place| game.spawn(place as f32 * 0.3, 0.0)).collect();
    crowd.iter().for_each(|&entity| _ = game.edit(entity).insert(sizes));
    let client = game.connect();
    game.edit(client).insert(Witness::on(crowd[0]).budget_bytes(budget_bytes));
    (game, crowd)
}

fn march(game: &mut Game, crowd: &[Entity], ticks: usize) {
    for _ in 0..ticks {
        crowd.iter().for_each(|&entity| game.shift(entity, Vec3::Z));
        game.tick();
    }
}

fn mean(bytes: &[usize]) -> usize {
    bytes.iter().sum::<usize>() / bytes.len()
}

#[test]
fn no_tick_exceeds_the_budget_and_near_entities_get_most_of_it() {
    let (mut game, crowd) = crowd(SIZES, 600);
    march(&mut game, &crowd, 40);
    let mut fresh_ticks = [0; 300];
    for _ in 0..60 {
        march(&mut game, &crowd, 1);
        let mirror = game.peers[0].mirror();
        for (count, entity) in fresh_ticks.iter_mut().zip(&crowd) {
            *count += usize::from(mirror[entity] == game.state(*entity));
        }
    }
    let bytes = &game.peers[0].bytes;
    assert!(bytes.iter().all(|&it| it <= 600) && mean(bytes) > 520, "{bytes:?}");
    let (near, far) = (mean(&fresh_ticks[1..30]), mean(&fresh_ticks[270..]));
    assert!(fresh_ticks[0] == 60 && far > 0 && near > 3 * far, "{fresh_ticks:?}");
}

#[test]
fn sizes_that_are_too_small_and_untracked_entities_are_made_up_for() {
    let (mut game, crowd) = crowd(SIZES.update_bytes(5).enter_bytes(5), 600);
    crowd[290..].iter().for_each(|&entity| _ = game.edit(entity).remove::<Tracked>());
    march(&mut game, &crowd, 60);
    let settled = &game.peers[0].bytes[20..];
    assert!((590..=610).contains(&mean(settled)), "{settled:?}");
    assert!(settled.iter().all(|&bytes| bytes < 660), "{settled:?}");
}

#[test]
fn an_entity_larger_than_the_budget_gets_through() {
    let mut game = Game::new();
    let (_, castle) = (game.watch(), game.spawn(10.0, 0.0));
    game.edit(castle).insert(SIZES.enter_bytes(5000));
    game.run(10);
    game.assert_mirrors(0, &[castle]);
}

/// What a game would write without the plugin: each client sees all within 100 of its player.
fn filter_by_radius(server: &mut App) {
    let bit = server.world_mut().resource_scope(|world, mut filters: Mut<FilterRegistry>| {
        world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
            filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
        })
    });
    let filter = move |mut clients: Query<(&Witness, &mut ClientVisibility)>,
                       entities: Query<(Entity, &Transform)>| {
        for (witness, mut visibility) in &mut clients {
            let centre = entities.get(witness.entity).unwrap().1.translation;
            for (entity, transform) in &entities {
                visibility.set(entity, bit, transform.translation.distance(centre) <= 100.0);
            }
        }
    };
    server.add_systems(Update, filter);
}

/// Gives a client's mean and peak bytes a tick, and how far off its copies are within 25 and beyond.
fn measure(mut game: Game, is_tracked: bool) -> (usize, usize, [f32; 2]) {
    let player = game.spawn(0.0, 0.0);
    let mut crowd = vec![(player, Vec3::ZERO)];
    for _ in 1..2000 {
        let step = Quat::from_rotation_y(game.rng.random_range(0.0..std::f32::consts::TAU));
        crowd.push((game.spawn_within(200.0), step * Vec3::X * 0.25));
    }
    if !is_tracked {
        crowd.iter().for_each(|it| _ = game.edit(it.0).remove::<(Tracked, ReplicatePriority)>());
    }
    let client = game.connect();
    game.edit(client).insert(Witness::on(player));
    game.link = Link { loss: 0.1, delay: 1, jitter: 0 };
    let mut errors = [Vec::new(), Vec::new()];
    for tick in 0..100 {
        crowd.iter().for_each(|&(entity, step)| game.shift(entity, step));
        game.tick();
        for (entity, copy) in game.peers[0].mirror().into_iter().filter(|_| tick >= 30) {
            let position = game.state(entity).0;
            if position.length() <= 100.0 {
                errors[usize::from(position.length() > 25.0)].push(position.distance(copy.0));
            }
        }
    }
    let bytes = &game.peers[0].bytes[30..];
    let errors = errors.map(|errors| errors.iter().sum::<f32>() / errors.len() as f32);
    (mean(bytes), *bytes.iter().max().unwrap(), errors)
}

#[test]
#[ignore = "a measurement, for docs/bevy.md"]
fn bytes_with_and_without_the_plugin() {
    let rows = [
        ("replicon alone", measure(Game::with(|_| {}), false)),
        ("a radius filter", measure(Game::with(filter_by_radius), false)),
        ("the plugin", measure(Game::new(), true)),
    ];
    for (name, (mean, peak, [near, far])) in rows {
        println!(
            "{name}: {mean} bytes a tick, at most {peak}; off by {near:.2} near, {far:.2} far"
        );
    }
    let [(_, alone), (_, filtered), (_, plugin)] = rows;
    assert!(plugin.1 <= 1200 && 4 * plugin.0 < filtered.0 && 4 * filtered.0 < alone.0);
    assert!(plugin.2[0] < plugin.2[1]);
}
