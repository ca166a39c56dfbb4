//! Owns a space's map, takes its cells' reports, and carries plans out.

use super::advice::Streak;
use super::cell::{self, CellState, LoadBounds, Outgoing};
use super::config::Config;
use super::map::{Leaf, Map, SplitId};
use super::oscillation::Oscillation;
use super::plan::Plan;
use super::planner::{self, Inputs, Planner};
use super::report::Report;
use super::reshape_state::ReshapeState;
use crate::base::error::{Error, Result};
use crate::base::ids::CellId;

/// Balances one space. It reads reports and never entities, so it can run anywhere.
///
/// Give it each cell's [`report`](Self::report) every tick. For a round of balancing, call
/// [`evaluate`](Self::evaluate) and then [`apply`](Self::apply).
///
/// ```
/// use worldcell::partition::{Columns, Config, Controller, Map, Scanner};
/// use worldcell::{CellId, Rect, SpaceId};
///
/// let map = Map::new(SpaceId(0), Rect::new(0.0, 0.0, 100.0, 100.0), 2)?;
/// let mut controller = Controller::new(map, Config::new())?;
///
/// // Both entities are in cell 0.
/// let columns = Columns::new(&[10.0, 30.0], &[50.0, 50.0], &[0.3, 0.3]);
/// let mut reports = Vec::new();
/// Scanner::new(controller.config())?.scan_cells(controller.map(), columns, &mut reports)?;
/// reports.iter().try_for_each(|report| controller.report(report))?;
///
/// let plan = controller.evaluate();
/// controller.apply(&plan)?;
/// assert_eq!(controller.map().cell_at(30.0, 50.0), CellId(1));
/// # Ok::<(), worldcell::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Controller {
    map: Map,
    config: Config,
    /// In the order of the map's cells.
    cells: Vec<CellState>,
    oscillations: Vec<Oscillation>,
    streak: Streak,
    reshape_state: ReshapeState,
    planner: Planner,
}

impl Controller {
    /// Takes charge of a new or a stored map. No split of a cell moves until it has reported.
    ///
    /// # Errors
    ///
    /// A setting is out of range.
    pub fn new(map: Map, config: Config) -> Result<Self> {
        config.check()?;
        let cells = vec![CellState::default(); map.cells().len()];
        let (oscillations, streak, reshape_state) = Default::default();
        let mut controller = Self {
            map,
            config,
            cells,
            oscillations,
            streak,
            reshape_state,
            planner: Planner::new(),
        };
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
        Ok(self.cells[self.map.known_index(cell)?].load as f32)
    }

    /// A cell's rectangles, as of the last [`Self::update_ranges`].
    pub fn load_bounds(&self, cell: CellId) -> Result<LoadBounds> {
        Ok(self.cells[self.map.known_index(cell)?].bounds)
    }

    /// Takes a cell's latest report. Each call is one step of smoothing.
    ///
    /// # Errors
    ///
    /// Nothing was scanned into the report, or its space or cell is not in this map.
    pub fn report(&mut self, report: &Report) -> Result<()> {
        if report.map_version() == 0 {
            return Err(Error::conflict("nothing has been scanned into the report"));
        }
        if report.space() != self.map.space() {
            let (theirs, ours) = (report.space(), self.map.space());
            return Err(Error::conflict(format!("the report is of space {theirs}, not {ours}")));
        }
        let index = self.map.known_index(report.cell())?;
        let own = self.map.leaves()[index].1;
        let outgoing = cell::outgoing(report, &self.map, own, self.config.offload_margin);
        self.add_incoming(&self.cells[index].outgoing.clone(), -1.0);
        self.add_incoming(&outgoing, 1.0);
        self.cells[index].take_report(report, outgoing, self.config.smoothing);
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
        self.planner.plan(self.inputs(), plan);
        plan.advice =
            plan.due_advice.filter(|&advice| self.streak.has_lasted(advice, &self.config));
    }

