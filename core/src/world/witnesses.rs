//! Adding witnesses and changing their settings.

use super::state::World;
use super::witness::Witness;
use crate::base::error::{Error, Result};
use crate::base::ids::{EntityId, WitnessId};
use crate::interest::WitnessSettings;

/// Witnesses.
impl World {
    /// Adds a witness. Its view fills from the next tick on, nearest entities first.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// let player = world.spawn(Entity::at(0.0, 0.0))?;
    /// let witness = world.add_witness(Witness::on(player).radius(300.0).hysteresis(10.0))?;
    /// assert_eq!(world.entity_of(witness)?, player);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a setting is out of its range, or the entity is stale, a ghost or has a witness. In a
    /// [`Cell`](crate::Cell), also if it would see beyond the ghosts.
    pub fn add_witness(&mut self, Witness { entity, settings }: Witness) -> Result<WitnessId> {
        let slot = self.owned_slot(entity)?;
        self.check_witness(&settings)?;
        self.interest.add_witness(self.entities.identities[slot], settings)
    }

    pub(crate) fn check_witness(&self, settings: &WitnessSettings) -> Result<()> {
        settings.check()?;
        let reach = settings.radius + settings.hysteresis;
        if reach > self.max_reach {
            return Err(Error::conflict(format!(
                "radius plus hysteresis is {reach}, but the ghost distance less the offload margin is only {}",
                self.max_reach
            )));
        }
        Ok(())
    }

    /// Changes some of a witness's settings, if they then pass their checks.
    fn edit_witness(
        &mut self,
        witness: WitnessId,
        edit: impl FnOnce(&mut WitnessSettings),
    ) -> Result<()> {
        let mut settings = *self.interest.settings(witness)?;
        edit(&mut settings);
        self.check_witness(&settings)?;
        self.interest.set_settings(witness, settings)
    }

    /// Removes a witness, and leaves its entity. Its client is sent nothing more.
    pub fn remove_witness(&mut self, witness: WitnessId) -> Result<()> {
        self.unresolved.rules.remove(&witness);
        self.interest.remove_witness(witness)
    }

    /// Puts a witness on another entity, for a respawn or a possession. It keeps its view, its
    /// rules and its packet numbers. Move it before despawning the old entity, which would take it.
    ///
    /// # Errors
    /// If a handle is stale, or the entity is a ghost or has another witness.
    pub fn move_witness(&mut self, witness: WitnessId, entity: EntityId) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.interest.move_witness(witness, self.entities.identities[slot])
    }

    /// Sets the distance at which entities come into a witness's view.
    pub fn set_radius(&mut self, witness: WitnessId, radius: f32) -> Result<()> {
        self.edit_witness(witness, |settings| settings.radius = radius)
    }

    /// Sets how far beyond its radius a witness keeps entities in view.
    pub fn set_hysteresis(&mut self, witness: WitnessId, hysteresis: f32) -> Result<()> {
        self.edit_witness(witness, |settings| settings.hysteresis = hysteresis)
    }

    /// Sets a witness's [height scale](Witness::height_scale).
    pub fn set_height_scale(&mut self, witness: WitnessId, scale: f32) -> Result<()> {
        self.edit_witness(witness, |settings| settings.height_scale = scale)
    }

    /// Sets the most bytes in one of a witness's packets.
    pub fn set_budget_bytes(&mut self, witness: WitnessId, budget_bytes: u32) -> Result<()> {
        self.edit_witness(witness, |settings| settings.budget_bytes = budget_bytes)
    }

    /// Sets the layers that a witness sees. It sees an entity only if they share one.
    pub fn set_witness_layers(&mut self, witness: WitnessId, layers: u32) -> Result<()> {
        self.edit_witness(witness, |settings| settings.layers = layers)
    }

    /// Sets or lifts a witness's [longest wait](Witness::longest_wait_ticks).
    pub fn set_longest_wait_ticks(&mut self, witness: WitnessId, ticks: Option<u32>) -> Result<()> {
        self.edit_witness(witness, |settings| settings.longest_wait_ticks = ticks)
    }

    /// Sets whether a witness [sees its own entity](Witness::sees_own_entity).
    pub fn set_sees_own_entity(&mut self, witness: WitnessId, sees: bool) -> Result<()> {
        self.edit_witness(witness, |settings| settings.sees_own_entity = sees)
    }

    /// Sets or lifts the [cap on a witness's view](Witness::max_entities).
    pub fn set_max_entities(&mut self, witness: WitnessId, count: Option<u32>) -> Result<()> {
        self.edit_witness(witness, |settings| settings.max_entities = count)
    }

    /// Sets [how many entities](Witness::max_retained) a witness's client may retain.
    pub fn set_max_retained(&mut self, witness: WitnessId, count: u32) -> Result<()> {
        self.edit_witness(witness, |settings| settings.max_retained = count)
    }

    /// The most bytes in one of a witness's packets.
    #[inline]
    pub fn budget_bytes(&self, witness: WitnessId) -> Result<u32> {
        Ok(self.interest.settings(witness)?.budget_bytes)
    }

    /// The number of witnesses.
    pub fn witness_count(&self) -> usize {
        self.interest.witness_ids().len()
    }

    /// Every witness.
    pub fn witnesses(&self) -> impl Iterator<Item = WitnessId> + '_ {
        self.interest.witness_ids()
    }

    /// The witness on an entity, if it has one.
    #[inline]
    pub fn witness_of(&self, entity: EntityId) -> Result<Option<WitnessId>> {
        Ok(self.interest.witness_on(self.entities.slots.resolve(entity)?))
    }

    /// The entity that a witness sees from.
    #[inline]
    pub fn entity_of(&self, witness: WitnessId) -> Result<EntityId> {
        Ok(self.entities.identities[self.interest.slot_of(witness)?].id)
    }
}
