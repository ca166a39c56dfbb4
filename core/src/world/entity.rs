//! Spawning, moving and describing entities.

use super::World;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::EntityId;
use crate::base::limits::{MAX_COORDINATE, MAX_ENTITY_LOAD, MAX_UPDATE_BYTES};
use crate::entities::{Row, curve_of, flag, pack_traits, update_bytes_of};
use crate::priority::CurveId;

/// An entity to [`spawn`](World::spawn).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Entity {
    pub(crate) x: f32,
    pub(crate) y: f32,
    pub(crate) key: Option<u64>,
    pub(crate) update_bytes: u32,
    pub(crate) enter_bytes: u32,
    pub(crate) load: f32,
    pub(crate) layers: u32,
    pub(crate) kind: u16,
    pub(crate) curve: Option<CurveId>,
}

impl Entity {
    /// An entity at this point of the ground plane.
    pub const fn at(x: f32, y: f32) -> Self {
        Self {
            x,
            y,
            key: None,
            update_bytes: 24,
            enter_bytes: 64,
            load: 0.0,
            layers: 1,
            kind: 0,
            curve: None,
        }
    }

    /// The host's own name for it, which stays with it across cells. By default the world makes
    /// up one whose top bit is set.
    pub const fn key(self, key: u64) -> Self {
        Self { key: Some(key), ..self }
    }

    /// The size of an update of it. Default 24.
    pub const fn update_bytes(self, update_bytes: u32) -> Self {
        Self { update_bytes, ..self }
    }

    /// The size of its full state, which an enter carries. Default 64.
    pub const fn enter_bytes(self, enter_bytes: u32) -> Self {
        Self { enter_bytes, ..self }
    }

    /// The part of one process that it keeps busy. Default 0.
    pub const fn load(self, load: f32) -> Self {
        Self { load, ..self }
    }

    /// The layers that it is in, one a bit. Default 1.
    pub const fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Its kind, for [`World::set_kind_curve`]. Default 0.
    pub const fn kind(self, kind: u16) -> Self {
        Self { kind, ..self }
    }

    /// A curve of its own, in place of its kind's.
    pub const fn curve(self, curve: CurveId) -> Self {
        Self { curve: Some(curve), ..self }
    }
}

fn checked_update_bytes(bytes: u32) -> Result<u16> {
    check::count("bytes in an update", bytes as usize, MAX_UPDATE_BYTES as usize)
        .map(|bytes| bytes as u16)
}

fn checked_load(load: f32) -> Result<f32> {
    check::within("an entity's load", load, 0.0..=MAX_ENTITY_LOAD, "from 0 to 1,000")
}

/// Entities.
impl World {
    /// Adds an entity. Witnesses can see it from the next tick.
    pub fn spawn(&mut self, entity: Entity) -> Result<EntityId> {
        check::position(entity.x, entity.y)?;
        let own_curve = entity.curve.map(|curve| self.policy.curves.check(curve)).transpose()?;
        let row = Row {
            x: entity.x,
            y: entity.y,
            update_bytes: checked_update_bytes(entity.update_bytes)?,
            enter_bytes: entity.enter_bytes,
            load: checked_load(entity.load)?,
            layers: entity.layers,
            kind: entity.kind,
            own_curve,
            curve: self.curve_in_effect(own_curve, entity.kind),
            key: entity.key.map_or_else(|| self.unused_key(), Ok)?,
        };
        let id = self.entities.insert(row)?;
        self.balancer
            .iter_mut()
            .for_each(|balancer| balancer.entity_spawned(id.index(), row.x, row.y));
        self.rules.has_layerless |= entity.layers == 0;
        self.smallest_enter_bytes = self.smallest_enter_bytes.min(entity.enter_bytes);
        Ok(id)
    }

    fn unused_key(&mut self) -> Result<u64> {
        let key = self.spare_keys.find(|&key| self.entities.slot_of(key).is_none());
        key.ok_or_else(|| Error::conflict("this world has no keys left to make up; give it one"))
    }

    /// Removes an entity, with its witness and its anchor. Its children stay, without a parent.
    /// Its key is free at once.
    pub fn despawn(&mut self, entity: EntityId) -> Result<()> {
        self.owned_slot(entity)?;
        self.remove_entity(entity)
    }

    /// As `despawn`, but for ghosts too.
    pub(crate) fn remove_entity(&mut self, entity: EntityId) -> Result<()> {
        let slot = self.entities.remove(entity)?;
        self.streamer.iter_mut().for_each(|streamer| streamer.entity_removed(entity));
        self.balancer.iter_mut().for_each(|balancer| balancer.entity_removed(slot));
        if let Some(witness) = self.roster.on_entity(slot) {
            self.remove_witness(witness)?;
        }
        Ok(())
    }

