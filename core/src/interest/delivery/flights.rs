//! The packets in flight on an acknowledged link.
//!
//! An answer is only noted here. The witness's next turn acts on it, in parallel and with the
//! witness's pairs in cache.

use std::collections::BTreeMap;
use std::ops::Range;

use arrayvec::ArrayVec;
use worldcell_kernels::{prefetch, prefetch_slice};

use super::leave::{Leave, tag};
use crate::interest::pairs::Pool;

/// The most that slow answers can raise a link's timeout to.
const MAX_TIMEOUT_TICKS: u32 = 8192;

/// An enter or an update in flight.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Carried {
    pub(crate) slot: u32,
    /// How far sending moved the pair's anchor, and how long its change had waited.
    pub(crate) step: i32,
    pub(crate) wait: i16,
    /// The detail level that the client holds once it arrives, as in a pair's levels.
    pub(crate) held: Option<u8>,
}

/// A packet's contents, or if it is large a part of them.
#[derive(Debug)]
pub(crate) struct Load {
    items: [Carried; 44],
    pub(crate) leaves: ArrayVec<Leave, 12>,
}

impl Default for Load {
    fn default() -> Self {
        Self { items: [Carried::default(); _], leaves: ArrayVec::new() }
    }
}

#[derive(Debug)]
pub(crate) struct Flight {
    pub(crate) number: u64,
    pub(crate) tick: i64,
    /// Whether it arrived, once the host has said.
    pub(crate) answer: Option<bool>,
    /// It has timed out and been made good. It is kept in case its answer is only slow.
    pub(crate) is_overdue: bool,
    /// How many of its load's items are enters, and how many there are in all.
    enters: u8,
    items: u8,
    pub(crate) load: Box<Load>,
}

impl Flight {
    /// Its enters, and its updates.
    #[inline]
    pub(crate) fn items(&self) -> (&[Carried], &[Carried]) {
        self.load.items[..self.items.into()].split_at(self.enters.into())
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch_slice(&self.load.items[..self.items.into()]);
        prefetch(&self.load.leaves);
    }
}

#[derive(Debug)]
pub(crate) struct Flights {
    /// In the order of their numbers.
    pub(crate) packets: Vec<Flight>,
    /// Leaves that wait for their children's to arrive.
    pub(crate) held: Vec<Leave>,
    /// The leaves that are held or may yet be lost, counted by [`Leave::as_child`].
    child_leaves: BTreeMap<u32, u32>,
    /// No packet from this number on has an answer that is yet to be acted on.
    pub(super) answered_below: u64,
    /// Ticks that the last answer took.
    pub(crate) round_trip: u32,
    /// The timeout that slow answers call for; 0 if they have not been slow.
    pub(crate) slow_timeout: u32,
    /// Numbers that were dropped without an answer, since the last that had one.
    pub(super) forgotten: Range<u64>,
    /// An answer has come for one of those.
    pub(super) is_too_slow: bool,
}

impl Default for Flights {
    fn default() -> Self {
        Self {
            packets: Vec::with_capacity(16),
            held: Vec::new(),
            child_leaves: BTreeMap::new(),
            answered_below: 0,
            round_trip: 4,
            slow_timeout: 0,
            forgotten: 0..0,
            is_too_slow: false,
        }
    }
}

impl Flights {
    /// Whether nothing awaits an answer or a timeout.
    #[inline]
    pub(crate) fn is_clear(&self) -> bool {
        self.packets.is_empty() && self.held.is_empty()
    }

    pub(crate) fn clear(&mut self, pool: &Pool<Load>) {
        self.packets.drain(..).for_each(|flight| pool.give(flight.load));
        self.held.clear();
        self.child_leaves.clear();
        (self.forgotten, self.is_too_slow) = (0..0, false);
    }

    /// Takes over what another world had learnt of the link.
    pub(crate) fn resume(&mut self, round_trip: u32, slow_timeout: u32) {
        (self.round_trip, self.slow_timeout) = (round_trip, slow_timeout.min(MAX_TIMEOUT_TICKS));
        self.answered_below = u64::MAX;
    }

    /// Notes an answer. One for a packet that is unknown or already settled is ignored.
    #[inline]
    pub(crate) fn answer(&mut self, number: u64, arrived: bool) {
        let first = self.packets.partition_point(|flight| flight.number < number);
        for flight in self.packets[first..].iter_mut().take_while(|flight| flight.number == number)
        {
            flight.answer = flight.answer.max(Some(arrived));
        }
        self.answered_below = self.answered_below.max(number.saturating_add(1));
        self.is_too_slow |= arrived && self.forgotten.contains(&number);
    }

