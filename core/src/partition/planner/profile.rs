//! The load of a rectangle as seen along one axis.

use super::survey::Piece;
use crate::geometry::Axis;
use crate::partition::patch::fraction_below;

/// A position for a split, and the load below it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stop {
    pub(super) position: f32,
    pub(super) load_below: f64,
}

/// The two stops between which the load below a split passes a target. Their loads differ little,
/// unless some load lies on one line there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    pub(super) short: Stop,
    pub(super) past: Stop,
    /// The heaviest single point between the two.
    pub(super) heaviest_point: f64,
}

/// A piece that the search has not yet placed on one side.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    ends: (f32, f32),
    load: f32,
    is_point: bool,
}

pub(super) struct Profile<'a> {
    pub(super) pieces: &'a [Piece],
    pub(super) axis: Axis,
    /// The edges of the rectangle on that axis.
    pub(super) ends: (f32, f32),
    pub(super) undecided: &'a mut Vec<Span>,
}

impl Profile<'_> {
    /// The load below a position, and the load on or above it.
    pub(super) fn loads_beside(&self, position: f32) -> [f64; 2] {
        self.pieces.iter().fold([0.0; 2], |[below, above], Piece { patch, .. }| {
            let part = patch.load * fraction_below(patch.rect.span(self.axis), position);
            [below + f64::from(part), above + f64::from(patch.load - part)]
        })
    }

    /// Bisects for `target`, until the two stops differ by less than `precision` in load or have
    /// no position between them. Each step drops the pieces that it settles, so the whole search
    /// reads each piece about twice.
    pub(super) fn crossing(&mut self, target: f64, total: f64, precision: f64) -> Crossing {
        self.undecided.clear();
        self.undecided.extend(self.pieces.iter().map(|Piece { patch, .. }| Span {
            ends: patch.rect.span(self.axis),
            load: patch.load,
            is_point: patch.rect.is_point(),
        }));
        let mut short = Stop { position: self.ends.0, load_below: 0.0 };
        let mut past = Stop { position: self.ends.1, load_below: total };
        let mut settled_below = 0.0;
        // Near 0 floats are so dense that the interval could be halved hundreds of times.
        for _ in 0..64 {
            let position = short.position.midpoint(past.position);
            let is_between = short.position < position && position < past.position;
            if !is_between || past.load_below - short.load_below <= precision {
                break;
            }
            let parts = self.undecided.iter().map(|it| it.load * fraction_below(it.ends, position));
            let stop =
                Stop { position, load_below: settled_below + parts.map(f64::from).sum::<f64>() };
            if stop.load_below <= target {
                short = stop;
                self.undecided.retain(|span| {
                    let is_below = span.ends.1 < position;
                    settled_below += if is_below { f64::from(span.load) } else { 0.0 };
                    !is_below
                });
            } else {
                past = stop;
                self.undecided.retain(|span| span.ends.0 < position);
            }
        }
        let points = self.undecided.iter().filter(|span| span.is_point);
        Crossing {
            short,
            past,
            heaviest_point: points.map(|it| it.load).fold(0.0, f32::max).into(),
        }
    }

    /// The best of the positions that divide the pieces as `position` does: `stay` if it is one,
    /// or else the middle of the gap, which is the furthest from any entity.
    pub(super) fn settle(&self, position: f32, stay: f32) -> f32 {
        let (mut below, mut above) = (f32::NEG_INFINITY, f32::INFINITY);
        for piece in self.pieces {
            let (min, max) = piece.patch.rect.span(self.axis);
            if max < position {
                below = below.max(max);
            } else if min >= position {
                above = above.min(min);
            } else {
                return position;
            }
        }
        if below < stay && stay <= above {
            return stay;
        }
        below.max(self.ends.0).midpoint(above.min(self.ends.1)).max(below.next_up())
    }
}
