//! A bounded lock-free queue. This is the only user of crossbeam.

use crossbeam::queue::ArrayQueue;

/// Any number of threads may push and pop at once.
#[derive(Debug)]
pub(crate) struct Queue<T>(ArrayQueue<T>);

impl<T> Queue<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self(ArrayQueue::new(capacity.max(1)))
    }

    /// Gives the item back if the queue is full.
    #[inline]
    pub(crate) fn push(&self, item: T) -> Result<(), T> {
        self.0.push(item)
    }

    /// Drops the item if the queue is full.
    #[inline]
    pub(crate) fn offer(&self, item: T) {
        drop(self.0.push(item));
    }

    #[inline]
    pub(crate) fn pop(&self) -> Option<T> {
        self.0.pop()
    }

    /// Takes an item, or makes one if there is none, and puts it at the back after use.
    pub(crate) fn lend(&self, work: impl FnOnce(&mut T))
    where
        T: Default,
    {
        let mut item = self.pop().unwrap_or_default();
        work(&mut item);
        self.offer(item);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// Keeps the items, in a queue of at least this capacity.
    pub(crate) fn reserve(&mut self, capacity: usize) {
        if capacity > self.capacity() {
            let smaller = std::mem::replace(self, Self::new(capacity.next_power_of_two()));
            smaller.0.into_iter().for_each(|item| self.offer(item));
        }
    }
}
