//! One walk down the tree, which places every split and carries the load along.

use super::choice::{Choice, Chosen, Context};
use super::loads::Piece;
use super::profile::{Divider, PieceStack};
use crate::base::geometry::Rect;
use crate::partition::map::{Branch, Kind};
use crate::partition::oscillation::Oscillation;
use crate::partition::plan::{Constraint, Decision, Objective};
use crate::partition::rect::Side;

/// What a layout does to one cell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outcome {
    pub(super) rect: Rect,
    /// Where its edges would be if each split were at its ideal position.
    pub(super) target: Rect,
    /// Its range of the layout's `gains`.
    pub(super) gains: (usize, usize),
    pub(super) gained_load: f64,
    pub(super) shed_load: f64,
    /// What last held back a split above it that was retiring a cell.
    pub(super) obstacle: Option<Constraint>,
}

#[derive(Debug, Default)]
pub(super) struct Layout {
    pub(super) decisions: Vec<Decision>,
    pub(super) oscillations: Vec<Oscillation>,
    /// The pieces that change cell, grouped by the cell that gets them.
    pub(super) gains: Vec<Piece>,
    /// One for each node; only those of cells are filled in.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) stack: PieceStack,
}

/// What a split hands down to the subtree on one side.
#[derive(Clone, Copy)]
struct Subtree {
    rect: Rect,
    target: Rect,
    obstacle: Option<Constraint>,
    first_piece: usize,
}

impl Layout {
    pub(super) fn make(&mut self, context: Context<'_>) {
        let map = context.inputs.map;
        self.decisions.clear();
        self.oscillations.clear();
        self.gains.clear();
        self.outcomes.clear();
        self.outcomes.resize(map.nodes().len(), Outcome::default());
        self.stack.pieces.clear();
        if context.aim.may_move() {
            self.stack.pieces.extend_from_slice(&context.loads.pieces);
        }
        let rect = map.bounds();
        self.place(context, 0, Subtree { rect, target: rect, obstacle: None, first_piece: 0 });
    }

    /// Places a subtree, and takes its pieces off the stack.
    fn place(&mut self, context: Context<'_>, at: usize, subtree: Subtree) {
        match context.inputs.map.nodes()[at].kind {
            Kind::Branch(branch) => self.place_split(context, at, branch, subtree),
            Kind::Leaf(_) => {
                let Subtree { rect, target, obstacle, first_piece } = subtree;
                let first_gain = self.gains.len();
                self.gains.extend(
                    self.stack.pieces.drain(first_piece..).filter(|it| it.home as usize != at),
                );
                let gains = (first_gain, self.gains.len());
                self.outcomes[at] = Outcome { rect, target, obstacle, gains, ..self.outcomes[at] };
                for piece in &self.gains[first_gain..] {
                    self.outcomes[at].gained_load += f64::from(piece.patch.load);
                    self.outcomes[piece.home as usize].shed_load += f64::from(piece.patch.load);
                }
            }
        }
    }

    fn place_split(&mut self, context: Context<'_>, at: usize, branch: Branch, subtree: Subtree) {
        let (map, axis) = (context.inputs.map, branch.axis);
        let children = map.children(at);
        let divider = Divider {
            axis,
            ends: subtree.rect.span(axis),
            homes: children.map(|child| child as u32..map.nodes()[child].end as u32),
            margin: context.inputs.config.offload_margin,
        };
        let profile = self.stack.profile(subtree.first_piece, divider.clone());
        let past =
            context.inputs.oscillations.get(self.oscillations.len()).copied().unwrap_or_default();
        let Chosen { mut decision, ideal, oscillation } =
            Choice::new(context, at, branch, subtree.rect, profile).decide(past);
        self.oscillations.push(oscillation);
        let (first_lower_piece, has_crossers) =
            self.stack.divide(subtree.first_piece, &divider, decision.new_position);
        let halves = subtree.rect.cut(axis, decision.new_position);

        decision.causes_offload = has_crossers;
        decision.ends_retirement = decision.shrinks().is_some_and(|side| {
            let half = halves[side as usize];
            let mut cells = map.leaves_under(children[side as usize]);
            context.loads.totals[children[side as usize]].has_retiring
                && subtree.rect.has_area()
                && cells.any(|(leaf, node)| {
                    leaf.retiring && node.has_area() && !node.rect.clipped(half).has_area()
                })
        });
        self.decisions.push(decision);

        let is_retiring = decision.objective == Objective::Retirement;
        let obstacle = decision.constraint.filter(|_| is_retiring).or(subtree.obstacle);
        for (side, first_piece) in
            Side::BOTH.into_iter().zip([first_lower_piece, subtree.first_piece])
        {
            // A side that wants the whole rectangle also wants whatever that rectangle wants.
            let target = if ideal == subtree.rect.edge(axis, side.other()) {
                subtree.target
            } else {
                subtree.target.with_edge(axis, side.other(), ideal)
            };
            let rect = halves[side as usize];
            self.place(
                context,
                children[side as usize],
                Subtree { rect, target, obstacle, first_piece },
            );
        }
    }
}
