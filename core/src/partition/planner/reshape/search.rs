//! Chooses a split's axis, and how many cells go on each side, for the fewest ghosts.
//!
//! Each side's load must match its cells, so those two choices fix the split's position. A tree's
//! ghosts are the sum, over its splits, of the entities in each one's ghost band.

use super::density::Density;
use crate::base::geometry::{Axis, Rect};

/// The cells of a large subtree are shared in steps of one part in this many.
const MAX_PARTS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) axis: Axis,
    pub(super) lower_cells: usize,
}

#[derive(Clone, Copy)]
struct Candidate {
    cut: Cut,
    position: f32,
    /// The load in its ghost band.
    cost: f32,
    /// The cost for the work done: an even cut leaves less to do below it.
    score: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub(super) density: &'a Density,
    pub(super) ghost_distance: f32,
}

impl Search<'_> {
    /// The cut that looks best by itself.
    pub(super) fn greedy(self, rect: Rect, cells: usize) -> Cut {
        self.best(rect, cells, |candidate| candidate.score).cut
    }

    /// The cut that gives the best subtree when all below it are chosen greedily.
    pub(super) fn with_look_ahead(self, rect: Rect, cells: usize) -> Cut {
        self.best(rect, cells, |candidate| self.subtree_cost(rect, cells, candidate)).cut
    }

    fn subtree_cost(self, rect: Rect, cells: usize, first: Candidate) -> f32 {
        let Cut { axis, lower_cells } = first.cut;
        let sides = rect.cut(axis, first.position).into_iter();
        let sides = sides.zip([lower_cells, cells - lower_cells]).filter(|&(_, cells)| cells > 1);
        sides.fold(first.cost, |cost, (rect, cells)| {
            cost + self.subtree_cost(rect, cells, self.best(rect, cells, |it| it.score))
        })
    }

    /// The candidate that `rate` rates lowest; of equals, the one with the lowest score.
    fn best(self, rect: Rect, cells: usize, rate: impl Fn(Candidate) -> f32) -> Candidate {
        let all = [Axis::X, Axis::Y].into_iter().flat_map(|it| self.candidates(rect, cells, it));
        all.map(|candidate| (rate(candidate), candidate))
            .min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.score.total_cmp(&b.1.score)))
            .expect("two cells or more can be cut")
            .1
    }

    fn candidates(self, rect: Rect, cells: usize, axis: Axis) -> impl Iterator<Item = Candidate> {
        let Self { density, ghost_distance } = self;
        let (own, wide) =
            (density.strip(rect, axis), density.strip(rect.grown(ghost_distance), axis));
        let (min, max) = rect.span(axis);
        let before = own.load_below(min);
        let load_per_cell = (own.load_below(max) - before) / cells as f32;
        let parts = cells.min(MAX_PARTS);
        (1..parts).map(move |part| {
            let lower_cells = cells * part / parts;
            let load = before + load_per_cell * lower_cells as f32;
            let position = own.position_of(load).max(min).min(max);
            let cost = wide.load_below(position + ghost_distance)
                - wide.load_below(position - ghost_distance);
            let evenness = ((lower_cells * (cells - lower_cells)) as f32).sqrt();
            // The small extra makes the most even of several free cuts win.
            let score = (cost + 1e-3 * load_per_cell) / evenness;
            Candidate { cut: Cut { axis, lower_cells }, position, cost, score }
        })
    }
}
