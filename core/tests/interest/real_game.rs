//! Height, ranges, viewpoints, attachment, caps and retention, and the faults of slow links.

use std::collections::VecDeque;

use worldcell::*;

use crate::rig::*;

const EAST: [f32; 3] = [1.0, 0.0, 0.0];

#[test]
fn height_counts_by_the_witnesss_scale() {
    for (scale, distance, view) in
        [(0.0, 30.0, &[1][..]), (1.0, 30.27, &[1]), (10.0, 50.0, &[1]), (11.0, 53.25, &[])]
    {
        let mut rig = Rig::new(Config::new(), |it| it.radius(50.0).height_scale(scale));
        let entity = rig.add(Entity::at(30.0, 0.0).height(4.0).key(1));
        assert_eq!(rig.view(), view);
        assert_near(
            rig.world.explain(rig.witness, entity).unwrap().distance.into(),
            distance,
            2e-4,
        );
    }
}

#[test]
fn a_move_on_the_ground_leaves_the_height_and_a_new_height_is_a_change() {
    let mut rig = Rig::plain();
    let entity = rig.add(Entity::at(30.0, 0.0).height(4.0).key(1));
    rig.place(entity, 20.0);
    assert_eq!(rig.world.height(entity), Ok(4.0));
    rig.tick();
    rig.world.set_height(entity, 4.0).unwrap();
    assert_eq!(rig.tick(), nothing());
    rig.world.set_height(entity, 5.0).unwrap();
    assert_eq!(rig.tick(), sent(&[], &[], &[1]));
}

#[test]
fn a_range_of_its_own_or_its_kinds_shortens_the_radius() {
    for by_kind in [false, true] {
        let mut rig = Rig::new(Config::new(), |it| it.radius(300.0).hysteresis(10.0));
        let loot = rig.add(Entity::at(500.0, 0.0).key(1).kind(3));
        match by_kind {
            true => rig.world.set_kind_range(3, Some(30.0)).unwrap(),
            false => rig.world.set_range(loot, Some(30.0)).unwrap(),
        }
        let is_seen = [31.0, 30.0, 40.0, 41.0].map(|x| {
            rig.place(loot, x);
            rig.view() == [1]
        });
        assert_eq!(is_seen, [false, true, true, false]);
    }
}

/// A radius of 150, and a scope of 10° and 1,000 that looks east.
fn sniper() -> Rig {
    let mut rig = Rig::new(Config::new(), |it| it.radius(150.0));
    let scope = Viewpoint::on(rig.player).radius(1000.0).cone(EAST, 10.0);
    rig.world.set_viewpoint(rig.witness, 2, Some(scope)).unwrap();
    rig
}

#[test]
fn a_cone_adds_to_the_circle() {
    let mut rig = sniper();
    let target = rig.add(Entity::at(900.0, 70.0).key(1));
    rig.add(Entity::at(900.0, 90.0).key(2));
    rig.add(Entity::at(-140.0, 0.0).key(3));
    rig.add(Entity::at(900.0, 200.0).key(4).appeal_radius(500.0));
    assert_eq!(rig.view(), [1, 3]);
    assert_eq!(rig.reason(target), Reason::Viewpoint(2));
}

#[test]
fn a_shaking_hand_causes_no_events() {
    let mut rig = sniper();
    rig.add(Entity::at(900.0, 70.0).key(1));
    let (mut enters, mut leaves) = (0, 0);
    for degrees in [4.0_f32, -4.0].repeat(50) {
        let (y, x) = degrees.to_radians().sin_cos();
        rig.world.set_viewpoint_directions(2, &[rig.witness], &[[x, y, 0.0]]).unwrap();
        let sent = rig.tick();
        (enters, leaves) = (enters + sent.enters.len(), leaves + sent.leaves.len());
    }
    assert_eq!((enters, leaves), (1, 0));
}

