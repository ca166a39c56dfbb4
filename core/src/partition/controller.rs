//! Owns a space's map, takes its cells' reports, and carries plans out.

use super::cell::{self, CellState, Debts, LoadBounds};
use super::config::Config;
use super::elastic::{self, Streak};
use super::map::{Leaf, Map, SplitId};
use super::plan::Plan;
use super::planner::{self, Inputs, Wobble};
use super::report::Report;
use crate::base::error::{Error, Result};
use crate::base::ids::CellId;

/// Balances one space. It reads reports and never entities, so it can run anywhere.
///
/// Give it each cell's [`report`](Self::report) every tick. For a round of balancing, call
/// [`evaluate`](Self::evaluate) and then [`apply`](Self::apply).
#[derive(Clone, Debug)]
pub struct Controller {
    map: Map,
    config: Config,
    /// In the order of the map's cells.
    cells: Vec<CellState>,
    wobbles: Vec<Wobble>,
    streak: Streak,
}

impl Controller {
    /// Takes charge of a new or a stored map. No split of a cell moves until it has reported.
    pub fn new(map: Map, config: Config) -> Result<Self> {
        config.check()?;
        let cells = vec![CellState::default(); map.cells().len()];
        let (wobbles, streak) = Default::default();
        let mut controller = Self { map, config, cells, wobbles, streak };
        controller.update_ranges();
        Ok(controller)
    }

    /// The present map.
    pub fn map(&self) -> &Map {
        &self.map
    }

    /// The settings that it was made with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// A cell's load: summed, or measured and smoothed, and shifted by the plans applied since.
    pub fn load(&self, cell: CellId) -> Result<f32> {
        Ok(self.cells[self.map.known_rank(cell)?].load as f32)
    }

    /// A cell's rectangles, as of the last [`Self::update_ranges`].
    pub fn load_bounds(&self, cell: CellId) -> Result<LoadBounds> {
        Ok(self.cells[self.map.known_rank(cell)?].bounds)
    }

    /// Takes a cell's latest report. Each call is one step of smoothing.
    pub fn report(&mut self, report: &Report) -> Result<()> {
        if report.map_version() == 0 {
            return Err(Error::conflict("nothing has been scanned into the report"));
        }
        if report.space() != self.map.space() {
            let (theirs, ours) = (report.space(), self.map.space());
            return Err(Error::conflict(format!("the report is of space {theirs}, not {ours}")));
        }
        let rank = self.map.known_rank(report.cell())?;
        let own = self.map.leaves()[rank].1;
        let debts = cell::debts(report, &self.map, own, self.config.offload_margin);
        self.post_debts(&self.cells[rank].debts.clone(), -1.0);
        self.post_debts(&debts, 1.0);
        self.cells[rank].absorb(report, debts, self.config.smoothing);
        Ok(())
    }

    /// Plans one round from the latest reports, and changes nothing.
    #[must_use]
    pub fn evaluate(&self) -> Plan {
        let mut plan = Plan::new();
        self.evaluate_into(&mut plan);
        plan
    }

    /// As [`Self::evaluate`], but into a plan that is reused, so that nothing is allocated.
    pub fn evaluate_into(&self, plan: &mut Plan) {
        planner::plan(self.inputs(), plan);
        plan.advice = plan.pressure.filter(|&advice| self.streak.is_ripe(advice, &self.config));
    }

    /// Moves the splits, deletes the cells that have finished retiring, and updates the ranges.
    ///
    /// A plan is refused if the map has changed since it was made, or if a cell to which it gives
    /// area is no longer ready.
    pub fn apply(&mut self, plan: &Plan) -> Result<()> {
        self.check_plan(plan)?;
        for (state, (forecast, &heading)) in
            self.cells.iter_mut().zip(plan.cells().iter().zip(&plan.headings))
        {
            state.load = (state.load + f64::from(forecast.predicted_load - forecast.load)).max(0.0);
            state.heading = Some(heading);
        }
        self.wobbles.clone_from(&plan.wobbles);
        if plan.moves_splits() {
            self.map.set_positions(plan.decisions().iter().map(|decision| decision.new_position));
        }
        for cell in plan.deleted_cells() {
            self.forget(cell)?;
        }
        self.streak.extend(plan.pressure);
        self.update_ranges();
        Ok(())
    }

    /// Recomputes every cell's [`LoadBounds`] from the map and the latest reports, and moves
    /// nothing. Calls that change the map do this themselves.
    pub fn update_ranges(&mut self) {
        for (state, &(_, at)) in self.cells.iter_mut().zip(self.map.leaves()) {
            state.update_bounds(self.map.nodes()[at].rect, &self.map, &self.config);
        }
    }