    /// The slot of an entity that the host may change.
    #[inline]
    pub(crate) fn owned_slot(&self, entity: EntityId) -> Result<usize> {
        match self.entities.slots.resolve(entity)? {
            slot if self.entities.is_ghost(slot) => Err(self.ghost_is_read_only(slot)),
            slot => Ok(slot),
        }
    }

    #[cold]
    fn ghost_is_read_only(&self, slot: usize) -> Error {
        let key = self.entities.identities[slot].key;
        Error::conflict(format!("entity {key} is a ghost, which only its owner can change"))
    }

    /// Moves an entity. It counts as changed if the position differs.
    pub fn set_position(&mut self, entity: EntityId, x: f32, y: f32) -> Result<()> {
        self.set_positions(&[entity], &[x], &[y])
    }

    /// Moves many entities, or none if any of the input is bad.
    pub fn set_positions(&mut self, entities: &[EntityId], xs: &[f32], ys: &[f32]) -> Result<()> {
        check::length("xs", xs.len(), entities.len())?;
        check::length("ys", ys.len(), entities.len())?;
        // This form vectorizes; the search for the culprit runs only if there is one.
        let is_fine = |values: &[f32]| {
            values.iter().fold(true, |fine, value| fine & (value.abs() <= MAX_COORDINATE))
        };
        if !(is_fine(xs) && is_fine(ys)) {
            xs.iter().zip(ys).try_for_each(|(&x, &y)| check::position(x, y))?;
        }
        if !self.entities.are_all_owned(entities) {
            entities.iter().try_for_each(|&entity| self.owned_slot(entity).map(drop))?;
        }
        self.entities.move_all(entities, xs, ys);
        Ok(())
    }

    /// Moves an entity without its having travelled, so its anchor prefetches nothing.
    pub fn teleport(&mut self, entity: EntityId, x: f32, y: f32) -> Result<()> {
        self.set_position(entity, x, y)?;
        self.streamer.iter_mut().for_each(|streamer| streamer.entity_teleported(entity));
        Ok(())
    }

    /// Says that something other than the position has changed, so witnesses need an update.
    pub fn mark_changed(&mut self, entity: EntityId) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.entities.revise(slot, flag::CHANGED);
        Ok(())
    }

    /// Sets the size of an entity's updates.
    pub fn set_update_bytes(&mut self, entity: EntityId, bytes: u32) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.set_traits(slot, curve_of(self.entities.traits[slot]), checked_update_bytes(bytes)?);
        Ok(())
    }

    /// Sets the size of an entity's enters.
    pub fn set_enter_bytes(&mut self, entity: EntityId, bytes: u32) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.entities.enter_bytes[slot] = bytes;
        self.smallest_enter_bytes = self.smallest_enter_bytes.min(bytes);
        self.entities.revise(slot, 0);
        Ok(())
    }

    /// Sets the part of one process that an entity keeps busy.
    pub fn set_load(&mut self, entity: EntityId, load: f32) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.entities.loads[slot] = checked_load(load)?;
        self.entities.revise(slot, 0);
        Ok(())
    }

    pub(crate) fn set_traits(&mut self, slot: usize, curve: u16, update_bytes: u16) {
        let traits = pack_traits(curve, update_bytes);
        let changed = std::mem::replace(&mut self.entities.traits[slot], traits) != traits;
        self.entities.revise(slot, if changed { flag::RESTYLED } else { 0 });
    }

    pub(crate) fn refresh_curve(&mut self, slot: usize) {
        let curve = self.curve_in_effect(self.entities.own_curves[slot], self.entities.kinds[slot]);
        self.set_traits(slot, curve, update_bytes_of(self.entities.traits[slot]));
    }

    fn curve_in_effect(&self, own: Option<u16>, kind: u16) -> u16 {
        own.or(self.kind_curves.get(usize::from(kind)).copied()).unwrap_or(CurveId::DEFAULT.0)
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
    pub fn contains(&self, entity: EntityId) -> bool {
        self.entities.slots.contains(entity)
    }

    /// The entity that has this key.
    pub fn entity_by_key(&self, key: u64) -> Option<EntityId> {
        self.entities.slot_of(key).map(|slot| self.entities.identities[slot].id)
    }

    /// An entity's key.
    pub fn key(&self, entity: EntityId) -> Result<u64> {
        Ok(self.entities.identities[self.entities.slots.resolve(entity)?].key)
    }

    /// An entity's position, as `(x, y)`.
    pub fn position(&self, entity: EntityId) -> Result<(f32, f32)> {
        let slot = self.entities.slots.resolve(entity)?;
        Ok((self.entities.xs[slot], self.entities.ys[slot]))
    }
}
