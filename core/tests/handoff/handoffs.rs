use worldcell::handoff::{CoordinatorEvent, Dismissal, Event, Node, Status};
use worldcell::{CellId, Entity, Witness};

use crate::space::*;

#[test]
fn an_entity_is_handed_over_past_the_margin_with_its_payload_and_a_newer_epoch() {
    let mut space = Space::new(2, config());
    let entity = space.spawn(0, 7, -1.0, 0.0);
    space.cell(0).set_payload(entity, b"inventory").unwrap();
    for x in [4.0, -4.0, 4.9, -1.0] {
        space.walk(7, x, 0.0);
        assert_eq!(space.owners(7), [0]);
    }
    let (ghost, epoch) = (space.find(1, 7).unwrap(), space.cell(0).epoch(entity).unwrap());
    space.walk(7, 5.5, 0.0);
    space.walk(7, -4.0, 0.0);

    assert_eq!(space.owners(7), [1]);
    let arrival = space.hosts[1].events.last();
    assert!(
        matches!(arrival, Some(&Event::Arrived { entity, from: CellId(0), .. }) if entity == ghost)
    );
    assert_eq!(space.cell(1).payload(ghost), Ok(&b"inventory"[..]));
    assert!(space.cell(1).epoch(ghost).unwrap() > epoch);
    assert_eq!(space.cell(0).owner(entity), Ok(CellId(1)));
}

#[test]
fn a_payload_larger_than_a_message_travels_in_messages_that_fit() {
    let mut space = Space::new(2, config().max_message_bytes(256));
    let (entity, payload) =
        (space.spawn(0, 7, -1.0, 0.0), Vec::from_iter((0..50_000).map(|i| i as u8)));
    space.cell(0).set_payload(entity, &payload).unwrap();
    space.walk(7, 50.0, 0.0);
    assert!(space.messages.iter().all(|(.., bytes)| bytes.len() <= 256));
    let entity = space.find(1, 7).unwrap();
    assert_eq!(space.cell(1).payload(entity), Ok(&payload[..]));
}

#[test]
fn a_client_notices_nothing_even_if_the_new_cell_has_never_heard_of_what_it_sees() {
    let mut space = Space::new(4, config());
    let eye = space.spawn(0, 1, -10.0, -10.0);
    space.cell(0).world_mut().add_witness(Witness::on(eye).radius(80.0)).unwrap();
    space.spawn(0, 2, -20.0, -20.0);
    space.spawn(1, 3, -10.0, 10.0);
    space.cuts = vec![(node(1), node(2))];
    space.run(1);
    assert_eq!((space.sent()[1].len(), space.find(2, 3)), (2, None));

    space.walk(1, 10.0, -10.0);
    assert_eq!(space.owners(1), [2]);
    // The client holds both as they are, so it needs no update either.
    assert_eq!(space.sent(), [[]; 3]);
    for tick in 0..20 {
        space.cuts.retain(|_| tick < 10);
        space.run(1);
        assert_eq!(space.sent()[..2], [[]; 2]);
    }
    space.walk(3, -300.0, 10.0);
    assert_eq!(space.sent()[0], [3]);
}

#[test]
fn an_entity_stays_rather_than_go_to_a_cell_that_does_not_answer() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -50.0, 0.0);
    space.cuts = vec![(node(0), node(1))];
    space.run(12);
    space.walk(7, 50.0, 0.0);
    assert_eq!(space.owners(7), [0]);
    space.cuts.clear();
    space.run(4);
    assert_eq!(space.owners(7), [1]);
}

#[test]
fn a_key_that_was_spawned_twice_ends_with_one_owner_and_a_report() {
    let mut space = Space::new(2, config());
    let twin = space.spawn(0, 7, -500.0, 0.0);
    space.spawn(1, 7, 500.0, 0.0);
    space.run(1);
    space.cell(0).world_mut().set_position(twin, 50.0, 0.0).unwrap();
    space.run(2);
    assert_eq!((space.owners(7), space.find(0, 7)), (vec![1], None));
    assert!(matches!(space.hosts[1].events[..], [Event::Lost { key: 7, .. }]));
}

#[test]
fn a_key_can_be_used_again_after_its_despawn() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -10.0, 0.0);
    space.walk(7, 10.0, 0.0);
    for (from, to, x) in [(1, 1, 20.0), (1, 0, -30.0)] {
        let entity = space.find(from, 7).unwrap();
        space.cell(from).world_mut().despawn(entity).unwrap();
        space.run(u32::from(from != to));
        space.cell(to).world_mut().spawn(Entity::at(x, 0.0).key(7)).unwrap();
        space.run(1);
        let ghost = space.find(1 - to, 7).unwrap();
        assert_eq!(space.cell(1 - to).world().position(ghost), Ok((x, 0.0)));
    }
}

#[test]
fn a_key_can_be_used_again_in_a_cell_that_has_not_heard_of_its_despawn() {
    let mut space = Space::new(2, config());
    space.cuts = vec![(Node::Coordinator, node(1))];
    (1..8).for_each(|key| _ = space.spawn(0, key, -500.0, 0.0));
    space.run(1);
    space.edit(7, |world, entity| world.despawn(entity));
    space.spawn(1, 7, 20.0, 0.0);
    space.run(1);
    let ghost = space.find(0, 7).unwrap();
    assert_eq!(space.cell(0).world().position(ghost), Ok((20.0, 0.0)));
}

#[test]
fn a_retiring_cell_stays_until_its_handoffs_are_in_the_receivers_checkpoint() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -500.0, 0.0);
    space.hosts[1].stores_checkpoints = false;
    space.cell(0).retire();
    let split = space.coordinator.map().splits().next().unwrap().id;
    space.coordinator.move_split(split, -1000.0).unwrap();
    space.run(100);
    assert_eq!((space.owners(7), space.cell(0).status()), (vec![1], Status::Active));

    space.hosts[1].stores_checkpoints = true;
    space.run(20);
    assert_eq!(space.cell(0).status(), Status::Dismissed(Dismissal::Retired));
    assert!(
        space
            .events
            .iter()
            .any(|it| matches!(it, CoordinatorEvent::Retired { cell: CellId(0), .. }))
    );
}

#[test]
fn a_cell_reports_the_load_of_a_family_where_its_root_is() {
    let partition = worldcell::partition::Config::new().ghost_distance(100.0);
    let mut space = Space::new(2, worldcell::handoff::Config::new(partition));
    let world = space.cell(0).world_mut();
    for pair in 0..100 {
        let x = 10.0 * pair as f32 + 5.0;
        let spawn = |x| world.spawn(worldcell::Entity::at(x, 0.0).load(0.003)).unwrap();
        let [root, member] = [-x, x].map(spawn);
        world.attach(member, root).unwrap();
    }
    space.run(10);
    let before = space.cell(0).stats();
    assert!(before.owned.abs_diff(100) <= 4 && before.handoffs_sent <= 104, "{before:?}");
    space.run(10);
    assert_eq!(space.cell(0).stats().handoffs_sent, before.handoffs_sent);
}
