//! Plans, and their reasons.

use std::ffi::c_char;

use worldcell::partition::{
    Advice, Constraint, Decision, Forecast, Objective, Plan, Retirement, Side,
};

use crate::abi::{Array, Record, Slot, ask, call, create, free, some, wc_status};
use crate::{WC_NO_CELL, wc_axis, wc_bool, wc_cell_id, wc_plan, wc_rect, wc_split_id};

/// One side of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_side {
    /// Neither.
    None = 0,
    /// Toward smaller coordinates.
    Lower = 1,
    /// Toward larger coordinates.
    Upper = 2,
}

/// What a split is trying to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_objective {
    /// Something that has no value of its own.
    Other = 0,
    /// Even out the load per cell.
    Load = 1,
    /// Empty a retiring cell, and spread its load.
    Retirement = 2,
    /// Even out the unloaded area per cell.
    UnloadedArea = 3,
}

/// What stops a split short of its objective, or holds it still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_constraint {
    /// Nothing.
    None = 0,
    /// Something that has no value of its own.
    Other = 1,
    /// The load is even enough.
    WithinTolerance = 2,
    /// The split is pinned, or would cross one that is.
    Pinned = 3,
    /// A cell has not reported yet.
    NoReport = 4,
    /// A cell that would grow is not ready.
    NotReady = 5,
    /// A cell that would grow is retiring.
    Retiring = 6,
    /// A cell would pass the safety bound.
    SafetyBound = 7,
    /// A cell that would grow lacks the chunks.
    ChunkLimit = 8,
    /// A cell would shed more than the cap.
    ShedCap = 9,
    /// The load lies on one point, or on a line along the split.
    Indivisible = 10,
    /// The split only follows the edge of the rectangle that it cuts.
    Parent = 11,
    /// A step would not help the side with more unloaded area.
    NoGain = 12,
    /// A reshape has not yet been worth it for enough rounds.
    Patience = 13,
    /// A reshape removes the split.
    Replaced = 14,
}

impl From<Constraint> for wc_constraint {
    fn from(constraint: Constraint) -> Self {
        match constraint {
            Constraint::WithinTolerance => Self::WithinTolerance,
            Constraint::Pinned => Self::Pinned,
            Constraint::NoReport => Self::NoReport,
            Constraint::NotReady => Self::NotReady,
            Constraint::Retiring => Self::Retiring,
            Constraint::SafetyBound => Self::SafetyBound,
            Constraint::ChunkLimit => Self::ChunkLimit,
            Constraint::ShedCap => Self::ShedCap,
            Constraint::Indivisible => Self::Indivisible,
            Constraint::Parent => Self::Parent,
            Constraint::NoGain => Self::NoGain,
            Constraint::Patience => Self::Patience,
            Constraint::Replaced => Self::Replaced,
            _ => Self::Other,
        }
    }
}

/// What a plan does with one split.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_decision {
    /// The split.
    pub split: wc_split_id,
    /// Its axis.
    pub axis: wc_axis,
    /// Where it is.
    pub old_position: f32,
    /// Where it goes.
    pub new_position: f32,
    /// The side that grows.
    pub grows: wc_side,
    /// What it is trying to do.
    pub objective: wc_objective,
    /// Where the load would balance, or NaN for a split that has no reason to move.
    pub entity_limit: f32,
    /// How far loaded chunks let a side grow, or NaN if they set no limit.
    pub chunk_limit: f32,
    /// What stopped it short, or held it.
    pub constraint: wc_constraint,
    /// The cell that the constraint comes from, or `WC_NO_CELL`.
    pub constrained_by: wc_cell_id,
    /// Whether entities cross it, as far as the reports show.
    pub causes_offload: wc_bool,
    /// Whether it takes the last of a retiring cell's area.
    pub ends_retirement: wc_bool,
}

impl Record for wc_decision {}

