//! How much of the ground around a cell is loaded: the chunk half of its report.

use arrayvec::ArrayVec;

use super::grid::{self, ChunkBox, ChunkGrid};
use super::pages::{self, PAGE_CHUNKS, Pages};
use crate::base::check;
use crate::base::error::Result;
use crate::base::geometry::Rect;

/// What [`Streamer::coverage`](super::Streamer::coverage) found. A cell *needs* its logical
/// rectangle and a margin around it, clipped to the space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coverage {
    loaded: Rect,
    unloaded_area: f64,
}

impl Coverage {
    /// A rectangle within the space that is loaded throughout.
    ///
    /// Once all that the cell needs is loaded, it contains that and reaches out to the nearest
    /// missing chunk on each side, or to the last chunk of the interest rectangle. Until then it
    /// lies within what the cell needs, and so allows it no growth.
    pub const fn loaded(self) -> Rect {
        self.loaded
    }

    /// The area that the cell needs and that is not loaded, in square world units.
    pub const fn unloaded_area(self) -> f64 {
        self.unloaded_area
    }

    pub(super) fn scan(
        pages: &Pages,
        grid: ChunkGrid,
        logical: Rect,
        margin: f32,
        interest: Rect,
        space: Rect,
    ) -> Result<Self> {
        let space = space.checked()?;
        let logical = logical.checked()?.clipped(space);
        let needed = logical.grown(check::distance("the margin", margin)?).clipped(space);
        let needed_chunks = grid.covering(needed);
        // Loaded chunks beyond the interest rectangle are left out. If they widened the result, a
        // corner that nobody has asked for could keep its other axis from ever growing.
        let window = grid::hull(needed_chunks, grid.covering(interest.checked()?.clipped(space)));
        pages.check_size(window)?;

        let is_loaded = |area: &ChunkBox| pages.missing(*area).all(|(_, bits)| bits == 0);
        if is_loaded(&needed_chunks) {
            let loaded = grid.box_rect(grow(pages, needed_chunks, window)).clipped(space);
            return Ok(Self { loaded, unloaded_area: 0.0 });
        }
        let own_chunks = grid.covering(logical);
        let centre = grid::square(grid::centre(own_chunks), 0);
        let loaded = match [own_chunks, centre].into_iter().find(is_loaded) {
            Some(core) => grid.box_rect(grow(pages, core, needed_chunks)).clipped(needed),
            None => {
                let x = logical.min_x.midpoint(logical.max_x);
                let y = logical.min_y.midpoint(logical.max_y);
                Rect::new(x, y, x, y)
            }
        };
        Ok(Self { loaded, unloaded_area: unloaded_area(pages, grid, needed) })
    }
}

/// Grows a loaded box as far as the missing chunks and the window allow.
fn grow(pages: &Pages, core: ChunkBox, window: ChunkBox) -> ChunkBox {
    const BATCH: usize = 8 * PAGE_CHUNKS;
    let (mut xs, mut ys) = (ArrayVec::<i32, BATCH>::new(), ArrayVec::<i32, BATCH>::new());
    let mut limits = window;
    for (origin, mut bits) in pages.missing(window) {
        if xs.remaining_capacity() < PAGE_CHUNKS {
            limits = worldcell_kernels::chunk_limits(&xs, &ys, core, limits);
            xs.clear();
            ys.clear();
        }
        while bits != 0 {
            let chunk = pages::chunk_in(origin, bits.trailing_zeros());
            xs.push(chunk.x);
            ys.push(chunk.y);
            bits &= bits - 1;
        }
    }
    worldcell_kernels::chunk_limits(&xs, &ys, core, limits)
}

fn unloaded_area(pages: &Pages, grid: ChunkGrid, rect: Rect) -> f64 {
    // Only the first and last columns and rows are cut by the rectangle, so it falls into nine
    // zones, in each of which every chunk counts the same.
    let strips = |min: f32, max: f32, first: i32, end: i32| {
        let second = end.min(first + 1);
        let last = second.max(end - 1);
        [(first, second), (second, last), (last, end)].map(|(from, to)| {
            let width = grid.edge(from + 1).min(max.into()) - grid.edge(from).max(min.into());
            (from, to, width.max(0.0))
        })
    };
    let chunks = grid.covering(rect);
    let mut area = 0.0;
    for (min_y, max_y, height) in strips(rect.min_y, rect.max_y, chunks.min_y, chunks.max_y) {
        for (min_x, max_x, width) in strips(rect.min_x, rect.max_x, chunks.min_x, chunks.max_x) {
            let zone = pages.missing(ChunkBox { min_x, min_y, max_x, max_y });
            let missing: u32 = zone.map(|(_, bits)| bits.count_ones()).sum();
            area += f64::from(missing) * width * height;
        }
    }
    area
}
