//! A cap on the bytes in a queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::broker::Broker;
use crate::error::Error;

/// What a message costs beside its payload, so that empty ones cannot pile up either.
const OVERHEAD_BYTES: usize = 128;

#[derive(Debug)]
pub(super) struct Budget {
    free_bytes: Arc<AtomicUsize>,
    /// Whether the last message was dropped.
    is_full: AtomicBool,
}

/// Travels with a message, and frees its room when dropped.
#[derive(Debug)]
pub(super) struct Permit {
    free_bytes: Arc<AtomicUsize>,
    bytes: usize,
}

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        Self { free_bytes: Arc::new(bytes.into()), is_full: false.into() }
    }

    /// Counts a message that finds no room, and reports the first of a run of them.
    pub(super) fn admit(&self, subject: &str, bytes: usize, broker: &Broker) -> Option<Permit> {
        let permit = self.reserve(bytes);
        let was_full = self.is_full.swap(permit.is_none(), Relaxed);
        if permit.is_none() {
            broker.counters.dropped.add(1);
            if !was_full {
                let cause = format!("a queue of {} bytes is full", broker.settings.queue_bytes);
                broker.faults.report(Error::Dropped { subject: subject.into(), cause });
            }
        }
        permit
    }

    fn reserve(&self, payload_bytes: usize) -> Option<Permit> {
        let bytes = payload_bytes + OVERHEAD_BYTES;
        self.free_bytes.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).ok()?;
        Some(Permit { free_bytes: self.free_bytes.clone(), bytes })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.free_bytes.fetch_add(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_runs_out_and_comes_back() {
        let budget = Budget::new(10 * OVERHEAD_BYTES);
        let mut permits: Vec<_> = (0..100).map_while(|_| budget.reserve(0)).collect();
        assert_eq!(permits.len(), 10);
        permits.truncate(8);
        assert!(budget.reserve(OVERHEAD_BYTES + 1).is_none());
        assert!(budget.reserve(OVERHEAD_BYTES).is_some());
    }
}
