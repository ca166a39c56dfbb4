//! Spare pieces of memory that all witnesses share, so that views swell and ebb without allocating.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::base::queue::Queue;

/// A tick takes from it, and allocates only if it runs dry.
#[derive(Debug)]
pub(crate) struct Pool<T> {
    spare: Queue<Box<T>>,
    /// Those in use and those in the pool.
    total: AtomicUsize,
    /// It never trims the total below this.
    reserved: usize,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { spare: Queue::new(1), total: AtomicUsize::new(0), reserved: 0 }
    }
}

impl<T: Default> Pool<T> {
    /// One that is new, or as it was given back.
    pub(crate) fn take(&self) -> Box<T> {
        self.spare.pop().unwrap_or_else(|| self.allocate())
    }

    fn allocate(&self) -> Box<T> {
        self.total.fetch_add(1, Relaxed);
        Box::default()
    }

    pub(crate) fn give(&self, item: Box<T>) {
        if self.spare.push(item).is_err() {
            self.total.fetch_sub(1, Relaxed);
        }
    }

    /// Makes sure that at least this many exist from now on.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.reserved = count;
        self.fill(count);
    }

    fn fill(&mut self, count: usize) {
        self.spare.reserve(count);
        while self.total.load(Relaxed) < count {
            self.give(self.allocate());
        }
    }

    /// Refills it when it is nearly dry, and slowly frees what is far more than is used.
    pub(crate) fn restock(&mut self) {
        let (total, spare) = (self.total.load(Relaxed), self.spare.len());
        let in_use = total - spare;
        // Chance swings grow as the square root of the number.
        let swing = in_use / 128 + 2 * in_use.isqrt();
        if spare < swing {
            self.fill(in_use + 3 * swing + 16);
        } else if spare > in_use + 256 {
            for _ in 0..(spare / 16).min(total - self.reserved) {
                self.total.fetch_sub(usize::from(self.spare.pop().is_some()), Relaxed);
            }
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.total.load(Relaxed) * size_of::<T>()
    }
}
