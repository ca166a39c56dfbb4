//! Questions about what is where, who sees it, and why.

use super::state::World;
use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::{EntityId, WitnessId};
use crate::entities::index::Volume;
use crate::interest::Explanation;

/// Questions. Any number of threads may ask at once. Those that fill a buffer replace its contents,
/// and answer as of the last tick, so they may name an entity that has despawned since.
impl World {
    /// Finds the entities within a volume that are in one of `layers`, in no particular order.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// let barrel = world.spawn(Entity::at(3.0, 4.0))?;
    /// world.tick(std::time::Duration::ZERO, &mut TickOutput::new())?;
    /// let mut hit = Vec::new();
    /// world.find_within(Volume::sphere([0.0; 3], 5.0), u32::MAX, &mut hit)?;
    /// assert_eq!(hit, [barrel]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If one of the volume's values is out of its range.
    pub fn find_within(
        &self,
        volume: Volume,
        layers: u32,
        found: &mut Vec<EntityId>,
    ) -> Result<()> {
        self.interest.index.find_within(volume, layers, found)
    }

    /// Finds the `count` entities in one of `layers` that are nearest to a point, nearest first.
    ///
    /// # Errors
    /// If a coordinate is not within ±1e7.
    pub fn find_nearest(
        &self,
        point: [f32; 3],
        count: usize,
        layers: u32,
        found: &mut Vec<EntityId>,
    ) -> Result<()> {
        self.interest.index.find_nearest((check::point(point)?, count, layers), found);
        Ok(())
    }

    /// Finds the witnesses that have an entity in view.
    pub fn find_viewers(&self, entity: EntityId, found: &mut Vec<WitnessId>) -> Result<()> {
        let slot = self.entities.slots.resolve(entity)?;
        self.interest.find_viewers(slot, &self.entities, &self.rules, found);
        Ok(())
    }

    /// As [`find_viewers`](Self::find_viewers), with a buffer of its own.
    pub fn viewers(&self, entity: EntityId) -> Result<impl Iterator<Item = WitnessId> + '_> {
        let mut found = Vec::new();
        self.find_viewers(entity, &mut found).map(|()| found.into_iter())
    }

    /// The entities in a witness's view, in no particular order.
    pub fn view(&self, witness: WitnessId) -> Result<impl Iterator<Item = EntityId> + '_> {
        Ok(self.interest.view(witness)?.filter_map(|slot| self.entities.slots.handle_at(slot)))
    }

    /// Says why an entity is or is not in a witness's view, and how urgent it is.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// let player = world.spawn(Entity::at(0.0, 0.0))?;
    /// let witness = world.add_witness(Witness::on(player))?;
    /// let coin = world.spawn(Entity::at(50.0, 0.0).range(30.0))?;
    /// assert_eq!(world.explain(witness, coin)?.reason, Reason::OutOfRange);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn explain(&self, witness: WitnessId, entity: EntityId) -> Result<Explanation> {
        self.interest.slot_of(witness)?;
        self.interest.explain(
            witness,
            self.entities.slots.resolve(entity)?,
            &self.entities,
            &self.rules,
        )
    }
}
