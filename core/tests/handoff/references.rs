//! Rules and parents that name an entity in another cell.

use worldcell::handoff::{Event, Node};
use worldcell::{PairVisibility, Viewpoint, World};

use crate::space::*;

const EYE: u64 = 1;

fn set_rule(space: &mut Space, key: u64, visibility: PairVisibility) {
    let (world, witness) = space.witness(EYE);
    world.set_pair_visibility(witness, world.entity_by_key(key).unwrap(), visibility).unwrap();
}

fn set_parent(space: &mut Space, child: u64, parent: u64) {
    space.edit(child, |world, child| world.set_parent(child, world.entity_by_key(parent)));
}

fn parent(space: &mut Space, key: u64) -> Option<u64> {
    let of = |world: &mut World, child| world.parent(child)?.map(|it| world.key(it)).transpose();
    space.edit(key, of)
}

fn cleared(space: &Space) -> Vec<u64> {
    let events = space.hosts.iter().flat_map(|host| &host.events);
    let key =
        |it: &Event| if let Event::ParentCleared { key, .. } = *it { Some(key) } else { None };
    events.filter_map(key).collect()
}

#[test]
fn an_entity_stays_hidden_though_it_is_restored_out_of_range_and_its_ghost_goes() {
    let mut space = Space::new(4, config());
    space.add_eye(0, EYE, -10.0, -500.0);
    space.spawn(2, 2, 900.0, -500.0);
    space.run(21);
    space.hosts[2].stores_checkpoints = false;
    space.walk(2, 95.0, -500.0);
    set_rule(&mut space, 2, PairVisibility::Hidden);
    space.run(1);
    space.cuts = vec![(node(3), node(0))];
    space.kill(2);
    space.run(2 * LEASE_TICKS);
    assert_eq!((space.find(0, 2), space.owners(2)), (None, vec![3]));
    space.cuts.clear();
    space.run(10);
    space.walk(2, 20.0, -500.0);
    space.run(2);
    assert!(space.find(0, 2).is_some());
    assert_eq!(space.view(EYE), []);
}

#[test]
fn a_new_entity_under_an_old_key_enters_anew_and_has_none_of_the_old_rules() {
    let mut space = Space::new(2, config());
    space.add_eye(0, EYE, -10.0, 0.0);
    (2..4).for_each(|key| _ = space.spawn(1, key, 20.0, 0.0));
    space.run(1);
    set_rule(&mut space, 3, PairVisibility::Hidden);
    space.run(1);
    space.cuts = vec![(node(0), node(1))];
    space.walk(EYE, 10.0, 0.0);
    for key in 2..4 {
        space.edit(key, |world, entity| world.despawn(entity));
        space.spawn(1, key, 20.0, 0.0);
    }
    space.cuts.clear();
    while space.owners(EYE).is_empty() {
        space.run(1);
    }
    let [leaves, mut enters, _] = space.sent();
    enters.sort_unstable();
    assert_eq!([leaves, enters], [vec![2], vec![2, 3]]);
}

#[test]
fn the_hosts_word_overrides_a_parent_and_a_viewpoint_that_have_not_arrived() {
    let mut space = Space::new(4, config());
    let [home, _, _, far] = [0, 1, 2, 3].map(|at| space.centre(at));
    space.add_eye(0, EYE, home.0, home.1);
    space.spawn(0, 2, home.0, home.1);
    set_parent(&mut space, EYE, 2);
    let (world, witness) = space.witness(EYE);
    let drone = Viewpoint::on(world.entity_by_key(2).unwrap());
    world.set_viewpoint(witness, 0, Some(drone)).unwrap();
    space.walk(2, far.0, far.1);
    space.run(25);
    space.cuts = (0..3).map(|to| (node(3), node(to))).collect();
    space.kill(0);

    space.edit(EYE, |world, eye| world.set_parent(eye, None));
    let (world, witness) = space.witness(EYE);
    assert_eq!(world.entity_by_key(2), None);
    world.set_viewpoint(witness, 0, None).unwrap();
    space.cuts.clear();
    space.run(10);
    let (world, witness) = space.witness(EYE);
    assert_eq!(world.viewpoint(witness, 0), Ok(None));
    assert_eq!((parent(&mut space, EYE), space.view(EYE)), (None, vec![]));
}

#[test]
fn a_cycle_that_two_cells_form_at_once_is_broken_in_one_of_them() {
    let mut space = Space::new(2, config());
    space.add_eye(0, EYE, -10.0, 0.0);
    space.spawn(0, 2, -20.0, 0.0);
    space.spawn(1, 3, 20.0, 0.0);
    space.run(1);
    set_parent(&mut space, 2, 3);
    set_parent(&mut space, 3, 2);
    space.run(12);
    assert_eq!([parent(&mut space, 2), parent(&mut space, 3)], [Some(3), None]);
    assert_eq!((cleared(&space), space.view(EYE)), (vec![3], vec![2, 3]));
}

#[test]
fn a_despawned_parent_closes_no_cycle() {
    let mut space = Space::new(2, config());
    (2..=4).for_each(|key| _ = space.spawn(0, key, -20.0, 0.0));
    set_parent(&mut space, 2, 3);
    set_parent(&mut space, 3, 4);
    space.run(1);
    space.despawn(3);
    set_parent(&mut space, 4, 2);
    space.walk(4, 100.0, 0.0);
    space.run(3);
    assert_eq!([parent(&mut space, 2), parent(&mut space, 4)], [None, Some(2)]);
    assert_eq!(space.owners(4), [1]);
}