#[test]
fn two_cameras_feed_one_view() {
    let mut rig = Rig::plain();
    rig.spawn(1, 3000.0);
    for (index, x) in [2950.0, 3050.0].into_iter().enumerate() {
        rig.world.set_viewpoint(rig.witness, index, Some(Viewpoint::at([x, 0.0, 0.0]))).unwrap();
    }
    assert_eq!(rig.tick(), sent(&[], &[1], &[]));
    rig.world.set_viewpoint_points(0, &[rig.witness], &[[0.0; 3]]).unwrap();
    assert_eq!(rig.tick(), nothing());
    rig.world.set_viewpoint(rig.witness, 1, None).unwrap();
    assert_eq!(rig.tick(), sent(&[1], &[], &[]));
}

#[test]
fn a_pair_takes_the_smallest_delta_of_any_viewpoint() {
    let mut rig = Rig::new(Config::new().default_curve(Curve::new(5.0, 100.0).unwrap()), |it| it);
    rig.spawn(1, 100.0);
    rig.spawn(2, -100.0);
    rig.world.set_viewpoint(rig.witness, 0, Some(Viewpoint::at([100.0, 0.0, 0.0]))).unwrap();
    let counts = rig.count_updates(401);
    assert_near(counts[&1], 400.0, 0.02);
    assert_near(counts[&2], 20.0, 0.1);
}

#[test]
fn a_required_layer_is_needed_besides_a_shared_one() {
    let reasons = [1 << 3, 1 << 31, 1 << 3 | 1 << 31].map(|layers| {
        let mut rig = Rig::new(Config::new(), |it| it.layers(layers));
        let rogue = rig.add(Entity::at(5.0, 0.0).key(1).layers(1 << 3).required_layers(1 << 31));
        assert_eq!(rig.view() == [1], rig.reason(rogue).is_visible());
        rig.reason(rogue)
    });
    assert_eq!(reasons, [Reason::MissingLayer, Reason::OtherLayer, Reason::InRange]);
}

#[test]
fn a_witness_may_see_its_own_entity_and_move_to_another() {
    let mut rig = Rig::new(Config::new(), |it| it.sees_own_entity(true));
    let drone = rig.spawn(1, 50.0);
    let own = |rig: &Rig| {
        let packet = rig.packet().unwrap();
        let items = packet.enters().chain(packet.updates());
        (packet.number(), Vec::from_iter(items.filter(|item| item.is_own()).map(Item::key)))
    };
    assert_eq!(rig.tick(), sent(&[], &[0, 1], &[]));
    assert_eq!(own(&rig), (0, vec![0]));
    rig.world.move_witness(rig.witness, drone).unwrap();
    assert_eq!(rig.tick().updates.len(), 2);
    assert_eq!(own(&rig), (1, vec![1]));
}

#[test]
fn a_riders_appeal_shows_the_horse_too() {
    let mut rig = Rig::plain();
    let rider = rig.add(Entity::at(150.0, 0.0).key(1).appeal_radius(100.0));
    let horse = rig.spawn(2, 150.0);
    rig.world.attach(rider, horse).unwrap();
    assert_eq!(rig.tick(), sent(&[], &[2, 1], &[]));
    assert_eq!(rig.reason(horse), Reason::Attached);
    rig.world.set_pair_visibility(rig.witness, rider, PairVisibility::Hidden).unwrap();
    assert_eq!(rig.tick(), sent(&[1, 2], &[], &[]));
}

#[test]
fn a_player_sees_the_ship_underfoot_and_its_crew() {
    let mut rig = Rig::plain();
    let (ship, mate) = (rig.spawn(1, 130.0), rig.spawn(2, 250.0));
    rig.spawn(3, 130.0);
    rig.world.attach(mate, ship).unwrap();
    rig.world.attach(rig.player, ship).unwrap();
    assert_eq!(rig.view(), [1, 2]);
    rig.world.set_parent(rig.player, None).unwrap();
    assert_eq!(rig.view(), []);
}

