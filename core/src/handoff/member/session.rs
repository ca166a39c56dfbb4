//! A cell's dealings with the coordinator: its lease, the roster, and its part in a recovery.

use std::collections::VecDeque;
use std::time::Duration;

use super::Member;
use super::outputs::{Event, Status};
use super::peers::Peer;
use crate::base::error::Result;
use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::base::limits::MAX_CELLS;
use crate::handoff::config::Config;
use crate::handoff::link::Link;
use crate::handoff::roster::{Roster, Term, is_draining};
use crate::handoff::store::Store;
use crate::handoff::wire::{
    Body, CellRecord, CoordinatorRecord, Dismissal, Heartbeat, MESSAGE, Message, apply_records,
};
use crate::partition::{Map, Report};

#[derive(Debug)]
pub(super) struct Session {
    pub(super) term: Term,
    pub(super) link: Link,
    pub(super) roster: Roster,
    pub(super) map: Option<Map>,
    pub(super) is_urgent: bool,
    pub(super) interest: Option<Rect>,
    pub(super) dismissal: Option<Dismissal>,
    pub(super) wants_to_retire: bool,
    /// The last cells to have left the map.
    former_peers: VecDeque<CellId>,
    /// Whether the handoffs that the latest map calls for are yet to be made.
    is_map_new: bool,
    lease_until: Option<Duration>,
    /// The latest era before which everything that was sent has been acknowledged.
    flushed_era: u64,
}

impl Session {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            term: Term::default(),
            link: Link::new(config),
            roster: Roster::default(),
            map: None,
            is_urgent: false,
            interest: None,
            dismissal: None,
            wants_to_retire: false,
            former_peers: VecDeque::new(),
            is_map_new: false,
            lease_until: None,
            flushed_era: 0,
        }
    }

    /// Whether a cell that is not in the map could be in one that is still on its way here.
    pub(super) fn may_be_joining(&self, cell: CellId) -> bool {
        !self.former_peers.contains(&cell)
    }
}

impl Member {
    pub(crate) fn status(&self) -> Status {
        match (self.session.dismissal, self.session.lease_until) {
            (Some(dismissal), _) => Status::Dismissed(dismissal),
            (None, None) => Status::Joining,
            (None, Some(until)) if self.now < until => Status::Active,
            (None, Some(_)) => Status::Suspended,
        }
    }

    /// Starts a link to a coordinator, and tells it all that it may have lost.
    pub(super) fn open_session(&mut self, term: Term) {
        let session = &mut self.session;
        (session.term, session.link) = (term, Link::new(&self.config));
        let known = session.map.as_ref().map(|map| (session.roster.clone(), map.to_bytes()));
        session.link.push(&CellRecord::Hello { settings: self.config.shared(), known });
        self.send_heartbeat();
        self.repeat_notes();
    }

    pub(super) fn send_heartbeat(&mut self) {
        let (session, peers) = (&mut self.session, &self.peers.0);
        let have_delivered =
            |mark: fn(&Peer) -> u64| peers.iter().all(|peer| peer.link.has_delivered(mark(peer)));
        if have_delivered(|peer| peer.era_mark) {
            session.flushed_era = session.roster.era;
        }
        let stored = self.checkpoints.stored;
        let stored_era = self.config.checkpoint_every.map_or(u64::MAX, |_| stored.era);
        session.link.push(&CellRecord::Heartbeat(Heartbeat {
            sent_at: self.now,
            edition: session.roster.edition,
            finished_era: session.flushed_era.min(stored_era),
            stored_checkpoint: stored.number,
            has_followed_map: !session.is_map_new && have_delivered(|peer| peer.map_mark),
            is_idle: self.offloads.is_empty() && peers.iter().all(|p| p.handoff_marks.is_empty()),
            wants_to_retire: session.wants_to_retire,
        }));
    }

    /// Sends this tick's heartbeat, and the load report that goes with it.
    pub(super) fn report(&mut self, report: Option<&mut Report>) {
        if self.session.dismissal.is_some() || self.session.link.is_congested(self.now) {
            return;
        }
        self.send_heartbeat();
        if let Some(report) = report {
            // A recovery may still need what this cell knows, so it cannot be deleted yet.
            let unsettled = self.ledger.sent.len() + self.ledger.despawns().take(1).count();
            report.set_pending_handoffs(unsettled as u32);
            report.write_bytes(&mut self.encoded);
            self.session.link.push(&CellRecord::Report(&self.encoded));
        }
    }

    /// Once the host has made the handoffs that a new map calls for, notes how to tell that they
    /// have arrived. The coordinator does not balance again on reports from before that.
    pub(super) fn mark_map_handoffs(&mut self) {
        if self.session.is_map_new && self.offloads.is_empty() {
            self.session.is_map_new = false;
            for peer in &mut self.peers.0 {
                peer.map_mark = peer.handoff_marks.back().copied().unwrap_or(0);
            }
        }
    }

