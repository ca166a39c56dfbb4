//! A cell's state, and the calls that only read or set a part of it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::lease::Uplink;
use super::ledger::Ledger;
use super::outputs::{Event, Stats, Status};
use super::peers::Peers;
use super::reach::Reach;
use super::recent_events::RecentEvents;
use super::saving::Checkpoints;
use super::table::{Table, Tracked};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::geometry::Rect;
use crate::base::ids::{CellId, EntityId, SpaceId};
use crate::base::limits::MAX_PENDING_EVENTS;
use crate::handoff::config::Config;
use crate::handoff::node::Node;
use crate::handoff::store::{Drift, Needs, Store};
use crate::handoff::wire::{Address, COUNTER_LIMIT, Clock, Term};
use crate::partition::{Map, Report};

/// Work that waits until the host asks for messages, so that it is done once and sent in one batch.
#[derive(Debug, Default)]
pub(super) struct Due {
    pub(super) demand: bool,
    /// Owned entities to share.
    pub(super) slots: Vec<u32>,
    /// Share every owned entity, as what other cells need has changed.
    pub(super) everything: bool,
    /// Look at children and attached families again, as a ghost among them may have changed.
    pub(super) families: bool,
    /// Look again at which cells need this tick's game events.
    pub(super) game_events: bool,
}

/// The peers that may need ghosts of plain entities inside this cell's home.
#[derive(Debug, Default)]
pub(super) struct Neighbours {
    /// Each one's id and index among the peers. Its place here is its bit in a shortcut.
    pub(super) peers: Vec<(CellId, usize)>,
    /// Boxes outside which a neighbour needs no new ghost, each with that neighbour's bit.
    pub(super) zones: Vec<(Rect, u32)>,
    /// The bits of those that take steps at the moment.
    pub(super) open: u32,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub(super) id: CellId,
    pub(super) address: Address,
    pub(super) config: Config,
    pub(super) now: Duration,
    /// When the last tick began.
    ticked_at: Duration,
    pub(super) clock: Clock,
    pub(super) uplink: Uplink,
    pub(super) peers: Peers,
    pub(super) neighbours: Neighbours,
    pub(super) table: Table,
    pub(super) ledger: Ledger,
    pub(super) checkpoints: Checkpoints,
    pub(super) game_events: RecentEvents,
    pub(super) needs: Needs,
    /// This cell's own, with everything that it needs.
    pub(super) reach: Reach,
    /// The part of that which the other cells cannot work out from the map.
    pub(super) told: Reach,
    /// Whether some peer may be owed that.
    pub(super) is_demand_owed: bool,
    /// The root and slot of each member of an attached family, sorted.
    pub(super) families: Vec<(u32, u32)>,
    /// Slots of owned entities that are outside this cell's home, or attached. It may hold others.
    pub(super) outsiders: BTreeSet<u32>,
    /// Entities to offer for handoff, the last first.
    pub(super) offloads: Vec<EntityId>,
    pub(super) offers_this_tick: u32,
    /// Keys of ghosts that their owners have let go.
    pub(super) released: Vec<u64>,
    /// Keys and epochs of ghosts whose owners could not be found.
    pub(super) unknown: Vec<(u64, u64)>,
    /// Keys of ghosts that their owners may not know of.
    pub(super) wanted: Vec<u64>,
    pub(super) wanted_next_tick: Vec<u64>,
    /// By key, the way to the owner and the epoch of an entity that gave way to another bearer.
    pub(super) passed_over: BTreeMap<u64, (CellId, u64)>,
    /// The viewed entities of the frame that is being applied that differ from the sender's.
    pub(super) drifts: FxHashMap<u64, Drift>,
    /// When the ghosts of cells that have left the space expire.
    pub(super) expiry: Option<Duration>,
    pub(super) due: Due,
    pub(super) events: VecDeque<Event>,
    pub(super) totals: Stats,
    /// The peer at which `poll_transmit` goes on.
    pub(super) next_peer: usize,
    // Scratch space.
    pub(super) listed_slots: Vec<u32>,
    pub(super) encoded: Vec<u8>,
    pub(super) spare: [Vec<u8>; 2],
    pub(super) frame: Vec<u8>,
}

