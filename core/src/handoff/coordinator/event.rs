//! What a coordinator tells its host.

use crate::base::ids::CellId;

/// Something that happened to a space, or that its coordinator needs from the host.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum CoordinatorEvent {
    /// A cell has turned up and is in the map.
    #[non_exhaustive]
    Joined {
        /// The cell.
        cell: CellId,
    },
    /// A retiring cell has been deleted, and its process may stop.
    #[non_exhaustive]
    Retired {
        /// The cell.
        cell: CellId,
    },
    /// A cell's lease has surely run out. Its area has gone to its neighbours.
    #[non_exhaustive]
    Died {
        /// The cell.
        cell: CellId,
    },
    /// Recovery waits for [`provide_checkpoint`](super::Coordinator::provide_checkpoint).
    #[non_exhaustive]
    CheckpointWanted {
        /// The dead cell whose latest checkpoint is needed.
        cell: CellId,
    },
    /// An entity was spawned in a cell that died before it had saved it.
    #[non_exhaustive]
    Lost {
        /// Its key.
        key: u64,
    },
    /// A recovery has ended, and every entity that could be restored has an owner again.
    #[non_exhaustive]
    Recovered {
        /// How many entities were restored.
        restored: u64,
        /// How many were reported as lost.
        lost: u64,
    },
    /// A dead cell's entity has a feature that needs a newer protocol than any living cell speaks.
    /// The other entities are restored, and the recovery ends once a newer cell has joined.
    #[non_exhaustive]
    Unsupported {
        /// Its key.
        key: u64,
        /// The feature, such as `"height"`.
        feature: String,
    },
    /// Nothing will need this cell's checkpoint again, so the host may delete it.
    #[non_exhaustive]
    CheckpointObsolete {
        /// A cell that died or retired.
        cell: CellId,
    },
}
