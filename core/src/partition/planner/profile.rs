//! The load of a rectangle as seen along one axis.

use std::ops::Range;

use super::survey::Piece;
use crate::geometry::Axis;
use crate::partition::patch::{Patch, fraction_below};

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
    slack: f32,
    load: f32,
    is_point: bool,
}

/// How one split divides pieces.
///
/// An entity changes owner only once it is the offload margin past a split. So for a piece at home
/// on one side, the split acts as if it lay that much further away. In a dense crowd that strip is
/// a real part of a cell's load.
#[derive(Clone)]
pub(super) struct Divider {
    pub(super) axis: Axis,
    /// The edges of the split's rectangle on that axis.
    pub(super) ends: (f32, f32),
    /// The nodes of the lower and of the upper side.
    pub(super) homes: [Range<u32>; 2],
    pub(super) margin: f32,
}

impl Divider {
    /// What to add to a split's position for this piece.
    #[inline]
    pub(super) fn slack(&self, piece: &Piece) -> f32 {
        let [lower, upper] = &self.homes;
        let side = i8::from(lower.contains(&piece.home)) - i8::from(upper.contains(&piece.home));
        f32::from(side) * self.margin
    }

    /// The position, or infinity if it leaves one side without area, which then keeps nothing.
    pub(super) fn line(&self, position: f32) -> f32 {
        if position <= self.ends.0 {
            f32::NEG_INFINITY
        } else if position >= self.ends.1 {
            f32::INFINITY
        } else {
            position
        }
    }
}

pub(super) struct Profile<'a> {
    pub(super) pieces: &'a [Piece],
    pub(super) divider: Divider,
    pub(super) undecided: &'a mut Vec<Span>,
}

impl Profile<'_> {
    /// The load that a split at this position gives its lower side and its upper side.
    pub(super) fn loads_beside(&self, position: f32) -> [f64; 2] {
        let line = self.divider.line(position);
        self.pieces.iter().fold([0.0; 2], |[below, above], piece| {
            let Span { ends, slack, load, .. } = self.span(piece);
            let part = load * fraction_below(ends, line + slack);
            [below + f64::from(part), above + f64::from(load - part)]
        })
    }

    #[inline]
    fn span(&self, piece: &Piece) -> Span {
        let Patch { rect, load } = piece.patch;
        let slack = self.divider.slack(piece);
        Span { ends: rect.span(self.divider.axis), slack, load, is_point: rect.is_point() }
    }

    /// Bisects for `target`, until the two stops differ by less than `precision` in load or have
    /// no position between them. Each step drops the pieces that it settles, so the whole search
    /// reads each piece about twice.
    pub(super) fn crossing(&mut self, target: f64, total: f64, precision: f64) -> Crossing {
        let mut undecided = std::mem::take(self.undecided);
        undecided.clear();
        undecided.extend(self.pieces.iter().map(|piece| self.span(piece)));
        *self.undecided = undecided;
        let mut short = Stop { position: self.divider.ends.0, load_below: 0.0 };
        let mut past = Stop { position: self.divider.ends.1, load_below: total };
        let mut settled_below = 0.0;
        // Near 0 floats are so dense that the interval could be halved hundreds of times.
        for _ in 0..64 {
            let position = short.position.midpoint(past.position);
            let is_between = short.position < position && position < past.position;
            if !is_between || past.load_below - short.load_below <= precision {
                break;
            }
            let parts = self
                .undecided
                .iter()
                .map(|it| it.load * fraction_below(it.ends, position + it.slack));
            let stop =
                Stop { position, load_below: settled_below + parts.map(f64::from).sum::<f64>() };
            if stop.load_below <= target {
                short = stop;
                self.undecided.retain(|span| {
                    let is_below = span.ends.1 < position + span.slack;
                    settled_below += if is_below { f64::from(span.load) } else { 0.0 };
                    !is_below
                });
            } else {
                past = stop;
                self.undecided.retain(|span| span.ends.0 < position + span.slack);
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
        let (line, (start, end)) = (self.divider.line(position), self.divider.ends);
        let (stay_line, mut can_stay) = (self.divider.line(stay), true);
        let (mut below, mut above) = (start, end);
        for piece in self.pieces {
            let Span { ends: (min, max), slack, .. } = self.span(piece);
            if max < line + slack {
                below = below.max(max - slack);
                can_stay &= max < stay_line + slack;
            } else if min >= line + slack {
                above = above.min(min - slack);
                can_stay &= min >= stay_line + slack;
            } else {
                return position;
            }
        }
        let middle = below.midpoint(above);
        match (can_stay, below < middle && middle < above) {
            (true, _) => stay,
            (false, true) => middle,
            (false, false) => position,
        }
    }
}
