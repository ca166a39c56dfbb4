//! Changes to the tree. Each raises the map's version.

use std::mem::take;

use super::{Branch, Kind, Leaf, Map, Node, SplitId, VACANT};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::geometry::Axis;
use crate::base::ids::CellId;
use crate::base::limits::MAX_CELLS;
use crate::partition::rect::Side;

impl Map {
    /// Moves every split, in the order of [`Self::splits`].
    pub(in crate::partition) fn set_positions(&mut self, positions: impl Iterator<Item = f32>) {
        for (branch, position) in self.nodes.iter_mut().filter_map(Node::branch_mut).zip(positions)
        {
            branch.position = position;
        }
        self.commit();
    }

    /// Whether `subtree` has the cells that are now under a split, none of them behind a pin, and
    /// there are ids left for its splits.
    pub(in crate::partition) fn can_replace(&self, split: SplitId, subtree: &[Kind]) -> bool {
        let Ok((at, _)) = self.find_split(split) else { return false };
        let old = at..self.nodes[at].end;
        let is_here = |kind: &Kind| match *kind {
            Kind::Branch(_) => true,
            Kind::Leaf(leaf) => self
                .node_of(leaf.id)
                .is_ok_and(|node| old.contains(&node) && self.nodes[node].kind == *kind),
        };
        let is_pinned = |node: &Node| node.branch().is_some_and(|branch| branch.pinned);
        old.len() == subtree.len()
            && subtree.iter().all(is_here)
            && !self.nodes[old].iter().any(is_pinned)
            && self.has_split_ids()
    }

    /// Gives the cells in a list of nodes the switches that they have here.
    pub(in crate::partition) fn refresh_cells(&self, nodes: &mut [Kind]) {
        for kind in nodes {
            if let Kind::Leaf(leaf) = kind {
                *leaf = self.leaf(leaf.id).unwrap_or(*leaf);
            }
        }
    }

    /// Whether there are ids left for a whole new tree.
    pub(in crate::partition) fn has_split_ids(&self) -> bool {
        self.next_split <= u32::MAX - MAX_CELLS as u32
    }

    /// Overwrites a subtree with another of the same cells, and gives its splits new ids.
    pub(in crate::partition) fn replace_subtree(&mut self, at: usize, subtree: &[Kind]) {
        for (node, &kind) in self.nodes[at..].iter_mut().zip(subtree) {
            node.kind = kind;
            if let Some(branch) = node.branch_mut() {
                branch.id = SplitId(self.next_split);
                self.next_split += 1;
            }
        }
        self.commit();
    }

    /// As `clone_from`, but reuses its memory.
    pub(in crate::partition) fn copy_from(&mut self, other: &Self) {
        let (mut nodes, mut leaves) = (take(&mut self.nodes), take(&mut self.leaves));
        nodes.clone_from(&other.nodes);
        leaves.clone_from(&other.leaves);
        *self = Self { nodes, leaves, ..*other };
    }

    pub(in crate::partition) fn move_split(&mut self, split: SplitId, position: f32) -> Result<()> {
        let (at, branch) = self.find_split(split)?;
        let (min, max) = self.nodes[at].rect.span(branch.axis);
        check::within("a split's position", position, min..=max, "inside the rectangle it cuts")?;
        if position == branch.position {
            return Ok(());
        }
        let swept = position.min(branch.position)..=position.max(branch.position);
        let mut inner = self.nodes[at + 1..self.nodes[at].end].iter().filter_map(Node::branch);
        if let Some(pinned) = inner.find(|inner| {
            let is_passed = swept.contains(&inner.position) && inner.position != position;
            inner.pinned && inner.axis == branch.axis && is_passed
        }) {
            let reason = format!("split {split} cannot pass split {}, which is pinned", pinned.id);
            return Err(Error::conflict(reason));
        }
        self.keep_empty_sides_empty();
        self.nodes[at].kind = Kind::Branch(Branch { position, ..branch });
        self.commit();
        Ok(())
    }

    pub(in crate::partition) fn set_pinned(&mut self, split: SplitId, pinned: bool) -> Result<()> {
        let (at, branch) = self.find_split(split)?;
        self.replace(at, Kind::Branch(Branch { pinned, ..branch }));
        Ok(())
    }

