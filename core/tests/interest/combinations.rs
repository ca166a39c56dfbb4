//! Rules that once went wrong together. The brute-force model found each.

use worldcell::*;

use crate::rig::{AMPLE, Rig, sent};

fn lossy(witness: Witness) -> Witness {
    witness.delivery(Delivery::Acknowledged)
}

#[test]
fn a_listed_view_takes_an_attached_family_but_not_its_neighbours() {
    let mut rig = Rig::plain();
    let (horse, _bystander) = (rig.spawn(1, 10.0), rig.spawn(2, 11.0));
    let rider = rig.world.spawn(Entity::at(500.0, 0.0).key(3).range(20.0)).unwrap();
    rig.world.attach(rider, horse).unwrap();
    rig.world.set_view(rig.witness, Some(&[rider])).unwrap();
    assert_eq!(rig.tick(), sent(&[], &[1, 3], &[]));
}

#[test]
fn the_own_entity_is_sent_every_move_whatever_its_curve() {
    let config = Config::new().default_curve(Curve::default().by_error(2.0, 0).unwrap());
    let mut rig = Rig::new(config, |witness| witness.sees_own_entity(true));
    rig.tick();
    rig.place(rig.player, 0.5);
    assert_eq!(rig.tick(), sent(&[], &[], &[0]));
}

#[test]
fn a_boost_by_error_leaves_the_detail_of_a_repeated_enter_alone() {
    let config = Config::new().default_curve(Curve::default().by_error(2.0, 0).unwrap());
    let mut rig = Rig::new(config.detail_levels(&[10.0], 0.0), lossy);
    let target = rig.spawn(1, 20.0);
    rig.world.set_pair_boost(rig.witness, target, 4.0).unwrap();
    rig.tick();
    rig.world.report_lost(rig.witness, 0).unwrap();
    rig.place(target, 21.0);
    rig.tick();
    assert!(rig.packet().unwrap().enters().map(Item::detail).eq([1]));
}

#[test]
fn viewpoints_give_no_delta_to_a_listed_view() {
    let mut rig = Rig::plain();
    let far = rig.spawn(1, 500.0);
    rig.world.set_viewpoint(rig.witness, 0, Some(Viewpoint::on(far))).unwrap();
    rig.world.set_view(rig.witness, Some(&[far])).unwrap();
    assert_eq!(rig.world.explain(rig.witness, far).unwrap().delta, 5.0);
}

#[test]
fn the_last_event_of_a_hidden_entity_is_hidden_too() {
    let mut rig = Rig::plain();
    let (spy, guard) = (rig.spawn(1, 10.0), rig.spawn(2, 10.0));
    rig.world.set_pair_visibility(rig.witness, spy, PairVisibility::Hidden).unwrap();
    for (id, entity) in [(1, spy), (2, guard)] {
        rig.world.emit(GameEvent::on(entity).id(id)).unwrap();
        rig.world.despawn(entity).unwrap();
    }
    rig.tick();
    assert!(rig.packet().unwrap().events().map(EventItem::id).eq([2]));
}

#[test]
fn no_copy_is_retained_that_may_lack_a_change_from_before_it_became_retained() {
    let mut rig = Rig::new(Config::new(), lossy);
    let prop = rig.spawn(1, 10.0);
    rig.tick();
    rig.world.acknowledge(rig.witness, 0).unwrap();
    rig.place(prop, 11.0);
    assert_eq!(rig.tick(), sent(&[], &[], &[1]));
    rig.world.set_retained(prop, true).unwrap();
    rig.world.set_radius(rig.witness, 5.0).unwrap();
    rig.tick();
    assert!(rig.packet().unwrap().leaves().map(Item::is_retained).eq([false]));
}

/// A child (2) and its parent (1), both in view, and an entity that is not.
fn family(rig: &mut Rig) -> [EntityId; 3] {
    let [parent, child, far] = [(1, 10.0), (2, 11.0), (3, 500.0)].map(|(key, x)| rig.spawn(key, x));
    rig.world.set_parent(child, Some(parent)).unwrap();
    assert_eq!(rig.tick(), sent(&[], &[1, 2], &[]));
    [parent, child, far]
}

#[test]
fn a_parent_that_gains_a_parent_still_waits_for_its_childs_leave_to_arrive() {
    let mut rig = Rig::new(Config::new(), lossy);
    let [parent, child, far] = family(&mut rig);
    rig.place(child, 500.0);
    assert_eq!(rig.tick().leaves, [2]);
    rig.world.set_parent(parent, Some(far)).unwrap();
    assert_eq!(rig.tick().leaves, [0; 0]);
    rig.world.acknowledge(rig.witness, 1).unwrap();
    assert_eq!(rig.tick().leaves, [1]);
}

#[test]
fn a_parent_that_gains_a_parent_still_queues_behind_its_childs_leave() {
    let mut rig = Rig::plain();
    let [parent, child, far] = family(&mut rig);
    rig.budget(0);
    rig.place(child, 500.0);
    rig.tick();
    rig.world.set_parent(parent, Some(far)).unwrap();
    rig.budget(AMPLE);
    assert_eq!(rig.tick().leaves, [2, 1]);
}
