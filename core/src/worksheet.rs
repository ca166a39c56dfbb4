//! What visibility hands to priority during one witness's turn.

use worldcell_kernels::{Candidates, Disc, Marks, Record, Swept};

use crate::entities::Identity;
use crate::pairs::Pairs;
use crate::seating::Seat;

/// An entity that has gone from a view, and whose client has yet to hear of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leave {
    pub(crate) identity: Identity,
    /// Its parent's key, if `depth` is not 0.
    pub(crate) parent_key: u64,
    /// The number of its ancestors. Deeper leaves go first, so that no child outstays its parent.
    pub(crate) depth: u8,
}

impl Leave {
    pub(crate) fn of(identity: Identity) -> Self {
        Self { identity, parent_key: 0, depth: 0 }
    }

    pub(crate) fn is_child_of(&self, other: &Self) -> bool {
        self.depth > 0 && self.parent_key == other.identity.key
    }
}

/// A thread's scratch space, which serves one witness after another.
#[derive(Debug, Default)]
pub(crate) struct Worksheet {
    /// Where the witness is.
    pub(crate) centre: Disc,
    /// The world has had parents, so the order of leaves may matter.
    pub(crate) has_families: bool,
    /// Each pair's distance and traits, in the order of the pairs.
    pub(crate) swept: Swept,
    /// Each pair's index, by its entity's place in the grid.
    pub(crate) marks: Marks,
    /// Entities that should be in view and are not, keyed by the order they should enter in.
    pub(crate) candidates: Candidates,
    pub(crate) leaves: Vec<Leave>,
    /// Pairs that must not be updated yet, because their client lacks their parent.
    pub(crate) held: Vec<u32>,
}

impl Worksheet {
    /// Makes room for a view of this many pairs.
    pub(crate) fn reserve(&mut self, pairs: usize) {
        self.swept.distances_squared.reserve(pairs);
        self.swept.traits.reserve(pairs);
        self.swept.review.reserve(pairs);
        self.candidates.seats.reserve(pairs);
        self.candidates.keys.reserve(pairs);
        self.leaves.clear();
        self.leaves.reserve(pairs);
    }

    /// The index of an entity's pair. Marks at or above `pairs.len()` are not pairs.
    #[inline]
    pub(crate) fn locate(&self, records: &[Record], pairs: &Pairs, seat: Seat) -> Option<usize> {
        self.marks.get(records[seat.index()].place()).filter(|&index| index < pairs.len())
    }

    /// Keeps the candidates that pass a test of their index, seat and key.
    pub(crate) fn retain_candidates(&mut self, mut keep: impl FnMut(usize, Seat, i32) -> bool) {
        let Candidates { seats, keys } = &mut self.candidates;
        let mut kept = 0;
        for index in 0..seats.len() {
            let (seat, key) = (seats[index], keys[index]);
            (seats[kept], keys[kept]) = (seat, key);
            kept += usize::from(keep(index, Seat(seat), key));
        }
        self.candidates.truncate(kept);
    }

    /// Removes a pair, and keeps the sheet in step with the one that takes its index.
    #[inline]
    pub(crate) fn remove(&mut self, records: &[Record], pairs: &mut Pairs, index: usize) {
        let last = pairs.len() - 1;
        self.marks.set(records[pairs.get(last).word.seat().index()].place(), index);
        self.marks.remove(records[pairs.get(index).word.seat().index()].place());
        self.swept.distances_squared[index] = self.swept.distances_squared[last];
        // The kernels run over vacant lanes too, and leave them be only at this distance.
        self.swept.distances_squared[last] = f32::NAN;
        self.swept.traits[index] = self.swept.traits[last];
        pairs.swap_remove(index);
    }
}
