//! Makes checkpoints, and the notes that tell the coordinator what the last one lacks.
//!
//! Entities at rest are written ahead, a share of them in each tick. The call that ends a
//! checkpoint then writes only those that have changed.

use super::outputs::{Event, Status};
use super::saving::{Checkpoints, Issued};
use super::state::Member;
use super::table::Tracked;
use crate::base::error::{Error, Result};
use crate::base::limits::MAX_QUEUE_BYTES;
use crate::handoff::checkpoint::Checkpoint;
use crate::handoff::node::Node;
use crate::handoff::store::Store;
use crate::handoff::wire::{
    CellRecord, CheckpointHead, CheckpointTail, EncodedEntity, MESSAGE, SPAWN_NOTE, SavedEntity,
};

/// Checkpoints that the host may be storing at once. Storing an older one has no effect.
const MAX_UNSTORED: usize = 16;

/// Slots that are too few to show in a tick's time, so no checkpoint waits for their preparation.
const FEW_SLOTS: usize = 2048;

impl Member {
    pub(crate) fn checkpoint_due(&self) -> bool {
        let (Some(period), Status::Active) = (self.config.checkpoint_every, self.status()) else {
            return false;
        };
        let Issued { number, era, at } = self.checkpoints.latest;
        let is_prepared =
            self.uplink.version < 2 || self.table.slots() <= self.checkpoints.next_slot + FEW_SLOTS;
        number == 0
            || self.now - at >= period
            || self.uplink.is_urgent && era < self.uplink.cluster.era && is_prepared
    }

    /// Writes this tick's share of the entities at rest.
    pub(super) fn prepare_checkpoint(&mut self, store: &impl Store) {
        let elapsed = self.now - std::mem::replace(&mut self.checkpoints.prepared_at, self.now);
        let (Some(period), 2..) = (self.config.checkpoint_every, self.uplink.version) else {
            return;
        };
        let (slots, first) = (self.table.slots(), self.checkpoints.next_slot);
        let haste = if self.uplink.is_urgent { 2.0 } else { 1.0 };
        let share = (slots as f64 * haste * elapsed.div_duration_f64(period)).ceil() as usize;
        self.checkpoints.cover(slots);
        self.checkpoints.next_slot = slots.min(first.saturating_add(share));
        for slot in first..self.checkpoints.next_slot {
            // A witness or an anchor changes without any sign.
            let can_wait = |it: &Tracked| it.is_owned() && !store.has_owner_state(it.entity);
            if self.checkpoints.has_rested(slot) && self.table.get(slot).is_some_and(can_wait) {
                self.encode_for_checkpoint(slot, store);
                self.checkpoints.write(slot, &self.spare[0]);
            }
        }
        self.checkpoints.writer.hash();
    }

    fn encode_for_checkpoint(&mut self, slot: usize, store: &impl Store) {
        if let Some(feature) = self.encode_entity(slot, store) {
            self.checkpoints.feature = Some((feature, self.table[slot].key));
        }
    }

