//! The ghosts and loads that a map would give, estimated from the reports' pieces.

use crate::base::geometry::Rect;
use crate::partition::map::Map;
use crate::partition::patch::{self, Patch};
use crate::partition::plan::Forecast;
use crate::partition::planner::inputs::Inputs;
use crate::partition::planner::loads::{Loads, Piece};
use crate::partition::planner::unloaded;

/// The ghosts that the splits under a node cause: those beyond what one cell there would hold.
pub(super) fn ghosts(loads: &Loads, map: &Map, at: usize, distance: f32) -> u64 {
    let of_piece = |Piece { patch, home }| {
        loads.totals[home as usize].entities_in(ghost_load(map, at, patch, distance).into())
    };
    pieces_in(loads, map.nodes()[at].rect.grown(distance)).map(of_piece).sum::<f64>().round() as u64
}

/// The parts of the pieces that lie in a rectangle.
pub(super) fn pieces_in(loads: &Loads, rect: Rect) -> impl Iterator<Item = Piece> {
    loads.pieces.iter().filter_map(move |&Piece { patch, home }| {
        let load = Some(patch.load_in(rect)).filter(|&load| load > 0.0)?;
        Some(Piece { patch: Patch { rect: patch.rect.clipped(rect.closed()), load }, home })
    })
}

/// A patch's load, counted once for each ghost that the splits under `at` make of it.
fn ghost_load(map: &Map, at: usize, patch: Patch, distance: f32) -> f32 {
    let node = &map.nodes()[at];
    let Some(branch) = node.branch().filter(|_| node.has_area()) else { return 0.0 };
    let ([lower, upper], (min, max)) = (map.children(at), patch.rect.span(branch.axis));
    let below = |child| ghost_load(map, child, patch, distance);
    if max < branch.position - distance {
        return below(lower);
    }
    if min >= branch.position + distance {
        return below(upper);
    }
    let has_two_sides = map.nodes()[lower].has_area() && map.nodes()[upper].has_area();
    let band = node.rect.ghost_band(branch.axis, branch.position, distance);
    below(lower) + below(upper) + if has_two_sides { patch.load_in(band) } else { 0.0 }
}

/// Redoes each cell's forecast for a new map of the same cells.
pub(super) fn forecast(inputs: Inputs<'_>, loads: &Loads, new: &Map, forecasts: &mut [Forecast]) {
    let old = inputs.map;
    for ((forecast, (at, state)), &(_, new_at)) in
        forecasts.iter_mut().zip(inputs.states()).zip(new.leaves())
    {
        let rect = new.nodes()[new_at].rect;
        let unloaded = unloaded::predict(inputs, state, old.nodes()[at].rect, rect);
        (forecast.rect, forecast.predicted_unloaded_area) = (rect, unloaded);
        (forecast.predicted_load, forecast.shed_load) = (forecast.load, 0.0);
    }
    let index_at = |map: &Map, at: usize| map.index(map.nodes()[at].leaf()?.id);
    for run in loads.pieces.chunk_by(|a, b| a.home == b.home) {
        let Some(from) = index_at(old, run[0].home as usize) else { continue };
        let (own, margin) = (new.leaves()[from].1, inputs.config.offload_margin);
        for Piece { patch, .. } in run {
            patch::locate(std::slice::from_ref(patch), new, own, margin, |at, part| {
                if let Some(to) = Some(at).filter(|&at| at != own).and_then(|at| index_at(new, at))
                {
                    forecasts[from].shed_load += part.load;
                    forecasts[to].predicted_load += part.load;
                }
            });
        }
    }
    for forecast in forecasts {
        forecast.predicted_load = (forecast.predicted_load - forecast.shed_load).max(0.0);
    }
}
