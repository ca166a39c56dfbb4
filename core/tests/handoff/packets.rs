//! Packets in flight, baselines and sessions, when a witness changes cells.

use worldcell::handoff::Config;
use worldcell::{Delivery, Witness};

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
