//! A real game's rules, across cells and after a crash.

use worldcell::handoff::Event;
use worldcell::*;

use crate::space::*;

const EYE: u64 = 1;

/// The leaves, enters and events that the client gets in each tick.
type Story = Vec<(Vec<(u64, bool)>, Vec<(u64, bool, u8)>, Vec<u64>, u32)>;

fn tell(space: &Space, story: &mut Story) {
    let mut all = (Vec::new(), Vec::new(), Vec::new(), 0);
    for packet in space.packets() {
        all.0.extend(packet.leaves().map(|it| (it.key(), it.is_retained())));
        all.1.extend(packet.enters().map(|it| (it.key(), it.is_retained(), it.detail())));
        all.2.extend(packet.events().map(EventItem::id));
        all.3 += if packet.updates().len() == 0 { packet.bytes() } else { 0 };
    }
    all.0.sort_unstable();
    all.1.sort_unstable();
    all.2.sort_unstable();
    story.push(all);
}

/// Plays the same steps on one cell and on four, requires the same story, and gives it.
fn alike(steps: u32, step: impl Fn(&mut Space, u32)) -> Story {
    let [one, four] = [1, 4].map(|cells| {
        let (mut space, mut story) = (Space::new(cells, config()), Story::new());
        for number in 0..steps {
            step(&mut space, number);
            space.run(1);
            tell(&space, &mut story);
        }
        story
    });
    assert_eq!(one, four);
    one
}

fn entered(story: &Story) -> Vec<u64> {
    story.iter().flat_map(|tick| &tick.1).map(|enter| enter.0).collect()
}

fn left(story: &Story) -> Vec<u64> {
    story.iter().flat_map(|tick| &tick.0).map(|leave| leave.0).collect()
}

fn add_eye(space: &mut Space, x: f32, y: f32, edit: impl FnOnce(Witness) -> Witness) {
    let (world, eye) = space.place(Entity::at(x, y).key(EYE), x, y);
    world.add_witness(edit(Witness::on(eye).radius(80.0))).unwrap();
}

#[test]
fn case_6_a_viewpoint_far_off_in_another_cell_sees_as_in_one_world() {
    let story = alike(12, |space, step| {
        if step == 0 {
            add_eye(space, -1500.0, 300.0, |it| it.hysteresis(10.0));
            for key in 10..30 {
                let x = 1400.0 + 20.0 * (key - 10) as f32;
                space.place(Entity::at(x, 300.0).key(key), x, 300.0);
            }
        }
        let (world, witness) = space.witness(EYE);
        let camera = Viewpoint::at([1500.0 + 30.0 * step as f32, 300.0, 0.0]).radius(50.0);
        world.set_viewpoint(witness, 3, (step < 11).then_some(camera)).unwrap();
        if step == 6 {
            space.put(EYE, -1500.0, -300.0);
        }
    });
    assert_eq!([entered(&story), left(&story)], [(); 2].map(|()| Vec::from_iter(13..30)));
}

#[test]
fn a_viewpoint_follows_an_entity_through_other_cells_until_that_despawns() {
    let story = alike(9, |space, step| match step {
        0 => {
            add_eye(space, -500.0, 50.0, |it| it);
            for (key, x, y) in [(2, -500.0, -20.0), (3, 600.0, 600.0), (4, 600.0, -600.0)] {
                space.place(Entity::at(x, y).key(key), x, y);
            }
        }
        1 => {
            let (world, witness) = space.witness(EYE);
            let drone = Viewpoint::on(world.entity_by_key(2).unwrap()).radius(30.0);
            world.set_viewpoint(witness, 0, Some(drone)).unwrap();
        }
        2 => space.put(2, 590.0, 600.0),
        4 => space.put(EYE, 500.0, 50.0),
        5 => space.put(2, 590.0, -600.0),
        7 => space.edit(2, |world, drone| world.despawn(drone)),
        _ => {}
    });
    assert_eq!([entered(&story), left(&story)], [[2, 3, 4], [3, 2, 4]]);
}

#[test]
fn case_10_one_cell_owns_a_bus_that_is_astride_a_border_and_its_passengers() {
    let mut space = Space::new(2, config());
    space.spawn(0, 10, -2.0, 0.0);
    space.spawn(0, 11, -20.0, 0.0);
    space.spawn(1, 12, 20.0, 0.0);
    space.run(1);
    for key in [11, 12] {
        space.edit(key, |world, passenger| {
            world.attach(passenger, world.entity_by_key(10).unwrap())
        });
    }
    let owners = |space: &Space| [10, 11, 12].map(|key| space.owners(key));
    space.run(1);
    assert_eq!(owners(&space), [[0]; 3]);
    space.walk(10, 6.0, 0.0);
    assert_eq!(owners(&space), [[1]; 3]);
    space.run(25);
    space.kill(1);
    assert_eq!(owners(&space), [[0]; 3]);
    space.edit(12, |world, passenger| world.is_attached(passenger).map(|it| assert!(it)));
}

