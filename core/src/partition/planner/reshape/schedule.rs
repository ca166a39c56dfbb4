//! Which subtree, if any, a round tries to reshape.

use crate::partition::plan::Plan;
use crate::partition::planner::inputs::Inputs;
use crate::partition::planner::loads::Loads;
use crate::partition::reshape_state::Pending;

/// The rounds of rest after a search of the whole tree. A subtree earns its share of them.
const REST_ROUNDS: usize = 24;

/// A plan that moves this much of a subtree's load is a cheap moment to reshape it.
const MUCH_LOAD: f64 = 0.1;

/// The node to try, with the rounds that it has been worth it so far. Updates the plan's schedule.
pub(super) fn choose(inputs: Inputs<'_>, loads: &Loads, plan: &mut Plan) -> Option<Pending> {
    let nodes = inputs.map.nodes();
    let busiest = most_moved(inputs, loads, plan);
    let schedule = &mut plan.reshape_state.schedule;
    let has_begun_moving = !std::mem::replace(&mut schedule.was_moving, busiest.is_some());
    let is_free = |&at: &usize| is_free(inputs, loads, at);
    if let Some(pending) = schedule.pending.take().filter(|pending| is_free(&pending.at)) {
        return Some(pending);
    }
    schedule.wait_rounds = schedule.wait_rounds.saturating_sub(1);
    let at = match busiest {
        Some(at) if has_begun_moving => at,
        _ if schedule.wait_rounds > 0 => return None,
        _ => (schedule.next_node..nodes.len()).chain(0..nodes.len()).find(is_free)?,
    };
    schedule.next_node = at + 1;
    schedule.wait_rounds = (REST_ROUNDS * (nodes[at].end - at)).div_ceil(nodes.len()) as u32;
    Some(Pending { at, rounds: 0 })
}

/// Whether a node is a split with load under it, and no pin, retiring cell or missing report.
fn is_free(inputs: Inputs<'_>, loads: &Loads, at: usize) -> bool {
    let (map, totals) = (inputs.map, loads.totals[at]);
    let mut subtree = map.nodes()[at..map.nodes()[at].end].iter();
    map.nodes()[at].branch().is_some()
        && totals.load > 0.0
        && totals.unreported.is_none()
        && subtree.all(|node| {
            !node.branch().is_some_and(|it| it.pinned) && !node.leaf().is_some_and(|it| it.retiring)
        })
}

/// Of the largest free subtrees, the one whose cells shed most in the plan, if that is much.
fn most_moved(inputs: Inputs<'_>, loads: &Loads, plan: &Plan) -> Option<usize> {
    let (map, mut at, mut best) = (inputs.map, 0, (0.0, None));
    while at < map.nodes().len() {
        if !is_free(inputs, loads, at) {
            at += 1;
            continue;
        }
        let cells = map.leaves_under(at).filter_map(|(leaf, _)| map.index(leaf.id));
        let shed: f64 = cells.map(|index| f64::from(plan.forecasts[index].shed_load)).sum();
        if shed > best.0 && shed >= MUCH_LOAD * loads.totals[at].load {
            best = (shed, Some(at));
        }
        at = map.nodes()[at].end;
    }
    best.1
}
