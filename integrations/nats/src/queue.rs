//! A cap on the bytes in a queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a message costs beside its payload, so that empty ones cannot pile up either.
const OVERHEAD_BYTES: usize = 128;

#[derive(Debug)]
pub(crate) struct Budget {
    free_bytes: Arc<AtomicUsize>,
}

/// Travels with a message, and frees its room when dropped.
#[derive(Debug)]
pub(crate) struct Ticket {
    free_bytes: Arc<AtomicUsize>,
    bytes: usize,
}

impl Budget {
    pub(crate) fn new(bytes: usize) -> Self {
        Self { free_bytes: Arc::new(bytes.into()) }
    }

    pub(crate) fn admit(&self, payload_bytes: usize) -> Option<Ticket> {
        let bytes = payload_bytes + OVERHEAD_BYTES;
        self.free_bytes.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).ok()?;
        Some(Ticket { free_bytes: self.free_bytes.clone(), bytes })
    }
}

impl Drop for Ticket {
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
        let mut tickets: Vec<_> = (0..100).map_while(|_| budget.admit(0)).collect();
        assert_eq!(tickets.len(), 10);
        tickets.truncate(8);
        assert!(budget.admit(OVERHEAD_BYTES + 1).is_none());
        assert!(budget.admit(OVERHEAD_BYTES).is_some());
    }
}
