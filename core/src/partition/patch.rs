//! The unit in which reports and the planner say where load lies.

use super::map::{Kind, Map};
use super::rect::Side;
use crate::base::geometry::{Axis, Rect};

/// Load spread evenly over a closed rectangle, which may be a line or a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Patch {
    pub(super) rect: Rect,
    pub(super) load: f32,
}

/// The fraction of the closed span `min..=max` that lies below `position`.
#[inline]
pub(super) fn fraction_below((min, max): (f32, f32), position: f32) -> f32 {
    if position > max {
        1.0
    } else if position > min {
        (position - min) / (max - min)
    } else {
        0.0
    }
}

impl Patch {
    /// The parts below a split and on or above it.
    #[inline]
    pub(super) fn cut(self, axis: Axis, position: f32) -> [Option<Self>; 2] {
        let (min, max) = self.rect.span(axis);
        if max < position {
            return [Some(self), None];
        }
        if min >= position {
            return [None, Some(self)];
        }
        let below = self.load * fraction_below((min, max), position);
        [
            Some(Self { rect: self.rect.with_span(axis, min, position.next_down()), load: below }),
            Some(Self { rect: self.rect.with_span(axis, position, max), load: self.load - below }),
        ]
    }

    /// The load that lies in `rect`, lower edges included.
    pub(super) fn load_in(self, rect: Rect) -> f32 {
        let fraction = |axis| {
            let (own, (min, max)) = (self.rect.span(axis), rect.span(axis));
            (fraction_below(own, max) - fraction_below(own, min)).max(0.0)
        };
        self.load * fraction(Axis::X) * fraction(Axis::Y)
    }

    fn descend(self, map: &Map, at: usize, cuts_left: u32, take: &mut impl FnMut(usize, Self)) {
        let node = &map.nodes()[at];
        let patch = Self { rect: self.rect.clipped(node.rect.closed()), ..self };
        let Kind::Branch(branch) = node.kind else { return take(at, patch) };
        let [lower, upper] = map.children(at);
        match patch.cut(branch.axis, branch.position) {
            [Some(below), Some(above)] if cuts_left > 0 => {
                below.descend(map, lower, cuts_left - 1, take);
                above.descend(map, upper, cuts_left - 1, take);
            }
            [Some(below), Some(above)] if below.load < above.load => {
                patch.descend(map, upper, 0, take);
            }
            [Some(_), _] => patch.descend(map, lower, cuts_left, take),
            [None, _] => patch.descend(map, upper, cuts_left, take),
        }
    }
}

/// After this many cuts a part goes whole to its heavier side, so that a report whose patches
/// each span thousands of cells still costs bounded memory.
const MAX_CUTS: u32 = 3;

/// Hands `take` each part of a cell's patches, with the node of the cell that should run it.
///
/// Most stay with the cell itself, whose node is `own`. Those more than `margin` outside it hold
/// entities that wait for a handoff, or were scanned under an older map.
pub(super) fn locate(
    patches: &[Patch],
    map: &Map,
    own: usize,
    margin: f32,
    mut take: impl FnMut(usize, Patch),
) {
    let keep_rect = map.nodes()[own].keep_rect(margin).clipped(map.bounds());
    for &patch in patches {
        let Rect { min_x, min_y, max_x, max_y } = patch.rect;
        if keep_rect.holds(min_x, min_y) & keep_rect.holds(max_x, max_y) {
            take(own, patch);
            continue;
        }
        let mut inside = Some(Patch { rect: patch.rect.clipped(map.bounds().closed()), ..patch });
        for axis in [Axis::X, Axis::Y] {
            for side in Side::BOTH {
                let parts = inside.map_or([None; 2], |it| it.cut(axis, keep_rect.edge(axis, side)));
                inside = parts[side.other() as usize];
                if let Some(outside) = parts[side as usize] {
                    outside.descend(map, 0, MAX_CUTS, &mut take);
                }
            }
        }
        if let Some(inside) = inside {
            take(own, inside);
        }
    }
}