impl From<&Decision> for wc_decision {
    fn from(decision: &Decision) -> Self {
        Self {
            split: decision.split.0,
            axis: decision.axis.into(),
            old_position: decision.old_position,
            new_position: decision.new_position,
            grows: match decision.grows {
                None => wc_side::None,
                Some(Side::Lower) => wc_side::Lower,
                Some(Side::Upper) => wc_side::Upper,
            },
            objective: match decision.objective {
                Objective::Load => wc_objective::Load,
                Objective::Retirement => wc_objective::Retirement,
                Objective::UnloadedArea => wc_objective::UnloadedArea,
                _ => wc_objective::Other,
            },
            entity_limit: decision.entity_limit.unwrap_or(f32::NAN),
            chunk_limit: decision.chunk_limit.unwrap_or(f32::NAN),
            constraint: decision.constraint.map_or(wc_constraint::None, Into::into),
            constrained_by: decision.constrained_by.map_or(WC_NO_CELL, |cell| cell.0),
            causes_offload: decision.causes_offload.into(),
            ends_retirement: decision.ends_retirement.into(),
        }
    }
}

/// How a cell's retirement stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_retirement {
    /// It is not retiring.
    None = 0,
    /// In a way that has no value of its own.
    Other = 1,
    /// It gives up area in this round, and keeps some.
    Shrinking = 2,
    /// It can give up no area in this round.
    Blocked = 3,
    /// It has no area, but has yet to report no entities and no handoffs.
    Draining = 4,
    /// Applying the plan deletes it, and its process can then stop.
    Complete = 5,
}

/// What a plan does to one cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_forecast {
    /// How much of what it needs will be unloaded after the plan.
    pub predicted_unloaded_area: f64,
    /// The cell.
    pub cell: wc_cell_id,
    /// Its rectangle after the plan.
    pub rect: wc_rect,
    /// The load in its rectangle before the plan.
    pub load: f32,
    /// The load in its rectangle after the plan.
    pub predicted_load: f32,
    /// The load that it gives up; it may gain other load in the same round.
    pub shed_load: f32,
    /// How its retirement stands.
    pub retirement: wc_retirement,
    /// What blocks that, if anything.
    pub blocked_by: wc_constraint,
}

impl Record for wc_forecast {}

impl From<&Forecast> for wc_forecast {
    fn from(forecast: &Forecast) -> Self {
        let (retirement, blocked_by) = match forecast.retirement {
            None => (wc_retirement::None, wc_constraint::None),
            Some(Retirement::Shrinking) => (wc_retirement::Shrinking, wc_constraint::None),
            Some(Retirement::Blocked(constraint)) => (wc_retirement::Blocked, constraint.into()),
            Some(Retirement::Draining) => (wc_retirement::Draining, wc_constraint::None),
            Some(Retirement::Complete) => (wc_retirement::Complete, wc_constraint::None),
            Some(_) => (wc_retirement::Other, wc_constraint::None),
        };
        Self {
            predicted_unloaded_area: forecast.predicted_unloaded_area,
            cell: forecast.cell.0,
            rect: forecast.rect.into(),
            load: forecast.load,
            predicted_load: forecast.predicted_load,
            shed_load: forecast.shed_load,
            retirement,
            blocked_by,
        }
    }
}

/// What the host should do about the number of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_advice_kind {
    /// Something that has no value of its own.
    Other = 0,
    /// Start `cell_count` processes, and add a cell for each.
    AddCells = 1,
    /// Retire `cell`.
    Retire = 2,
    /// The load is back, so let `cell` stay.
    CancelRetirement = 3,
}

/// Plans repeat their advice until the host acts.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_advice {
    /// What to do.
    pub kind: wc_advice_kind,
    /// To which cell, or `WC_NO_CELL`.
    pub cell: wc_cell_id,
    /// How many cells to add, or 0.
    pub cell_count: u32,
}

impl Record for wc_advice {}

