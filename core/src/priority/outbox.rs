//! Packets as they are stored: a header each, over lists that a batch of witnesses shares.

use worldcell_kernels::{Buffer, prefetch_slice};

use crate::pairs::Word;
use crate::worksheet::Leave;

/// An enter or an update, with what it takes to undo it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent {
    /// The pair's word when it was chosen.
    pub(crate) word: Word,
    /// How far sending moved the pair's anchor.
    pub(crate) step: i32,
    /// How long the change had waited.
    pub(crate) wait: i16,
    /// Ticks since the state that the client holds. It saturates, and is 0 in an enter.
    pub(super) baseline_age: i16,
}

impl Sent {
    /// The tick whose state an update can be a delta from, given the tick that it is sent in.
    #[inline]
    pub(crate) fn baseline(&self, tick: u64) -> Option<u64> {
        let is_known = (1..i16::MAX).contains(&self.baseline_age) && self.word.has_baseline();
        is_known.then(|| tick.saturating_sub(self.baseline_age as u64))
    }
}

/// Where one packet's items are. Its enters come directly before its updates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) number: u64,
    pub(crate) bytes: u32,
    /// The witness's clock before this packet.
    pub(crate) clock: i32,
    pub(crate) first_leave: usize,
    pub(crate) first_item: usize,
    pub(crate) leaves: u32,
    pub(crate) enters: u32,
    pub(crate) updates: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outbox {
    pub(crate) leaves: Vec<Leave>,
    pub(crate) items: Buffer<Sent>,
}

/// One packet's items.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contents<'a> {
    pub(crate) leaves: &'a [Leave],
    pub(crate) enters: &'a [Sent],
    pub(crate) updates: &'a [Sent],
}

impl Outbox {
    pub(crate) fn clear(&mut self) {
        self.leaves.clear();
        self.items.clear();
    }

    /// Asks for the memory that a packet of the usual size will be written to.
    #[inline]
    pub(crate) fn prefetch(&mut self) {
        prefetch_slice(self.items.spare(28));
    }

    #[inline]
    pub(crate) fn contents(&self, header: &Header) -> Contents<'_> {
        let (enters, rest) = self.items[header.first_item..].split_at(header.enters as usize);
        let leaves = &self.leaves[header.first_leave..][..header.leaves as usize];
        Contents { leaves, enters, updates: &rest[..header.updates as usize] }
    }
}

impl Contents<'_> {
    pub(crate) fn len(&self) -> usize {
        self.leaves.len() + self.enters.len() + self.updates.len()
    }

    /// The first `count` items, and the rest.
    pub(crate) fn split_at(self, count: usize) -> (Self, Self) {
        let leaves = self.leaves.split_at(count.min(self.leaves.len()));
        let enters = self.enters.split_at((count - leaves.0.len()).min(self.enters.len()));
        let updates = self.updates.split_at(count - leaves.0.len() - enters.0.len());
        (
            Self { leaves: leaves.0, enters: enters.0, updates: updates.0 },
            Self { leaves: leaves.1, enters: enters.1, updates: updates.1 },
        )
    }
}
