//! Curves and boosts: how often what is seen is sent.

use super::state::World;
use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::{CurveId, EntityId, WitnessId};
use crate::interest::Curve;

/// Priority. A pair's curve is its own, else its entity's, else its kind's, else the default.
impl World {
    /// Adds a curve under a new name. All cells of a space must add the same curves in order.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// let lazy = world.add_curve("critter", Curve::new(5.0, 100.0)?)?;
    /// world.spawn(Entity::at(0.0, 0.0).curve(lazy))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the name is in use, or there are 65,535 curves.
    pub fn add_curve(&mut self, name: &str, curve: Curve) -> Result<CurveId> {
        let curves = &mut self.interest.policy.curves;
        let (before, id) = (curves.coincident_delta(), curves.add(name, curve)?);
        if curves.coincident_delta() != before {
            // The index has copies of the coincident curves, which have just changed.
            self.entities.review_all(|_| true);
        }
        Ok(id)
    }

    /// The curve that has this name.
    pub fn curve_by_name(&self, name: &str) -> Option<CurveId> {
        self.interest.policy.curves.by_name(name)
    }

    /// Sets the curve of every entity of a kind, now and later, that has none of its own.
    pub fn set_kind_curve(&mut self, kind: u16, curve: CurveId) -> Result<()> {
        self.interest.policy.curves.check(Some(curve))?;
        self.entities.edit_kind(kind, |settings| settings.curve = curve);
        Ok(())
    }

    /// Sets or clears an entity's own curve.
    pub fn set_curve(&mut self, entity: EntityId, curve: Option<CurveId>) -> Result<()> {
        self.edit_entity(entity, |settings| settings.curve = curve)
    }

    /// Sets or clears one pair's curve. It lasts until the entity despawns, in view or not.
    pub fn set_pair_curve(
        &mut self,
        witness: WitnessId,
        entity: EntityId,
        curve: Option<CurveId>,
    ) -> Result<()> {
        self.entities.slots.resolve(entity)?;
        self.interest.policy.curves.check(curve)?;
        self.interest
            .edit_sight(witness, |sight| sight.edit_priority(entity, |it| it.curve = curve))
    }

    /// Sends one pair this many times as often, by dividing its delta; 1 is no boost. For the order
    /// of enters and the cap on a view, it counts as this many times nearer. It lasts until the
    /// entity despawns, in view or not.
    pub fn set_pair_boost(
        &mut self,
        witness: WitnessId,
        entity: EntityId,
        boost: f32,
    ) -> Result<()> {
        self.entities.slots.resolve(entity)?;
        check::boost(boost)?;
        self.interest
            .edit_sight(witness, |sight| sight.edit_priority(entity, |it| it.boost = boost))
    }
}