#[test]
fn a_line_that_two_cells_make_too_long_is_cut_where_it_passes_the_limit() {
    let mut space = Space::new(2, config());
    for key in 0..20 {
        let at = usize::from(key >= 10);
        space.spawn(at, key, 40.0 * at as f32 - 20.0, 0.0);
    }
    space.run(1);
    (1..20).for_each(|key| set_parent(&mut space, key, key - 1));
    space.run(12);
    assert_eq!(cleared(&space), [17]);
    for key in 1..20 {
        assert_eq!(parent(&mut space, key), Some(key - 1).filter(|_| key != 17));
    }
}

#[test]
fn a_child_whose_parent_was_lost_is_withheld_and_then_set_free() {
    let mut space = Space::new(2, config());
    space.add_eye(0, EYE, -10.0, 0.0);
    space.spawn(0, 2, -20.0, 0.0);
    space.run(21);
    space.hosts[1].stores_checkpoints = false;
    space.spawn(1, 3, 20.0, 0.0);
    space.run(1);
    set_parent(&mut space, 2, 3);
    space.kill(1);
    space.run(LEASE_TICKS);
    assert_eq!(space.view(EYE), []);
    space.run(LEASE_TICKS + 2);
    assert_eq!((cleared(&space), space.view(EYE)), (vec![2], vec![2]));
}

#[test]
fn the_despawn_of_a_keys_earlier_entity_takes_no_later_one_out_of_a_view() {
    let mut space = Space::new(4, config());
    space.add_eye(0, EYE, -20.0, -20.0);
    space.spawn(2, 2, 20.0, -20.0);
    space.run(1);
    // Only the eye's cell does not hear that the key has passed to an entity that is now far away.
    space.cuts = vec![(node(2), node(0))];
    space.edit(2, |world, it| world.despawn(it));
    space.spawn(2, 2, 20.0, -20.0);
    space.run(1);
    space.walk(2, 900.0, -500.0);
    space.cuts.extend([(node(2), node(1)), (node(2), node(3))]);
    // Its view names the earlier entity, in whose place the next cell makes a ghost of the later.
    space.walk(EYE, -20.0, 20.0);
    set_rule(&mut space, 2, PairVisibility::Always);
    space.run(1);
    assert_eq!((space.owners(EYE), space.view(EYE)), (vec![1], vec![2]));
    space.walk(EYE, 20.0, 20.0);
    assert_eq!((space.owners(EYE), space.view(EYE)), (vec![3], vec![2]));
    assert_eq!(space.sent()[0], []);
}

#[test]
fn a_child_leaves_before_a_parent_whose_ghost_expires() {
    let mut space = Space::new(2, config());
    space.add_eye(0, EYE, -10.0, 0.0);
    space.run(21);
    space.hosts[1].stores_checkpoints = false;
    space.spawn(1, 2, 20.0, 0.0);
    space.spawn(0, 3, -20.0, 0.0);
    space.run(1);
    set_parent(&mut space, 3, 2);
    space.kill(1);
    while space.find(0, 2).is_some() {
        space.run(1);
    }
    assert_eq!(space.sent()[0], [3, 2]);
}

#[test]
fn a_child_leaves_with_a_parent_whose_ghost_expires_as_the_witness_is_handed_over() {
    for delay in LEASE_TICKS - 12..LEASE_TICKS {
        let mut space = Space::new(4, config());
        space.add_eye(0, EYE, -10.0, -10.0);
        space.add_eye(0, 5, -10.0, -500.0);
        space.spawn(0, 3, -20.0, -20.0);
        space.run(21);
        space.hosts[2].stores_checkpoints = false;
        space.spawn(2, 2, 20.0, -20.0);
        space.spawn(2, 4, 20.0, -500.0);
        space.run(1);
        set_parent(&mut space, 3, 2);
        space.kill(2);
        // Another ghost of the dead cell comes to cell 1, whose ghosts therefore expire later.
        space.walk(5, -500.0, 500.0);
        space.run(delay);
        space.walk(EYE, -10.0, 10.0);
        let leaves = &space.sent()[0];
        assert!(leaves.is_empty() || leaves == &[3, 2], "{leaves:?} after {delay} ticks");
    }
}

#[test]
fn a_restored_child_waits_anew_for_a_parent_that_its_ghost_has_long_lacked() {
    let mut space = Space::new(4, config());
    space.spawn(3, 2, 20.0, 500.0);
    space.spawn(1, 3, -20.0, 20.0);
    space.run(1);
    // The parent is stuck between two cells, so none can give cell 0 its ghost.
    space.cuts = vec![(node(3), node(2))];
    space.walk(2, 500.0, -500.0);
    set_parent(&mut space, 3, 2);
    space.run(LEASE_TICKS + 5);
    space.kill(1);
    space.cuts.clear();
    space.run(5);
    assert_eq!((parent(&mut space, 3), cleared(&space)), (Some(2), vec![]));
}

#[test]
fn a_ghost_that_was_freed_of_its_parent_gets_it_back_when_that_is_restored() {
    let mut space = Space::new(4, config());
    space.spawn(2, 2, 500.0, -10.0);
    space.spawn(3, 3, 20.0, 20.0);
    space.run(21);
    space.hosts[2].stores_checkpoints = false;
    space.cuts = vec![(node(0), node(2)), (node(1), node(2))];
    set_parent(&mut space, 3, 2);
    space.run(1);
    // Only cell 0 hears of the key's next entity, which is lost with its cell.
    space.cuts.extend([(node(2), node(3)), (node(2), Node::Coordinator)]);
    space.despawn(2);
    space.spawn(2, 2, 20.0, -500.0);
    space.run(1);
    space.kill(2);
    space.run(LEASE_TICKS + 5);
    let child = space.find(0, 3).unwrap();
    assert!(space.cell(0).world().parent(child).unwrap().is_some());
}
