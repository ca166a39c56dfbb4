//! The splits on one tick, and what the balancer did to them.

use std::collections::BTreeMap;

use serde::Serialize;
use worldcell::Axis;
use worldcell::partition::{Constraint, Decision, Map, Plan, Reshape, Split};
use worldcell_sim::Tick;

use super::sampling::Grid;
use crate::json::{Short, corners};

/// The page links to this many reshapes; the rest are found by playing.
const MAX_LISTED_RESHAPES: usize = 12;

#[derive(Serialize)]
pub(super) struct SplitPicture {
    id: u32,
    axis: &'static str,
    position: Short,
    rect: [Short; 4],
    decision: Option<DecisionPicture>,
    /// Left out when it is `decision`.
    last_move: Option<DecisionPicture>,
    /// The tick of the reshape that made it, if one did.
    made_on: Option<u64>,
}

#[derive(Serialize)]
struct DecisionPicture {
    tick: u64,
    from: Short,
    to: Short,
    grows: Option<&'static str>,
    objective: String,
    entity_limit: Option<Short>,
    chunk_limit: Option<Short>,
    constraint: Option<String>,
    constrained_by: Option<u32>,
    explanation: String,
}

#[derive(Clone, Serialize)]
struct ReshapePicture {
    tick: u64,
    rect: [Short; 4],
    explanation: String,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Reshapes {
    /// The latest to be carried out.
    made: Option<ReshapePicture>,
    /// One that the latest round held back.
    waiting: Option<ReshapePicture>,
}

impl SplitPicture {
    pub(super) fn undecided(split: Split) -> Self {
        Self {
            id: split.id.0,
            axis: if split.axis == Axis::X { "x" } else { "y" },
            position: Short(split.position),
            rect: corners(split.rect),
            decision: None,
            last_move: None,
            made_on: None,
        }
    }
}

/// Each split's latest decision and latest move, and the latest reshapes. Their ticks need not be
/// a snapshot's.
#[derive(Default)]
pub(super) struct Decisions {
    latest: BTreeMap<u32, (u64, Decision)>,
    moves: BTreeMap<u32, (u64, Decision)>,
    made_on: BTreeMap<u32, u64>,
    pub(super) reshapes: Reshapes,
    pub(super) reshape_count: u64,
    pub(super) first_reshape_ticks: Vec<u64>,
}

impl Decisions {
    pub(super) fn advance(&mut self, tick: &Tick<'_>) {
        let Some(plan) = tick.plan else { return };
        for &decision in plan.decisions() {
            self.latest.insert(decision.split.0, (tick.number, decision));
            if decision.grows.is_some() {
                self.moves.insert(decision.split.0, (tick.number, decision));
            }
        }
        self.reshapes.waiting = None;
        let Some(reshape) = plan.reshape() else { return };
        let picture = Some(ReshapePicture::new(tick.number, reshape));
        if reshape.held_by.is_some() {
            self.reshapes.waiting = picture;
        } else {
            self.reshapes.made = picture;
            self.replace_splits(tick, plan);
        }
    }

    fn replace_splits(&mut self, tick: &Tick<'_>, plan: &Plan) {
        let splits = tick.map.into_iter().flat_map(Map::splits).map(|split| split.id.0);
        let new = splits.filter(|id| !self.latest.contains_key(id));
        self.made_on.extend(new.map(|id| (id, tick.number)));
        let is_removed = |it: &&Decision| it.constraint == Some(Constraint::Replaced);
        for id in plan.decisions().iter().filter(is_removed).map(|it| it.split.0) {
            self.latest.remove(&id);
            self.moves.remove(&id);
            self.made_on.remove(&id);
        }
        self.reshape_count += 1;
        if self.first_reshape_ticks.len() < MAX_LISTED_RESHAPES {
            self.first_reshape_ticks.push(tick.number);
        }
    }

    pub(super) fn picture_splits(&self, tick: &Tick<'_>, grid: Grid) -> Vec<SplitPicture> {
        let picture = |split: Split| {
            let latest = self.latest.get(&split.id.0);
            let holds = latest.is_some_and(|(_, decision)| decision.grows.is_none());
            let last_move = self.moves.get(&split.id.0).filter(|_| holds);
            let [decision, last_move] = [latest, last_move]
                .map(|it| it.map(|&(tick, decision)| DecisionPicture::new(tick, decision, grid)));
            let made_on = self.made_on.get(&split.id.0).copied();
            SplitPicture { decision, last_move, made_on, ..SplitPicture::undecided(split) }
        };
        tick.map.into_iter().flat_map(Map::splits).map(picture).collect()
    }
}

impl DecisionPicture {
    fn new(tick: u64, mut decision: Decision, grid: Grid) -> Self {
        // Rounded first, so that the sentence has no more digits than the map.
        let limits = [&mut decision.entity_limit, &mut decision.chunk_limit].into_iter().flatten();
        for position in limits.chain([&mut decision.old_position, &mut decision.new_position]) {
            *position = grid.round(*position);
        }
        Self {
            tick,
            from: Short(decision.old_position),
            to: Short(decision.new_position),
            grows: decision.grows.map(|side| side.name()),
            objective: decision.objective.to_string(),
            entity_limit: decision.entity_limit.map(Short),
            chunk_limit: decision.chunk_limit.map(Short),
            constraint: decision.constraint.map(|constraint| constraint.to_string()),
            constrained_by: decision.constrained_by.map(|cell| cell.0),
            explanation: decision.to_string(),
        }
    }
}

impl ReshapePicture {
    fn new(tick: u64, reshape: Reshape) -> Self {
        Self { tick, rect: corners(reshape.rect), explanation: reshape.to_string() }
    }
}
