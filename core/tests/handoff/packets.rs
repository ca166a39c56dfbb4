//! Packets in flight, baselines and sessions, when a witness changes cells.

use worldcell::handoff::Config;
use worldcell::{Delivery, Entity, Witness};

use crate::space::*;

const EYE: u64 = 1;

/// The witness has just been handed over, with a leave, an enter and an update in packet 1.
fn handed_over_in_mid_flight(config: Config, edit: impl FnOnce(Witness) -> Witness) -> Space {
    let mut space = Space::new(2, config);
    let eye = space.spawn(0, EYE, -10.0, 0.0);
    let witness = edit(Witness::on(eye).radius(80.0).delivery(Delivery::Acknowledged));
    space.cell(0).world_mut().add_witness(witness).unwrap();
    let [_, leaver, changer] = [2, 3, 4].map(|key| space.spawn(0, key, -20.0, 0.0));
    space.run(1);
    space.cell(0).acknowledge(EYE, 0).unwrap();
    space.run(2);

    space.cell(0).world_mut().despawn(leaver).unwrap();
    space.cell(0).world_mut().mark_changed(changer).unwrap();
    space.spawn(0, 5, -20.0, 0.0);
    space.run(1);
    assert_eq!(space.sent(), [[3], [5], [4]]);
    space.walk(EYE, 10.0, 0.0);
    space
}

/// The number of this tick's packet, and the ages of its updates' baselines.
fn baseline_ages(space: &Space) -> (u64, Vec<Option<u64>>) {
    let (packet, tick) = (space.packets().next().unwrap(), space.hosts[1].output.tick_number());
    (packet.number(), packet.updates().map(|it| Some(tick - it.baseline()?)).collect())
}

#[test]
fn an_answer_that_comes_to_the_old_cell_spares_a_repeat() {
    let mut space = handed_over_in_mid_flight(config(), |it| it);
    space.cell(0).acknowledge_window(EYE, 1, 1).unwrap();
    for _ in 0..70 {
        assert_eq!(space.packets().count(), 0);
        space.run(1);
    }
    space.edit(4, |world, it| world.mark_changed(it));
    space.run(1);
    assert_eq!(baseline_ages(&space), (2, vec![None]));
}

#[test]
fn what_was_lost_on_the_way_from_the_old_cell_is_sent_again_by_the_new() {
    let mut space = handed_over_in_mid_flight(config(), |it| it);
    space.cell(0).report_lost(EYE, 1).unwrap();
    space.run(1);
    assert_eq!(space.sent(), [[3], [5], [4]]);
    assert_eq!(baseline_ages(&space), (2, vec![None]));
}

#[test]
fn version_1_counts_what_is_in_flight_as_lost() {
    let space = handed_over_in_mid_flight(config().protocol_version(1), |it| it);
    assert_eq!(space.sent(), [[3], [5], [4]]);
    assert_eq!(baseline_ages(&space), (2, vec![None]));
}

#[test]
fn baselines_travel_if_the_host_asks() {
    let mut space = handed_over_in_mid_flight(config(), |it| it.keeps_baselines(true));
    space.cell(1).acknowledge(EYE, 1).unwrap();
    space.edit(2, |world, it| world.mark_changed(it));
    space.run(1);
    assert_eq!(baseline_ages(&space), (2, vec![Some(5)]));
    space.edit(4, |world, it| world.mark_changed(it));
    space.run(1);
    assert_eq!(baseline_ages(&space), (3, vec![Some(3)]));
}

#[test]
fn a_restored_witness_announces_a_later_session_until_that_is_acknowledged() {
    let mut space = Space::new(2, config());
    let eye = space.spawn(0, EYE, -500.0, 0.0);
    let witness = Witness::on(eye).radius(80.0).delivery(Delivery::Acknowledged);
    let witness = space.cell(0).world_mut().add_witness(witness).unwrap();
    space.run(21);
    space.hosts[0].stores_checkpoints = false;
    space.cell(0).world_mut().reset_witness(witness).unwrap();
    space.spawn(0, 2, -500.0, 0.0);
    space.run(1);
    let head = |space: &Space| space.packets().next().map(|it| (it.session(), it.number()));
    let before = head(&space).unwrap();

    space.hosts[0].is_running = false;
    while space.owners(EYE).is_empty() {
        space.run(1);
    }
    let first = head(&space).unwrap();
    assert!(first.0 > before.0 && first.0 as u8 != before.0 as u8 && first.1 > before.1);
    assert_eq!(space.sent(), [[]; 3]);
    space.cell(1).report_lost(EYE, first.1).unwrap();
    space.run(1);
    assert_eq!(head(&space), Some((first.0, first.1 + 1)));
    space.cell(1).acknowledge(EYE, first.1 + 1).unwrap();
    for _ in 0..70 {
        space.run(1);
        assert_eq!(head(&space), None);
    }
}

/// Two cells, and a witness on a lossy link in cell 0.
fn with_a_lossy_eye() -> Space {
    let mut space = Space::new(2, config());
    space.spawn(0, EYE, -10.0, 0.0);
    add_lossy_witness(&mut space);
    space
}

