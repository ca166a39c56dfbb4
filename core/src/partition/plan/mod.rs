//! One round of balancing, with its reasons.

mod display;

use super::advice::Advice;
use super::map::{Map, SplitId};
use super::oscillation::Oscillation;
use super::rect::Side;
use super::reshape_state::ReshapeState;
use crate::base::geometry::{Axis, Rect};
use crate::base::ids::{CellId, SpaceId};

/// Where every split should go and why, and what that does to every cell.
///
/// Its `Display` says the same in plain words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub(super) space: SpaceId,
    pub(super) map_version: u64,
    pub(super) safety_bound: f32,
    pub(super) decisions: Vec<Decision>,
    pub(super) forecasts: Vec<Forecast>,
    /// Where each cell's edges would go if nothing held them.
    pub(super) targets: Vec<Rect>,
    pub(super) oscillations: Vec<Oscillation>,
    /// What the load calls for now. It becomes `advice` once it has lasted.
    pub(super) due_advice: Option<Advice>,
    pub(super) advice: Option<Advice>,
    pub(super) reshape: Option<Reshape>,
    pub(super) reshape_state: ReshapeState,
    /// The rectangle of each cell in a reshape that waits for chunks; otherwise empty.
    pub(super) preloads: Vec<Option<Rect>>,
}

impl Plan {
    /// An empty plan for [`evaluate_into`](super::Controller::evaluate_into).
    pub fn new() -> Self {
        Self::default()
    }

    /// The version of the map that it was made for.
    pub fn map_version(&self) -> u64 {
        self.map_version
    }

    /// The safety bound in force: the configured one, or 1.1 × the mean load if that is higher.
    pub fn safety_bound(&self) -> f32 {
        self.safety_bound
    }

    /// One decision for each of [`Map::splits`], in that order.
    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// One forecast for each of [`Map::cells`], in that order.
    pub fn cells(&self) -> &[Forecast] {
        &self.forecasts
    }

    /// Whether any split moves or is replaced.
    pub fn moves_splits(&self) -> bool {
        self.replaced_split().is_some() || self.decisions.iter().any(|it| it.grows.is_some())
    }

    /// The subtree that it replaces, or would if nothing held it. Only a space with
    /// [reshaping](super::Config::reshaping) has one.
    pub fn reshape(&self) -> Option<Reshape> {
        self.reshape
    }

    /// The root of the subtree that applying it replaces.
    pub(super) fn replaced_split(&self) -> Option<SplitId> {
        self.reshape.filter(|it| it.held_by.is_none()).map(|it| it.split)
    }

    /// The retiring cells that applying it deletes. Their processes can then stop.
    pub fn deleted_cells(&self) -> impl Iterator<Item = CellId> + '_ {
        self.forecasts.iter().filter(|cell| cell.is_deleted()).map(|cell| cell.cell)
    }

    /// What to do about the number of cells, if the space is [elastic](super::Config::elastic).
    pub fn advice(&self) -> Option<Advice> {
        self.advice
    }

    /// Whether it was made for this map. The version alone cannot tell, because two controllers
    /// can reach the same one by different changes.
    pub(super) fn is_for(&self, map: &Map) -> bool {
        let splits = self.decisions.iter().map(|it| (it.split, it.axis, it.old_position));
        self.space == map.space()
            && self.forecasts.iter().map(|forecast| forecast.cell).eq(map.cells())
            && splits.eq(map.splits().map(|split| (split.id, split.axis, split.position)))
    }
}

