//! What partitioning asks of rectangles.

use crate::geometry::{Axis, Rect};

const FAR: f32 = f32::INFINITY;

impl Rect {
    pub(super) const EVERYWHERE: Self = Self::new(-FAR, -FAR, FAR, FAR);
    /// Inside out, so that it holds nothing and adds nothing to a union.
    pub(super) const NOWHERE: Self = Self::new(FAR, FAR, -FAR, -FAR);

    pub(super) fn has_area(self) -> bool {
        self.min_x < self.max_x && self.min_y < self.max_y
    }

    /// Lower edges are inside and upper edges outside, as with splits.
    #[inline]
    pub(super) fn holds(self, x: f32, y: f32) -> bool {
        (self.min_x <= x) & (x < self.max_x) & (self.min_y <= y) & (y < self.max_y)
    }

    pub(super) fn is_within(self, distance: f32, other: Self) -> bool {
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
