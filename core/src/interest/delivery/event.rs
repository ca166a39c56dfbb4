//! A one-off thing that happens at a place, and its way to one witness.

use std::sync::Arc;

/// An event as the world has taken it in. [`GameEvent`](crate::GameEvent) describes the fields.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EmittedEvent {
    pub(crate) serial: u64,
    pub(crate) at: [f32; 3],
    /// The key of the entity that it happened to.
    pub(crate) entity: Option<u64>,
    pub(crate) radius: f32,
    pub(crate) layers: u32,
    pub(crate) bytes: u32,
    pub(crate) id: u64,
    pub(crate) is_reliable: bool,
    pub(crate) lifetime_ticks: u32,
    pub(crate) payload: Box<[u8]>,
}

/// An event that one witness is owed.
#[derive(Clone, Debug)]
pub(crate) struct PendingEvent {
    pub(crate) event: Arc<EmittedEvent>,
    /// The first tick in which it is no longer sent.
    pub(crate) expires_at: u64,
    /// The first tick in which it is sent, or sent again.
    pub(crate) due_at: u64,
    /// The last packet that carried it. Bit `n` of `packets` is the one `n` before that.
    pub(crate) last_packet: u64,
    pub(crate) packets: u64,
}

impl PendingEvent {
    pub(crate) fn new(event: Arc<EmittedEvent>, tick: u64) -> Self {
        let expires_at = tick + u64::from(event.lifetime_ticks);
        Self { event, expires_at, due_at: 0, last_packet: 0, packets: 0 }
    }

    pub(crate) fn is_in(&self, packet: u64) -> bool {
        let age = self.last_packet.wrapping_sub(packet);
        age < 64 && self.packets >> age & 1 == 1
    }

    pub(crate) fn put_in(&mut self, packet: u64) {
        let age = u32::try_from(packet.wrapping_sub(self.last_packet)).unwrap_or(u32::MAX);
        (self.last_packet, self.packets) = (packet, self.packets.unbounded_shl(age) | 1);
    }
}
