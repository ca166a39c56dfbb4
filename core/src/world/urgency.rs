//! Curves and boosts: how often what is seen is sent.

use super::World;
use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::{EntityId, WitnessId};
use crate::priority::{Curve, CurveId};

/// Priority. A pair's curve is its own, else its entity's, else its kind's, else the default.
impl World {
    /// Adds a curve under a new name. All cells of a space must add the same curves in order.
    pub fn add_curve(&mut self, name: &str, curve: Curve) -> Result<CurveId> {
        self.policy.curves.add(name, curve)
    }

    /// The curve that has this name.
    pub fn curve_by_name(&self, name: &str) -> Option<CurveId> {
        self.policy.curves.by_name(name)
    }

    /// Sets the curve of every entity of a kind, now and later, that has none of its own.
    pub fn set_kind_curve(&mut self, kind: u16, curve: CurveId) -> Result<()> {
        let curve = self.policy.curves.check(curve)?;
        let kinds = self.kind_curves.len().max(usize::from(kind) + 1);
        self.kind_curves.resize(kinds, CurveId::DEFAULT.0);
        self.kind_curves[usize::from(kind)] = curve;
        for slot in 0..self.entities.kinds.len() {
            if self.entities.kinds[slot] == kind && self.entities.is_live(slot) {
                self.refresh_curve(slot);
            }
        }
        Ok(())
    }

    /// Sets or clears an entity's own curve.
    pub fn set_curve(&mut self, entity: EntityId, curve: Option<CurveId>) -> Result<()> {
        let slot = self.owned_slot(entity)?;
        self.entities.own_curves[slot] =
            curve.map(|curve| self.policy.curves.check(curve)).transpose()?;
        self.refresh_curve(slot);
        Ok(())
    }

    /// Sets or clears one pair's curve. It lasts until the entity despawns, in view or not.
    pub fn set_pair_curve(
        &mut self,
        witness: WitnessId,
        entity: EntityId,
        curve: Option<CurveId>,
    ) -> Result<()> {
        self.entities.slots.resolve(entity)?;
        curve.map(|curve| self.policy.curves.check(curve)).transpose()?;
        self.roster.wake(witness)?.schedule.edit_override(entity, |change| change.curve = curve);
        Ok(())
    }

    /// Sends one pair this many times as often, by dividing its delta; 1 is no boost. It lasts
    /// until the entity despawns, in view or not.
    pub fn set_pair_boost(
        &mut self,
        witness: WitnessId,
        entity: EntityId,
        boost: f32,
    ) -> Result<()> {
        self.entities.slots.resolve(entity)?;
        check::within("the boost", boost, 1e-6..=1e6, "from 1e-6 to 1e6")?;
        self.roster.wake(witness)?.schedule.edit_override(entity, |change| change.boost = boost);
        Ok(())
    }
}
