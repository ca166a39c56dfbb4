//! The load of a rectangle as seen along one axis.

use std::ops::Range;

use super::loads::{Piece, reserve};
use crate::base::geometry::Axis;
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
struct Span {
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
        if lower.contains(&piece.home) {
            self.margin
        } else if upper.contains(&piece.home) {
            -self.margin
        } else {
            0.0
        }
    }

    #[inline]
    fn span(&self, piece: &Piece) -> Span {
        let Patch { rect, load } = piece.patch;
        Span {
            ends: rect.span(self.axis),
            slack: self.slack(piece),
            load,
            is_point: rect.is_point(),
        }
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

/// The pieces of a walk down a tree: those of the subtree at hand, on top of those that wait.
#[derive(Debug, Default)]
pub(super) struct PieceStack {
    pub(super) pieces: Vec<Piece>,
    lower_pieces: Vec<Piece>,
    undecided: Vec<Span>,
}

impl PieceStack {
    pub(super) fn reserve(&mut self, pieces: usize) {
        reserve(&mut self.pieces, 2 * pieces);
        reserve(&mut self.lower_pieces, pieces);
        reserve(&mut self.undecided, pieces);
    }

    /// The profile of the pieces from `first` on.
    pub(super) fn profile(&mut self, first: usize, divider: Divider) -> Profile<'_> {
        Profile { pieces: &self.pieces[first..], divider, undecided: &mut self.undecided }
    }

    /// Cuts the pieces from `first` on, leaving the lower ones on top of the stack. Returns where
    /// those start, and whether a piece has crossed from its home's side to the other.
    pub(super) fn divide(
        &mut self,
        first: usize,
        divider: &Divider,
        position: f32,
    ) -> (usize, bool) {
        let ([lower_homes, upper_homes], line) = (&divider.homes, divider.line(position));
        let (mut upper_end, mut has_crossers) = (first, false);
        let stack = self.pieces.as_mut_slice();
        for index in first..stack.len() {
            let piece @ Piece { patch, home } = stack[index];
            let [lower, upper] = patch.cut(divider.axis, line + divider.slack(&piece));
            if let Some(patch) = lower {
                self.lower_pieces.push(Piece { patch, home });
                has_crossers |= upper_homes.contains(&home);
            }
            if let Some(patch) = upper {
                stack[upper_end] = Piece { patch, home };
                upper_end += 1;
                has_crossers |= lower_homes.contains(&home);
            }
        }
        self.pieces.truncate(upper_end);
        self.pieces.append(&mut self.lower_pieces);
        (upper_end, has_crossers)
    }
}

pub(super) struct Profile<'a> {
    pieces: &'a [Piece],
    divider: Divider,
    undecided: &'a mut Vec<Span>,
}

impl Profile<'_> {
    /// The load that a split at this position gives its lower side and its upper side.
    pub(super) fn loads_beside(&self, position: f32) -> [f64; 2] {
        let line = self.divider.line(position);
        self.pieces.iter().fold([0.0; 2], |[below, above], piece| {
            let Span { ends, slack, load, .. } = self.divider.span(piece);
            let part = load * fraction_below(ends, line + slack);
            [below + f64::from(part), above + f64::from(load - part)]
        })
    }

    /// Bisects for `target`, until the two stops differ by less than `precision` in load or have
    /// no position between them. Each step drops the pieces that the one before it settled, so the
    /// whole search reads each piece only a few times.
    pub(super) fn crossing(&mut self, target: f64, total: f64, precision: f64) -> Crossing {
        let Self { pieces, divider, undecided } = self;
        undecided.clear();
        undecided.extend(pieces.iter().map(|piece| divider.span(piece)));
        let mut short = Stop { position: divider.ends.0, load_below: 0.0 };
        let mut past = Stop { position: divider.ends.1, load_below: total };
        let mut settled_below = 0.0;
        // Near 0 floats are so dense that the interval could be halved hundreds of times.
        for _ in 0..64 {
            let position = short.position.midpoint(past.position);
            let is_between = short.position < position && position < past.position;
            if !is_between || past.load_below - short.load_below <= precision {
                break;
            }
            let (mut len, mut load_below) = (0, settled_below);
            let spans = undecided.as_mut_slice();
            for index in 0..spans.len() {
                let span @ Span { ends, slack, load, .. } = spans[index];
                let is_below = ends.1 < short.position + slack;
                load_below += f64::from(load * fraction_below(ends, position + slack));
                settled_below += f64::from(if is_below { load } else { 0.0 });
                spans[len] = span;
                len += usize::from(!is_below & (ends.0 < past.position + slack));
            }
            undecided.truncate(len);
            *if load_below <= target { &mut short } else { &mut past } =
                Stop { position, load_below };
        }
        let between = divider.line(short.position)..divider.line(past.position);
        let points = undecided.iter().filter(|span| {
            span.is_point
                && (between.start + span.slack..between.end + span.slack).contains(&span.ends.0)
        });
        let heaviest_point = points.map(|span| span.load).fold(0.0, f32::max).into();
        Crossing { short, past, heaviest_point }
    }

    /// The best of the positions that divide the pieces as `position` does: `stay` if it is one,
    /// or else the middle of the gap, which is the furthest from any entity. It follows a search.
    pub(super) fn settle(&self, position: f32, stay: f32) -> f32 {
        let (line, (start, end)) = (self.divider.line(position), self.divider.ends);
        let (stay_line, mut can_stay) = (self.divider.line(stay), true);
        let (mut below, mut above) = (start, end);
        // Usually the position cuts a piece, and the search has left such pieces at hand.
        let all = self.pieces.iter().map(|piece| self.divider.span(piece));
        for Span { ends: (min, max), slack, .. } in self.undecided.iter().copied().chain(all) {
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
