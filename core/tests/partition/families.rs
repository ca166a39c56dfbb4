//! Attached families in a world with logical cells.

use std::time::Duration;

use worldcell::partition::{Config, Controller, Map};
use worldcell::{CellId, Entity, EntityId, SpaceId, TickOutput, World};

use crate::space::BOUNDS;

const WEST: CellId = CellId(0);
const EAST: CellId = CellId(1);

/// Two cells that meet at x = 0.
fn world(config: Config) -> World {
    let controller = Controller::new(Map::new(SpaceId(0), BOUNDS, 2).unwrap(), config).unwrap();
    World::new(worldcell::Config::new().partition(controller)).unwrap()
}

/// The keys that a tick offloads, each with its new cell.
fn tick(world: &mut World) -> Vec<(u64, CellId)> {
    let mut output = TickOutput::new();
    world.tick(Duration::ZERO, &mut output).unwrap();
    output.offloads().iter().map(|offload| (offload.key, offload.to)).collect()
}

/// A bus (key 0) astride the border, a passenger on each side, and a bag that the eastern one holds.
fn parked_bus() -> (World, [EntityId; 4]) {
    let mut world = world(Config::new().fixed_splits(true));
    let mut keys = 0..;
    let all @ [bus, west, east, bag] = [-2.0, -8.0, 8.0, 9.0]
        .map(|x| world.spawn(Entity::at(x, 0.0).key(keys.next().unwrap())).unwrap());
    for (entity, carrier) in [(west, bus), (east, bus), (bag, east)] {
        world.attach(entity, carrier).unwrap();
    }
    assert_eq!(tick(&mut world), [(2, WEST), (3, WEST)]);
    (world, all)
}

#[test]
fn one_cell_owns_a_bus_astride_a_border_and_hands_it_over_whole() {
    let (mut world, all @ [bus, ..]) = parked_bus();
    world.set_position(bus, 0.5, 0.0).unwrap();
    assert_eq!(tick(&mut world), [], "the root is within the offload margin");
    assert_eq!(all.map(|it| world.cell_of(it).unwrap()), [WEST; 4]);

    world.set_position(bus, 2.0, 0.0).unwrap();
    assert_eq!(tick(&mut world), [0, 1, 2, 3].map(|key| (key, EAST)));
    assert_eq!(tick(&mut world), []);
}

#[test]
fn a_passenger_goes_to_its_own_cell_once_it_is_only_a_child_or_the_bus_is_gone() {
    let (mut world, [bus, _, east, _]) = parked_bus();
    world.set_parent(east, Some(bus)).unwrap();
    assert_eq!(tick(&mut world), [(2, EAST), (3, EAST)]);

    let (mut world, [bus, west, ..]) = parked_bus();
    [bus, west].into_iter().for_each(|entity| world.despawn(entity).unwrap());
    assert_eq!(tick(&mut world), [(2, EAST), (3, EAST)]);
}

#[test]
fn a_member_waits_for_its_cell_to_offload_unless_that_is_removed() {
    let (mut world, [bus, ..]) = parked_bus();
    world.controller_mut().unwrap().set_offloading(EAST, false).unwrap();
    let late = world.spawn(Entity::at(9.0, 0.0).key(4)).unwrap();
    world.attach(late, bus).unwrap();
    assert_eq!(tick(&mut world), []);
    world.controller_mut().unwrap().remove_cell(EAST).unwrap();
    assert_eq!(tick(&mut world), [(4, WEST)]);
}

#[test]
fn the_load_of_a_family_is_balanced_where_its_root_is() {
    let mut world = world(Config::new());
    for pair in 0..100 {
        // By their own positions, the two halves of the space would be even already.
        let x = 10.0 * pair as f32 + 5.0;
        let [root, member] = [-x, x].map(|x| world.spawn(Entity::at(x, 0.0).load(0.003)).unwrap());
        world.attach(member, root).unwrap();
    }
    tick(&mut world);
    let in_west = world.entities().filter(|&it| world.cell_of(it) == Ok(WEST)).count();
    assert!(in_west.abs_diff(100) <= 4, "{in_west}");
    assert_eq!(tick(&mut world), []);
}