    pub(in crate::partition) fn change_cell(
        &mut self,
        cell: CellId,
        change: impl FnOnce(Leaf) -> Leaf,
    ) -> Result<()> {
        let at = self.node_of(cell)?;
        if let Some(leaf) = self.nodes[at].leaf() {
            self.replace(at, Kind::Leaf(change(leaf)));
        }
        Ok(())
    }

    /// Adds a cell without area along one edge of the node `beside`.
    pub(in crate::partition) fn insert_cell(
        &mut self,
        cell: CellId,
        beside: usize,
        axis: Axis,
        side: Side,
    ) -> Result<()> {
        if cell == VACANT {
            return Err(Error::invalid("a cell's id", cell.0.into(), "less than 4294967295"));
        }
        if self.contains(cell) {
            return Err(Error::Duplicate { kind: "cell", id: cell.0.into() });
        }
        check::count("cells", self.leaves.len() + 1, MAX_CELLS)?;
        let id = SplitId(self.next_split);
        self.next_split =
            id.0.checked_add(1).ok_or_else(|| Error::conflict("the split ids are used up"))?;
        self.next_cell = self.next_cell.max(cell.0 + 1);

        let Node { rect, end, .. } = self.nodes[beside];
        let branch = Branch { id, axis, position: rect.edge(axis, side), pinned: false };
        self.nodes.insert(if side == Side::Lower { beside } else { end }, Node::cell(cell));
        self.nodes.insert(beside, Node::new(Kind::Branch(branch)));
        self.commit();
        Ok(())
    }

    /// Takes a cell out. Its area goes across the nearest split whose other side has area or a
    /// cell that `can_take` some; failing that, to its sibling.
    pub(in crate::partition) fn remove_cell(
        &mut self,
        cell: CellId,
        can_take: impl Fn(Leaf) -> bool,
    ) -> Result<()> {
        let at = self.node_of(cell)?;
        let Some((parent, _)) = self.parent(at) else {
            return Err(Error::conflict(format!("cell {cell} is the last of its space")));
        };
        let heir = std::iter::successors(self.parent(at), |&(above, _)| self.parent(above)).find(
            |&(above, side)| {
                let other = self.children(above)[side.other() as usize];
                self.leaves_under(other).any(|(leaf, node)| node.has_area() || can_take(leaf))
            },
        );
        if self.nodes[at].has_area() {
            self.keep_empty_sides_empty();
            if let Some((above, side)) = heir
                && let Some(branch) = self.nodes[above].branch_mut()
                && !branch.pinned
            {
                branch.position = beyond(side);
            }
        }
        self.nodes.remove(at);
        self.nodes.remove(parent);
        self.commit();
        Ok(())
    }

    /// Makes each split that lies on its rectangle's edge follow that edge in the next commit.
    fn keep_empty_sides_empty(&mut self) {
        for node in self.nodes.iter_mut().filter(|node| node.has_area()) {
            let rect = node.rect;
            let Some(branch) = node.branch_mut().filter(|branch| !branch.pinned) else { continue };
            let on_edge = |&side: &Side| rect.edge(branch.axis, side) == branch.position;
            if let Some(side) = Side::BOTH.into_iter().find(on_edge) {
                branch.position = beyond(side);
            }
        }
    }

    pub(in crate::partition) fn find_split(&self, split: SplitId) -> Result<(usize, Branch)> {
        let mut branches =
            self.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.branch()?)));
        let found = branches.find(|(_, branch)| branch.id == split);
        found.ok_or(Error::Unknown { kind: "split", id: split.0.into() })
    }

    fn replace(&mut self, at: usize, kind: Kind) {
        if self.nodes[at].kind != kind {
            self.nodes[at].kind = kind;
            self.version += 1;
        }
    }

    fn commit(&mut self) {
        self.relink();
        self.version += 1;
    }
}

impl Node {
    fn branch_mut(&mut self) -> Option<&mut Branch> {
        match &mut self.kind {
            Kind::Branch(branch) => Some(branch),
            Kind::Leaf(_) => None,
        }
    }
}

/// A position that relinking pulls onto the edge on this side, wherever that edge ends up.
fn beyond(side: Side) -> f32 {
    if side == Side::Lower { f32::NEG_INFINITY } else { f32::INFINITY }
}
