//! What one client is sent in one tick.

use std::fmt;

use super::output::{Parcel, TickOutput};
use crate::base::ids::{EntityId, WitnessId};
use crate::entities::Identity;
use crate::priority::{Contents, Sent};

/// One witness's items for one tick. Send them in order: leaves, enters, updates.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub(crate) output: &'a TickOutput,
    pub(crate) parcel: &'a Parcel,
    pub(crate) contents: Contents<'a>,
}

/// One entity in a [`Packet`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item {
    identity: Identity,
    detail: u8,
    baseline: Option<u64>,
}

impl<'a> Packet<'a> {
    /// The witness that it is for.
    #[inline]
    pub fn witness(&self) -> WitnessId {
        self.parcel.witness
    }

    /// The key of that witness's entity.
    #[inline]
    pub fn witness_key(&self) -> u64 {
        self.parcel.key
    }

    /// Its number. Each witness's packets are numbered from 0 without gaps.
    #[inline]
    pub fn number(&self) -> u64 {
        self.parcel.header.number
    }

    /// The sum of its items' sizes.
    #[inline]
    pub fn bytes(&self) -> u32 {
        self.parcel.header.bytes
    }

    /// The number of its leaves, enters and updates together, which is never 0.
    #[inline]
    pub fn item_count(&self) -> usize {
        self.contents.len()
    }

    /// Entities for the client to forget, children before their parents.
    #[inline]
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = Item> + Clone + use<'a> {
        self.contents.leaves.iter().map(|leave| Item {
            identity: leave.identity,
            detail: 0,
            baseline: None,
        })
    }

    /// Entities to send in full, nearest first, and parents before their children.
    #[inline]
    pub fn enters(&self) -> impl ExactSizeIterator<Item = Item> + Clone + use<'a> {
        self.items(self.contents.enters)
    }

    /// Entities to send the changes of, most urgent first.
    #[inline]
    pub fn updates(&self) -> impl ExactSizeIterator<Item = Item> + Clone + use<'a> {
        self.items(self.contents.updates)
    }

    #[inline]
    fn items(&self, sent: &'a [Sent]) -> impl ExactSizeIterator<Item = Item> + Clone + use<'a> {
        let (identities, tick) = (&self.output.identities[..], self.output.tick_number());
        sent.iter().map(move |sent| Item {
            identity: identities[sent.word.seat().index()],
            detail: sent.word.detail() as u8,
            baseline: sent.baseline(tick),
        })
    }
}

impl fmt::Debug for Packet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packet")
            .field("witness_key", &self.witness_key())
            .field("number", &self.number())
            .field("bytes", &self.bytes())
            .field("leaves", &self.leaves().map(Item::key).collect::<Vec<_>>())
            .field("enters", &self.enters().map(Item::key).collect::<Vec<_>>())
            .field("updates", &self.updates().map(Item::key).collect::<Vec<_>>())
            .finish()
    }
}

impl Item {
    /// The entity's key.
    #[inline]
    pub fn key(self) -> u64 {
        self.identity.key
    }

    /// The entity's handle, which is stale in a leave after a despawn.
    #[inline]
    pub fn entity(self) -> EntityId {
        self.identity.id
    }

    /// The detail level of an enter or update; 0 is the finest.
    #[inline]
    pub fn detail(self) -> u8 {
        self.detail
    }

    /// For an update, a tick whose state of the entity the client is known to hold, at this detail
    /// level or a finer one. Send what has changed since then, or everything if it is `None`.
    #[inline]
    pub fn baseline(self) -> Option<u64> {
        self.baseline
    }
}
