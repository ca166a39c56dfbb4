//! What release 0.2 added to `worldcell-nats`, and `Host` in the core. Only that part is run.

#![allow(dead_code)]

use std::time::{Duration, Instant};

use worldcell::handoff::{Dismissal, Event};
use worldcell::{Cell, CellId, Config, Entity, EntityId, Host, TickOutput, World};
use worldcell_nats::{CellNode, Connection, Departure, Error, Pace, Result};

use crate::space::config;

struct Game;

impl Host for Game {
    fn save(&mut self, _: EntityId, key: u64, payload: &mut Vec<u8>) {
        payload.push(key as u8);
    }
    fn handle(&mut self, _: &mut Cell, _: Event) {}
}

#[test]
fn a_host_needs_no_transport() -> worldcell::Result<()> {
    let mut cell = Cell::new(World::new(Config::new())?, CellId(0), config())?;
    let wolf = cell.world_mut().spawn(Entity::at(0.0, 0.0).key(7))?;
    cell.dispatch_events(&mut Game);
    cell.hand_off_with(&mut Game)?;
    assert_eq!(cell.checkpoint_with(&mut Game)?.entity_count(), 1);
    assert_eq!(cell.payload(wolf)?, [7]);
    Ok(())
}

fn drain(connection: &Connection, mut node: CellNode) -> Result<usize> {
    let mut pace = Pace::new(Duration::from_millis(100)).clone();
    node.drain(Duration::from_secs(60));
    while node.is_running() {
        let deadline: Instant = pace.next_deadline();
        node.wait_until(deadline, &mut Game)?;
        node.tick(&mut TickOutput::new(), &mut Game)?;
        connection.poll_fault().map_or(Ok(()), Err)?;
    }
    Ok(match node.leave(&mut Game)? {
        Departure::Checkpointed { entities, .. } => entities,
        Departure::Retired | Departure::Stopped => 0,
        _ => 0,
    })
}

fn describe(error: &Error) -> String {
    match error {
        Error::Store { is_transient: true, .. } => "transient".into(),
        Error::Refused { cause, .. } => cause.clone(),
        Error::Dropped { subject, cause, .. } => format!("{subject} {cause}"),
        Error::Checkpoint { cell: CellId(_), cause, .. } => describe(cause),
        Error::Dismissed { cell, reason: Dismissal::Retired, .. } => cell.to_string(),
        Error::NotDrained { cell, entities, .. } => format!("{cell} {entities}"),
        other => other.to_string(),
    }
}
