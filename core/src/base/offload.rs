//! The intent to move an entity, as logical cells and real ones both give it.

use crate::base::ids::{CellId, EntityId};

/// An entity that should move to another cell.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Offload {
    /// The entity.
    pub entity: EntityId,
    /// Its key.
    pub key: u64,
    /// The cell that it has belonged to.
    pub from: CellId,
    /// The cell in whose territory it stands.
    pub to: CellId,
}
