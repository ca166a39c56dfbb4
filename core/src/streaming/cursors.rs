//! Finds the most urgent load that any anchor asks for.
//!
//! Chunks hold no priority, since a moving anchor would have to rewrite all of them. Instead each
//! anchor has a cursor into the [load order](super::order), with no queued chunk of its own before
//! it. The smallest cursor that points at a queued chunk is then the most urgent load, seen from
//! its nearest anchor. An anchor that changes chunk just rewinds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::chunks::{ChunkState, Chunks};
use super::order::{Band, LoadOrder, Step, Walk};
use super::pages::Slot;

const FINISHED: Step = Step::MAX;

#[derive(Debug, Default)]
pub(super) struct Cursors {
    pub(super) order: LoadOrder,
    steps: Vec<Step>,
    /// Every unfinished cursor and its anchor, among entries that `steps` shows to be out of date.
    heap: BinaryHeap<Reverse<(Step, u32)>>,
}

impl Cursors {
    pub(super) fn grow(&mut self, anchors: usize) {
        self.steps.resize(anchors, FINISHED);
        self.heap.reserve(2 * anchors - self.heap.len());
    }

    pub(super) fn rewind(&mut self, anchor: usize) {
        if self.steps[anchor] == 0 {
            return;
        }
        if self.heap.len() == 2 * self.steps.len() {
            self.heap.clear();
            let unfinished = self.steps.iter().copied().zip(0..).filter(|c| c.0 != FINISHED);
            self.heap.extend(unfinished.map(Reverse));
        }
        self.steps[anchor] = 0;
        self.heap.push(Reverse((0, anchor as u32)));
    }

    /// The most urgent queued chunk. `walk_of` gives nothing for an anchor that has no claims.
    pub(super) fn most_urgent(
        &mut self,
        chunks: &Chunks,
        walk_of: impl Fn(usize) -> Option<Walk>,
    ) -> Option<(Slot, Band)> {
        if chunks.count(ChunkState::Queued) == 0 {
            self.heap
                .drain()
                .for_each(|Reverse((_, anchor))| self.steps[anchor as usize] = FINISHED);
        }
        let queued = |chunk| chunks.find(chunk, |state| state == ChunkState::Queued);
        loop {
            let mut top = self.heap.peek_mut()?;
            let Reverse((step, anchor)) = *top;
            let cursor = &mut self.steps[anchor as usize];
            if *cursor != step {
                PeekMut::pop(top);
                continue;
            }
            match walk_of(anchor as usize).and_then(|walk| self.order.find(step, walk, queued)) {
                Some((found, slot)) if found == step => return Some((slot, self.order.band(step))),
                Some((found, _)) => (*cursor, *top) = (found, Reverse((found, anchor))),
                None => *cursor = FINISHED,
            }
        }
    }
}
