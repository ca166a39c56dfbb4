//! Adding entities, and writing and reading their fields.

use std::any::{TypeId, type_name};

use worldcell::{Entity, EntityId, GroupId, World};

use super::gaits;
use super::pace::estimates;
use super::rows::Row;
use super::state::Server;
use crate::error::{Error, Result};
use crate::schema::{FieldValue, Layout, Replicated, Value};

/// Entities.
impl Server {
    /// Spawns an entity under a key, with this state. For other settings, spawn it in the world and
    /// [`insert`](Self::insert) it.
    ///
    /// # Errors
    ///
    /// If `T` is not in the schema, a value is out of range, or the key is taken. Nothing is spawned.
    pub fn spawn<T: Replicated>(
        &mut self,
        world: &mut World,
        key: u64,
        state: &T,
    ) -> Result<EntityId> {
        let kind = self.schema.kind_of::<T>()?;
        let mut at = [0.0; 3];
        for (field, value) in state.values().enumerate() {
            self.schema.layouts[kind].code(field, value)?;
            if let Value::Position(position) = value {
                at = position;
            }
        }
        let entity = world.spawn(Entity::at(at[0], at[1]).key(key))?;
        self.insert(world, entity, kind)?;
        self.set(world, entity, state)?;
        self.follow(world, entity);
        Ok(entity)
    }

    /// Replicates one of the world's entities as a kind, with every field at its default. This sets
    /// its sizes and its curve in the world. Clients never hear of the world's other entities.
    ///
    /// # Errors
    ///
    /// If there is no such kind, or the entity is stale, a ghost or replicated already.
    pub fn insert(&mut self, world: &mut World, entity: EntityId, kind: usize) -> Result<()> {
        let Some(layout) = self.schema.layouts.get(kind) else {
            return Err(Error::Schema { reason: format!("the schema has no kind {kind}") });
        };
        let key = world.key(entity)?;
        if self.rows.get(entity).is_some() {
            return Err(Error::Conflict { reason: format!("entity {key} is replicated already") });
        }
        world.mark_changed(entity)?;
        let (update_bytes, enter_bytes) = estimates(layout, 0);
        world.set_update_bytes(entity, update_bytes)?;
        world.set_enter_bytes(entity, enter_bytes)?;
        for level in
            (1..4).filter(|&level| estimates(layout, level) != estimates(layout, level - 1))
        {
            world.set_detail_bytes(entity, level as u8, Some(estimates(layout, level)))?;
        }
        if let Some(curve) = self.curves[kind] {
            world.set_curve(entity, Some(curve))?;
        }
        self.occupy(entity, key, kind);
        self.follow(world, entity);
        self.unpublish(entity);
        Ok(())
    }

    pub(super) fn occupy(&mut self, entity: EntityId, key: u64, kind: usize) {
        self.rows.0.resize_with(self.rows.0.len().max(entity.index() + 1), Row::vacant);
        self.rows.0[entity.index()].occupy(entity, key, kind as u16, &self.schema.layouts[kind]);
    }

    pub(super) fn follow(&mut self, world: &World, entity: EntityId) {
        let row = &mut self.rows.0[entity.index()];
        self.gaits.follow(world, row, self.schema.layouts[usize::from(row.kind)].grid);
    }

    /// The kind of a replicated entity. It is kept until the tick after a despawn.
    pub fn kind(&self, entity: EntityId) -> Option<usize> {
        self.rows.get(entity).map(|row| row.kind.into())
    }

    #[inline]
    pub(super) fn row(&self, world: &World, entity: EntityId) -> Result<(&Row, &Layout)> {
        match self.rows.get(entity).filter(|_| world.contains(entity)) {
            Some(row) => Ok((row, &self.schema.layouts[usize::from(row.kind)])),
            None => Err(Error::Conflict {
                reason: format!("entity {} is not replicated", world.key(entity)?),
            }),
        }
    }

    #[inline]
    pub(super) fn owned_row(&self, world: &World, entity: EntityId) -> Result<(&Row, &Layout)> {
        match self.row(world, entity)? {
            (Row { is_ghost: true, key, .. }, _) => Err(Error::Conflict {
                reason: format!("entity {key} is a ghost, which only its owner can change"),
            }),
            found => Ok(found),
        }
    }

    /// Writes all of an entity's fields. Only what differs after quantizing is sent.
    ///
    /// # Errors
    ///
    /// If the entity is not a replicated `T` that is owned here, or a value is out of range.
    /// Nothing is written.
    pub fn set<T: Replicated>(
        &mut self,
        world: &mut World,
        entity: EntityId,
        state: &T,
    ) -> Result<()> {
        let kind = usize::from(check_type::<T>(self.owned_row(world, entity)?)?.kind);
        self.codes.clear();
        for (field, value) in state.values().enumerate() {
            self.codes.push(self.schema.layouts[kind].code(field, value)?);
        }
        let mut changed = 0;
        for (field, value) in state.values().enumerate() {
            changed |= self.store(world, entity, field, self.codes[field], value)?;
        }
        self.announce(world, entity, changed)
    }

    /// Writes one field.
    ///
    /// # Errors
    ///
    /// As [`set`](Self::set), and if the entity's kind has no such field.
    pub fn set_field(
        &mut self,
        world: &mut World,
        entity: EntityId,
        field: usize,
        value: Value,
    ) -> Result<()> {
        let code = self.owned_row(world, entity)?.1.code(field, value)?;
        let changed = self.store(world, entity, field, code, value)?;
        self.announce(world, entity, changed)
    }

