//! Replays a run of release 0.1 that holds every kind of message, to one node at a time.
//!
//! Four cells have a quadrant each. Cell 2 hands cell 0 a witness, the coordinator is replaced,
//! cell 1 dies, and in the end cell 0 is cut off and declared dead.

use std::path::Path;
use std::time::Duration;

use worldcell::handoff::{Config, Coordinator, CoordinatorEvent, Dismissal, Event, Status};
use worldcell::{
    Cell, CellId, Entity, GroupId, Reason, Rect, Result, TickOutput, World, partition, streaming,
};

const TICK: Duration = Duration::from_millis(100);

fn config() -> Config {
    let partition = partition::Config::new().ghost_distance(120.0).fixed_splits(true);
    Config::new(partition).lease(Duration::from_secs(1)).hold_chunks(true)
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../formats/0.1/run").join(name))
        .unwrap()
}

/// The messages that arrived in one tick. Each follows its tick's byte and two bytes of length.
fn arrivals(mut log: &[u8], tick: u8) -> Vec<&[u8]> {
    let mut messages = Vec::new();
    while let [at, low, high, rest @ ..] = log {
        let message;
        (message, log) = rest.split_at(u16::from_le_bytes([*low, *high]).into());
        messages.extend((*at == tick).then_some(message));
    }
    messages
}

#[test]
fn a_cell_lives_through_it() -> Result<()> {
    let world = World::new(worldcell::Config::new().streaming(streaming::Config::new()))?;
    let mut cell = Cell::new(world, CellId(0), config())?;
    // It moves in every tick, so this cell sends all that the recorded messages acknowledge.
    let comet = cell.world_mut().spawn(Entity::at(-500.0, -500.0).key(100))?;
    cell.world_mut().set_always_visible(comet, true)?;
    let flag = cell.world_mut().spawn(Entity::at(-900.0, -900.0).key(101))?;
    cell.world_mut().set_visible_to_group(flag, GroupId(5), true)?;

    let (log, mut output, mut events) = (sample("to-cell.bin"), TickOutput::new(), Vec::new());
    for tick in 0..75 {
        let now = TICK * tick.into();
        arrivals(&log, tick).into_iter().try_for_each(|it| cell.handle_message(now, it))?;
        cell.world_mut().set_position(comet, -500.0, -500.0 + f32::from(tick))?;
        cell.begin_tick(now, &mut output)?;
        while cell.poll_transmit(&mut Vec::new()).is_some() {}
        cell.finish_tick(&mut output)?;
        events.extend(std::iter::from_fn(|| cell.poll_event()));
        assert!(!(6..60).contains(&tick) || cell.status() == Status::Active, "tick {tick}");
    }
    assert_eq!(cell.status(), Status::Dismissed(Dismissal::Dead));

    let keys = |of: fn(&Event) -> Option<u64>| events.iter().filter_map(of).collect::<Vec<_>>();
    let removed =
        keys(|it| if let Event::GhostRemoved { key, .. } = it { Some(*key) } else { None });
    let restored = keys(|it| if let Event::Restored { key, .. } = it { Some(*key) } else { None });
    assert!([3, 4, 6].iter().all(|key| removed.contains(key)) && restored == [7, 9, 10]);

    let world = cell.world();
    let entity = |key| world.entity_by_key(key).unwrap();
    assert_eq!((world.position(entity(2))?, cell.owner(entity(5))?), ((21.0, -20.0), CellId(3)));
    assert_eq!((cell.owner(entity(1))?, cell.payload(entity(9))?), (CellId(0), &b"saved"[..]));
    let explain = |eye, key| world.explain(world.witness_of(entity(eye))?.unwrap(), entity(key));
    assert_eq!(explain(1, 2)?.reason, Reason::Hidden);
    assert_eq!(explain(7, 101)?.reason, Reason::Group(GroupId(5)));
    assert_eq!(cell.load_bounds().unwrap().interest, Rect::new(-1000.0, -1000.0, 120.0, 1000.0));
    Ok(())
}

#[test]
fn a_restored_coordinator_recovers_the_dead_cell() -> Result<()> {
    let mut coordinator = Coordinator::restore(&sample("coordinator.wcco"), config(), 2)?;
    let (log, mut events) = (sample("to-coordinator.bin"), Vec::new());
    for tick in 18..57 {
        let now = TICK * tick.into();
        arrivals(&log, tick).into_iter().try_for_each(|it| coordinator.handle_message(now, it))?;
        coordinator.tick(now)?;
        while let Some(event) = coordinator.poll_event() {
            if let CoordinatorEvent::CheckpointWanted { cell, .. } = event {
                coordinator.provide_checkpoint(cell, Some(&sample("checkpoint.wccp")))?;
            }
            events.push(event);
        }
        while coordinator.poll_transmit(&mut Vec::new()).is_some() {}
    }
    let happened = |is: fn(&CoordinatorEvent) -> bool| events.iter().any(is);
    assert!(happened(|it| matches!(it, CoordinatorEvent::Died { cell: CellId(1), .. })));
    assert!(happened(|it| matches!(it, CoordinatorEvent::Lost { key: 11, .. })));
    assert!(happened(|it| matches!(it, CoordinatorEvent::Recovered { restored: 3, lost: 1, .. })));
    Ok(())
}
