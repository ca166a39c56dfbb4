//! Replaces a subtree with one of another shape, when the ghosts saved are worth the handoffs.
//!
//! Moving splits cannot turn them, so they may run along a crowd and make ghosts of all of it. Once
//! a round's ordinary plan is made, one subtree is built afresh in the rectangle that the plan gives
//! it, and the two are compared. There is no path between two shapes by small steps, so a reshape
//! happens in one round, and only if every cell then keeps every rule.

mod builder;
mod density;
mod estimate;
mod rules;
mod schedule;
mod search;

use self::builder::{Builder, Job};
use super::inputs::Inputs;
use super::loads::{Loads, reserve};
use super::profile::PieceStack;
use crate::partition::config::Reshaping;
use crate::partition::map::Map;
use crate::partition::plan::{Constraint, Decision, Forecast, Plan, Reshape};
use crate::partition::reshape_state::{Made, Pending};

/// No reshape is made to save fewer ghosts than this.
const LEAST_SAVING: f64 = 16.0;

/// What is left after each round of a raised least saving. It halves in about 3,500.
const FADE: f64 = 0.9998;

/// Working memory.
#[derive(Debug, Default)]
pub(super) struct Reshaper {
    builder: Builder,
    /// The map after the ordinary plan, and then with the new subtree.
    map: Option<Map>,
    /// What the new subtree does to each cell.
    forecasts: Vec<Forecast>,
}

impl Reshaper {
    /// Adds a reshape to an ordinary plan, if one is worth it in this round.
    pub(super) fn amend(
        &mut self,
        inputs: Inputs<'_>,
        settings: &Reshaping,
        loads: &Loads,
        stack: &mut PieceStack,
        plan: &mut Plan,
    ) {
        self.reserve(inputs.map, plan);
        if inputs.config.fixed_splits || !inputs.map.has_split_ids() {
            return;
        }
        self.check_last(inputs, loads, plan);
        let Some(Pending { at, rounds }) = schedule::choose(inputs, loads, plan) else { return };
        if rounds == 0 {
            plan.reshape_state.subtree.clear();
        }
        let Some(mut reshape) = self.propose(inputs, loads, stack, at, plan) else { return };
        // Cells may be preloading by now, so a small dip in the saving does not call it off.
        let slack = if rounds >= settings.patience_rounds.max(1) { 2.0 } else { 1.0 };
        let saved = (reshape.ghosts_before - reshape.ghosts_after) as f64;
        let least = plan.reshape_state.schedule.least_saving.max(LEAST_SAVING);
        if saved < least || !is_worth_it(reshape, saved * slack, settings) {
            return;
        }
        let rounds = rounds.saturating_add(1);
        let must_wait =
            rounds < settings.patience_rounds && 2 * reshape.extra_handoffs > reshape.handoffs;
        let broken = rules::first_broken(&self.forecasts, inputs, loads, at);
        (reshape.held_by, reshape.constrained_by) = match broken {
            None | Some((Constraint::ChunkLimit, _)) if must_wait => {
                (Some(Constraint::Patience), None)
            }
            _ => broken.unzip(),
        };
        plan.reshape = Some(reshape);
        match reshape.held_by {
            None => {
                let Reshape { ghosts_before, ghosts_after, .. } = reshape;
                plan.reshape_state.schedule.last = Some(Made { at, ghosts_before, ghosts_after });
                self.carry_out(inputs.map, at, plan);
            }
            Some(Constraint::ChunkLimit) => self.preload(inputs.map, at, plan),
            Some(Constraint::Patience) => {}
            Some(_) => return,
        }
        plan.reshape_state.schedule.pending = reshape.held_by.map(|_| Pending { at, rounds });
    }

    /// Reserves for the whole tree, so that the round of a later reshape allocates nothing.
    fn reserve(&mut self, map: &Map, plan: &mut Plan) {
        self.builder.reserve(map);
        self.map.get_or_insert_with(|| map.clone());
        reserve(&mut self.forecasts, map.cells().len());
        reserve(&mut plan.preloads, map.cells().len());
        reserve(&mut plan.reshape_state.subtree, map.nodes().len());
    }

    /// With very uneven loads, balancing can move new splits straight back into the crowd. The next
    /// reshape must then save twice as much, or the two would take turns for ever.
    fn check_last(&mut self, inputs: Inputs<'_>, loads: &Loads, plan: &mut Plan) {
        plan.reshape_state.schedule.least_saving *= FADE;
        let Some(Made { at, ghosts_before, ghosts_after }) =
            plan.reshape_state.schedule.last.take()
        else {
            return;
        };
        let map = planned_map(&mut self.map, inputs.map, plan);
        let ghosts = estimate::ghosts(loads, map, at, inputs.config.ghost_distance);
        if ghosts > ghosts_before.midpoint(ghosts_after) {
            plan.reshape_state.schedule.least_saving = 2.0 * (ghosts_before - ghosts_after) as f64;
        }
    }

