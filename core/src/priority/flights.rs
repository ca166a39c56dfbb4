//! Packets in flight on an acknowledged link, and what their answers mean for each pair.
//!
//! An answer only sets a bit. It is acted on in the witness's next turn, in parallel and with the
//! witness's pairs in cache.

use std::collections::VecDeque;

use worldcell_kernels::{prefetch, prefetch_slice};

use super::outbox::{Contents, Sent};
use super::schedule::set_back;
use crate::pairs::{Pair, Pairs, Word};
use crate::seating::Seat;
use crate::worksheet::Leave;

#[derive(Clone, Copy, Debug)]
struct Flight {
    tick: u64,
    leaves: u32,
    enters: u32,
    updates: u32,
    is_settled: bool,
}

/// A witness sends at most a packet a tick and each times out, so at most 128 are held.
#[derive(Debug, Default)]
pub(crate) struct Flights {
    /// Bit `n` is about the packet `n` after the oldest.
    acknowledged: u128,
    lost: u128,
    oldest_number: u64,
    packets: VecDeque<Flight>,
    leaves: VecDeque<Leave>,
    items: VecDeque<Sent>,
    /// The seats of the pairs that are flagged [`Word::ENTER_LOST`].
    lost_enters: Vec<Seat>,
}

impl Flights {
    pub(crate) fn is_empty(&self) -> bool {
        self.packets.is_empty() && self.lost_enters.is_empty()
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    pub(super) fn reseat(&mut self, moves: &[u32]) {
        self.items.iter_mut().for_each(|item| item.word = item.word.reseated(moves));
        self.lost_enters.iter_mut().for_each(|seat| *seat = Seat(moves[seat.index()]));
    }

    /// Asks for what the next turn will read first.
    #[inline]
    pub(crate) fn prefetch(&self) {
        let (items, packets) = (self.items.as_slices().0, self.packets.as_slices().0);
        prefetch_slice(&items[..items.len().min(40)]);
        prefetch_slice(packets);
        self.items.back().into_iter().for_each(prefetch);
        self.leaves.back().into_iter().for_each(prefetch);
    }

    /// Notes an answer. One for a packet that is unknown or already settled is ignored.
    #[inline]
    pub(super) fn answer(&mut self, number: u64, arrived: bool) {
        let offset = number.wrapping_sub(self.oldest_number);
        if offset < self.packets.len() as u64 {
            *if arrived { &mut self.acknowledged } else { &mut self.lost } |= 1 << offset;
        }
    }

    pub(super) fn launch(&mut self, number: u64, tick: u64, contents: Contents) {
        if self.packets.is_empty() {
            self.oldest_number = number;
        }
        self.packets.push_back(Flight {
            tick,
            leaves: contents.leaves.len() as u32,
            enters: contents.enters.len() as u32,
            updates: contents.updates.len() as u32,
            is_settled: false,
        });
        self.leaves.extend(contents.leaves);
        self.items.extend(contents.enters);
        self.items.extend(contents.updates);
    }

    pub(super) fn shorten_latest(&mut self, number: u64, unsent: Contents) {
        let is_latest = number.wrapping_sub(self.oldest_number) + 1 == self.packets.len() as u64;
        if let Some(flight) = self.packets.back_mut().filter(|_| is_latest) {
            flight.leaves -= unsent.leaves.len() as u32;
            flight.enters -= unsent.enters.len() as u32;
            flight.updates -= unsent.updates.len() as u32;
            self.leaves.truncate(self.leaves.len() - unsent.leaves.len());
            self.items.truncate(self.items.len() - unsent.enters.len() - unsent.updates.len());
        }
    }

    /// Acts on the answers so far, and counts packets sent at or before `expired` as lost.
    /// Returns the number of packets that were lost.
    pub(crate) fn settle(
        &mut self,
        (tick, expired): (u64, u64),
        pairs: &mut Pairs,
        owed_leaves: &mut Vec<Leave>,
        locate: impl Fn(&Pairs, Seat) -> Option<usize>,
    ) -> u32 {
        let (mut next_leave, mut next_item, mut losses) = (0, 0, 0);
        for offset in 0..self.packets.len() {
            let flight = self.packets[offset];
            let leaves = next_leave..next_leave + flight.leaves as usize;
            let enters = next_item..next_item + flight.enters as usize;
            let updates = enters.end..enters.end + flight.updates as usize;
            (next_leave, next_item) = (leaves.end, updates.end);
            let arrived = self.acknowledged >> offset & 1 == 1;
            if flight.is_settled
                || !(arrived || self.lost >> offset & 1 == 1 || flight.tick <= expired)
            {
                continue;
            }
            self.packets[offset].is_settled = true;
            if !arrived {
                losses += 1;
                owed_leaves.extend(self.leaves.range(leaves));
            }
            for at in enters {
                if let Some(index) = locate(pairs, self.items[at].word.seat()) {
                    self.settle_enter(pairs, index, self.items[at], flight.tick, arrived);
                }
            }
            self.items.range(updates).for_each(|item| {
                if let Some(index) = locate(pairs, item.word.seat()) {
                    settle_update(pairs, index, item, (flight.tick, tick), arrived);
                }
            });
        }
        while let Some(flight) = self.packets.pop_front_if(|flight| flight.is_settled) {
            self.leaves.drain(..flight.leaves as usize);
            self.items.drain(..(flight.enters + flight.updates) as usize);
            self.oldest_number += 1;
            self.acknowledged >>= 1;
            self.lost >>= 1;
        }
        losses
    }

    fn settle_enter(
        &mut self,
        pairs: &mut Pairs,
        index: usize,
        item: Sent,
        sent_tick: u64,
        arrived: bool,
    ) {
        // Any other tick means that the entity has left and entered again since.
        if pairs.baselines.get(index) != sent_tick {
            return;
        }
        match arrived {
            true => pairs.edit_word(index, |word| word.holding(item.word.detail())),
            false => self.lose_enter(pairs, index),
        }
    }

    /// Flags a pair as one whose enter must be sent again.
    pub(crate) fn lose_enter(&mut self, pairs: &mut Pairs, index: usize) {
        let pair = pairs.get(index);
        if !pair.word.has(Word::ENTER_LOST) {
            pairs.set(
                index,
                Pair { word: pair.word.with(Word::UNCONFIRMED | Word::ENTER_LOST), ..pair },
            );
            self.lost_enters.push(pair.word.seat());
        }
    }

    /// The seats of the pairs whose enter must be sent again.
    pub(super) fn lost_enters(&mut self, is_still_lost: impl Fn(Seat) -> bool) -> &[Seat] {
        self.lost_enters.retain(|&seat| is_still_lost(seat));
        self.lost_enters.sort_unstable();
        self.lost_enters.dedup();
        &self.lost_enters
    }

    /// Whether the leave of a child of this entity is still unanswered.
    pub(super) fn awaits_child_of(&self, parent: &Leave) -> bool {
        let mut leaves = self.leaves.iter();
        self.packets.iter().any(|flight| {
            let of_child = leaves
                .by_ref()
                .take(flight.leaves as usize)
                .filter(|leave| leave.is_child_of(parent));
            of_child.count() > 0 && !flight.is_settled
        })
    }

    /// The leaves and the seats of the updates that the client may not have received.
    pub(crate) fn in_doubt(&self) -> (impl Iterator<Item = &Leave>, impl Iterator<Item = Seat>) {
        (self.leaves.iter(), self.items.iter().map(|item| item.word.seat()))
    }
}

#[inline]
fn settle_update(
    pairs: &mut Pairs,
    index: usize,
    item: &Sent,
    (sent_tick, tick): (u64, u64),
    arrived: bool,
) {
    // The client holds something newer, or the pair is a later one of the same seat.
    if pairs.baselines.get(index) >= sent_tick {
        return;
    }
    if arrived {
        pairs.baselines.set(index, sent_tick);
        pairs.edit_word(index, |word| word.holding(item.word.detail()));
    } else {
        let Pair { word, anchor, wait } = pairs.get(index);
        let wait = wait.max(item.wait.saturating_add((tick - sent_tick) as i16));
        pairs.set(index, Pair { word, anchor: set_back(anchor, item.step), wait });
    }
}
