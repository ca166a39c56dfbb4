//! The tree of splits, and lookups in it.

mod edit;
mod stored;

use std::fmt;

use super::rect::Side;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::geometry::{Axis, Rect};
use crate::base::ids::{CellId, SpaceId};
use crate::base::limits::MAX_CELLS;

/// Marks an unused slot in a column of owners. No cell has this id.
pub const VACANT: CellId = CellId(u32::MAX);

/// A split of a space. It keeps its id for as long as it exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SplitId(pub u32);

impl fmt::Display for SplitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A line that cuts a rectangle in two. A point on it belongs to the upper side.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Split {
    /// Its id.
    pub id: SplitId,
    /// The coordinate that it compares.
    pub axis: Axis,
    /// Where it lies on that axis.
    pub position: f32,
    /// Whether balancing leaves it alone.
    pub pinned: bool,
    /// The rectangle that it cuts.
    pub rect: Rect,
}

/// Which cell owns each point of a space: a binary tree of axis-aligned splits.
///
/// A [`Controller`](super::Controller) changes it, and cells work from copies.
///
/// ```
/// use worldcell::partition::Map;
/// use worldcell::{CellId, Rect, SpaceId};
///
/// let map = Map::new(SpaceId(0), Rect::new(-100.0, -100.0, 100.0, 100.0), 2)?;
/// assert_eq!(map.cell_at(-5.0, 0.0), CellId(0));
/// assert!(map.cells_near(-5.0, 0.0, 10.0).eq([CellId(0), CellId(1)]));
/// assert_eq!(Map::from_bytes(&map.to_bytes())?, map);
/// # Ok::<(), worldcell::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    space: SpaceId,
    bounds: Rect,
    version: u64,
    next_cell: u32,
    next_split: u32,
    /// In preorder: a split, its lower subtree, then its upper subtree.
    nodes: Vec<Node>,
    /// Each cell and its node, by ascending id.
    leaves: Vec<(CellId, usize)>,
}

