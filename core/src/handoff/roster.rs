//! What the coordinator publishes beside the map, and how long records of a handoff must be kept.
//!
//! Time is cut into **eras**. A cell has *finished* era `g` once it has a stored checkpoint from
//! that era, and everything that it sent before the era is acknowledged. Era `g + 1` starts when
//! every cell has finished `g`. So, for a handoff sent in era `g`:
//!
//! - when `g + 2` starts, the receiver has it, and the sender has a checkpoint that says so;
//! - when `g + 3` starts, the receiver has a checkpoint that says so too.
//!
//! From then on no recovery needs the sender's copy, and era `g` is *settled*.

use serde::{Deserialize, Serialize};

use super::wire::{Clock, check_counters};
use crate::base::error::Result;
use crate::base::format::Format;
use crate::base::ids::CellId;
use crate::partition::Map;

pub(super) const ERAS_TO_SETTLE: u64 = 3;

/// One coordinator's time in office. `run` tells apart two that picked the same round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Term {
    pub(super) round: u64,
    pub(super) run: u64,
}

/// Orders rosters, across coordinators too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Edition {
    pub(super) term: Term,
    pub(super) number: u64,
}

/// With the map, all that a coordinator must remember. Every cell holds a copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Roster {
    pub(super) edition: Edition,
    pub(super) era: u64,
    /// At least the epoch of everything that has been restored.
    pub(super) epoch: u64,
    /// Records from earlier eras are void. It stands still while there are dead cells.
    pub(super) unsettled_from: u64,
    /// Cells whose checkpoints are still needed, because what was restored is not yet settled.
    pub(super) dead: Vec<u32>,
    /// Cells of the first map that have not turned up yet.
    pub(super) awaited: Vec<u32>,
    pub(super) is_recovering: bool,
}

impl Roster {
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
