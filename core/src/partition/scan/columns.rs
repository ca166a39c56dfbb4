//! The host's entity columns, and their checks.

use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::CellId;
use crate::base::limits::{MAX_COORDINATE, MAX_ENTITIES, MAX_ENTITY_LOAD};
use crate::partition::map::VACANT;

/// Entities as columns of equal length, one slot an entity.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Columns<'a> {
    pub(super) xs: &'a [f32],
    pub(super) ys: &'a [f32],
    pub(super) loads: &'a [f32],
    pub(super) owners: Option<&'a [CellId]>,
}

impl<'a> Columns<'a> {
    /// Positions and loads, with every slot in use.
    pub fn new(xs: &'a [f32], ys: &'a [f32], loads: &'a [f32]) -> Self {
        Self { xs, ys, loads, owners: None }
    }

    /// Adds each slot's owner. A slot whose owner is [`VACANT`] is unused, and may hold anything.
    pub fn owners(self, owners: &'a [CellId]) -> Self {
        Self { owners: Some(owners), ..self }
    }

    pub(super) fn check(self) -> Result<()> {
        let len = check::count("entities", self.xs.len(), MAX_ENTITIES)?;
        check::length("ys", self.ys.len(), len)?;
        check::length("loads", self.loads.len(), len)?;
        check::length("owners", self.owners.map_or(len, <[_]>::len), len)?;
        if self.is_valid() {
            return Ok(());
        }
        for slot in (0..len).filter(|&slot| self.owners.is_none_or(|all| all[slot] != VACANT)) {
            check::position(self.xs[slot], self.ys[slot])?;
            check::within("load", self.loads[slot], 0.0..=MAX_ENTITY_LOAD, "from 0 to 1000")?;
        }
        Ok(())
    }

    /// Has no branch or early exit, so that it compiles to vector code.
    fn is_valid(self) -> bool {
        let slots = self.xs.iter().zip(self.ys).zip(self.loads).map(|((x, y), &load)| {
            let is_placed = (x.abs() <= MAX_COORDINATE) & (y.abs() <= MAX_COORDINATE);
            is_placed & (0.0..=MAX_ENTITY_LOAD).contains(&load)
        });
        let faults: u32 = match self.owners {
            Some(owners) => {
                slots.zip(owners).map(|(ok, &owner)| u32::from(!ok & (owner != VACANT))).sum()
            }
            None => slots.map(|ok| u32::from(!ok)).sum(),
        };
        faults == 0
    }
}
