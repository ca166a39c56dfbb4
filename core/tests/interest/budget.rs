use worldcell::*;

use crate::rig::*;

#[test]
fn a_witness_that_joins_a_crowd_gets_enters_nearest_first_while_updates_go_on() {
    let mut rig = Rig::new(Config::new(), |witness| witness.budget_bytes(1200));
    for key in (1..=5000).rev() {
        rig.spawn(key, key as f32 / 50.0);
    }
    let (mut entered, mut update_bytes) = (rig.tick().enters, 0);
    while entered.len() < 5000 {
        let sent = rig.busy_tick();
        assert!(!sent.enters.is_empty() && !sent.updates.is_empty());
        assert!(rig.packet().unwrap().bytes() <= 1200);
        entered.extend(sent.enters);
        update_bytes += sent.updates.len() * 24;
    }
    assert_eq!(entered, (1..=5000).collect::<Vec<_>>());
    assert_near(update_bytes as f64, 5000.0 * 64.0, 0.02);
}

#[test]
fn enters_and_updates_take_turns_when_only_one_fits() {
    let mut rig = Rig::new(Config::new().enter_share(0.25), |witness| witness.budget_bytes(64));
    for key in 1..=1000 {
        rig.world.spawn(Entity::at(1.0, 0.0).key(key).update_bytes(64)).unwrap();
    }
    assert_near((0..800).map(|_| rig.busy_tick().enters.len()).sum::<usize>() as f64, 200.0, 0.03);
}

#[test]
fn items_larger_than_the_budget_go_on_savings_while_the_others_flow() {
    let mut rig = Rig::new(Config::new(), |witness| witness.budget_bytes(1350));
    for key in [1, 2] {
        rig.world
            .spawn(Entity::at(1.0, 0.0).key(key).update_bytes(2568).enter_bytes(4000))
            .unwrap();
    }
    (3..13).for_each(|key| _ = rig.spawn(key, 5.0));
    let (mut total, mut large) = (0, [0; 2]);
    for tick in 1..=200 {
        let sent = rig.busy_tick();
        let bytes = rig.packet().unwrap().bytes();
        let (oversized, ordinary): (Vec<u64>, Vec<u64>) =
            sent.enters.iter().chain(&sent.updates).partition(|&&key| key < 3);
        assert_eq!(ordinary.len(), 10);
        assert!(bytes <= 1350 || oversized.len() == 1);
        oversized.iter().for_each(|&key| large[key as usize - 1] += 1);
        total += bytes;
        assert!(total <= tick * 1350);
    }
    assert!(large[0] > 25 && large[1] > 25, "{large:?}");
}

#[test]
fn an_entity_that_comes_and_goes_before_its_enter_fits_is_never_heard_of() {
    let mut rig = Rig::new(Config::new(), |witness| witness.budget_bytes(64).hysteresis(10.0));
    let [_, _, walker, mayfly] =
        [(1, 1.0), (2, 2.0), (3, 99.0), (4, 50.0)].map(|(key, x)| rig.spawn(key, x));
    assert_eq!(rig.tick(), sent(&[], &[1], &[]));
    assert_eq!(rig.output.stats().deferred, 3);
    rig.place(walker, 101.0);
    rig.world.despawn(mayfly).unwrap();
    assert_eq!([rig.tick(), rig.tick()], [sent(&[], &[2], &[]), nothing()]);
}

#[test]
fn leaves_that_do_not_fit_wait_and_hold_back_enters() {
    let mut rig = Rig::plain();
    let entities = [1, 2, 3].map(|key| rig.spawn(key, 1.0));
    rig.tick();
    rig.budget(8);
    entities.into_iter().for_each(|entity| rig.world.despawn(entity).unwrap());
    rig.world.spawn(Entity::at(1.0, 0.0).key(3).enter_bytes(0)).unwrap();
    assert_eq!([rig.tick(), rig.tick()], [sent(&[1, 2], &[], &[]), sent(&[3], &[3], &[])]);
}

#[test]
fn what_the_host_did_not_send_keeps_its_place() {
    let mut rig = Rig::plain();
    (1..=6).for_each(|key| _ = rig.spawn(key, key as f32 * 10.0));
    let mut send = |busy: bool, items: usize| {
        let sent = if busy { rig.busy_tick() } else { rig.tick() };
        let packet = rig.output.packets().next().unwrap();
        assert!(rig.world.report_sent(&packet, 7).is_err());
        rig.world.report_sent(&packet, items).unwrap();
        assert!(rig.world.report_sent(&packet, items).is_err(), "a packet is reported once");
        sent
    };
    assert_eq!(send(false, 2).enters, [1, 2, 3, 4, 5, 6]);
    assert_eq!(send(false, 4).enters, [3, 4, 5, 6]);
    let first = send(true, 2).updates;
    assert_eq!(send(false, 4).updates, first[2..]);

    // A host that always sends one item serves the pairs as a budget of one item would.
    let mut counts = [0.0; 6];
    (0..3000).for_each(|_| counts[send(true, 1).updates[0] as usize - 1] += 1.0);
    assert_near(counts[0] / counts[5], 3.4 / 1.4, 0.02);
}

#[test]
fn most_of_a_large_packet_can_be_taken_back() {
    let mut rig = Rig::plain();
    (1..=200).for_each(|key| _ = rig.spawn(key, key as f32 * 0.2));
    rig.tick();
    (201..=400).for_each(|key| _ = rig.spawn(key, key as f32 * 0.2));
    let whole = rig.busy_tick();
    rig.world.report_sent(&rig.output.packets().next().unwrap(), 50).unwrap();
    assert_eq!(rig.tick(), sent(&[], &whole.enters[50..], &whole.updates));
}

#[test]
fn a_packet_from_an_earlier_tick_cannot_be_taken_back() {
    let mut rig = Rig::plain();
    rig.spawn(1, 1.0);
    rig.tick();
    let old = rig.output.clone();
    rig.tick();
    assert!(rig.world.report_sent(&old.packets().next().unwrap(), 0).is_err());
    assert_eq!(rig.tick(), nothing());
}
