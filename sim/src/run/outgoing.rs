//! What one client is sent in one tick.

use rustc_hash::FxHashMap;
use worldcell::{CellId, EventItem, Item, Packet};

use super::space::CellTick;
use crate::link::Link;

/// A packet or, with replication, a datagram and the part of a packet that it carries.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Outgoing<'a> {
    /// The key of the witness's entity.
    pub witness_key: u64,
    /// The cell that sent it.
    pub cell: CellId,
    /// The datagram's length, or else the sum of the items' sizes.
    pub bytes: u32,
    /// Whether the link loses it.
    pub is_lost: bool,
    /// With replication, the datagram.
    pub datagram: Option<&'a [u8]>,
    /// `None` for a datagram that only asks for an answer.
    pub(super) packet: Option<Packet<'a>>,
    /// How many of the packet's items went, from the front.
    items: usize,
}

impl<'a> Outgoing<'a> {
    /// All that the cells send on this tick.
    pub(super) fn gather(cells: &[CellTick<'a>], link: Option<Link>, tick: u64) -> Vec<Self> {
        let mut all = Vec::with_capacity(cells.iter().map(|it| it.output.stats().packets).sum());
        for &CellTick { id: cell, output, server, .. } in cells {
            let mut add = |witness_key, bytes, datagram, packet, items| {
                let is_lost = link.is_some_and(|link| link.loses(witness_key, tick));
                all.push(Self { witness_key, cell, bytes, is_lost, datagram, packet, items });
            };
            let Some(server) = server else {
                for it in output.packets() {
                    add(it.witness_key(), it.bytes(), None, Some(it), it.item_count());
                }
                continue;
            };
            let packets = FxHashMap::from_iter(output.packets().map(|it| (it.witness_key(), it)));
            for datagram in server.datagrams() {
                let (key, bytes) = (datagram.witness_key(), datagram.bytes());
                let packet = packets.get(&key).copied();
                add(key, bytes.len() as u32, Some(bytes), packet, datagram.items());
            }
        }
        all
    }

    /// The numbers of leaves, enters, updates and events.
    pub fn counts(&self) -> [usize; 4] {
        let offered = self.packet.map_or([0; 4], |it| {
            [it.leaves().len(), it.enters().len(), it.updates().len(), it.events().len()]
        });
        let mut left = self.items;
        offered.map(|offered| {
            let count = offered.min(left);
            left -= count;
            count
        })
    }

    /// The packet's items that did not fit the datagram, and wait for the next.
    pub fn taken_back(&self) -> usize {
        self.packet.map_or(0, |packet| packet.item_count() - self.items)
    }

    /// The entities that left the view.
    pub fn leaves(&self) -> impl Iterator<Item = Item> + use<'a> {
        let count = self.counts()[0];
        self.packet.into_iter().flat_map(move |packet| packet.leaves().take(count))
    }

    /// The entities that entered it.
    pub fn enters(&self) -> impl Iterator<Item = Item> + use<'a> {
        let count = self.counts()[1];
        self.packet.into_iter().flat_map(move |packet| packet.enters().take(count))
    }

    /// The entities that were updated.
    pub fn updates(&self) -> impl Iterator<Item = Item> + use<'a> {
        let count = self.counts()[2];
        self.packet.into_iter().flat_map(move |packet| packet.updates().take(count))
    }

    /// The events.
    pub fn events(&self) -> impl Iterator<Item = EventItem<'a>> + use<'a> {
        let count = self.counts()[3];
        self.packet.into_iter().flat_map(move |packet| packet.events().take(count))
    }
}
