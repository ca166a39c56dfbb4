//! A cell's half of the protocol.

mod durable;
mod ghosts;
mod ledger;
mod outputs;
mod peers;
mod session;
mod share;
mod table;
mod transfer;

use std::collections::VecDeque;
use std::time::Duration;

use durable::Checkpoints;
use ledger::Ledger;
pub use outputs::{Event, Stats, Status};
use peers::{Peers, Reach};
use rustc_hash::FxHashSet;
use session::Session;
use table::{Role, Table, Tracked};

use super::config::Config;
use super::roster::Term;
use super::store::Store;
use super::wire::{Address, Body, Clock, Demand, MESSAGE, Node, PeerRecord, apply_records};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::geometry::Rect;
use crate::base::handle::Handle;
use crate::base::ids::{CellId, EntityId, SpaceId};
use crate::base::limits::MAX_PENDING_EVENTS;
use crate::partition::{Map, Report};

/// Work that waits until the host asks for messages, so that it is done once and sent in one batch.
#[derive(Debug, Default)]
struct Due {
    demand: bool,
    sharing: bool,
    /// Entities to share even if `sharing` is not due.
    shared_slots: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Member {
    id: CellId,
    address: Address,
    config: Config,
    now: Duration,
    clock: Clock,
    session: Session,
    peers: Peers,
    table: Table,
    ledger: Ledger,
    checkpoints: Checkpoints,
    /// This cell's own, with everything that it needs.
    reach: Reach,
    /// The part of that which the other cells cannot work out from the map.
    told_demand: Demand,
    viewers: Vec<EntityId>,
    offloads: Vec<EntityId>,
    /// Keys of ghosts, by what is to be done about them.
    released: Vec<u64>,
    wanted: Vec<u64>,
    wanted_next_tick: Vec<u64>,
    /// Viewed entities of the frame that is being applied, whose state here is not the sender's.
    newer_than_viewed: FxHashSet<u64>,
    sweep_at: Option<Duration>,
    due: Due,
    events: VecDeque<Event>,
    totals: Stats,
    /// The peer at which `poll_transmit` goes on.
    next_peer: usize,
    // Scratch space.
    near_peers: Vec<usize>,
    encoded: Vec<u8>,
    frame: Vec<u8>,
}

impl Member {
    pub(crate) fn new(space: SpaceId, id: CellId, config: Config) -> Self {
        let mut member = Self {
            id,
            address: Address { space, node: Node::Cell(id) },
            now: Duration::ZERO,
            clock: Clock::default(),
            session: Session::new(&config),
            config,
            peers: Peers::default(),
            table: Table::default(),
            ledger: Ledger::default(),
            checkpoints: Checkpoints::default(),
            reach: Reach::default(),
            told_demand: Demand::default(),
            viewers: Vec::new(),
            offloads: Vec::new(),
            released: Vec::new(),
            wanted: Vec::new(),
            wanted_next_tick: Vec::new(),
            newer_than_viewed: FxHashSet::default(),
            sweep_at: None,
            due: Due::default(),
            events: VecDeque::new(),
            totals: Stats::default(),
            next_peer: 0,
            near_peers: Vec::new(),
            encoded: Vec::new(),
            frame: Vec::new(),
        };
        member.open_session(Term::default());
        member
    }

    pub(crate) fn advance(&mut self, now: Duration) -> Result<()> {
        self.now = check::time(self.now, now)?;
        Ok(())
    }

    /// The protocol's part of a tick's first half, once the host's changes are in the world.
    pub(crate) fn tick(&mut self, report: Option<&mut Report>, store: &mut impl Store) {
        self.scan(store);
        self.list_offloads();
        if !self.session.roster.is_recovering {
            self.sweep(store);
        }
        self.wanted.append(&mut self.wanted_next_tick);
        self.report(report);
    }

    pub(crate) fn handle_message(
        &mut self,
        now: Duration,
        bytes: &[u8],
        store: &mut impl Store,
    ) -> Result<()> {
        let outcome = self.take_message(now, bytes, store);
        self.totals.messages_refused += u64::from(outcome.is_err());
        outcome
    }

