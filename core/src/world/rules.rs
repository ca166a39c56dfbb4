//! Reasons to see, other than the witness's radius.

use super::state::World;
use super::unresolved::Rule;
use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::{EntityId, GroupId, WitnessId};
use crate::entities::flag;
use crate::interest::PairVisibility;

/// Reasons to see.
impl World {
    /// Makes an entity visible at any distance to every witness of its layers.
    pub fn set_always_visible(&mut self, entity: EntityId, always: bool) -> Result<()> {
        self.edit_entity(entity, |settings| settings.always_visible = always)
    }

    /// Sets an entity's [appeal radius](crate::Entity::appeal_radius).
    pub fn set_appeal_radius(&mut self, entity: EntityId, radius: f32) -> Result<()> {
        self.edit_entity(entity, |settings| settings.appeal_radius = radius)
    }

    /// Sets or clears an entity's own [range](crate::Entity::range).
    pub fn set_range(&mut self, entity: EntityId, range: Option<f32>) -> Result<()> {
        self.edit_entity(entity, |settings| settings.range = range)
    }

    /// Sets or clears the range of every entity of a kind, now and later, that has none of its own.
    /// All cells of a space must do the same.
    pub fn set_kind_range(&mut self, kind: u16, range: Option<f32>) -> Result<()> {
        range.map(|range| check::distance("the range", range)).transpose()?;
        self.entities.edit_kind(kind, |settings| settings.range = range);
        Ok(())
    }

    /// Sets the layers that an entity is in, one a bit.
    pub fn set_layers(&mut self, entity: EntityId, layers: u32) -> Result<()> {
        self.edit_entity(entity, |settings| settings.layers = layers)
    }

    /// Sets the layers of which a witness needs all to see an entity.
    pub fn set_required_layers(&mut self, entity: EntityId, layers: u32) -> Result<()> {
        self.edit_entity(entity, |settings| settings.required_layers = layers)
    }

    /// Makes an entity visible at any distance to the witnesses in a group.
    pub fn set_visible_to_group(
        &mut self,
        entity: EntityId,
        group: GroupId,
        visible: bool,
    ) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.rules.set_visible_to_group(slot, group, visible)?;
        self.entities.revise(slot, flag::REVIEW);
        Ok(())
    }

    /// Puts a witness in a group, or takes it out.
    pub fn set_group_member(
        &mut self,
        witness: WitnessId,
        group: GroupId,
        member: bool,
    ) -> Result<()> {
        self.interest.set_member(witness, group, member)
    }

    /// Shows an entity to one witness or hides it from that witness, until the entity despawns.
    pub fn set_pair_visibility(
        &mut self,
        witness: WitnessId,
        entity: EntityId,
        visibility: PairVisibility,
    ) -> Result<()> {
        self.entities.slots.resolve(entity)?;
        self.interest.edit_sight(witness, |sight| sight.set_visibility(entity, visibility))
    }

    /// Uses the scheduler alone: from the next tick, the witness sees exactly these entities, at any
    /// distance and in any layer. `None` gives the choice back to the world.
    ///
    /// The list holds until it is set again. Distance still sets priority and detail, and
    /// [`PairVisibility`], families and caps still apply. In a [`Cell`](crate::Cell), a listed
    /// entity keeps its ghost there at any distance.
    pub fn set_view(&mut self, witness: WitnessId, entities: Option<&[EntityId]>) -> Result<()> {
        for &entity in entities.unwrap_or_default() {
            self.entities.slots.resolve(entity)?;
        }
        self.unresolved.cancel(witness, |rule| matches!(rule, Rule::Listed));
        self.interest.edit_sight(witness, |sight| sight.set_listed(entities))
    }

    /// Sets or clears an entity's parent, which counts as a change and ends an attachment. A child
    /// is seen only while its parent is, or by the parent's own witness. Its position stays in world
    /// coordinates.
    ///
    /// # Errors
    /// If it would form a cycle, or give an entity more than 16 ancestors.
    pub fn set_parent(&mut self, entity: EntityId, parent: Option<EntityId>) -> Result<()> {
        self.tie(entity, parent, false)
    }

    /// Makes an entity the child of another, and more: for a rider, a passenger or a held thing.
    ///
    /// An attached family is seen as one. If any member has a reason, all enter that are not hidden
    /// or in other layers, and a witness always sees the family of its own entity. The family changes
    /// cells together, when its root crosses. [`set_parent`](Self::set_parent) ends the attachment.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// let (horse, rider) = (world.spawn(Entity::at(0.0, 0.0))?, world.spawn(Entity::at(0.0, 0.0))?);
    /// world.attach(rider, horse)?;
    /// assert!(world.attach(horse, rider).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`set_parent`](Self::set_parent).
    pub fn attach(&mut self, entity: EntityId, parent: EntityId) -> Result<()> {
        self.tie(entity, Some(parent), true)
    }

    fn tie(&mut self, entity: EntityId, parent: Option<EntityId>, is_attached: bool) -> Result<()> {
        self.owned_slot(entity)?;
        let parent = parent.map(|parent| self.entities.slots.resolve(parent)).transpose()?;
        self.link(entity, parent, is_attached)
    }

    /// Sets a live entity's parent by slot, in place of any that it was waiting for.
    pub(crate) fn link(
        &mut self,
        entity: EntityId,
        parent: Option<usize>,
        is_attached: bool,
    ) -> Result<()> {
        self.rules.set_parent(&mut self.entities, entity.index(), parent, is_attached)?;
        if self.unresolved.parents.remove(&entity).is_some() {
            self.entities.set_withheld(entity.index(), false);
            self.entities.revise(entity.index(), flag::CHANGED | flag::MARKED | flag::REVIEW);
        }
        Ok(())
    }

    /// An entity's parent.
    #[inline]
    pub fn parent(&self, entity: EntityId) -> Result<Option<EntityId>> {
        let parent = self.rules.parent(self.entities.slots.resolve(entity)?);
        Ok(parent.and_then(|parent| self.entities.slots.handle_at(parent)))
    }

    /// Whether an entity is [attached](Self::attach) to its parent.
    pub fn is_attached(&self, entity: EntityId) -> Result<bool> {
        let carrier = self.rules.carrier(self.entities.slots.resolve(entity)?);
        Ok(carrier.is_some_and(|slot| self.entities.is_live(slot)))
    }
}
