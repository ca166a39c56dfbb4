//! A key that passes to a new entity while news of the old one is about.

use worldcell::CellId;
use worldcell::handoff::{Coordinator, CoordinatorEvent, Node};

use crate::space::*;

const KEY: u64 = 7;

/// Four cells, of which cell 3 hears nothing, so its epochs are far behind those of cell 0.
fn with_a_deaf_cell() -> Space {
    let mut space = Space::new(4, config());
    space.cuts = [node(0), node(1), node(2), Node::Coordinator].map(|it| (it, node(3))).into();
    (100..120).for_each(|key| _ = space.spawn(0, key, -500.0, -500.0));
    space.run(1);
    space
}

/// Cell 3 uses the key where cell 1 needs it, and then the network heals.
fn assert_it_reaches_cell_1(mut space: Space, x: f32, ticks: u32) {
    space.spawn(3, KEY, x, 500.0);
    space.run(1);
    space.cuts.retain(|&cut| cut != (node(0), node(1)));
    space.run(3);
    space.cuts.clear();
    space.run(ticks);
    assert_eq!(space.position(1, KEY), Some((x, 500.0)));
}

#[test]
fn a_new_entity_gets_its_ghost_whenever_the_old_ones_news_comes() {
    // The old ghost and its despawn come first, or the ghost alone, or neither.
    for heard in [2, 1, 0] {
        let mut space = with_a_deaf_cell();
        for step in 0..2 {
            if step == heard {
                space.cuts.push((node(0), node(1)));
            }
            match step {
                0 => _ = space.spawn(0, KEY, -500.0, -10.0),
                _ => space.despawn(KEY),
            }
            space.run(1);
        }
        assert_it_reaches_cell_1(space, 10.0, 5);
    }
}

#[test]
fn a_new_entity_gets_its_ghost_though_the_old_one_only_went_out_of_range() {
    let mut space = with_a_deaf_cell();
    space.spawn(0, KEY, -500.0, -10.0);
    space.run(1);
    space.walk(KEY, -500.0, -500.0);
    space.despawn(KEY);
    assert_it_reaches_cell_1(space, 10.0, 100);
}

#[test]
fn a_new_entity_that_is_handed_over_does_not_become_the_old_ones_ghost() {
    let mut space = with_a_deaf_cell();
    space.spawn(0, KEY, -500.0, -10.0);
    space.run(1);
    space.cuts.push((node(0), node(1)));
    space.despawn(KEY);
    assert_it_reaches_cell_1(space, -500.0, 5);
}

#[test]
fn a_cell_that_has_caught_up_with_the_old_epoch_has_the_new_entity_restored() {
    let mut space = with_a_deaf_cell();
    // No era ends, so the despawn is remembered.
    space.hosts[2].stores_checkpoints = false;
    let old = space.spawn(0, KEY, -500.0, -500.0);
    space.run(1);
    let epoch = space.cell(0).epoch(old).unwrap();
    space.despawn(KEY);
    space.cell(3).catch_up(epoch).unwrap();
    space.spawn(3, KEY, 500.0, 500.0);
    space.run(21);
    space.kill(3);
    assert_eq!(space.position(space.cell_at(500.0, 500.0), KEY), Some((500.0, 500.0)));
    assert!(space.cell(0).catch_up(u64::MAX).unwrap_err().to_string().contains("the epoch"));
}

#[test]
fn a_saved_despawn_holds_though_its_cell_has_since_heard_of_a_new_entity() {
    let mut space = Space::new(4, config());
    // No era ends, so cell 1 keeps its copy of the handoff.
    space.hosts[2].stores_checkpoints = false;
    space.spawn(1, KEY, -500.0, -500.0);
    space.run(2);
    space.despawn(KEY);
    space.run(1);
    space.cuts = vec![(node(2), Node::Coordinator)];
    space.spawn(2, KEY, 10.0, -500.0);
    space.run(1);
    space.walk(KEY, 500.0, -500.0);
    space.run(21);
    space.hosts[2].is_running = false;
    space.kill(0);
    assert_eq!((space.owners(KEY), space.coordinator.is_recovering()), (vec![], false));
}

