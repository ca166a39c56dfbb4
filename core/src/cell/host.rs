//! The game's side of a cell, and the steps of a tick that need it, whatever the transport.

use super::Cell;
use crate::base::error::Result;
use crate::base::ids::EntityId;
use crate::handoff::{Checkpoint, Event};

/// The game's side of a [`Cell`]: its own state of each entity.
///
/// ```
/// use std::collections::HashMap;
/// use worldcell::handoff::{self, Event};
/// use worldcell::{Cell, CellId, Config, Entity, EntityId, Host, World};
///
/// struct Health(HashMap<u64, u8>);
///
/// impl Host for Health {
///     fn save(&mut self, _: EntityId, key: u64, payload: &mut Vec<u8>) {
///         payload.push(self.0[&key]);
///     }
///
///     fn handle(&mut self, cell: &mut Cell, event: Event) {
///         if let Event::Arrived { entity, key, .. } | Event::Restored { entity, key, .. } = event
///             && let Ok(&[health]) = cell.payload(entity)
///         {
///             self.0.insert(key, health);
///         }
///     }
/// }
///
/// let mut cell = Cell::new(World::new(Config::new())?, CellId(0), handoff::Config::default())?;
/// let wolf = cell.world_mut().spawn(Entity::at(0.0, 0.0).key(7))?;
/// let checkpoint = cell.checkpoint_with(&mut Health([(7, 100)].into()))?;
/// assert_eq!((checkpoint.entity_count(), cell.payload(wolf)?), (1, &[100][..]));
/// # Ok::<(), worldcell::Error>(())
/// ```
pub trait Host {
    /// Appends an owned entity's state to `payload`, which is empty, for a handoff or a checkpoint.
    fn save(&mut self, entity: EntityId, key: u64, payload: &mut Vec<u8>);

    /// As [`save`](Self::save), which it calls by default, for a handoff alone. It can add what is of
    /// no use after a crash, such as the state of a client's connection.
    fn save_for_handoff(&mut self, entity: EntityId, key: u64, payload: &mut Vec<u8>) {
        self.save(entity, key, payload);
    }

    /// The entities whose state has changed since the last call, new ones included, so that a
    /// checkpoint saves only those. By default it is `None`, and every checkpoint saves all.
    fn take_changed(&mut self) -> Option<Vec<EntityId>> {
        None
    }

    /// Hears that the entity has gone to another cell, with the state that was just saved.
    fn handed_off(&mut self, entity: EntityId, key: u64) {
        let _ = (entity, key);
    }

    /// Hears of an event. For one that brings an entity, [`Cell::payload`] has its state, and this
    /// comes before any [`save`](Self::save) of it.
    fn handle(&mut self, cell: &mut Cell, event: Event);
}

/// Working with a [`Host`].
impl Cell {
    /// Gives the host every waiting event. Call it after each message and each half of a tick.
    pub fn dispatch_events(&mut self, host: &mut impl Host) {
        while let Some(event) = self.poll_event() {
            host.handle(self, event);
        }
    }

    /// Hands over every entity that belongs in another cell, with the state that the host saves.
    ///
    /// # Errors
    ///
    /// If a payload is over the limit. That entity stays, and the others still go.
    pub fn hand_off_with(&mut self, host: &mut impl Host) -> Result<()> {
        let (mut payload, mut outcome) = (Vec::new(), Ok(()));
        while let Some(offload) = self.poll_offload() {
            let (entity, key) = (offload.entity, offload.key);
            payload.clear();
            host.save_for_handoff(entity, key, &mut payload);
            match self.set_payload(entity, &payload).and_then(|()| self.hand_off(entity)) {
                Ok(()) => host.handed_off(entity, key),
                failure => outcome = outcome.and(failure),
            }
        }
        outcome
    }

    /// Takes a [`checkpoint`](Self::checkpoint), with the state that the host saves of each entity.
    ///
    /// # Errors
    ///
    /// If a payload is over the limit.
    pub fn checkpoint_with(&mut self, host: &mut impl Host) -> Result<Checkpoint> {
        let entities = host.take_changed();
        let entities = entities.unwrap_or_else(|| self.owned().map(|(entity, _)| entity).collect());
        let (mut payload, mut outcome) = (Vec::new(), Ok(()));
        for entity in entities {
            // A changed entity may have despawned or left since.
            let Ok(slot) = self.world().owned_slot(entity) else { continue };
            payload.clear();
            host.save(entity, self.world().entities.identities[slot].key, &mut payload);
            outcome = outcome.and(self.set_payload(entity, &payload));
        }
        outcome.map(|()| self.checkpoint())
    }
}
