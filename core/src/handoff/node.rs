//! The nodes of a space, and why one may be sent away.

use std::fmt;

use crate::base::ids::CellId;

/// Where a message goes. A transport must route every kind, so no release adds one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    /// The space's coordinator.
    Coordinator,
    /// One of its cells.
    Cell(CellId),
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Coordinator => f.write_str("the coordinator"),
            Self::Cell(cell) => write!(f, "cell {cell}"),
        }
    }
}

/// Why a cell is out of its space for good. Its process may join again under a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dismissal {
    /// It retired, and everything that it owned is safe elsewhere.
    Retired,
    /// It was silent for longer than its lease, and its entities are restored elsewhere.
    Dead,
    /// Another process has, or had, its id.
    IdInUse,
    /// Its ghost distance, offload margin, use of checkpoints or holding of chunks is not the
    /// coordinator's.
    SettingsDiffer,
    /// The space has as many cells as it can.
    SpaceFull,
}

impl fmt::Display for Dismissal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Retired => "it has retired",
            Self::Dead => "it was silent for longer than its lease",
            Self::IdInUse => "another process has used its id",
            Self::SettingsDiffer => {
                "its ghost distance, offload margin, use of checkpoints or holding of chunks is \
                 not the coordinator's"
            }
            Self::SpaceFull => "the space has as many cells as it can",
        })
    }
}