/// A new shape for one subtree: the same cells in the same rectangle, behind splits with new ids.
/// The counts are estimates from the reports.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_reshape {
    /// The ghosts that the old splits would cause if they only moved.
    pub ghosts_before: u64,
    /// Those that the new splits cause.
    pub ghosts_after: u64,
    /// The entities that its cells hand over for it.
    pub handoffs: u64,
    /// How many more those are than if splits only moved.
    pub extra_handoffs: u64,
    /// The root of the old subtree.
    pub split: wc_split_id,
    /// The rectangle that it cuts.
    pub rect: wc_rect,
    /// How many cells it has.
    pub cells: u32,
    /// What holds it back in this round. If nothing does, applying the plan carries it out.
    pub held_by: wc_constraint,
    /// The cell that the constraint comes from, or `WC_NO_CELL`.
    pub constrained_by: wc_cell_id,
}

impl Record for wc_reshape {}

/// Makes an empty plan for `wc_controller_evaluate`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_plan_new(plan: Option<&mut *mut wc_plan>) -> wc_status {
    create(plan, || Ok(Plan::new()))
}

/// Frees a plan that `wc_plan_new` made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_plan_free(plan: Option<&mut wc_plan>) -> wc_status {
    free(plan)
}

/// Whether any split moves or is replaced.
#[unsafe(no_mangle)]
pub extern "C" fn wc_plan_moves_splits(
    plan: Option<&wc_plan>,
    moves: Option<&mut wc_bool>,
) -> wc_status {
    ask(plan, moves, |plan| Ok(plan.moves_splits().into()))
}

/// Lists a decision for each split, in the map's order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_plan_decisions(
    plan: Option<&wc_plan>,
    decisions: *mut wc_decision,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(plan, |plan| {
        Array::of_records(decisions, size, capacity, count)?
            .fill(plan.decisions().iter().map(Into::into))
    })
}

/// Lists a forecast for each cell, by ascending id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_plan_cells(
    plan: Option<&wc_plan>,
    cells: *mut wc_forecast,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(plan, |plan| {
        Array::of_records(cells, size, capacity, count)?.fill(plan.cells().iter().map(Into::into))
    })
}

/// What to do about the number of cells of an elastic space, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_plan_advice(
    plan: Option<&wc_plan>,
    advice: *mut wc_advice,
    size: usize,
) -> wc_status {
    call(plan, |plan| {
        let slot = Slot::new(advice, size)?;
        let (kind, cell, cell_count) = match some(plan.advice())? {
            Advice::AddCells(count) => (wc_advice_kind::AddCells, WC_NO_CELL, count as u32),
            Advice::Retire(cell) => (wc_advice_kind::Retire, cell.0, 0),
            Advice::CancelRetirement(cell) => (wc_advice_kind::CancelRetirement, cell.0, 0),
            _ => (wc_advice_kind::Other, WC_NO_CELL, 0),
        };
        slot.put(wc_advice { kind, cell, cell_count })
    })
}

/// The subtree that it replaces, or would if nothing held it, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_plan_reshape(
    plan: Option<&wc_plan>,
    reshape: *mut wc_reshape,
    size: usize,
) -> wc_status {
    call(plan, |plan| {
        let (slot, found) = (Slot::new(reshape, size)?, some(plan.reshape())?);
        slot.put(wc_reshape {
            ghosts_before: found.ghosts_before,
            ghosts_after: found.ghosts_after,
            handoffs: found.handoffs,
            extra_handoffs: found.extra_handoffs,
            split: found.split.0,
            rect: found.rect.into(),
            cells: found.cells as u32,
            held_by: found.held_by.map_or(wc_constraint::None, Into::into),
            constrained_by: found.constrained_by.map_or(WC_NO_CELL, |cell| cell.0),
        })
    })
}

/// The plan in plain words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_plan_text(
    plan: Option<&wc_plan>,
    text: *mut c_char,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(plan, |plan| Array::new(text, capacity, count)?.print(plan))
}
