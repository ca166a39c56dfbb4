//! Hands entities over, takes them in, and passes errands along after them.

use super::Member;
use super::ledger::Sent;
use super::outputs::{Event, Status};
use super::table::{Ghost, Owned, Role, Tracked};
use crate::base::error::{Error, Result};
use crate::base::ids::{CellId, EntityId};
use crate::base::limits::MAX_CELLS;
use crate::base::offload::Offload;
use crate::handoff::link::MAX_FRAME_BYTES;
use crate::handoff::store::{Row, Store};
use crate::handoff::wire::{Errand, MESSAGE, Packed, Parcel, PeerRecord};

impl Member {
    /// Lists the entities that belong elsewhere, so that they pop in slot order.
    pub(super) fn list_offloads(&mut self) {
        let mut offloads = std::mem::take(&mut self.offloads);
        offloads.clear();
        let owned = self.table.iter().filter(|tracked| tracked.is_owned());
        let rows = owned.map(|tracked| &tracked.row);
        let outside = rows.filter(|row| !self.reach.home.holds(row.x, row.y));
        offloads.extend(outside.filter(|row| self.target(row).is_some()).map(|row| row.entity));
        offloads.reverse();
        self.offloads = offloads;
    }

    fn target(&self, row: &Row) -> Option<CellId> {
        let margin = self.config.partition.offload_margin;
        self.map()?.offload_target(self.id, row.x, row.y, margin)
    }

