//! The scheduler without the world's visibility, and visibility without the scheduler.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use worldcell::*;

use crate::rig::*;

fn list(rig: &mut Rig, entities: &[EntityId]) {
    rig.world.set_view(rig.witness, Some(entities)).unwrap();
}

#[test]
fn a_listed_view_replaces_distance_until_it_is_lifted() {
    let mut rig = Rig::plain();
    let (near, far, beacon) = (rig.spawn(1, 5.0), rig.spawn(2, 9e6), rig.spawn(3, 900.0));
    rig.world.set_always_visible(beacon, true).unwrap();
    assert_eq!(rig.tick().enters, [1, 3]);
    let own = rig.player;
    list(&mut rig, &[far, own, far]);
    let mut packet = rig.tick();
    packet.leaves.sort_unstable();
    assert_eq!(packet, sent(&[1, 3], &[2], &[]));
    let reason = |entity| rig.world.explain(rig.witness, entity).unwrap().reason;
    assert_eq!([reason(near), reason(far)], [Reason::Unlisted, Reason::Listed]);
    rig.world.set_view(rig.witness, None).unwrap();
    assert_eq!(rig.tick(), sent(&[2], &[1, 3], &[]));
}

#[test]
fn a_listed_view_is_scheduled_by_distance() {
    let mut rig = Rig::new(steep(), |witness| witness);
    let entities = [rig.spawn(1, 0.0), rig.spawn(2, 500.0)];
    list(&mut rig, &entities);
    let counts = rig.count_updates(1000);
    assert_near(counts[&1], 1000.0, 0.02);
    assert_near(counts[&2], 50.0, 0.05);
}

#[test]
fn a_sleeping_witness_hears_of_a_distant_listed_entity() {
    let mut rig = Rig::plain();
    let entities = Vec::from_iter((1..200).map(|key| rig.spawn(key, key as f32 * 700.0)));
    list(&mut rig, &entities[150..151]);
    assert_eq!(
        [rig.tick(), rig.tick(), rig.tick()],
        [sent(&[], &[151], &[]), nothing(), nothing()]
    );
    rig.world.mark_changed(entities[150]).unwrap();
    assert_eq!(rig.tick().updates, [151]);
    rig.world.despawn(entities[150]).unwrap();
    assert_eq!(rig.tick().leaves, [151]);
}

#[test]
fn a_list_with_a_stale_handle_changes_nothing() {
    let mut rig = Rig::plain();
    let (_, gone) = (rig.spawn(1, 5.0), rig.spawn(2, 5.0));
    rig.world.despawn(gone).unwrap();
    let refusal = rig.world.set_view(rig.witness, Some(&[gone]));
    assert!(matches!(refusal, Err(Error::StaleHandle { kind: "entity", .. })));
    assert_eq!(rig.tick().enters, [1]);
}

#[test]
fn the_client_holds_exactly_the_list_through_churn() {
    let (mut rig, mut rng) = (Rig::plain(), rand_pcg::Pcg64::seed_from_u64(5));
    let mut entities = Vec::from_iter((1..=300).map(|key| rig.spawn(key, key as f32)));
    let (mut client, mut listed) = (BTreeSet::new(), Vec::new());
    for key in 301..600 {
        if rng.random_bool(0.5) {
            let count = rng.random_range(0..200);
            listed = entities.choose_multiple(&mut rng, count).copied().collect();
            list(&mut rig, &listed);
        }
        let at = rng.random_range(0..entities.len());
        rig.world.despawn(entities[at]).unwrap();
        entities[at] = rig.spawn(key, rng.random_range(-500.0..500.0));
        let packet = rig.busy_tick();
        assert!(packet.leaves.iter().all(|key| client.remove(key)));
        assert!(packet.updates.iter().all(|key| client.contains(key)));
        assert!(packet.enters.iter().all(|&key| client.insert(key)));
        assert_eq!(
            client,
            listed.iter().filter_map(|&entity| rig.world.key(entity).ok()).collect()
        );
    }
}

#[test]
fn a_world_without_updates_sends_only_enters_and_leaves() {
    let config = Config::new().updates(false).detail_levels(&[10.0], 0.0);
    let mut rig = Rig::new(config, |witness| witness.budget_bytes(100));
    let walker = rig.spawn(1, 50.0);
    assert_eq!(rig.tick(), sent(&[], &[1], &[]));
    rig.place(walker, 5.0);
    rig.world.spawn(Entity::at(1.0, 0.0).key(2).enter_bytes(150)).unwrap();
    assert_eq!([rig.busy_tick(), rig.busy_tick()], [nothing(), sent(&[], &[2], &[])]);
    rig.place(walker, 101.0);
    assert_eq!(rig.busy_tick(), sent(&[1], &[], &[]));
}
