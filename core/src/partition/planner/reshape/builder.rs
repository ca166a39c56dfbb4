//! Builds a new subtree over the load in a rectangle, and shares its leaves among the old cells.

use super::density::Density;
use super::search::{Cut, Search};
use crate::base::geometry::{Axis, Rect};
use crate::base::limits::MAX_SPLIT_DEPTH;
use crate::partition::map::{Branch, Kind, Map, SplitId};
use crate::partition::planner::loads::reserve;
use crate::partition::planner::profile::{Divider, PieceStack};

/// One density table resolves this many cells. Only a subtree so small is searched with look-ahead,
/// whose cost grows with the square of the cells.
const SMALL_SUBTREE: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Builder {
    density: Density,
    /// Each new leaf that has no cell yet: its index in the subtree, and its rectangle.
    vacancies: Vec<(usize, Rect)>,
    /// The load that a new leaf takes from an old cell, the leaf's index, and the cell's node.
    overlaps: Vec<(f32, usize, usize)>,
    /// By old node: whether that cell has a new leaf.
    is_placed: Vec<bool>,
}

/// One run of the builder.
pub(super) struct Job<'a> {
    pub(super) map: &'a Map,
    /// The node of `map` to replace.
    pub(super) at: usize,
    pub(super) rect: Rect,
    pub(super) ghost_distance: f32,
    /// Holds the pieces in `rect`, and is emptied.
    pub(super) stack: &'a mut PieceStack,
    /// The result, in preorder. If it is not empty, only the positions of its splits are renewed.
    pub(super) subtree: &'a mut Vec<Kind>,
}

/// A part of the new subtree that is still to build.
#[derive(Clone, Copy)]
struct Part {
    index: usize,
    rect: Rect,
    cells: usize,
    depth: usize,
    first_piece: usize,
    /// Whether the density table was built for a small subtree that holds this part.
    has_density: bool,
}

impl Builder {
    pub(super) fn reserve(&mut self, map: &Map) {
        self.density.reserve();
        reserve(&mut self.vacancies, map.cells().len());
        reserve(&mut self.overlaps, 16 * map.cells().len());
        reserve(&mut self.is_placed, map.nodes().len());
    }

    /// Returns whether every leaf got some area.
    pub(super) fn build(&mut self, mut job: Job<'_>) -> bool {
        let old = &job.map.nodes()[job.at..job.map.nodes()[job.at].end];
        let is_new = job.subtree.is_empty();
        job.subtree.resize(old.len(), old[0].kind);
        self.vacancies.clear();
        self.overlaps.clear();
        let (rect, cells, depth) = (job.rect, old.len().div_ceil(2), old[0].depth);
        let whole = Part { index: 0, rect, cells, depth, first_piece: 0, has_density: false };
        let is_built = self.build_part(&mut job, whole, is_new);
        if is_built && is_new {
            self.assign_cells(&mut job);
        }
        is_built
    }

    fn build_part(&mut self, job: &mut Job<'_>, mut part: Part, is_new: bool) -> bool {
        if !part.rect.has_area() {
            return false;
        }
        if part.cells == 1 {
            self.add_leaf(job, part);
            return true;
        }
        let Cut { axis, lower_cells } = match job.subtree[part.index] {
            Kind::Branch(Branch { axis, .. }) if !is_new => {
                Cut { axis, lower_cells: cells_of_first(&job.subtree[part.index + 1..]) }
            }
            _ => self.search(job, &mut part),
        };
        let ends = part.rect.span(axis);
        let divider = Divider { axis, ends, homes: [0..0, 0..0], margin: 0.0 };
        let mut profile = job.stack.profile(part.first_piece, divider.clone());
        let total = profile.loads_beside(ends.1)[0];
        let share = total / part.cells as f64;
        let target = share * lower_cells as f64;
        let crossing = profile.crossing(target, total, 1e-3 * share);
        let (short, past) = (crossing.short, crossing.past);
        let stop = if target - short.load_below <= past.load_below - target { short } else { past };
        let position = profile.settle(stop.position, ends.0);
        job.subtree[part.index] =
            Kind::Branch(Branch { id: SplitId(0), axis, position, pinned: false });

        let (first_piece, _) = job.stack.divide(part.first_piece, &divider, position);
        let ([lower, upper], depth) = (part.rect.cut(axis, position), part.depth + 1);
        let (index, cells) = (part.index + 1, lower_cells);
        let lower = Part { index, rect: lower, cells, depth, first_piece, ..part };
        let (index, cells) = (part.index + 2 * lower_cells, part.cells - lower_cells);
        let upper = Part { index, rect: upper, cells, depth, ..part };
        self.build_part(job, lower, is_new) && self.build_part(job, upper, is_new)
    }

