//! The rules of balancing, as they apply to a reshape.

use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::partition::plan::{Constraint, Forecast};
use crate::partition::planner::edges;
use crate::partition::planner::inputs::Inputs;
use crate::partition::planner::loads::{Loads, exceeds};

/// A rule that a new subtree at node `at` breaks, and at which cell. Chunks come last, because cells
/// should preload only for a reshape that nothing else holds.
pub(super) fn first_broken(
    forecasts: &[Forecast],
    inputs: Inputs<'_>,
    loads: &Loads,
    at: usize,
) -> Option<(Constraint, CellId)> {
    let (map, config) = (inputs.map, inputs.config);
    let first = |rule, breaks: &dyn Fn(&Forecast, usize) -> bool| {
        let mut cells = forecasts.iter().zip(map.leaves());
        cells.find(|&(it, &(_, node))| breaks(it, node)).map(|(it, _)| (rule, it.cell))
    };
    let gains_area = |it: &Forecast, node: usize| {
        (at..map.nodes()[at].end).contains(&node) && !map.nodes()[node].rect.covers(it.rect)
    };
    let is_unready =
        |it: &Forecast, node| gains_area(it, node) && !inputs.state(it.cell).is_ready();
    let is_overloaded = |it: &Forecast, node: usize| {
        exceeds(it.predicted_load.into(), loads.totals[node].load.max(loads.safety_bound))
    };
    let sheds_too_much = |it: &Forecast, _| config.max_shed.is_some_and(|cap| it.shed_load > cap);
    let lacks_chunks = |it: &Forecast, node| {
        let loaded = inputs.state(it.cell).loaded().filter(|_| config.chunk_limit);
        let is_short = |loaded: Rect| !edges::usable(inputs, loaded).covers(it.rect);
        gains_area(it, node) && loaded.is_some_and(|it| !it.has_area() || is_short(it))
    };
    first(Constraint::NotReady, &is_unready)
        .or_else(|| first(Constraint::SafetyBound, &is_overloaded))
        .or_else(|| first(Constraint::ShedCap, &sheds_too_much))
        .or_else(|| first(Constraint::ChunkLimit, &lacks_chunks))
}
