use worldcell::*;

use crate::rig::*;

const TEAM: GroupId = GroupId(7);

fn reason(rig: &Rig, entity: EntityId) -> Reason {
    rig.world.explain(rig.witness, entity).unwrap().reason
}

#[test]
fn losing_one_of_two_reasons_is_no_event() {
    let mut rig = Rig::plain();
    let mate = rig.spawn(1, 50.0);
    rig.world.set_group_member(rig.witness, TEAM, true).unwrap();
    rig.world.set_visible_to_group(mate, TEAM, true).unwrap();
    assert_eq!(rig.tick(), sent(&[], &[1], &[]));
    rig.place(rig.player, 5000.0);
    assert_eq!((rig.tick(), reason(&rig, mate)), (nothing(), Reason::Group(TEAM)));
    rig.place(rig.player, 0.0);
    rig.world.set_group_member(rig.witness, TEAM, false).unwrap();
    assert_eq!((rig.tick(), reason(&rig, mate)), (nothing(), Reason::InRange));
    rig.place(rig.player, 5000.0);
    assert_eq!(rig.tick().leaves, [1]);
}

#[test]
fn a_hidden_entity_is_never_named_even_when_it_despawns() {
    let mut rig = Rig::plain();
    let spy = rig.spawn(1, 1.0);
    rig.world.set_always_visible(spy, true).unwrap();
    rig.world.set_pair_visibility(rig.witness, spy, PairVisibility::Hidden).unwrap();
    assert_eq!((rig.busy_tick(), reason(&rig, spy)), (nothing(), Reason::Hidden));
    rig.world.despawn(spy).unwrap();
    assert_eq!(rig.tick(), nothing());
    assert_eq!(rig.spawn(2, 1.0).index(), spy.index());
    assert_eq!(rig.tick().enters, [2], "the slot's next entity is not hidden");
}

#[test]
fn a_reparented_childs_update_waits_until_its_new_parent_has_entered() {
    let mut rig = Rig::plain();
    let rider = rig.spawn(1, 1.0);
    rig.tick();
    rig.budget(64);
    let [_, horse] = [rig.spawn(2, 2.0), rig.spawn(3, 3.0)];
    rig.world.set_parent(rider, Some(horse)).unwrap();
    let ticks = [rig.tick(), rig.tick(), rig.tick()];
    assert_eq!(ticks, [sent(&[], &[2], &[]), sent(&[], &[3], &[]), sent(&[], &[], &[1])]);
}

#[test]
fn a_child_enters_after_its_parent_and_leaves_before_it() {
    let mut rig = Rig::plain();
    let [hat, rider, horse] = [(1, 1.0), (2, 2.0), (3, 3.0)].map(|(key, x)| rig.spawn(key, x));
    rig.world.set_parent(hat, Some(rider)).unwrap();
    rig.world.set_parent(rider, Some(horse)).unwrap();
    assert_eq!(rig.tick().enters, [3, 2, 1]);
    rig.place(horse, 101.0);
    assert_eq!((rig.tick().leaves, reason(&rig, hat)), (vec![1, 2, 3], Reason::ParentUnseen));
    rig.world.despawn(horse).unwrap();
    assert_eq!((rig.tick().enters, rig.world.parent(rider)), (vec![2, 1], Ok(None)));
}

#[test]
fn parent_cycles_and_endless_chains_are_refused() {
    let mut rig = Rig::plain();
    let chain: Vec<_> = (1..=18).map(|key| rig.spawn(key, 1.0)).collect();
    chain[..17].windows(2).for_each(|link| rig.world.set_parent(link[0], Some(link[1])).unwrap());
    let cycle = rig.world.set_parent(chain[16], Some(chain[3])).unwrap_err();
    assert_eq!(cycle.to_string(), "making 4 the parent of 17 would form a cycle");
    assert!(matches!(
        rig.world.set_parent(chain[16], Some(chain[17])),
        Err(Error::LimitExceeded { .. })
    ));
    assert_eq!(rig.tick().enters.len(), 18);
}

#[test]
fn appeal_and_layers_decide_and_are_explained() {
    let mut rig = Rig::new(Config::new(), |witness| witness.layers(0b01));
    let [tower, shade] = [rig.spawn(1, 400.0), rig.spawn(2, 1.0)];
    rig.world.set_layers(shade, 0b10).unwrap();
    assert_eq!(
        (rig.tick(), reason(&rig, tower), reason(&rig, shade)),
        (nothing(), Reason::OutOfRange, Reason::OtherLayer)
    );
    rig.world.set_appeal_radius(tower, 300.0).unwrap();
    let explain = |rig: &Rig| rig.world.explain(rig.witness, tower).unwrap().to_string();
    assert_eq!(
        explain(&rig),
        "waiting to enter: within its appeal radius, at distance 400.0; delta 5.00"
    );
    assert_eq!(rig.tick().enters, [1]);
    rig.budget(0);
    rig.count_updates(3);
    assert_eq!(
        explain(&rig),
        "in view: within its appeal radius, at distance 400.0; delta 5.00; a change has waited 3 ticks"
    );
    assert_eq!(rig.world.viewers(tower).unwrap().collect::<Vec<_>>(), [rig.witness]);
    assert_eq!(rig.world.viewers(shade).unwrap().count(), 0);
}
