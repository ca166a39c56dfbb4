//! How far each subtree's edges may move.
//!
//! A rule about one cell limits every split that forms one of its edges, however high in the tree.
//! So each cell's limits are gathered upward, and a split need only ask its two children. Every
//! limit allows the present map, so whatever a split chooses, those below it can obey theirs.

use super::inputs::Inputs;
use crate::base::geometry::{Axis, Rect};
use crate::base::ids::CellId;
use crate::partition::cell::CellState;
use crate::partition::map::{Branch, Kind, Leaf, Map, Node};
use crate::partition::plan::Constraint;
use crate::partition::rect::Side;

/// A constraint, and the cell that it comes from.
pub(super) type Cause = (Constraint, Option<CellId>);

/// A limit on one edge, measured outward, so that larger always means a larger rectangle.
#[derive(Clone, Copy, Debug)]
struct Limit {
    outward: f32,
    cause: Cause,
}

impl Limit {
    fn min(self, other: Self) -> Self {
        if other.outward < self.outward { other } else { self }
    }

    fn max(self, other: Self) -> Self {
        if other.outward > self.outward { other } else { self }
    }
}

fn outward(side: Side, position: f32) -> f32 {
    if side == Side::Lower { 0.0 - position } else { position }
}

/// The limits of four edges, by axis and then side.
#[derive(Clone, Copy, Debug)]
struct Edges([[Limit; 2]; 2]);

impl Edges {
    fn of(rect: Rect, cause: Cause) -> Self {
        let limit = |axis, side| Limit { outward: outward(side, rect.edge(axis, side)), cause };
        Self([Axis::X, Axis::Y].map(|axis| Side::BOTH.map(|side| limit(axis, side))))
    }

    fn merge(self, other: Self, pick: fn(Limit, Limit) -> Limit) -> Self {
        Self([0, 1].map(|axis| [0, 1].map(|side| pick(self.0[axis][side], other.0[axis][side]))))
    }

    fn at(&self, axis: Axis, side: Side) -> Limit {
        self.0[axis as usize][side as usize]
    }

    fn set(&mut self, axis: Axis, side: Side, limit: Limit) {
        self.0[axis as usize][side as usize] = limit;
    }
}

/// The limits of one subtree. Its rectangle must lie inside `reach` or have no area, and must
/// cover `core`.
#[derive(Clone, Copy, Debug)]
struct NodeLimits {
    reach: Edges,
    core: Edges,
    /// A side that gets area only if the split moves for it. It does not limit its parent, because
    /// the split can follow the parent's edge.
    empty_side: Option<Side>,
}

/// Limits on one cell, from the rules that earlier layouts of this round broke.
#[derive(Clone, Copy, Debug)]
pub(super) struct CellLimits {
    /// Growing past this broke the safety bound.
    pub(super) reach: Rect,
    /// Shrinking past this broke `core_rule`.
    pub(super) core: Rect,
    pub(super) core_rule: Constraint,
    pub(super) overloads: u32,
}

impl CellLimits {
    pub(super) const NONE: Self = Self {
        reach: Rect::EVERYWHERE,
        core: Rect::NOWHERE,
        core_rule: Constraint::ShedCap,
        overloads: 0,
    };
}

/// The limits of every node.
#[derive(Debug, Default)]
pub(super) struct TreeLimits(Vec<NodeLimits>);

impl TreeLimits {
    /// Finds the limits for every rule. `cell_limits` has an entry for each node.
    pub(super) fn build(
        &mut self,
        inputs: Inputs<'_>,
        cell_limits: &[CellLimits],
        obey_chunks: bool,
    ) {
        self.gather(inputs, true, |at, leaf, node| {
            let (state, by) = (inputs.state(leaf.id), Some(leaf.id));
            let frozen = |constraint| Edges::of(own(node), (constraint, by));
            let mut reach = Edges::of(cell_limits[at].reach, (Constraint::SafetyBound, by));
            if !state.is_ready() {
                reach = frozen(Constraint::NotReady);
            } else if leaf.retiring {
                reach = frozen(Constraint::Retiring);
            } else if obey_chunks {
                reach = reach.merge(chunk_reach(inputs, state, leaf, node), Limit::min);
            }
            (reach, Edges::of(cell_limits[at].core, (cell_limits[at].core_rule, by)))
        });
    }

    /// Finds the limits for chunks alone, from which a plan quotes its chunk limits.
    pub(super) fn build_for_chunks(&mut self, inputs: Inputs<'_>) {
        self.gather(inputs, false, |_, leaf, node| {
            let reach = chunk_reach(inputs, inputs.state(leaf.id), leaf, node);
            (reach, Edges::of(Rect::NOWHERE, (Constraint::ChunkLimit, None)))
        });
    }

    fn gather(
        &mut self,
        inputs: Inputs<'_>,
        obey_pins: bool,
        of_cell: impl Fn(usize, Leaf, &Node) -> (Edges, Edges),
    ) {
        let nodes = inputs.map.nodes();
        let blank = Edges::of(Rect::NOWHERE, (Constraint::Parent, None));
        self.0.resize(nodes.len(), NodeLimits { reach: blank, core: blank, empty_side: None });
        for (at, node) in nodes.iter().enumerate().rev() {
            self.0[at] = match node.kind {
                Kind::Leaf(leaf) => {
                    let (reach, core) = of_cell(at, leaf, node);
                    NodeLimits { reach, core, empty_side: None }
                }
                Kind::Branch(branch) if branch.pinned && obey_pins => pinned(
                    self.join(inputs.map, at, branch),
                    branch,
                    node,
                    self.pair(inputs.map, at),
                ),
                Kind::Branch(branch) => self.join(inputs.map, at, branch),
            };
        }
    }

