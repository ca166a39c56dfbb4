//! The map as bytes.

use serde::{Deserialize, Serialize};

use super::{Branch, Kind, Leaf, Map, Node, SplitId, checked_bounds};
use crate::base::check;
use crate::base::error::Result;
use crate::base::format::Format;
use crate::base::geometry::{Axis, Rect};
use crate::base::ids::{CellId, SpaceId};
use crate::base::limits::{MAX_CELLS, MAX_SPLIT_DEPTH};

const FORMAT: Format = Format { name: "partition map", mark: *b"WCPM", version: 2 };

/// A cell takes at most 8 bytes and a split 12, and the rest is room for extensions. Longer input
/// is refused before it is parsed.
const MAX_BYTES: usize = 64 + 20 * MAX_CELLS + (1 << 20);

/// The record of version 1. It and its nodes never change: a new field is an extension.
#[derive(Serialize, Deserialize)]
struct StoredMap {
    space: u32,
    bounds: [f32; 4],
    version: u64,
    next_cell: u32,
    next_split: u32,
    preorder: Vec<StoredNode>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum StoredNode {
    Cell { id: u32, retiring: bool, offloading: bool },
    Split { id: u32, on_y: bool, position: f32, pinned: bool },
}

impl Map {
    /// The map in a versioned, checksummed format.
    pub fn to_bytes(&self) -> Vec<u8> {
        let stored = StoredMap {
            space: self.space.0,
            bounds: self.bounds.edges(),
            version: self.version,
            next_cell: self.next_cell,
            next_split: self.next_split,
            preorder: self.nodes.iter().map(|node| node.kind.into()).collect(),
        };
        let mut bytes = Vec::new();
        FORMAT.encode(&stored, &mut bytes);
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote.
    ///
    /// # Errors
    ///
    /// The bytes are truncated, corrupt or of a newer version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        check::count("bytes of partition map", bytes.len(), MAX_BYTES)?;
        let stored: StoredMap = FORMAT.decode(bytes)?;
        let bounds = checked_bounds(Rect::from_edges(stored.bounds))
            .map_err(|error| FORMAT.corrupt(error))?;
        check_shape(&stored.preorder).map_err(|fault| FORMAT.corrupt(fault))?;
        let mut map = Self {
            space: SpaceId(stored.space),
            bounds,
            version: stored.version,
            next_cell: stored.next_cell,
            next_split: stored.next_split,
            nodes: stored.preorder.iter().map(|&node| Node::new(node.into())).collect(),
            leaves: Vec::new(),
        };
        map.relink();
        map.check_against(&stored).map_err(|fault| FORMAT.corrupt(fault))?;
        Ok(map)
    }

    fn check_against(&self, stored: &StoredMap) -> Result<(), &'static str> {
        // Relinking has moved any split that lay outside its rectangle, or was NaN.
        if self.nodes.iter().zip(&stored.preorder).any(|(node, &was)| node.kind != was.into()) {
            return Err("a split lies outside its parent");
        }
        if !are_distinct_below(self.cells().map(|cell| cell.0), self.next_cell) {
            return Err("a cell's id is repeated or was never handed out");
        }
        if !are_distinct_below(self.splits().map(|split| split.id.0), self.next_split) {
            return Err("a split's id is repeated or was never handed out");
        }
        if !(1..u64::MAX / 2).contains(&self.version) {
            return Err("its count of changes is impossible");
        }
        Ok(())
    }
}

/// Checks that the nodes make exactly one tree, within the limits.
fn check_shape(preorder: &[StoredNode]) -> Result<(), &'static str> {
    if preorder.len() >= 2 * MAX_CELLS {
        return Err("it has too many cells");
    }
    let mut awaited_depths = vec![0];
    for node in preorder {
        let depth = awaited_depths.pop().ok_or("nodes follow the end of its tree")?;
        if depth > MAX_SPLIT_DEPTH {
            return Err("its tree is too deep");
        }
        if matches!(node, StoredNode::Split { .. }) {
            awaited_depths.extend([depth + 1; 2]);
        }
    }
    if awaited_depths.is_empty() { Ok(()) } else { Err("its tree is incomplete") }
}

fn are_distinct_below(ids: impl Iterator<Item = u32>, limit: u32) -> bool {
    let mut ids: Vec<u32> = ids.collect();
    ids.sort_unstable();
    ids.push(limit);
    ids.is_sorted_by(|a, b| a < b)
}

impl From<Kind> for StoredNode {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Leaf(Leaf { id, retiring, offloading }) => {
                Self::Cell { id: id.0, retiring, offloading }
            }
            Kind::Branch(Branch { id, axis, position, pinned }) => {
                Self::Split { id: id.0, on_y: axis == Axis::Y, position, pinned }
            }
        }
    }
}

impl From<StoredNode> for Kind {
    fn from(node: StoredNode) -> Self {
        match node {
            StoredNode::Cell { id, retiring, offloading } => {
                Self::Leaf(Leaf { id: CellId(id), retiring, offloading })
            }
            StoredNode::Split { id, on_y, position, pinned } => {
                let axis = if on_y { Axis::Y } else { Axis::X };
                Self::Branch(Branch { id: SplitId(id), axis, position, pinned })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cell(id: u32) -> StoredNode {
        StoredNode::Cell { id, retiring: false, offloading: true }
    }

    fn split(id: u32, position: f32) -> StoredNode {
        StoredNode::Split { id, on_y: false, position, pinned: false }
    }

    fn read(preorder: Vec<StoredNode>) -> Result<Map> {
        let bounds = [0.0, 0.0, 9.0, 9.0];
        let stored =
            StoredMap { space: 0, bounds, version: 1, next_cell: 99, next_split: 99, preorder };
        let mut bytes = Vec::new();
        FORMAT.encode(&stored, &mut bytes);
        Map::from_bytes(&bytes)
    }

    #[test]
    fn impossible_trees_with_a_right_checksum_are_refused() {
        assert!(read(vec![split(0, 5.0), cell(0), cell(1)]).is_ok());
        let chain = (0..70).flat_map(|id| [split(id, 5.0), cell(id)]).chain([cell(70)]);
        for (preorder, fault) in [
            (vec![], "incomplete"),
            (vec![split(0, 5.0), cell(0)], "incomplete"),
            (vec![cell(0), cell(1)], "follow the end"),
            (vec![split(0, 10.0), cell(0), cell(1)], "outside its parent"),
            (vec![split(0, f32::NAN), split(1, 1.0), cell(0), cell(1), cell(2)], "outside"),
            (vec![split(0, 5.0), cell(1), cell(1)], "cell's id"),
            (vec![cell(99)], "cell's id"),
            (vec![split(0, 5.0), cell(0), split(0, 6.0), cell(1), cell(2)], "split's id"),
            (chain.collect(), "too deep"),
            (vec![cell(0); 2 * MAX_CELLS], "too many"),
        ] {
            let message = read(preorder).unwrap_err().to_string();
            assert!(message.contains(fault), "{message}");
        }
    }
}
