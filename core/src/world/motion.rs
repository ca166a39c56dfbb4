//! Where entities are, and how they move.

use super::state::World;
use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::EntityId;
use crate::base::limits::MAX_COORDINATE;

#[inline]
fn check_coordinates(name: &'static str, values: &[f32]) -> Result<()> {
    // This form vectorizes; the search for the culprit runs only if there is one.
    if values.iter().fold(true, |fine, value| fine & (value.abs() <= MAX_COORDINATE)) {
        return Ok(());
    }
    values.iter().try_for_each(|&value| check::coordinate(name, value).map(drop))
}

/// Movement. Setting a value counts as a change of the entity only if it differs.
impl World {
    /// Moves an entity on the ground plane, and leaves its height.
    pub fn set_position(&mut self, entity: EntityId, x: f32, y: f32) -> Result<()> {
        self.set_positions(&[entity], &[x], &[y])
    }

    /// Moves many entities on the ground plane. It is fastest in the order that they spawned in.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// let herd = [world.spawn(Entity::at(0.0, 0.0))?, world.spawn(Entity::at(5.0, 0.0))?];
    /// world.set_positions(&herd, &[1.0, 6.0], &[0.5, 0.5])?;
    /// assert_eq!(world.position(herd[1])?, (6.0, 0.5));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the slices differ in length, a coordinate is not within ±1e7, or a handle is stale or a
    /// ghost's. Then none moves.
    pub fn set_positions(&mut self, entities: &[EntityId], xs: &[f32], ys: &[f32]) -> Result<()> {
        check::length("xs", xs.len(), entities.len())?;
        check::length("ys", ys.len(), entities.len())?;
        check_coordinates("x", xs)?;
        check_coordinates("y", ys)?;
        self.check_all_owned(entities)?;
        self.entities.move_all(entities, xs, ys);
        Ok(())
    }

    /// Moves an entity without its having travelled, so its anchor prefetches nothing.
    pub fn teleport(&mut self, entity: EntityId, x: f32, y: f32) -> Result<()> {
        self.set_position(entity, x, y)?;
        self.streamer.iter_mut().for_each(|streamer| streamer.entity_teleported(entity));
        Ok(())
    }

    /// Sets an entity's height.
    pub fn set_height(&mut self, entity: EntityId, height: f32) -> Result<()> {
        self.set_heights(&[entity], &[height])
    }

    /// Sets the heights of many entities.
    ///
    /// # Errors
    /// As [`set_positions`](Self::set_positions).
    pub fn set_heights(&mut self, entities: &[EntityId], heights: &[f32]) -> Result<()> {
        check::length("heights", heights.len(), entities.len())?;
        check_coordinates("the height", heights)?;
        self.check_all_owned(entities)?;
        entities
            .iter()
            .zip(heights)
            .for_each(|(entity, &z)| self.entities.set_height(entity.index(), z));
        Ok(())
    }

    /// Sets the velocities, in units a tick, that clients [extrapolate](crate::Curve::by_error)
    /// with. They move nothing here.
    ///
    /// # Errors
    /// As [`set_positions`](Self::set_positions).
    pub fn set_velocities(&mut self, entities: &[EntityId], velocities: &[[f32; 3]]) -> Result<()> {
        check::length("velocities", velocities.len(), entities.len())?;
        check_coordinates("a velocity", velocities.as_flattened())?;
        self.check_all_owned(entities)?;
        entities
            .iter()
            .zip(velocities)
            .for_each(|(entity, &it)| self.entities.set_velocity(entity.index(), it));
        Ok(())
    }

    /// An entity's position on the ground plane, as `(x, y)`.
    #[inline]
    pub fn position(&self, entity: EntityId) -> Result<(f32, f32)> {
        let slot = self.entities.slots.resolve(entity)?;
        Ok((self.entities.xs[slot], self.entities.ys[slot]))
    }

    /// An entity's height.
    #[inline]
    pub fn height(&self, entity: EntityId) -> Result<f32> {
        Ok(self.entities.zs[self.entities.slots.resolve(entity)?])
    }

    /// An entity's [velocity](Self::set_velocities).
    #[inline]
    pub fn velocity(&self, entity: EntityId) -> Result<[f32; 3]> {
        Ok(self.entities.velocity(self.entities.slots.resolve(entity)?))
    }
}