#[test]
fn a_family_is_seen_as_one_from_another_cell() {
    let story = alike(4, |space, step| match step {
        0 => {
            add_eye(space, -30.0, 300.0, |it| it);
            let (world, ship) = space.place(Entity::at(400.0, 300.0).key(2), 400.0, 300.0);
            let bow = world.spawn(Entity::at(300.0, 300.0).key(3)).unwrap();
            world.attach(bow, ship).unwrap();
        }
        1 => space.put(3, 40.0, 300.0),
        3 => space.put(3, 60.0, 300.0),
        _ => {}
    });
    assert_eq!([entered(&story), left(&story)], [[2, 3]; 2]);
}

#[test]
fn every_setting_of_an_entity_and_a_witness_holds_on_both_sides_of_a_border() {
    let story = alike(8, |space, step| match step {
        0 => {
            let picky = |it: Witness| it.height_scale(10.0).layers(3).sees_own_entity(true);
            add_eye(space, -10.0, 300.0, |it| picky(it).max_entities(4));
            let at = |key| Entity::at(20.0, 300.0).key(key);
            let entities = [
                at(2).height(9.0),
                at(3).height(1.0),
                at(4).range(20.0),
                at(5).required_layers(4),
                at(6).required_layers(2),
                Entity::at(70.0, 300.0).key(7),
            ];
            entities.into_iter().for_each(|entity| _ = space.place(entity, 20.0, 300.0));
        }
        2 => space.edit(3, |world, it| world.set_height(it, 8.0)),
        3 => space.edit(2, |world, it| world.set_height(it, 0.5)),
        4 => space.put(EYE, 10.0, 300.0),
        6 => space.put(EYE, -10.0, 300.0),
        _ => {}
    });
    assert_eq!(entered(&story), [EYE, 3, 6, 7, 2, 4, 7]);
    assert_eq!(left(&story), [3, 7, 4]);
}

#[test]
fn a_listed_view_holds_at_any_distance_and_through_a_handoff() {
    let story = alike(6, |space, step| match step {
        0 => {
            add_eye(space, -10.0, 300.0, |it| it);
            (2..4).for_each(|key| _ = space.place(Entity::at(20.0, 300.0).key(key), 20.0, 300.0));
        }
        1 => {
            let (world, witness) = space.witness(EYE);
            world.set_view(witness, Some(&[world.entity_by_key(2).unwrap()])).unwrap();
        }
        2 => space.put(2, 900.0, -900.0),
        3 => space.put(EYE, 10.0, 300.0),
        5 => space.edit(2, |world, it| world.despawn(it)),
        _ => {}
    });
    assert_eq!([entered(&story), left(&story)], [[2, 3], [3, 2]]);
    assert_eq!(story[5].0, [(2, false)]);
}

#[test]
fn a_retained_entity_returns_cheaply_from_any_cell_unless_it_changed_or_despawned() {
    let story = alike(9, |space, step| match step {
        0 => {
            add_eye(space, -500.0, 300.0, |it| it);
            for key in 2..5 {
                space.place(Entity::at(-500.0, 310.0).key(key).retained(true), -500.0, 310.0);
            }
        }
        2 => space.put(EYE, 500.0, 300.0),
        4 => space.edit(3, |world, it| world.mark_changed(it)),
        5 => space.edit(4, |world, it| world.despawn(it)),
        6 => space.put(EYE, 500.0, -300.0),
        8 => space.put(EYE, -500.0, 300.0),
        _ => {}
    });
    assert_eq!(story[2].0, [(2, true), (3, true), (4, true)]);
    assert_eq!(story[5].0, [(4, false)]);
    assert_eq!(story[8].1, [(2, true, 0), (3, false, 0)]);
}

#[test]
fn events_reach_witnesses_and_viewpoints_in_other_cells_once() {
    let story = alike(8, |space, step| {
        if step == 0 {
            add_eye(space, -20.0, 300.0, |it| it);
            space.place(Entity::at(600.0, -600.0).key(2), 600.0, -600.0);
        }
        let mut emit = |id: u64, at: [f32; 3], radius| {
            let event = GameEvent::at(at).radius(radius).id(10 * u64::from(step) + id);
            space.edit(2, |world, _| world.emit(event));
        };
        emit(0, [300.0, 300.0, 0.0], 400.0);
        emit(1, [-700.0, -700.0, 0.0], 20.0);
        emit(2, [700.0, 700.0, 0.0], 20.0);
        match step {
            2 => space.put(EYE, 20.0, 300.0),
            4 => space.put(EYE, 700.0, 700.0),
            6 => {
                let (world, witness) = space.witness(EYE);
                world
                    .set_viewpoint(witness, 0, Some(Viewpoint::at([-700.0, -700.0, 0.0])))
                    .unwrap();
            }
            _ => {}
        }
    });
    let heard = Vec::from_iter(story.into_iter().flat_map(|tick| tick.2));
    assert_eq!(heard, [0, 10, 20, 30, 42, 52, 61, 62, 71, 72]);
}