    /// Writes one field of many entities.
    ///
    /// # Errors
    ///
    /// As [`set_field`](Self::set_field), and if the slices differ in length. Nothing is written.
    pub fn set_column<V: FieldValue>(
        &mut self,
        world: &mut World,
        entities: &[EntityId],
        field: usize,
        values: &[V],
    ) -> Result<()> {
        if values.len() != entities.len() {
            let reason =
                format!("there are {} values for {} entities", values.len(), entities.len());
            return Err(Error::Value { reason });
        }
        self.codes.clear();
        for (&entity, value) in entities.iter().zip(values) {
            self.codes.push(self.owned_row(world, entity)?.1.code(field, value.to_value())?);
        }
        for (at, (&entity, value)) in entities.iter().zip(values).enumerate() {
            let changed = self.store(world, entity, field, self.codes[at], value.to_value())?;
            self.announce(world, entity, changed)?;
        }
        Ok(())
    }

    /// Stores a checked value. Gives the field's bit if the world must be told that it changed.
    #[inline]
    fn store(
        &mut self,
        world: &mut World,
        entity: EntityId,
        field: usize,
        code: u64,
        value: Value,
    ) -> Result<u64> {
        let row = &mut self.rows.0[entity.index()];
        let [x, y, z] = match value {
            Value::Position(at) => at,
            Value::Bytes(bytes) => return Ok(row.store(field, code, Some(bytes), self.round)),
            _ => return Ok(row.store(field, code, None, self.round)),
        };
        world.set_position(entity, x, y)?;
        if self.schema.layouts[usize::from(row.kind)].grid.axes == 3 {
            world.set_height(entity, z)?;
        }
        Ok(0)
    }

    #[inline]
    fn announce(&mut self, world: &mut World, entity: EntityId, changed: u64) -> Result<()> {
        let kind = usize::from(self.rows.0[entity.index()].kind);
        if changed & !self.schema.layouts[kind].for_owner != 0 {
            world.mark_changed(entity)?;
            self.unpublish(entity);
        } else if changed != 0 {
            self.tell_owner(world, entity);
        }
        Ok(())
    }

    /// Has an entity sent to its owner, without troubling the other witnesses.
    pub(super) fn tell_owner(&mut self, world: &World, entity: EntityId) {
        let Row { key, owner, .. } = self.rows.0[entity.index()];
        let witness = owner.and_then(|owner| world.witness_of(world.entity_by_key(owner)?).ok()?);
        if let Some(connection) = witness.and_then(|witness| self.connections.get_mut(witness))
            && let Some(id) = connection.ledger.pairs.id(key)
        {
            connection.ledger.pairs.add_errand(id);
        }
    }

    #[inline]
    pub(super) fn unpublish(&mut self, entity: EntityId) {
        if let Some(unpublished) = &mut self.unpublished
            && !std::mem::replace(&mut self.rows.0[entity.index()].is_unpublished, true)
        {
            unpublished.push(entity);
        }
    }

    /// An entity's state: its position as the world has it, and the rest as quantized. A ghost's
    /// owner-only fields are not kept up to date.
    ///
    /// # Errors
    ///
    /// If the entity is not a replicated `T`.
    pub fn get<T: Replicated>(&self, world: &World, entity: EntityId) -> Result<T> {
        let key = check_type::<T>(self.row(world, entity)?)?.key;
        let values = (0..).map_while(|field| self.field(world, entity, field).ok());
        let reason = || format!("a {} cannot hold the values of entity {key}", type_name::<T>());
        T::from_values(values).ok_or_else(|| Error::Value { reason: reason() })
    }

    /// One field, as [`get`](Self::get) gives it.
    ///
    /// # Errors
    ///
    /// If the entity is not replicated, or its kind has no such field.
    pub fn field(&self, world: &World, entity: EntityId, field: usize) -> Result<Value<'_>> {
        let (row, layout) = self.row(world, entity)?;
        Ok(match layout.column(field)?.field.form.value(row.slots[field].code) {
            Value::Position(_) => {
                Value::Position(gaits::position(world, entity, layout.grid).unwrap_or_default())
            }
            Value::Bytes(_) => Value::Bytes(row.bytes(field)),
            value => value,
        })
    }

    /// Gives an entity to the client whose witness is on the entity with key `owner`, or to none.
    /// At first its owner is its own key. The new owner gets its owner-only fields whole, and the
    /// old one gets their defaults.
    ///
    /// # Errors
    ///
    /// If the entity is not replicated, or not owned here.
    pub fn set_owner(
        &mut self,
        world: &mut World,
        entity: EntityId,
        owner: Option<u64>,
    ) -> Result<()> {
        let differs = self.owned_row(world, entity)?.0.owner != owner;
        self.rows.0[entity.index()].owner = owner;
        self.announce(world, entity, if differs { u64::MAX } else { 0 })
    }

    /// Sets the group whose [members](Self::set_group_member) are sent an entity's group fields.
    /// At first it has none. Who sees the entity at all stays the world's choice.
    ///
    /// # Errors
    ///
    /// If the entity is not replicated, or not owned here.
    pub fn set_group(
        &mut self,
        world: &mut World,
        entity: EntityId,
        group: Option<GroupId>,
    ) -> Result<()> {
        let group = group.map(|group| group.0);
        let differs = self.owned_row(world, entity)?.0.group != group;
        self.rows.0[entity.index()].group = group;
        self.announce(world, entity, if differs { u64::MAX } else { 0 })
    }
}

#[inline]
fn check_type<'a, T: Replicated>((row, layout): (&'a Row, &Layout)) -> Result<&'a Row> {
    if layout.rust_type == Some(TypeId::of::<T>()) {
        return Ok(row);
    }
    Err(Error::Value {
        reason: format!("entity {} is a {}, not a {}", row.key, layout.name, type_name::<T>()),
    })
}