    /// Moves or replaces the splits, deletes the cells that have finished retiring, and updates
    /// the ranges.
    ///
    /// # Errors
    ///
    /// The map has changed since the plan was made, a cell that it grows is no longer ready, or one
    /// that it deletes is no longer empty.
    pub fn apply(&mut self, plan: &Plan) -> Result<()> {
        self.check_plan(plan)?;
        for (index, (state, forecast)) in self.cells.iter_mut().zip(plan.cells()).enumerate() {
            state.load = (state.load + f64::from(forecast.predicted_load - forecast.load)).max(0.0);
            state.target = Some(plan.targets[index]);
            state.preload = plan.preloads.get(index).copied().flatten();
        }
        self.oscillations.clone_from(&plan.oscillations);
        self.reshape_state.copy_from(&plan.reshape_state);
        if plan.moves_splits() {
            self.map.set_positions(plan.decisions().iter().map(|decision| decision.new_position));
        }
        if let Some(split) = plan.replaced_split() {
            let (at, _) = self.map.find_split(split)?;
            self.map.replace_subtree(at, &plan.reshape_state.subtree);
            self.oscillations.clear();
        }
        for cell in plan.deleted_cells() {
            self.delete(cell)?;
        }
        self.streak.extend(plan.due_advice);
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
    ///
    /// # Errors
    ///
    /// The split is not in the map.
    pub fn set_pinned(&mut self, split: SplitId, pinned: bool) -> Result<()> {
        self.map.set_pinned(split, pinned)
    }

    /// Moves a split, pinned or not, without the rules of balancing. It pushes the splits inside
    /// it along.
    ///
    /// # Errors
    ///
    /// The split is not in the map, or would leave its rectangle or pass a pinned split.
    pub fn move_split(&mut self, split: SplitId, position: f32) -> Result<()> {
        self.map.move_split(split, position)?;
        self.reset_resized_cells();
        Ok(())
    }

    /// Allows or stops a cell's offloading. Splits move all the same; its entities wait.
    pub fn set_offloading(&mut self, cell: CellId, offloading: bool) -> Result<()> {
        self.map.change_cell(cell, |leaf| Leaf { offloading, ..leaf })
    }

    /// Adds a cell beside the load. It has no area until it reports that it is ready.
    ///
    /// # Errors
    ///
    /// The id is in use or is [`VACANT`](super::VACANT), or the space has the most cells allowed.
    pub fn add_cell(&mut self, cell: CellId) -> Result<()> {
        let (beside, axis, side) = planner::site(self.inputs());
        self.map.insert_cell(cell, beside, axis, side)?;
        let state = CellState { empty_since: Some(0), ..CellState::default() };
        self.cells.insert(self.map.known_index(cell)?, state);
        self.forget_tree();
        self.update_ranges();
        Ok(())
    }

    /// Starts to shrink a cell. A later plan deletes it, once it is empty.
    ///
    /// # Errors
    ///
    /// The cell is not in the map, or is the last that is not retiring.
    pub fn retire_cell(&mut self, cell: CellId) -> Result<()> {
        self.map.known_index(cell)?;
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
    /// and later rounds even that out.
    ///
    /// # Errors
    ///
    /// The cell is not in the map, or is its last.
    pub fn remove_cell(&mut self, cell: CellId) -> Result<()> {
        self.delete(cell)?;
        self.reset_resized_cells();
        Ok(())
    }

    fn inputs(&self) -> Inputs<'_> {
        Inputs {
            map: &self.map,
            config: &self.config,
            cells: &self.cells,
            oscillations: &self.oscillations,
            reshape_state: &self.reshape_state,
        }
    }

    fn check_plan(&self, plan: &Plan) -> Result<()> {
        let (theirs, ours) = (plan.map_version(), self.map.version());
        if theirs != ours {
            let reason = format!("the plan is for version {theirs} of the map, which is at {ours}");
            return Err(Error::conflict(reason));
        }
        let fits = |split| self.map.can_replace(split, &plan.reshape_state.subtree);
        if !plan.is_for(&self.map) || !plan.replaced_split().is_none_or(fits) {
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

    fn add_incoming(&mut self, outgoing: &Outgoing, sign: f64) {
        for &(cell, load) in outgoing {
            if let Some(index) = self.map.index(cell) {
                self.cells[index].incoming =
                    (self.cells[index].incoming + sign * f64::from(load)).max(0.0);
            }
        }
    }

    fn delete(&mut self, cell: CellId) -> Result<()> {
        let index = self.map.known_index(cell)?;
        let cells = self.map.cells().zip(&self.cells);
        let ready: Vec<_> = cells.filter(|(_, state)| state.is_ready()).map(|(id, _)| id).collect();
        self.map.remove_cell(cell, |leaf| !leaf.retiring && ready.contains(&leaf.id))?;
        self.forget_tree();
        let outgoing = self.cells.remove(index).outgoing;
        self.add_incoming(&outgoing, -1.0);
        Ok(())
    }

    /// Drops what is remembered by node or by split, after a cell has come or gone.
    fn forget_tree(&mut self) {
        self.oscillations.clear();
        let schedule = &mut self.reshape_state.schedule;
        (schedule.pending, schedule.last) = (None, None);
        self.cells.iter_mut().for_each(|state| state.preload = None);
    }

    /// Drops the smoothed load and the look-ahead of each cell whose rectangle changed without a
    /// plan, because they describe its old area.
    fn reset_resized_cells(&mut self) {
        for (state, &(_, at)) in self.cells.iter_mut().zip(self.map.leaves()) {
            if state.bounds.logical != self.map.nodes()[at].rect {
                (state.is_smoothed, state.target) = (false, None);
            }
        }
        self.update_ranges();
    }
}
