//! NaN, infinities, zeros and far coordinates.

use worldcell::limits::{MAX_COORDINATE, MAX_DISTANCE};
use worldcell::partition::{Controller, Map, Report};
use worldcell::*;

use crate::support::*;

const NOT_FINITE: [f32; 3] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];

#[test]
fn no_call_on_a_world_takes_a_number_that_is_not_finite() {
    let mut world = world();
    let [player, entity] = [0.0, 1.0].map(|x| spawn(&mut world, x));
    let witness = world.add_witness(Witness::on(player)).unwrap();
    assert_eq!(tick(&mut world).enters, 1);
    tick(&mut world);
    let at_rest = tick(&mut world);

    for bad in NOT_FINITE {
        refused("x is", || world.spawn(Entity::at(bad, 0.0)));
        refused("load", || world.spawn(Entity::at(0.0, 0.0).load(bad)));
        refused("y is", || world.set_position(entity, 5.0, bad));
        refused("x is", || world.teleport(entity, bad, 5.0));
        refused("load", || world.set_load(entity, bad));
        refused("appeal", || world.set_appeal_radius(entity, bad));
        refused("radius", || world.add_witness(Witness::on(entity).radius(bad)));
        refused("hysteresis", || world.add_witness(Witness::on(entity).hysteresis(bad)));
        refused("radius", || world.set_radius(witness, bad));
        refused("hysteresis", || world.set_hysteresis(witness, bad));
        refused("boost", || world.set_pair_boost(witness, entity, bad));
    }
    assert_eq!(tick(&mut world), at_rest);
}

#[test]
fn no_setting_takes_a_number_that_is_not_finite() {
    type Partition = partition::Config;
    let partition: [fn(Partition, f32) -> Partition; _] = [
        Partition::ghost_distance,
        Partition::ghost_load,
        Partition::offload_margin,
        Partition::smoothing,
        Partition::tolerance,
        Partition::safety_bound,
        Partition::max_shed,
        Partition::chunk_size,
        Partition::look_ahead,
    ];
    for bad in NOT_FINITE {
        let value = &format!("is {bad},");
        refused(value, || World::new(Config::new().window(bad)));
        refused(value, || World::new(Config::new().enter_share(bad)));
        refused(value, || World::new(Config::new().detail_levels(&[bad], 0.0)));
        refused(value, || World::new(Config::new().detail_levels(&[1.0], bad)));
        refused(value, || Curve::new(bad, 1.0));
        refused(value, || Curve::new(1.0, bad));
        refused(value, || Curve::default().range(bad));
        refused(value, || streaming::Streamer::new(streaming::Config::new().prefetch_speed(bad)));
        refused(value, || Map::new(SpaceId(0), Rect::new(0.0, 0.0, 1.0, bad), 1));
        refused(value, || Report::new().set_measured_load(bad));
        refused(value, || handoff::Coordinator::new(map(1)?, protocol().keep_margin(bad), 0));
        for set in partition {
            refused(value, || Controller::new(map(1)?, set(Partition::new(), bad)));
        }
    }
}

#[test]
fn a_budget_of_zero_sends_nothing_and_loses_nothing() {
    for delivery in [Delivery::Reliable, Delivery::Acknowledged] {
        let mut world = world();
        let [player, leaver, mover] = [0.0, 1.0, 2.0].map(|x| spawn(&mut world, x));
        let witness = world.add_witness(Witness::on(player).delivery(delivery)).unwrap();
        assert_eq!(tick(&mut world).enters, 2);
        world.acknowledge(witness, 0).unwrap();

        world.set_budget_bytes(witness, 0).unwrap();
        world.despawn(leaver).unwrap();
        world.set_position(mover, 3.0, 0.0).unwrap();
        spawn(&mut world, 4.0);
        assert!((0..200).all(|_| tick(&mut world).packets == 0));

        world.set_budget_bytes(witness, u32::MAX).unwrap();
        let TickStats { leaves, enters, updates, .. } = tick(&mut world);
        assert_eq!((leaves, enters, updates), (1, 1, 1), "{delivery:?}");
    }
}

#[test]
fn far_from_the_origin_positions_are_coarse_but_views_are_exact() {
    let spacings = [(1e3, 1.0 / 16384.0), (1e4, 1.0 / 1024.0), (1e5, 1.0 / 128.0), (1e6, 0.0625)];
    for (far, spacing) in spacings.into_iter().chain([(MAX_COORDINATE, 1.0_f32)]) {
        assert_eq!(far - far.next_down(), spacing);
        for side in [-1.0, 1.0] {
            let mut world = world();
            let mut place = |steps: f32| {
                world.spawn(Entity::at(side * (far - steps * spacing), side * far)).unwrap()
            };
            let [player, on_the_edge, _beyond] = [0.0, 3.0, 4.0].map(&mut place);
            let witness = world.add_witness(Witness::on(player).radius(3.0 * spacing)).unwrap();
            tick(&mut world);
            assert!(world.view(witness).unwrap().eq([on_the_edge]), "at {far}");
        }
    }
}

#[test]
fn the_largest_distances_add_up_without_overflow() {
    let mut world = world();
    let [player, entity] = [-MAX_COORDINATE, MAX_COORDINATE].map(|x| spawn(&mut world, x));
    let view = Witness::on(player).radius(MAX_DISTANCE).hysteresis(MAX_DISTANCE);
    world.add_witness(view).unwrap();
    world.set_appeal_radius(entity, MAX_DISTANCE).unwrap();
    assert_eq!(tick(&mut world).enters, 1);
    world.despawn(entity).unwrap();
    assert_eq!(tick(&mut world).leaves, 1);

    refused("x is", || world.set_position(player, MAX_COORDINATE.next_up(), 0.0));
    refused("appeal", || world.set_appeal_radius(player, MAX_DISTANCE.next_up()));
}
