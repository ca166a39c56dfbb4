//! Checks a layout against the rules that depend on all four edges of a cell at once.
//!
//! A split knows what its sides can carry in total, but not whether the splits below will be free
//! to share it out. So a cell that a layout overloads, or makes shed too much, gets tighter
//! limits on its edges, and the tree is laid out again.

use super::edges::CellLimits;
use super::inputs::Inputs;
use super::layout::Layout;
use super::loads::{Loads, Piece, exceeds};
use crate::base::geometry::{Axis, Rect};
use crate::partition::plan::Constraint;
use crate::partition::rect::Side;

/// After this many overloads a cell may not grow at all.
const MAX_OVERLOADS: u32 = 3;

/// Tightens the cell_limits of each cell that breaks a rule, and returns one such rule.
/// With a cap on shedding, the pieces must be sorted by home.
pub(super) fn tighten(
    inputs: Inputs<'_>,
    loads: &Loads,
    layout: &Layout,
    cell_limits: &mut [CellLimits],
) -> Option<Constraint> {
    let mut broken = None;
    for (at, _) in inputs.states() {
        let (totals, outcome) = (loads.totals[at], layout.outcomes[at]);
        if exceeds(totals.load - outcome.shed_load + outcome.gained_load, totals.capacity) {
            limit_gain(inputs, loads, layout, at, cell_limits);
            broken = Some(Constraint::SafetyBound);
        }
        if let Some(cap) = inputs.config.max_shed.map(f64::from)
            && exceeds(outcome.shed_load, cap)
        {
            let start = loads.pieces.partition_point(|piece| (piece.home as usize) < at);
            let end = loads.pieces.partition_point(|piece| piece.home as usize <= at);
            let (own, old) = (&loads.pieces[start..end], inputs.map.nodes()[at].rect);
            let least_kept = load_in(own, Rect::EVERYWHERE) - cap;
            let core = furthest(old, outcome.rect.clipped(old), |rect| {
                rect.has_area()
                    && load_in(own, rect.grown(inputs.config.offload_margin)) >= least_kept
            });
            cell_limits[at].core = cell_limits[at].core.hull(core);
            broken = broken.or(Some(Constraint::ShedCap));
        }
    }
    broken
}

/// Limits the growth of the overloaded cell at node `at`.
fn limit_gain(
    inputs: Inputs<'_>,
    loads: &Loads,
    layout: &Layout,
    at: usize,
    cell_limits: &mut [CellLimits],
) {
    let (map, totals, outcome) = (inputs.map, loads.totals[at], layout.outcomes[at]);
    let old = map.nodes()[at].rect;
    let grown = outcome.rect.hull(old);
    if grown == old {
        // It has not grown, so the load is what a neighbour kept within the offload margin.
        let neighbours = map.cells_near_rect(old, 2.0 * inputs.config.offload_margin);
        for other in neighbours.filter_map(|cell| map.node_of(cell).ok()).filter(|&it| it != at) {
            cell_limits[other].core = map.nodes()[other].rect;
            cell_limits[other].core_rule = Constraint::SafetyBound;
        }
        return;
    }
    let limits = &mut cell_limits[at];
    limits.overloads += 1;
    // The next layout may take less from it, so only the first overload counts on what it sheds.
    let relief = if limits.overloads == 1 { outcome.shed_load } else { 0.0 };
    let room = totals.capacity - totals.load + relief;
    let gains = &layout.gains[outcome.gains.0..outcome.gains.1];
    limits.reach = if limits.overloads < MAX_OVERLOADS && room > loads.least_room() {
        let aim = room - loads.least_room() / 2.0;
        furthest(old, grown, |rect| load_in(gains, rect) <= aim)
    } else if old.has_area() {
        old
    } else {
        Rect::NOWHERE
    };
}

fn load_in(pieces: &[Piece], rect: Rect) -> f64 {
    pieces.iter().map(|piece| f64::from(piece.patch.load_in(rect))).sum()
}

/// Moves `start` toward `goal` while it `is_allowed`: all edges together, and then each by itself,
/// so that a heavy entity at one edge does not stop the others.
fn furthest(start: Rect, goal: Rect, is_allowed: impl Fn(Rect) -> bool) -> Rect {
    let advance = |from: Rect, to: Rect| {
        if from == to || is_allowed(to) {
            return to;
        }
        let (mut allowed, mut refused) = (0.0f32, 1.0);
        for _ in 0..12 {
            let step = allowed.midpoint(refused);
            if is_allowed(from.toward(to, step)) { allowed = step } else { refused = step }
        }
        from.toward(to, allowed)
    };
    let edges = [Axis::X, Axis::Y].into_iter().flat_map(|axis| Side::BOTH.map(|side| (axis, side)));
    edges.fold(advance(start, goal), |rect, (axis, side)| {
        advance(rect, rect.with_edge(axis, side, goal.edge(axis, side)))
    })
}
