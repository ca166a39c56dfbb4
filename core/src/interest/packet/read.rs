//! What one client is sent in one tick.

use std::fmt;

use super::outbox::{Batch, Contents, Header, Items, Packets, Sent};
use crate::base::ids::{EntityId, WitnessId};
use crate::entities::Identity;
use crate::interest::delivery::event::EmittedEvent;

/// One witness's items for one tick. Send them in order: leaves, enters, updates, events.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub(crate) packets: &'a Packets,
    pub(super) batch: &'a Batch,
    pub(super) header: &'a Header,
    pub(super) contents: Contents<'a>,
}

/// One entity in a [`Packet`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item {
    identity: Identity,
    detail: u8,
    is_own: bool,
    is_retained: bool,
    baseline: Option<u64>,
}

/// One [event](crate::GameEvent) in a [`Packet`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventItem<'a>(&'a EmittedEvent);

impl Packets {
    /// Every packet but the first so many.
    pub(crate) fn from(&self, first: usize) -> impl Iterator<Item = Packet<'_>> + Clone + Send {
        let is_before = |batch: &Batch| batch.packets_before + batch.headers.len() <= first;
        self.batches[self.batches.partition_point(is_before)..].iter().flat_map(move |batch| {
            let headers = batch.headers[first.saturating_sub(batch.packets_before)..].iter();
            headers.map(move |header| Packet {
                packets: self,
                batch,
                header,
                contents: batch.contents(header),
            })
        })
    }
}

impl<'a> Packet<'a> {
    /// The witness that it is for.
    #[inline]
    pub fn witness(&self) -> WitnessId {
        self.header.witness
    }

    /// The key of that witness's entity.
    #[inline]
    pub fn witness_key(&self) -> u64 {
        self.header.key
    }

    /// Changes when the client must forget all that it has: after
    /// [`reset_witness`](crate::World::reset_witness), and when the witness is restored after its
    /// cell died. A host that shortens packet numbers sends this too.
    ///
    /// A restored witness gets a packet even if it has no items, so that its client hears of this.
    #[inline]
    pub fn session(&self) -> u32 {
        self.header.session
    }

    /// Its number. A witness's packets are numbered from 0, and without gaps within a session.
    #[inline]
    pub fn number(&self) -> u64 {
        self.header.number
    }

    /// The sum of its items' sizes.
    #[inline]
    pub fn bytes(&self) -> u32 {
        self.header.bytes
    }

    /// The number of its leaves, enters, updates and events together, which is never 0.
    #[inline]
    pub fn item_count(&self) -> usize {
        self.contents.len()
    }

    /// Entities for the client to forget, children before their parents.
    #[inline]
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = Item> + Clone + use<'a> {
        let own = self.header.key;
        self.contents.leaves.iter().map(move |leave| Item {
            identity: leave.identity,
            detail: 0,
            is_own: leave.identity.key == own,
            is_retained: leave.is_retained,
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

    /// Events, the oldest first.
    #[inline]
    pub fn events(&self) -> impl ExactSizeIterator<Item = EventItem<'a>> + Clone + use<'a> {
        self.contents.events.iter().map(|event| EventItem(event))
    }

    #[inline]
    fn items(&self, items: Items<'a>) -> impl ExactSizeIterator<Item = Item> + Clone + use<'a> {
        let (keys, tick, own) = (&*self.packets.keys, self.packets.source.1, self.header.key);
        let ids = &self.packets.ids[..keys.len()];
        items.iter().map(move |(word, &Sent { baseline_age, .. })| {
            let identity =
                Identity { key: keys[word.seat().index()], id: ids[word.seat().index()] };
            let is_known = (1..i16::MAX).contains(&baseline_age) && word.has_baseline();
            Item {
                identity,
                detail: word.level(),
                is_own: identity.key == own,
                is_retained: word.is_return(),
                baseline: tick.checked_sub(baseline_age as u64).filter(|_| is_known),
            }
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
            .field("events", &self.events().map(EventItem::id).collect::<Vec<_>>())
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

    /// Whether it is the witness's [own entity](crate::Witness::sees_own_entity).
    #[inline]
    pub fn is_own(self) -> bool {
        self.is_own
    }

    /// For a [retained](crate::Entity::retained) entity: a leave that the client keeps its copy
    /// after, or an enter that shows that copy again and needs to carry nothing but the key.
    #[inline]
    pub fn is_retained(self) -> bool {
        self.is_retained
    }

    /// For an update, a tick whose state of the entity the client is known to have had, at this
    /// detail level or a finer one. It may since have received later ones.
    ///
    /// So send every field that has changed at any time since then, even if it has changed back, or
    /// everything if it is `None`.
    #[inline]
    pub fn baseline(self) -> Option<u64> {
        self.baseline
    }
}

impl<'a> EventItem<'a> {
    /// The host's own [number](crate::GameEvent::id) for it.
    #[inline]
    pub fn id(self) -> u64 {
        self.0.id
    }

    /// A number that no other event of the space has, and a repeat of this one does: the cell that
    /// it came from in the high half, and a rising count in the low.
    #[inline]
    pub fn serial(self) -> u64 {
        self.0.serial
    }

    /// Its size, as it counts against the budget.
    #[inline]
    pub fn bytes(self) -> u32 {
        self.0.bytes
    }

    /// What it was [emitted with](crate::World::emit_with_payload).
    #[inline]
    pub fn payload(self) -> &'a [u8] {
        &self.0.payload
    }
}