    fn take_message(&mut self, now: Duration, bytes: &[u8], store: &mut impl Store) -> Result<()> {
        let (from, message) = self.address.read(bytes)?;
        self.check_event_room()?;
        self.advance(now)?;
        let (from, carried) = match (from, &message.body) {
            _ if self.session.dismissal.is_some() => return Ok(()),
            (Node::Coordinator, _) => return self.on_coordinator_message(message, store),
            (Node::Cell(from), &Body::Link(carried)) => (from, carried),
            (Node::Cell(_), _) => return Err(MESSAGE.corrupt("only a coordinator may send it")),
        };
        // A stranger is either dead, or has joined in a map that is on its way and will try again.
        let Some(peer) = self.peers.get(from) else { return Ok(()) };
        peer.link.receive(now, carried)?;
        while peer.handoff_marks.pop_front_if(|mark| peer.link.has_delivered(*mark)).is_some() {}
        if peer.is_behind && !peer.link.is_congested(now) {
            (peer.is_behind, self.due.sharing) = (false, true);
        }
        self.clock.catch_up(message.clock);

        let (mut frame, mut outcome) = (std::mem::take(&mut self.frame), Ok(()));
        while self.peers.get(from).is_some_and(|peer| peer.link.next_frame(&mut frame)) {
            outcome = outcome.and(apply_records(&frame, |record| self.apply(from, record, store)));
            self.newer_than_viewed.clear();
        }
        self.frame = frame;
        outcome
    }