    fn search(&mut self, job: &Job<'_>, part: &mut Part) -> Cut {
        let Part { rect, cells, .. } = *part;
        if part.depth + cells.next_power_of_two().ilog2() as usize >= MAX_SPLIT_DEPTH {
            // Only even cuts still fit under the limit on depth.
            let is_wide = rect.max_x - rect.min_x >= rect.max_y - rect.min_y;
            return Cut { axis: if is_wide { Axis::X } else { Axis::Y }, lower_cells: cells / 2 };
        }
        if !part.has_density {
            self.density.build(rect, &job.stack.pieces[part.first_piece..]);
            part.has_density = cells <= SMALL_SUBTREE;
        }
        let search = Search { density: &self.density, ghost_distance: job.ghost_distance };
        if job.subtree.len() < 2 * SMALL_SUBTREE {
            search.with_look_ahead(rect, cells)
        } else {
            search.greedy(rect, cells)
        }
    }

    fn add_leaf(&mut self, job: &mut Job<'_>, part: Part) {
        self.vacancies.push((part.index, part.rect));
        let pieces = &mut job.stack.pieces[part.first_piece..];
        pieces.sort_unstable_by_key(|piece| piece.home);
        for run in pieces.chunk_by(|a, b| a.home == b.home) {
            let load = run.iter().map(|piece| piece.patch.load).sum();
            self.overlaps.push((load, part.index, run[0].home as usize));
        }
        job.stack.pieces.truncate(part.first_piece);
    }

    /// Gives each leaf to the cell that has most of its load, largest first, which saves handoffs.
    /// A cell left over takes the leaf that makes it preload least.
    fn assign_cells(&mut self, job: &mut Job<'_>) {
        let nodes = job.map.nodes();
        let old = job.at..nodes[job.at].end;
        self.is_placed.clear();
        self.is_placed.resize(nodes.len(), false);
        self.overlaps
            .sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        let is_vacant = |kind| matches!(kind, Kind::Branch(_));
        for &(_, index, home) in &self.overlaps {
            if old.contains(&home) && !self.is_placed[home] && is_vacant(job.subtree[index]) {
                (job.subtree[index], self.is_placed[home]) = (nodes[home].kind, true);
            }
        }
        self.vacancies.retain(|&(index, _)| is_vacant(job.subtree[index]));
        for home in old.filter(|&at| nodes[at].leaf().is_some() && !self.is_placed[at]) {
            let area = |at: usize| self.vacancies[at].1.hull(nodes[home].rect).area();
            let nearest = (0..self.vacancies.len()).min_by(|&a, &b| area(a).total_cmp(&area(b)));
            let (index, _) = self.vacancies.swap_remove(nearest.expect("a leaf for each cell"));
            job.subtree[index] = nodes[home].kind;
        }
    }
}

/// The cells of the subtree that starts a list of nodes in preorder.
fn cells_of_first(nodes: &[Kind]) -> usize {
    let (mut cells, mut splits) = (0, 0);
    while cells <= splits {
        match nodes[cells + splits] {
            Kind::Leaf(_) => cells += 1,
            Kind::Branch(_) => splits += 1,
        }
    }
    cells
}