#[test]
fn a_capped_view_keeps_the_family_then_the_party_then_the_nearest() {
    let mut rig = Rig::new(Config::new(), |it| it.max_entities(5).hysteresis(3.0));
    let near = Vec::from_iter((1..=4).map(|key| rig.spawn(key, key as f32 * 10.0)));
    let (mount, friend) = (rig.spawn(5, 90.0), rig.spawn(6, 900.0));
    rig.world.attach(rig.player, mount).unwrap();
    rig.world.set_visible_to_group(friend, GroupId(1), true).unwrap();
    rig.world.set_group_member(rig.witness, GroupId(1), true).unwrap();
    assert_eq!(rig.view(), [1, 2, 3, 5, 6]);
    assert!(rig.world.explain(rig.witness, near[3]).unwrap().capped);
    rig.place(near[3], 28.0);
    assert_eq!(rig.view(), [1, 2, 3, 5, 6]);
    rig.world.set_pair_boost(rig.witness, near[3], 2.0).unwrap();
    assert_eq!(rig.view(), [1, 2, 4, 5, 6]);
    rig.world.set_max_entities(rig.witness, Some(1)).unwrap();
    assert_eq!(rig.view(), [5]);
}

#[test]
fn no_enter_waits_for_ever_behind_nearer_ones() {
    for (longest_wait, most_ticks) in [(Some(10), 10), (None, 35)] {
        let mut rig = Rig::new(Config::new(), |it| it.budget_bytes(1200));
        rig.world.set_longest_wait_ticks(rig.witness, longest_wait).unwrap();
        rig.spawn(1, 60.0);
        let mut arrows = VecDeque::new();
        let ticks = (1..=most_ticks).find(|&tick| {
            arrows.extend((0..20).map(|at| rig.spawn(100 * tick + at, at as f32)));
            let expired = arrows.len().saturating_sub(60);
            arrows.drain(..expired).for_each(|arrow| rig.world.despawn(arrow).unwrap());
            let has_entered = rig.tick().enters.contains(&1);
            let stats = rig.output.stats();
            assert!(stats.waiting_enters > 0 && u64::from(stats.longest_wait_ticks) >= tick);
            has_entered
        });
        assert!(ticks > Some(1));
    }
}

#[test]
fn a_crowds_leaves_do_not_hold_back_the_first_enter_after_a_teleport() {
    let mut rig = Rig::plain();
    (1..=3000).for_each(|key| _ = rig.spawn(key, (key % 90) as f32));
    rig.spawn(9999, 5000.0);
    rig.tick();
    rig.budget(1200);
    rig.place(rig.player, 5000.0);
    let ticks = Vec::from_iter((0..12).map(|_| rig.tick()));
    assert!(ticks[..2].iter().any(|sent| sent.enters == [9999]));
    assert_eq!(ticks.iter().map(|sent| sent.leaves.len()).sum::<usize>(), 3000);
}

#[test]
fn answers_slower_than_the_timeout_still_count() {
    let config = Config::new().ack_timeout_ticks(127);
    let mut rig = Rig::new(config, |it| it.delivery(Delivery::Acknowledged));
    rig.spawn(1, 0.0);
    let (mut in_flight, mut enters, mut updates) = (VecDeque::from([None; 134]), 0, 0);
    for _ in 0..1000 {
        let sent = rig.busy_tick();
        (enters, updates) = (enters + sent.enters.len(), updates + sent.updates.len());
        in_flight.push_back(rig.packet().map(|packet| packet.number()));
        if let Some(number) = in_flight.pop_front().flatten() {
            rig.world.acknowledge(rig.witness, number).unwrap();
        }
    }
    assert!(enters <= 2 && updates > 850, "{enters} enters, {updates} updates");
}

#[test]
fn a_gap_in_a_window_marks_a_loss() {
    let mut rig = Rig::new(Config::new(), |it| it.delivery(Delivery::Acknowledged));
    let entities = [1, 2].map(|key| rig.spawn(key, 0.0));
    rig.tick();
    rig.world.acknowledge_window(rig.witness, 0, 0).unwrap();
    for entity in entities {
        rig.world.mark_all_changed(&[entity]).unwrap();
        assert_eq!(rig.tick().updates.len(), 1);
    }
    rig.world.acknowledge_window(rig.witness, 2, 0b10).unwrap();
    assert_eq!(rig.tick(), sent(&[], &[], &[1]));
}

