//! The coordinator's part in a scenario: it keeps the clock, and has lost entities spawned again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use worldcell::handoff::{Coordinator, CoordinatorEvent};
use worldcell::partition::Map;
use worldcell_nats::Notice;

use super::description::Setup;
use super::messages::{Bus, CellOverview, Clock, Control, Listener, Overview, Progress, Respawn};
use super::process::unique_number;
use crate::error::Result;
use crate::events::DecisionEntry;

const KEYS_AN_ORDER: usize = 10_000;

pub(super) struct Director {
    bus: Bus,
    reports: Listener<Progress>,
    controls: Listener<Control>,
    /// What each cell last said.
    cells: BTreeMap<u32, Progress>,
    /// `None` until the first cells have spawned their entities.
    tick: Option<u64>,
    last_tick: u64,
    hold_time: Duration,
    held_until: Instant,
    is_over: bool,
    name: u64,
    died: u64,
    lost: u64,
    to_respawn: Vec<u64>,
    order: Option<Respawn>,
}

impl Director {
    pub(super) fn new(bus: Bus, setup: &Setup) -> Result<Self> {
        Ok(Self {
            reports: bus.listen()?,
            controls: bus.listen()?,
            bus,
            cells: BTreeMap::new(),
            tick: None,
            last_tick: setup.last_tick(),
            hold_time: setup.lease / 2,
            held_until: Instant::now(),
            is_over: false,
            name: unique_number(),
            died: 0,
            lost: 0,
            to_respawn: Vec::new(),
            order: None,
        })
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_over
    }

    pub(super) fn note(&mut self, notice: &Notice) {
        match notice {
            Notice::Space(CoordinatorEvent::Died { .. }) => self.died += 1,
            Notice::Space(CoordinatorEvent::Lost { key, .. }) => {
                self.lost += 1;
                self.to_respawn.push(*key);
            }
            _ => {}
        }
    }

    /// A standby only listens, so that it can carry on from the right tick.
    pub(super) fn tick(
        &mut self,
        leader: Option<&mut Coordinator>,
        may_balance: bool,
    ) -> Result<()> {
        self.listen();
        let Some(leader) = leader else {
            self.cells.clear();
            return Ok(());
        };
        let map = leader.map();
        self.cells.retain(|&cell, _| map.contains(worldcell::CellId(cell)));
        let is_held = Instant::now() < self.held_until;
        self.advance(map, is_held);
        if !leader.is_recovering() && !leader.is_reconciling() {
            self.give_orders(map);
        }

        let is_retiring = map.cells().any(|cell| map.is_retiring(cell));
        let is_at_rest = is_held && !is_retiring && self.order.is_none() && leader.is_settled();
        let plan = if may_balance && (!is_held || is_retiring) { leader.balance()? } else { None };
        let decisions = plan.iter().flat_map(|plan| plan.decisions()).map(DecisionEntry::new);
        let decisions: Vec<_> = decisions.collect();

        self.bus.send(&Clock { tick: self.tick.unwrap_or(0), order: self.order.clone() })?;
        let Self { tick: Some(tick), name: coordinator, died, lost, .. } = *self else {
            return Ok(());
        };
        let cells = describe_cells(leader)?;
        self.bus.send(&Overview { tick, is_at_rest, coordinator, died, lost, cells, decisions })
    }

    fn listen(&mut self) {
        for progress in self.reports.arrived() {
            self.tick = self.tick.max(progress.tick.filter(|&tick| tick > 0));
            self.cells.insert(progress.cell, progress);
        }
        for control in self.controls.arrived() {
            self.held_until = Instant::now() + self.hold_time;
            self.is_over |= matches!(control, Control::Stop);
        }
    }

    fn advance(&mut self, map: &Map, is_held: bool) {
        let has_spawned = |cell| self.cells.get(&cell).is_some_and(|it| it.tick.is_some());
        self.tick = match self.tick {
            None => map.cells().all(|cell| has_spawned(cell.0)).then_some(0),
            Some(tick) => Some(tick.saturating_add((!is_held).into()).min(self.last_tick)),
        };
    }

    fn give_orders(&mut self, map: &Map) {
        if let Some(order) = self.order.take() {
            match self.cells.get(&order.cell) {
                Some(cell) if cell.last_order == Some(order.id) => {}
                Some(_) => return self.order = Some(order),
                None => self.to_respawn.extend(order.keys),
            }
        }
        let cell = map.cells().find(|&cell| !map.is_retiring(cell));
        if let Some(cell) = cell.filter(|_| !self.to_respawn.is_empty()) {
            let first = self.to_respawn.len().saturating_sub(KEYS_AN_ORDER);
            let keys = self.to_respawn.split_off(first);
            self.order = Some(Respawn { id: unique_number(), cell: cell.0, keys });
        }
    }
}

fn describe_cells(leader: &Coordinator) -> Result<Vec<CellOverview>> {
    let describe = |cell| {
        let rect = leader.map().rect(cell)?;
        Ok(CellOverview {
            id: cell.0,
            rect: [rect.min_x, rect.min_y, rect.max_x, rect.max_y],
            load: leader.controller().load(cell)?,
            has_checkpoint: leader.has_checkpoint(cell),
        })
    };
    leader.map().cells().map(describe).collect()
}
