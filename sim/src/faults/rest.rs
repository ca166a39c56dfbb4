//! What a space must look like once nothing moves and nothing fails.

use std::collections::BTreeMap;
use std::fmt;

use worldcell::handoff::Status;
use worldcell::{Cell, EntityId};

use super::clients::ClientId;
use super::game::{Point, distance};
use super::{
    Breach, Checked, GHOST_DISTANCE, HYSTERESIS, OFFLOAD_MARGIN, Promise, RADIUS, Run, ensure,
};

/// Absorbs the rounding of distances.
const SLACK: f32 = 0.01;

/// An entity as its owner has it.
struct Original<'a> {
    owner: &'a Cell,
    entity: EntityId,
    at: Point,
    client: ClientId,
}

fn expect(holds: bool, detail: fmt::Arguments) -> Checked {
    ensure(holds, Promise::Convergence, detail)
}

impl Run {
    pub(super) fn check_rest(&self) -> Checked {
        let (coordinator, map) = (&self.office.coordinator, self.office.coordinator.map());
        let is_settled = !self.office.machine.has_crashed() && coordinator.is_settled();
        expect(is_settled, format_args!("the coordinator is not settled"))?;
        let living = self.processes.iter().filter(|process| process.is_alive());
        let cells = living.clone().map(|process| &process.cell);
        let is_roster_right = cells.clone().map(Cell::id).eq(map.cells());
        expect(is_roster_right, format_args!("the map's cells are not the living ones"))?;

        let mut originals = BTreeMap::new();
        for process in living {
            let (owner, id) = (&process.cell, process.cell.id());
            let is_current = owner.status() == Status::Active && owner.map() == Some(map);
            expect(is_current, format_args!("cell {id} lacks a lease or the map"))?;
            expect(!map.is_retiring(id), format_args!("cell {id} is still retiring"))?;
            for (entity, key) in owner.owned() {
                let at = owner.world().position(entity)?;
                let target = map.offload_target(id, at.0, at.1, OFFLOAD_MARGIN);
                expect(target.is_none(), format_args!("{key} belongs in {target:?}, not {id}"))?;
                let client = process.client_of(key)?;
                originals.insert(key, Original { owner, entity, at, client });
            }
        }
        cells.into_iter().try_for_each(|cell| check_ghosts(cell, &originals))?;
        self.check_views(&originals)
    }

    fn check_views(&self, originals: &BTreeMap<u64, Original>) -> Checked {
        for (&witness, eye) in originals {
            if eye.owner.world().witness_of(eye.entity)?.is_none() {
                continue;
            }
            let held = self.shared.clients.held(eye.client);
            for key in (0..self.shared.game.keys()).filter(|&key| key != witness) {
                let gap = originals.get(&key).map_or(f32::INFINITY, |it| distance(eye.at, it.at));
                let is_held = held.contains(&key);
                let is_right =
                    if is_held { gap <= RADIUS + HYSTERESIS + SLACK } else { gap > RADIUS - SLACK };
                expect(is_right, format_args!("{witness} holding {key} at {gap} is {is_held}"))?;
            }
        }
        Ok(())
    }
}

fn check_ghosts(cell: &Cell, originals: &BTreeMap<u64, Original>) -> Checked {
    let (id, world) = (cell.id(), cell.world());
    let is_within = |(x, y): Point, reach| {
        cell.map().is_some_and(|map| map.cells_near(x, y, reach).any(|near| near == id))
    };
    for (ghost, key) in cell.ghosts() {
        let Some(&Original { owner, entity, at, .. }) = originals.get(&key) else {
            return Err(Breach(Promise::Convergence, format!("cell {id} has a ghost of no {key}")));
        };
        let is_faithful = world.position(ghost)? == at
            && cell.owner(ghost)? == owner.id()
            && cell.ghost_payload(ghost)? == owner.ghost_payload(entity)?;
        expect(is_faithful, format_args!("cell {id}'s ghost of {key} is out of date"))?;
        let is_near = is_within(at, 1.1 * GHOST_DISTANCE + OFFLOAD_MARGIN);
        expect(is_near, format_args!("cell {id} keeps a far ghost of {key}"))?;
    }
    for (&key, original) in originals {
        let is_here = world.entity_by_key(key).is_some();
        let is_needed = is_within(original.at, GHOST_DISTANCE - SLACK);
        expect(is_here || !is_needed, format_args!("cell {id} has no ghost of {key}"))?;
    }
    Ok(())
}
