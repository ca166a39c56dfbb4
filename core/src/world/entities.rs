//! Spawning, despawning and describing entities.

use super::entity::Entity;
use super::state::World;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::EntityId;
use crate::base::limits::MAX_DETAIL_LEVELS;
use crate::entities::{EntitySettings, Sizes, flag};

/// A coarse level's place among an entity's sizes.
fn coarse_level(level: u8) -> Result<usize> {
    match usize::from(level) {
        level @ 1..MAX_DETAIL_LEVELS => Ok(level - 1),
        _ => Err(Error::invalid("a coarse detail level", level.into(), "from 1 to 3")),
    }
}

/// Entities.
impl World {
    /// Adds an entity. Witnesses can see it from the next tick.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// let loot = world.spawn(Entity::at(12.0, -3.5).height(8.0).key(901).range(30.0))?;
    /// assert_eq!(world.entity_by_key(901), Some(loot));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a value is out of its range, the key is in use, the curve is unknown or the world is full.
    pub fn spawn(&mut self, entity: Entity) -> Result<EntityId> {
        let position @ [x, y, _] = check::point(entity.position)?;
        entity.bad_level.map(coarse_level).transpose()?;
        self.check_settings(&entity.settings)?;
        let key = entity.key.map_or_else(|| self.unused_key(), Ok)?;
        let id = self.entities.insert(key, position, &entity.settings)?;
        self.interest.allow_for(&entity.settings);
        self.balancer.iter_mut().for_each(|balancer| balancer.entity_spawned(id.index(), x, y));
        Ok(id)
    }

    fn check_settings(&self, settings: &EntitySettings) -> Result<()> {
        self.interest.policy.curves.check(settings.curve)?;
        settings.check()
    }

    /// Changes some of an entity's settings, if they then pass their checks.
    pub(crate) fn edit_entity(
        &mut self,
        entity: EntityId,
        edit: impl FnOnce(&mut EntitySettings),
    ) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        let mut settings = self.entities.settings[slot];
        edit(&mut settings);
        self.check_settings(&settings)?;
        self.entities.set_settings(slot, &settings);
        self.interest.allow_for(&settings);
        Ok(())
    }

    fn unused_key(&mut self) -> Result<u64> {
        let key = self.spare_keys.find(|&key| self.entities.slot_of(key).is_none());
        key.ok_or_else(|| Error::conflict("this world has no keys left to make up; give it one"))
    }

    /// Removes an entity, with its witness, its anchor and the viewpoints on it. Its children stay,
    /// without a parent. Its key is free at once.
    ///
    /// # Errors
    /// If the handle is stale, or names a ghost.
    pub fn despawn(&mut self, entity: EntityId) -> Result<()> {
        self.owned_slot(entity)?;
        self.remove_entity(entity)
    }

    /// As `despawn`, but for ghosts too.
    pub(crate) fn remove_entity(&mut self, entity: EntityId) -> Result<()> {
        let slot = self.entities.remove(entity)?;
        self.streamer.iter_mut().for_each(|streamer| streamer.entity_removed(entity));
        self.balancer.iter_mut().for_each(|balancer| balancer.entity_removed(slot));
        self.unresolved.parents.remove(&entity);
        self.interest.witness_on(slot).map_or(Ok(()), |witness| self.remove_witness(witness))
    }

    /// Says that something other than the position has changed, so witnesses need an update.
    #[inline]
    pub fn mark_changed(&mut self, entity: EntityId) -> Result<()> {
        self.mark_all_changed(&[entity])
    }

    /// [Marks](Self::mark_changed) many entities, or none if any handle is bad.
    #[inline]
    pub fn mark_all_changed(&mut self, entities: &[EntityId]) -> Result<()> {
        self.check_all_owned(entities)?;
        entities
            .iter()
            .for_each(|it| self.entities.revise(it.index(), flag::CHANGED | flag::MARKED));
        Ok(())
    }

    /// Sets the size of an entity's updates.
    pub fn set_update_bytes(&mut self, entity: EntityId, bytes: u32) -> Result<()> {
        self.edit_entity(entity, |settings| settings.sizes.update_bytes = bytes)
    }

    /// Sets the size of an entity's enters.
    pub fn set_enter_bytes(&mut self, entity: EntityId, bytes: u32) -> Result<()> {
        self.edit_entity(entity, |settings| settings.sizes.enter_bytes = bytes)
    }

    /// Sets or clears an entity's [sizes at a coarser level](Entity::detail_bytes), as
    /// `(update, enter)`.
    pub fn set_detail_bytes(
        &mut self,
        entity: EntityId,
        level: u8,
        bytes: Option<(u32, u32)>,
    ) -> Result<()> {
        let (at, sizes) = (
            coarse_level(level)?,
            bytes.map(|(update_bytes, enter_bytes)| Sizes { update_bytes, enter_bytes }),
        );
        self.edit_entity(entity, |settings| settings.coarse_sizes[at] = sizes)
    }

    /// Sets whether an entity is [retained](Entity::retained).
    pub fn set_retained(&mut self, entity: EntityId, retained: bool) -> Result<()> {
        self.edit_entity(entity, |settings| settings.retained = retained)
    }

    /// Sets the part of one process that an entity keeps busy.
    pub fn set_load(&mut self, entity: EntityId, load: f32) -> Result<()> {
        self.edit_entity(entity, |settings| settings.load = load)
    }

    /// The number of entities, ghosts included.
    pub fn entity_count(&self) -> usize {
        self.entities.slots.len()
    }

    /// Every entity, ghosts included.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> + '_ {
        self.entities.slots.iter()
    }

    /// Whether a handle names a live entity.
    #[inline]
    pub fn contains(&self, entity: EntityId) -> bool {
        self.entities.slots.contains(entity)
    }

    /// The entity that has this key.
    #[inline]
    pub fn entity_by_key(&self, key: u64) -> Option<EntityId> {
        self.entities.slot_of(key).map(|slot| self.entities.identities[slot].id)
    }

    /// An entity's key.
    #[inline]
    pub fn key(&self, entity: EntityId) -> Result<u64> {
        Ok(self.entities.identities[self.entities.slots.resolve(entity)?].key)
    }
}
