//! What is kept for each client that has a witness.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use bevy_replicon::prelude::PriorityMap;
use bevy_replicon::server::visibility::filters_mask::FiltersMask;
use worldcell::{EntityId, WitnessId};

use crate::budget::Budget;
use crate::components::Witness;
use crate::flights::Flights;

pub(crate) struct Client {
    pub(crate) witness: WitnessId,
    /// An entity in no layer that carries the witness, so that the view outlives what it follows.
    pub(crate) camera: EntityId,
    pub(crate) settings: Option<Witness>,
    /// The tracked entity that the camera follows.
    pub(crate) boosted: Option<EntityId>,
    pub(crate) is_rejected: bool,
    /// What has entered, with the game's own visibility filters that hide it or a part of it.
    pub(crate) view: EntityHashMap<FiltersMask>,
    pub(crate) budget: Budget,
    pub(crate) flights: Flights,
    /// This tick's packet: its number and its estimated bytes.
    pub(crate) packet: Option<(u64, u32)>,
    pub(crate) sent_bytes: u64,
    offers: Vec<Entity>,
}

impl Client {
    pub(crate) fn new(witness: WitnessId, camera: EntityId) -> Self {
        Self {
            witness,
            camera,
            settings: None,
            boosted: None,
            is_rejected: false,
            view: default(),
            budget: default(),
            flights: default(),
            packet: None,
            sent_bytes: 0,
            offers: Vec::new(),
        }
    }

    /// Lets replicon send, in the next tick, whatever the client lacks of an entity.
    pub(crate) fn offer(&mut self, entity: Entity, priorities: &mut PriorityMap) {
        if priorities.insert(entity, 1.0) != Some(1.0) {
            self.offers.push(entity);
        }
    }

    pub(crate) fn withdraw_offers(&mut self, priorities: &mut PriorityMap) {
        for entity in self.offers.drain(..) {
            priorities.remove(&entity);
        }
    }
}