    fn apply(&mut self, from: CellId, record: PeerRecord, store: &mut impl Store) -> Result<()> {
        match record {
            PeerRecord::Ghost(image) => self.on_ghost(from, image, store)?,
            PeerRecord::Step { key, version, x, y } => {
                self.on_step(from, (key, version), (x, y), store)?;
            }
            PeerRecord::Release(image) => self.on_release(from, image, store)?,
            PeerRecord::Jumped(image) => self.on_jumped(image, store)?,
            PeerRecord::Gone { key, epoch } => self.on_gone(key, epoch, store),
            PeerRecord::Moved { key, epoch, to } => {
                self.on_moved(from, (key, epoch), CellId(to), store)?;
            }
            PeerRecord::Viewed { image, source, owner } => {
                self.on_viewed(image, (CellId(source), CellId(owner)), store)?;
            }
            PeerRecord::Handoff { parcel, holders, view } => {
                self.on_handoff(from, &parcel, (&holders, view), store)?;
            }
            PeerRecord::Routed { key, epoch, origin, errand } => {
                self.on_routed((key, epoch), CellId(origin), errand, store);
            }
            PeerRecord::Unknown { key, epoch } => self.on_unknown(key, epoch, store),
            PeerRecord::Demand(demand) => {
                if let Some(peer) = self.peers.get(from) {
                    (peer.reach.demand, self.due.sharing) = (demand, true);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn poll_transmit(
        &mut self,
        bytes: &mut Vec<u8>,
        store: &mut impl Store,
    ) -> Option<Node> {
        if self.session.dismissal.is_some() {
            return None;
        }
        self.queue_what_is_due(store);
        let to = self.write_next_message(bytes)?;
        self.totals.messages_sent += 1;
        self.totals.bytes_sent += bytes.len() as u64;
        Some(to)
    }

    fn queue_what_is_due(&mut self, store: &mut impl Store) {
        self.mark_map_handoffs();
        if std::mem::take(&mut self.due.demand) {
            self.review_demand(store);
            self.tell_demand();
        }
        self.remove_released(store);
        self.ask_for_wanted(store);
        if std::mem::take(&mut self.due.sharing) {
            self.due.shared_slots.clear();
            self.share_all(store);
        }
        while let Some(slot) = self.due.shared_slots.pop() {
            self.share(slot, 0..self.peers.0.len(), store);
        }
    }

    fn write_next_message(&mut self, bytes: &mut Vec<u8>) -> Option<Node> {
        let Self { address, clock, now, .. } = *self;
        if let Some(carried) = self.session.link.poll(now) {
            address.write(Node::Coordinator, clock, self.session.term, Body::Link(carried), bytes);
            return Some(Node::Coordinator);
        }
        let count = self.peers.0.len();
        for index in (0..count).map(|offset| (self.next_peer + offset) % count) {
            let peer = &mut self.peers.0[index];
            peer.viewed_in_frame.clear();
            if let Some(carried) = peer.link.poll(now) {
                let to = Node::Cell(peer.id);
                address.write(to, clock, Term::default(), Body::Link(carried), bytes);
                self.next_peer = index;
                return Some(to);
            }
        }
        None
    }

    pub(crate) fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn check_event_room(&self) -> Result<usize> {
        check::count("events that were not polled", self.events.len() + 1, MAX_PENDING_EVENTS)
    }

    fn tracked_mut(&mut self, entity: EntityId, store: &impl Store) -> Result<&mut Tracked> {
        match self.refresh(entity.index(), store) {
            Some(row) if row.entity == entity => Ok(&mut self.table[entity.index()]),
            _ => Err(entity.stale()),
        }
    }

    fn owned_mut(&mut self, entity: EntityId, store: &impl Store) -> Result<&mut Tracked> {
        let tracked = self.tracked_mut(entity, store)?;
        if !tracked.is_owned() {
            let key = tracked.row.key;
            return Err(Error::conflict(format!("the entity with key {key} is a ghost here")));
        }
        Ok(tracked)
    }

    pub(crate) fn set_payload(
        &mut self,
        entity: EntityId,
        bytes: &[u8],
        store: &impl Store,
    ) -> Result<()> {
        if let Some(owned) = self.owned_mut(entity, store)?.owned() {
            bytes.clone_into(&mut owned.payload);
        }
        Ok(())
    }

    pub(crate) fn set_ghost_payload(
        &mut self,
        entity: EntityId,
        bytes: &[u8],
        store: &impl Store,
    ) -> Result<()> {
        let tracked = self.owned_mut(entity, store)?;
        if tracked.ghost_payload != bytes {
            bytes.clone_into(&mut tracked.ghost_payload);
            tracked.ghost_payload_version += 1;
            tracked.redescribe();
            tracked.stamp.changed_at = tracked.stamp.version;
        }
        Ok(())
    }

    // An entity that the host has just spawned is not tracked yet; these answer for it too.

    pub(crate) fn payload(&self, entity: EntityId) -> &[u8] {
        match self.table.of(entity) {
            Some(Tracked { role: Role::Owned(owned), .. }) => &owned.payload,
            _ => &[],
        }
    }

    pub(crate) fn ghost_payload(&self, entity: EntityId) -> (u64, &[u8]) {
        let tracked = self.table.of(entity);
        tracked.map_or((0, &[]), |tracked| (tracked.ghost_payload_version, &tracked.ghost_payload))
    }

    pub(crate) fn owner(&self, entity: EntityId) -> CellId {
        match self.table.of(entity) {
            Some(Tracked { role: Role::Ghost(ghost), .. }) => ghost.owner,
            _ => self.id,
        }
    }

    pub(crate) fn epoch(&self, entity: EntityId) -> u64 {
        self.table.of(entity).map_or(0, |tracked| tracked.epoch)
    }

    pub(crate) fn id(&self) -> CellId {
        self.id
    }

    pub(crate) fn map(&self) -> Option<&Map> {
        self.session.map.as_ref()
    }

    /// What the coordinator wants this cell to keep loaded.
    pub(crate) fn interest(&self) -> Option<Rect> {
        self.session.interest
    }

    pub(crate) fn retire(&mut self) {
        self.session.wants_to_retire = true;
    }

    pub(crate) fn stats(&self, owned: usize, ghosts: usize) -> Stats {
        let peers = self.peers.0.iter();
        let links = peers.clone().map(|peer| &peer.link).chain([&self.session.link]);
        Stats {
            owned,
            ghosts,
            handoffs_in_flight: peers.map(|peer| peer.handoff_marks.len()).sum(),
            queued_bytes: links.map(|link| link.queued_bytes()).sum(),
            ..self.totals
        }
    }
}