    /// Builds a subtree for the node `at`, and describes it if it has fewer ghosts than the
    /// ordinary plan's and is as well balanced.
    fn propose(
        &mut self,
        inputs: Inputs<'_>,
        loads: &Loads,
        stack: &mut PieceStack,
        at: usize,
        plan: &mut Plan,
    ) -> Option<Reshape> {
        let (old, map) = (inputs.map, planned_map(&mut self.map, inputs.map, plan));
        let (rect, ghost_distance) = (map.nodes()[at].rect, inputs.config.ghost_distance);
        let ghosts = |map: &Map| estimate::ghosts(loads, map, at, ghost_distance);
        let ghosts_before = Some(ghosts(map)).filter(|&ghosts| ghosts > 0)?;

        stack.pieces.clear();
        stack.pieces.extend(estimate::pieces_in(loads, rect));
        let subtree = &mut plan.reshape_state.subtree;
        // An operator may have switched a cell's offloading since the subtree was first built.
        old.refresh_cells(subtree);
        self.builder
            .build(Job { map: old, at, rect, ghost_distance, stack, subtree })
            .then_some(())?;
        map.replace_subtree(at, subtree);
        let ghosts_after = Some(ghosts(map)).filter(|&ghosts| ghosts < ghosts_before)?;

        self.forecasts.clone_from(&plan.forecasts);
        estimate::forecast(inputs, loads, map, &mut self.forecasts);
        let [(handoffs_before, busiest_before, _), (handoffs, busiest, total)] =
            [&plan.forecasts, &self.forecasts].map(|forecasts| {
                cells_under(old, at).fold((0.0, 0.0f32, 0.0), |sums, (index, node)| {
                    let Forecast { shed_load, predicted_load, .. } = forecasts[index];
                    let handoffs = loads.totals[node].entities_in(shed_load.into());
                    (sums.0 + handoffs, sums.1.max(predicted_load), sums.2 + predicted_load)
                })
            });
        let cells = subtree.len().div_ceil(2);
        // Less even than this, and the next round would move the splits and undo the saving.
        let even = total / cells as f32 * (1.0 + inputs.config.tolerance / 2.0);
        (busiest <= busiest_before.max(even)).then_some(Reshape {
            split: old.nodes()[at].branch()?.id,
            rect,
            cells,
            ghosts_before,
            ghosts_after,
            handoffs: handoffs.round() as u64,
            extra_handoffs: (handoffs - handoffs_before).round() as u64,
            held_by: None,
            constrained_by: None,
        })
    }

    fn preload(&self, map: &Map, at: usize, plan: &mut Plan) {
        plan.preloads.resize(self.forecasts.len(), None);
        for (index, _) in cells_under(map, at) {
            plan.preloads[index] = Some(self.forecasts[index].rect);
        }
    }

    fn carry_out(&self, map: &Map, at: usize, plan: &mut Plan) {
        plan.forecasts.clone_from(&self.forecasts);
        for (index, _) in cells_under(map, at) {
            plan.targets[index] = self.forecasts[index].rect;
        }
        let first = map.nodes()[..at].iter().filter(|node| node.branch().is_some()).count();
        for decision in &mut plan.decisions[first..][..(map.nodes()[at].end - at) / 2] {
            *decision = Decision {
                new_position: decision.old_position,
                grows: None,
                entity_limit: None,
                chunk_limit: None,
                constraint: Some(Constraint::Replaced),
                constrained_by: None,
                causes_offload: false,
                ..*decision
            };
        }
    }
}

/// Puts the map that the ordinary plan gives into `memory`.
fn planned_map<'a>(memory: &'a mut Option<Map>, present: &Map, plan: &Plan) -> &'a mut Map {
    let map = memory.get_or_insert_with(|| present.clone());
    map.copy_from(present);
    map.set_positions(plan.decisions.iter().map(|decision| decision.new_position));
    map
}

fn is_worth_it(reshape: Reshape, saved: f64, settings: &Reshaping) -> bool {
    let extra = reshape.extra_handoffs as f64;
    // Even a free reshape must save more than the estimates can be off by.
    let part_extra = (extra / reshape.handoffs.max(1) as f64).max(0.2);
    saved >= f64::from(settings.min_saving) * part_extra * reshape.ghosts_before as f64
        && extra <= f64::from(settings.handoffs_per_ghost) * saved
}

/// The cells under a node: each one's index in the map's cells, and its node.
fn cells_under(map: &Map, at: usize) -> impl Iterator<Item = (usize, usize)> {
    (at..map.nodes()[at].end).filter_map(|at| Some((map.index(map.nodes()[at].leaf()?.id)?, at)))
}