impl Member {
    pub(crate) fn new(space: SpaceId, id: CellId, config: Config) -> Self {
        let mut member = Self {
            id,
            address: Address { space, node: Node::Cell(id) },
            now: Duration::ZERO,
            ticked_at: Duration::ZERO,
            clock: Clock::default(),
            uplink: Uplink::new(&config),
            peers: Peers::default(),
            neighbours: Neighbours::default(),
            table: Table::default(),
            ledger: Ledger::default(),
            checkpoints: Checkpoints::default(),
            game_events: RecentEvents::default(),
            needs: Needs::default(),
            reach: Reach::new(&config),
            told: Reach::new(&config),
            config,
            is_demand_owed: false,
            families: Vec::new(),
            outsiders: BTreeSet::new(),
            offloads: Vec::new(),
            offers_this_tick: 0,
            released: Vec::new(),
            unknown: Vec::new(),
            wanted: Vec::new(),
            wanted_next_tick: Vec::new(),
            passed_over: BTreeMap::new(),
            drifts: FxHashMap::default(),
            expiry: None,
            due: Due::default(),
            events: VecDeque::new(),
            totals: Stats::default(),
            next_peer: 0,
            listed_slots: Vec::new(),
            encoded: Vec::new(),
            spare: Default::default(),
            frame: Vec::new(),
        };
        member.open_uplink(Term::default());
        member
    }

    pub(crate) fn advance(&mut self, now: Duration) -> Result<()> {
        self.now = check::time(self.now, now)?;
        Ok(())
    }

    /// The protocol's part of a tick's first half, once the host's changes are in the world.
    pub(crate) fn tick(&mut self, report: Option<&mut Report>, store: &mut impl Store) {
        self.clear_overdue_parents(store);
        self.scan(store);
        self.offers_this_tick = 0;
        self.list_offloads(store);
        // Without a lease and the latest map, a cell that has only just joined would count as gone.
        let knows_the_space = self.status() == Status::Active && self.uplink.has_spoken();
        if knows_the_space && !self.uplink.cluster.is_recovering {
            self.expire_ghosts(store);
        }
        self.wanted.append(&mut self.wanted_next_tick);
        self.prepare_checkpoint(store);
        self.report(report);
    }

    /// A child waits for its parent only while news of that can come.
    fn clear_overdue_parents(&mut self, store: &mut impl Store) {
        let elapsed = self.now - std::mem::replace(&mut self.ticked_at, self.now);
        let hears_all = self.status() == Status::Active
            && !self.uplink.cluster.is_recovering
            && !self.peers.0.iter().any(|peer| peer.link.is_congested(self.now));
        let elapsed = elapsed.min(self.config.resend_after) * u32::from(hears_all);
        let patience = (self.config.stall_time(), self.config.lease);
        for entity in store.clear_overdue_parents(elapsed, patience) {
            let cleared = store.occupant(entity.index());
            self.events.extend(cleared.map(|(entity, key)| Event::ParentCleared { entity, key }));
        }
    }

    pub(crate) fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub(super) fn check_event_room(&self) -> Result<usize> {
        check::count("events that were not polled", self.events.len() + 1, MAX_PENDING_EVENTS)
    }

    // An entity that the host has just spawned is not tracked yet; these answer for it too.

    pub(crate) fn payload(&self, entity: EntityId) -> &[u8] {
        self.table.of(entity).map_or(&[], |tracked| &tracked.details.payload)
    }

    pub(crate) fn ghost_payload(&self, entity: EntityId) -> (u64, &[u8]) {
        let payload = self.table.of(entity).map(|tracked| &tracked.details.ghost_payload);
        payload.map_or((0, &[]), |payload| (payload.version, &payload.bytes))
    }

    pub(crate) fn owner(&self, entity: EntityId) -> CellId {
        let ghost = self.table.of(entity).and_then(Tracked::ghost);
        ghost.map_or(self.id, |it| if it.owner == self.id { it.source } else { it.owner })
    }

    pub(crate) fn epoch(&self, entity: EntityId) -> u64 {
        self.table.of(entity).map_or(0, |tracked| tracked.details.epoch)
    }

    pub(crate) fn catch_up(&mut self, epoch: u64) -> Result<()> {
        // Half of what other nodes accept, so that the clock has room to go on.
        if epoch >= COUNTER_LIMIT / 2 {
            return Err(Error::invalid("the epoch", epoch as f64, "one that a cell has given"));
        }
        self.clock.epoch = self.clock.epoch.max(epoch);
        Ok(())
    }

    pub(crate) fn id(&self) -> CellId {
        self.id
    }

    pub(crate) fn map(&self) -> Option<&Map> {
        self.uplink.map.as_ref()
    }

    /// What the coordinator wants this cell to keep loaded.
    pub(crate) fn interest(&self) -> Option<Rect> {
        self.uplink.interest
    }

    pub(crate) fn retire(&mut self) {
        self.uplink.wants_to_retire = true;
    }

    /// `entities` counts the world's, ghosts included.
    pub(crate) fn stats(&self, entities: usize) -> Stats {
        let peers = self.peers.0.iter();
        let links = peers.clone().map(|peer| &peer.link).chain([&self.uplink.link]);
        Stats {
            owned: entities - self.table.ghost_count(),
            ghosts: self.table.ghost_count(),
            handoffs_in_flight: peers.map(|peer| peer.handoff_marks.len()).sum(),
            queued_bytes: links.map(|link| link.queued_bytes()).sum(),
            ..self.totals
        }
    }
}
