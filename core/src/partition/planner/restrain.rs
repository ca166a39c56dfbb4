//! Checks a draft against the rules that depend on all four edges of a cell at once.
//!
//! A split knows what its sides can carry in total, but not whether the splits below will be free
//! to share it out. So a cell that a draft overloads, or makes shed too much, has its edges reined
//! in, and the tree is drafted again.

use super::draft::Outcome;
use super::fence::Restraint;
use super::survey::{Piece, Survey};
use super::{Inputs, exceeds};
use crate::geometry::Rect;
use crate::partition::plan::Constraint;

/// After this many overloads a cell may not grow at all, which cannot overload it.
const MAX_OVERLOADS: u32 = 3;

/// Tightens the restraints of each cell that breaks a rule, and returns one such rule.
/// With a cap on shedding, the survey's pieces must be sorted by home.
pub(super) fn tighten(
    inputs: Inputs<'_>,
    survey: &Survey,
    outcomes: &[Outcome],
    restraints: &mut [Restraint],
) -> Option<Constraint> {
    let mut broken = None;
    for (at, _) in inputs.states() {
        let (node, tally, outcome) = (&inputs.map.nodes()[at], survey.tallies[at], outcomes[at]);
        let restraint = &mut restraints[at];

        let kept_load = tally.load - outcome.shed_load;
        if exceeds(kept_load + outcome.gained_load, tally.capacity) {
            restraint.overloads += 1;
            let fits = ((tally.capacity - kept_load) / outcome.gained_load) as f32;
            let step = if restraint.overloads < MAX_OVERLOADS { 0.8 * fits } else { 0.0 };
            let reach = node.rect.toward(outcome.rect.hull(node.rect), step);
            restraint.reach = if node.has_area() { reach } else { Rect::NOWHERE };
            broken = Some(Constraint::SafetyBound);
        }

        if let Some(cap) =
            inputs.config.max_shed.filter(|&cap| exceeds(outcome.shed_load, cap.into()))
        {
            let start = survey.pieces.partition_point(|piece| (piece.home as usize) < at);
            let end = survey.pieces.partition_point(|piece| piece.home as usize <= at);
            let goal = outcome.rect.clipped(node.rect);
            restraint.core = core(&survey.pieces[start..end], node.rect, goal, cap);
            broken = broken.or(Some(Constraint::ShedCap));
        }
    }
    broken
}

/// The rectangle furthest from `old` toward `goal` that leaves out no more load than `cap`.
fn core(pieces: &[Piece], old: Rect, goal: Rect, cap: f32) -> Rect {
    let (mut allowed, mut refused) = (0.0f32, 1.0);
    for _ in 0..24 {
        let step = allowed.midpoint(refused);
        let rect = old.toward(goal, step);
        let shed =
            pieces.iter().map(|Piece { patch, .. }| f64::from(patch.load - patch.load_in(rect)));
        if shed.sum::<f64>() <= cap.into() { allowed = step } else { refused = step }
    }
    old.toward(goal, allowed)
}
