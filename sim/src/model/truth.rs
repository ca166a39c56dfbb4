//! The world as plainly as it can be written down.

use std::collections::{BTreeMap, BTreeSet};

use worldcell::{EntityId, Item, PairVisibility, WitnessId};

use super::connection::Connection;
use super::datagram::{ParentLink, Source, State};
use super::mismatch::{Mismatch, ensure};

#[derive(Debug, Default)]
pub(super) struct TrueEntity {
    pub(super) key: u64,
    pub(super) x: f32,
    pub(super) y: f32,
    /// The ticks that first showed each of its states, ascending.
    pub(super) changes: Vec<u64>,
    pub(super) update_bytes: u32,
    pub(super) enter_bytes: u32,
    pub(super) layers: u32,
    pub(super) always_visible: bool,
    pub(super) appeal_radius: f32,
    pub(super) groups: BTreeSet<u8>,
    /// Its parent, and a number that no other attachment has.
    pub(super) parent: Option<(EntityId, u64)>,
}

impl TrueEntity {
    /// Names its state at a tick.
    pub(super) fn state_at(&self, tick: u64) -> Option<u64> {
        self.changes.iter().rfind(|&&change| change <= tick).copied()
    }
}

#[derive(Debug)]
pub(super) struct TrueWitness {
    pub(super) id: WitnessId,
    pub(super) entity: EntityId,
    pub(super) radius: f32,
    pub(super) hysteresis: f32,
    pub(super) budget_bytes: u32,
    /// All its budgets so far, less all its packets.
    pub(super) unspent_bytes: u64,
    pub(super) is_acknowledged: bool,
    pub(super) layers: u32,
    pub(super) groups: BTreeSet<u8>,
    pub(super) pairs: BTreeMap<EntityId, PairVisibility>,
    /// What had been entered, and not left, after the last tick.
    pub(super) view: BTreeSet<EntityId>,
    pub(super) ever_entered: BTreeSet<EntityId>,
    pub(super) client: Connection,
}

#[derive(Debug, Default)]
pub(super) struct Truth {
    pub(super) entities: BTreeMap<EntityId, TrueEntity>,
    pub(super) witnesses: Vec<TrueWitness>,
    /// Every handle so far, stale ones too.
    pub(super) handles: Vec<EntityId>,
    pub(super) attachments: u64,
    /// Parents or coincident curves have been used, so enters need not be in order of distance.
    pub(super) has_reordered_enters: bool,
}

impl Truth {
    pub(super) fn distance_squared(&self, witness: &TrueWitness, entity: EntityId) -> f32 {
        let (own, other) = (&self.entities[&witness.entity], &self.entities[&entity]);
        let (dx, dy) = (other.x - own.x, other.y - own.y);
        dx * dx + dy * dy
    }

    /// What belongs in a witness's view, given what is in it already.
    pub(super) fn wanted(&self, witness: &TrueWitness) -> BTreeSet<EntityId> {
        self.entities.keys().copied().filter(|&entity| self.wants(witness, entity)).collect()
    }

    fn wants(&self, witness: &TrueWitness, id: EntityId) -> bool {
        let entity = &self.entities[&id];
        let slack = if witness.view.contains(&id) { witness.hysteresis } else { 0.0 };
        let reach = witness.radius + entity.appeal_radius + slack;
        let has_reason = match witness.pairs.get(&id) {
            Some(PairVisibility::Hidden) => false,
            Some(PairVisibility::Always) => true,
            _ => {
                entity.layers & witness.layers != 0
                    && (self.distance_squared(witness, id) <= reach * reach
                        || entity.always_visible
                        || !entity.groups.is_disjoint(&witness.groups))
            }
        };
        let sees_parent = |(parent, _)| parent == witness.entity || self.wants(witness, parent);
        id != witness.entity && has_reason && entity.parent.is_none_or(sees_parent)
    }

    /// Checks that the client has exactly what its witness should see, each in its latest state.
    pub(super) fn check_mirror(&self, witness: &TrueWitness) -> Result<(), Mismatch> {
        let held: BTreeMap<_, _> = witness.client.mirror.states().collect();
        let wanted = self.wanted(witness).into_iter();
        let wanted: BTreeMap<_, _> =
            wanted.map(|id| (self.entities[&id].key, self.state_of(id))).collect();
        ensure!(held == wanted, "a client holds {held:?}, not {wanted:?}");
        Ok(())
    }

    fn state_of(&self, id: EntityId) -> State {
        let entity = &self.entities[&id];
        let link = |(parent, serial)| ParentLink { key: self.entities[&parent].key, serial };
        let version = entity.state_at(u64::MAX).unwrap_or(0);
        State { life: id.to_bits(), version, parent: entity.parent.map(link) }
    }

    /// An entity, then its parent, and so on up.
    pub(super) fn lineage(&self, entity: EntityId) -> impl Iterator<Item = EntityId> + '_ {
        std::iter::successors(Some(entity), |entity| Some(self.entities.get(entity)?.parent?.0))
    }
}

impl Source for Truth {
    fn state(&self, item: Item) -> State {
        self.state_of(item.entity())
    }

    fn version_at(&self, item: Item, tick: u64) -> Option<u64> {
        self.entities[&item.entity()].state_at(tick)
    }

    fn child_links(&self, item: Item) -> Vec<u64> {
        let links = self.entities.values().filter_map(|entity| entity.parent);
        links.filter(|&(parent, _)| parent == item.entity()).map(|link| link.1).collect()
    }
}
