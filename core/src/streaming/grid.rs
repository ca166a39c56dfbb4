//! Chunk coordinates, and the conversions to and from positions.

pub(super) use worldcell_kernels::ChunkBox;

use crate::base::geometry::Rect;

/// A chunk's column and row: `floor(position / chunk size)` on each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Chunk {
    /// The column.
    pub x: i32,
    /// The row.
    pub y: i32,
}

impl Chunk {
    /// The chunk at a column and a row.
    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }
}

/// The conversions for one chunk size. Checked coordinates give columns and rows within ±1.1e9, so
/// adding a radius to one cannot overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct ChunkGrid {
    size: f64,
}

impl ChunkGrid {
    pub(super) fn new(chunk_size: f32) -> Self {
        Self { size: chunk_size.into() }
    }

    /// `f64::floor` is a library call on plain x86-64, and this runs for every moving anchor.
    #[inline]
    fn floor(self, position: f32) -> i32 {
        let quotient = f64::from(position) / self.size;
        let truncated = quotient as i32;
        truncated - i32::from(quotient < f64::from(truncated))
    }

    #[inline]
    pub(super) fn chunk_at(self, x: f32, y: f32) -> Chunk {
        Chunk::new(self.floor(x), self.floor(y))
    }

    /// The smallest box that covers `rect`, whose upper edges count as outside it.
    pub(super) fn covering(self, rect: Rect) -> ChunkBox {
        ChunkBox {
            min_x: self.floor(rect.min_x),
            min_y: self.floor(rect.min_y),
            max_x: -self.floor(-rect.max_x),
            max_y: -self.floor(-rect.max_y),
        }
    }

    /// Where a column or row starts.
    pub(super) fn edge(self, index: impl Into<f64>) -> f64 {
        index.into() * self.size
    }

    /// The first `f32` position in a column or row.
    fn first_position(self, index: impl Into<f64>) -> f32 {
        let edge = self.edge(index);
        let nearest = edge as f32;
        if f64::from(nearest) < edge { nearest.next_up() } else { nearest }
    }

    pub(super) fn box_rect(self, area: ChunkBox) -> Rect {
        let at = |index: i32| self.first_position(index);
        Rect::new(at(area.min_x), at(area.min_y), at(area.max_x), at(area.max_y))
    }

    pub(super) fn chunk_rect(self, chunk: Chunk) -> Rect {
        let (x, y) = (f64::from(chunk.x), f64::from(chunk.y));
        let at = |index: f64| self.first_position(index);
        Rect::new(at(x), at(y), at(x + 1.0), at(y + 1.0))
    }
}

pub(super) fn square(centre: Chunk, radius: i32) -> ChunkBox {
    ChunkBox {
        min_x: centre.x - radius,
        min_y: centre.y - radius,
        max_x: centre.x + radius + 1,
        max_y: centre.y + radius + 1,
    }
}

/// The smallest box around both.
pub(super) fn hull(a: ChunkBox, b: ChunkBox) -> ChunkBox {
    ChunkBox {
        min_x: a.min_x.min(b.min_x),
        min_y: a.min_y.min(b.min_y),
        max_x: a.max_x.max(b.max_x),
        max_y: a.max_y.max(b.max_y),
    }
}

pub(super) fn overlap(a: ChunkBox, b: ChunkBox) -> bool {
    a.min_x.max(b.min_x) < a.max_x.min(b.max_x) && a.min_y.max(b.min_y) < a.max_y.min(b.max_y)
}

pub(super) fn centre(area: ChunkBox) -> Chunk {
    Chunk::new(area.min_x.midpoint(area.max_x - 1), area.min_y.midpoint(area.max_y - 1))
}

pub(super) fn chunk_count(area: ChunkBox) -> u64 {
    let side = |min: i32, max: i32| (i64::from(max) - i64::from(min)).max(0) as u64;
    side(area.min_x, area.max_x) * side(area.min_y, area.max_y)
}