fn add_lossy_witness(space: &mut Space) {
    let lossy = |eye| Witness::on(eye).radius(80.0).delivery(Delivery::Acknowledged);
    space.edit(EYE, |world, eye| world.add_witness(lossy(eye)));
}

/// Runs a tick, and acknowledges its packet.
fn run_and_acknowledge(space: &mut Space) {
    space.run(1);
    let number = space.packets().next().unwrap().number();
    space.cell(space.owners(EYE)[0]).acknowledge(EYE, number).unwrap();
}

#[test]
fn a_forwarded_answer_is_not_given_to_a_later_witness_under_the_same_key() {
    for is_respawned in [true, false] {
        let mut space = with_a_lossy_eye();
        space.spawn(1, 2, 20.0, 0.0);
        space.run(1);
        space.walk(EYE, 10.0, 0.0);
        let (world, witness) = space.witness(EYE);
        world.remove_witness(witness).unwrap();
        if is_respawned {
            space.despawn(EYE);
            space.spawn(1, EYE, 10.0, 0.0);
        }
        add_lossy_witness(&mut space);
        space.cuts = vec![(node(0), node(1))];
        space.cell(0).acknowledge(EYE, 0).unwrap();
        space.run(1);
        space.cuts.clear();
        space.run(3);
        space.cell(1).report_lost(EYE, 0).unwrap();
        space.run(1);
        assert_eq!(space.sent()[1], [2]);
    }
}

#[test]
fn a_copy_that_lacks_a_change_from_the_time_of_the_handoff_is_not_retained() {
    let mut space = with_a_lossy_eye();
    space.place(Entity::at(20.0, 0.0).key(2).retained(true), 20.0, 0.0);
    run_and_acknowledge(&mut space);
    space.cuts = vec![(node(0), node(1))];
    space.edit(2, |world, it| world.mark_changed(it));
    space.walk(EYE, 10.0, 0.0);
    space.run(5);
    space.cuts.clear();
    while space.owners(EYE).is_empty() {
        space.run(1);
    }
    assert_eq!(space.sent()[2], [2]);
    space.walk(EYE, 500.0, 0.0);
    let leaves = space.packets().flat_map(|packet| packet.leaves());
    assert_eq!(Vec::from_iter(leaves.map(|it| (it.key(), it.is_retained()))), [(2, false)]);
}

#[test]
fn a_retained_child_enters_anew_if_its_parent_despawned_during_the_handoff() {
    // Both are in the cell that the witness leaves, or in the one that it goes to.
    for x in [-500.0, 500.0] {
        let mut space = Space::new(2, config());
        space.add_eye(0, EYE, x, 10.0);
        let (_, parent) = space.place(Entity::at(x, 0.0).key(2), x, 0.0);
        let (world, child) = space.place(Entity::at(x, 0.0).key(3).retained(true), x, 0.0);
        world.set_parent(child, Some(parent)).unwrap();
        space.run(2);
        space.walk(EYE, -10.0, 500.0);
        assert!(space.packets().flat_map(|it| it.leaves()).any(|it| it.is_retained()));
        space.despawn(2);
        if x > 0.0 {
            space.cuts = vec![(node(1), node(0))];
            space.run(2);
        } else {
            space.walk(EYE, 500.0, 0.0);
        }
        space.walk(EYE, x, 10.0);
        let enters = space.packets().flat_map(|packet| packet.enters());
        assert_eq!(Vec::from_iter(enters.map(|it| (it.key(), it.is_retained()))), [(3, false)]);
    }
}

#[test]
fn a_parent_that_enters_after_a_handoff_still_waits_for_its_childs_leave() {
    let mut space = with_a_lossy_eye();
    let child = space.spawn(0, 2, -20.0, 0.0);
    space.edit(EYE, |world, eye| world.set_parent(child, Some(eye)));
    run_and_acknowledge(&mut space);
    space.walk(2, -500.0, 0.0);
    assert_eq!(space.sent()[0], [2]);
    space.walk(EYE, 10.0, 0.0);
    for sees_itself in [true, false] {
        let (world, witness) = space.witness(EYE);
        world.set_sees_own_entity(witness, sees_itself).unwrap();
        space.run(1);
        assert_eq!(space.sent()[..2], [vec![], Vec::from_iter(sees_itself.then_some(EYE))]);
    }
}

#[test]
fn a_ghost_that_was_kept_for_a_retained_copy_goes_soon_after_the_witness() {
    let mut space = Space::new(2, config());
    space.add_eye(0, EYE, -10.0, 0.0);
    space.place(Entity::at(20.0, 0.0).key(2).retained(true), 20.0, 0.0);
    space.run(2);
    space.walk(EYE, -500.0, 0.0);
    space.walk(2, 500.0, 0.0);
    space.run(40);
    assert!(space.find(0, 2).is_some());
    space.walk(EYE, 500.0, 500.0);
    space.run(40);
    assert_eq!(space.find(0, 2), None);
}
