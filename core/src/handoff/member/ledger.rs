//! What became of entities that are no longer here. It is kept until its era is settled.

use std::collections::{BTreeMap, VecDeque};

use crate::base::format::to_bytes;
use crate::base::ids::CellId;
use crate::base::limits::MAX_ENTITIES;
use crate::handoff::wire::{EncodedEntity, GhostState, MESSAGE, PeerRecord};

/// Bytes of news that are kept to be passed on with a view.
const MAX_NEWS_BYTES: usize = 1 << 20;

/// The sender's copy of a handoff.
#[derive(Debug)]
pub(super) struct SentHandoff {
    pub(super) to: CellId,
    pub(super) epoch: u64,
    pub(super) era: u64,
    pub(super) saved: EncodedEntity,
    pub(super) spawn_epoch: u64,
    /// Answers that other cells forward are for its witness only if they name a later epoch.
    pub(super) answers_after: u64,
}

/// Stops late news from bringing a ghost back, or bringing it back as it was long ago.
#[derive(Debug)]
struct Tombstone {
    epoch: u64,
    era: u64,
    /// The last that was heard of an entity that only went out of range; `None` if it despawned.
    state: Option<Vec<u8>>,
    /// The epoch of the key's last despawn, which may be that of an earlier entity than `state`.
    last_despawn: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) sent: BTreeMap<u64, SentHandoff>,
    tombstones: BTreeMap<u64, Tombstone>,
    /// Despawns and jumps that witnesses here may have seen, as records, each with its era.
    news: VecDeque<(u64, Vec<u8>)>,
    news_bytes: usize,
    news_dropped: u64,
}

impl Ledger {
    /// The entity is owned here again, which is the latest that there is to know.
    pub(super) fn forget(&mut self, key: u64) {
        self.sent.remove(&key);
        self.tombstones.remove(&key);
    }

    pub(super) fn add_despawn(&mut self, key: u64, epoch: u64, era: u64) {
        if let Some(later) = self.tombstones.get_mut(&key).filter(|it| it.epoch > epoch) {
            later.last_despawn = later.last_despawn.max(Some(epoch));
        } else {
            self.add_tombstone(
                key,
                Tombstone { epoch, era, state: None, last_despawn: Some(epoch) },
            );
        }
    }

    pub(super) fn add_release(&mut self, state: GhostState, era: u64) {
        // News of a jump has no epoch, but still outdates the key's earlier entities.
        let (key, epoch) = (state.key, state.epoch.max(state.stamp.born));
        if self.despawned_at(key) < Some(epoch) {
            let epoch = self.tombstones.get(&key).map_or(epoch, |known| epoch.max(known.epoch));
            let state = Some(to_bytes(&self.freshest(state)));
            let last_despawn = self.last_despawn(key);
            self.add_tombstone(key, Tombstone { epoch, era, state, last_despawn });
        }
    }

    fn add_tombstone(&mut self, key: u64, tombstone: Tombstone) {
        // The limit is only met if eras have stood still for a very long time.
        if self.tombstones.len() < MAX_ENTITIES {
            self.tombstones.insert(key, tombstone);
        }
    }

    /// The state, or the state in which the entity went out of range if that is later.
    ///
    /// That may be of a later entity under the key, which the earlier one's despawn must not remove.
    /// So its epoch is never before its birth.
    pub(super) fn freshest<'a>(&'a self, state: GhostState<'a>) -> GhostState<'a> {
        match self.released(state.key) {
            Some(kept) if kept.stamp > state.stamp => {
                GhostState { epoch: state.epoch.max(kept.stamp.born), ..kept }
            }
            _ => state,
        }
    }

    /// The state in which the key went out of range, if that is the latest that is known of it.
    pub(super) fn released(&self, key: u64) -> Option<GhostState<'_>> {
        MESSAGE.read(self.tombstones.get(&key)?.state.as_deref()?).ok()
    }

    /// The epoch in which the key last despawned, even if a later entity has it now.
    pub(super) fn last_despawn(&self, key: u64) -> Option<u64> {
        self.tombstones.get(&key)?.last_despawn
    }

    /// The epoch in which the key despawned, if that is the latest that is known of it.
    pub(super) fn despawned_at(&self, key: u64) -> Option<u64> {
        self.tombstones
            .get(&key)
            .filter(|tombstone| tombstone.state.is_none())
            .map(|tombstone| tombstone.epoch)
    }

    /// Whether news of an entity from its owner in this epoch has been overtaken.
    pub(super) fn outdates(&self, key: u64, epoch: u64) -> bool {
        let tombstone = self.tombstones.get(&key);
        tombstone
            .is_some_and(|tombstone| (epoch, false) < (tombstone.epoch, tombstone.state.is_none()))
    }

    /// Keys and epochs.
    pub(super) fn despawns(&self) -> impl Iterator<Item = (u64, u64)> {
        self.tombstones.iter().filter_map(|(&key, tombstone)| Some((key, tombstone.last_despawn?)))
    }

    pub(super) fn settle(&mut self, unsettled_from: u64) {
        self.sent.retain(|_, sent| sent.era >= unsettled_from);
        self.tombstones.retain(|_, tombstone| tombstone.era >= unsettled_from);
        self.trim_news(unsettled_from);
    }

    pub(super) fn add_news(&mut self, record: &PeerRecord, era: u64) {
        let record = to_bytes(record);
        self.news_bytes += record.len();
        self.news.push_back((era, record));
        self.trim_news(0);
    }

    fn trim_news(&mut self, from_era: u64) {
        while let Some((_, record)) =
            self.news.pop_front_if(|(era, _)| *era < from_era || self.news_bytes > MAX_NEWS_BYTES)
        {
            self.news_bytes -= record.len();
            self.news_dropped += 1;
        }
    }

    /// The records after the first `told`, which is brought up to date.
    pub(super) fn news_after(&self, told: &mut u64) -> impl Iterator<Item = &[u8]> {
        let skipped = told.saturating_sub(self.news_dropped) as usize;
        *told = self.news_dropped + self.news.len() as u64;
        self.news.range(skipped..).map(|(_, record)| &record[..])
    }
}