    /// Pins a split where it is, or frees it. Balancing neither moves a pinned split nor moves
    /// another across it.
    pub fn set_pinned(&mut self, split: SplitId, pinned: bool) -> Result<()> {
        self.map.set_pinned(split, pinned)
    }

    /// Moves a split, pinned or not, on an operator's word: no rule of balancing applies. It must
    /// stay in its rectangle, and pushes the splits inside it along unless they are pinned.
    pub fn move_split(&mut self, split: SplitId, position: f32) -> Result<()> {
        self.map.move_split(split, position)?;
        self.restart_reshaped_cells();
        Ok(())
    }

    /// Allows or stops a cell's offloading. Splits move all the same; its entities wait.
    pub fn set_offloading(&mut self, cell: CellId, offloading: bool) -> Result<()> {
        self.map.change_cell(cell, |leaf| Leaf { offloading, ..leaf })
    }

    /// Adds a cell beside the load. It has no area until it reports that it is ready.
    pub fn add_cell(&mut self, cell: CellId) -> Result<()> {
        let (beside, axis, side) = elastic::site(self.inputs());
        self.map.insert_cell(cell, beside, axis, side)?;
        let state = CellState { empty_since: Some(0), ..CellState::default() };
        self.cells.insert(self.map.known_rank(cell)?, state);
        self.wobbles.clear();
        self.update_ranges();
        Ok(())
    }

    /// Starts to shrink a cell. A later plan deletes it, once it is empty.
    pub fn retire_cell(&mut self, cell: CellId) -> Result<()> {
        self.map.known_rank(cell)?;
        if self.map.cells().all(|other| other == cell || self.map.is_retiring(other)) {
            return Err(Error::conflict(format!("cell {cell} is the last that is not retiring")));
        }
        self.map.change_cell(cell, |leaf| Leaf { retiring: true, ..leaf })
    }

    /// Lets a retiring cell take part in balancing again.
    pub fn cancel_retirement(&mut self, cell: CellId) -> Result<()> {
        self.map.change_cell(cell, |leaf| Leaf { retiring: false, ..leaf })
    }

    /// Removes a dead cell at once. Its neighbours get its area whatever their load and chunks,
    /// and later rounds even that out. The last cell of a space cannot be removed.
    pub fn remove_cell(&mut self, cell: CellId) -> Result<()> {
        self.forget(cell)?;
        self.restart_reshaped_cells();
        Ok(())
    }

    fn inputs(&self) -> Inputs<'_> {
        Inputs { map: &self.map, config: &self.config, cells: &self.cells, wobbles: &self.wobbles }
    }

    fn check_plan(&self, plan: &Plan) -> Result<()> {
        let (theirs, ours) = (plan.map_version(), self.map.version());
        if theirs != ours {
            let reason = format!("the plan is for version {theirs} of the map, which is at {ours}");
            return Err(Error::conflict(reason));
        }
        if !plan.is_for(&self.map) {
            return Err(Error::conflict("the plan is for another map"));
        }
        for (forecast, state) in plan.cells().iter().zip(&self.cells) {
            let (cell, old) = (forecast.cell, state.bounds.logical);
            if !state.is_ready() && forecast.rect.has_area() && forecast.rect.hull(old) != old {
                return Err(Error::conflict(format!("cell {cell} is no longer ready to grow")));
            }
            if forecast.is_deleted() && !state.is_drained() {
                return Err(Error::conflict(format!("cell {cell} is no longer empty")));
            }
        }
        Ok(())
    }

    fn post_debts(&mut self, debts: &Debts, sign: f64) {
        for &(cell, load) in debts {
            if let Some(rank) = self.map.rank(cell) {
                self.cells[rank].credit =
                    (self.cells[rank].credit + sign * f64::from(load)).max(0.0);
            }
        }
    }

    fn forget(&mut self, cell: CellId) -> Result<()> {
        let rank = self.map.known_rank(cell)?;
        let cells = self.map.cells().zip(&self.cells);
        let ready: Vec<_> = cells.filter(|(_, state)| state.is_ready()).map(|(id, _)| id).collect();
        self.map.remove_cell(cell, |leaf| !leaf.retiring && ready.contains(&leaf.id))?;
        self.wobbles.clear();
        let debts = self.cells.remove(rank).debts;
        self.post_debts(&debts, -1.0);
        Ok(())
    }

    /// After a change that no plan predicted, a cell's average and look-ahead describe another area.
    fn restart_reshaped_cells(&mut self) {
        for (state, &(_, at)) in self.cells.iter_mut().zip(self.map.leaves()) {
            if state.bounds.logical != self.map.nodes()[at].rect {
                (state.is_smoothed, state.heading) = (false, None);
            }
        }
        self.update_ranges();
    }
}
