//! Places one split: first at its ideal position, then as near to that as the rules allow.

use super::edges::{Cause, TreeLimits};
use super::inputs::Inputs;
use super::loads::{Loads, Totals, exceeds};
use super::profile::{Profile, Stop};
use super::unloaded;
use crate::base::geometry::Rect;
use crate::partition::map::Branch;
use crate::partition::oscillation::Oscillation;
use crate::partition::plan::{Constraint, Decision, Objective};
use crate::partition::rect::Side;

/// Loads that differ by less than this part of a cell's share count as equal.
const PRECISION: f64 = 1e-3;

/// What a layout tries to do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    Load,
    UnloadedArea,
    Hold(Constraint),
}

impl Aim {
    pub(super) fn may_move(self) -> bool {
        !matches!(self, Self::Hold(_))
    }
}

/// What a layout reads.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) inputs: Inputs<'a>,
    pub(super) aim: Aim,
    pub(super) loads: &'a Loads,
    pub(super) limits: &'a TreeLimits,
    pub(super) chunk_limits: &'a TreeLimits,
}

/// One split, in the rectangle that the splits above it have left it.
pub(super) struct Choice<'a> {
    context: Context<'a>,
    at: usize,
    branch: Branch,
    rect: Rect,
    profile: Profile<'a>,
    sides: [Totals; 2],
    /// The position that changes least.
    stay: f32,
    oscillation: Oscillation,
}

/// The result of placing one split.
pub(super) struct Chosen {
    pub(super) decision: Decision,
    /// Where the split would go if only its objective counted.
    pub(super) ideal: f32,
    pub(super) oscillation: Oscillation,
}

/// What a split would do if only its objective counted.
struct Ideal {
    position: f32,
    /// Whether `position` was worked out from the load.
    is_entity_limit: bool,
    cause: Option<Cause>,
    /// The load that each side would get, where that is known already.
    loads: Option<[f64; 2]>,
}

impl<'a> Choice<'a> {
    pub(super) fn new(
        context: Context<'a>,
        at: usize,
        branch: Branch,
        rect: Rect,
        profile: Profile<'a>,
    ) -> Self {
        let (min, max) = rect.span(branch.axis);
        let stay = match context.limits.empty_side(at) {
            Some(side) if !branch.pinned => rect.edge(branch.axis, side),
            _ => branch.position.clamp(min, max),
        };
        let sides = context.inputs.map.children(at).map(|child| context.loads.totals[child]);
        Self { context, at, branch, rect, profile, sides, stay, oscillation: Oscillation::Still }
    }

    pub(super) fn decide(mut self, past: Oscillation) -> Chosen {
        let Branch { id, axis, position: old_position, .. } = self.branch;
        let ideal = self.ideal(past);
        let (mut position, mut cause, mut chunk_limit) = (ideal.position, ideal.cause, None);
        if let Some(grows) = Side::growing(self.stay, ideal.position) {
            let Context { inputs, limits, chunk_limits, .. } = self.context;
            let (limit, limit_cause) = limits.limit(inputs.map, self.at, self.rect, axis, grows);
            let limited = self.no_further_than(limit, position);
            if limited != position {
                (position, cause) = (limited, Some(limit_cause));
            }
            let loads = ideal.loads.filter(|_| position == ideal.position);
            if let Some(safe) = self.safe_limit(grows, position, loads) {
                let cell = inputs.map.nodes()[inputs.map.children(self.at)[grows as usize]].leaf();
                (position, cause) = (safe, Some((Constraint::SafetyBound, cell.map(|it| it.id))));
            }
            let (limit, _) = chunk_limits.limit(inputs.map, self.at, self.rect, axis, grows);
            let (min, max) = inputs.map.bounds().span(axis);
            let is_open = limit.is_infinite() && Side::growing(self.stay, limit) == Some(grows);
            chunk_limit = (!is_open).then_some(limit.clamp(min, max));
        }
        let is_carried = ideal.position == self.stay && position != old_position;
        if is_carried || (position == old_position && cause.is_none()) {
            cause = Some((Constraint::Parent, None));
        }
        let decision = Decision {
            split: id,
            axis,
            old_position,
            new_position: position,
            grows: Side::growing(old_position, position),
            objective: self.objective(),
            entity_limit: ideal.is_entity_limit.then_some(ideal.position),
            chunk_limit,
            constraint: cause.map(|(constraint, _)| constraint),
            constrained_by: cause.and_then(|(_, cell)| cell),
            causes_offload: false,
            ends_retirement: false,
        };
        Chosen { decision, ideal: ideal.position, oscillation: self.oscillation }
    }

    fn objective(&self) -> Objective {
        match self.context.aim {
            Aim::UnloadedArea => Objective::UnloadedArea,
            _ if self.sides.iter().any(|side| side.has_retiring) => Objective::Retirement,
            _ => Objective::Load,
        }
    }

    fn hold(&self, cause: Cause) -> Ideal {
        Ideal { position: self.stay, is_entity_limit: false, cause: Some(cause), loads: None }
    }

