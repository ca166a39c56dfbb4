//! Who is sent what.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use worldcell::{Config, GroupId};
use worldcell_bevy::{
    Axes, Interest, Rejected, Tracked, Witness, WorldcellPlugin, WorldcellSystems,
};

use crate::game::{Game, Health, SIZES};

/// Runs `work` once, after the plugin's tick and before replicon sends.
fn game_with_late_work() -> Game {
    Game::with(|server| {
        let run = |world: &mut World| {
            world.remove_resource::<LateWork>().into_iter().for_each(|work| work.0(world));
        };
        server.add_plugins(WorldcellPlugin::default());
        server.add_systems(PostUpdate, run.after(WorldcellSystems).before(ServerSystems::Send));
    })
}

#[derive(Resource)]
struct LateWork(Box<dyn FnOnce(&mut World) + Send + Sync>);

#[test]
fn nothing_out_of_view_is_sent_at_a_spawn_or_a_join() {
    let mut game = game_with_late_work();
    game.spawn(500.0, 0.0);
    game.watch();
    game.connect();
    let near = game.spawn(99.0, 0.0);
    game.spawn(0.0, 101.0);
    game.world().insert_resource(LateWork(Box::new(|world| {
        world.spawn((Replicated, SIZES, Transform::from_xyz(500.0, 0.0, 0.0)));
    })));
    for _ in 0..3 {
        game.tick();
        game.assert_mirrors(0, &[near]);
        game.assert_mirrors(1, &[]);
    }
}

#[test]
fn an_entity_that_despawns_as_it_leaves_does_not_linger() {
    let mut game = game_with_late_work();
    let (_, wolf) = (game.watch(), game.spawn(10.0, 0.0));
    game.run(2);
    game.shift(wolf, Vec3::X * 500.0);
    game.world().insert_resource(LateWork(Box::new(move |world| _ = world.despawn(wolf))));
    game.run(2);
    game.assert_mirrors(0, &[]);
}

#[test]
fn the_components_settings_take_effect_when_they_change() {
    let mut game = Game::new();
    let (client, tower) = (game.watch(), game.spawn(150.0, 0.0));
    let witness = *game.witness(client);
    for (tracked, witness, is_seen) in [
        (SIZES, witness, false),
        (SIZES.appeal_radius(60.0), witness, true),
        (SIZES, witness.hysteresis(60.0), true),
        (SIZES, witness, false),
        (SIZES.always_visible(true), witness, true),
        (SIZES.always_visible(true).layers(2), witness.layers(1), false),
        (SIZES, witness.radius(160.0), true),
        (SIZES.range(Some(140.0)), witness.radius(160.0), false),
        (SIZES, witness.radius(160.0).max_entities(Some(1)), true),
        (SIZES, witness.radius(160.0).max_entities(Some(0)), false),
    ] {
        game.edit(tower).insert(tracked);
        *game.witness(client) = witness;
        game.tick();
        assert_eq!(game.peers[0].mirror().contains_key(&tower), is_seen, "{tracked:?} {witness:?}");
    }
}

#[test]
fn height_is_along_the_chosen_axis() {
    for (axes, scale, is_seen) in [
        (Axes::YUp, 1.0, [false, false]),
        (Axes::YUp, 0.5, [true, false]),
        (Axes::ZUp, 1.0, [false, false]),
        (Axes::ZUp, 0.5, [false, true]),
        (Axes::Flat, 1.0, [false, true]),
    ] {
        let mut game = Game::with(|it| _ = it.add_plugins(WorldcellPlugin::default().axes(axes)));
        let client = game.watch();
        game.witness(client).height_scale = scale;
        let [along_y, along_z] = [game.spawn(0.0, 0.0), game.spawn(0.0, 150.0)];
        game.shift(along_y, Vec3::Y * 150.0);
        game.tick();
        let mirror = game.peers[0].mirror();
        assert_eq!([along_y, along_z].map(|it| mirror.contains_key(&it)), is_seen, "{axes:?}");
    }
}

#[test]
fn an_untracked_entity_goes_to_everyone_as_without_the_plugin() {
    let mut game = Game::new();
    let (_, far) = (game.connect(), game.spawn(500.0, 0.0));
    game.run(2);
    game.edit(far).remove::<Tracked>();
    for health in 0..3 {
        game.edit(far).insert(Health(health));
        game.tick();
        game.assert_mirrors(0, &[far]);
    }
    game.edit(far).insert(SIZES);
    game.tick();
    game.assert_mirrors(0, &[]);
}

