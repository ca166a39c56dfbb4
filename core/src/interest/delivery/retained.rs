//! The entities that one client has been told to keep while they are out of view.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::base::ids::EntityId;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Kept {
    pub(crate) entity: EntityId,
    /// The tick in which it left. The copy is good unless it has changed in a later one.
    pub(crate) left_at: u64,
    /// The detail level of the copy.
    pub(crate) level: u8,
}

/// By key. An entity that comes back stays listed, since its enter may yet be taken back.
pub(crate) type Retained = IndexMap<u64, Kept, FxBuildHasher>;
