//! The checkpoints that a cell has made, and the one that it is preparing.

use std::collections::VecDeque;
use std::time::Duration;

use crate::handoff::checkpoint::Writer;

/// In `places`: changed since the preparation last came by, so probably not worth writing early.
const RESTLESS: u32 = u32::MAX;
/// In `places`: unchanged since then, and not in the coming checkpoint yet.
const AT_REST: u32 = u32::MAX - 1;

/// A checkpoint that was given to the host.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Issued {
    pub(super) number: u64,
    pub(super) era: u64,
    pub(super) at: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Checkpoints {
    pub(super) latest: Issued,
    pub(super) unstored: VecDeque<Issued>,
    pub(super) stored: Issued,
    pub(super) writer: Writer,
    /// By slot: the entity's index in the coming checkpoint, or one of the two constants.
    places: Vec<u32>,
    /// The slot at which the preparation goes on, and when it last did.
    pub(super) next_slot: usize,
    pub(super) prepared_at: Duration,
    /// A feature in the coming checkpoint that version 1 cannot hold, and the entity's key.
    pub(super) feature: Option<(&'static str, u64)>,
    /// Whether the host has been told that the coordinator cannot read such a checkpoint.
    pub(super) has_warned: bool,
}

impl Checkpoints {
    /// Notes that what was written of a slot, if anything, no longer holds.
    #[inline]
    pub(super) fn touch(&mut self, slot: usize) {
        let Some(place) = self.places.get_mut(slot) else { return };
        if let index @ ..AT_REST = std::mem::replace(place, RESTLESS) {
            self.writer.void(index);
        }
    }

    /// For a new entity, since most never change.
    pub(super) fn assume_at_rest(&mut self, slot: usize) {
        self.places.get_mut(slot).into_iter().for_each(|place| *place = AT_REST);
    }

    /// Forgets all that was written ahead.
    pub(super) fn discard(&mut self) {
        self.places.clear();
        (self.writer, self.feature) = Default::default();
    }

    pub(super) fn cover(&mut self, slots: usize) {
        self.places.resize(slots.max(self.places.len()), AT_REST);
    }

    /// Says whether a slot has been at rest since it was last asked.
    pub(super) fn has_rested(&mut self, slot: usize) -> bool {
        std::mem::replace(&mut self.places[slot], AT_REST) == AT_REST
    }

    pub(super) fn write(&mut self, slot: usize, entity: &[u8]) {
        self.places[slot] = self.writer.add(entity);
    }

    /// Appends the slots that are not in the coming checkpoint, and starts on the one after it.
    pub(super) fn take_unwritten(&mut self, slots: &mut Vec<u32>) {
        for (slot, place) in (0..).zip(&mut self.places) {
            if *place >= AT_REST {
                slots.push(slot);
            }
            *place = AT_REST.max(*place);
        }
        self.next_slot = 0;
    }
}
