//! Opens what release 0.1 stored and sent.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use worldcell::handoff::{Checkpoint, Coordinator, CoordinatorEvent, Event, Status};
use worldcell::partition::{self, Constraint, Controller, Map, Report};
use worldcell::{
    Axis, Cell, CellId, Config, Curve, CurveId, Error, FormatFault, GroupId, Reason, Rect, Result,
    SpaceId, TickOutput, World, streaming,
};

use crate::space::{EAST, Space, WEST, config, halves};

// The samples' cast, all of whom the eastern cell owned.
const PLAYER: u64 = 1;
const TREE: u64 = 2;
const FLAG: u64 = 3;
const SPY: u64 = 4;
const TOWER: u64 = 5;
const MOON: u64 = 6;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../formats/0.1").join(name)
}

fn sample(name: &str) -> Vec<u8> {
    fs::read(path(name)).unwrap()
}

fn messages(folder: &str) -> impl Iterator<Item = Vec<u8>> {
    let count = fs::read_dir(path(folder)).unwrap().count();
    (0..count).map(move |number| sample(&format!("{folder}/{number}.wchm")))
}

fn cell(id: CellId) -> Result<Cell> {
    let mut world = World::new(Config::new().streaming(streaming::Config::new()))?;
    world.add_curve("scenery", Curve::new(4.0, 40.0)?)?;
    Cell::new(world, id, config())
}

fn check_cast(cell: &Cell) -> Result<()> {
    let world = cell.world();
    let entity = |key| world.entity_by_key(key).unwrap();
    let player = entity(PLAYER);
    assert_eq!((cell.owner(player)?, world.position(player)?), (cell.id(), (-50.0, 10.0)));
    assert_eq!(cell.payload(player)?, b"a sword");
    assert_eq!(cell.ghost_payload(player)?, (1, &b"waving"[..]));
    assert_eq!((world.streamer()?.stats().anchors, cell.load()), (1, 0.25));
    assert_eq!(world.parent(entity(FLAG))?, Some(entity(TREE)));

    let witness = world.witness_of(player)?.unwrap();
    let explain = |key| world.explain(witness, entity(key));
    let tree = explain(TREE)?;
    assert_eq!((tree.reason, tree.distance), (Reason::InRange, 40.0));
    assert_eq!((tree.curve, tree.boost, tree.delta), (CurveId(1), 2.0, 11.0));
    assert_eq!(explain(SPY)?.reason, Reason::Hidden);
    assert_eq!(explain(TOWER)?.reason, Reason::Group(GroupId(5)));
    assert_eq!(explain(MOON)?.reason, Reason::AlwaysVisible);
    Ok(())
}

#[test]
fn a_map_opens() -> Result<()> {
    let map = Map::from_bytes(&sample("map.wcpm"))?;
    let bounds = Rect::new(-1000.0, -500.0, 1000.0, 500.0);
    assert_eq!((map.space(), map.bounds(), map.version()), (SpaceId(7), bounds, 6));
    assert!(map.cells().eq([0, 1, 2].map(CellId)) && map.next_cell_id() == CellId(4));
    let splits = map.splits().map(|split| (split.id.0, split.axis, split.position, split.pinned));
    assert!(splits.eq([(0, Axis::X, 250.0, true), (1, Axis::Y, 0.0, false)]));
    assert!(map.cells().map(|cell| map.is_retiring(cell)).eq([false, true, false]));
    assert!(map.cells().map(|cell| map.is_offloading(cell)).eq([true, true, false]));
    Ok(())
}

#[test]
fn a_report_opens() -> Result<()> {
    let report = Report::from_bytes(&sample("report.wcpr"))?;
    assert_eq!((report.space(), report.cell(), report.map_version()), (SpaceId(0), WEST, 1));
    assert_eq!((report.entity_count(), report.ghost_count()), (10, 1));
    assert_eq!((report.load(), report.is_ready()), (0.5, false));

    let mut controller = Controller::new(halves(), partition::Config::new().chunk_limit(false))?;
    controller.report(&report)?;
    controller.update_ranges();
    assert_eq!(controller.load_bounds(WEST)?.loaded, Some(Rect::new(-900.0, -800.0, 700.0, 600.0)));
    assert_eq!(controller.evaluate().decisions()[0].constraint, Some(Constraint::NoReport));

    // Its entities stand at x = -100, -200, …, -1000.
    let mut empty = Report::new();
    let nothing = partition::Columns::new(&[], &[], &[]);
    partition::Scanner::new(controller.config())?.scan_cell(
        &halves(),
        EAST,
        nothing,
        &mut empty,
    )?;
    controller.report(&empty)?;
    assert!((-600.0..=-500.0).contains(&controller.evaluate().decisions()[0].new_position));
    Ok(())
}

