//! All that is kept of one witness between ticks.

use std::collections::VecDeque;
use std::num::NonZeroU64;

use worldcell_kernels::Lens;

use super::delivery::event::{LastEvents, PendingEvent};
use super::delivery::flights::{Flights, Load};
use super::delivery::leave::Leave;
use super::delivery::retained::Retained;
use super::pairs::{Levels, PagePools, Pairs, Pool};
use super::priority::schedule::Schedule;
use super::settings::{Delivery, WitnessSettings};
use super::visibility::sight::Sight;
use crate::base::ids::WitnessId;
use crate::entities::index::Seat;
use crate::entities::{Entities, Identity};

/// The memory that witnesses borrow as they need it.
#[derive(Debug, Default)]
pub(super) struct Pools {
    pub(super) pages: PagePools,
    pub(super) loads: Pool<Load>,
    pub(super) leaves: Pool<LeaveQueue>,
}

/// Leaves that did not fit or were lost, the deepest first.
#[derive(Debug)]
pub(super) struct LeaveQueue {
    pub(super) leaves: VecDeque<Leave>,
    /// Its length when it last let enters and updates go first.
    pub(super) yielded_at: Option<usize>,
}

impl Default for LeaveQueue {
    fn default() -> Self {
        Self { leaves: VecDeque::with_capacity(64), yielded_at: None }
    }
}

/// What only some witnesses are owed.
#[derive(Debug, Default)]
pub(super) struct Extras {
    pub(super) retained: Retained,
    pub(super) events: Vec<PendingEvent>,
    /// What it was offered in other cells, and must not get again here.
    pub(super) last_events: LastEvents,
}

#[derive(Debug)]
pub(super) struct WitnessState {
    pub(super) id: WitnessId,
    /// Its entity's key and slot.
    pub(super) key: u64,
    pub(super) slot: u32,
    pub(super) settings: WitnessSettings,
    pub(super) sight: Option<Box<Sight>>,
    pub(super) pairs: Pairs,
    pub(super) schedule: Schedule,

    /// Its client has or has been sent everything, so it can sleep while nothing near it changes.
    pub(super) is_settled: bool,
    /// An attached family was in reach in its last turn, and any member may be far away.
    pub(super) is_entangled: bool,
    /// Its next turn must check the parent of every child in view.
    pub(super) must_review: bool,
    /// A cap cut its view in its last turn.
    pub(super) is_capped: bool,
    /// Its latest packet can still be taken back.
    pub(super) is_open: bool,

    pub(super) session: u32,
    /// Its client may not know of the session yet, so it is sent even an empty packet.
    pub(super) owes_session: bool,
    pub(super) next_packet: u64,
    pub(super) leaves: Option<Box<LeaveQueue>>,
    /// On an acknowledged link, the packets that await an answer.
    pub(super) flights: Option<Box<Flights>>,
    /// A packet's number plus one, if it is acknowledged and `flights` has not been told. One a
    /// tick is the usual, and keeping it here spares the host's thread a cache miss.
    pub(super) acknowledgement: Option<NonZeroU64>,
    pub(super) extras: Option<Box<Extras>>,
}

impl WitnessState {
    /// `tick` is the last that is over.
    pub(super) fn new(
        id: WitnessId,
        entity: Identity,
        settings: WitnessSettings,
        tick: u64,
    ) -> Self {
        Self {
            id,
            key: entity.key,
            slot: entity.id.index() as u32,
            settings,
            sight: None,
            pairs: Pairs::new(tick as i64),
            schedule: Schedule::new(tick),
            is_settled: false,
            is_entangled: false,
            must_review: false,
            is_capped: false,
            is_open: false,
            session: 0,
            owes_session: false,
            next_packet: 0,
            leaves: None,
            flights: (settings.delivery == Delivery::Acknowledged).then(Box::default),
            acknowledgement: None,
            extras: None,
        }
    }

    /// Its own circle, from where its entity is.
    #[inline]
    pub(super) fn lens(&self, at: [f32; 3]) -> Lens {
        let WitnessSettings { radius, hysteresis, height_scale, layers, .. } = self.settings;
        Lens { at, height_scale, radius, hysteresis, layers, cone: None }
    }

    /// Each viewpoint's index, lens and boost.
    pub(super) fn viewpoints<'a>(
        &'a self,
        own: &'a Lens,
        entities: &'a Entities,
    ) -> impl Iterator<Item = (u8, Lens, f32)> + 'a {
        let placed = self.sight.iter().flat_map(|sight| &sight.viewpoints);
        placed.filter_map(|it| Some((it.index, it.lens(own, entities)?, it.viewpoint.boost)))
    }

    /// The lane of a pair that is in view. It is a linear search, for calls outside the tick.
    pub(super) fn find_pair(&self, seat: Seat) -> Option<usize> {
        self.pairs.find(seat).filter(|&lane| self.pairs.is_seen(lane))
    }

    /// Has a pair sent whole again, if it is in view.
    pub(super) fn resend(&mut self, seat: Seat, tick: u64, pools: &Pools) {
        if let Some(lane) = self.find_pair(seat) {
            self.pairs.keep_links(&pools.pages);
            self.pairs.advance_origin(tick as i64);
            let mut pair = self.pairs.get(lane);
            (pair.is_changed, pair.mirror, pair.levels) =
                (true, None, Levels::new(pair.levels.level(), None));
            // Answers to what was sent before must not give it a baseline back.
            pair.baseline = if pair.is_unconfirmed { pair.baseline } else { tick as i64 };
            self.pairs.set(lane, &pair);
        }
    }

    /// Notes an answer, for the next turn to act on.
    #[inline]
    pub(super) fn answer(&mut self, number: u64, arrived: bool) {
        let Some(flights) = &mut self.flights else { return };
        if arrived && self.acknowledgement.is_none() && number < self.next_packet {
            self.acknowledgement = NonZeroU64::new(number + 1);
        } else {
            flights.answer(number, arrived);
        }
    }

    /// The queue of leaves, borrowed from the pool if there is none.
    pub(super) fn leave_queue(&mut self, pools: &Pools) -> &mut VecDeque<Leave> {
        &mut self.leaves.get_or_insert_with(|| pools.leaves.take()).leaves
    }

    /// Gives an empty queue back, so that memory follows the leaves that wait now.
    #[inline]
    pub(super) fn release_leave_queue(&mut self, pools: &Pools) {
        if let Some(mut queue) = self.leaves.take_if(|queue| queue.leaves.is_empty()) {
            queue.leaves.shrink_to(512);
            queue.yielded_at = None;
            pools.leaves.give(queue);
        }
    }

    /// Forgets all that its client has and is owed. Numbers go on, so old answers match nothing.
    pub(super) fn forget_client(&mut self, pools: &Pools) {
        self.pairs.clear(&pools.pages);
        self.leaves.iter_mut().for_each(|queue| queue.leaves.clear());
        self.release_leave_queue(pools);
        self.flights.iter_mut().for_each(|flights| flights.clear(&pools.loads));
        (self.acknowledgement, self.extras, self.is_open) = (None, None, false);
        self.schedule.forget_credit();
    }
}
