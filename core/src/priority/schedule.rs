//! One witness's place in time: its clock, its budget, and what it still owes its client.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use rustc_hash::FxHashMap;

use super::curve::CurveId;
use super::flights::Flights;
use super::outbox::{Contents, Header, Sent};
use super::policy::Policy;
use crate::base::ids::EntityId;
use crate::pairs::{PagePool, Pair, Pairs, Word};
use crate::worksheet::Leave;

/// The clock is set back to 0 on passing this. It is above the largest delta and window, so an
/// anchor at minus this is due under any curve, and no sum of times overflows.
const CLOCK_SPAN: i32 = 1 << 29;

/// To take back more items than this, the view is indexed first.
const MOST_SEARCHES: usize = 128;

/// How packets reach a witness's client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// Every packet arrives, in order.
    #[default]
    Reliable,
    /// The host reports each packet as acknowledged or lost, and what was lost is sent again.
    Acknowledged,
}

/// How one pair departs from its entity's priority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Override {
    pub(crate) curve: Option<CurveId>,
    /// Divides the delta.
    pub(crate) boost: f32,
}

impl Default for Override {
    fn default() -> Self {
        Self { curve: None, boost: 1.0 }
    }
}

#[derive(Debug)]
pub(crate) struct Schedule {
    pub(crate) budget_bytes: u32,
    /// The longest wait that is not overdue.
    pub(crate) patience: i16,
    pub(crate) clock: i32,
    pub(crate) next_number: u64,
    /// No packet with a lower number can be taken back.
    pub(crate) closed_below: u64,
    /// Leaves that did not fit, were lost, or wait for their children's.
    pub(crate) leaves: Vec<Leave>,
    pub(crate) overrides: BTreeMap<EntityId, Override>,
    /// On an acknowledged link, the packets that await an answer.
    pub(crate) flights: Option<Box<Flights>>,
    /// A packet's number plus one, if it is acknowledged and `flights` has not been told. One a
    /// tick is the usual, and keeping it here spares the host's thread a cache miss.
    pub(super) acknowledgement: Option<NonZeroU64>,
    /// Bytes by which enters are behind their share.
    pub(super) enter_credit: i64,
    /// Budget put by for an item that is larger than all of it.
    pub(super) saved_bytes: u32,
    /// The last such item was an enter, so an update has the next turn.
    pub(super) saved_for_enter: bool,
    /// How far the clock has lately moved in a tick, and the mean size of an update. They are only
    /// the selection's first guesses.
    pub(super) pace: i32,
    pub(super) typical_bytes: u32,
}

impl Schedule {
    pub(crate) fn new(budget_bytes: u32, delivery: Delivery, patience: i16) -> Self {
        Self {
            budget_bytes,
            patience,
            clock: 0,
            next_number: 0,
            closed_below: 0,
            leaves: Vec::new(),
            overrides: BTreeMap::new(),
            flights: (delivery == Delivery::Acknowledged).then(Box::default),
            acknowledgement: None,
            enter_credit: 0,
            saved_bytes: 0,
            saved_for_enter: false,
            pace: 0,
            typical_bytes: 32,
        }
    }

    pub(crate) fn edit_override(&mut self, entity: EntityId, change: impl FnOnce(&mut Override)) {
        let entry = self.overrides.entry(entity).or_default();
        change(entry);
        if *entry == Override::default() {
            self.overrides.remove(&entity);
        }
    }

    /// Notes an answer, for the next turn to act on.
    #[inline]
    pub(crate) fn answer(&mut self, number: u64, arrived: bool) {
        let Some(flights) = &mut self.flights else { return };
        if arrived && self.acknowledgement.is_none() && number < self.next_number {
            self.acknowledgement = NonZeroU64::new(number + 1);
        } else {
            flights.answer(number, arrived);
        }
    }

    /// Whether its next turn will look pairs up by their entities.
    #[inline]
    pub(crate) fn looks_up_pairs(&self) -> bool {
        self.flights.is_some() || !self.overrides.is_empty() || !self.leaves.is_empty()
    }

    /// Whether the client is owed no leave and no packet awaits an answer.
    #[inline]
    pub(crate) fn is_clear(&self) -> bool {
        self.leaves.is_empty() && self.flights.as_ref().is_none_or(|flights| flights.is_empty())
    }

    /// Lets a tick pass in which there is nothing to send.
    #[inline]
    pub(crate) fn idle(&mut self, policy: &Policy, pairs: &mut Pairs) {
        self.rebase(pairs);
        self.clock += policy.window;
    }

    /// Sets the clock and the anchors back together, long before they could overflow.
    #[inline]
    pub(super) fn rebase(&mut self, pairs: &mut Pairs) {
        if self.clock > CLOCK_SPAN {
            for anchor in pairs.pages.iter_mut().flat_map(|page| &mut page.anchors) {
                *anchor = set_back(*anchor, self.clock);
            }
            self.clock = 0;
        }
    }

    /// Follows a rearrangement of the seats.
    pub(crate) fn reseat(&mut self, pairs: &mut Pairs, moves: &[u32]) {
        pairs.reseat(moves);
        self.flights.iter_mut().for_each(|flights| flights.reseat(moves));
    }

    /// Starts again with a client that knows nothing. Numbers go on, so old answers match nothing.
    pub(crate) fn reset(&mut self, pairs: &mut Pairs, pool: &PagePool) {
        pairs.clear(pool);
        self.leaves.clear();
        self.flights.iter_mut().for_each(|flights| flights.clear());
        (self.enter_credit, self.saved_bytes, self.closed_below) = (0, 0, self.next_number);
    }

    /// Undoes the `unsent` end of the latest packet, so that its items keep their places.
    pub(crate) fn take_back(
        &mut self,
        pairs: &mut Pairs,
        header: &Header,
        sent: Contents,
        unsent: Contents,
    ) {
        self.closed_below = header.number + 1;
        self.leaves.splice(..0, unsent.leaves.iter().copied());
        // Indices stay true throughout, since new pairs come last and are removed from the back.
        let indices: Option<FxHashMap<_, _>> = (unsent.len() > MOST_SEARCHES)
            .then(|| pairs.iter().map(|pair| pair.word.seat()).zip(0..).collect());
        let find = |pairs: &Pairs, item: &Sent| match &indices {
            Some(indices) => indices.get(&item.word.seat()).copied(),
            None => pairs.position(item.word.seat()),
        };
        for item in unsent.updates {
            if let Some(index) = find(pairs, item) {
                let anchor = pairs.get(index).anchor - item.step;
                pairs.set(index, Pair { word: item.word, anchor, wait: item.wait });
            }
        }
        if !unsent.updates.is_empty() {
            let last = sent.updates.last().and_then(|item| find(pairs, item));
            self.clock = last.map_or(header.clock, |index| pairs.get(index).anchor);
        }
        for item in unsent.enters.iter().rev() {
            let Some(index) = find(pairs, item) else { continue };
            match &mut self.flights {
                Some(flights) if item.word.has(Word::ENTER_LOST) => {
                    flights.lose_enter(pairs, index)
                }
                _ => pairs.swap_remove(index),
            }
        }
        self.flights.iter_mut().for_each(|flights| flights.shorten_latest(header.number, unsent));
    }
}

/// An anchor some units earlier, but no earlier than makes a difference.
#[inline]
pub(crate) fn set_back(anchor: i32, units: i32) -> i32 {
    anchor.saturating_sub(units).max(-CLOCK_SPAN)
}
