//! A cell's dealings with the coordinator: heartbeats, its lease, and its part in a recovery.

use super::outputs::{Event, Status};
use super::peers::Peer;
use super::state::Member;
use crate::base::error::Result;
use crate::base::format::to_bytes;
use crate::base::ids::CellId;
use crate::base::limits::MAX_CELLS;
use crate::handoff::era::is_draining;
use crate::handoff::link::Link;
use crate::handoff::node::Dismissal;
use crate::handoff::store::Store;
use crate::handoff::wire::{
    Body, CellRecord, ClusterState, CoordinatorRecord, Heartbeat, MESSAGE, Message, Offer, Record,
    Term, VERSIONS, apply_records,
};
use crate::partition::{Map, Report};

impl Member {
    pub(crate) fn status(&self) -> Status {
        match (self.uplink.dismissal, self.uplink.lease_until) {
            (Some(dismissal), _) => Status::Dismissed(dismissal),
            (None, None) => Status::Joining,
            (None, Some(until)) if self.now < until => Status::Active,
            (None, Some(_)) => Status::Suspended,
        }
    }

    /// Starts a link to a coordinator, and tells it all that it may have lost.
    pub(super) fn open_uplink(&mut self, term: Term) {
        let uplink = &mut self.uplink;
        (uplink.term, uplink.link, uplink.version) = (term, Link::new(&self.config), 1);
        if let newest_version @ 2.. = self.config.protocol_version {
            uplink.link.push(&CellRecord::Report(&to_bytes(&Offer { newest_version })));
        }
        let known = uplink.map.as_ref().map(|map| (uplink.cluster.clone(), map.to_bytes()));
        uplink.link.push(&CellRecord::Hello { settings: self.config.shared(), known });
        self.send_heartbeat();
        self.repeat_notes();
    }

    pub(super) fn send_heartbeat(&mut self) {
        let (uplink, peers) = (&mut self.uplink, &self.peers.0);
        let have_delivered =
            |mark: fn(&Peer) -> u64| peers.iter().all(|peer| peer.link.has_delivered(mark(peer)));
        if have_delivered(|peer| peer.era_mark) {
            uplink.flushed_era = uplink.cluster.era;
        }
        let stored = self.checkpoints.stored;
        let stored_era = self.config.checkpoint_every.map_or(u64::MAX, |_| stored.era);
        uplink.link.push(&CellRecord::Heartbeat(Heartbeat {
            sent_at: self.now,
            edition: uplink.cluster.edition,
            finished_era: uplink.flushed_era.min(stored_era),
            stored_checkpoint: stored.number,
            has_followed_map: !uplink.is_map_new && have_delivered(|peer| peer.map_mark),
            is_idle: self.offloads.is_empty() && peers.iter().all(|p| p.handoff_marks.is_empty()),
            wants_to_retire: uplink.wants_to_retire,
        }));
    }

    /// Sends this tick's heartbeat, and the load report that goes with it.
    pub(super) fn report(&mut self, report: Option<&mut Report>) {
        if self.uplink.dismissal.is_some() || self.uplink.link.is_congested(self.now) {
            return;
        }
        self.send_heartbeat();
        if let Some(report) = report {
            // A recovery may still need what this cell knows, so it cannot be deleted yet.
            let unsettled = self.ledger.sent.len() + self.ledger.despawns().take(1).count();
            report.set_pending_handoffs(unsettled as u32);
            report.write_bytes(&mut self.encoded);
            self.uplink.link.push(&CellRecord::Report(&self.encoded));
        }
    }

