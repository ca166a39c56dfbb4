//! Ghosts, handoffs, leases and recovery.

use std::time::Duration;

use worldcell::handoff::{
    Checkpoint, Coordinator, CoordinatorEvent, Dismissal, Event, Node, Stats, Status,
};
use worldcell::{Cell, CellId, Entity, Result, Witness, World, streaming};

use crate::space::{EAST, Space, WEST, config};

const PLAYER: u64 = 1;
const TREE: u64 = 2;

fn space() -> Result<Space> {
    Space::new(config(), worldcell::Config::new())
}

/// Runs until a cell has given an event of this shape, and forgets the events so far.
macro_rules! await_event {
    ($space:expr, $event:pat $(if $guard:expr)?) => {{
        $space.run_until(|it| it.events.iter().any(|event| matches!(event, $event $(if $guard)?)))?;
        $space.events.clear();
    }};
}

#[test]
fn a_ghost_mirrors_its_entity() -> Result<()> {
    let mut space = space()?;
    let tree = space.cell(EAST).world_mut().spawn(Entity::at(20.0, 0.0).key(TREE))?;
    await_event!(space, (WEST, Event::GhostAdded { key: TREE, entity: _, .. }));
    let (ghost, _) = space.cell(WEST).ghosts().next().unwrap();
    assert_eq!((space.cell(WEST).owner(ghost)?, space.cell(WEST).stats().ghosts), (EAST, 1));
    assert!(space.cell(WEST).world_mut().set_position(ghost, 0.0, 0.0).is_err());

    let (old_version, _) = space.cell(WEST).ghost_payload(ghost)?;
    space.cell(EAST).set_ghost_payload(tree, b"in bloom")?;
    await_event!(space, (WEST, Event::GhostPayload { key: TREE, entity, .. }) if *entity == ghost);
    assert_eq!(space.cell(WEST).ghost_payload(ghost)?, (old_version + 1, &b"in bloom"[..]));

    space.cell(WEST).send(ghost, b"chop")?;
    await_event!(space, (EAST, Event::Message { entity, key: TREE, from: WEST, bytes, .. })
        if *entity == tree && bytes == b"chop");
    space.cell(EAST).world_mut().despawn(tree)?;
    await_event!(space, (WEST, Event::GhostRemoved { key: TREE, entity, .. }) if *entity == ghost);
    Ok(())
}

#[test]
fn a_player_crosses_a_border_unnoticed() -> Result<()> {
    let config = config()
        .keep_margin(20.0)
        .lease(Duration::from_secs(4))
        .join_timeout(Duration::from_secs(10))
        .resend_after(Duration::from_millis(300))
        .checkpoint_every(None)
        .max_message_bytes(1024)
        .max_queue_bytes(1 << 20);
    let mut space = Space::new(config, worldcell::Config::new())?;
    space.cell(EAST).world_mut().spawn(Entity::at(20.0, 0.0).key(TREE))?;
    let west = space.cell(WEST);
    let player = west.world_mut().spawn(Entity::at(-5.0, 0.0).key(PLAYER))?;
    west.world_mut().add_witness(Witness::on(player))?;
    west.set_payload(player, b"a sword")?;
    space.run_until(|it| it.enters == [TREE])?;

    let old_epoch = space.cell(WEST).epoch(player)?;
    space.cell(WEST).world_mut().set_position(player, 5.0, 0.0)?;
    await_event!(space, (EAST, Event::Arrived { key: PLAYER, from: WEST, entity: _, .. }));
    space.run_until(|it| {
        it.coordinator.is_settled() && it.cells[&WEST].stats().handoffs_in_flight == 0
    })?;

    let east = &space.cells[&EAST];
    let (player, _) = east.owned().find(|&(_, key)| key == PLAYER).unwrap();
    assert_eq!(
        (east.payload(player)?, east.world().position(player)?),
        (&b"a sword"[..], (5.0, 0.0))
    );
    assert!(east.epoch(player)? > old_epoch && east.world().witness_of(player)?.is_some());
    assert!(space.enters == [TREE] && space.leaves.is_empty() && space.stored.is_empty());

    let Stats { owned, handoffs_received, restored, messages_refused, undelivered, .. } =
        east.stats();
    assert_eq!(
        (owned, handoffs_received, restored, messages_refused, undelivered),
        (2, 1, 0, 0, 0)
    );
    let sent = space.cell(WEST).stats();
    assert!(sent.handoffs_sent == 1 && sent.ghost_updates_sent > 0 && sent.queued_bytes < 1 << 20);
    assert!(sent.messages_sent > 0 && sent.bytes_sent <= 1024 * sent.messages_sent);
    Ok(())
}

