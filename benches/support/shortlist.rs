//! A binary heap that keeps only the best packet's worth of what it is offered.

use std::collections::BinaryHeap;
use std::mem;

#[derive(Default)]
pub struct Shortlist {
    /// Worst on top. Each item is packed as rank (32 bits), index (24) and bytes (8), so that one
    /// integer comparison orders two; the bits of a float that is not negative sort as it does.
    heap: BinaryHeap<u64>,
    room: u32,
    bytes: u32,
    /// The best item dropped so far. Nothing worse can be sent.
    cutoff: u64,
}

impl Shortlist {
    pub fn begin(&mut self, room: u32) {
        self.heap.clear();
        (self.room, self.bytes, self.cutoff) = (room, 0, u64::MAX);
    }

    #[inline]
    pub fn offer(&mut self, rank: f32, index: u32, bytes: u8) {
        let item = u64::from(rank.to_bits()) << 32 | u64::from(index) << 8 | u64::from(bytes);
        if item < self.cutoff {
            self.heap.push(item);
            self.bytes += u32::from(bytes);
            while self.bytes > self.room {
                self.cutoff = self.heap.pop().expect("bytes come from items");
                self.bytes -= bytes_of(self.cutoff);
            }
        }
    }

    /// The room that everything offered would take, or all of it if that is too little.
    pub fn bytes(&self) -> u32 {
        if self.cutoff == u64::MAX { self.bytes } else { self.room }
    }

    /// Sends rank and index, best first, while they fit. Returns the room left and the first rank
    /// that did not fit.
    pub fn take(&mut self, mut room: u32, mut send: impl FnMut(f32, u32)) -> (u32, Option<f32>) {
        let mut items = mem::take(&mut self.heap).into_vec();
        items.sort_unstable();
        for item in items.drain(..) {
            if bytes_of(item) > room {
                self.cutoff = item;
                break;
            }
            room -= bytes_of(item);
            send(rank_of(item), item as u32 >> 8);
        }
        self.heap = items.into();
        (room, (self.cutoff != u64::MAX).then(|| rank_of(self.cutoff)))
    }
}

fn rank_of(item: u64) -> f32 {
    f32::from_bits((item >> 32) as u32)
}

fn bytes_of(item: u64) -> u32 {
    u32::from(item as u8)
}
