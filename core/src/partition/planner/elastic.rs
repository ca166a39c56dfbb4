//! When a space wants another cell or can spare one, and where a new cell goes.

use super::inputs::Inputs;
use crate::base::geometry::Axis;
use crate::base::ids::CellId;
use crate::base::limits::MAX_SPLIT_DEPTH;
use crate::partition::advice::Advice;
use crate::partition::map::{Leaf, Node};
use crate::partition::rect::Side;
use crate::partition::report::Report;

/// The advice that the present load calls for, before any patience.
pub(super) fn due_advice(inputs: Inputs<'_>, total_load: f64) -> Option<Advice> {
    let (map, elastic) = (inputs.map, inputs.config.elastic.as_ref()?);
    let add_above = f64::from(elastic.add_above);
    // More cells cannot help with load on one point, so a point asks for one cell at most.
    let reports =
        inputs.cells.iter().filter_map(|state| Some((state.report.as_ref()?, state.load)));
    let excess = reports.flat_map(|(report, load)| {
        let points = report.patches.iter().filter(|patch| patch.rect.is_point());
        points.map(move |point| (f64::from(point.load) * load - add_above).max(0.0))
    });
    let demand = total_load - excess.sum::<f64>();
    let wanted = (demand / add_above - 1e-3).ceil() as usize;
    let wanted = wanted.clamp(elastic.min_cells, elastic.max_cells);

    let staying = map.cells().filter(|&cell| !map.is_retiring(cell)).count();
    let retiring = map.cells().find(|&cell| map.is_retiring(cell));
    if wanted > staying {
        return Some(retiring.map_or(Advice::AddCells(wanted - staying), Advice::CancelRetirement));
    }
    let is_idle = demand < f64::from(elastic.retire_below) * (staying - 1) as f64;
    let has_spare = staying > elastic.max_cells || (staying > elastic.min_cells && is_idle);
    if has_spare && retiring.is_none() { spare(inputs).map(Advice::Retire) } else { None }
}

/// The cell that is cheapest to lose: one without area, or else the lightest of the deepest, which
/// keeps the tree shallow. A cell behind a pinned split could never finish.
fn spare(inputs: Inputs<'_>) -> Option<CellId> {
    let nodes = inputs.map.nodes();
    let is_free =
        |node: &Node| node.branch().is_some_and(|it| !it.pinned) && !inputs.config.fixed_splits;
    let free_splits = (0..nodes.len()).filter(|&at| is_free(&nodes[at]));
    let children = free_splits.flat_map(|at| inputs.map.children(at)).map(|at| &nodes[at]);
    let cost = |(leaf, node): &(Leaf, &Node)| {
        (node.has_area(), MAX_SPLIT_DEPTH - node.depth, inputs.state(leaf.id).load.to_bits())
    };
    children.filter_map(|node| Some((node.leaf()?, node))).min_by_key(cost).map(|(leaf, _)| leaf.id)
}

/// Where a new cell goes: beside which node, across which axis, and on which side.
///
/// The walk from the root follows the load per cell. Where that is about even it takes the side
/// with fewer cells, so that cells added together spread out and the tree stays shallow.
pub(in crate::partition) fn site(inputs: Inputs<'_>) -> (usize, Axis, Side) {
    let (map, nodes) = (inputs.map, inputs.map.nodes());
    let cells_and_load = |at| {
        let staying = map.leaves_under(at).filter(|(leaf, _)| !leaf.retiring);
        staying.fold((0.0, 0.0), |(cells, load), (leaf, _)| {
            (cells + 1.0, load + inputs.state(leaf.id).load)
        })
    };
    let (mut at, mut donor) = (0, 0);
    // How often cells that are still starting will halve the donor's load on each axis.
    let mut halvings = [0, 0];
    while let Some(branch) = nodes[at].branch() {
        let children = map.children(at);
        let [(lower_cells, lower_load), (upper_cells, upper_load)] = children.map(cells_and_load);
        let (lower, upper) = (lower_load * upper_cells, upper_load * lower_cells);
        let is_settled = children.iter().all(|&child| nodes[child].has_area());
        let is_upper = if lower_cells == 0.0 || upper_cells == 0.0 {
            lower_cells == 0.0
        } else if lower_cells == upper_cells
            || (is_settled && lower.max(upper) > 1.2 * lower.min(upper))
        {
            upper > lower
        } else {
            upper_cells < lower_cells
        };
        at = children[usize::from(is_upper)];
        donor = if nodes[at].has_area() { at } else { donor };
        halvings[branch.axis as usize] += i32::from(!is_settled);
    }
    if nodes[at].depth >= MAX_SPLIT_DEPTH {
        let leaves = map.leaves().iter().map(|&(_, at)| at);
        at = leaves.min_by_key(|&at| nodes[at].depth).unwrap_or(at);
    }

    let states = map.leaves_under(donor).map(|(leaf, _)| inputs.state(leaf.id));
    let report = states.max_by(|a, b| a.load.total_cmp(&b.load)).and_then(|it| it.report.as_ref());
    let rect = nodes[donor].rect;
    let [x, y] = [Axis::X, Axis::Y].map(|axis| {
        let (min, max) = rect.span(axis);
        let (mean, spread) = spread(report, axis).unwrap_or((min.midpoint(max), max - min));
        let side = if mean < min.midpoint(max) { Side::Lower } else { Side::Upper };
        (spread * 0.5f32.powi(halvings[axis as usize]), (at, axis, side))
    });
    if x.0 >= y.0 { x.1 } else { y.1 }
}

/// The mean of a report's load on one axis, and its mean distance from there.
fn spread(report: Option<&Report>, axis: Axis) -> Option<(f32, f32)> {
    let patches = &report.filter(|report| !report.patches.is_empty())?.patches;
    let centres = patches.iter().map(|patch| {
        let (min, max) = patch.rect.span(axis);
        (min.midpoint(max), patch.load)
    });
    let mean: f32 = centres.clone().map(|(centre, share)| centre * share).sum();
    Some((mean, centres.map(|(centre, share)| (centre - mean).abs() * share).sum()))
}
