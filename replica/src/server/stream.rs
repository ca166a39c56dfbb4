//! One client's datagrams: their session and numbers, and those that await an answer.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure};
use crate::wire::{Acknowledgement, Address, Context, Header, Session, WINDOW, checksum_after};

/// A client whose answers have been of no use for this long has lost its state. One that says so
/// itself is given a quarter of it, for answers that were overtaken.
const PATIENCE_TICKS: u64 = 32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Flight {
    /// As the datagram ended.
    pub(super) context: Context,
    /// The world's packet in it.
    pub(super) packet: Option<u64>,
    /// How many of the connection's sent states and parts are its.
    pub(super) states: u32,
    pub(super) parts: u32,
    /// 0 if another cell wrote it, so that it says nothing of the fields here.
    #[serde(skip)]
    pub(super) round: u64,
    pub(super) arrived: bool,
}

/// What an acknowledgement calls for.
pub(super) enum Verdict {
    Nothing,
    /// These flights have their answers now.
    Answered(std::ops::Range<usize>),
    /// A session after this one must start.
    Restart(Session),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Stream {
    pub(super) session: Session,
    /// The client's, from its first answer on.
    tag: Option<u8>,
    /// The newest datagram whose answer has been acted on, and the context that it ended in.
    pub(super) base: u32,
    pub(super) base_context: Context,
    /// Those after the base.
    pub(super) flights: VecDeque<Flight>,
    /// How many of them are answered.
    answered: usize,
    /// Of the answered datagrams that arrived.
    checksum: u16,
    /// What makes the world's tick the client's. It changes only in a handoff.
    pub(super) tick_offset: i64,
    /// The last tick in which the client was sent anything.
    pub(super) last_sent_tick: u64,
    #[serde(skip)]
    useless_since: Option<u64>,
}

impl Stream {
    pub(super) fn new(generation: u32, world_tick: u64) -> Self {
        let start_tick = world_tick.saturating_sub(1);
        Self {
            session: Session { generation, start_tick },
            tag: None,
            base: 0,
            base_context: Context::new(start_tick),
            flights: VecDeque::new(),
            answered: 0,
            checksum: 0,
            tick_offset: 0,
            last_sent_tick: 0,
            useless_since: None,
        }
    }

    pub(super) fn next_number(&self) -> u32 {
        self.base + self.flights.len() as u32 + 1
    }

    /// The client's tick for a datagram that is written now.
    pub(super) fn tick(&self, world_tick: u64) -> u64 {
        let newest = self.flights.back().map_or(&self.base_context, |flight| &flight.context);
        world_tick.saturating_add_signed(self.tick_offset).max(newest.tick + 1)
    }

    /// The header of the datagram that is `lead` after the base.
    pub(super) fn header(&self, fingerprint: u32, lead: u32, tick: u64, coarseness: u32) -> Header {
        let address = match self.tag {
            Some(tag) => Address::Running { tag, number: self.base + lead },
            None => Address::Opening { fingerprint, session: self.session },
        };
        Header {
            address,
            lead,
            idle_ticks: tick - self.base_context.tick - u64::from(lead),
            coarseness,
        }
    }

    pub(super) fn is_opening(&self) -> bool {
        self.tag.is_none()
    }

    /// Whether the client must be made to answer: only a later datagram shows that one was lost.
    pub(super) fn awaits_answer(&self) -> bool {
        let matters = |flight: &Flight| flight.packet.is_some() || flight.states + flight.parts > 0;
        self.is_opening()
            || self.flights.len() + 1 >= WINDOW as usize
            || self.flights.iter().any(matters)
    }

    pub(super) fn receive(&mut self, answer: &Acknowledgement, world_tick: u64) -> Result<Verdict> {
        let known = self.base + self.answered as u32;
        let is_ours = answer.newest > 0 && answer.session == self.session;
        if answer.newest > 0 && answer.session > self.session
            || is_ours && answer.newest >= self.next_number()
        {
            ensure(answer.session.generation < u32::MAX / 2, "the generation is too great")?;
            return Ok(Verdict::Restart(answer.session));
        }
        if !is_ours || answer.newest < known || self.tag.is_some_and(|tag| tag != answer.tag) {
            if self.is_opening() {
                return Ok(Verdict::Nothing);
            }
            let waited = world_tick - *self.useless_since.get_or_insert(world_tick);
            let is_lost = waited >= PATIENCE_TICKS / if answer.newest == 0 { 4 } else { 1 };
            return Ok(if is_lost { Verdict::Restart(self.session) } else { Verdict::Nothing });
        }
        let has_arrived = |number: &u32| answer.applied >> (answer.newest - number) & 1 == 1;
        let arrivals = (known + 1..=answer.newest).filter(has_arrived);
        if answer.base > known || arrivals.fold(self.checksum, checksum_after) != answer.checksum {
            return Ok(Verdict::Restart(self.session));
        }
        (self.tag, self.checksum, self.useless_since) = (Some(answer.tag), answer.checksum, None);
        let answered = self.answered..(answer.newest - self.base) as usize;
        for (flight, back) in self.flights.range_mut(answered.clone()).rev().zip(0..) {
            flight.arrived = answer.applied >> back & 1 == 1;
        }
        self.answered = answered.end;
        Ok(Verdict::Answered(answered))
    }

    /// The oldest flight if it is answered, which moves the base on.
    pub(super) fn pop_answered(&mut self) -> Option<Flight> {
        self.answered = self.answered.checked_sub(1)?;
        let flight = self.flights.pop_front()?;
        (self.base, self.base_context) = (self.base + 1, flight.context);
        Some(flight)
    }

    /// Whether it is one that `Stream` itself could have become, once settled.
    pub(super) fn is_sound(&self) -> bool {
        let contexts = || {
            [&self.base_context]
                .into_iter()
                .chain(self.flights.iter().map(|flight| &flight.context))
        };
        self.answered == 0
            && self.flights.len() <= WINDOW as usize
            && self.base < u32::MAX - 2 * WINDOW
            && self.session.generation < u32::MAX
            && self.tag.is_none_or(|tag| tag < 4)
            && contexts().all(Context::is_sound)
            && contexts().is_sorted_by(|earlier, later| earlier.tick < later.tick)
    }
}