#[test]
fn a_witness_between_two_cells_misses_no_event_and_gets_none_twice() {
    for late_link in [(node(0), node(1)), (node(2), node(1)), (node(2), node(0))] {
        let mut space = Space::new(4, config());
        let mut story = Story::new();
        let centres = [0, 1, 2].map(|at| space.centre(at));
        add_eye(&mut space, centres[0].0, centres[0].1, |it| it);
        for step in 0..12 {
            space.cuts = if (3..6).contains(&step) { vec![late_link] } else { Vec::new() };
            let event = GameEvent::at([0.0; 3]).radius(2000.0).id(step);
            (step < 8).then(|| space.cell(2).world_mut().emit(event).unwrap());
            (step == 4).then(|| space.put(EYE, centres[1].0, centres[1].1));
            space.run(1);
            tell(&space, &mut story);
        }
        let mut heard = Vec::from_iter(story.into_iter().flat_map(|tick| tick.2));
        heard.sort_unstable();
        assert_eq!((space.owners(EYE), heard), (vec![1], Vec::from_iter(0..8)), "{late_link:?}");
    }
}

#[test]
fn a_ghosts_marked_change_is_sent_though_its_motion_is_as_predicted() {
    let mut space = Space::with_worlds(2, config(), || {
        let curve = Curve::new(1.0, 5.0).and_then(|it| it.by_error(0.5, 100)).unwrap();
        World::new(Config::new().default_curve(curve)).unwrap()
    });
    add_eye(&mut space, -20.0, 0.0, |it| it);
    space.spawn(1, 2, 20.0, 0.0);
    space.edit(2, |world, it| world.set_velocities(&[it], &[[0.0, 1.0, 0.0]]));
    let updates = (0..12).map(|step| {
        (step == 8).then(|| space.edit(2, |world, it| world.mark_changed(it)));
        (step == 4).then(|| space.put(EYE, -21.0, 0.0));
        space.walk(2, 20.0, step as f32);
        space.sent()[2].len()
    });
    assert_eq!(Vec::from_iter(updates)[2..], [0, 0, 0, 0, 0, 0, 1, 0, 0, 0]);
}

#[test]
fn a_restored_entity_and_witness_have_every_setting() {
    let mut space = Space::new(2, config());
    space.spawn(1, 3, 700.0, 0.0);
    let (world, prop) = space.place(Entity::at(-510.0, 0.0).key(2).range(30.0), -510.0, 0.0);
    world.set_height(prop, 4.0).unwrap();
    world.set_velocities(&[prop], &[[1.0, 2.0, 3.0]]).unwrap();
    add_eye(&mut space, -500.0, 0.0, |it| it.height_scale(2.0).sees_own_entity(true));
    let (world, witness) = space.witness(EYE);
    let scope = Viewpoint::at([600.0, 0.0, 0.0]).radius(150.0).cone([1.0, 0.0, 0.0], 10.0);
    let drone = Viewpoint::on(world.entity_by_key(2).unwrap()).radius(1.0).boost(2.0);
    world.set_viewpoint(witness, 1, Some(scope)).unwrap();
    world.set_viewpoint(witness, 7, Some(drone)).unwrap();
    space.run(25);
    space.kill(0);

    assert!(space.hosts[1].events.iter().any(|it| matches!(it, Event::Restored { key: EYE, .. })));
    let (world, witness) = space.witness(EYE);
    let prop = world.entity_by_key(2).unwrap();
    assert_eq!((world.height(prop), world.velocity(prop)), (Ok(4.0), Ok([1.0, 2.0, 3.0])));
    assert_eq!(world.viewpoint(witness, 1), Ok(Some(scope)));
    assert_eq!(world.viewpoint(witness, 7), Ok(Some(Viewpoint::on(prop).radius(1.0).boost(2.0))));
    assert_eq!(space.view(EYE), [EYE, 2, 3]);
    space.put(EYE, -539.5, 0.0);
    let (world, witness) = space.witness(EYE);
    world.set_viewpoint(witness, 7, None).unwrap();
    space.run(1);
    assert_eq!(space.view(EYE), [EYE, 3]);
}