    /// The peer that can take the entity now. While none can, the entity is better off here.
    fn receiver(&self, row: &Row) -> Result<usize, &'static str> {
        let to = self.target(row).ok_or("it is not due to leave this cell")?;
        let index = self.peers.position(to).ok_or("its new cell is not in the space")?;
        if self.status() != Status::Active {
            return Err("this cell holds no lease");
        }
        if self.peers.0[index].link.is_congested(self.now) {
            return Err("the link to its new cell is congested");
        }
        Ok(index)
    }

    pub(crate) fn poll_offload(&mut self, store: &impl Store) -> Option<Offload> {
        while let Some(entity) = self.offloads.pop() {
            let Ok(&mut Tracked { row, .. }) = self.owned_mut(entity, store) else { continue };
            if let Ok(index) = self.receiver(&row) {
                let (from, to) = (self.id, self.peers.0[index].id);
                return Some(Offload { entity, key: row.key, from, to });
            }
        }
        None
    }

    pub(crate) fn hand_off(&mut self, entity: EntityId, store: &mut impl Store) -> Result<()> {
        let row = self.owned_mut(entity, store)?.row;
        let key = row.key;
        let index = self.receiver(&row).map_err(|reason| {
            Error::conflict(format!("the entity with key {key} cannot be handed over: {reason}"))
        })?;
        let to = self.peers.0[index].id;
        if row.has_witness || row.parent.is_some() {
            self.send_surroundings(entity, index, store);
        }

        let epoch = self.clock.next_epoch();
        let tracked = &mut self.table[entity.index()];
        tracked.epoch = epoch;
        let parcel = pack(tracked, store, &mut self.encoded);
        let ghost = Role::Ghost(Ghost { source: self.id, owner: to, is_confirmed: true });
        let mut holders = vec![self.id.0];
        if let Role::Owned(owned) = std::mem::replace(&mut tracked.role, ghost) {
            for holder in owned.holders.iter().filter(|holder| holder.cell != to) {
                self.peers.tell(holder.cell, &PeerRecord::Moved { key, epoch, to: to.0 });
                holders.push(holder.cell.0);
            }
        }
        let (peer, view) = (&mut self.peers.0[index], &store.export_view(entity));
        peer.link.push(&PeerRecord::Handoff { parcel: parcel.clone(), holders, view });
        peer.handoff_marks.push_back(peer.link.mark());
        self.ledger.sent.insert(key, Sent { to, epoch, era: self.clock.era, parcel });

        store.demote(entity);
        self.refresh(entity.index(), store);
        self.due.demand |= row.has_witness;
        self.totals.handoffs_sent += 1;
        Ok(())
    }

    /// The receiver's ghosts may be missing or older than what the witness's client has been told.
    fn send_surroundings(&mut self, entity: EntityId, index: usize, store: &impl Store) {
        let mut slots = Vec::new();
        store.add_surroundings(entity, &mut slots);
        for slot in slots {
            let Some(Row { key, .. }) = self.refresh(slot, store) else { continue };
            let (peer, tracked) = (&mut self.peers.0[index], &mut self.table[slot]);
            if peer.link.queued_bytes() < MAX_FRAME_BYTES / 2 && peer.viewed_in_frame.insert(key) {
                let (CellId(source), CellId(owner)) = match &mut tracked.role {
                    Role::Owned(owned) => {
                        owned.include_holder(peer.id);
                        (self.id, self.id)
                    }
                    Role::Ghost(ghost) => (ghost.source, ghost.owner),
                };
                let image = tracked.image(store, &mut self.encoded);
                peer.link.push(&PeerRecord::Viewed { image, source, owner });
            }
        }
        // Last, because looking at the view may just have found more.
        let peer = &mut self.peers.0[index];
        self.ledger.news_after(&mut peer.news_told).for_each(|news| peer.link.push_encoded(news));
    }

    pub(super) fn on_handoff(
        &mut self,
        from: CellId,
        parcel: &Packed,
        (holders, view): (&[u32], &[u8]),
        store: &mut impl Store,
    ) -> Result<()> {
        if let Some((entity, key)) = self.take_in(parcel.open(MESSAGE)?, holders, view, store)? {
            self.events.push_back(Event::Arrived { entity, key, from });
            self.totals.handoffs_received += 1;
        }
        Ok(())
    }

    pub(super) fn on_restore(&mut self, parcel: &Packed, store: &mut impl Store) -> Result<()> {
        if let Some((entity, key)) = self.take_in(parcel.open(MESSAGE)?, &[], &[], store)? {
            self.events.push_back(Event::Restored { entity, key });
            self.totals.restored += 1;
        }
        Ok(())
    }

    /// Starts to own an entity, unless its key is owned here already.
    fn take_in(
        &mut self,
        parcel: Parcel,
        holders: &[u32],
        view: &[u8],
        store: &mut impl Store,
    ) -> Result<Option<(EntityId, u64)>> {
        let (own, key, epoch) = (self.id, parcel.image.key, parcel.image.epoch);
        let holders =
            holders.iter().take(MAX_CELLS).map(|&id| CellId(id)).filter(|&cell| cell != own);
        self.clock.epoch = self.clock.epoch.max(epoch);
        let known = self.find(key, store);
        let twin = known.filter(|&slot| self.table[slot].is_owned());
        let slot = match twin {
            // The host spawned the key twice. The one here stays, and takes the other's ghosts over.
            Some(slot) => {
                self.events.push_back(Event::Lost { key });
                let epoch = self.clock.next_epoch();
                (self.table[slot].epoch, self.table[slot].stamp.born) = (epoch, epoch);
                self.table[slot].redescribe();
                slot
            }
            None => self.promote(known, parcel, view, store).inspect_err(|_| {
                self.on_gone(key, u64::MAX, store);
                self.ledger.forget(key);
                self.announce_despawn(key, epoch, holders.clone());
                self.events.push_back(Event::Lost { key });
            })?,
        };
        let tracked = &mut self.table[slot];
        if let Some(owned) = tracked.owned() {
            holders.for_each(|cell| owned.add_holder(cell));
        }
        self.due.shared_slots.push(slot);
        Ok(twin.is_none().then_some((tracked.row.entity, key)))
    }

    fn promote(
        &mut self,
        known: Option<usize>,
        parcel: Parcel,
        view: &[u8],
        store: &mut impl Store,
    ) -> Result<usize> {
        let events_before = self.events.len();
        let ghost = Ghost { source: self.id, owner: self.id, is_confirmed: true };
        let slot = self.install(known, parcel.image, ghost, store)?;
        let tracked = &mut self.table[slot];
        let is_newer_here = |key| self.newer_than_viewed.contains(&key);
        store.promote(tracked.row.entity, parcel.attachments, view, is_newer_here)?;
        // The host hears of an arrival, not of the ghost that it was for a moment.
        self.events.truncate(events_before);
        tracked.role = Role::Owned(Owned { payload: parcel.payload.to_vec(), ..Owned::default() });
        let row = store.row(slot).expect("the entity was just promoted");
        tracked.row = row;
        self.note_viewer(&row);
        self.ledger.forget(row.key);
        for key in store.owed_leaves(row.entity) {
            if let Some(epoch) = self.ledger.despawned_at(key) {
                self.ledger.add_news(&PeerRecord::Gone { key, epoch }, self.clock.era);
            }
        }
        if let Some(parent) = row.parent.filter(|&key| self.ledger.despawned_at(key).is_some())
            && store.find(parent).is_none()
        {
            store.forget_parent(parent);
        }
        Ok(slot)
    }

    /// Sends a host's bytes to whichever cell owns the entity when they catch up with it.
    pub(crate) fn send(
        &mut self,
        entity: EntityId,
        bytes: &[u8],
        store: &impl Store,
    ) -> Result<()> {
        let tracked = self.tracked_mut(entity, store)?;
        let (key, epoch, ghost) = (tracked.row.key, tracked.epoch, tracked.ghost().copied());
        if self.status() != Status::Active {
            return Err(Error::conflict("this cell holds no lease"));
        }
        let Some(ghost) = ghost else {
            self.check_event_room()?;
            let (from, bytes) = (self.id, bytes.to_vec());
            self.events.push_back(Event::Message { entity, key, from, bytes });
            return Ok(());
        };
        let via = self.way_to_owner(ghost);
        if !self.pass_on(via, key, epoch, self.id, Errand::Deliver(bytes)) {
            return Err(Error::conflict(format!("cell {via} cannot be reached at the moment")));
        }
        Ok(())
    }

    /// A want is never dropped for congestion: there is at most one for each ghost.
    fn pass_on(
        &mut self,
        to: CellId,
        key: u64,
        epoch: u64,
        origin: CellId,
        errand: Errand,
    ) -> bool {
        let is_open = self.peers.get(to).is_some_and(|peer| !peer.link.is_congested(self.now));
        (is_open || matches!(errand, Errand::Want))
            && self.peers.tell(to, &PeerRecord::Routed { key, epoch, origin: origin.0, errand })
    }

    pub(super) fn on_routed(
        &mut self,
        (key, epoch): (u64, u64),
        origin: CellId,
        errand: Errand,
        store: &mut impl Store,
    ) {
        if let Some(slot) = self.find(key, store)
            && let Tracked { row, role: Role::Owned(owned), .. } = &mut self.table[slot]
        {
            match errand {
                Errand::Want if origin == self.id => {}
                Errand::Want => {
                    owned.add_holder(origin);
                    self.due.shared_slots.push(slot);
                }
                Errand::Deliver(bytes) => {
                    let (entity, bytes) = (row.entity, bytes.to_vec());
                    self.events.push_back(Event::Message { entity, key, from: origin, bytes });
                }
            }
            return;
        }
        // Each hop asks for a later handoff than the last, so an errand cannot go round for ever.
        let sent = self.ledger.sent.get(&key).filter(|sent| sent.epoch >= epoch);
        let trail = sent.map(|sent| (sent.to, sent.epoch));
        let is_passed_on =
            trail.is_some_and(|(to, epoch)| self.pass_on(to, key, epoch + 1, origin, errand));
        match (errand, trail) {
            (Errand::Deliver(_), _) => self.totals.undelivered += u64::from(!is_passed_on),
            (Errand::Want, Some((CellId(to), epoch))) => {
                self.peers.tell(origin, &PeerRecord::Moved { key, epoch, to });
            }
            (Errand::Want, None) if origin == self.id => self.on_unknown(key, epoch, store),
            (Errand::Want, None) => {
                // A want that was passed on names the epoch after the handoff to this cell. The
                // despawn stops older news, still on its way, from bringing the ghost back.
                let despawn = self.ledger.despawned_at(key);
                if let Some(epoch) = despawn.filter(|&gone| gone >= epoch.saturating_sub(1)) {
                    self.peers.tell(origin, &PeerRecord::Gone { key, epoch });
                }
                self.peers.tell(origin, &PeerRecord::Unknown { key, epoch });
            }
        }
    }
}

pub(super) fn pack(tracked: &Tracked, store: &impl Store, settings: &mut Vec<u8>) -> Packed {
    let payload = if let Role::Owned(owned) = &tracked.role { &owned.payload[..] } else { &[] };
    let attachments = &store.export_attachments(tracked.row.entity);
    Parcel { image: tracked.image(store, settings), attachments, payload }.pack()
}