#[test]
fn far_entities_cost_their_coarser_sizes() {
    let mut rig = Rig::new(Config::new().detail_levels(&[30.0, 60.0], 0.0), |it| it);
    for (key, x) in [(1, 10.0), (2, 40.0), (3, 70.0)] {
        rig.add(
            Entity::at(x, 0.0).key(key).update_bytes(100).enter_bytes(1000).detail_bytes(1, 1, 10),
        );
    }
    let bytes = [(); 2].map(|()| {
        rig.busy_tick();
        rig.packet().unwrap().bytes()
    });
    assert_eq!(bytes, [1020, 102]);
}

/// 500 retained props, which the player has seen and walked away from.
fn after_a_visit(max_retained: u32) -> (Rig, Vec<EntityId>, u32) {
    let mut rig = Rig::new(Config::new(), |it| it.max_retained(max_retained));
    let prop = |key| rig.add(Entity::at((key % 50) as f32, 0.0).key(key).retained(true));
    let props = Vec::from_iter((1..=500).map(prop));
    rig.tick();
    let bytes = rig.packet().unwrap().bytes();
    rig.place(rig.player, 1000.0);
    rig.tick();
    (rig, props, bytes)
}

#[test]
fn retained_props_come_back_for_a_few_bytes_unless_they_have_changed() {
    let (mut rig, props, first_visit) = after_a_visit(4096);
    assert!(rig.packet().unwrap().leaves().all(Item::is_retained));
    let leaving = rig.packet().unwrap().bytes();
    rig.world.mark_changed(props[6]).unwrap();
    rig.world.despawn(props[7]).unwrap();
    assert_eq!(rig.tick(), sent(&[8], &[], &[]));
    assert!(!rig.packet().unwrap().leaves().any(Item::is_retained));
    rig.place(rig.player, 0.0);
    assert_eq!(rig.tick().enters.len(), 499);
    let packet = rig.packet().unwrap();
    assert!(packet.enters().filter(|item| !item.is_retained()).map(Item::key).eq([7]));
    assert!(leaving + packet.bytes() < first_visit / 4);
}

#[test]
fn a_client_retains_no_more_than_its_cap() {
    let (mut rig, ..) = after_a_visit(100);
    rig.place(rig.player, 0.0);
    assert_eq!(rig.tick().enters.len(), 500);
    let returns = rig.packet().unwrap().enters().filter(|item| item.is_retained()).count();
    assert!((90..=100).contains(&returns), "{returns}");
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let mut rig = sniper();
    let (witness, player, other) = (rig.witness, rig.player, rig.spawn(1, 900.0));
    rig.world.attach(other, player).unwrap();
    rig.tick();
    let (world, scope) = (&mut rig.world, Viewpoint::on(player));
    let before = world.viewpoint(witness, 2);
    let refusals = [
        (world.set_heights(&[other, player], &[1.0, f32::NAN]), "the height is NaN"),
        (world.set_velocities(&[other], &[[0.0, f32::INFINITY, 0.0]]), "a velocity"),
        (world.spawn(Entity::at(0.0, 0.0).detail_bytes(4, 1, 1)).map(drop), "detail level is 4"),
        (world.set_range(other, Some(-1.0)), "the range"),
        (world.set_height_scale(witness, -1.0), "the height scale"),
        (world.set_viewpoint(witness, 8, Some(scope)), "9 viewpoints"),
        (world.set_viewpoint(witness, 2, Some(scope.cone([0.0; 3], 10.0))), "direction"),
        (world.set_viewpoint(witness, 2, Some(scope.cone(EAST, 361.0))), "opening angle"),
        (
            world.set_viewpoint_directions(2, &[witness; 2], &[[0.0, 1.0, 0.0], [0.0; 3]]),
            "direction",
        ),
        (world.set_viewpoint_directions(0, &[witness], &[EAST]), "no cone at index 0"),
        (world.attach(player, other), "cycle"),
        (world.emit(GameEvent::on(other).lifetime_ticks(0)), "lifetime"),
        (world.emit(GameEvent::at([0.0; 3]).radius(f32::NAN)), "an event's radius"),
    ];
    for (refusal, cause) in refusals {
        let message = refusal.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!((world.viewpoint(witness, 2), world.entity_count()), (before, 2));
    assert_eq!(rig.tick(), nothing());
    assert!(rig.packet().is_none());
}
