//! The shapes that anchors and regions claim, and the difference between two of them.

use std::ops::Range;

use super::grid::{self, Chunk, ChunkBox};

/// One of the eight directions, each part −1, 0 or 1; or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Heading {
    x: i8,
    y: i8,
}

impl Heading {
    pub(super) const NONE: Self = Self { x: 0, y: 0 };

    /// The direction nearest to that of a step.
    #[inline]
    pub(super) fn of(dx: f32, dy: f32) -> Self {
        const TAN_22_5_DEGREES: f32 = std::f32::consts::SQRT_2 - 1.0;
        let part = |along: f32, across: f32| {
            let least = across.abs() * TAN_22_5_DEGREES;
            i8::from(along > least) - i8::from(along < -least)
        };
        Self { x: part(dx, dy), y: part(dy, dx) }
    }
}

/// A box, and its copies shifted 1 to `steps` chunks along a heading. Each row of it is one span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Footprint {
    area: ChunkBox,
    heading: Heading,
    steps: i32,
}

impl From<ChunkBox> for Footprint {
    fn from(area: ChunkBox) -> Self {
        Self { area, ..Self::default() }
    }
}

impl Footprint {
    pub(super) fn extended(area: ChunkBox, heading: Heading, steps: i32) -> Self {
        Self { area, heading, steps }
    }

    pub(super) fn bounds(self) -> ChunkBox {
        let dx = i32::from(self.heading.x) * self.steps;
        let dy = i32::from(self.heading.y) * self.steps;
        let ChunkBox { min_x, min_y, max_x, max_y } = self.area;
        let last =
            ChunkBox { min_x: min_x + dx, min_y: min_y + dy, max_x: max_x + dx, max_y: max_y + dy };
        grid::hull(self.area, last)
    }

    /// The columns that it covers in one row.
    #[inline]
    fn span(self, y: i32) -> Range<i32> {
        let ChunkBox { min_x, min_y, max_x, max_y } = self.area;
        // The first and last shifts that bring the box over this row.
        let (first, last) = match self.heading.y {
            0 if (min_y..max_y).contains(&y) => (0, self.steps),
            0 => return 0..0,
            1 => (y.saturating_sub(max_y - 1), y.saturating_sub(min_y)),
            _ => (min_y.saturating_sub(y), (max_y - 1).saturating_sub(y)),
        };
        let (first, last) = (first.max(0), last.min(self.steps));
        if first > last {
            return 0..0;
        }
        let (a, b) = (first * i32::from(self.heading.x), last * i32::from(self.heading.x));
        min_x + a.min(b)..max_x + a.max(b)
    }

    #[inline]
    pub(super) fn contains(self, chunk: Chunk) -> bool {
        self.span(chunk.y).contains(&chunk.x)
    }

    /// Visits each row and span of columns that is in `self` but not in `other`.
    #[inline]
    pub(super) fn each_span_outside(self, other: Self, mut visit: impl FnMut(i32, Range<i32>)) {
        if self == other {
            return;
        }
        let bounds = self.bounds();
        for y in bounds.min_y..bounds.max_y {
            let (ours, theirs) = (self.span(y), other.span(y));
            let before = ours.start..ours.end.min(theirs.start);
            let after = ours.start.max(theirs.end)..ours.end;
            for span in [before, after] {
                if !span.is_empty() {
                    visit(y, span);
                }
            }
        }
    }
}
