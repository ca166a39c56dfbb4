//! The queues that chunks wait in.
//!
//! A chunk is in at most one queue of a set, so the queues are doubly linked lists through shared
//! columns: joining and leaving cost O(1) and allocate nothing. All chunks in a timed queue wait
//! equally long, so the first in is the first to expire, and no heap is needed.

use std::time::Duration;

use super::pages::Slot;

/// The back-off doubles until it has had this many lengths.
pub(super) const BACK_OFF_LEVELS: u8 = 8;

/// Names one of the queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct QueueId(u8);

impl QueueId {
    const NONE: Self = Self(u8::MAX);
    /// Queued chunks that a region holds.
    pub(super) const HELD: Self = Self(0);
    /// Failed loads whose back-off is over.
    pub(super) const RETRY: Self = Self(1);
    /// Loaded chunks to save or unload at the next chance.
    pub(super) const DUE: Self = Self(2);
    /// Timed: requests that await an answer.
    pub(super) const IN_FLIGHT: Self = Self(3);
    /// Timed: loaded chunks that wait out the unload delay, or the time until an autosave.
    pub(super) const IDLE: Self = Self(4);
    const COUNT: usize = Self::back_off(BACK_OFF_LEVELS).0 as usize;

    /// Timed: chunks whose last request failed.
    pub(super) const fn back_off(level: u8) -> Self {
        Self(5 + level)
    }

    /// The queues in which a dirty chunk waits for a save.
    pub(super) fn before_save() -> impl Iterator<Item = Self> {
        (0..BACK_OFF_LEVELS).map(Self::back_off).chain([Self::DUE, Self::IDLE])
    }
}

const END: u32 = u32::MAX;

#[derive(Debug)]
pub(super) struct Queues {
    heads: [u32; QueueId::COUNT],
    tails: [u32; QueueId::COUNT],
    lengths: [usize; QueueId::COUNT],
    queue: Vec<QueueId>,
    previous: Vec<u32>,
    next: Vec<u32>,
    /// `None` until the next `stamp`: between ticks the time is not known.
    since: Vec<Option<Duration>>,
}

impl Queues {
    pub(super) fn new() -> Self {
        Self {
            heads: [END; QueueId::COUNT],
            tails: [END; QueueId::COUNT],
            lengths: [0; QueueId::COUNT],
            queue: Vec::new(),
            previous: Vec::new(),
            next: Vec::new(),
            since: Vec::new(),
        }
    }

    pub(super) fn grow(&mut self, slots: usize) {
        self.queue.resize(slots, QueueId::NONE);
        self.previous.resize(slots, END);
        self.next.resize(slots, END);
        self.since.resize(slots, None);
    }

    pub(super) fn front(&self, queue: QueueId) -> Option<Slot> {
        let head = self.heads[usize::from(queue.0)];
        (head != END).then_some(head as Slot)
    }

    /// The chunk after this one in its queue.
    pub(super) fn behind(&self, slot: Slot) -> Option<Slot> {
        (self.next[slot] != END).then_some(self.next[slot] as Slot)
    }

    pub(super) fn len(&self, queue: QueueId) -> usize {
        self.lengths[usize::from(queue.0)]
    }

    /// The front of a timed queue, if it has waited long enough.
    pub(super) fn expired(&self, queue: QueueId, wait: Duration, now: Duration) -> Option<Slot> {
        self.front(queue).filter(|&slot| self.since[slot].is_some_and(|since| now - since >= wait))
    }

    /// Moves a chunk to the back of a queue, out of any other.
    pub(super) fn push_back(&mut self, queue: QueueId, slot: Slot) {
        self.remove(slot);
        self.link(queue, self.tails[usize::from(queue.0)], slot, END);
    }

    /// Moves a chunk to the front of an untimed queue, out of any other.
    pub(super) fn push_front(&mut self, queue: QueueId, slot: Slot) {
        self.remove(slot);
        self.link(queue, END, slot, self.heads[usize::from(queue.0)]);
    }

    fn link(&mut self, queue: QueueId, previous: u32, slot: Slot, next: u32) {
        self.lengths[usize::from(queue.0)] += 1;
        self.queue[slot] = queue;
        self.since[slot] = None;
        self.join(queue, previous, slot as u32);
        self.join(queue, slot as u32, next);
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: Slot) {
        let queue = std::mem::replace(&mut self.queue[slot], QueueId::NONE);
        if queue != QueueId::NONE {
            self.lengths[usize::from(queue.0)] -= 1;
            self.join(queue, self.previous[slot], self.next[slot]);
        }
    }

    fn join(&mut self, queue: QueueId, first: u32, second: u32) {
        match first {
            END => self.heads[usize::from(queue.0)] = second,
            _ => self.next[first as usize] = second,
        }
        match second {
            END => self.tails[usize::from(queue.0)] = first,
            _ => self.previous[second as usize] = first,
        }
    }

    /// Moves each chunk that has waited long enough in a timed queue to the queue that `next` gives.
    pub(super) fn advance(
        &mut self,
        queue: QueueId,
        wait: Duration,
        now: Duration,
        next: impl Fn(Slot) -> QueueId,
    ) {
        while let Some(slot) = self.expired(queue, wait, now) {
            self.push_back(next(slot), slot);
        }
    }

    /// Starts the wait of each chunk that has joined a timed queue since the last call.
    pub(super) fn stamp(&mut self, now: Duration) {
        for &tail in &self.tails[usize::from(QueueId::IN_FLIGHT.0)..] {
            let mut slot = tail;
            while slot != END && self.since[slot as usize].is_none() {
                self.since[slot as usize] = Some(now);
                slot = self.previous[slot as usize];
            }
        }
    }
}
