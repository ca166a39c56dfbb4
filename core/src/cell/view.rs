//! What a witness's client holds and is owed, in a form that another world can carry on from.

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::ids::WitnessId;
use crate::interest::{SavedEntity, SavedPair, SavedView};
use crate::world::World;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct View {
    next_packet: u64,
    pairs: Vec<Viewed>,
    leaves: Vec<Named>,
}

/// An entity, with what it takes to put its leave in order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Named {
    key: u64,
    parent_key: u64,
    depth: u8,
}

#[derive(Debug, Serialize, Deserialize)]
struct Viewed {
    entity: Named,
    detail: u8,
    /// How far its anchor is behind the witness's clock.
    lag: i32,
    wait: i16,
    is_unconfirmed: bool,
}

impl From<SavedEntity> for Named {
    fn from(SavedEntity { key, parent_key, depth }: SavedEntity) -> Self {
        Self { key, parent_key, depth }
    }
}

impl From<Named> for SavedEntity {
    fn from(Named { key, parent_key, depth }: Named) -> Self {
        Self { key, parent_key, depth }
    }
}

impl World {
    /// Answers to packets in flight will come to the wrong cell, so those count as lost.
    pub(super) fn export_view(&self, witness: WitnessId) -> Result<View> {
        let view =
            self.interest.export_view(witness, &self.entities, &self.rules)?.without_flights();
        let pairs = view.pairs.into_iter().map(|pair| Viewed {
            entity: pair.entity.into(),
            detail: pair.detail,
            lag: pair.lag,
            wait: pair.wait.max(pair.is_changed.into()),
            is_unconfirmed: pair.is_unconfirmed,
        });
        let leaves = view.leaves.into_iter().map(Named::from).collect();
        Ok(View { next_packet: view.next_packet, pairs: pairs.collect(), leaves })
    }

    /// Gives a new witness its view. Tick numbers differ between worlds, so no baseline survives.
    pub(super) fn import_view(
        &mut self,
        witness: WitnessId,
        view: View,
        is_newer_here: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let pairs =
            view.pairs.into_iter().map(|Viewed { entity, detail, lag, wait, is_unconfirmed }| {
                SavedPair {
                    entity: entity.into(),
                    detail,
                    held_detail: None,
                    baseline_age: 1,
                    lag,
                    is_changed: wait > 0,
                    wait,
                    is_unconfirmed,
                    is_lost: is_unconfirmed,
                    mirror: None,
                }
            });
        let leaves = view.leaves.into_iter().map(SavedEntity::from).collect();
        let view = SavedView {
            next_packet: view.next_packet,
            pairs: pairs.collect(),
            leaves,
            ..SavedView::default()
        };
        let resolve = |key: u64| Some((self.entities.slot_of(key)?, is_newer_here(key)));
        self.interest.import_view(witness, view, (&self.entities, &self.rules), resolve)
    }
}