    /// Once the host has made the handoffs that a new map calls for, notes how to tell that they
    /// have arrived. The coordinator does not balance again on reports from before that.
    pub(super) fn mark_map_handoffs(&mut self) {
        if self.uplink.is_map_new && self.offloads.is_empty() {
            self.uplink.is_map_new = false;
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
        if message.term < self.uplink.term {
            return Ok(());
        }
        self.clock.catch_up(message.clock);
        match message.body {
            Body::Dismiss(dismissal) => self.dismiss(dismissal, store),
            _ if message.term > self.uplink.term => self.open_uplink(message.term),
            Body::Announce => {}
            Body::Link(carried) if self.uplink.link.is_foreign(&carried) => {
                self.dismiss(Dismissal::IdInUse, store);
            }
            Body::Link(carried) => {
                self.uplink.link.receive(self.now, carried)?;
                let (mut frame, mut outcome) = (std::mem::take(&mut self.frame), Ok(()));
                while self.uplink.link.next_frame(&mut frame) {
                    outcome = outcome.and(apply_records(&frame, |record| self.obey(record, store)));
                }
                self.frame = frame;
                return outcome;
            }
        }
        Ok(())
    }

    fn dismiss(&mut self, mut dismissal: Dismissal, store: &mut impl Store) {
        self.scan(store);
        let keys: Vec<u64> = self.table.owned().map(|tracked| tracked.key).collect();
        // A restarted coordinator no longer knows why a cell left the map.
        let was_draining = self.map().is_some_and(|map| is_draining(map, self.id));
        if was_draining && keys.is_empty() && self.ledger.sent.is_empty() {
            dismissal = Dismissal::Retired;
        }
        if dismissal == Dismissal::Retired {
            self.events.extend(keys.into_iter().map(|key| Event::Lost { key }));
        }
        self.uplink.dismissal = Some(dismissal);
    }

    fn obey(&mut self, record: Record<CoordinatorRecord>, store: &mut impl Store) -> Result<()> {
        let record = match record {
            Record::Plain(record) => record,
            Record::Extension(it) if it.is(VERSIONS) => return self.on_versions(it.value, store),
            Record::Extension(extension) => return MESSAGE.skip(extension),
        };
        match record {
            CoordinatorRecord::ClusterState(cluster, map) => {
                self.on_cluster_state(cluster, map, store)?
            }
            CoordinatorRecord::Lease { until, is_extension } => {
                // A lease that never lapsed proves that no coordinator has declared this cell dead.
                if !is_extension || self.status() == Status::Active {
                    self.uplink.lease_until = self.uplink.lease_until.max(Some(until));
                }
            }
            CoordinatorRecord::Interest(rect) => self.uplink.interest = Some(rect.checked()?),
            CoordinatorRecord::ListOrphans => {
                for sent in self.ledger.sent.values().filter(|sent| !self.peers.contains(sent.to)) {
                    let (era, saved) = (sent.era, sent.saved.clone());
                    self.uplink.link.push_listed(&CellRecord::Orphan { era, saved });
                }
            }
            CoordinatorRecord::Query { key } => {
                if let Some(epoch) = self.evidence(key, store) {
                    self.uplink.link.push_listed(&CellRecord::Evidence { key, epoch });
                }
            }
            CoordinatorRecord::Restore(saved) => self.on_restore(&saved, store)?,
            CoordinatorRecord::Sync(number) => self.uplink.link.push(&CellRecord::Synced(number)),
        }
        Ok(())
    }

    /// The latest epoch up to which this cell can account for a key. A ghost proves nothing: its
    /// owner may be the cell that died.
    fn evidence(&mut self, key: u64, store: &mut impl Store) -> Option<u64> {
        if self.find(key, store).is_some_and(|slot| self.table[slot].is_owned()) {
            return Some(u64::MAX);
        }
        let sent = self.ledger.sent.get(&key).filter(|sent| self.peers.contains(sent.to));
        sent.map(|sent| sent.epoch).max(self.ledger.last_despawn(key))
    }

    fn on_versions(&mut self, value: &[u8], store: &impl Store) -> Result<()> {
        let versions: Vec<(u32, u16)> = MESSAGE.read(value)?;
        let own = versions.iter().find(|&&(cell, _)| cell == self.id.0).map_or(1, |&(_, it)| it);
        let own = own.clamp(1, self.config.protocol_version);
        if std::mem::replace(&mut self.uplink.version, own) < own {
            self.repeat_spawn_notes(store);
        }
        // A coordinator that reconciles names only this cell.
        if self.uplink.has_spoken() {
            self.peers.0.iter_mut().for_each(|peer| peer.is_absent = true);
        }
        for (cell, version) in versions {
            self.peers.get(CellId(cell)).into_iter().for_each(|peer| peer.is_absent = false);
            // A process never changes its version, so one that is known outlasts the coordinator.
            let version = version.min(self.uplink.version);
            if let Some(peer) = self.peers.get(CellId(cell)).filter(|peer| peer.version < version) {
                peer.version = version;
                peer.is_owed_demand |= self.told.has_demand();
                self.is_demand_owed = true;
            }
        }
        Ok(())
    }

    fn on_cluster_state(
        &mut self,
        cluster: ClusterState,
        map: Option<&[u8]>,
        store: &impl Store,
    ) -> Result<()> {
        if let Some(map) = map.map(Map::from_bytes).transpose()? {
            if map.space() != self.address.space || !map.contains(self.id) {
                return Err(MESSAGE.corrupt("its map does not hold this cell"));
            }
            for cell in self.peers.follow(&map, self.id, self.told.has_demand(), &self.config) {
                self.uplink.former_peers.truncate(MAX_CELLS);
                self.uplink.former_peers.push_front(cell);
                self.plan_expiry();
            }
            self.reach.follow(&map, self.id, &self.config);
            (self.uplink.map, self.uplink.is_map_new) = (Some(map), true);
            (self.due.demand, self.due.everything, self.is_demand_owed) = (true, true, true);
            self.due.game_events = true;
            self.find_outsiders();
            self.list_offloads(store);
        }
        if cluster.edition.term != self.uplink.cluster.edition.term {
            self.peers.0.iter_mut().for_each(|peer| peer.is_absent = false);
        }
        if cluster.era != self.uplink.cluster.era {
            self.peers.0.iter_mut().for_each(|peer| peer.era_mark = peer.link.mark());
        }
        if cluster.unsettled_from > self.uplink.cluster.unsettled_from {
            self.ledger.settle(cluster.unsettled_from);
        }
        if self.uplink.cluster.is_recovering && !cluster.is_recovering {
            self.plan_expiry();
        }
        self.uplink.is_urgent = self.map().is_some_and(|map| cluster.is_urgent(map));
        self.uplink.cluster = cluster;
        Ok(())
    }
}
