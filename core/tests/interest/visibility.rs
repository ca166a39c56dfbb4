use worldcell::*;

use crate::rig::*;

#[test]
fn jitter_across_the_radius_gives_one_enter_and_no_leave() {
    let mut rig = Rig::new(Config::new(), |witness| witness.hysteresis(5.0));
    let entity = rig.spawn(1, 100.5);
    let (mut enters, mut leaves) = (0, 0);
    for tick in 0..1000 {
        rig.place(entity, if tick % 2 == 0 { 100.5 } else { 99.5 });
        let sent = rig.tick();
        (enters, leaves) = (enters + sent.enters.len(), leaves + sent.leaves.len());
    }
    assert_eq!((enters, leaves), (1, 0));
}

#[test]
fn the_edge_is_the_same_in_eight_directions_whoever_moves_and_wherever() {
    let directions =
        [(5., 0.), (3., 4.), (0., 5.), (-4., 3.), (-5., 0.), (-3., -4.), (0., -5.), (4., -3.)];
    for (dx, dy) in directions {
        for (origin, witness_moves) in [(0.0, false), (0.0, true), (-5000.0, false), (-60.0, true)]
        {
            let mut rig = Rig::new(Config::new(), |witness| witness.hysteresis(10.0));
            let other = rig.spawn(1, 0.0);
            let (mover, still) =
                if witness_moves { (rig.player, other) } else { (other, rig.player) };
            rig.world.set_position(still, origin, origin).unwrap();
            let events = [21.0, 20.0, 22.0, 23.0, 22.0, 20.0].map(|steps| {
                rig.world.set_position(mover, origin + dx * steps, origin + dy * steps).unwrap();
                let sent = rig.tick();
                (sent.enters.len(), sent.leaves.len())
            });
            assert_eq!(events, [(0, 0), (1, 0), (0, 0), (0, 1), (0, 0), (1, 0)]);
        }
    }
}

#[test]
fn a_smaller_radius_and_a_teleport_in_one_tick_take_effect_together() {
    let mut rig = Rig::plain();
    for (key, x) in [(1, 10.0), (2, 90.0), (3, 95.0), (4, 130.0), (5, 141.0)] {
        rig.spawn(key, x);
    }
    assert_eq!(rig.tick(), sent(&[], &[1, 2, 3], &[]));
    rig.world.set_radius(rig.witness, 20.0).unwrap();
    rig.world.teleport(rig.player, 115.0, 0.0).unwrap();
    let mut packet = rig.tick();
    packet.leaves.sort();
    assert_eq!(packet, sent(&[1, 2], &[4], &[]));
}

#[test]
fn a_respawn_in_one_tick_is_a_leave_then_an_enter_and_the_old_handle_is_refused() {
    let mut rig = Rig::plain();
    let first = rig.spawn(1, 5.0);
    let mut old = first;
    rig.tick();
    for _ in 0..2 {
        rig.world.despawn(old).unwrap();
        let new = rig.spawn(1, 5.0);
        assert_eq!(rig.tick(), sent(&[1], &[1], &[]));
        let packet = rig.packet().unwrap();
        assert_eq!(
            packet.leaves().chain(packet.enters()).map(Item::entity).collect::<Vec<_>>(),
            [old, new]
        );
        assert!(matches!(rig.world.mark_changed(old), Err(Error::StaleHandle { .. })));
        old = new;
    }
    assert_eq!(old.index(), first.index(), "the slot is used again");
    assert!(!rig.world.contains(first));
}

#[test]
fn past_the_cap_on_pairs_witnesses_keep_their_nearest_and_the_tick_says_so() {
    let mut rig = Rig::new(Config::new().max_pairs(10), |witness| witness);
    let entities: Vec<_> = (1..=30).map(|key| rig.spawn(key, key as f32)).collect();
    assert_eq!(rig.tick().enters, (1..=10).collect::<Vec<_>>());
    assert_eq!(rig.output.stats().capped_witnesses, 1);
    rig.place(entities[29], 0.5);
    assert_eq!(rig.tick(), sent(&[10], &[30], &[]));

    rig.world.add_witness(Witness::on(entities[20]).budget_bytes(AMPLE)).unwrap();
    rig.tick();
    assert_eq!((rig.output.stats().visible_pairs, rig.output.stats().capped_witnesses), (10, 2));
    entities[3..].iter().for_each(|&entity| rig.world.despawn(entity).unwrap());
    rig.tick();
    assert_eq!((rig.output.stats().visible_pairs, rig.output.stats().capped_witnesses), (3, 0));
}

#[test]
fn only_witnesses_near_a_change_take_a_turn() {
    let mut rig = Rig::plain();
    let entities: Vec<_> = (1..2000).map(|key| rig.spawn(key, key as f32 * 50.0)).collect();
    for &entity in entities.iter().step_by(10) {
        rig.world.add_witness(Witness::on(entity)).unwrap();
    }
    (0..3).for_each(|_| drop(rig.tick()));
    assert_eq!(rig.output.stats().witnesses_visited, 0);
    rig.place(entities[0], 51.0);
    assert_eq!(rig.tick(), sent(&[], &[], &[1]));
    assert!(rig.output.stats().witnesses_visited < 20);
}

#[test]
fn an_output_can_be_new_alternate_or_come_from_another_world() {
    let (mut rig, mut other) = (Rig::plain(), Rig::plain());
    for key in 1..8 {
        rig.spawn(key, 1.0);
        other.spawn(key + 100, 1.0);
        assert_eq!((rig.tick().enters, other.tick().enters), (vec![key], vec![key + 100]));
        match key % 3 {
            0 => rig.output = TickOutput::new(),
            1 => std::mem::swap(&mut rig.output, &mut other.output),
            _ => {}
        }
    }
}
