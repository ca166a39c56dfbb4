//! Balancing inside one world, whose entities are shared out among logical cells.

use std::iter::successors;
use std::mem::replace;

use super::output::TickOutput;
use crate::base::error::Result;
use crate::base::ids::CellId;
use crate::base::offload::Offload;
use crate::entities::{Entities, Rules, put};
use crate::partition::{self, Columns, Controller, Report, Scanner, VACANT};

#[derive(Debug)]
pub(crate) struct Balancer {
    pub(super) controller: Controller,
    scanner: Scanner,
    /// Each slot's cell.
    pub(super) owners: Vec<CellId>,
    reports: Vec<Report>,
    offloads: Vec<partition::Offload>,
    families: Families,
}

/// Attached families, each of which is balanced as if it all stood where its root does.
#[derive(Debug, Default)]
pub(crate) struct Families {
    /// The slot of each attached entity, and of its root.
    members: Vec<(usize, usize)>,
    /// The entities' positions, with each member at its root's. Unused without members.
    xs: Vec<f32>,
    ys: Vec<f32>,
}

impl Families {
    pub(crate) fn gather(&mut self, entities: &Entities, rules: &Rules) {
        self.members.clear();
        if !rules.has_attachments() {
            return;
        }
        // A despawned carrier stays tied until the second half of the tick.
        let carrier = |&slot: &usize| rules.carrier(slot).filter(|&it| entities.is_live(it));
        let member = |slot| Some((slot, successors(carrier(&slot), carrier).last()?));
        let slots = 0..entities.xs.len();
        self.members.extend(slots.filter_map(member).filter(|it| entities.is_live(it.0)));
        for (copy, column) in [(&mut self.xs, &entities.xs[..]), (&mut self.ys, &entities.ys[..])] {
            column.clone_into(copy);
            self.members.iter().for_each(|&(slot, root)| copy[slot] = column[root]);
        }
    }

    pub(crate) fn columns<'a>(&'a self, entities: &'a Entities) -> Columns<'a> {
        match self.members.is_empty() {
            true => Columns::new(&entities.xs, &entities.ys, &entities.loads),
            false => Columns::new(&self.xs, &self.ys, &entities.loads),
        }
    }

    fn has(&self, slot: usize) -> bool {
        self.members.binary_search_by_key(&slot, |member| member.0).is_ok()
    }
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
            families: Families::default(),
        })
    }

    /// A new entity belongs to the cell that it is in.
    pub(crate) fn entity_spawned(&mut self, slot: usize, x: f32, y: f32) {
        put(&mut self.owners, slot, self.controller.map().cell_at(x, y));
    }

    pub(crate) fn entity_removed(&mut self, slot: usize) {
        self.owners[slot] = VACANT;
    }

    /// Scans, plans, applies the plan, and moves the entities that are now in other cells. An
    /// attached entity goes wherever its root does.
    pub(crate) fn balance(
        &mut self,
        entities: &Entities,
        rules: &Rules,
        output: &mut TickOutput,
    ) -> Result<()> {
        self.families.gather(entities, rules);
        let columns = self.families.columns(entities).owners(&self.owners);
        self.scanner.scan_cells(self.controller.map(), columns, &mut self.reports)?;
        self.reports.iter().try_for_each(|report| self.controller.report(report))?;
        self.controller.evaluate_into(&mut output.plan);
        self.controller.apply(&output.plan)?;
        output.has_plan = true;

        self.scanner.offloads(self.controller.map(), columns, &mut self.offloads)?;
        let mut offload = |owners: &mut [CellId], slot: usize, to| {
            let (identity, from) = (entities.identities[slot], replace(&mut owners[slot], to));
            output.offloads.push(Offload { entity: identity.id, key: identity.key, from, to });
        };
        for crossing in self.offloads.iter().filter(|it| !self.families.has(it.index)) {
            offload(&mut self.owners, crossing.index, crossing.to);
        }
        let map = self.controller.map();
        for &(slot, root) in &self.families.members {
            let (from, to) = (self.owners[slot], self.owners[root]);
            if from != to && (map.is_offloading(from) || !map.contains(from)) {
                offload(&mut self.owners, slot, to);
            }
        }
        Ok(())
    }
}