#[test]
fn an_unsaved_entity_is_named_though_it_was_spawned_while_the_coordinator_reconciled() {
    let mut space = Space::new(2, config());
    space.spawn(0, KEY, -10.0, 0.0);
    space.run(21);
    space.hosts[0].stores_checkpoints = false;
    space.coordinator = Coordinator::restore(&space.coordinator.save(), config(), 2).unwrap();
    space.run(2);
    space.despawn(KEY);
    space.spawn(0, KEY, -10.0, 0.0);
    space.run(2);
    space.kill(0);
    space.run(5);
    assert!(space.events.iter().any(|it| matches!(it, CoordinatorEvent::Lost { key: KEY, .. })));
}

/// A witness in cell 0 sees the key's new entity jump away, and goes to cell 1, which knows only of
/// the old one's despawn. Then a witness from cell 3 brings the state before the jump.
#[test]
fn news_of_a_new_entitys_jump_is_kept_beside_the_old_ones_despawn() {
    let mut space = Space::new(4, config());
    space.add_eye(0, 1, -20.0, -20.0);
    space.add_eye(3, 2, 20.0, 20.0);
    space.spawn(2, KEY, 20.0, -20.0);
    space.run(1);
    space.despawn(KEY);
    space.run(1);
    space.cuts = vec![(node(2), node(1))];
    space.spawn(2, KEY, 20.0, -20.0);
    space.run(1);
    space.cuts.push((node(2), node(3)));
    space.walk(KEY, 900.0, -900.0);
    space.walk(1, -20.0, 20.0);
    space.walk(2, -20.0, 25.0);
    assert_eq!(space.view(1), [2]);
}

#[test]
fn word_of_the_new_entitys_handoff_does_not_save_the_old_ones_ghost() {
    let mut space = Space::new(4, config());
    space.spawn(0, KEY, -10.0, -10.0);
    space.run(1);
    space.cuts = vec![(node(0), node(1)), (node(2), node(1))];
    space.despawn(KEY);
    space.run(1);
    // Cell 3 owes cell 1 the new ghost when it hands the entity on, for their link has stalled.
    space.cuts.push((node(3), node(1)));
    space.spawn(3, 8, 10.0, 500.0);
    space.run(10);
    space.spawn(3, KEY, 10.0, 10.0);
    space.run(1);
    space.walk(KEY, 10.0, -10.0);
    for healed in [3, 0] {
        space.cuts.retain(|&cut| cut != (node(healed), node(1)));
        space.run(3);
    }
    assert_eq!(space.position(1, KEY), None);
}

#[test]
fn news_of_a_new_entitys_jump_is_kept_beside_the_old_ones_ghost() {
    let mut space = Space::new(4, config());
    space.spawn(2, KEY, 20.0, -20.0);
    space.run(1);
    // Cell 1 keeps the old ghost. Cells 0 and 3 see theirs replaced, and so pass on no despawn.
    space.cuts = vec![(node(2), node(0)), (node(2), node(1)), (node(2), node(3))];
    space.despawn(KEY);
    space.start(4, config());
    space.run(1);
    space.coordinator.set_offloading(CellId(4), false).unwrap();
    space.cuts.push((node(4), node(1)));
    space.add_eye(0, 1, -20.0, -20.0);
    space.add_eye(3, 2, 20.0, 20.0);
    space.run(1);
    space.spawn(4, KEY, 20.0, -20.0);
    space.run(1);
    space.cuts.push((node(4), node(3)));
    space.walk(KEY, 900.0, -900.0);
    space.walk(1, -20.0, 20.0);
    space.walk(2, -20.0, 25.0);
    assert_eq!(space.view(1), [2]);
}

#[test]
fn a_witness_that_saw_the_old_entity_replaced_does_not_find_it_in_its_next_cell() {
    let mut space = Space::new(4, config());
    space.spawn(2, KEY, 20.0, -20.0);
    space.add_eye(3, 1, 20.0, 20.0);
    space.run(2);
    assert_eq!(space.view(1), [KEY]);
    // Nobody hears of the despawn. Cell 3 is handed the new entity, and cell 1 keeps the old ghost.
    space.cuts = [0, 1, 3].map(|it| (node(2), node(it))).into();
    space.despawn(KEY);
    space.start(4, config());
    space.run(1);
    space.coordinator.set_offloading(CellId(4), false).unwrap();
    space.run(1);
    space.spawn(4, KEY, 900.0, 900.0);
    space.coordinator.set_offloading(CellId(4), true).unwrap();
    space.run(3);
    assert_eq!((space.owners(KEY), space.view(1)), (vec![3], vec![]));
    space.walk(1, -20.0, 20.0);
    space.run(1);
    assert_eq!((space.owners(1), space.view(1)), (vec![1], vec![]));
}
