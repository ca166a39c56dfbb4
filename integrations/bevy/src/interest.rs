//! The worldcell world, and which of its entities and witnesses is which in Bevy.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use worldcell::{EntityId, TickOutput, WitnessId};

use crate::client::Client;
use crate::components::Tracked;

/// The plugin's [`worldcell::World`], for what the components do not cover: groups, curves,
/// boosts, and asking why an entity is seen.
///
/// ```
/// use bevy::prelude::*;
/// use worldcell_bevy::Interest;
///
/// /// Sends a client its target four times as often.
/// fn aim(interest: &mut Interest, client: Entity, target: Entity) -> worldcell::Result<()> {
///     match (interest.witness(client), interest.entity(target)) {
///         (Some(witness), Some(entity)) => interest.world_mut().set_pair_boost(witness, entity, 4.0),
///         _ => Ok(()),
///     }
/// }
/// ```
#[derive(Resource)]
pub struct Interest {
    pub(crate) world: worldcell::World,
    pub(crate) output: TickOutput,
    /// The plugin's bit among replicon's visibility filters.
    pub(crate) bit: FilterBit,
    pub(crate) entities: EntityHashMap<Record>,
    pub(crate) clients: EntityHashMap<Client>,
}

/// What the world has been told of a tracked entity.
pub(crate) struct Record {
    pub(crate) id: EntityId,
    pub(crate) settings: Option<Tracked>,
    pub(crate) parent: Option<EntityId>,
    pub(crate) is_rejected: bool,
}

impl Interest {
    /// The world. A tracked entity's key in it is [`Entity::to_bits`].
    pub fn world(&self) -> &worldcell::World {
        &self.world
    }

    /// The same, to change. Leave its ticks, spawns, despawns and witnesses to the plugin.
    pub fn world_mut(&mut self) -> &mut worldcell::World {
        &mut self.world
    }

    /// The latest tick's results, such as its [counts](TickOutput::stats).
    pub fn output(&self) -> &TickOutput {
        &self.output
    }

    /// An entity's handle in the world, from the moment that it is [`Tracked`].
    pub fn entity(&self, entity: Entity) -> Option<EntityId> {
        self.entities.get(&entity).map(|record| record.id)
    }

    /// A client's handle in the world, from the moment that it has a [`Witness`](crate::Witness).
    pub fn witness(&self, client: Entity) -> Option<WitnessId> {
        self.clients.get(&client).map(|client| client.witness)
    }
}
