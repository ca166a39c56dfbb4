use worldcell::handoff::{Event, Node, Status};
use worldcell::{CellId, Entity, GroupId, Witness};

use crate::space::*;

#[test]
fn a_ghost_appears_at_the_ghost_distance_and_stays_through_the_keep_margin() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -500.0, 0.0);
    for (x, has_ghost) in [(-101.0, false), (-100.0, true), (-109.0, true), (-111.0, false)] {
        space.walk(7, x, 0.0);
        let position = space.find(1, 7).map(|ghost| space.cell(1).world().position(ghost).unwrap());
        assert_eq!(position, has_ghost.then_some((x, 0.0)));
    }
    let events = &space.hosts[1].events[..];
    assert!(matches!(
        events,
        [Event::GhostAdded { key: 7, .. }, Event::GhostRemoved { key: 7, .. }]
    ));
}

#[test]
fn a_ghost_is_read_only() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -10.0, 0.0);
    space.run(1);
    let (ghost, cell) = (space.find(1, 7).unwrap(), space.cell(1));
    assert_eq!(cell.owner(ghost), Ok(CellId(0)));
    for outcome in [
        cell.world_mut().set_position(ghost, 0.0, 0.0),
        cell.world_mut().despawn(ghost),
        cell.set_payload(ghost, b"x"),
        cell.set_ghost_payload(ghost, b"x"),
        cell.hand_off(ghost),
    ] {
        assert!(outcome.unwrap_err().to_string().contains("is a ghost"));
    }
}

#[test]
fn a_ghost_is_refused_among_many_entities_that_move_together() {
    let mut space = Space::new(2, config());
    (10..20).for_each(|key| _ = space.spawn(1, key, 500.0, 0.0));
    space.spawn(0, 7, -10.0, 0.0);
    space.run(1);
    (20..41).for_each(|key| _ = space.spawn(1, key, 500.0, 0.0));
    let world = space.cell(1).world_mut();
    let entities = Vec::from_iter(world.entities());
    let refusal = world.set_positions(&entities, &[600.0; 32], &[0.0; 32]).unwrap_err();
    assert!(refusal.to_string().contains("entity 7 is a ghost"));
}

#[test]
fn a_ghost_payload_is_versioned_and_its_change_reaches_clients() {
    let mut space = Space::new(2, config());
    let (entity, eye) = (space.spawn(0, 7, -10.0, 0.0), space.spawn(1, 8, 10.0, 0.0));
    space.cell(1).world_mut().add_witness(Witness::on(eye).radius(50.0)).unwrap();
    space.run(3);
    let ghost = space.find(1, 7).unwrap();
    for (payload, version, updates) in [("a", 1, vec![7]), ("a", 1, vec![]), ("b", 2, vec![7])] {
        space.cell(0).set_ghost_payload(entity, payload.as_bytes()).unwrap();
        space.run(1);
        assert_eq!(space.cell(1).ghost_payload(ghost), Ok((version, payload.as_bytes())));
        assert_eq!(space.sent()[2], updates);
    }
    let changes =
        space.hosts[1].events.iter().filter(|it| matches!(it, Event::GhostPayload { .. }));
    assert_eq!(changes.count(), 2);
}

#[test]
fn a_mark_reaches_clients_of_other_cells_and_a_new_load_does_not() {
    let mut space = Space::new(2, config());
    let (entity, eye) = (space.spawn(0, 7, -10.0, 0.0), space.spawn(1, 8, 10.0, 0.0));
    space.cell(1).world_mut().add_witness(Witness::on(eye).radius(50.0)).unwrap();
    space.run(3);
    space.cell(0).world_mut().set_load(entity, 0.25).unwrap();
    space.run(1);
    assert_eq!(space.sent()[2], []);
    assert_eq!((space.cell(0).load(), space.cell(1).load()), (0.25, 0.0));
    space.cell(0).world_mut().mark_changed(entity).unwrap();
    space.run(1);
    assert_eq!(space.sent()[2], [7]);
}

