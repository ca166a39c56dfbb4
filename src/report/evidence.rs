//! What the cards need besides the summary: how long each trouble lasted, and what caused it.
//! Like the summary, it leaves out the warm-up.

use std::collections::BTreeMap;

use serde::Serialize;
use worldcell::partition::{Constraint, Plan};
use worldcell_sim::Tick;

/// Cells are even while the busiest is within this factor of the mean, or within one entity of it.
const EVEN: f32 = 1.1;

/// The cause of uneven cells when the latest round, if there was one, left them even.
const BETWEEN_ROUNDS: &str = "between_rounds";

#[derive(Default, Serialize)]
pub(super) struct Evidence {
    /// Items that were due and did not fit the budget.
    deferred: Trouble,
    /// Chunks that wait to load, and to unload.
    queued: Trouble,
    unload_backlog: Trouble,
    /// The busiest cell's load over the mean, while the cells are uneven.
    uneven: Trouble,
    /// The busiest cell's load, while it is above 1.
    overloaded: Trouble,
    /// The uneven ticks, by the name of what held the balancer.
    uneven_because: BTreeMap<&'static str, u64>,
    /// The sum of all cells' loads, at its highest.
    peak_total_load: f32,
    /// Whether any round, warm-up included, held a reshape back.
    reshape_waits: bool,
    #[serde(skip)]
    latest_cause: Option<&'static str>,
}

/// A figure that is 0 while all is well.
#[derive(Default, Serialize)]
struct Trouble {
    /// On how many ticks it was not.
    ticks: u64,
    sum: f64,
    peak: f32,
    at_end: f32,
}

impl Trouble {
    fn add(&mut self, value: f32) {
        self.ticks += u64::from(value > 0.0);
        self.sum += f64::from(value);
        self.peak = self.peak.max(value);
        self.at_end = value;
    }
}

impl Evidence {
    pub(super) fn add(&mut self, tick: &Tick<'_>, entity_load: f32) {
        let cells = || tick.cells.iter();
        let busiest = cells().map(|cell| cell.load).fold(0.0, f32::max);
        let total: f32 = cells().map(|cell| cell.load).sum();
        let mean = total / tick.cells.len() as f32;
        let is_uneven = busiest > (EVEN * mean).max(mean + entity_load);
        if let Some(plan) = tick.plan {
            self.latest_cause = is_uneven.then(|| main_constraint(plan).name());
            self.reshape_waits |= plan.reshape().is_some_and(|it| it.held_by.is_some());
        }
        if tick.is_warmup {
            return;
        }
        let deferred: usize = cells().map(|cell| cell.output.stats().deferred).sum();
        let queued: usize = cells().map(|cell| cell.chunks().queued).sum();
        let unload_backlog: usize = cells().map(|cell| cell.chunks().unload_backlog).sum();
        self.deferred.add(deferred as f32);
        self.queued.add(queued as f32);
        self.unload_backlog.add(unload_backlog as f32);
        self.uneven.add(if is_uneven { busiest / mean } else { 0.0 });
        self.overloaded.add(if busiest > 1.0 { busiest } else { 0.0 });
        self.peak_total_load = self.peak_total_load.max(total);
        if is_uneven {
            *self.uneven_because.entry(self.latest_cause.unwrap_or(BETWEEN_ROUNDS)).or_default() +=
                1;
        }
    }
}

/// What held the most splits. If none was held, the balancer could divide the load no better.
fn main_constraint(plan: &Plan) -> Constraint {
    let mut counts = BTreeMap::new();
    for constraint in plan.decisions().iter().filter_map(|decision| decision.constraint) {
        if !matches!(
            constraint,
            Constraint::WithinTolerance | Constraint::Parent | Constraint::Replaced
        ) {
            counts.entry(constraint.name()).or_insert((0, constraint)).0 += 1;
        }
    }
    let most = counts.into_values().max_by_key(|&(count, _)| count);
    most.map_or(Constraint::Indivisible, |(_, constraint)| constraint)
}