/// What a plan does with one split. Its `Display` is one sentence or a few.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// The split.
    pub split: SplitId,
    /// Its axis.
    pub axis: Axis,
    /// Where it is.
    pub old_position: f32,
    /// Where it goes.
    pub new_position: f32,
    /// The side that grows, if it moves.
    pub grows: Option<Side>,
    /// What it is trying to do.
    pub objective: Objective,
    /// Where the load would balance. It is not worked out for a split that has no reason to move.
    pub entity_limit: Option<f32>,
    /// How far loaded chunks let the side grow that wants to, if they set a limit.
    pub chunk_limit: Option<f32>,
    /// What stopped it short, or held it.
    pub constraint: Option<Constraint>,
    /// The cell that the constraint comes from, if it is one cell's.
    pub constrained_by: Option<CellId>,
    /// Whether entities cross it, as far as the reports show.
    pub causes_offload: bool,
    /// Whether it takes the last of a retiring cell's area.
    pub ends_retirement: bool,
}

impl Decision {
    /// The side that shrinks, if it moves.
    pub fn shrinks(&self) -> Option<Side> {
        self.grows.map(Side::other)
    }
}

/// What a split is trying to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Objective {
    /// Even out the load per cell.
    Load,
    /// Empty a retiring cell, and spread its load.
    Retirement,
    /// Even out the unloaded area per cell.
    UnloadedArea,
}

/// What stops a split short of its objective, or holds it still.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constraint {
    /// The load is even enough.
    WithinTolerance,
    /// The split is pinned, or would cross one that is.
    Pinned,
    /// A cell has not reported yet, so its load is unknown.
    NoReport,
    /// A cell that would grow is not ready.
    NotReady,
    /// A cell that would grow is retiring.
    Retiring,
    /// A cell would pass the safety bound.
    SafetyBound,
    /// A cell that would grow lacks the chunks.
    ChunkLimit,
    /// A cell would shed more than the cap.
    ShedCap,
    /// The load that should be shared lies on one point or on a line along the split, or is
    /// packed so tightly that moving back and forth has not divided it better. A split that
    /// undoes its own move three times in a row stops until its load changes.
    Indivisible,
    /// The split only follows the edge of the rectangle that it cuts.
    Parent,
    /// A step would not help the side with more unloaded area.
    NoGain,
    /// A [`Reshape`] has not yet been worth it for enough rounds.
    Patience,
    /// A [`Reshape`] removes the split.
    Replaced,
}

/// A new shape for one subtree: the same cells in the same rectangle, behind new splits with new
/// ids. Its `Display` gives the reason in words. The counts are estimates from the reports.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reshape {
    /// The root of the old subtree.
    pub split: SplitId,
    /// The rectangle that it cuts.
    pub rect: Rect,
    /// How many cells it has.
    pub cells: usize,
    /// The ghosts that its splits would cause if they only moved.
    pub ghosts_before: u64,
    /// Those that the new splits cause.
    pub ghosts_after: u64,
    /// The entities that its cells hand over for it.
    pub handoffs: u64,
    /// How many more those are than if splits only moved.
    pub extra_handoffs: u64,
    /// What holds it back in this round. With `None`, applying the plan carries it out.
    pub held_by: Option<Constraint>,
    /// The cell that the constraint comes from, if it is one cell's.
    pub constrained_by: Option<CellId>,
}

/// What a plan does to one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The cell.
    pub cell: CellId,
    /// Its rectangle after the plan.
    pub rect: Rect,
    /// Its load before the plan, counting handoffs that are due as done.
    pub load: f32,
    /// Its load after the plan.
    pub predicted_load: f32,
    /// The load that it gives up; it may gain other load in the same round.
    pub shed_load: f32,
    /// How much of what it needs will be unloaded after the plan.
    pub predicted_unloaded_area: f64,
    /// How its retirement stands, if it is retiring.
    pub retirement: Option<Retirement>,
}

impl Forecast {
    pub(super) fn is_deleted(&self) -> bool {
        self.retirement == Some(Retirement::Complete)
    }
}

/// How a cell's retirement stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retirement {
    /// It gives up area in this round, and keeps some.
    Shrinking,
    /// It can give up no area in this round.
    Blocked(Constraint),
    /// It is left without area, but has yet to report no entities and no handoffs.
    Draining,
    /// Applying the plan deletes it.
    Complete,
}
