//! A cell's world, with what it takes to name its entities in other cells.

use std::collections::BTreeSet;

use crate::base::ids::{EntityId, WitnessId};
use crate::interest::{LastEvents, Sight};
use crate::world::{Reference, World};

/// What a [`Reference`] leads to.
pub(super) enum Target {
    Here(EntityId),
    /// It may live in another cell.
    Absent,
    /// Its key has passed to another entity.
    Gone,
}

#[derive(Debug)]
pub(super) struct Hosted {
    pub(super) world: World,
    /// By slot, each with the entity that it is about.
    spawn_epochs: Vec<(EntityId, u64)>,
    /// Something has happened that could resolve a reference.
    pub(super) may_resolve: bool,
    /// Keys of which a client here may retain a copy, so that their ghosts must stay.
    pub(super) retained_keys: BTreeSet<u64>,
    /// A witness has been handed over since those were last listed.
    pub(super) has_lost_witness: bool,
    /// The events that have been delivered here.
    pub(super) last_events: LastEvents,
}

impl Hosted {
    pub(super) fn new(world: World) -> Self {
        Self {
            world,
            spawn_epochs: Vec::new(),
            may_resolve: false,
            retained_keys: BTreeSet::new(),
            has_lost_witness: false,
            last_events: LastEvents::default(),
        }
    }

    /// `None` for an entity that the host has only just spawned.
    pub(super) fn spawn_epoch(&self, entity: EntityId) -> Option<u64> {
        self.spawn_epochs.get(entity.index()).filter(|it| it.0 == entity).map(|it| it.1)
    }

    pub(super) fn note_spawn_epoch(&mut self, entity: EntityId, epoch: u64) {
        let length = self.spawn_epochs.len().max(entity.index() + 1);
        self.spawn_epochs.resize(length, (EntityId::from_bits(0), 0));
        self.spawn_epochs[entity.index()] = (entity, epoch);
    }

    /// `None` if the handle is stale.
    pub(super) fn reference(&self, entity: EntityId) -> Option<Reference> {
        let key = self.world.key(entity).ok()?;
        Some(Reference { key, spawn_epoch: self.spawn_epoch(entity).unwrap_or(0) })
    }

    pub(super) fn target(&self, Reference { key, spawn_epoch }: Reference) -> Target {
        let Some(entity) = self.world.entity_by_key(key) else { return Target::Absent };
        match self.spawn_epoch(entity) {
            Some(own) if own == spawn_epoch || own == 0 || spawn_epoch == 0 => Target::Here(entity),
            Some(own) if own < spawn_epoch && self.world.entities.is_ghost(entity.index()) => {
                Target::Absent
            }
            _ => Target::Gone,
        }
    }

    pub(super) fn witness(&self, entity: EntityId) -> Option<WitnessId> {
        self.world.witness_of(entity).ok().flatten()
    }

    pub(super) fn sight(&self, witness: WitnessId) -> Option<&Sight> {
        self.world.interest.sight(witness).ok().flatten()
    }
}
