//! What a witness's turn works with. Each of its steps is an `impl` of [`Turn`].

use std::sync::Arc;

use worldcell_kernels::{LANES, Lens, Simd};

use super::delivery::event::EmittedEvent;
use super::packet::outbox::Batch;
use super::policy::Policy;
use super::sheet::Sheet;
use super::upcoming::Upcoming;
use super::witness::{Pools, WitnessState};
use crate::entities::index::{Index, Seats};
use crate::entities::{Entities, Identity, Rules};

/// What every turn of a tick reads.
pub(super) struct Shared<'a> {
    pub(super) simd: Simd,
    pub(super) tick: u64,
    pub(super) policy: &'a Policy,
    pub(super) entities: &'a Entities,
    pub(super) rules: &'a Rules,
    pub(super) index: &'a Index,
    pub(super) seats: &'a Seats,
    pub(super) pools: &'a Pools,
    pub(super) events: &'a [Arc<EmittedEvent>],
    /// The retained entities that have despawned in this tick.
    pub(super) retired: &'a [Identity],
    /// The most pairs that one witness may keep, under the cap on all pairs.
    pub(super) view_limit: usize,
    /// The most blocks that one witness may keep only to time the enters that wait.
    pub(super) queue_limit: usize,
}

pub(super) struct Turn<'a> {
    pub(super) shared: &'a Shared<'a>,
    pub(super) witness: &'a mut WitnessState,
    /// The witness's own circle.
    pub(super) lens: Lens,
    /// Which of the lookouts of the sheet's nearby clusters it is.
    pub(super) lookout: usize,
    pub(super) sheet: &'a mut Sheet,
    pub(super) batch: &'a mut Batch,
    pub(super) upcoming: Upcoming<'a>,
}

impl Turn<'_> {
    /// The sheet's lane of the entity in a slot, if it has one.
    #[inline]
    pub(super) fn lane_of(&self, slot: usize) -> Option<usize> {
        self.sheet.blocks.lane(self.shared.seats.seat(slot))
    }

    /// The same, if it is in view.
    #[inline]
    pub(super) fn pair_of(&self, slot: usize) -> Option<usize> {
        let is_pair = |&lane: &usize| {
            lane < self.sheet.own_blocks * LANES && self.witness.pairs.is_seen(lane)
        };
        self.lane_of(slot).filter(is_pair)
    }

    #[inline]
    pub(super) fn slot_at(&self, lane: usize) -> usize {
        self.shared.seats.slot(self.sheet.blocks.seat(lane))
    }

    #[inline]
    pub(super) fn identity_at(&self, lane: usize) -> Identity {
        self.shared.seats.identities[self.sheet.blocks.seat(lane).index()]
    }
}