#[test]
fn a_message_to_a_ghost_follows_its_entity_through_handoffs() {
    let mut space = Space::new(4, config());
    space.spawn(0, 7, -10.0, -10.0);
    space.run(1);
    // Cell 3 hears nothing of the entity's way from cell 0 through cell 1 to cell 2.
    space.cuts = (0..3).map(|id| (node(id), node(3))).collect();
    space.walk(7, -10.0, 10.0);
    space.walk(7, 10.0, -10.0);
    let ghost = space.find(3, 7).unwrap();
    assert_eq!((space.cell(3).owner(ghost), space.owners(7)), (Ok(CellId(0)), vec![2]));

    space.cell(3).send(ghost, b"hit").unwrap();
    space.run(5);
    let is_it = |event: &&Event| matches!(event, Event::Message { key: 7, from: CellId(3), bytes, .. } if bytes == b"hit");
    let counts = space.hosts.iter().map(|host| host.events.iter().filter(is_it).count());
    assert_eq!(counts.collect::<Vec<_>>(), [0, 0, 1, 0]);
}

#[test]
fn one_tick_of_ghosts_is_one_message_and_still_ghosts_are_none() {
    let mut space = Space::new(2, config());
    let entities: Vec<_> = (0..500).map(|key| space.spawn(0, key, -50.0, key as f32)).collect();
    let batches = |space: &Space| -> Vec<usize> {
        let sent = space.messages.iter().filter(|(from, to, _)| (*from, *to) == (node(0), node(1)));
        sent.map(|(.., bytes)| bytes.len()).collect()
    };
    space.run(2);
    assert_eq!(batches(&space), []);
    space.cell(0).world_mut().set_positions(&entities, &[-40.0; 500], &[3.0; 500]).unwrap();
    space.run(1);
    assert!(matches!(batches(&space)[..], [bytes] if bytes < 500 * 13));
}

#[test]
fn the_queue_to_a_silent_neighbour_is_bounded_and_its_ghosts_catch_up() {
    let mut space = Space::new(2, config().max_queue_bytes(4096));
    let entities: Vec<_> = (0..500).map(|key| space.spawn(0, key, -50.0, 0.0)).collect();
    space.cuts = vec![(node(0), node(1))];
    for step in 0..200 {
        let world = space.cell(0).world_mut();
        world.set_positions(&entities, &[-50.0; 500], &[step as f32; 500]).unwrap();
        space.run(1);
        assert!(space.cell(0).stats().queued_bytes < 4096 + 100);
    }
    space.cuts.clear();
    space.run(4);
    let cell = &space.hosts[1].cell;
    let current = cell.ghosts().filter(|it| cell.world().position(it.0) == Ok((-50.0, 199.0)));
    assert_eq!(current.count(), 500);
}

#[test]
fn keys_that_two_cells_make_up_differ() {
    let mut space = Space::new(2, config());
    for (at, x) in [(0, -10.0), (1, 10.0)] {
        space.cell(at).world_mut().spawn(Entity::at(x, 0.0)).unwrap();
    }
    space.run(1);
    assert!(space.hosts.iter().all(|host| host.cell.stats().ghosts == 1));
}

#[test]
fn a_despawn_that_is_learnt_by_asking_is_not_undone_by_older_news() {
    let mut space = Space::new(4, config());
    let eye = space.spawn(1, 1, -10.0, 10.0);
    space.cell(1).world_mut().add_witness(Witness::on(eye).radius(90.0)).unwrap();
    space.spawn(0, 7, -10.0, -10.0);
    space.cuts = vec![(node(0), node(3)), (node(3), node(0))];
    space.run(1);
    // Cell 3 hears of the entity only from the witness, and its last owner knows of no ghost there.
    space.cuts.push((node(0), node(1)));
    space.walk(7, -300.0, -300.0);
    space.walk(1, 10.0, 10.0);
    space.walk(7, 300.0, -300.0);
    let entity = space.find(2, 7).unwrap();
    space.cell(2).world_mut().despawn(entity).unwrap();

    for healed in [(node(3), node(0)), (node(0), node(3))] {
        space.cuts.retain(|&cut| cut != healed);
        space.run(3);
        assert_eq!(space.find(3, 7), None);
    }
    let is_added = |event: &&Event| matches!(event, Event::GhostAdded { key: 7, .. });
    assert_eq!(space.hosts[3].events.iter().filter(is_added).count(), 1);
}

