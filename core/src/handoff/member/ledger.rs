//! What became of entities that are no longer here. It is kept until its era is settled.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::handoff::wire::Packed;
use crate::ids::CellId;
use crate::limits::MAX_ENTITIES;

/// Despawns that are kept to be passed on with a view.
const MAX_SEEN_DESPAWNS: usize = 1 << 16;

/// The sender's copy of a handoff.
#[derive(Debug)]
pub(super) struct Sent {
    pub(super) to: CellId,
    pub(super) epoch: u64,
    pub(super) era: u64,
    pub(super) parcel: Packed,
}

/// Stops late news from an earlier owner from bringing a ghost back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grave {
    pub(super) epoch: u64,
    era: u64,
    /// Otherwise it only went out of range, and the same owner may send it again.
    pub(super) is_despawn: bool,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) sent: BTreeMap<u64, Sent>,
    graves: BTreeMap<u64, Grave>,
    /// The time, key and epoch of despawns that witnesses here may have seen.
    seen_despawns: VecDeque<(Duration, u64, u64)>,
    seen_despawns_dropped: u64,
}

impl Ledger {
    /// The entity is owned here again, which is the latest that there is to know.
    pub(super) fn forget(&mut self, key: u64) {
        self.sent.remove(&key);
        self.graves.remove(&key);
    }

    pub(super) fn add_despawn(&mut self, key: u64, epoch: u64, era: u64) {
        self.add_grave(key, Grave { epoch, era, is_despawn: true });
    }

    pub(super) fn add_release(&mut self, key: u64, epoch: u64, era: u64) {
        self.add_grave(key, Grave { epoch, era, is_despawn: false });
    }

    fn add_grave(&mut self, key: u64, grave: Grave) {
        let rank = |grave: &Grave| (grave.epoch, grave.is_despawn);
        // The limit is only met if eras have stood still for a very long time.
        let has_room = self.graves.len() < MAX_ENTITIES;
        if self.graves.get(&key).map_or(has_room, |old| rank(old) <= rank(&grave)) {
            self.graves.insert(key, grave);
        }
    }

    /// The epoch in which the key despawned, if that is the latest that is known of it.
    pub(super) fn despawned_at(&self, key: u64) -> Option<u64> {
        self.graves.get(&key).filter(|grave| grave.is_despawn).map(|grave| grave.epoch)
    }

    /// Whether news of an entity from its owner in this epoch has been overtaken.
    pub(super) fn outdates(&self, key: u64, epoch: u64) -> bool {
        let grave = self.graves.get(&key);
        grave.is_some_and(|grave| (epoch, false) < (grave.epoch, grave.is_despawn))
    }

    /// Keys and epochs.
    pub(super) fn despawns(&self) -> impl Iterator<Item = (u64, u64)> {
        let despawns = self.graves.iter().filter(|(_, grave)| grave.is_despawn);
        despawns.map(|(&key, grave)| (key, grave.epoch))
    }

    pub(super) fn settle(&mut self, unsettled_from: u64) {
        self.sent.retain(|_, sent| sent.era >= unsettled_from);
        self.graves.retain(|_, grave| grave.era >= unsettled_from);
    }

    pub(super) fn remember_seen_despawn(&mut self, key: u64, epoch: u64, now: Duration) {
        self.seen_despawns.push_back((now, key, epoch));
        if self.seen_despawns.len() > MAX_SEEN_DESPAWNS {
            self.seen_despawns.pop_front();
            self.seen_despawns_dropped += 1;
        }
    }

    pub(super) fn drop_seen_despawns_before(&mut self, time: Duration) {
        while self.seen_despawns.pop_front_if(|(seen, ..)| *seen < time).is_some() {
            self.seen_despawns_dropped += 1;
        }
    }

    /// The keys and epochs after the first `told`, which is brought up to date.
    pub(super) fn seen_despawns_after(&self, told: &mut u64) -> impl Iterator<Item = (u64, u64)> {
        let skipped = told.saturating_sub(self.seen_despawns_dropped) as usize;
        *told = self.seen_despawns_dropped + self.seen_despawns.len() as u64;
        self.seen_despawns.range(skipped..).map(|&(_, key, epoch)| (key, epoch))
    }
}
