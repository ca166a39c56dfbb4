//! What the controller remembers between rounds about reshaping.

use super::map::Kind;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ReshapeState {
    pub(super) schedule: Schedule,
    /// The nodes of the latest subtree to be proposed, in preorder.
    pub(super) subtree: Vec<Kind>,
}

/// A search for a better shape costs several ordinary rounds, so subtrees take turns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Schedule {
    /// The node whose turn is next.
    pub(super) next_node: usize,
    /// The rounds until then.
    pub(super) wait_rounds: u32,
    /// Whether the last round moved much of some subtree's load.
    pub(super) was_moving: bool,
    /// A proposal that waits for patience or for chunks. It keeps its shape and its cells, so that
    /// what they preload stays useful.
    pub(super) pending: Option<Pending>,
    /// The reshape of the last round, to check whether its saving has held.
    pub(super) last: Option<Made>,
    /// The ghosts that a reshape must save, after one whose saving did not hold. It fades.
    pub(super) least_saving: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Made {
    /// The node that it replaced.
    pub(super) at: usize,
    pub(super) ghosts_before: u64,
    pub(super) ghosts_after: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pending {
    /// The node that it would replace.
    pub(super) at: usize,
    /// The rounds in a row in which it has been worth it.
    pub(super) rounds: u32,
}

impl ReshapeState {
    /// As `clone_from`, but takes the other's capacity too, so that a later proposal fits.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.schedule = other.schedule;
        self.subtree.clear();
        self.subtree.reserve_exact(other.subtree.capacity());
        self.subtree.extend_from_slice(&other.subtree);
    }
}
