//! Reasons to see other than distance.

use super::World;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::{EntityId, GroupId, WitnessId};
use crate::entities::flag;
use crate::visibility::PairVisibility;

pub(crate) fn listed_view_in_a_cell() -> Error {
    Error::conflict("a view cannot be listed in a cell; use set_pair_visibility")
}

/// Reasons to see.
impl World {
    /// Makes an entity visible at any distance to every witness of its layers.
    pub fn set_always_visible(&mut self, entity: EntityId, always: bool) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.rules.set_always_visible(slot, always);
        self.entities.revise(slot, flag::REVIEW);
        Ok(())
    }

    /// Adds to every witness's radius, for this entity alone, so that large things show from afar.
    pub fn set_appeal_radius(&mut self, entity: EntityId, radius: f32) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.rules.set_appeal_radius(slot, check::distance("the appeal radius", radius)?);
        self.entities.revise(slot, flag::REVIEW);
        Ok(())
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
        self.roster.wake(witness)?.sight.set_group(group, member)
    }

    /// Sets the layers that an entity is in, one a bit.
    pub fn set_layers(&mut self, entity: EntityId, layers: u32) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.entities.layers[slot] = layers;
        self.rules.has_layerless |= layers == 0;
        self.entities.revise(slot, flag::REVIEW);
        Ok(())
    }

    /// Sets the layers that a witness sees. It sees an entity only if they share one.
    pub fn set_witness_layers(&mut self, witness: WitnessId, layers: u32) -> Result<()> {
        let sight = &mut self.roster.wake(witness)?.sight;
        (sight.layers, sight.must_review) = (layers, true);
        Ok(())
    }

    /// Shows an entity to one witness or hides it from that witness, until the entity despawns.
    pub fn set_pair_visibility(
        &mut self,
        witness: WitnessId,
        entity: EntityId,
        visibility: PairVisibility,
    ) -> Result<()> {
        self.entities.slots.resolve(entity)?;
        self.roster.wake(witness)?.sight.set_pair(entity, visibility);
        Ok(())
    }

    /// Uses the scheduler alone: from the next tick, the witness sees exactly these entities, at any
    /// distance and in any layer. `None` gives the choice back to the world.
    ///
    /// The list holds until it is set again. Distance still sets priority and detail, and
    /// [`PairVisibility`], parents and the cap on pairs still apply. A [`Cell`](crate::Cell)'s
    /// world refuses a list, since it could not know which ghosts the next one will need.
    pub fn set_view(&mut self, witness: WitnessId, entities: Option<&[EntityId]>) -> Result<()> {
        if entities.is_some() && self.is_in_cell() {
            return Err(listed_view_in_a_cell());
        }
        for &entity in entities.unwrap_or_default() {
            self.entities.slots.resolve(entity)?;
        }
        self.roster.wake(witness)?.sight.set_listed(entities);
        Ok(())
    }

    /// Sets or clears an entity's parent, which counts as a change. A child is seen only while its
    /// parent is, or by the parent's own witness. Its position stays in world coordinates.
    pub fn set_parent(&mut self, entity: EntityId, parent: Option<EntityId>) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        let parent = parent.map(|parent| self.entities.slots.resolve(parent)).transpose()?;
        self.rules.set_parent(&mut self.entities, slot, parent)
    }

    /// An entity's parent.
    pub fn parent(&self, entity: EntityId) -> Result<Option<EntityId>> {
        let parent = self.rules.parent(self.entities.slots.resolve(entity)?);
        Ok(parent.and_then(|parent| self.entities.slots.handle_at(parent)))
    }
}
