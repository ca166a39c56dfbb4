//! What one tick did, in numbers.

use crate::priority::Composed;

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
    /// Witnesses whose views were cut to their nearest entities, by the cap on pairs.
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
    /// The packets' total size.
    pub bytes: u64,
    /// Leaves, enters and due updates that had to wait.
    pub deferred: usize,
    /// Witnesses with anything deferred.
    pub deferring_witnesses: usize,
    /// Earlier packets that were reported lost or timed out.
    pub lost_packets: usize,
    /// The sum, over the updates, of the ticks that each change waited; 1 if it went at once.
    pub total_wait_ticks: u64,
    /// The longest that any change, sent or not, has waited. It stops counting at 32,767.
    pub longest_wait_ticks: u32,
}

impl TickStats {
    #[inline]
    pub(crate) fn add_turn(&mut self, composed: &Composed, lost_packets: u32, is_capped: bool) {
        if let Some(header) = &composed.header {
            self.packets += 1;
            self.leaves += header.leaves as usize;
            self.enters += header.enters as usize;
            self.updates += header.updates as usize;
            self.bytes += u64::from(header.bytes);
        }
        self.capped_witnesses += usize::from(is_capped);
        self.deferred += composed.deferred;
        self.deferring_witnesses += usize::from(composed.deferred > 0);
        self.lost_packets += lost_packets as usize;
        self.total_wait_ticks += composed.total_wait;
        self.longest_wait_ticks = self.longest_wait_ticks.max(composed.longest_wait);
    }

    pub(crate) fn add_batch(&mut self, batch: &Self) {
        self.witnesses_visited += batch.witnesses_visited;
        self.capped_witnesses += batch.capped_witnesses;
        self.visible_pairs += batch.visible_pairs;
        self.packets += batch.packets;
        self.leaves += batch.leaves;
        self.enters += batch.enters;
        self.updates += batch.updates;
        self.bytes += batch.bytes;
        self.deferred += batch.deferred;
        self.deferring_witnesses += batch.deferring_witnesses;
        self.lost_packets += batch.lost_packets;
        self.total_wait_ticks += batch.total_wait_ticks;
        self.longest_wait_ticks = self.longest_wait_ticks.max(batch.longest_wait_ticks);
    }
}