#[test]
fn a_ghost_from_a_cell_that_is_in_no_map_here_yet_outlasts_a_lapse_of_the_lease() {
    let mut space = Space::new(2, config());
    space.add_eye(0, 1, -10.0, 0.0);
    space.cuts = vec![(Node::Coordinator, node(1))];
    space.start(2, config());
    space.run(1);
    space.coordinator.set_offloading(CellId(2), false).unwrap();
    space.run(1);
    space.spawn(2, 7, -20.0, 0.0);
    space.run(1);
    space.walk(1, 10.0, 0.0);
    space.run(LEASE_TICKS + 2);
    assert_eq!(space.cell(1).status(), Status::Suspended);
    assert!(space.find(1, 7).is_some());
}

#[test]
fn a_jump_that_a_witness_sees_only_after_its_handoff_is_passed_on_with_its_next() {
    let mut space = Space::new(4, config());
    space.add_eye(0, 1, -20.0, -490.0);
    space.spawn(0, 7, -20.0, -500.0);
    space.run(1);
    // Cell 1 gets the ghost only with the witness, and cell 2 keeps it as it was before the jump.
    space.cuts = vec![(node(0), node(2))];
    space.put(7, -900.0, -900.0);
    space.walk(1, -20.0, 20.0);
    space.run(3);
    space.walk(1, 20.0, -490.0);
    assert_eq!((space.owners(1), space.view(1)), (vec![2], vec![]));
}

#[test]
fn a_jump_after_a_restore_does_not_move_the_dead_cells_ghost() {
    let mut space = Space::new(4, config());
    space.add_eye(1, 1, -20.0, 20.0);
    space.spawn(2, 7, 20.0, -20.0);
    space.run(21);
    // Cell 0 does not hear from the new owner, so its ghost is about to expire.
    space.cuts = vec![(node(3), node(0))];
    space.kill(2);
    space.walk(7, 20.0, 20.0);
    space.walk(7, 900.0, 900.0);
    space.walk(1, -20.0, -20.0);
    assert_eq!((space.owners(1), space.owners(7)), (vec![0], vec![3]));
    assert_eq!(space.position(0, 7), Some((20.0, -20.0)));
}

#[test]
fn a_need_that_ends_just_before_two_cells_agree_on_a_version_is_still_withdrawn() {
    let mut space = Space::awaiting(2, config());
    space.start(0, config());
    space.run(2);
    space.cuts = vec![(Node::Coordinator, node(0))];
    space.start(1, config());
    space.add_eye(0, 1, -500.0, 0.0);
    space.spawn(1, 7, 500.0, 0.0);
    space.run(2);
    space.edit(7, |world, it| world.set_visible_to_group(it, GroupId(1), true));
    let set_member = |space: &mut Space, is_member| {
        let (world, witness) = space.witness(1);
        world.set_group_member(witness, GroupId(1), is_member).unwrap();
        space.run(2);
    };
    set_member(&mut space, true);
    assert!(space.find(0, 7).is_some());

    // The link stalls, so word that the need has ended must wait.
    space.cuts.push((node(0), node(1)));
    space.spawn(0, 8, -10.0, 0.0);
    space.run(10);
    set_member(&mut space, false);
    for _ in 0..2 {
        space.cuts.remove(0);
        space.run(4);
    }
    assert_eq!(space.find(0, 7), None);
}