    /// Notes that `newest` has arrived, and of the 32 before it those whose bits are set.
    pub(crate) fn answer_window(&mut self, newest: u64, earlier: u32) {
        let window = u64::from(earlier) << 1 | 1;
        for flight in self.packets.iter_mut().take_while(|flight| flight.number <= newest) {
            if let age @ 0..=32 = newest - flight.number {
                flight.answer = flight.answer.max(Some(window >> age & 1 == 1));
            }
        }
        self.answered_below = self.answered_below.max(newest.saturating_add(1));
        self.is_too_slow |= self.forgotten.contains(&newest);
    }

    /// The ticks after which a packet counts as lost, given the world's setting.
    #[inline]
    pub(super) fn timeout(&mut self, setting: u32) -> i64 {
        if std::mem::take(&mut self.is_too_slow) {
            self.slow_timeout =
                (2 * self.slow_timeout.max(setting).max(128)).min(MAX_TIMEOUT_TICKS);
            self.forgotten = 0..0;
        }
        setting.max(self.slow_timeout).into()
    }

    /// Learns from an answer how slow the link is, as TCP does.
    #[inline]
    pub(super) fn time_answer(&mut self, round_trip: u32, setting: u32) {
        let needed = if round_trip > setting {
            (round_trip + round_trip / 4).min(MAX_TIMEOUT_TICKS)
        } else {
            0
        };
        (self.round_trip, self.slow_timeout) = (round_trip, needed.max(self.slow_timeout * 3 / 4));
        self.forgotten = 0..0;
    }

    /// Adds a packet. Even an empty one is kept, for its events' sake.
    #[inline]
    pub(crate) fn launch(
        &mut self,
        (number, tick): (u64, i64),
        mut leaves: &[Leave],
        [mut enters, mut updates]: [impl ExactSizeIterator<Item = Carried>; 2],
        mut take_load: impl FnMut() -> Box<Load>,
    ) {
        leaves.iter().for_each(|leave| self.count(leave, true));
        loop {
            let mut load = take_load();
            let mut filled = 0;
            let counts = [&mut enters, &mut updates].map(|items| {
                let places = &mut load.items[filled..];
                filled += items.len().min(places.len());
                places.iter_mut().zip(items).for_each(|(place, item)| *place = item);
                filled as u8
            });
            load.leaves.clear();
            let part =
                leaves.split_off(..leaves.len().min(load.leaves.capacity())).unwrap_or_default();
            load.leaves.extend(part.iter().copied());
            self.packets.push(Flight {
                number,
                tick,
                answer: None,
                is_overdue: false,
                enters: counts[0],
                items: counts[1],
                load,
            });
            if leaves.len() + enters.len() + updates.len() == 0 {
                return;
            }
        }
    }

    /// Takes so many leaves and items off the end of the latest packet.
    pub(crate) fn shorten(&mut self, mut leaves: usize, mut items: usize) {
        for at in (0..self.packets.len()).rev() {
            if leaves + items == 0 {
                return;
            }
            while leaves > 0
                && let Some(leave) = self.packets[at].load.leaves.pop()
            {
                self.count(&leave, false);
                leaves -= 1;
            }
            let flight = &mut self.packets[at];
            let cut = items.min(flight.items.into());
            flight.items -= cut as u8;
            (flight.enters, items) = (flight.enters.min(flight.items), items - cut);
        }
    }

    /// Counts a leave in or out of those that parents wait for.
    #[inline]
    pub(super) fn count(&mut self, leave: &Leave, is_in: bool) {
        let Some(child) = leave.as_child() else { return };
        let count = self.child_leaves.entry(child).or_default();
        *count = if is_in { *count + 1 } else { *count - 1 };
        if *count == 0 {
            self.child_leaves.remove(&child);
        }
    }

    #[inline]
    pub(super) fn has_child_leaves(&self) -> bool {
        !self.child_leaves.is_empty()
    }

    pub(super) fn awaits_child_of(&self, parent: &Leave) -> bool {
        self.child_leaves.contains_key(&tag(parent.identity.key))
    }

    pub(super) fn hold(&mut self, leave: Leave) {
        self.count(&leave, true);
        self.held.push(leave);
    }
}
