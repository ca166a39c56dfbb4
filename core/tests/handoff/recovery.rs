use worldcell::handoff::{
    Checkpoint, Coordinator, CoordinatorEvent, Dismissal, Event, Node, Status,
};
use worldcell::{CellId, GameEvent, PairVisibility, Witness};

use crate::space::*;

/// Runs until cell 0 has a checkpoint of what it owns now, and lets it store no more.
fn save_for_the_last_time(space: &mut Space) {
    space.run(21);
    space.hosts[0].stores_checkpoints = false;
}

/// Who acts on the key, from now until a recovery has had time to end.
fn successive_owners(space: &mut Space, key: u64) -> Vec<Vec<usize>> {
    let mut owners = Vec::new();
    for _ in 0..RECOVERY_TICKS + 2 {
        space.run(1);
        owners.push(space.owners(key));
    }
    owners.dedup();
    owners
}

/// Each with what its error must say.
fn damaged(good: &[u8]) -> [(Vec<u8>, &'static str); 3] {
    let flipped =
        |at: usize| [&good[..at], &[if at == 4 { 6 } else { !good[at] }], &good[at + 1..]].concat();
    [
        (good[..good.len() - 1].to_vec(), "it is truncated"),
        (flipped(good.len() - 1), "it is corrupt"),
        (flipped(4), "it has version 6, and this release reads up to version 2"),
    ]
}

fn deaths(space: &Space) -> usize {
    space.events.iter().filter(|event| matches!(event, CoordinatorEvent::Died { .. })).count()
}

#[test]
fn a_dead_cells_entities_return_from_its_checkpoint_under_a_newer_epoch() {
    let mut space = Space::new(2, config());
    let entity = space.spawn(0, 7, -500.0, 0.0);
    space.cell(0).set_payload(entity, b"saved").unwrap();
    save_for_the_last_time(&mut space);
    space.cell(0).set_payload(entity, b"unsaved").unwrap();
    space.walk(7, -600.0, 0.0);
    let epoch = space.cell(0).epoch(entity).unwrap();
    space.kill(0);

    let [Event::Restored { entity, key: 7, .. }] = space.hosts[1].events[..] else { panic!() };
    let cell = space.cell(1);
    assert_eq!(cell.payload(entity), Ok(&b"saved"[..]));
    assert_eq!(cell.world().position(entity), Ok((-500.0, 0.0)));
    assert!(cell.epoch(entity).unwrap() > epoch);
    assert_eq!(cell.map().unwrap().rect(CellId(1)), Ok(map(1).bounds()));
    space.run(60);
    let last = space.events.last();
    assert!(matches!(last, Some(CoordinatorEvent::CheckpointObsolete { cell: CellId(0), .. })));
}

#[test]
fn what_it_had_handed_away_or_despawned_since_is_not_restored_and_a_new_spawn_is_named() {
    let mut space = Space::new(2, config());
    let [_, _, despawned] = [1, 2, 3].map(|key| space.spawn(0, key, -500.0, 0.0));
    save_for_the_last_time(&mut space);
    space.cell(0).world_mut().despawn(despawned).unwrap();
    space.spawn(0, 4, -500.0, 0.0);
    space.walk(1, 500.0, 0.0);
    space.walk(2, 500.0, 0.0);
    let handed_then_despawned = space.find(1, 2).unwrap();
    space.cell(1).world_mut().despawn(handed_then_despawned).unwrap();
    space.run(100);
    space.kill(0);

    assert_eq!(space.cell(1).owned().map(|(_, key)| key).collect::<Vec<_>>(), [1]);
    assert!(matches!(
        space.events[..],
        [
            ..,
            CoordinatorEvent::Lost { key: 4, .. },
            CoordinatorEvent::Recovered { restored: 0, lost: 1, .. }
        ]
    ));
}

#[test]
fn an_unsaved_entity_under_a_reused_key_is_named_and_the_earlier_one_stays_gone() {
    let mut space = Space::new(2, config());
    let entities = [(7, -10.0), (8, -500.0)].map(|(key, x)| (key, space.spawn(0, key, x, 0.0)));
    save_for_the_last_time(&mut space);
    for (key, entity) in entities {
        space.cell(0).world_mut().despawn(entity).unwrap();
        space.spawn(0, key, -500.0, 0.0);
    }
    space.run(1);
    space.kill(0);
    let lost = |it: &_| if let CoordinatorEvent::Lost { key, .. } = *it { Some(key) } else { None };
    assert_eq!(Vec::from_iter(space.events.iter().filter_map(lost)), [7, 8]);
    assert_eq!(space.cell(1).owned().count(), 0);
}

#[test]
fn a_handoff_that_the_dead_receiver_never_saved_returns_from_the_senders_copy() {
    let mut space = Space::new(2, config());
    let entity = space.spawn(1, 7, 500.0, 0.0);
    save_for_the_last_time(&mut space);
    space.cell(1).set_payload(entity, b"as handed over").unwrap();
    space.walk(7, -500.0, 0.0);
    space.run(200);
    assert_eq!((space.owners(7), space.find(1, 7)), (vec![0], None));
    space.kill(0);
    let entity = space.find(1, 7).unwrap();
    assert_eq!(space.cell(1).payload(entity), Ok(&b"as handed over"[..]));
}

#[test]
fn a_cell_that_is_only_cut_off_stops_acting_before_its_entities_are_restored() {
    let mut space = Space::new(2, config());
    let entity = space.spawn(0, 7, -500.0, 0.0);
    space.cell(0).world_mut().add_witness(Witness::on(entity).radius(50.0)).unwrap();
    save_for_the_last_time(&mut space);
    space.cuts = vec![(node(0), Node::Coordinator), (Node::Coordinator, node(0))];
    assert_eq!(successive_owners(&mut space, 7), [vec![0], vec![], vec![1]]);

    space.spawn(0, 8, -500.0, 0.0);
    space.run(1);
    assert_eq!((space.cell(0).status(), space.sent()[1].len()), (Status::Suspended, 0));
    space.cuts.clear();
    space.run(3);
    assert_eq!(space.cell(0).status(), Status::Dismissed(Dismissal::Dead));
}

#[test]
fn a_paused_cell_learns_from_the_clock_alone_that_its_lease_is_over() {
    let mut space = Space::new(1, config());
    let (now, cell) = (space.now, space.cell(0));
    assert_eq!(cell.advance(now + TICK * (LEASE_TICKS - 1)), Ok(Status::Active));
    assert_eq!(cell.advance(now + TICK * LEASE_TICKS), Ok(Status::Suspended));
}

#[test]
fn a_long_outage_of_the_whole_network_kills_nobody() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -500.0, 0.0);
    space.cuts = vec![(node(0), Node::Coordinator), (node(1), Node::Coordinator)];
    space.run(5 * LEASE_TICKS);
    assert_eq!(space.owners(7), []);
    space.cuts.clear();
    space.run(5);
    assert_eq!((space.owners(7), deaths(&space)), (vec![0], 0));
}

