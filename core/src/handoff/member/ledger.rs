//! What became of entities that are no longer here. It is kept until its era is settled.

use std::collections::{BTreeMap, VecDeque};

use crate::base::ids::CellId;
use crate::base::limits::MAX_ENTITIES;
use crate::handoff::wire::{self, Image, Packed, PeerRecord};

/// Bytes of news that are kept to be passed on with a view.
const MAX_NEWS_BYTES: usize = 1 << 20;

/// The sender's copy of a handoff.
#[derive(Debug)]
pub(super) struct Sent {
    pub(super) to: CellId,
    pub(super) epoch: u64,
    pub(super) era: u64,
    pub(super) parcel: Packed,
}

/// Stops late news from bringing a ghost back, or bringing it back as it was long ago.
#[derive(Debug)]
struct Grave {
    epoch: u64,
    era: u64,
    /// The last that was heard of an entity that only went out of range; `None` if it despawned.
    image: Option<Vec<u8>>,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) sent: BTreeMap<u64, Sent>,
    graves: BTreeMap<u64, Grave>,
    /// Despawns and jumps that witnesses here may have seen, as records, each with its era.
    news: VecDeque<(u64, Vec<u8>)>,
    news_bytes: usize,
    news_dropped: u64,
}

impl Ledger {
    /// The entity is owned here again, which is the latest that there is to know.
    pub(super) fn forget(&mut self, key: u64) {
        self.sent.remove(&key);
        self.graves.remove(&key);
    }

    pub(super) fn add_despawn(&mut self, key: u64, epoch: u64, era: u64) {
        if self.graves.get(&key).is_none_or(|grave| grave.epoch <= epoch) {
            self.add_grave(key, Grave { epoch, era, image: None });
        }
    }

    pub(super) fn add_release(&mut self, image: Image, era: u64) {
        if self.despawned_at(image.key) < Some(image.epoch) {
            let epoch = self.graves.get(&image.key).map_or(0, |grave| grave.epoch).max(image.epoch);
            let bytes = wire::to_bytes(&self.freshest(image));
            self.add_grave(image.key, Grave { epoch, era, image: Some(bytes) });
        }
    }

    fn add_grave(&mut self, key: u64, grave: Grave) {
        // The limit is only met if eras have stood still for a very long time.
        if self.graves.len() < MAX_ENTITIES {
            self.graves.insert(key, grave);
        }
    }

    /// The image, or the state in which the entity went out of range if that is later.
    pub(super) fn freshest<'a>(&'a self, image: Image<'a>) -> Image<'a> {
        let kept = self.graves.get(&image.key).and_then(|grave| grave.image.as_deref());
        match kept.map(wire::read::<Image>) {
            Some(Ok(kept)) if kept.stamp > image.stamp => Image { epoch: image.epoch, ..kept },
            _ => image,
        }
    }

    /// The epoch in which the key despawned, if that is the latest that is known of it.
    pub(super) fn despawned_at(&self, key: u64) -> Option<u64> {
        self.graves.get(&key).filter(|grave| grave.image.is_none()).map(|grave| grave.epoch)
    }

    /// Whether news of an entity from its owner in this epoch has been overtaken.
    pub(super) fn outdates(&self, key: u64, epoch: u64) -> bool {
        let grave = self.graves.get(&key);
        grave.is_some_and(|grave| (epoch, false) < (grave.epoch, grave.image.is_none()))
    }

    /// Keys and epochs.
    pub(super) fn despawns(&self) -> impl Iterator<Item = (u64, u64)> {
        let despawns = self.graves.iter().filter(|(_, grave)| grave.image.is_none());
        despawns.map(|(&key, grave)| (key, grave.epoch))
    }

    pub(super) fn settle(&mut self, unsettled_from: u64) {
        self.sent.retain(|_, sent| sent.era >= unsettled_from);
        self.graves.retain(|_, grave| grave.era >= unsettled_from);
        self.trim_news(unsettled_from);
    }

    pub(super) fn add_news(&mut self, record: &PeerRecord, era: u64) {
        let record = wire::to_bytes(record);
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
