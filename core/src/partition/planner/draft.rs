//! One walk down the tree, which places every split and carries the load along.

use super::Context;
use super::choice::{Choice, Verdict};
use super::profile::{Divider, Profile, Span};
use super::survey::Piece;
use super::wobble::Wobble;
use crate::base::geometry::Rect;
use crate::partition::map::{Branch, Kind, Side};
use crate::partition::plan::{Constraint, Decision, Objective};

/// What a draft does to one cell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outcome {
    pub(super) rect: Rect,
    /// Where its edges would be if each split had its wish.
    pub(super) heading: Rect,
    /// Its range of the draft's `gains`.
    pub(super) gains: (usize, usize),
    pub(super) gained_load: f64,
    pub(super) shed_load: f64,
    /// What last held back a split above it that was retiring a cell.
    pub(super) obstacle: Option<Constraint>,
}

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub(super) decisions: Vec<Decision>,
    pub(super) wobbles: Vec<Wobble>,
    /// The pieces that change cell, grouped by the cell that gets them.
    pub(super) gains: Vec<Piece>,
    /// One for each node; only those of cells are filled in.
    pub(super) outcomes: Vec<Outcome>,
    /// The pieces of the subtree being placed, on top of those of the subtrees that wait.
    stack: Vec<Piece>,
    lower_pieces: Vec<Piece>,
    undecided: Vec<Span>,
}

/// What a split hands down to one side.
#[derive(Clone, Copy)]
struct Region {
    rect: Rect,
    heading: Rect,
    obstacle: Option<Constraint>,
    first_piece: usize,
}

impl Draft {
    pub(super) fn reserve(&mut self, pieces: usize) {
        super::reserve(&mut self.stack, 2 * pieces);
        super::reserve(&mut self.gains, pieces);
        super::reserve(&mut self.lower_pieces, pieces);
        super::reserve(&mut self.undecided, pieces);
    }

    pub(super) fn make(&mut self, context: Context<'_>) {
        let map = context.inputs.map;
        self.decisions.clear();
        self.wobbles.clear();
        self.gains.clear();
        self.outcomes.clear();
        self.outcomes.resize(map.nodes().len(), Outcome::default());
        self.stack.clear();
        if context.aim.may_move() {
            self.stack.extend_from_slice(&context.survey.pieces);
        }
        let rect = map.bounds();
        self.place(context, 0, Region { rect, heading: rect, obstacle: None, first_piece: 0 });
    }

    /// Places a subtree, and takes its pieces off the stack.
    fn place(&mut self, context: Context<'_>, at: usize, region: Region) {
        match context.inputs.map.nodes()[at].kind {
            Kind::Branch(branch) => self.place_split(context, at, branch, region),
            Kind::Leaf(_) => {
                let Region { rect, heading, obstacle, first_piece } = region;
                let first_gain = self.gains.len();
                self.gains
                    .extend(self.stack.drain(first_piece..).filter(|it| it.home as usize != at));
                let gains = (first_gain, self.gains.len());
                self.outcomes[at] = Outcome { rect, heading, obstacle, gains, ..self.outcomes[at] };
                for piece in &self.gains[first_gain..] {
                    self.outcomes[at].gained_load += f64::from(piece.patch.load);
                    self.outcomes[piece.home as usize].shed_load += f64::from(piece.patch.load);
                }
            }
        }
    }

    fn place_split(&mut self, context: Context<'_>, at: usize, branch: Branch, region: Region) {
        let (map, axis) = (context.inputs.map, branch.axis);
        let children = map.children(at);
        let divider = Divider {
            axis,
            ends: region.rect.span(axis),
            homes: children.map(|child| child as u32..map.nodes()[child].end as u32),
            margin: context.inputs.config.offload_margin,
        };
        let pieces = &self.stack[region.first_piece..];
        let profile = Profile { pieces, divider: divider.clone(), undecided: &mut self.undecided };
        let past = context.inputs.wobbles.get(self.wobbles.len()).copied().unwrap_or_default();
        let Verdict { mut decision, wished, wobble } =
            Choice::new(context, at, branch, region.rect, profile).decide(past);
        self.wobbles.push(wobble);
        let (first_lower_piece, has_crossers) =
            self.divide(region.first_piece, &divider, decision.new_position);
        let halves = region.rect.cut(axis, decision.new_position);

        decision.causes_offload = has_crossers;
        decision.ends_retirement = decision.shrinks().is_some_and(|side| {
            let half = halves[side as usize];
            let mut cells = map.leaves_under(children[side as usize]);
            context.survey.tallies[children[side as usize]].has_leaver
                && region.rect.has_area()
                && cells.any(|(leaf, node)| {
                    leaf.retiring && node.has_area() && !node.rect.clipped(half).has_area()
                })
        });
        self.decisions.push(decision);

        let is_retiring = decision.objective == Objective::Retirement;
        let obstacle = decision.constraint.filter(|_| is_retiring).or(region.obstacle);
        for (side, first_piece) in
            Side::BOTH.into_iter().zip([first_lower_piece, region.first_piece])
        {
            // A side that wants the whole rectangle also wants whatever that rectangle wants.
            let heading = if wished == region.rect.edge(axis, side.other()) {
                region.heading
            } else {
                region.heading.with_edge(axis, side.other(), wished)
            };
            let rect = halves[side as usize];
            self.place(
                context,
                children[side as usize],
                Region { rect, heading, obstacle, first_piece },
            );
        }
    }

    /// Cuts the pieces from `first` on, leaving the lower ones on top of the stack. Returns where
    /// those start, and whether a piece has crossed from its home's side to the other.
    fn divide(&mut self, first: usize, divider: &Divider, position: f32) -> (usize, bool) {
        let ([lower_homes, upper_homes], line) = (&divider.homes, divider.line(position));
        let (mut upper_end, mut has_crossers) = (first, false);
        let stack = self.stack.as_mut_slice();
        for index in first..stack.len() {
            let piece @ Piece { patch, home } = stack[index];
            let [lower, upper] = patch.cut(divider.axis, line + divider.slack(&piece));
            if let Some(patch) = lower {
                self.lower_pieces.push(Piece { patch, home });
                has_crossers |= upper_homes.contains(&home);
            }
            if let Some(patch) = upper {
                stack[upper_end] = Piece { patch, home };
                upper_end += 1;
                has_crossers |= lower_homes.contains(&home);
            }
        }
        self.stack.truncate(upper_end);
        self.stack.append(&mut self.lower_pieces);
        (upper_end, has_crossers)
    }
}
