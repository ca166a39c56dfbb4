//! Passes requests and clients' answers along after the entities that they are for.
//!
//! Each names an epoch, and follows the handoffs from that one on. Each hop asks for a later
//! handoff than the last, so nothing can go round for ever.

use super::outputs::{Event, Status};
use super::state::Member;
use super::table::owed;
use crate::base::error::{Error, Result};
use crate::base::ids::{CellId, EntityId};
use crate::handoff::store::Store;
use crate::handoff::wire::{ANSWER, Answer, PeerRecord, Request};

impl Member {
    /// Sends a host's bytes to whichever cell owns the entity when they catch up with it.
    pub(crate) fn send(
        &mut self,
        entity: EntityId,
        bytes: &[u8],
        store: &mut impl Store,
    ) -> Result<()> {
        let slot = self.live_slot(entity, store)?;
        let tracked = &self.table[slot];
        let (key, epoch, ghost) = (tracked.key, tracked.details.epoch, tracked.ghost());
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
        if !self.pass_on(via, (key, epoch), self.id, Request::Deliver(bytes)) {
            return Err(Error::conflict(format!("cell {via} cannot be reached at the moment")));
        }
        Ok(())
    }

    /// A want is never dropped for congestion: there is at most one for each ghost.
    fn pass_on(
        &mut self,
        to: CellId,
        (key, epoch): (u64, u64),
        CellId(origin): CellId,
        request: Request,
    ) -> bool {
        let is_open = self.peers.get(to).is_some_and(|peer| !peer.link.is_congested(self.now));
        (is_open || matches!(request, Request::Want))
            && self.peers.tell(to, &PeerRecord::Routed { key, epoch, origin, request })
    }

    /// The cell to which this one handed the key in `epoch` or later, and that handoff's epoch.
    fn trail(&self, key: u64, epoch: u64) -> Option<(CellId, u64)> {
        let sent = self.ledger.sent.get(&key).filter(|sent| sent.epoch >= epoch);
        sent.map(|sent| (sent.to, sent.epoch))
    }

    pub(super) fn on_routed(
        &mut self,
        (key, epoch): (u64, u64),
        origin: CellId,
        request: Request,
        store: &mut impl Store,
    ) {
        if let Some(slot) = self.find(key, store).filter(|&slot| self.table[slot].is_owned()) {
            match request {
                Request::Want if origin == self.id => {}
                Request::Want => {
                    self.table[slot].add_holder(origin, owed::WHOLE_STATE);
                    self.share_soon(slot);
                }
                Request::Deliver(bytes) => {
                    let (entity, bytes) = (self.table[slot].entity, bytes.to_vec());
                    self.events.push_back(Event::Message { entity, key, from: origin, bytes });
                }
            }
            return;
        }
        let trail = self.trail(key, epoch);
        let is_passed_on =
            trail.is_some_and(|(to, epoch)| self.pass_on(to, (key, epoch + 1), origin, request));
        match (request, trail) {
            (Request::Deliver(_), _) => self.totals.undelivered += u64::from(!is_passed_on),
            (Request::Want, Some((CellId(to), epoch))) => {
                self.peers.tell(origin, &PeerRecord::Moved { key, epoch, to });
            }
            (Request::Want, None) if origin == self.id => self.unknown.push((key, epoch)),
            (Request::Want, None) => {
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

    /// Gives a client's answer to the witness on the entity with this key, wherever that is.
    pub(crate) fn answer(
        &mut self,
        key: u64,
        answer: Answer,
        store: &mut impl Store,
    ) -> Result<()> {
        let tracked = self.find(key, store).map(|slot| &self.table[slot]);
        match tracked.and_then(|it| Some((it.ghost()?, it.details.epoch))) {
            Some((ghost, epoch)) => {
                self.forward_answer(self.way_to_owner(ghost), key, epoch, answer)
            }
            None => self.on_answer(self.id, (key, 0), answer, store)?,
        }
        Ok(())
    }

    /// The epoch after which a forwarded answer is for the witness that an owned entity has now.
    ///
    /// A key does not tell witnesses apart, and their packet numbers overlap. But only one that came
    /// from another cell has a client that may answer there.
    pub(super) fn answers_after(&self, slot: usize, store: &impl Store) -> u64 {
        let tracked = &self.table[slot];
        let is_same = tracked.details.arrived_witness == store.witness_of(tracked.entity);
        if is_same { tracked.stamp.born } else { u64::MAX }
    }

    /// `from` is this cell for an answer that its own host gives.
    pub(super) fn on_answer(
        &mut self,
        from: CellId,
        (key, epoch): (u64, u64),
        answer: Answer,
        store: &mut impl Store,
    ) -> Result<()> {
        if let Some(slot) = self.find(key, store).filter(|&slot| self.table[slot].is_owned()) {
            if from == self.id || epoch > self.answers_after(slot, store) {
                store.answer(self.table[slot].entity, answer)?;
            }
        } else if let Some((to, handed_at)) = self.trail(key, epoch)
            && ([self.id, to].contains(&from) || epoch > self.ledger.sent[&key].answers_after)
        {
            self.forward_answer(to, key, handed_at + 1, answer);
        }
        Ok(())
    }

    /// An answer that goes no farther is like one that the network lost: the packet times out.
    fn forward_answer(&mut self, to: CellId, key: u64, epoch: u64, answer: Answer) {
        let peer = self.peers.get(to).filter(|peer| peer.version >= 2);
        if let Some(peer) = peer.filter(|peer| !peer.link.is_congested(self.now)) {
            peer.link.push_extension(ANSWER, &(key, epoch, answer));
        }
    }
}
