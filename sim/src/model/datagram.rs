//! A packet as a host would serialize it, with a number in place of each entity's fields.

use worldcell::{Item, Packet};

/// What a client knows of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct State {
    /// Tells apart the entities that have had one key.
    pub(crate) life: u64,
    /// Stands for all its fields.
    pub(crate) version: u64,
    pub(crate) parent: Option<ParentLink>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParentLink {
    pub(crate) key: u64,
    /// Differs for every call that gave an entity a parent.
    pub(crate) serial: u64,
}

/// The host's record of its entities.
pub(crate) trait Source {
    fn state(&self, item: Item) -> State;
    /// The entity's version in an earlier tick, if it existed.
    fn version_at(&self, item: Item, tick: u64) -> Option<u64>;
    /// The serials of the links that tie children to the entity now.
    fn child_links(&self, item: Item) -> Vec<u64>;
}

/// What an enter or an update says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sent {
    pub(crate) state: State,
    pub(crate) detail: u8,
    pub(crate) is_own: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Record {
    Leave {
        child_links: Vec<u64>,
        is_retained: bool,
    },
    Enter(Sent),
    /// An enter that shows a retained copy again. A real one would not carry the state.
    Return(Sent),
    Update {
        sent: Sent,
        /// The version that it is a delta from. `Some(None)` is a tick before the entity existed.
        baseline: Option<Option<u64>>,
    },
    Event {
        id: u64,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Datagram {
    pub(crate) session: u32,
    pub(crate) number: u64,
    pub(crate) witness_key: u64,
    /// Each with its entity's key, or its event's serial.
    pub(crate) records: Vec<(u64, Record)>,
}

impl Datagram {
    /// Serializes the first `most_items` of a packet.
    pub(crate) fn write(packet: &Packet, most_items: usize, source: &impl Source) -> Self {
        let sent = |item: Item| Sent {
            state: source.state(item),
            detail: item.detail(),
            is_own: item.is_own(),
        };
        let leave = |item: Item| {
            let (child_links, is_retained) = (source.child_links(item), item.is_retained());
            (item.key(), Record::Leave { child_links, is_retained })
        };
        let enter = |item: Item| match item.is_retained() {
            true => (item.key(), Record::Return(sent(item))),
            false => (item.key(), Record::Enter(sent(item))),
        };
        let update = |item: Item| {
            let baseline = item.baseline().map(|tick| source.version_at(item, tick));
            (item.key(), Record::Update { sent: sent(item), baseline })
        };
        let records = (packet.leaves().map(leave))
            .chain(packet.enters().map(enter))
            .chain(packet.updates().map(update))
            .chain(packet.events().map(|it| (it.serial(), Record::Event { id: it.id() })));
        Self {
            session: packet.session(),
            number: packet.number(),
            witness_key: packet.witness_key(),
            records: records.take(most_items).collect(),
        }
    }
}
