//! Evens out the area that cells have yet to load.

use super::inputs::Inputs;
use crate::base::geometry::Rect;
use crate::partition::cell::{CellState, required};
use crate::partition::map::Branch;
use crate::partition::rect::Side;

/// A cell's unloaded area if its rectangle went from `old` to `new`.
///
/// Only the loaded rectangle is known, and chunks outside it may be loaded too. So area given up
/// is taken to be unloaded in the reported proportion, and area gained outside it wholly so.
pub(super) fn predict(inputs: Inputs<'_>, state: &CellState, old: Rect, new: Rect) -> f64 {
    let Some(loaded) = state.loaded() else { return 0.0 };
    let [before, after] = [old, new].map(|rect| {
        let needed = required(rect, inputs.map, inputs.config);
        needed.area() - needed.clipped(loaded).area()
    });
    if after < before {
        state.unloaded_area() * after / before
    } else {
        state.unloaded_area() + after - before
    }
}

/// The position one chunk toward the side with more unloaded area per cell, if that helps it.
pub(super) fn step(inputs: Inputs<'_>, at: usize, branch: Branch) -> Option<f32> {
    let Branch { axis, position: old, .. } = branch;
    let per_cell = |position: f32| {
        Side::BOTH.map(|side| {
            let cells = inputs.map.leaves_under(inputs.map.children(at)[side as usize]);
            let half = inputs.map.nodes()[at].rect.cut(axis, position)[side as usize];
            let (mut count, mut area) = (0u32, 0.0);
            for (leaf, node) in cells.filter(|(_, node)| node.has_area()) {
                let borders = node.rect.edge(axis, side.other()) == old;
                let moved = node.rect.with_edge(axis, side.other(), position);
                let new = if borders { moved } else { node.rect }.clipped(half);
                area += predict(inputs, inputs.state(leaf.id), node.rect, new);
                count += 1;
            }
            area / f64::from(count.max(1))
        })
    };
    let [lower, upper] = per_cell(old);
    let chunk = inputs.config.chunk_size;
    let position = if lower > upper { old - chunk } else { old + chunk };
    let (min, max) = inputs.map.nodes()[at].rect.span(axis);
    let keeps_both_sides = [old, position].iter().all(|&it| min < it && it < max);
    let helps = || per_cell(position).into_iter().all(|area| area < lower.max(upper));
    (keeps_both_sides && helps()).then_some(position)
}
