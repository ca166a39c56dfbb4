//! Where one split goes: where it wants to, and then what the rules allow.

use super::fence::Cause;
use super::profile::{Profile, Stop};
use super::survey::Tally;
use super::wobble::Wobble;
use super::{Aim, Context, unloaded};
use crate::base::geometry::Rect;
use crate::partition::map::{Branch, Side};
use crate::partition::plan::{Constraint, Decision, Objective};

/// Loads that differ by less than this part of a cell's share count as equal.
const PRECISION: f64 = 1e-3;

/// One split, in the rectangle that the splits above it have left it.
pub(super) struct Choice<'a> {
    context: Context<'a>,
    at: usize,
    branch: Branch,
    rect: Rect,
    profile: Profile<'a>,
    sides: [Tally; 2],
    /// The position that changes least.
    stay: f32,
    wobble: Wobble,
}

pub(super) struct Verdict {
    pub(super) decision: Decision,
    /// Where the split would go if only its objective counted.
    pub(super) wished: f32,
    pub(super) wobble: Wobble,
}

/// What a split would do if only its objective counted.
struct Wish {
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
        let stay = match context.fences.dormant(at) {
            Some(side) if !branch.pinned => rect.edge(branch.axis, side),
            _ => branch.position.clamp(min, max),
        };
        let sides = context.inputs.map.children(at).map(|child| context.survey.tallies[child]);
        Self { context, at, branch, rect, profile, sides, stay, wobble: Wobble::Calm }
    }

    pub(super) fn decide(mut self, past: Wobble) -> Verdict {
        let Branch { id, axis, position: old_position, .. } = self.branch;
        let wish = self.wish(past);
        let (mut position, mut cause, mut chunk_limit) = (wish.position, wish.cause, None);
        if let Some(grows) = Side::growing(self.stay, wish.position) {
            let Context { inputs, fences, chunk_fences, .. } = self.context;
            let (limit, limit_cause) = fences.limit(inputs.map, self.at, self.rect, axis, grows);
            let fenced = self.no_further_than(limit, position);
            if fenced != position {
                (position, cause) = (fenced, Some(limit_cause));
            }
            let loads = wish.loads.filter(|_| position == wish.position);
            if let Some(safe) = self.safe_limit(grows, position, loads) {
                let cell = inputs.map.nodes()[inputs.map.children(self.at)[grows as usize]].leaf();
                (position, cause) = (safe, Some((Constraint::SafetyBound, cell.map(|it| it.id))));
            }
            let (limit, _) = chunk_fences.limit(inputs.map, self.at, self.rect, axis, grows);
            let (min, max) = inputs.map.bounds().span(axis);
            let is_open = limit.is_infinite() && Side::growing(self.stay, limit) == Some(grows);
            chunk_limit = (!is_open).then_some(limit.clamp(min, max));
        }
        let is_carried = wish.position == self.stay && position != old_position;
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
            entity_limit: wish.is_entity_limit.then_some(wish.position),
            chunk_limit,
            constraint: cause.map(|(constraint, _)| constraint),
            constrained_by: cause.and_then(|(_, cell)| cell),
            causes_offload: false,
            ends_retirement: false,
        };
        Verdict { decision, wished: wish.position, wobble: self.wobble }
    }

    fn objective(&self) -> Objective {
        match self.context.aim {
            Aim::UnloadedArea => Objective::UnloadedArea,
            _ if self.sides.iter().any(|side| side.has_leaver) => Objective::Retirement,
            _ => Objective::Load,
        }
    }

    fn hold(&self, cause: Cause) -> Wish {
        Wish { position: self.stay, is_entity_limit: false, cause: Some(cause), loads: None }
    }

    fn wish(&mut self, past: Wobble) -> Wish {
        let [lower, upper] = self.sides;
        if self.branch.pinned || self.context.inputs.config.fixed_splits {
            return self.hold((Constraint::Pinned, None));
        }
        if let Some(cell) = lower.silent.or(upper.silent) {
            return self.hold((Constraint::NoReport, Some(cell)));
        }
        match self.context.aim {
            Aim::Hold(constraint) => self.hold((constraint, None)),
            Aim::UnloadedArea => match unloaded::step(self.context.inputs, self.at, self.branch) {
                Some(position) if self.rect.has_area() => {
                    let (min, max) = self.rect.span(self.branch.axis);
                    let position = position.clamp(min, max);
                    Wish { position, is_entity_limit: false, cause: None, loads: None }
                }
                _ => self.hold((Constraint::NoGain, None)),
            },
            Aim::Load if !self.rect.has_area() => self.hold((Constraint::Parent, None)),
            Aim::Load => match [lower.sharers, upper.sharers] {
                [0, 0] => self.hold(self.why_no_sharer(Side::Upper)),
                [0, _] => self.vacate(Side::Lower),
                [_, 0] => self.vacate(Side::Upper),
                _ => self.balance(past),
            },
        }
    }

    fn why_no_sharer(&self, side: Side) -> Cause {
        let map = self.context.inputs.map;
        let cell = map.leaves_under(map.children(self.at)[side as usize]).next();
        let is_retiring = cell.is_some_and(|(leaf, _)| leaf.retiring);
        let constraint = if is_retiring { Constraint::Retiring } else { Constraint::NotReady };
        (constraint, cell.map(|(leaf, _)| leaf.id))
    }

    /// Gives all the area to one side, since no cell on the other should have any.
    fn vacate(&self, side: Side) -> Wish {
        if !self.sides[side as usize].has_leaver {
            return self.hold(self.why_no_sharer(side));
        }
        let position = self.rect.edge(self.branch.axis, side);
        Wish { position, is_entity_limit: true, cause: None, loads: None }
    }

    /// Gives each side load in proportion to its cells.
    fn balance(&mut self, wobble: Wobble) -> Wish {
        let [lower, upper] = self.sides;
        let (lower_cells, upper_cells) = (f64::from(lower.sharers), f64::from(upper.sharers));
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
        if let Some(stopped) = wobble.stopped(imbalance, tolerance) {
            self.wobble = stopped;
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
        self.wobble = wobble.moved(position - self.stay, imbalance);
        let constraint = if cost.max(floor) > share * (1.0 + tolerance) {
            Some(Constraint::Indivisible)
        } else {
            (position == self.stay).then_some(Constraint::WithinTolerance)
        };
        let loads = Some([best.load_below, movable - best.load_below]);
        Wish { position, is_entity_limit: true, cause: constraint.map(|it| (it, None)), loads }
    }

    /// The load per cell up to which this split rests, even in a round where others move. Half the
    /// tolerance leaves room for the next drift; a subtree that is over it anyway, or is gaining
    /// or losing a cell, is judged by its own mean.
    fn good_enough(&self, share: f64) -> f64 {
        let tolerance = f64::from(self.context.inputs.config.tolerance);
        let fair_load = self.context.survey.fair_load;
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
        if !super::exceeds(loads[grows as usize], capacity) {
            return None;
        }
        let least_room = self.context.survey.least_room();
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