    pub(super) fn on_coordinator_message(
        &mut self,
        message: Message,
        store: &mut impl Store,
    ) -> Result<()> {
        if message.term < self.session.term {
            return Ok(());
        }
        self.clock.catch_up(message.clock);
        match message.body {
            Body::Dismiss(dismissal) => self.dismiss(dismissal, store),
            _ if message.term > self.session.term => self.open_session(message.term),
            Body::Announce => {}
            Body::Link(carried) if self.session.link.is_foreign(&carried) => {
                self.dismiss(Dismissal::IdInUse, store);
            }
            Body::Link(carried) => {
                self.session.link.receive(self.now, carried)?;
                let (mut frame, mut outcome) = (std::mem::take(&mut self.frame), Ok(()));
                while self.session.link.next_frame(&mut frame) {
                    outcome = outcome.and(apply_records(&frame, |record| self.obey(record, store)));
                }
                self.frame = frame;
                return outcome;
            }
        }
        Ok(())
    }

    fn dismiss(&mut self, mut dismissal: Dismissal, store: &impl Store) {
        self.scan(store);
        let owned = self.table.iter().filter(|tracked| tracked.is_owned());
        let keys: Vec<u64> = owned.map(|tracked| tracked.row.key).collect();
        // A restarted coordinator no longer knows why a cell left the map.
        let was_draining = self.map().is_some_and(|map| is_draining(map, self.id));
        if was_draining && keys.is_empty() && self.ledger.sent.is_empty() {
            dismissal = Dismissal::Retired;
        }
        if dismissal == Dismissal::Retired {
            self.events.extend(keys.into_iter().map(|key| Event::Lost { key }));
        }
        self.session.dismissal = Some(dismissal);
    }

    fn obey(&mut self, record: CoordinatorRecord, store: &mut impl Store) -> Result<()> {
        match record {
            CoordinatorRecord::Roster(roster, map) => self.on_roster(roster, map)?,
            CoordinatorRecord::Lease { until, is_extension } => {
                // A lease that never lapsed proves that no coordinator has declared this cell dead.
                if !is_extension || self.status() == Status::Active {
                    self.session.lease_until = self.session.lease_until.max(Some(until));
                }
            }
            CoordinatorRecord::Interest(rect) => self.session.interest = Some(rect.checked()?),
            CoordinatorRecord::ListOrphans => {
                for sent in self.ledger.sent.values().filter(|sent| !self.peers.contains(sent.to)) {
                    let (era, parcel) = (sent.era, sent.parcel.clone());
                    self.session.link.push_listed(&CellRecord::Orphan { era, parcel });
                }
            }
            CoordinatorRecord::Query { key } => {
                if let Some(epoch) = self.evidence(key, store) {
                    self.session.link.push_listed(&CellRecord::Evidence { key, epoch });
                }
            }
            CoordinatorRecord::Restore(parcel) => self.on_restore(&parcel, store)?,
            CoordinatorRecord::Sync(number) => self.session.link.push(&CellRecord::Synced(number)),
        }
        Ok(())
    }

    /// The latest epoch up to which this cell can account for a key. A ghost proves nothing: its
    /// owner may be the cell that died.
    fn evidence(&mut self, key: u64, store: &impl Store) -> Option<u64> {
        if self.find(key, store).is_some_and(|slot| self.table[slot].is_owned()) {
            return Some(u64::MAX);
        }
        let sent = self.ledger.sent.get(&key).filter(|sent| self.peers.contains(sent.to));
        sent.map(|sent| sent.epoch).max(self.ledger.despawned_at(key))
    }

    fn on_roster(&mut self, roster: Roster, map: Option<&[u8]>) -> Result<()> {
        if let Some(map) = map.map(Map::from_bytes).transpose()? {
            if map.space() != self.address.space || !map.contains(self.id) {
                return Err(MESSAGE.corrupt("its map does not hold this cell"));
            }
            for cell in self.peers.follow(&map, self.id, &self.told_demand, &self.config) {
                self.session.former_peers.truncate(MAX_CELLS);
                self.session.former_peers.push_front(cell);
                self.plan_sweep();
            }
            self.reach.follow(&map, self.id, &self.config);
            (self.session.map, self.session.is_map_new) = (Some(map), true);
            (self.due.demand, self.due.sharing) = (true, true);
            self.list_offloads();
        }
        if roster.era != self.session.roster.era {
            self.peers.0.iter_mut().for_each(|peer| peer.era_mark = peer.link.mark());
        }
        if roster.unsettled_from > self.session.roster.unsettled_from {
            self.ledger.settle(roster.unsettled_from);
        }
        if self.session.roster.is_recovering && !roster.is_recovering {
            self.plan_sweep();
        }
        self.session.is_urgent = self.map().is_some_and(|map| roster.is_urgent(map));
        self.session.roster = roster;
        Ok(())
    }
}