#[test]
fn a_dead_cells_entities_return_from_its_checkpoint() -> Result<()> {
    let mut space = space()?;
    let tree = space.cell(EAST).world_mut().spawn(Entity::at(500.0, 0.0).key(TREE))?;
    space.cell(EAST).set_payload(tree, b"oak")?;
    space.run_until(|it| {
        it.coordinator.has_checkpoint(EAST)
            && it.stored.get(&EAST).is_some_and(|it| it.entity_count() == 1)
    })?;
    let checkpoint = space.stored[&EAST].clone();
    assert_eq!(Checkpoint::from_bytes(&checkpoint.clone().into_bytes())?, checkpoint);
    space.cell(EAST).world_mut().spawn(Entity::at(600.0, 0.0).key(9))?;
    for _ in 0..5 {
        space.tick()?;
    }
    space.stored.insert(EAST, checkpoint);

    let mut paused = space.cells.remove(&EAST).unwrap();
    await_event!(space, (WEST, Event::Restored { key: TREE, entity: _, .. }));
    space.run_until(|it| !it.coordinator.is_recovering() && !it.stored.contains_key(&EAST))?;
    let west = space.cell(WEST);
    assert_eq!(west.payload(west.world().entity_by_key(TREE).unwrap())?, b"oak");
    let happened = |is: fn(&CoordinatorEvent) -> bool| space.coordinator_events.iter().any(is);
    assert!(happened(|it| matches!(it, CoordinatorEvent::Died { cell: EAST, .. })));
    assert!(happened(|it| matches!(it, CoordinatorEvent::Lost { key: 9, .. })));
    assert!(happened(|it| matches!(it, CoordinatorEvent::Recovered { restored: 1, lost: 1, .. })));

    assert_eq!(paused.advance(space.now)?, Status::Suspended);
    space.cells.insert(EAST, paused);
    space.run_until(|it| it.cells[&EAST].status() == Status::Dismissed(Dismissal::Dead))
}

#[test]
fn a_key_that_is_spawned_twice_ends_once() -> Result<()> {
    let mut space = space()?;
    space.cell(WEST).world_mut().spawn(Entity::at(5.0, 0.0).key(TREE))?;
    space.cell(EAST).world_mut().spawn(Entity::at(10.0, 0.0).key(TREE))?;
    await_event!(space, (_, Event::Lost { key: TREE, .. }));
    assert_eq!(space.cells.values().flat_map(Cell::owned).count(), 1);
    Ok(())
}

#[test]
fn cells_join_and_retire() -> Result<()> {
    const THIRD: CellId = CellId(2);
    const STRANGER: CellId = CellId(3);
    let mut space = space()?;
    let world = || World::new(worldcell::Config::new());
    space.cells.insert(THIRD, Cell::new(world()?, THIRD, config())?);
    space.cell(THIRD).set_ready(false);
    space.cells.insert(STRANGER, Cell::new(world()?, STRANGER, config().checkpoint_every(None))?);
    space.run_until(|it| it.cells[&THIRD].map().is_some_and(|map| map.contains(THIRD)))?;
    space.run_until(|it| {
        it.cells[&STRANGER].status() == Status::Dismissed(Dismissal::SettingsDiffer)
    })?;
    assert_eq!(space.coordinator.map().territory(THIRD)?, None);

    space.coordinator.retire_cell(WEST)?;
    space.coordinator.cancel_retirement(WEST)?;
    space.cell(THIRD).retire();
    space.run_until(|it| it.cells[&THIRD].status() == Status::Dismissed(Dismissal::Retired))?;
    assert!(space.coordinator.map().cells().eq([WEST, EAST]));
    let happened = |is: fn(&CoordinatorEvent) -> bool| space.coordinator_events.iter().any(is);
    assert!(happened(|it| matches!(it, CoordinatorEvent::Joined { cell: THIRD, .. })));
    assert!(happened(|it| matches!(it, CoordinatorEvent::Retired { cell: THIRD, .. })));

    assert_ne!(Dismissal::IdInUse.to_string(), Dismissal::SpaceFull.to_string());
    assert_ne!(Node::Coordinator.to_string(), Node::Cell(WEST).to_string());
    Ok(())
}

#[test]
fn an_operators_map_outlives_the_coordinator() -> Result<()> {
    let chunks = streaming::Config::new().loads_per_tick(100);
    let config = config().hold_chunks(true);
    let mut space = Space::new(config.clone(), worldcell::Config::new().streaming(chunks))?;
    let (saved, revision) = (space.coordinator.save(), space.coordinator.revision());
    let split = space.coordinator.map().splits().next().unwrap().id;
    space.coordinator.set_pinned(split, true)?;
    space.coordinator.move_split(split, 100.0)?;
    space.coordinator.set_offloading(EAST, false)?;
    space.cell(WEST).set_measured_load(Some(0.5))?;
    space.run_until(|it| {
        let bounds = it.cells[&WEST].load_bounds();
        bounds.is_some_and(|bounds| bounds.logical.max_x == 100.0 && bounds.loaded.is_some())
    })?;
    assert!(space.coordinator.revision() > revision && space.cell(WEST).load() == 0.5);
    assert!(space.cell(WEST).world().streamer()?.loaded_count() > 0);

    space.coordinator = Coordinator::restore(&saved, config, 2)?;
    assert!(space.coordinator.is_reconciling());
    space.run_until(|it| !it.coordinator.is_reconciling())?;
    let map = space.coordinator.controller().map();
    assert!(map.rect(WEST)?.max_x == 100.0 && !map.is_offloading(EAST));
    Ok(())
}
