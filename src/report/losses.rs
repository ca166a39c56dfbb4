//! Which entities' latest news a model client's link lost.

use std::collections::{BTreeMap, BTreeSet};

use worldcell_sim::Tick;

/// Entity keys, by witness key.
#[derive(Default)]
pub(super) struct Losses(BTreeMap<u64, BTreeSet<u64>>);

impl Losses {
    pub(super) fn advance(&mut self, tick: &Tick<'_>) {
        for despawn in &tick.frame.despawns {
            self.0.remove(&despawn.key);
        }
        for packet in tick.sent.iter().filter(|packet| tick.quality.follows(packet.witness_key)) {
            let items = packet.leaves().chain(packet.enters()).chain(packet.updates());
            if packet.is_lost {
                self.0.entry(packet.witness_key).or_default().extend(items.map(|item| item.key()));
            } else if let Some(lost) = self.0.get_mut(&packet.witness_key) {
                for item in items {
                    lost.remove(&item.key());
                }
            }
        }
    }

    /// Whether the latest packet that told this witness of this entity was lost.
    pub(super) fn has(&self, witness: u64, entity: u64) -> bool {
        self.0.get(&witness).is_some_and(|lost| lost.contains(&entity))
    }
}
