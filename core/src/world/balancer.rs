//! Balancing inside one world, whose entities are shared out among logical cells.

use super::output::TickOutput;
use crate::base::error::Result;
use crate::base::ids::CellId;
use crate::base::offload::Offload;
use crate::entities::{Entities, put};
use crate::partition::{self, Columns, Controller, Report, Scanner, VACANT};

#[derive(Debug)]
pub(crate) struct Balancer {
    pub(super) controller: Controller,
    scanner: Scanner,
    /// Each slot's cell.
    pub(super) owners: Vec<CellId>,
    reports: Vec<Report>,
    offloads: Vec<partition::Offload>,
}

impl Balancer {
    pub(crate) fn new(controller: Controller) -> Result<Self> {
        let scanner = Scanner::new(controller.config())?;
        Ok(Self {
            controller,
            scanner,
            owners: Vec::new(),
            reports: Vec::new(),
            offloads: Vec::new(),
        })
    }

    /// A new entity belongs to the cell that it is in.
    pub(crate) fn entity_spawned(&mut self, slot: usize, x: f32, y: f32) {
        put(&mut self.owners, slot, self.controller.map().cell_at(x, y));
    }

    pub(crate) fn entity_removed(&mut self, slot: usize) {
        self.owners[slot] = VACANT;
    }

    /// Scans, plans, applies the plan, and moves the entities that are now in other cells.
    pub(crate) fn balance(&mut self, entities: &Entities, output: &mut TickOutput) -> Result<()> {
        let columns =
            Columns::new(&entities.xs, &entities.ys, &entities.loads).owners(&self.owners);
        self.scanner.scan_cells(self.controller.map(), columns, &mut self.reports)?;
        self.reports.iter().try_for_each(|report| self.controller.report(report))?;
        self.controller.evaluate_into(&mut output.plan);
        self.controller.apply(&output.plan)?;
        output.has_plan = true;

        self.scanner.offloads(self.controller.map(), columns, &mut self.offloads)?;
        for &partition::Offload { index, from, to, .. } in &self.offloads {
            let identity = entities.identities[index];
            output.offloads.push(Offload { entity: identity.id, key: identity.key, from, to });
            self.owners[index] = to;
        }
        Ok(())
    }
}
