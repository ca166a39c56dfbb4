//! Learns which packets arrived, from replicon's mutation messages and their acknowledgements.
//!
//! Replicon resends a lost change only while its entity has a priority, and keeps its own record
//! private. So this reads the number of each message as it passes. A packet has arrived once all
//! the mutation messages of its tick have, since the rest travels reliably.

use std::collections::VecDeque;

/// A message is lost once it is this many ticks later than the slowest recent round trip.
const GRACE_TICKS: f32 = 2.0;
/// What each answer leaves of the slowest round trip so far.
const ROUND_TRIP_DECAY: f32 = 0.97;
/// A lost message is remembered until this age, to learn from a late answer that the link is slow.
const MAX_AGE_TICKS: u64 = 256;

/// One client's unanswered messages, oldest first.
#[derive(Debug)]
pub(crate) struct Flights {
    messages: VecDeque<Flight>,
    round_trip_ticks: f32,
}

#[derive(Debug)]
struct Flight {
    number: u16,
    packet: u64,
    sent_at: u64,
    is_lost: bool,
}

impl Default for Flights {
    fn default() -> Self {
        Self { messages: VecDeque::new(), round_trip_ticks: 8.0 }
    }
}

impl Flights {
    /// A mutation message starts with a byte of flags and its number.
    pub(crate) fn record(&mut self, message: &[u8], packet: u64, now: u64) {
        let number = u16::from_le_bytes([message[1], message[2]]);
        self.messages.push_back(Flight { number, packet, sent_at: now, is_lost: false });
    }

    pub(crate) fn is_awaiting(&self, newest_packet: u64) -> bool {
        self.messages.back().is_some_and(|flight| flight.packet == newest_packet)
    }

    /// Takes a client's list of numbers, and gives the packets that it completes.
    pub(crate) fn answer(&mut self, numbers: &[u8], now: u64) -> impl Iterator<Item = u64> {
        let numbers = numbers.as_chunks().0.iter().map(|&bytes| u16::from_le_bytes(bytes));
        numbers.filter_map(move |number| self.answer_one(number, now))
    }

    fn answer_one(&mut self, number: u16, now: u64) -> Option<u64> {
        let oldest = self.messages.front()?.number;
        let order = |number: u16| number.wrapping_sub(oldest);
        let at = self.messages.binary_search_by_key(&order(number), |it| order(it.number)).ok()?;
        let Flight { packet, sent_at, .. } = self.messages.remove(at)?;
        self.round_trip_ticks =
            (self.round_trip_ticks * ROUND_TRIP_DECAY).max((now - sent_at) as f32);
        let mut neighbours = self.messages.range(at.saturating_sub(1)..).take(2);
        neighbours.all(|flight| flight.packet != packet).then_some(packet)
    }

    /// Gives the packets that have become overdue.
    pub(crate) fn take_lost(&mut self, now: u64) -> impl Iterator<Item = u64> {
        while self.messages.pop_front_if(|it| now - it.sent_at > MAX_AGE_TICKS).is_some() {}
        let patience = self.round_trip_ticks + GRACE_TICKS;
        (self.messages.iter_mut())
            .take_while(move |flight| (now - flight.sent_at) as f32 > patience)
            .filter_map(|it| (!std::mem::replace(&mut it.is_lost, true)).then_some(it.packet))
    }
}