#[test]
fn a_coordinator_with_a_stale_state_learns_the_truth_before_it_publishes() {
    let mut space = Space::new(3, config());
    let stale = space.coordinator.save();
    space.spawn(0, 7, -500.0, 0.0);
    save_for_the_last_time(&mut space);
    space.kill(0);
    space.start(3, config());
    space.run(30);
    let (map, owners) = (space.coordinator.map().clone(), space.owners(7));

    space.coordinator = Coordinator::restore(&stale, config(), 2).unwrap();
    assert!(space.coordinator.retire_cell(CellId(1)).is_err());
    for _ in 0..3 * LEASE_TICKS {
        space.run(1);
        assert_eq!(space.owners(7), owners);
        assert!(space.hosts[1..].iter().all(|host| host.cell.map() == Some(&map)));
    }
    assert!(space.coordinator.is_settled() && deaths(&space) == 1);
}

#[test]
fn a_coordinator_that_was_started_as_new_by_mistake_does_the_same() {
    let mut space = Space::new(2, config());
    space.spawn(1, 7, 500.0, 0.0);
    space.coordinator = Coordinator::new(map(1), config(), 0).unwrap();
    space.run(3 * LEASE_TICKS);
    assert_eq!((space.coordinator.map(), space.owners(7)), (&map(2), vec![1]));
}

#[test]
fn a_restored_witness_still_does_not_see_what_was_hidden_from_it() {
    let mut space = Space::new(2, config());
    let [eye, spy, _] = [1, 2, 3].map(|key| space.spawn(0, key, -500.0, 0.0));
    let world = space.cell(0).world_mut();
    let witness = world.add_witness(Witness::on(eye).radius(50.0)).unwrap();
    world.set_pair_visibility(witness, spy, PairVisibility::Hidden).unwrap();
    save_for_the_last_time(&mut space);
    space.hosts[0].is_running = false;
    let mut enters = Vec::new();
    for _ in 0..RECOVERY_TICKS {
        space.run(1);
        enters.append(&mut space.sent()[1]);
    }
    assert_eq!((enters, space.owners(2)), (vec![3], vec![1]));
}

#[test]
fn a_truncated_corrupt_newer_or_foreign_checkpoint_is_refused_and_recovery_waits() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -500.0, 0.0);
    save_for_the_last_time(&mut space);
    space.provides_checkpoints = false;
    space.kill(0);

    let good = space.store[&CellId(0)].clone();
    let foreign = [
        (space.coordinator.save(), "the bytes are of another kind"),
        (space.store[&CellId(1)].clone(), "it belongs to cell 1"),
    ];
    for (bytes, cause) in damaged(&good).into_iter().chain(foreign) {
        let error = space.coordinator.provide_checkpoint(CellId(0), Some(&bytes)).unwrap_err();
        let error = error.to_string();
        assert!(error.contains("cannot read the checkpoint") && error.contains(cause), "{error}");
        space.run(2);
        assert!(space.coordinator.is_recovering());
    }
    assert_eq!(Checkpoint::from_bytes(&good).unwrap().entity_count(), 1);
    space.coordinator.provide_checkpoint(CellId(0), Some(&good)).unwrap();
    space.run(4);
    assert_eq!(space.owners(7), [1]);
    assert!(space.coordinator.provide_checkpoint(CellId(0), None).is_err());
}

