//! Cells of two versions in one space.

use worldcell::handoff::{Coordinator, Event, Node};
use worldcell::{Entity, GameEvent, Witness};

use crate::space::*;

/// Cell 0 speaks version 2, and cell 1 version 1.
fn mixed() -> Space {
    let mut space = Space::new(2, config());
    space.hosts.clear();
    space.coordinator = Coordinator::new(map(2), config(), 1).unwrap();
    space.start(0, config());
    space.start(1, config().protocol_version(1));
    space.run(2);
    space
}

fn refusals(space: &Space) -> Vec<(Node, Option<u64>, &'static str)> {
    let refusal = |event: &Event| match *event {
        Event::Unsupported { node, key, feature, .. } => Some((node, key, feature)),
        _ => None,
    };
    space.hosts[0].events.iter().filter_map(refusal).collect()
}

#[test]
fn a_plain_witness_crosses_both_ways_and_notices_nothing() {
    let mut space = mixed();
    let eye = space.spawn(0, 1, -10.0, 0.0);
    space.cell(0).world_mut().add_witness(Witness::on(eye).radius(80.0)).unwrap();
    space.spawn(0, 2, -30.0, 0.0);
    space.spawn(1, 3, 30.0, 0.0);
    space.run(1);
    for (x, owner) in [(10.0, 1), (-10.0, 0)] {
        space.walk(1, x, 0.0);
        assert_eq!((space.owners(1), space.view(1)), (vec![owner], vec![2, 3]));
        assert_eq!(space.packets().count(), 0);
    }
    assert_eq!(refusals(&space), []);
}

#[test]
fn what_needs_version_2_stays_and_is_named_once() {
    let mut space = mixed();
    let at = |key| Entity::at(-10.0, 0.0).key(key);
    let world = space.cell(0).world_mut();
    let entities = [at(1).height(2.0), at(2).range(9.0), at(3).retained(true), at(4)];
    let [.., eye] = entities.map(|entity| world.spawn(entity).unwrap());
    world.add_witness(Witness::on(eye).radius(80.0).max_entities(5)).unwrap();
    (1..5).for_each(|key| space.walk(key, 10.0, 0.0));
    for _ in 0..2 {
        space.cell(0).world_mut().emit(GameEvent::at([0.0; 3])).unwrap();
        space.run(1);
    }
    let features = ["height", "range", "retention", "a cap on a view"];
    let named = (1..).zip(features).map(|(key, feature)| (node(1), Some(key), feature));
    assert_eq!(refusals(&space), Vec::from_iter(named.chain([(node(1), None, "events")])));
    assert!((1..5).all(|key| space.owners(key) == [0]));
    assert_eq!(space.cell(0).stats().game_events_dropped, 2);
}

#[test]
fn a_witness_waits_for_its_new_cell_to_join_and_so_gets_no_event_twice() {
    let mut space = Space::new(4, config());
    space.hosts.clear();
    space.coordinator = Coordinator::new(map(4), config(), 1).unwrap();
    (0..4).for_each(|id| space.start(id, config()));
    space.hosts[1].is_running = false;
    space.run(2);
    let eye = space.spawn(0, 1, -500.0, -500.0);
    let world = space.cell(0).world_mut();
    world.add_witness(Witness::on(eye).radius(80.0)).unwrap();
    world.emit(GameEvent::at([0.0; 3]).radius(2000.0).lifetime_ticks(100)).unwrap();
    let (mut heard, mut owners) = (0, Vec::new());
    for (step, at) in [0, 1, 1, 2].into_iter().enumerate() {
        let (x, y) = space.centre(at);
        space.hosts[1].is_running = step >= 2;
        (step != 2).then(|| space.put(1, x, y));
        for _ in 0..4 {
            space.run(1);
            heard += space.packets().map(|packet| packet.events().len()).sum::<usize>();
        }
        owners.extend(space.owners(1));
    }
    assert_eq!((heard, owners), (1, vec![0, 0, 1, 2]));
}
