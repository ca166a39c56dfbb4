//! Questions and orders for a world that has logical cells.

use super::state::World;
use crate::base::error::{Error, Result};
use crate::base::ids::{CellId, EntityId};
use crate::partition::Controller;

fn balancing_is_off() -> Error {
    Error::conflict("this world has no logical cells; turn them on with Config::partition")
}

/// Logical cells.
impl World {
    /// The controller, for the map, loads and load bounds.
    pub fn controller(&self) -> Result<&Controller> {
        Ok(&self.balancer.as_ref().ok_or_else(balancing_is_off)?.controller)
    }

    /// The controller, for pinning splits and adding or retiring cells. The world runs its rounds.
    pub fn controller_mut(&mut self) -> Result<&mut Controller> {
        Ok(&mut self.balancer.as_mut().ok_or_else(balancing_is_off)?.controller)
    }

    /// The logical cell that an entity belongs to.
    pub fn cell_of(&self, entity: EntityId) -> Result<CellId> {
        let balancer = self.balancer.as_ref().ok_or_else(balancing_is_off)?;
        Ok(balancer.owners[self.entities.slots.resolve(entity)?])
    }
}