#[test]
fn a_viewpoint_may_be_shared_moved_despawned_and_taken_away() {
    let mut game = Game::new();
    let [ann, bob, tree] = [0.0, 90.0, 180.0].map(|x| game.spawn(x, 0.0));
    let clients = [(); 2].map(|()| game.connect());
    clients.iter().for_each(|&client| _ = game.edit(client).insert(Witness::on(ann)));
    game.tick();
    (0..2).for_each(|peer| game.assert_mirrors(peer, &[ann, bob]));

    game.witness(clients[1]).entity = bob;
    game.tick();
    game.assert_mirrors(1, &[ann, bob, tree]);
    assert!(game.peers[1].bytes[1] < 30, "only the tree is sent");

    game.edit(bob).despawn();
    game.edit(clients[0]).remove::<Witness>();
    game.run(2);
    game.assert_mirrors(0, &[]);
    game.assert_mirrors(1, &[ann, tree]);

    game.world().resource_mut::<NextState<ServerState>>().set(ServerState::Stopped);
    game.tick();
    let world = game.interest().world();
    assert_eq!((world.entity_count(), world.witness_count()), (2, 0));
}

#[test]
fn a_witness_may_come_before_its_client_is_authorized() {
    let mut game = Game::new();
    let (_, player) = (game.connect(), game.spawn(0.0, 0.0));
    let client = game.world().spawn((ConnectedClient { max_size: 1200 }, Witness::on(player))).id();
    game.run(3);
    game.edit(client).insert(AuthorizedClient);
    game.server.update();
    let messages = game.world().resource::<ServerMessages>();
    assert!(messages.iter_sent().any(|(receiver, ..)| receiver == client));
}

#[test]
fn a_child_stands_where_its_parent_puts_it_and_is_seen_only_with_it() {
    let mut game = Game::new();
    game.watch();
    let [ship, bow, stern] = [90.0, 30.0, -30.0].map(|x| game.spawn(x, 0.0));
    game.edit(ship).add_children(&[bow, stern]);
    game.tick();
    game.assert_mirrors(0, &[ship, stern]);
    game.shift(ship, Vec3::X * 20.0);
    game.tick();
    game.assert_mirrors(0, &[]);

    game.edit(stern).remove::<ChildOf>().add_child(ship);
    game.tick();
    game.assert_mirrors(0, &[ship, stern]);
    assert!(game.world().resource::<Messages<Rejected>>().is_empty());
}

#[test]
fn a_disabled_entity_is_still_followed() {
    let mut game = Game::new();
    let (_, wolf) = (game.watch(), game.spawn(10.0, 0.0));
    game.edit(wolf).insert(Disabled);
    for health in 0..2 {
        game.edit(wolf).insert(Health(health));
        game.tick();
        game.assert_mirrors(0, &[wolf]);
    }
}

#[test]
fn the_world_is_open_to_groups() {
    let mut game = Game::new();
    let (client, mate) = (game.watch(), game.spawn(5000.0, 0.0));
    let mut interest = game.world().resource_mut::<Interest>();
    let (witness, entity) = (interest.witness(client).unwrap(), interest.entity(mate).unwrap());
    interest.world_mut().set_group_member(witness, GroupId(1), true).unwrap();
    interest.world_mut().set_visible_to_group(entity, GroupId(1), true).unwrap();
    game.tick();
    game.assert_mirrors(0, &[mate]);
}

#[test]
fn a_bad_value_is_reported_once_and_harms_nothing_else() {
    let mut game = Game::new();
    let (client, wolf, lost) = (game.watch(), game.spawn(10.0, 0.0), game.spawn(f32::NAN, 0.0));
    let mut reports = Vec::new();
    for _ in 0..4 {
        game.tick();
        game.assert_mirrors(0, &[wolf]);
        let mut messages = game.world().resource_mut::<Messages<Rejected>>();
        reports.extend(messages.drain().map(|it| (it.entity, it.error.to_string())));
        game.witness(client).radius = -1.0;
    }
    let [(first, position), (second, radius)] = &reports[..] else { panic!("{reports:?}") };
    assert!((*first, *second) == (lost, client));
    assert!(position.contains("NaN") && radius.contains("radius"), "{reports:?}");

    game.edit(lost).insert(Transform::default());
    game.tick();
    game.assert_mirrors(0, &[wolf, lost]);
}

#[test]
#[should_panic = "after `RepliconPlugins`"]
fn a_missing_replicon_is_named() {
    App::new().add_plugins(WorldcellPlugin::default());
}

#[test]
#[should_panic = "enter_share"]
fn a_bad_config_is_named() {
    Game::with(|server| {
        _ = server.add_plugins(WorldcellPlugin::new(Config::new().enter_share(2.0)))
    });
}
