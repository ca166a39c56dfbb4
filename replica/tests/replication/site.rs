//! A server with its world, alone or as a cell.

use worldcell::handoff::Status;
use worldcell::{Cell, EntityId, TickOutput, WitnessId, World};
use worldcell_replica::Server;

pub(crate) enum Place {
    Alone(Box<World>),
    Cell(Box<Cell>),
}

pub(crate) struct Site {
    pub(crate) server: Server,
    pub(crate) place: Place,
    pub(crate) output: TickOutput,
}

impl Site {
    pub(crate) fn world(&self) -> &World {
        match &self.place {
            Place::Alone(world) => world,
            Place::Cell(cell) => cell.world(),
        }
    }

    pub(crate) fn parts(&mut self) -> (&mut Server, &mut World) {
        match &mut self.place {
            Place::Alone(world) => (&mut self.server, world),
            Place::Cell(cell) => (&mut self.server, cell.world_mut()),
        }
    }

    /// The entity with this key, if the game may change it here.
    pub(crate) fn owned(&self, key: u64) -> Option<EntityId> {
        self.world().entity_by_key(key).filter(|&entity| match &self.place {
            Place::Alone(_) => true,
            Place::Cell(cell) => {
                cell.status() == Status::Active && cell.owned().any(|own| own.0 == entity)
            }
        })
    }

    pub(crate) fn witness(&self, key: u64) -> Option<WitnessId> {
        self.world().witness_of(self.owned(key)?).unwrap()
    }
}
