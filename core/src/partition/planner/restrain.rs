//! Checks a draft against the rules that depend on all four edges of a cell at once.
//!
//! A split knows what its sides can carry in total, but not whether the splits below will be free
//! to share it out. So a cell that a draft overloads, or makes shed too much, has its edges reined
//! in, and the tree is drafted again.

use super::draft::Draft;
use super::fence::Restraint;
use super::survey::{Piece, Survey};
use super::{Inputs, exceeds};
use crate::base::geometry::{Axis, Rect};
use crate::partition::map::Side;
use crate::partition::plan::Constraint;

/// After this many overloads a cell may not grow at all.
const MAX_OVERLOADS: u32 = 3;

/// Tightens the restraints of each cell that breaks a rule, and returns one such rule.
/// With a cap on shedding, the survey's pieces must be sorted by home.
pub(super) fn tighten(
    inputs: Inputs<'_>,
    survey: &Survey,
    draft: &Draft,
    restraints: &mut [Restraint],
) -> Option<Constraint> {
    let mut broken = None;
    for (at, _) in inputs.states() {
        let (tally, outcome) = (survey.tallies[at], draft.outcomes[at]);
        if exceeds(tally.load - outcome.shed_load + outcome.gained_load, tally.capacity) {
            limit_gain(inputs, survey, draft, at, restraints);
            broken = Some(Constraint::SafetyBound);
        }
        if let Some(cap) = inputs.config.max_shed.map(f64::from)
            && exceeds(outcome.shed_load, cap)
        {
            let start = survey.pieces.partition_point(|piece| (piece.home as usize) < at);
            let end = survey.pieces.partition_point(|piece| piece.home as usize <= at);
            let (own, old) = (&survey.pieces[start..end], inputs.map.nodes()[at].rect);
            let least_kept = load_in(own, Rect::EVERYWHERE) - cap;
            let core = furthest(old, outcome.rect.clipped(old), |rect| {
                rect.has_area()
                    && load_in(own, rect.grown(inputs.config.offload_margin)) >= least_kept
            });
            restraints[at].core = restraints[at].core.hull(core);
            broken = broken.or(Some(Constraint::ShedCap));
        }
    }
    broken
}

/// Reins in the overloaded cell at node `at`.
fn limit_gain(
    inputs: Inputs<'_>,
    survey: &Survey,
    draft: &Draft,
    at: usize,
    restraints: &mut [Restraint],
) {
    let (map, tally, outcome) = (inputs.map, survey.tallies[at], draft.outcomes[at]);
    let old = map.nodes()[at].rect;
    let grown = outcome.rect.hull(old);
    if grown == old {
        // It has not grown, so the load is what a neighbour kept within the offload margin.
        let neighbours = map.cells_near_rect(old, 2.0 * inputs.config.offload_margin);
        for other in neighbours.filter_map(|cell| map.node_of(cell).ok()).filter(|&it| it != at) {
            restraints[other].core = map.nodes()[other].rect;
            restraints[other].core_rule = Constraint::SafetyBound;
        }
        return;
    }
    let restraint = &mut restraints[at];
    restraint.overloads += 1;
    // The next draft may take less from it, so only the first overload counts on what it sheds.
    let relief = if restraint.overloads == 1 { outcome.shed_load } else { 0.0 };
    let room = tally.capacity - tally.load + relief;
    let gains = &draft.gains[outcome.gains.0..outcome.gains.1];
    restraint.reach = if restraint.overloads < MAX_OVERLOADS && room > survey.least_room() {
        let aim = room - survey.least_room() / 2.0;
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