    fn ideal(&mut self, past: Oscillation) -> Ideal {
        let [lower, upper] = self.sides;
        if self.branch.pinned || self.context.inputs.config.fixed_splits {
            return self.hold((Constraint::Pinned, None));
        }
        if let Some(cell) = lower.unreported.or(upper.unreported) {
            return self.hold((Constraint::NoReport, Some(cell)));
        }
        match self.context.aim {
            Aim::Hold(constraint) => self.hold((constraint, None)),
            Aim::UnloadedArea => match unloaded::step(self.context.inputs, self.at, self.branch) {
                Some(position) if self.rect.has_area() => {
                    let (min, max) = self.rect.span(self.branch.axis);
                    let position = position.clamp(min, max);
                    Ideal { position, is_entity_limit: false, cause: None, loads: None }
                }
                _ => self.hold((Constraint::NoGain, None)),
            },
            Aim::Load if !self.rect.has_area() => self.hold((Constraint::Parent, None)),
            Aim::Load => match [lower.working_cells, upper.working_cells] {
                [0, 0] => self.hold(self.why_no_working_cell(Side::Upper)),
                [0, _] => self.vacate(Side::Lower),
                [_, 0] => self.vacate(Side::Upper),
                _ => self.balance(past),
            },
        }
    }

    fn why_no_working_cell(&self, side: Side) -> Cause {
        let map = self.context.inputs.map;
        let cell = map.leaves_under(map.children(self.at)[side as usize]).next();
        let is_retiring = cell.is_some_and(|(leaf, _)| leaf.retiring);
        let constraint = if is_retiring { Constraint::Retiring } else { Constraint::NotReady };
        (constraint, cell.map(|(leaf, _)| leaf.id))
    }

    /// Gives all the area to one side, since no cell on the other should have any.
    fn vacate(&self, side: Side) -> Ideal {
        if !self.sides[side as usize].has_retiring {
            return self.hold(self.why_no_working_cell(side));
        }
        let position = self.rect.edge(self.branch.axis, side);
        Ideal { position, is_entity_limit: true, cause: None, loads: None }
    }

    /// Gives each side load in proportion to its cells.
    fn balance(&mut self, oscillation: Oscillation) -> Ideal {
        let [lower, upper] = self.sides;
        let (lower_cells, upper_cells) =
            (f64::from(lower.working_cells), f64::from(upper.working_cells));
        let [below, above] = self.profile.loads_beside(self.stay);
        let movable = below + above;
        let share = (movable + lower.fixed_load + upper.fixed_load) / (lower_cells + upper_cells);
        let busier_side = |load_below: f64| {
            let lower_share = (lower.fixed_load + load_below) / lower_cells;
            lower_share.max((upper.fixed_load + movable - load_below) / upper_cells)
        };
        if busier_side(below) <= self.good_enough(share) {
            return self.hold((Constraint::WithinTolerance, None));
        }

        let tolerance = f64::from(self.context.inputs.config.tolerance).max(2.0 * PRECISION);
        let imbalance = busier_side(below) / share;
        if let Some(stopped) = oscillation.stopped(imbalance, tolerance) {
            self.oscillation = stopped;
            return self.hold((Constraint::Indivisible, None));
        }

        let precision = PRECISION * share;
        let target = share * lower_cells - lower.fixed_load;
        let crossing = self.profile.crossing(target, movable, precision);
        let stops = [crossing.short, crossing.past];
        let [short, past] = stops.map(|stop| busier_side(stop.load_below));
        let (best, cost) = if short <= past { (stops[0], short) } else { (stops[1], past) };
        // Passing one heavy point across is no gain if it alone overloads whichever cell has it.
        let is_beside = |stop: &Stop| (stop.load_below - below).abs() <= precision;
        let floor = if stops.iter().any(is_beside) { crossing.heaviest_point } else { 0.0 };
        let position = if cost.max(floor) + precision < busier_side(below) {
            self.profile.settle(best.position, self.stay)
        } else {
            self.stay
        };
        self.oscillation = oscillation.moved(position - self.stay, imbalance);
        let constraint = if cost.max(floor) > share * (1.0 + tolerance) {
            Some(Constraint::Indivisible)
        } else {
            (position == self.stay).then_some(Constraint::WithinTolerance)
        };
        let loads = Some([best.load_below, movable - best.load_below]);
        Ideal { position, is_entity_limit: true, cause: constraint.map(|it| (it, None)), loads }
    }

    /// The load per cell up to which this split rests, even in a round where others move. Half the
    /// tolerance leaves room for the next drift; a subtree that is over it anyway, or is gaining
    /// or losing a cell, is judged by its own mean.
    fn good_enough(&self, share: f64) -> f64 {
        let tolerance = f64::from(self.context.inputs.config.tolerance);
        let fair_load = self.context.loads.fair_load;
        if self.sides.iter().any(|side| side.is_changing()) || share > fair_load * (1.0 + tolerance)
        {
            share * (1.0 + tolerance / 4.0)
        } else {
            fair_load * (1.0 + tolerance / 2.0)
        }
    }

    /// Where to stop if the growing side could not carry its load at `position`.
    fn safe_limit(&mut self, grows: Side, position: f32, loads: Option<[f64; 2]>) -> Option<f32> {
        if position == self.stay {
            return None;
        }
        let side = self.sides[grows as usize];
        let capacity = side.capacity - side.fixed_load;
        let loads = loads.unwrap_or_else(|| self.profile.loads_beside(position));
        if !exceeds(loads[grows as usize], capacity) {
            return None;
        }
        let least_room = self.context.loads.least_room();
        if self.profile.loads_beside(self.stay)[grows as usize] + least_room >= capacity {
            return Some(self.stay);
        }
        let total = loads[0] + loads[1];
        let stop = match grows {
            Side::Lower => self.profile.crossing(capacity, total, least_room / 8.0).short,
            Side::Upper => self.profile.crossing(total - capacity, total, least_room / 8.0).past,
        };
        Some(self.no_further_than(self.profile.settle(stop.position, self.stay), position))
    }

    /// The nearer of the two, and never backwards.
    fn no_further_than(&self, limit: f32, position: f32) -> f32 {
        limit.clamp(self.stay.min(position), self.stay.max(position))
    }
}
