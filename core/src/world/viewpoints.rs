//! Placing and steering viewpoints.

use super::state::World;
use super::unresolved::Rule;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::WitnessId;
use crate::base::limits::MAX_VIEWPOINTS;
use crate::interest::Viewpoint;

fn check_index(index: usize) -> Result<u8> {
    check::count("viewpoints", index.saturating_add(1), MAX_VIEWPOINTS).map(|_| index as u8)
}

/// Viewpoints. A witness has places for eight, with the indices 0 to 7.
impl World {
    /// Sets or clears one of a witness's viewpoints. [`Viewpoint`] has an example.
    ///
    /// # Errors
    /// If the index is above 7, a handle is stale, a value is out of its range, or a cone's
    /// direction is zero.
    pub fn set_viewpoint(
        &mut self,
        witness: WitnessId,
        index: usize,
        viewpoint: Option<Viewpoint>,
    ) -> Result<()> {
        let index = check_index(index)?;
        viewpoint.map(|viewpoint| viewpoint.check(&self.entities)).transpose()?;
        self.unresolved
            .cancel(witness, |rule| matches!(*rule, Rule::Viewpoint(at, _) if at == index));
        self.interest.edit_sight(witness, |sight| sight.set_viewpoint(index, viewpoint))
    }

    /// One of a witness's viewpoints.
    pub fn viewpoint(&self, witness: WitnessId, index: usize) -> Result<Option<Viewpoint>> {
        let index = check_index(index)?;
        let viewpoint = self.interest.sight(witness)?.and_then(|sight| sight.viewpoint(index));
        Ok(viewpoint.filter(|viewpoint| viewpoint.position(&self.entities).is_some()))
    }

    /// Turns the cone that each of many witnesses has at one index.
    ///
    /// # Errors
    /// If the slices differ in length, a direction is zero or not finite, or a witness is stale or
    /// has no cone there. Then none turns.
    pub fn set_viewpoint_directions(
        &mut self,
        index: usize,
        witnesses: &[WitnessId],
        directions: &[[f32; 3]],
    ) -> Result<()> {
        check::length("directions", directions.len(), witnesses.len())?;
        self.edit_viewpoints(index, witnesses, "cone", |at, viewpoint| {
            viewpoint.cone.map(|(_, degrees)| viewpoint.cone(directions[at], degrees))
        })
    }

    /// Moves the viewpoint that each of many witnesses has at one index to a point. One that was on
    /// an entity no longer is.
    ///
    /// # Errors
    /// If the slices differ in length, a coordinate is not within ±1e7, or a witness is stale or has
    /// no viewpoint there. Then none moves.
    pub fn set_viewpoint_points(
        &mut self,
        index: usize,
        witnesses: &[WitnessId],
        points: &[[f32; 3]],
    ) -> Result<()> {
        check::length("points", points.len(), witnesses.len())?;
        self.edit_viewpoints(index, witnesses, "viewpoint", |at, viewpoint| {
            Some(Viewpoint { entity: None, point: points[at], ..viewpoint })
        })
    }

    /// `edit` takes a witness's place in the list, and gives `None` if its viewpoint is no `what`.
    fn edit_viewpoints(
        &mut self,
        index: usize,
        witnesses: &[WitnessId],
        what: &str,
        edit: impl Fn(usize, Viewpoint) -> Option<Viewpoint>,
    ) -> Result<()> {
        let edited = |world: &Self, at: usize| {
            let viewpoint = world.viewpoint(witnesses[at], index)?.and_then(|it| edit(at, it));
            viewpoint.ok_or_else(|| {
                Error::conflict(format!("{:?} has no {what} at index {index}", witnesses[at]))
            })
        };
        (0..witnesses.len()).try_for_each(|at| edited(self, at)?.check(&self.entities))?;
        (0..witnesses.len())
            .try_for_each(|at| self.set_viewpoint(witnesses[at], index, Some(edited(self, at)?)))
    }
}