#[test]
fn a_coordinator_with_a_shorter_lease_waits_out_its_predecessors() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -500.0, 0.0);
    save_for_the_last_time(&mut space);
    space.cuts = vec![(node(0), Node::Coordinator), (Node::Coordinator, node(0))];
    let hasty = config().lease(TICK * LEASE_TICKS / 3);
    space.coordinator = Coordinator::restore(&space.coordinator.save(), hasty, 2).unwrap();
    assert_eq!(successive_owners(&mut space, 7), [vec![0], vec![], vec![1]]);
}

#[test]
fn a_truncated_corrupt_or_newer_saved_state_is_refused() {
    let good = Space::new(2, config()).coordinator.save();
    for (bytes, cause) in damaged(&good) {
        let error = Coordinator::restore(&bytes, config(), 2).unwrap_err().to_string();
        assert!(error.contains("coordinator's state") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_restored_epoch_is_above_those_that_the_dead_cell_used_unheard() {
    let mut space = Space::new(2, config());
    let mut entity = space.spawn(0, 7, -500.0, 0.0);
    save_for_the_last_time(&mut space);
    space.cuts = vec![(node(0), Node::Coordinator), (node(0), node(1))];
    for _ in 0..10 {
        space.cell(0).world_mut().despawn(entity).unwrap();
        entity = space.spawn(0, 7, -500.0, 0.0);
        space.run(1);
    }
    let unheard = space.cell(0).epoch(entity).unwrap();
    space.kill(0);
    assert!(space.hosts[1].cell.epoch(space.find(1, 7).unwrap()).unwrap() > unheard);
}

#[test]
fn a_coordinator_that_has_not_heard_of_a_death_yet_does_not_wake_the_dead_cell() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -500.0, 0.0);
    save_for_the_last_time(&mut space);
    let stale = space.coordinator.save();
    space.cuts = vec![(node(0), Node::Coordinator), (Node::Coordinator, node(0))];
    space.run(RECOVERY_TICKS);

    space.coordinator = Coordinator::restore(&stale, config(), 2).unwrap();
    space.cuts.clear();
    assert_eq!(successive_owners(&mut space, 7), [[1]]);
    assert_eq!(space.cell(0).status(), Status::Dismissed(Dismissal::Dead));
}

#[test]
fn a_senders_copy_does_not_undo_a_saved_despawn_whichever_roster_only_the_dead_cell_got() {
    let config = config().checkpoint_every(Some(TICK * 2));
    for delay in 0..15 {
        let mut space = Space::new(2, config.clone());
        space.spawn(1, 7, -500.0, 0.0);
        space.run(1);
        let entity = space.find(0, 7).unwrap();
        space.cell(0).world_mut().despawn(entity).unwrap();
        space.run(delay);
        let saved = space.coordinator.save();
        space.cuts = vec![(Node::Coordinator, node(1))];
        space.run(6);

        space.coordinator = Coordinator::restore(&saved, config.clone(), 2).unwrap();
        space.cuts.clear();
        space.kill(0);
        space.run(5);
        assert_eq!((space.owners(7), deaths(&space)), (vec![], 1), "after {delay} ticks");
    }
}

#[test]
fn cells_that_greet_too_late_to_correct_a_first_state_do_not_run_beside_one_they_saw_die() {
    let mut space = Space::new(2, config());
    let first = Coordinator::new(map(2), config(), 1).unwrap().save();
    space.spawn(0, 7, -500.0, 0.0);
    save_for_the_last_time(&mut space);
    space.cuts = vec![(node(0), Node::Coordinator), (Node::Coordinator, node(0))];
    space.run(RECOVERY_TICKS + 21);

    // It hears cell 1, so it ends its wait, but no cell hears of it in time to greet it.
    space.coordinator = Coordinator::restore(&first, config(), 2).unwrap();
    space.cuts.push((Node::Coordinator, node(1)));
    space.run(RECOVERY_TICKS);
    assert!(!space.coordinator.is_reconciling());
    space.cuts.clear();
    space.start(2, config());
    assert_eq!(successive_owners(&mut space, 7), [vec![], vec![2]]);
}

#[test]
fn a_last_cell_that_has_not_greeted_the_coordinator_is_not_called_too_old() {
    let mut space = Space::new(1, config());
    space.coordinator = Coordinator::restore(&space.coordinator.save(), config(), 2).unwrap();
    space.cuts = vec![(Node::Coordinator, node(0))];
    space.run(RECOVERY_TICKS);
    space.hosts[0].is_running = false;
    space.run(LEASE_TICKS);
    space.start(1, config());
    space.run(2);
    space.cell(1).world_mut().emit(GameEvent::at([0.0; 3])).unwrap();
    space.run(1);
    assert_eq!(space.cell(1).stats().game_events_dropped, 1);
    assert_eq!(space.hosts[1].events, []);
}
