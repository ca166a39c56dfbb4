use std::time::Duration;

use worldcell::*;

use crate::rig::*;

#[test]
fn a_bulk_move_with_one_bad_row_moves_nothing_and_names_it() {
    let mut rig = Rig::plain();
    let [good, gone] = [rig.spawn(1, 1.0), rig.spawn(2, 2.0)];
    rig.world.despawn(gone).unwrap();
    rig.tick();
    let mut refusal = |ids: &[EntityId], ys: &[f32]| {
        rig.world.set_positions(ids, &[9.0, 9.0], ys).unwrap_err().to_string()
    };
    assert_eq!(
        refusal(&[good, good], &[0.0, f32::NAN]),
        "y is NaN, but must be a number within ±1e7"
    );
    assert_eq!(
        refusal(&[good, good], &[0.0, -2e7]),
        "y is -20000000, but must be a number within ±1e7"
    );
    assert_eq!(refusal(&[good, gone], &[0.0, 0.0]), "the entity handle 0x100000002 is stale");
    assert_eq!(refusal(&[good, good], &[0.0]), "ys has 1 items, but 2 are needed");
    assert_eq!((rig.world.position(good), rig.tick()), (Ok((1.0, 0.0)), nothing()));
}

#[test]
fn bad_settings_are_refused_by_name_before_anything_is_allocated() {
    let new = Config::new;
    for (config, name) in [
        (new().window(0.0), "window"),
        (new().window(f32::NAN), "window"),
        (new().enter_share(1.5), "enter_share"),
        (new().ack_timeout_ticks(0), "ack_timeout_ticks"),
        (new().detail_levels(&[1.0, 2.0, 3.0, 4.0], 0.0), "detail levels"),
        (new().detail_levels(&[2.0, 2.0], 0.0), "detail threshold"),
        (new().inbox_commands(usize::MAX), "inbox"),
        (new().reserve(usize::MAX, 0, 0), "entities"),
        (new().reserve(0, 0, usize::MAX), "pairs"),
    ] {
        let message = World::new(config).unwrap_err().to_string();
        assert!(message.contains(name), "{message}");
    }
    assert!(Executor::with_threads(0).is_err() && Executor::with_threads(usize::MAX).is_err());
}

#[test]
fn time_may_stand_still_but_not_go_back_and_the_halves_must_alternate() {
    let Rig { mut world, mut output, .. } = Rig::plain();
    let now = Duration::from_secs(5);
    assert!(world.finish_tick(&mut output).is_err());
    world.tick(now, &mut output).unwrap();
    assert!(matches!(world.tick(now / 2, &mut output), Err(Error::TimeWentBackwards { .. })));
    world.begin_tick(now, &mut output).unwrap();
    assert!(world.begin_tick(now, &mut output).is_err());
    world.finish_tick(&mut output).unwrap();
    world.tick(Duration::MAX, &mut output).unwrap();
    assert_eq!(output.tick_number(), 3);
}

#[test]
fn zero_radii_negative_zero_subnormals_and_the_farthest_corners_work() {
    let mut rig = Rig::new(Config::new(), |witness| witness.radius(-0.0));
    let entities = [(1, -0.0), (2, 1e-40), (3, 1e-3), (4, 1e7)].map(|(key, x)| rig.spawn(key, x));
    let mut enters = rig.tick().enters;
    enters.sort();
    assert_eq!(enters, [1, 2]);
    rig.place(entities[0], 0.0);
    assert_eq!(rig.tick(), nothing(), "negative zero is the same place");
    assert_eq!(rig.busy_tick().updates.len(), 2);
    rig.world.teleport(rig.player, -1e7, -1e7).unwrap();
    rig.world.set_radius(rig.witness, limits::MAX_DISTANCE).unwrap();
    assert_eq!(rig.tick().enters, [3, 4]);
}

#[test]
fn duplicate_keys_names_and_witnesses_and_unknown_curves_are_refused() {
    let mut rig = Rig::plain();
    assert!(matches!(rig.world.spawn(Entity::at(0.0, 0.0).key(0)), Err(Error::Duplicate { .. })));
    assert!(matches!(
        rig.world.spawn(Entity::at(0.0, 0.0).curve(CurveId(9))),
        Err(Error::Unknown { .. })
    ));
    assert!(rig.world.spawn(Entity::at(0.0, 0.0).update_bytes(65_536)).is_err());
    assert!(rig.world.add_witness(Witness::on(rig.player)).is_err());
    assert!(rig.world.add_curve("default", Curve::default()).is_err());
    assert_eq!((rig.world.entity_count(), rig.world.witness_count()), (1, 1));
}

#[test]
fn there_is_room_for_65_535_curves_and_the_last_works() {
    let mut rig = Rig::plain();
    let slow = Curve::new(50.0, 50.0).unwrap();
    let last = (0..65_535)
        .map(|name| rig.world.add_curve(&name.to_string(), slow).unwrap())
        .last()
        .unwrap();
    assert!(matches!(rig.world.add_curve("more", slow), Err(Error::LimitExceeded { .. })));
    rig.world.spawn(Entity::at(1.0, 0.0).key(1).curve(last)).unwrap();
    assert_near(rig.count_updates(1000)[&1], 100.0, 0.02);
}

#[test]
fn one_bad_handle_anywhere_in_a_long_list_moves_nothing() {
    let mut rig = Rig::plain();
    let entities = Vec::from_iter((1..=40).map(|key| rig.spawn(key, 1.0)));
    rig.tick();
    for at in 0..entities.len() {
        for generations in [1, 2] {
            let mut given = entities.clone();
            given[at] = EntityId::from_bits(given[at].to_bits() + (generations << 32));
            assert!(rig.world.set_positions(&given, &[2.0; 40], &[0.0; 40]).is_err());
        }
        assert_eq!(rig.tick(), nothing());
    }
    for at in 0..entities.len() {
        let ys = Vec::from_iter((0..40).map(|other| f32::from(other <= at)));
        rig.world.set_positions(&entities, &[1.0; 40], &ys).unwrap();
        assert_eq!(rig.tick().updates, [at as u64 + 1]);
    }
}