#[test]
fn a_space_comes_back_from_a_coordinators_state_and_a_checkpoint() -> Result<()> {
    let checkpoint = Checkpoint::from_bytes(&sample("checkpoint.wccp"))?;
    assert_eq!((checkpoint.cell(), checkpoint.number(), checkpoint.entity_count()), (EAST, 1, 6));
    let coordinator = Coordinator::restore(&sample("coordinator.wcco"), config(), 2)?;
    assert_eq!(coordinator.map(), &halves());

    const HEIR: CellId = CellId(2);
    let mut space = Space::without_cells(coordinator);
    space.stored.insert(EAST, checkpoint);
    space.cells.insert(HEIR, cell(HEIR)?);
    space.run_until(|it| it.cells[&HEIR].stats().restored == 6 && it.enters.len() >= 4)?;
    check_cast(&space.cells[&HEIR])
}

#[test]
fn a_cell_understands_its_coordinator_and_its_neighbour() -> Result<()> {
    let (mut cell, mut output, mut bytes) = (cell(WEST)?, TickOutput::new(), Vec::new());
    let mut events = Vec::new();
    for message in messages("to-cell") {
        while cell.poll_transmit(&mut bytes).is_some() {}
        cell.handle_message(Duration::ZERO, &message)?;
        events.extend(std::iter::from_fn(|| cell.poll_event()));
    }
    cell.begin_tick(Duration::ZERO, &mut output)?;
    cell.finish_tick(&mut output)?;
    assert_eq!((cell.status(), cell.map()), (Status::Active, Some(&halves())));
    check_cast(&cell)?;
    assert_eq!(output.stats().visible_pairs, 4);
    assert_eq!(output.stats().enters, 0, "the view came with the witness");

    let happened = |is: fn(&Event) -> bool| events.iter().any(is);
    assert!(happened(|it| matches!(it, Event::Arrived { key: PLAYER, from: EAST, .. })));
    assert!(happened(
        |it| matches!(it, Event::Message { key: PLAYER, bytes, .. } if bytes == b"hi")
    ));
    assert!(happened(|it| matches!(it, Event::GhostRemoved { key: 7, .. })));
    Ok(())
}

#[test]
fn a_coordinator_understands_a_cell() -> Result<()> {
    let (mut coordinator, mut bytes) = (Coordinator::new(halves(), config(), 1)?, Vec::new());
    for message in messages("to-coordinator") {
        coordinator.handle_message(Duration::ZERO, &message)?;
        coordinator.tick(Duration::ZERO)?;
        while coordinator.poll_transmit(&mut bytes).is_some() {}
    }
    assert!(matches!(coordinator.poll_event(), Some(CoordinatorEvent::Joined { cell: WEST, .. })));
    assert_eq!(coordinator.controller().load(WEST)?, 0.125);
    Ok(())
}

#[test]
fn other_bytes_are_refused_with_the_cause() {
    let fault = |bytes: &[u8]| match Map::from_bytes(bytes) {
        Err(Error::Format { format, fault, .. }) if !format.is_empty() => fault,
        other => panic!("{other:?}"),
    };
    let mut bytes = sample("map.wcpm");
    assert_eq!(fault(&sample("report.wcpr")), FormatFault::WrongKind);
    assert_eq!(fault(&bytes[..bytes.len() - 1]), FormatFault::Truncated);
    *bytes.last_mut().unwrap() ^= 1;
    assert!(matches!(fault(&bytes), FormatFault::Corrupt(cause) if !cause.is_empty()));
    bytes[4..6].fill(0xff);
    assert!(matches!(
        fault(&bytes),
        FormatFault::NewerVersion { found: 0xffff, supported: 1.., .. }
    ));
}
