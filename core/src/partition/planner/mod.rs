//! Plans the whole tree at once.
//!
//! The reports' patches are pooled into one picture of the space's load. Then, from the root down,
//! each split goes where its sides get load in proportion to their cells, and the patches are cut
//! along it for the splits below. Each split thus sees what those above it have just decided, so
//! one round reaches the final layout and an entity moves once. Last, [`reshape`] may offer a
//! subtree of another shape in place of one just laid out.

mod choice;
mod edges;
mod elastic;
mod inputs;
mod layout;
mod loads;
mod profile;
mod reshape;
mod tighten;
mod unloaded;

use self::choice::{Aim, Context};
use self::edges::{CellLimits, TreeLimits};
pub(super) use self::elastic::site;
pub(super) use self::inputs::Inputs;
use self::layout::{Layout, Outcome};
use self::loads::{Loads, exceeds, reserve};
use self::reshape::Reshaper;
use super::cell::CellState;
use super::map::Node;
use super::plan::{Constraint, Forecast, Plan, Retirement};
use super::report::MAX_PATCHES;
use crate::base::queue::Queue;

/// If this many layouts all break a rule, the round moves nothing.
const MAX_ATTEMPTS: usize = 32;

/// Memory is reserved for the fullest reports of this many cells. Beyond that it grows as needed.
const RESERVED_CELLS: usize = 256;

/// Makes plans, and keeps the working memory for them between rounds.
///
/// Planning takes `&self`, so the memory waits in a lock-free queue. A second thread that plans at
/// the same moment finds the queue empty and allocates its own.
#[derive(Debug)]
pub(super) struct Planner(Box<Queue<Box<Workspace>>>);

impl Planner {
    pub(super) fn new() -> Self {
        Self(Box::new(Queue::new(1)))
    }

    pub(super) fn plan(&self, inputs: Inputs<'_>, plan: &mut Plan) {
        self.0.lend(|workspace| workspace.plan(inputs, plan));
    }
}

impl Clone for Planner {
    fn clone(&self) -> Self {
        Self::new()
    }
}

#[derive(Debug, Default)]
struct Workspace {
    loads: Loads,
    cell_limits: Vec<CellLimits>,
    limits: TreeLimits,
    chunk_limits: TreeLimits,
    layout: Layout,
    reshaper: Reshaper,
}

impl Workspace {
    fn plan(&mut self, inputs: Inputs<'_>, plan: &mut Plan) {
        self.prepare(inputs);
        let whole = self.loads.totals[0];
        let is_loading = inputs.cells.iter().any(|state| state.unloaded_area() > 0.0);
        let evens_loading = inputs.config.balance_unloaded && is_loading && !whole.has_retiring;
        let moves_for_chunks = evens_loading && self.solve(inputs, Aim::UnloadedArea);
        if !moves_for_chunks {
            let even_load = self.loads.fair_load * (1.0 + f64::from(inputs.config.tolerance));
            let is_even = !exceeds(whole.busiest, even_load) && !whole.is_changing();
            let aim = if is_even { Aim::Hold(Constraint::WithinTolerance) } else { Aim::Load };
            self.solve(inputs, aim);
        }
        publish(inputs, &self.loads, &self.layout, plan);
        // Evening out unloaded area is a stronger rule than anything that is done for load.
        if let Some(settings) = inputs.config.reshaping.as_ref().filter(|_| !moves_for_chunks) {
            self.reshaper.amend(inputs, settings, &self.loads, &mut self.layout.stack, plan);
        }
    }

    fn prepare(&mut self, inputs: Inputs<'_>) {
        let pieces = inputs.cells.len().min(RESERVED_CELLS) * MAX_PATCHES;
        reserve(&mut self.loads.pieces, pieces);
        reserve(&mut self.layout.gains, pieces);
        self.layout.stack.reserve(pieces);
        self.loads.gather(inputs);
        if inputs.config.max_shed.is_some() {
            self.loads.pieces.sort_unstable_by_key(|piece| piece.home);
        }
        self.chunk_limits.build_for_chunks(inputs);
    }

    /// Lays the tree out again until every rule holds, and returns whether a split moves.
    fn solve(&mut self, inputs: Inputs<'_>, mut aim: Aim) -> bool {
        let Self { loads, cell_limits, limits, chunk_limits, layout, .. } = self;
        cell_limits.clear();
        cell_limits.resize(inputs.map.nodes().len(), CellLimits::NONE);
        for attempts in 1.. {
            // Evening out unloaded area means handing some over, which the chunk limit forbids.
            limits.build(inputs, cell_limits, aim != Aim::UnloadedArea);
            layout.make(Context { inputs, aim, loads, limits, chunk_limits });
            match tighten::tighten(inputs, loads, layout, cell_limits) {
                Some(rule) if attempts == MAX_ATTEMPTS => aim = Aim::Hold(rule),
                Some(_) if aim.may_move() => {}
                _ => break,
            }
        }
        layout.decisions.iter().any(|decision| decision.grows.is_some())
    }
}

fn publish(inputs: Inputs<'_>, loads: &Loads, layout: &Layout, plan: &mut Plan) {
    let (map, whole) = (inputs.map, loads.totals[0]);
    (plan.space, plan.map_version) = (map.space(), map.version());
    plan.safety_bound = loads.safety_bound as f32;
    plan.due_advice =
        elastic::due_advice(inputs, whole.load).filter(|_| whole.unreported.is_none());
    plan.decisions.clone_from(&layout.decisions);
    plan.oscillations.clone_from(&layout.oscillations);
    plan.reshape = None;
    plan.reshape_state.copy_from(inputs.reshape_state);
    plan.preloads.clear();
    plan.forecasts.clear();
    plan.targets.clear();
    for (cell, (at, state)) in map.cells().zip(inputs.states()) {
        let (node, load, outcome) = (&map.nodes()[at], loads.totals[at].load, layout.outcomes[at]);
        plan.targets.push(outcome.target);
        plan.forecasts.push(Forecast {
            cell,
            rect: outcome.rect,
            load: load as f32,
            predicted_load: (load - outcome.shed_load + outcome.gained_load).max(0.0) as f32,
            shed_load: outcome.shed_load as f32,
            predicted_unloaded_area: unloaded::predict(inputs, state, node.rect, outcome.rect),
            retirement: map.is_retiring(cell).then(|| retirement(node, state, outcome)),
        });
    }
}

fn retirement(node: &Node, state: &CellState, outcome: Outcome) -> Retirement {
    if !outcome.rect.has_area() {
        if state.is_drained() { Retirement::Complete } else { Retirement::Draining }
    } else if outcome.rect != node.rect {
        Retirement::Shrinking
    } else {
        Retirement::Blocked(outcome.obstacle.unwrap_or(Constraint::Retiring))
    }
}
