//! The same world, larger or smaller.

use super::check::{MAX_TOWNS, cell_count, entity_count};
use super::{Group, Scenario, ScenarioError};

impl Scenario {
    /// Sets the number of entities, and scales the witnesses with it. With
    /// [`keep_density`](Self::keep_density) the areas and the number of towns scale too.
    ///
    /// # Errors
    /// If the result would pass a limit. The scenario is then unchanged.
    pub fn set_entities(&mut self, entities: u32) -> Result<(), ScenarioError> {
        entity_count(entities.into())?;
        self.check()?;
        let factor = f64::from(entities) / f64::from(self.entities());
        let mut scaled = self.clone();
        scaled.share_out(entities);
        if self.witnesses > 0 && self.witnesses != u32::MAX {
            scaled.witnesses = times(self.witnesses, factor);
        }
        if self.keep_density {
            for group in &mut scaled.groups {
                if !group.fixed {
                    group.scale_area(factor);
                } else if group.drift == [0.0; 2] {
                    group.area = Some(self.area_of(group));
                }
            }
            stretch(&mut scaled.bounds, factor);
        }
        scaled.check()?;
        *self = scaled;
        Ok(())
    }

    /// Sets the number of cells. With [`scale_entities`](super::Cells::scale_entities) it also
    /// keeps the number of entities a cell.
    ///
    /// # Errors
    /// If the result would pass a limit. The scenario is then unchanged.
    pub fn set_cells(&mut self, count: u32) -> Result<(), ScenarioError> {
        cell_count(count)?;
        if self.cells.scale_entities {
            let factor = f64::from(count) / f64::from(self.cells.count);
            self.set_entities(times(self.entities(), factor))?;
        }
        self.cells.count = count;
        Ok(())
    }

    /// Fixed groups keep their counts if that leaves the others something. Those share the rest in
    /// proportion; rounding the running total makes the sum exact.
    fn share_out(&mut self, entities: u32) {
        let fixed: u32 = self.groups.iter().filter(|g| g.fixed).map(|g| g.entities).sum();
        let keep_fixed = fixed < entities.min(self.entities());
        let kept = if keep_fixed { fixed } else { 0 };
        let (before, after) = (u64::from(self.entities() - kept), u64::from(entities - kept));
        let (mut seen, mut given) = (0, 0);
        for group in self.groups.iter_mut().filter(|group| !(keep_fixed && group.fixed)) {
            seen += u64::from(group.entities);
            let due = (seen * after).div_ceil(before);
            group.entities = (due - given) as u32;
            given = due;
        }
    }
}

impl Group {
    fn scale_area(&mut self, factor: f64) {
        if let Some(area) = &mut self.area {
            stretch(area, factor);
        }
        stretch(self.towns_at.as_flattened_mut(), factor);
        for at in self.viewpoints.iter_mut().filter_map(|settings| settings.at.as_mut()) {
            stretch(&mut at[..2], factor);
        }

        // More towns of the same size where that is possible; their size makes up the difference.
        let count = |group: &Self| f64::from(group.towns) + group.towns_at.len() as f64;
        let before = count(self);
        if self.towns > 0 {
            self.towns = times(self.towns, factor).min(MAX_TOWNS);
        }
        if before > 0.0 {
            let growth = factor * before / count(self);
            stretch(std::slice::from_mut(&mut self.sigma), growth);
        }
    }
}

/// Never rounds down to nothing.
fn times(count: u32, factor: f64) -> u32 {
    ((f64::from(count) * factor).round() as u32).max(1)
}

fn stretch(lengths: &mut [f32], area_factor: f64) {
    for length in lengths {
        *length = (f64::from(*length) * area_factor.sqrt()) as f32;
    }
}