    /// Leaves the entity in `spare[0]`, and names a feature of it that version 1 cannot hold.
    pub(super) fn encode_entity(
        &mut self,
        slot: usize,
        store: &impl Store,
    ) -> Option<&'static str> {
        let (tracked, [bytes, owner_state]) = (&self.table[slot], &mut self.spare);
        store.export_owner_state(tracked.entity, owner_state);
        let (state, payload) = (tracked.state(store, &mut self.encoded), &tracked.details.payload);
        let feature = store.newer_feature(tracked.entity);
        SavedEntity { state, owner_state, payload }.encode(feature, bytes);
        feature
    }

    pub(crate) fn checkpoint(&mut self, store: &mut impl Store) -> Checkpoint {
        self.scan(store);
        self.write_the_rest(store);
        let Checkpoints { latest, unstored, .. } = &mut self.checkpoints;
        *latest = Issued { number: latest.number + 1, era: self.uplink.cluster.era, at: self.now };
        if unstored.len() == MAX_UNSTORED {
            unstored.pop_front();
        }
        unstored.push_back(*latest);
        let head = CheckpointHead {
            space: self.address.space.0,
            cell: self.id.0,
            number: latest.number,
            clock: self.clock,
            cluster: self.uplink.cluster.clone(),
            cells: self.peers.0.iter().map(|peer| peer.id.0).chain([self.id.0]).collect(),
        };
        let tail = CheckpointTail {
            sent: self.ledger.sent.values().map(|sent| (sent.era, sent.saved.clone())).collect(),
            despawned: self.ledger.despawns().collect(),
        };
        let version = self.checkpoint_version();
        self.checkpoints.writer.finish(version, &head, &tail)
    }

    fn write_the_rest(&mut self, store: &impl Store) {
        let mut slots = std::mem::take(&mut self.listed_slots);
        slots.clear();
        store.add_slots_with_owner_state(&mut slots);
        slots.drain(..).for_each(|slot| self.checkpoints.touch(slot as usize));
        if self.uplink.version < 2 {
            self.checkpoints.discard();
        }
        self.checkpoints.cover(self.table.slots());
        self.checkpoints.take_unwritten(&mut slots);
        for slot in slots.iter().map(|&slot| slot as usize) {
            if self.table.get(slot).is_some_and(Tracked::is_owned) {
                self.encode_for_checkpoint(slot, store);
                self.checkpoints.writer.add(&self.spare[0]);
            }
        }
        self.listed_slots = slots;
    }

    /// The coordinator's version, unless it would then restore an entity without a feature.
    fn checkpoint_version(&mut self) -> u16 {
        let feature = self.checkpoints.feature.take();
        if self.uplink.version >= 2 {
            return 2;
        }
        let Some((feature, key)) = feature else {
            let has_feature = |saved: &EncodedEntity| saved.feature(MESSAGE) != Ok(None);
            return if self.ledger.sent.values().any(|it| has_feature(&it.saved)) { 2 } else { 1 };
        };
        // A coordinator that is still reconciling has not said which version it speaks.
        if self.uplink.has_spoken() && !std::mem::replace(&mut self.checkpoints.has_warned, true) {
            let (node, key) = (Node::Coordinator, Some(key));
            self.events.push_back(Event::Unsupported { node, key, feature });
        }
        2
    }

    pub(crate) fn checkpoint_stored(&mut self, number: u64) -> Result<()> {
        let Checkpoints { latest, unstored, stored, .. } = &mut self.checkpoints;
        if number == 0 || number > latest.number {
            return Err(Error::Unknown { kind: "checkpoint", id: number });
        }
        while let Some(issued) = unstored.pop_front_if(|issued| issued.number <= number) {
            *stored = issued;
        }
        Ok(())
    }

    /// Lets the coordinator name a lost entity, and not revive a despawned one, should this cell
    /// die before its next checkpoint is stored.
    pub(super) fn send_note(&mut self, key: u64, despawned_at: Option<u64>) {
        if self.sends_notes() {
            let after = self.checkpoints.latest.number;
            self.uplink.link.push_listed(&CellRecord::Note { key, despawned_at, after });
        }
    }

    /// With the epoch, word of the key's earlier entities does not pass for word of this one.
    pub(super) fn send_spawn_note(&mut self, key: u64, epoch: u64) {
        if self.uplink.version < 2 {
            self.send_note(key, None);
        } else if self.sends_notes() {
            let note = (key, epoch, self.checkpoints.latest.number);
            self.uplink.link.push_listed_extension(SPAWN_NOTE, &note);
        }
    }

    fn sends_notes(&self) -> bool {
        self.config.checkpoint_every.is_some() && self.uplink.link.queued_bytes() < MAX_QUEUE_BYTES
    }

    /// A coordinator that has just agreed on version 2 has had notes without epochs.
    pub(super) fn repeat_spawn_notes(&mut self, store: &impl Store) {
        let note = |it: &Tracked| (it.key, store.spawn_epoch_of(it.entity));
        let sent = self.ledger.sent.iter().map(|(&key, sent)| (key, sent.spawn_epoch));
        // An entity that has despawned since it was sent has a later note.
        let sent = sent.filter(|&(key, _)| self.ledger.last_despawn(key).is_none());
        for (key, epoch) in self.table.owned().map(note).chain(sent).collect::<Vec<_>>() {
            self.send_spawn_note(key, epoch);
        }
    }

    /// A new coordinator has none of the old notes.
    pub(super) fn repeat_notes(&mut self) {
        let owned = self.table.owned().map(|tracked| tracked.key);
        let alive = owned.chain(self.ledger.sent.keys().copied());
        let despawned = self.ledger.despawns().map(|(key, epoch)| (key, Some(epoch)));
        let notes: Vec<_> = alive.map(|key| (key, None)).chain(despawned).collect();
        for (key, despawned_at) in notes {
            self.send_note(key, despawned_at);
        }
    }
}
