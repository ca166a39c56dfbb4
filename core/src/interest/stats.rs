//! What one tick did, in numbers.

/// Counts for one tick, over all witnesses. They are the same on any number of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TickStats {
    /// Commands taken from the inbox.
    pub commands: usize,
    /// Entities, ghosts included.
    pub entities: usize,
    /// Witnesses.
    pub witnesses: usize,
    /// Witnesses that had a turn. The rest had nothing to send and nothing changing near them.
    pub witnesses_visited: usize,
    /// Witnesses whose views were cut, by the cap on pairs or by their own cap.
    pub capped_witnesses: usize,
    /// Pairs whose enter has been sent and whose entity is still in view.
    pub visible_pairs: usize,
    /// Packets.
    pub packets: usize,
    /// Leaves in the packets.
    pub leaves: usize,
    /// Enters in the packets.
    pub enters: usize,
    /// Updates in the packets.
    pub updates: usize,
    /// Events in the packets, repeats included.
    pub events: usize,
    /// Events whose time ran out before a witness was sent them or, if reliable, acknowledged them.
    pub expired_events: usize,
    /// The packets' total size.
    pub bytes: u64,
    /// Leaves, enters, due updates and events that had to wait.
    pub deferred: usize,
    /// The enters among them.
    pub waiting_enters: usize,
    /// Witnesses with anything deferred.
    pub deferring_witnesses: usize,
    /// Earlier packets that were reported lost or timed out.
    pub lost_packets: usize,
    /// The sum, over the updates, of the ticks that each change waited; 1 if it went at once.
    pub total_wait_ticks: u64,
    /// The longest that any change or enter, sent or not, has waited. It stops counting at 32,767.
    pub longest_wait_ticks: u32,
}

impl TickStats {
    pub(crate) fn add_batch(&mut self, batch: &Self) {
        self.witnesses_visited += batch.witnesses_visited;
        self.capped_witnesses += batch.capped_witnesses;
        self.visible_pairs += batch.visible_pairs;
        self.packets += batch.packets;
        self.leaves += batch.leaves;
        self.enters += batch.enters;
        self.updates += batch.updates;
        self.events += batch.events;
        self.expired_events += batch.expired_events;
        self.waiting_enters += batch.waiting_enters;
        self.bytes += batch.bytes;
        self.deferred += batch.deferred;
        self.deferring_witnesses += batch.deferring_witnesses;
        self.lost_packets += batch.lost_packets;
        self.total_wait_ticks += batch.total_wait_ticks;
        self.longest_wait_ticks = self.longest_wait_ticks.max(batch.longest_wait_ticks);
    }
}
