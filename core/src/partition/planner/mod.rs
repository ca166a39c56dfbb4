//! Plans the whole tree at once.
//!
//! The reports' patches are pooled into one picture of the space's load. Then, from the root down,
//! each split goes where its sides get load in proportion to their cells, and the patches are cut
//! along it for the splits below. Each split thus sees what those above it have just decided, so
//! one round reaches the final layout and an entity moves once.

mod choice;
mod draft;
mod fence;
mod profile;
mod restrain;
mod survey;
mod unloaded;
mod wobble;

use std::fmt;

use self::draft::{Draft, Outcome};
use self::fence::{Fences, Restraint};
use self::survey::Survey;
pub(super) use self::wobble::Wobble;
use super::cell::CellState;
use super::config::Config;
use super::elastic;
use super::map::{Map, Node};
use super::plan::{Constraint, Forecast, Plan, Retirement};
use super::report::MAX_PATCHES;
use crate::base::ids::CellId;

/// If this many drafts all break a rule, the round moves nothing.
const MAX_DRAFTS: usize = 32;

/// Memory is reserved for the fullest reports of this many cells. Beyond that it grows as needed.
const RESERVED_CELLS: usize = 256;

/// Everything that a plan depends on.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub(super) map: &'a Map,
    pub(super) config: &'a Config,
    /// In the order of the map's cells.
    pub(super) cells: &'a [CellState],
    /// In the order of the map's splits. It is emptied when the tree changes shape.
    pub(super) wobbles: &'a [Wobble],
}

impl<'a> Inputs<'a> {
    pub(super) fn state(self, cell: CellId) -> &'a CellState {
        &self.cells[self.map.rank(cell).expect("the cell comes from this map")]
    }

    /// Each cell's node and state.
    fn states(self) -> impl Iterator<Item = (usize, &'a CellState)> {
        self.map.leaves().iter().map(|&(_, at)| at).zip(self.cells)
    }
}

/// What a draft tries to do.
#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Load,
    UnloadedArea,
    Hold(Constraint),
}

impl Aim {
    fn may_move(self) -> bool {
        !matches!(self, Self::Hold(_))
    }
}

/// What a draft reads.
#[derive(Clone, Copy)]
struct Context<'a> {
    inputs: Inputs<'a>,
    aim: Aim,
    survey: &'a Survey,
    fences: &'a Fences,
    chunk_fences: &'a Fences,
}

/// Working memory. It lives in the plan so that evaluating needs only a shared controller, but is
/// no part of the plan's value.
#[derive(Default)]
pub(super) struct Workspace {
    survey: Survey,
    restraints: Vec<Restraint>,
    fences: Fences,
    chunk_fences: Fences,
    draft: Draft,
}

impl Clone for Workspace {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Workspace {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

pub(super) fn plan(inputs: Inputs<'_>, plan: &mut Plan) {
    let work = &mut plan.workspace;
    work.prepare(inputs);
    let whole = work.survey.tallies[0];
    let is_loading = inputs.cells.iter().any(|state| state.unloaded_area() > 0.0);
    let evens_loading = inputs.config.balance_unloaded && is_loading && !whole.has_leaver;
    if !(evens_loading && work.solve(inputs, Aim::UnloadedArea)) {
        let even_load = work.survey.fair_load * (1.0 + f64::from(inputs.config.tolerance));
        let is_even = !exceeds(whole.busiest, even_load) && !whole.is_changing();
        work.solve(
            inputs,
            if is_even { Aim::Hold(Constraint::WithinTolerance) } else { Aim::Load },
        );
    }
    publish(inputs, plan);
}

impl Workspace {
    fn prepare(&mut self, inputs: Inputs<'_>) {
        let pieces = inputs.cells.len().min(RESERVED_CELLS) * MAX_PATCHES;
        reserve(&mut self.survey.pieces, pieces);
        self.draft.reserve(pieces);
        self.survey.take(inputs);
        if inputs.config.max_shed.is_some() {
            self.survey.pieces.sort_unstable_by_key(|piece| piece.home);
        }
        self.chunk_fences.build_for_chunks(inputs);
    }

    /// Drafts until every rule holds, and returns whether a split moves.
    fn solve(&mut self, inputs: Inputs<'_>, mut aim: Aim) -> bool {
        let Self { survey, restraints, fences, chunk_fences, draft } = self;
        restraints.clear();
        restraints.resize(inputs.map.nodes().len(), Restraint::NONE);
        for drafts in 1.. {
            // Evening out unloaded area means handing some over, which the chunk limit forbids.
            fences.build(inputs, restraints, aim != Aim::UnloadedArea);
            draft.make(Context { inputs, aim, survey, fences, chunk_fences });
            match restrain::tighten(inputs, survey, draft, restraints) {
                Some(rule) if drafts == MAX_DRAFTS => aim = Aim::Hold(rule),
                Some(_) if aim.may_move() => {}
                _ => break,
            }
        }
        draft.decisions.iter().any(|decision| decision.grows.is_some())
    }
}

fn publish(inputs: Inputs<'_>, plan: &mut Plan) {
    let Workspace { survey, draft, .. } = &plan.workspace;
    let (map, whole) = (inputs.map, survey.tallies[0]);
    (plan.space, plan.map_version) = (map.space(), map.version());
    plan.safety_bound = survey.safety_bound as f32;
    plan.pressure = elastic::pressure(inputs, whole.load).filter(|_| whole.silent.is_none());
    plan.decisions.clone_from(&draft.decisions);
    plan.wobbles.clone_from(&draft.wobbles);
    plan.forecasts.clear();
    plan.headings.clear();
    for (cell, (at, state)) in map.cells().zip(inputs.states()) {
        let (node, load, outcome) = (&map.nodes()[at], survey.tallies[at].load, draft.outcomes[at]);
        plan.headings.push(outcome.heading);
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

/// Whether a load is over a limit by more than the rounding of its patches.
fn exceeds(load: f64, limit: f64) -> bool {
    load > limit * (1.0 + 1e-6)
}

fn reserve<T>(items: &mut Vec<T>, capacity: usize) {
    items.reserve(capacity.saturating_sub(items.len()));
}