/// A split or a cell. All but `kind` is derived by [`Map::relink`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) rect: Rect,
    /// `rect` with its outer edges at infinity, if it has area.
    territory: Option<Rect>,
    /// The node just past this one's subtree.
    pub(super) end: usize,
    pub(super) depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Branch(Branch),
    Leaf(Leaf),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Branch {
    pub(super) id: SplitId,
    pub(super) axis: Axis,
    pub(super) position: f32,
    pub(super) pinned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Leaf {
    pub(super) id: CellId,
    pub(super) retiring: bool,
    pub(super) offloading: bool,
}

impl Node {
    fn new(kind: Kind) -> Self {
        Self { kind, rect: Rect::default(), territory: None, end: 0, depth: 0 }
    }

    fn cell(id: CellId) -> Self {
        Self::new(Kind::Leaf(Leaf { id, retiring: false, offloading: true }))
    }

    pub(super) fn has_area(&self) -> bool {
        self.territory.is_some()
    }

    /// The rectangle inside which a cell that offloads keeps its entities.
    pub(super) fn keep_rect(&self, margin: f32) -> Rect {
        self.territory.map_or(Rect::NOWHERE, |territory| territory.grown(margin))
    }

    pub(super) fn leaf(&self) -> Option<Leaf> {
        match self.kind {
            Kind::Leaf(leaf) => Some(leaf),
            Kind::Branch(_) => None,
        }
    }

    pub(super) fn branch(&self) -> Option<Branch> {
        match self.kind {
            Kind::Branch(branch) => Some(branch),
            Kind::Leaf(_) => None,
        }
    }
}

impl Map {
    /// Cuts `bounds` into cells of equal area, with the ids `0..cells`. The root split is on x,
    /// and the axes alternate below it.
    ///
    /// # Errors
    ///
    /// `cells` is 0 or over [`MAX_CELLS`], or `bounds` has no area or is out of range.
    pub fn new(space: SpaceId, bounds: Rect, cells: usize) -> Result<Self> {
        check::count("cells", cells, MAX_CELLS)?;
        if cells == 0 {
            return Err(Error::invalid("the number of cells", 0.0, "at least 1"));
        }
        let mut map = Self {
            space,
            bounds: checked_bounds(bounds)?,
            version: 1,
            next_cell: 0,
            next_split: 0,
            nodes: Vec::with_capacity(2 * cells - 1),
            leaves: Vec::with_capacity(cells),
        };
        map.push_equal_cells(bounds, Axis::X, cells);
        map.relink();
        Ok(map)
    }

    fn push_equal_cells(&mut self, rect: Rect, axis: Axis, cells: usize) {
        if cells == 1 {
            self.nodes.push(Node::cell(CellId(self.next_cell)));
            self.next_cell += 1;
            return;
        }
        let (min, max) = rect.span(axis);
        let lower_cells = cells / 2;
        let width = (f64::from(max) - f64::from(min)) * lower_cells as f64 / cells as f64;
        let position = (f64::from(min) + width) as f32;
        let id = SplitId(self.next_split);
        self.next_split += 1;
        self.nodes.push(Node::new(Kind::Branch(Branch { id, axis, position, pinned: false })));
        let [lower, upper] = rect.cut(axis, position);
        self.push_equal_cells(lower, axis.other(), lower_cells);
        self.push_equal_cells(upper, axis.other(), cells - lower_cells);
    }

    /// The space that this map cuts up.
    pub fn space(&self) -> SpaceId {
        self.space
    }

    /// The rectangle that the cells tile.
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// Starts at 1 and rises with every change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The cells, by ascending id.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = CellId> + '_ {
        self.leaves.iter().map(|&(cell, _)| cell)
    }

    /// The splits, each before those inside it.
    pub fn splits(&self) -> impl Iterator<Item = Split> + '_ {
        self.nodes.iter().filter_map(|node| {
            let Branch { id, axis, position, pinned } = node.branch()?;
            Some(Split { id, axis, position, pinned, rect: node.rect })
        })
    }

    /// Whether the cell is in the map, with or without area.
    pub fn contains(&self, cell: CellId) -> bool {
        self.index(cell).is_some()
    }

    /// An id above every one that this space has used.
    pub fn next_cell_id(&self) -> CellId {
        CellId(self.next_cell)
    }

    /// Whether the cell is in the map and giving up its area.
    pub fn is_retiring(&self, cell: CellId) -> bool {
        self.leaf(cell).is_some_and(|leaf| leaf.retiring)
    }

    /// Whether the cell is in the map and may hand entities over.
    pub fn is_offloading(&self, cell: CellId) -> bool {
        self.leaf(cell).is_some_and(|leaf| leaf.offloading)
    }

    /// The cell's part of the bounds. It may have no area.
    ///
    /// # Errors
    ///
    /// The cell is not in the map.
    pub fn rect(&self, cell: CellId) -> Result<Rect> {
        Ok(self.nodes[self.node_of(cell)?].rect)
    }

    /// The points that the cell owns, from each lower edge up to but not including the upper one.
    /// Edges on the bounds are infinite. A cell without area has no territory.
    pub fn territory(&self, cell: CellId) -> Result<Option<Rect>> {
        Ok(self.nodes[self.node_of(cell)?].territory)
    }

    /// The cell that owns a point; outside the bounds, the nearest. It always has area.
    pub fn cell_at(&self, x: f32, y: f32) -> CellId {
        let mut at = 0;
        loop {
            let Branch { axis, position, .. } = match self.nodes[at].kind {
                Kind::Leaf(leaf) => return leaf.id,
                Kind::Branch(branch) => branch,
            };
            let [lower, upper] = self.children(at);
            let is_above = position <= if axis == Axis::X { x } else { y };
            let (side, other) = if is_above { (upper, lower) } else { (lower, upper) };
            at = if self.nodes[side].has_area() { side } else { other };
        }
    }

    /// The cells whose territory is at most `distance` from a point, its owner among them.
    pub fn cells_near(&self, x: f32, y: f32, distance: f32) -> impl Iterator<Item = CellId> + '_ {
        self.cells_near_rect(Rect::new(x, y, x, y), distance)
    }

    /// The cells whose territory is at most `distance` from a rectangle, in the tree's order.
    pub fn cells_near_rect(&self, rect: Rect, distance: f32) -> impl Iterator<Item = CellId> + '_ {
        let mut at = 0;
        std::iter::from_fn(move || {
            while let Some(node) = self.nodes.get(at) {
                let is_near = node.territory.is_some_and(|own| own.is_within(distance, rect));
                at = if is_near { at + 1 } else { node.end };
                if is_near && let Some(leaf) = node.leaf() {
                    return Some(leaf.id);
                }
            }
            None
        })
    }

    /// The cell to which `owner` should hand an entity at this point, if any.
    ///
    /// An entity stays until it is `margin` past a border, so that jitter does not bounce it, and
    /// for as long as its owner's offloading is off. An owner without area, or one that has left
    /// the map, keeps nothing.
    pub fn offload_target(&self, owner: CellId, x: f32, y: f32, margin: f32) -> Option<CellId> {
        if self.keep_rect(owner, margin).holds(x, y) {
            return None;
        }
        Some(self.cell_at(x, y)).filter(|&target| target != owner)
    }

    /// The rectangle inside which `owner` keeps its entities.
    pub(super) fn keep_rect(&self, owner: CellId, margin: f32) -> Rect {
        match self.node_of(owner) {
            Ok(at) if self.is_offloading(owner) => self.nodes[at].keep_rect(margin),
            Ok(_) => Rect::EVERYWHERE,
            Err(_) => Rect::NOWHERE,
        }
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The lower and upper child of a split's node.
    pub(super) fn children(&self, at: usize) -> [usize; 2] {
        [at + 1, self.nodes[at + 1].end]
    }

    /// Each cell and its node, by ascending id.
    pub(super) fn leaves(&self) -> &[(CellId, usize)] {
        &self.leaves
    }

    /// The cells under a node, each with its node.
    pub(super) fn leaves_under(&self, at: usize) -> impl Iterator<Item = (Leaf, &Node)> {
        self.nodes[at..self.nodes[at].end].iter().filter_map(|node| Some((node.leaf()?, node)))
    }

    /// The split just above a node, and which side of it the node is.
    pub(super) fn parent(&self, at: usize) -> Option<(usize, Side)> {
        let parent = (0..at).rfind(|&before| self.nodes[before].depth < self.nodes[at].depth)?;
        Some((parent, if at == parent + 1 { Side::Lower } else { Side::Upper }))
    }

    /// The cell's place in [`Self::cells`].
    pub(super) fn index(&self, cell: CellId) -> Option<usize> {
        self.leaves.binary_search_by_key(&cell, |&(cell, _)| cell).ok()
    }

    pub(super) fn known_index(&self, cell: CellId) -> Result<usize> {
        self.index(cell).ok_or(Error::Unknown { kind: "cell", id: cell.0.into() })
    }

    pub(super) fn node_of(&self, cell: CellId) -> Result<usize> {
        Ok(self.leaves[self.known_index(cell)?].1)
    }

    fn leaf(&self, cell: CellId) -> Option<Leaf> {
        self.nodes[self.leaves[self.index(cell)?].1].leaf()
    }

    /// Derives subtree ends, rectangles and the index of cells from the nodes' kinds. A split
    /// outside its rectangle is pulled onto the nearest edge.
    fn relink(&mut self) {
        for at in (0..self.nodes.len()).rev() {
            self.nodes[at].end = match self.nodes[at].kind {
                Kind::Leaf(_) => at + 1,
                Kind::Branch(_) => self.nodes[self.children(at)[1]].end,
            };
        }
        self.leaves.clear();
        (self.nodes[0].rect, self.nodes[0].depth) = (self.bounds, 0);
        for at in 0..self.nodes.len() {
            let Node { rect, depth, .. } = self.nodes[at];
            self.nodes[at].territory = rect.has_area().then(|| rect.opened_at(self.bounds));
            match &mut self.nodes[at].kind {
                Kind::Leaf(leaf) => self.leaves.push((leaf.id, at)),
                Kind::Branch(branch) => {
                    let (min, max) = rect.span(branch.axis);
                    branch.position = branch.position.max(min).min(max);
                    let halves = rect.cut(branch.axis, branch.position);
                    for (child, half) in self.children(at).into_iter().zip(halves) {
                        (self.nodes[child].rect, self.nodes[child].depth) = (half, depth + 1);
                    }
                }
            }
        }
        self.leaves.sort_unstable();
    }
}

fn checked_bounds(bounds: Rect) -> Result<Rect> {
    if bounds.checked()?.has_area() {
        return Ok(bounds);
    }
    Err(Error::invalid("the area of a space's bounds", 0.0, "more than 0"))
}
