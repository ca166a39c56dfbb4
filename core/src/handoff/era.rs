//! How long records of a handoff must be kept.
//!
//! Time is cut into **eras**. A cell has *finished* era `g` once it has a stored checkpoint from
//! that era, and everything that it sent before the era is acknowledged. Era `g + 1` starts when
//! every cell has finished `g`. So, for a handoff sent in era `g`:
//!
//! - when `g + 2` starts, the receiver has it, and the sender has a checkpoint that says so;
//! - when `g + 3` starts, the receiver has a checkpoint that says so too.
//!
//! From then on no recovery needs the sender's copy, and era `g` is *settled*.

use super::wire::{Clock, ClusterState, check_counters};
use crate::base::error::Result;
use crate::base::format::Format;
use crate::base::ids::CellId;
use crate::partition::Map;

pub(super) const ERAS_TO_SETTLE: u64 = 3;

/// What each recovery adds to the epoch: more than a cell can have used without any other
/// hearing of it.
pub(super) const EPOCH_LEAP: u64 = 1 << 32;

impl ClusterState {
    pub(super) fn clock(&self, format: Format) -> Result<Clock> {
        check_counters(
            format,
            &[self.edition.term.round, self.edition.number, self.era, self.epoch],
        )?;
        Ok(Clock { epoch: self.epoch, era: self.era })
    }

    /// Whether something waits for eras to pass, so that cells should checkpoint without delay.
    pub(super) fn is_urgent(&self, map: &Map) -> bool {
        !self.dead.is_empty() || map.cells().any(|cell| is_draining(map, cell))
    }
}

pub(super) fn is_draining(map: &Map, cell: CellId) -> bool {
    map.is_retiring(cell) && !has_area(map, cell)
}

pub(super) fn has_area(map: &Map, cell: CellId) -> bool {
    matches!(map.territory(cell), Ok(Some(_)))
}
