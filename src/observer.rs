//! The seam between a run and whatever reports on it.

use worldcell_sim::Tick;

use crate::error::Result;
use crate::summary::Summary;

/// Sees every tick of a run, warm-up included. Its time does not count as the engine's.
pub(crate) trait Observer {
    fn observe(&mut self, tick: &Tick<'_>) -> Result<()>;

    /// Called once, after the last tick, unless the run failed.
    fn finish(&mut self, _summary: &Summary) -> Result<()> {
        Ok(())
    }
}
