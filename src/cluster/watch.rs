//! Following a running space from outside.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::description::Setup;
use super::error::ClusterError;
use super::messages::{Bus, Listener, Overview, Progress};
use super::process::{POLL_PERIOD, StopSignal, warn_of_faults};
use super::tally::Tally;
use crate::error::Result;
use crate::events::CellEntry;
use crate::json::Short;
use crate::output_file::OutputFile;

pub(super) struct Watch<'a> {
    pub(super) bus: Bus,
    pub(super) setup: &'a Setup,
    pub(super) overview: Option<Overview>,
    /// The latest report of every cell that was ever heard.
    pub(super) cells: BTreeMap<u32, Progress>,
    pub(super) tally: Tally,
    pub(super) events: Option<OutputFile>,
    overviews: Listener<Overview>,
    reports: Listener<Progress>,
    stop: &'a StopSignal,
    /// When the scenario's clock last moved.
    moved_at: Instant,
}

impl<'a> Watch<'a> {
    pub(super) fn new(
        bus: Bus,
        setup: &'a Setup,
        events: Option<OutputFile>,
        stop: &'a StopSignal,
    ) -> Result<Self> {
        Ok(Self {
            overviews: bus.listen()?,
            reports: bus.listen()?,
            bus,
            setup,
            overview: None,
            cells: BTreeMap::new(),
            tally: Tally::default(),
            events,
            stop,
            moved_at: Instant::now(),
        })
    }

    pub(super) fn tick(&self) -> Option<u64> {
        self.overview.as_ref().map(|overview| overview.tick)
    }

    /// Waits a moment, and takes in what has come. Fails if the clock has stood still for too long.
    pub(super) fn poll(&mut self) -> Result<()> {
        thread::sleep(POLL_PERIOD);
        warn_of_faults(&self.bus.connection);
        if self.stop.has_come() {
            return Err(ClusterError::Interrupted.into());
        }
        let is_measured = |tick| tick >= self.setup.run.scenario.warmup;
        for progress in self.reports.arrived() {
            if progress.tick.is_some_and(is_measured) {
                self.tally.add_progress(&progress, self.cells.get(&progress.cell));
            }
            self.cells.insert(progress.cell, progress);
        }
        for overview in self.overviews.arrived().collect::<Vec<_>>() {
            self.tally.add_overview(&overview);
            if self.tick() < Some(overview.tick) {
                self.moved_at = Instant::now();
                self.record_tick(&overview)?;
            }
            self.overview = Some(overview);
        }
        let waited = self.moved_at.elapsed();
        if waited > Duration::from_secs(60) + 10 * self.setup.lease {
            return Err(ClusterError::Stalled { waited, state: self.state() }.into());
        }
        Ok(())
    }

    fn record_tick(&mut self, overview: &Overview) -> Result<()> {
        let reports = || overview.cells.iter().map(|cell| self.cells.get(&cell.id));
        if overview.tick >= self.setup.run.scenario.warmup {
            self.tally.add_tick(reports().flatten(), overview.tick == self.setup.last_tick());
        }
        let cells = overview.cells.iter().zip(reports()).map(|(cell, report)| CellEntry {
            id: cell.id,
            rect: cell.rect.map(Short),
            entities: report.map_or(0, |report| report.owned),
            load: Short(cell.load),
            ghosts: report.map_or(0, |report| report.ghosts),
            interest: None,
            loaded: None,
        });
        let record = CellsRecord {
            tick: overview.tick,
            cells: cells.collect(),
            decisions: &overview.decisions,
        };
        self.events.iter_mut().try_for_each(|events| events.write_json_line(&record))
    }

    /// The latest reports of the cells that are in the map, if each stands at the present tick.
    pub(super) fn current_cells(&self) -> Option<Vec<&Progress>> {
        let overview = self.overview.as_ref()?;
        let reports = overview.cells.iter().map(|cell| self.cells.get(&cell.id));
        reports.map(|report| report.filter(|it| it.tick == Some(overview.tick))).collect()
    }

    fn state(&self) -> String {
        match &self.overview {
            _ if !self.bus.connection.is_connected() => "the NATS server is gone".into(),
            None => "no coordinator has started the scenario".into(),
            Some(overview) if overview.is_at_rest => "some cell does not answer".into(),
            Some(overview) => format!("the space is stuck at tick {}", overview.tick),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "cells")]
struct CellsRecord<'a> {
    tick: u64,
    cells: Vec<CellEntry>,
    decisions: &'a serde_json::Value,
}
