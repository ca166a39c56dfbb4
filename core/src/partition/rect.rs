//! The sides of a split, and the rectangle arithmetic that partitioning needs.

use crate::base::geometry::{Axis, Rect};

const FAR: f32 = f32::INFINITY;

/// One side of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Toward smaller coordinates.
    Lower,
    /// Toward larger coordinates.
    Upper,
}

impl Side {
    pub(super) const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    /// The opposite side.
    pub const fn other(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }

    /// `"lower"` or `"upper"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Upper => "upper",
        }
    }

    /// The side that gains when a split moves.
    pub(super) fn growing(from: f32, to: f32) -> Option<Self> {
        (to != from).then_some(if to > from { Self::Lower } else { Self::Upper })
    }
}

impl Rect {
    pub(crate) const EVERYWHERE: Self = Self::new(-FAR, -FAR, FAR, FAR);
    /// Inside out, so that it holds nothing and adds nothing to a hull.
    pub(crate) const NOWHERE: Self = Self::new(FAR, FAR, -FAR, -FAR);

    pub(crate) fn from_edges([min_x, min_y, max_x, max_y]: [f32; 4]) -> Self {
        Self::new(min_x, min_y, max_x, max_y)
    }

    pub(crate) fn edges(self) -> [f32; 4] {
        [self.min_x, self.min_y, self.max_x, self.max_y]
    }

    pub(super) fn edge(self, axis: Axis, side: Side) -> f32 {
        let (min, max) = self.span(axis);
        if side == Side::Lower { min } else { max }
    }

    pub(super) fn with_edge(self, axis: Axis, side: Side, position: f32) -> Self {
        self.cut(axis, position)[side.other() as usize]
    }

    pub(super) fn is_point(self) -> bool {
        self.min_x == self.max_x && self.min_y == self.max_y
    }

    /// The rectangle as a closed set: without its upper edges, which belong to its neighbours.
    pub(super) fn closed(self) -> Self {
        Self { max_x: self.max_x.next_down(), max_y: self.max_y.next_down(), ..self }
    }

    pub(super) fn covers(self, other: Self) -> bool {
        self.hull(other) == self
    }

    /// Where an entity is within `distance` of both sides of a split, and so has one more ghost.
    pub(super) fn ghost_band(self, axis: Axis, position: f32, distance: f32) -> Self {
        self.with_span(axis, position, position).grown(distance)
    }

    /// The smallest rectangle round both.
    pub(crate) fn hull(self, other: Self) -> Self {
        Self::new(
            self.min_x.min(other.min_x),
            self.min_y.min(other.min_y),
            self.max_x.max(other.max_x),
            self.max_y.max(other.max_y),
        )
    }

    /// Each edge moved a fraction of the way to `goal`'s.
    pub(super) fn toward(self, goal: Self, fraction: f32) -> Self {
        let (from, to) = (self.edges(), goal.edges());
        Self::from_edges(std::array::from_fn(|i| from[i] + (to[i] - from[i]) * fraction))
    }

    pub(crate) fn has_area(self) -> bool {
        self.min_x < self.max_x && self.min_y < self.max_y
    }

    /// Lower edges are inside and upper edges outside, as with splits.
    #[inline]
    pub(crate) fn holds(self, x: f32, y: f32) -> bool {
        (self.min_x <= x) & (x < self.max_x) & (self.min_y <= y) & (y < self.max_y)
    }

    pub(crate) fn is_within(self, distance: f32, other: Self) -> bool {
        let gap_x = (self.min_x - other.max_x).max(other.min_x - self.max_x).max(0.0);
        let gap_y = (self.min_y - other.max_y).max(other.min_y - self.max_y).max(0.0);
        gap_x * gap_x + gap_y * gap_y <= distance * distance.abs()
    }

    #[inline]
    pub(super) fn with_span(self, axis: Axis, min: f32, max: f32) -> Self {
        match axis {
            Axis::X => Self { min_x: min, max_x: max, ..self },
            Axis::Y => Self { min_y: min, max_y: max, ..self },
        }
    }

    /// The lower and the upper part.
    pub(super) fn cut(self, axis: Axis, position: f32) -> [Self; 2] {
        let (min, max) = self.span(axis);
        [self.with_span(axis, min, position), self.with_span(axis, position, max)]
    }

    /// Sends each edge that reaches `bounds` to infinity.
    pub(super) fn opened_at(self, bounds: Self) -> Self {
        let lower = |edge: f32, bound: f32| if edge <= bound { -FAR } else { edge };
        let upper = |edge: f32, bound: f32| if edge >= bound { FAR } else { edge };
        Self::new(
            lower(self.min_x, bounds.min_x),
            lower(self.min_y, bounds.min_y),
            upper(self.max_x, bounds.max_x),
            upper(self.max_y, bounds.max_y),
        )
    }
}