    fn pair(&self, map: &Map, at: usize) -> [&NodeLimits; 2] {
        map.children(at).map(|child| &self.0[child])
    }

    fn join(&self, map: &Map, at: usize, branch: Branch) -> NodeLimits {
        let ([lower, upper], axis) = (self.pair(map, at), branch.axis);
        let empty_side = match map.children(at).map(|child| map.nodes()[child].has_area()) {
            [true, true] => None,
            [false, true] => Some(Side::Lower),
            [true, false] => Some(Side::Upper),
            [false, false] => Some(self.empty_side_without_area(map, at, branch)),
        };
        let reach = match empty_side {
            Some(Side::Lower) => upper.reach,
            Some(Side::Upper) => lower.reach,
            None => {
                let mut reach = lower.reach.merge(upper.reach, Limit::min);
                reach.set(axis, Side::Lower, lower.reach.at(axis, Side::Lower));
                reach.set(axis, Side::Upper, upper.reach.at(axis, Side::Upper));
                reach
            }
        };
        NodeLimits { reach, core: lower.core.merge(upper.core, Limit::max), empty_side }
    }

    /// Of a split that cuts nothing yet, the side that will not get the first area.
    ///
    /// The other side preloads for that area, so it keeps the role while it waits for chunks.
    /// Otherwise the two would swap for ever, and neither would finish loading.
    fn empty_side_without_area(&self, map: &Map, at: usize, branch: Branch) -> Side {
        let shut_by = self.pair(map, at).map(|limits| {
            let limit = limits.reach.at(branch.axis, Side::Upper);
            (limit.outward == f32::NEG_INFINITY).then_some(limit.cause.0)
        });
        let (min, max) = map.nodes()[at].rect.span(branch.axis);
        let on_edge =
            |&side: &Side| map.nodes()[at].rect.edge(branch.axis, side) == branch.position;
        let is_barred =
            |side: Side| shut_by[side as usize].is_some_and(|it| it != Constraint::ChunkLimit);
        match Side::BOTH.into_iter().find(on_edge).filter(|_| min < max) {
            Some(empty) if is_barred(empty.other()) && !is_barred(empty) => empty.other(),
            Some(empty) => empty,
            None if shut_by[0].is_some() => Side::Lower,
            None => Side::Upper,
        }
    }

    pub(super) fn empty_side(&self, at: usize) -> Option<Side> {
        self.0[at].empty_side
    }

    /// The furthest that the split at node `at`, which now cuts `rect`, may move so that one side
    /// grows; and why. It is infinite if nothing limits it.
    pub(super) fn limit(
        &self,
        map: &Map,
        at: usize,
        rect: Rect,
        axis: Axis,
        grows: Side,
    ) -> (f32, Cause) {
        let pair = self.pair(map, at);
        let (growing, shrinking) = (pair[grows as usize], pair[grows.other() as usize]);
        let front = grows.other();
        let core = shrinking.core.at(axis, grows);
        let mut limit = growing.reach.at(axis, front).min(Limit { outward: -core.outward, ..core });
        if self.empty_side(at) == Some(grows) {
            // The parent's edges were placed without asking this side, so they may not suit it.
            let others = [(axis, grows), (axis.other(), Side::Lower), (axis.other(), Side::Upper)];
            for (edge_axis, side) in others {
                let reach = growing.reach.at(edge_axis, side);
                if reach.outward < outward(side, rect.edge(edge_axis, side)) {
                    limit = Limit { outward: outward(front, rect.edge(axis, grows)), ..reach };
                }
            }
        }
        (outward(front, limit.outward), limit.cause)
    }
}

/// Keeps the edges of a pinned split's rectangle from crossing it, or opening an empty side.
fn pinned(
    mut limits: NodeLimits,
    branch: Branch,
    node: &Node,
    [lower, upper]: [&NodeLimits; 2],
) -> NodeLimits {
    if !node.has_area() {
        // It cuts nothing, so it is carried along. Any area for it is area for both its sides.
        return NodeLimits { reach: lower.reach.merge(upper.reach, Limit::min), ..limits };
    }
    let (axis, cause) = (branch.axis, (Constraint::Pinned, None));
    let edges = Edges::of(node.rect, cause);
    for side in Side::BOTH {
        let just_past = Limit { outward: outward(side, branch.position).next_up(), cause };
        let core = limits.core.at(axis, side).max(just_past.min(edges.at(axis, side)));
        limits.core.set(axis, side, core);
    }
    if let Some(side) = limits.empty_side {
        limits.reach.set(axis, side, edges.at(axis, side));
    }
    limits
}

fn own(node: &Node) -> Rect {
    if node.has_area() { node.rect } else { Rect::NOWHERE }
}

/// The loaded rectangle less the ghost distance. Nothing is needed beyond the space, so a loaded
/// edge that reaches the bounds sets no limit.
pub(super) fn usable(inputs: Inputs<'_>, loaded: Rect) -> Rect {
    loaded.opened_at(inputs.map.bounds()).grown(-inputs.config.ghost_distance)
}

/// How far a cell's chunks let it reach, which is never less than it has.
fn chunk_reach(inputs: Inputs<'_>, state: &CellState, leaf: Leaf, node: &Node) -> Edges {
    let reach = match state.loaded().filter(|_| inputs.config.chunk_limit) {
        None => Rect::EVERYWHERE,
        Some(loaded) if loaded.has_area() => usable(inputs, loaded).hull(own(node)),
        Some(_) => own(node),
    };
    Edges::of(reach, (Constraint::ChunkLimit, Some(leaf.id)))
}
