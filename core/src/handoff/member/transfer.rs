//! Hands entities over, and takes them in.

use super::ledger::SentHandoff;
use super::outputs::{Event, Status};
use super::state::Member;
use super::table::{Details, Ghost, Owned, Role, Tracked, owed};
use crate::base::error::{Error, Result};
use crate::base::ids::{CellId, EntityId};
use crate::base::limits::MAX_CELLS;
use crate::base::offload::Offload;
use crate::handoff::era::{EPOCH_LEAP, has_area};
use crate::handoff::link::MAX_FRAME_BYTES;
use crate::handoff::node::Node;
use crate::handoff::store::{Arrival, Store};
use crate::handoff::wire::{EncodedEntity, MESSAGE, PeerRecord, SavedEntity};

/// Why an entity cannot be handed over now.
enum Refusal {
    Because(&'static str),
    Unsupported(CellId, &'static str),
}

impl Member {
    #[inline]
    pub(super) fn may_belong_elsewhere(&self, tracked: &Tracked) -> bool {
        tracked.is_owned()
            && (!self.reach.home.holds(tracked.motion.x, tracked.motion.y)
                || tracked.has_parent && tracked.details.visibility.is_attached)
    }

    /// For a new map.
    pub(super) fn find_outsiders(&mut self) {
        let outsiders = self.table.owned().filter(|tracked| self.may_belong_elsewhere(tracked));
        self.outsiders = outsiders.map(|tracked| tracked.entity.index() as u32).collect();
    }

    /// Lists the entities that belong elsewhere, so that they pop in slot order.
    pub(super) fn list_offloads(&mut self, store: &impl Store) {
        let mut offloads = std::mem::take(&mut self.offloads);
        let mut outsiders = std::mem::take(&mut self.outsiders);
        offloads.clear();
        outsiders.retain(|&slot| {
            let tracked = self.table.get(slot as usize).filter(|it| self.may_belong_elsewhere(it));
            let leaver = tracked.filter(|it| self.target(it, store).is_some());
            offloads.extend(leaver.map(|tracked| tracked.entity));
            tracked.is_some()
        });
        offloads.reverse();
        (self.offloads, self.outsiders) = (offloads, outsiders);
    }

    /// The root of the family that an entity is attached to.
    fn root(&self, tracked: &Tracked, store: &impl Store) -> Option<&Tracked> {
        let is_live = |it: &Tracked| store.occupant(it.entity.index()) == Some((it.entity, it.key));
        let root = (tracked.has_parent && is_live(tracked))
            .then(|| store.attached_root(tracked.entity.index()))?;
        self.table.get(root).filter(|root| root.entity != tracked.entity && is_live(root))
    }

    /// An attached entity belongs with its root, and any other where it stands.
    fn target(&self, tracked: &Tracked, store: &impl Store) -> Option<CellId> {
        let (map, margin) = (self.map()?, self.config.partition.offload_margin);
        let by_position =
            |it: &Tracked| map.offload_target(self.id, it.motion.x, it.motion.y, margin);
        match self.root(tracked, store).map(Tracked::ghost) {
            None => by_position(tracked),
            Some(None) => None,
            // A cell without area may be deleted at any time, so nothing is handed to one.
            Some(Some(Ghost { owner, .. })) if owner == self.id || !has_area(map, owner) => {
                by_position(tracked).filter(|_| !has_area(map, self.id))
            }
            Some(Some(Ghost { owner, .. })) => map.is_offloading(self.id).then_some(owner),
        }
    }

    /// The peer that can take the entity now. While none can, the entity is better off here.
    fn receiver(&self, slot: usize, store: &impl Store) -> Result<usize, Refusal> {
        let tracked = &self.table[slot];
        let to = self.target(tracked, store);
        let to = to.ok_or(Refusal::Because("it is not due to leave this cell"))?;
        let index = self.peers.position(to);
        let index = index.ok_or(Refusal::Because("its new cell is not in the space"))?;
        let peer = &self.peers.0[index];
        if self.status() != Status::Active {
            return Err(Refusal::Because("this cell holds no lease"));
        }
        // A family is not parted because its own handoffs have filled the queue.
        let follows_root = self.root(tracked, store).is_some_and(|root| {
            peer.handed_in_frame.contains(&root.key)
                && peer.link.queued_bytes() < MAX_FRAME_BYTES / 2
        });
        if peer.link.is_congested(self.now) && !follows_root {
            return Err(Refusal::Because("the link to its new cell is congested"));
        }
        if peer.version < 2 {
            let mut attached = Vec::new();
            store.add_attached(slot, &mut attached);
            let mut family = [tracked.entity].into_iter().chain(attached);
            let feature = family.clone().find_map(|entity| store.newer_feature(entity));
            // Its version is not known yet, and a version 1 view loses its events and its session.
            if !self.uplink.has_joined(peer)
                && (feature.is_some() || family.any(|entity| store.has_witness(entity)))
            {
                return Err(Refusal::Because("its new cell has not joined yet"));
            }
            if let Some(feature) = feature {
                return Err(Refusal::Unsupported(to, feature));
            }
        }
        Ok(index)
    }

    pub(crate) fn poll_offload(&mut self, store: &mut impl Store) -> Option<Offload> {
        while let Some(entity) = self.offloads.pop() {
            let Ok(slot) = self.owned_slot(entity, store) else { continue };
            let (key, is_follower) =
                (self.table[slot].key, self.root(&self.table[slot], store).is_some());
            if !is_follower && self.offers_this_tick >= self.config.max_handoffs_per_tick {
                self.offloads.push(entity);
                return None;
            }
            match self.receiver(slot, store) {
                Ok(index) => {
                    self.offers_this_tick += u32::from(!is_follower);
                    return Some(Offload {
                        entity,
                        key,
                        from: self.id,
                        to: self.peers.0[index].id,
                    });
                }
                Err(Refusal::Unsupported(cell, feature)) => {
                    if self.table[slot].details.kept_from.replace(cell) != Some(cell) {
                        let (node, key) = (Node::Cell(cell), Some(key));
                        self.events.push_back(Event::Unsupported { node, key, feature });
                    }
                }
                Err(Refusal::Because(_)) => {}
            }
        }
        None
    }

    pub(crate) fn hand_off(&mut self, entity: EntityId, store: &mut impl Store) -> Result<()> {
        let slot = self.owned_slot(entity, store)?;
        let (key, has_witness) = (self.table[slot].key, store.has_witness(entity));
        let index = self.receiver(slot, store).map_err(|refusal| {
            let reason = match refusal {
                Refusal::Because(reason) => reason.into(),
                Refusal::Unsupported(cell, feature) => format!(
                    "{feature} needs version 2 of the protocol, and cell {cell} has agreed on version 1"
                ),
            };
            Error::conflict(format!("the entity with key {key} cannot be handed over: {reason}"))
        })?;
        let to = self.peers.0[index].id;
        if has_witness || self.table[slot].has_parent {
            self.send_surroundings(entity, index, store);
        }

        let epoch = self.clock.next_epoch();
        self.table[slot].details.epoch = epoch;
        self.encode_entity(slot, store);
        let saved = EncodedEntity(self.spare[0].clone());
        let answers_after = self.answers_after(slot, store);
        let details = &mut *self.table[slot].details;
        let Details { marked_at, visibility, .. } = *details;
        let ghost_payload = std::mem::take(&mut details.ghost_payload);
        let as_ghost =
            Details { epoch, marked_at, visibility, ghost_payload, ..Details::default() };
        let mut holders = vec![self.id.0];
        for holder in std::mem::replace(details, as_ghost).holders.iter().filter(|it| it.cell != to)
        {
            self.peers.tell(holder.cell, &PeerRecord::Moved { key, epoch, to: to.0 });
            holders.push(holder.cell.0);
        }
        let peer = &mut self.peers.0[index];
        let view = &store.export_view(entity, peer.version);
        peer.link.push(&PeerRecord::Handoff { saved: saved.clone(), holders, view });
        peer.handoff_marks.push_back(peer.link.mark());
        let (era, spawn_epoch) = (self.clock.era, store.spawn_epoch_of(entity));
        let sent = SentHandoff { to, epoch, era, saved, spawn_epoch, answers_after };
        self.ledger.sent.insert(key, sent);

        let listed = self.offloads.len();
        store.add_attached(slot, &mut self.offloads);
        if self.offloads.len() > listed {
            peer.handed_in_frame.insert(key);
        }
        self.table.set_role(slot, Role::Ghost(Ghost::new(self.id, to, true)));
        store.demote(entity);
        self.checkpoints.touch(slot);
        self.due.demand |= has_witness;
        self.totals.handoffs_sent += 1;
        Ok(())
    }

    /// The receiver's ghosts may be missing or older than what the witness's client has been told.
    fn send_surroundings(&mut self, entity: EntityId, index: usize, store: &mut impl Store) {
        let mut slots = Vec::new();
        store.add_surroundings(entity, &mut slots);
        for slot in slots {
            if !self.refresh(slot, store) {
                continue;
            }
            let (peer, tracked) = (&mut self.peers.0[index], &mut self.table[slot]);
            if peer.link.queued_bytes() < MAX_FRAME_BYTES / 2
                && peer.viewed_in_frame.insert(tracked.key)
            {
                let Ghost { source: CellId(source), owner: CellId(owner), .. } =
                    tracked.ghost().unwrap_or(Ghost::new(self.id, self.id, true));
                let state = tracked.state(store, &mut self.encoded);
                peer.link.push(&PeerRecord::Viewed { state, source, owner });
                if tracked.is_owned() && tracked.details.holders.iter().all(|it| it.cell != peer.id)
                {
                    tracked.add_holder(peer.id, 0);
                    self.share_soon(slot);
                }
            }
        }
        // Last, because looking at the view may just have found more.
        let peer = &mut self.peers.0[index];
        self.ledger.news_after(&mut peer.news_told).for_each(|news| peer.link.push_encoded(news));
    }

    pub(super) fn on_handoff(
        &mut self,
        from: CellId,
        saved: &EncodedEntity,
        (holders, view): (&[u32], &[u8]),
        store: &mut impl Store,
    ) -> Result<()> {
        let saved = saved.open(MESSAGE)?;
        if let Some((entity, key)) = self.take_in(saved, holders, Some(view), store)? {
            if !view.is_empty() {
                self.offer_missed_events(entity, (from, saved.state.epoch), store);
            }
            self.events.push_back(Event::Arrived { entity, key, from });
            self.totals.handoffs_received += 1;
        }
        Ok(())
    }

    pub(super) fn on_restore(
        &mut self,
        saved: &EncodedEntity,
        store: &mut impl Store,
    ) -> Result<()> {
        if let Some((entity, key)) = self.take_in(saved.open(MESSAGE)?, &[], None, store)? {
            self.events.push_back(Event::Restored { entity, key });
            self.totals.restored += 1;
        }
        Ok(())
    }

    /// Starts to own an entity, unless its key is owned here already. A restored one has no view.
    fn take_in(
        &mut self,
        mut saved: SavedEntity,
        holders: &[u32],
        view: Option<&[u8]>,
        store: &mut impl Store,
    ) -> Result<Option<(EntityId, u64)>> {
        let (own, key, epoch) = (self.id, saved.state.key, saved.state.epoch);
        let holders =
            holders.iter().take(MAX_CELLS).map(|&id| CellId(id)).filter(|&cell| cell != own);
        self.clock.epoch = self.clock.epoch.max(epoch);
        let known = self.find(key, store);
        let twin = known.filter(|&slot| self.table[slot].is_owned());
        let is_outranked = known.is_some_and(|slot| self.table[slot].details.epoch > epoch)
            || self.ledger.outdates(key, epoch)
            || self.knows_later_birth(known, &saved.state);
        if is_outranked && twin.is_none() {
            // It lives, so what is known here is of an earlier bearer that its cell had not heard of.
            let epoch = self.clock.next_epoch();
            (saved.state.epoch, saved.state.stamp.born) = (epoch, epoch);
        }
        let slot = match twin {
            // The host spawned the key twice. The one here stays, and takes the other's ghosts over.
            Some(slot) => {
                self.events.push_back(Event::Lost { key });
                self.renew_epoch(slot);
                slot
            }
            None => self.promote(known, saved, view, store).inspect_err(|_| {
                self.on_gone(own, (key, u64::MAX), store);
                self.ledger.forget(key);
                self.announce_despawn(key, saved.state.epoch, holders.clone());
                self.events.push_back(Event::Lost { key });
            })?,
        };
        holders.for_each(|cell| self.table[slot].add_holder(cell, owed::WHOLE_STATE));
        self.note_change(slot);
        Ok(twin.is_none().then_some((self.table[slot].entity, key)))
    }

    fn promote(
        &mut self,
        known: Option<usize>,
        saved: SavedEntity,
        view: Option<&[u8]>,
        store: &mut impl Store,
    ) -> Result<usize> {
        let events_before = self.events.len();
        let slot = self.install(known, saved.state, Ghost::new(self.id, self.id, true), store)?;
        let Tracked { entity, key, .. } = self.table[slot];
        let drift = &|key| self.drifts.get(&key).copied();
        let arrival = match view {
            Some(view) => Arrival::Handoff { view, drift },
            None => Arrival::Restore { recovery: saved.state.epoch / EPOCH_LEAP },
        };
        let absent_keys = store.promote(entity, saved.owner_state, arrival)?;
        // The host hears of an arrival, not of the ghost that it was for a moment.
        let removal =
            self.events.drain(events_before..).find(|it| matches!(it, Event::GhostRemoved { .. }));
        self.events.extend(removal);
        self.table.read_settings(slot, store);
        self.table.set_role(slot, Role::Owned(Owned::default()));
        self.table[slot].details.payload = saved.payload.to_vec();
        self.table[slot].details.arrived_witness = store.witness_of(entity);
        self.due.demand |= store.has_witness(entity);
        self.ledger.forget(key);
        for key in absent_keys {
            if let Some(epoch) = self.ledger.last_despawn(key) {
                store.drop_references(key, epoch);
                self.ledger.add_news(&PeerRecord::Gone { key, epoch }, self.clock.era);
            }
        }
        if let Some(parent) = self.table[slot].details.visibility.parent {
            if let Some(epoch) = self.ledger.last_despawn(parent) {
                store.drop_references(parent, epoch);
            }
            (self.due.demand, self.due.families) = (true, true);
        }
        Ok(slot)
    }
}
