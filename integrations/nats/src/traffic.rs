//! What a connection counts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A connection's totals since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Traffic {
    /// Messages sent.
    pub sent: u64,
    /// Their payloads' bytes.
    pub sent_bytes: u64,
    /// Messages received.
    pub received: u64,
    /// Their payloads' bytes.
    pub received_bytes: u64,
    /// Messages dropped at a full queue, or for want of a server.
    pub dropped: u64,
    /// Messages dropped as malformed, of another version or meant for another space.
    pub refused: u64,
    /// Times that the server was lost.
    pub disconnections: u64,
    /// JetStream reads and writes that failed.
    pub store_failures: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// [`Traffic`], as the threads share it.
#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub(crate) sent: Counter,
    pub(crate) sent_bytes: Counter,
    pub(crate) received: Counter,
    pub(crate) received_bytes: Counter,
    pub(crate) dropped: Counter,
    pub(crate) refused: Counter,
    pub(crate) disconnections: Counter,
    pub(crate) store_failures: Counter,
}

impl Counters {
    pub(crate) fn traffic(&self) -> Traffic {
        Traffic {
            sent: self.sent.get(),
            sent_bytes: self.sent_bytes.get(),
            received: self.received.get(),
            received_bytes: self.received_bytes.get(),
            dropped: self.dropped.get(),
            refused: self.refused.get(),
            disconnections: self.disconnections.get(),
            store_failures: self.store_failures.get(),
        }
    }
}
