//! What the planner reads from the controller.

use crate::base::ids::CellId;
use crate::partition::cell::CellState;
use crate::partition::config::Config;
use crate::partition::map::Map;
use crate::partition::oscillation::Oscillation;
use crate::partition::reshape_state::ReshapeState;

/// Everything that a plan depends on.
#[derive(Clone, Copy)]
pub(in crate::partition) struct Inputs<'a> {
    pub(in crate::partition) map: &'a Map,
    pub(in crate::partition) config: &'a Config,
    /// In the order of the map's cells.
    pub(in crate::partition) cells: &'a [CellState],
    /// In the order of the map's splits. It is emptied when the tree changes shape.
    pub(in crate::partition) oscillations: &'a [Oscillation],
    pub(in crate::partition) reshape_state: &'a ReshapeState,
}

impl<'a> Inputs<'a> {
    pub(super) fn state(self, cell: CellId) -> &'a CellState {
        &self.cells[self.map.index(cell).expect("the cell comes from this map")]
    }

    /// Each cell's node and state.
    pub(super) fn states(self) -> impl Iterator<Item = (usize, &'a CellState)> {
        self.map.leaves().iter().map(|&(_, at)| at).zip(self.cells)
    }
}
