use worldcell::*;

use crate::rig::*;

/// Entity 1 has entered in packet 0, which is acknowledged.
fn lossy() -> (Rig, EntityId) {
    let mut rig = Rig::new(Config::new().ack_timeout_ticks(10), |witness| {
        witness.delivery(Delivery::Acknowledged)
    });
    let entity = rig.spawn(1, 1.0);
    assert_eq!(rig.tick().enters, [1]);
    rig.world.acknowledge(rig.witness, 0).unwrap();
    (rig, entity)
}

fn baseline(rig: &Rig) -> Option<u64> {
    rig.packet().unwrap().updates().next().unwrap().baseline()
}

fn stays_silent(rig: &mut Rig) -> bool {
    (0..30).all(|_| rig.tick() == nothing())
}

#[test]
fn a_last_change_that_was_lost_is_sent_again_though_a_later_packet_arrived() {
    let (mut rig, entity) = lossy();
    rig.busy_tick();
    rig.world.acknowledge(rig.witness, 1).unwrap();
    rig.place(entity, 2.0);
    assert_eq!((rig.tick().updates, rig.packet().unwrap().number()), (vec![1], 2));
    rig.spawn(2, 1.0);
    assert_eq!(rig.tick(), sent(&[], &[2], &[]));
    rig.world.report_lost(rig.witness, 2).unwrap();
    rig.world.acknowledge(rig.witness, 3).unwrap();
    assert_eq!((rig.tick().updates, baseline(&rig)), (vec![1], Some(2)));
    rig.world.acknowledge(rig.witness, 4).unwrap();
    assert!(stays_silent(&mut rig));
}

#[test]
fn a_loss_that_a_later_packet_made_good_is_not_sent_again() {
    let (mut rig, _) = lossy();
    rig.count_updates(2);
    rig.world.acknowledge(rig.witness, 2).unwrap();
    rig.tick();
    rig.world.report_lost(rig.witness, 1).unwrap();
    assert!(stays_silent(&mut rig));
}

#[test]
fn one_change_is_sent_once_over_a_six_tick_round_trip() {
    let (mut rig, _) = lossy();
    assert_eq!(rig.busy_tick().updates, [1]);
    assert!((0..6).all(|_| rig.tick() == nothing()));
    rig.world.acknowledge(rig.witness, 1).unwrap();
    assert!(stays_silent(&mut rig));
}

#[test]
fn late_repeated_reordered_and_unknown_answers_are_harmless() {
    let (mut rig, _) = lossy();
    rig.count_updates(4);
    rig.world.report_lost(rig.witness, 1).unwrap();
    for number in [3, 2, 3, 1, 0, 99, u64::MAX] {
        rig.world.acknowledge(rig.witness, number).unwrap();
    }
    rig.busy_tick();
    assert_eq!(baseline(&rig), Some(4), "packet 3 was sent in tick 4");
    for number in [5, 4, 1, 2] {
        rig.world.acknowledge(rig.witness, number).unwrap();
        rig.world.report_lost(rig.witness, number).unwrap();
    }
    assert!(stays_silent(&mut rig));
    rig.busy_tick();
    assert_eq!(baseline(&rig), Some(6));
}

#[test]
fn an_entity_that_leaves_and_returns_while_all_is_dropped_is_present_afterwards() {
    let (mut rig, entity) = lossy();
    rig.place(entity, 500.0);
    assert_eq!(rig.tick().leaves, [1]);
    rig.place(entity, 1.0);
    assert_eq!(rig.tick().enters, [1]);
    let mut arrived = Vec::new();
    for _ in 0..40 {
        let packet = rig.tick();
        if let Some(number) = rig.packet().map(|packet| packet.number()) {
            rig.world.acknowledge(rig.witness, number).unwrap();
            arrived.push(packet);
        }
    }
    assert_eq!(arrived, [sent(&[], &[1], &[])]);
}

#[test]
fn a_reset_sends_the_view_afresh_and_voids_old_answers() {
    let (mut rig, entity) = lossy();
    rig.busy_tick();
    rig.world.reset_witness(rig.witness).unwrap();
    assert_eq!(rig.tick(), sent(&[], &[1], &[]));
    (0..2).for_each(|number| rig.world.acknowledge(rig.witness, number).unwrap());
    assert_eq!(rig.busy_tick(), nothing());
    assert!(!rig.world.explain(rig.witness, entity).unwrap().confirmed);
    rig.world.acknowledge(rig.witness, 2).unwrap();
    assert_eq!(rig.tick().updates, [1]);
}

#[test]
fn on_a_reliable_link_the_baseline_is_the_tick_before_the_first_unsent_change() {
    let mut rig = Rig::plain();
    rig.spawn(1, 1.0);
    (0..3).for_each(|_| drop(rig.tick()));
    rig.budget(0);
    rig.count_updates(2);
    rig.budget(100);
    rig.tick();
    assert_eq!((baseline(&rig), rig.output.stats().total_wait_ticks), (Some(3), 3));
}

#[test]
fn a_child_leaves_first_though_a_reused_key_makes_its_parent_seem_part_of_a_cycle() {
    let mut rig = Rig::plain();
    let [parent, child, old] = [1, 2, 3].map(|key| rig.spawn(key, 10.0));
    for child in [child, old] {
        rig.world.set_parent(child, Some(parent)).unwrap();
    }
    rig.tick();
    rig.world.despawn(old).unwrap();
    let new = rig.spawn(3, 5000.0);
    rig.world.set_parent(parent, Some(new)).unwrap();
    let leaves = rig.tick().leaves;
    assert_eq!(Vec::from_iter(leaves.into_iter().filter(|&key| key != 3)), [2, 1]);
}
