//! Finds a chunk's slot in the state columns.
//!
//! Slots come in pages of 8 × 8 neighbouring chunks. One hash lookup then serves a run of chunks,
//! and one word says which chunks of a page are loaded.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::grid::{self, Chunk, ChunkBox};
use crate::base::check;
use crate::base::error::Result;

const SHIFT: u32 = 3;
const SIDE: i32 = 1 << SHIFT;
pub(super) const PAGE_CHUNKS: usize = 64;

/// A chunk's index in the state columns.
pub(super) type Slot = usize;

#[derive(Debug)]
pub(super) struct Pages {
    by_origin: FxHashMap<Chunk, u32>,
    origins: Vec<Chunk>,
    /// Each page's reasons to exist. It is freed when the last one goes.
    uses: Vec<u32>,
    loaded: Vec<u64>,
    free: Vec<u32>,
    max_pages: usize,
}

/// The first chunk of a chunk's page.
#[inline]
fn origin(chunk: Chunk) -> Chunk {
    Chunk::new(chunk.x & -SIDE, chunk.y & -SIDE)
}

#[inline]
fn slot_in(page: u32, chunk: Chunk) -> Slot {
    page as usize * PAGE_CHUNKS + ((chunk.y & (SIDE - 1)) * SIDE + (chunk.x & (SIDE - 1))) as usize
}

/// The chunk that a bit of a page's word stands for.
#[inline]
pub(super) fn chunk_in(origin: Chunk, bit: u32) -> Chunk {
    Chunk::new(origin.x + bit as i32 % SIDE, origin.y + bit as i32 / SIDE)
}

/// The pages that a box touches, numbered like chunks.
fn pages_under(area: ChunkBox) -> ChunkBox {
    if grid::chunk_count(area) == 0 {
        return ChunkBox::default();
    }
    ChunkBox {
        min_x: area.min_x >> SHIFT,
        min_y: area.min_y >> SHIFT,
        max_x: (area.max_x + SIDE - 1) >> SHIFT,
        max_y: (area.max_y + SIDE - 1) >> SHIFT,
    }
}

fn origins_under(area: ChunkBox) -> impl Iterator<Item = Chunk> {
    let ChunkBox { min_x, min_y, max_x, max_y } = pages_under(area);
    (min_y..max_y).flat_map(move |y| (min_x..max_x).map(move |x| Chunk::new(x * SIDE, y * SIDE)))
}

/// The bits of a page's word that lie in a box that touches the page.
fn bits_within(origin: Chunk, area: ChunkBox) -> u64 {
    let run = |from: i32, to: i32, width: i32| {
        let (from, to) = (from.max(0), to.min(SIDE));
        u64::MAX >> (64 - (to - from) * width) << (from * width)
    };
    let columns = run(area.min_x - origin.x, area.max_x - origin.x, 1) * 0x0101_0101_0101_0101;
    columns & run(area.min_y - origin.y, area.max_y - origin.y, SIDE)
}

/// Splits a span of columns where it crosses from one page to the next.
#[inline]
pub(super) fn runs(span: Range<i32>) -> impl Iterator<Item = (i32, usize)> {
    let mut x = span.start;
    std::iter::from_fn(move || {
        let start = x;
        x = span.end.min((x & -SIDE) + SIDE);
        (start < x).then(|| (start, (x - start) as usize))
    })
}

impl Pages {
    pub(super) fn new(max_chunks: usize) -> Self {
        Self {
            by_origin: FxHashMap::default(),
            origins: Vec::new(),
            uses: Vec::new(),
            loaded: Vec::new(),
            free: Vec::new(),
            max_pages: max_chunks.div_ceil(PAGE_CHUNKS),
        }
    }

    /// The length that the state columns need.
    pub(super) fn slot_count(&self) -> usize {
        self.origins.len() * PAGE_CHUNKS
    }

    pub(super) fn tracked_chunks(&self) -> usize {
        self.by_origin.len() * PAGE_CHUNKS
    }

    #[inline]
    pub(super) fn find(&self, chunk: Chunk) -> Option<Slot> {
        self.by_origin.get(&origin(chunk)).map(|&page| slot_in(page, chunk))
    }

    pub(super) fn chunk(&self, slot: Slot) -> Chunk {
        chunk_in(self.origins[slot / PAGE_CHUNKS], (slot % PAGE_CHUNKS) as u32)
    }

    /// Refuses a box that would not fit even alone, so that no walk over one takes long.
    pub(super) fn check_size(&self, area: ChunkBox) -> Result<usize> {
        let pages = grid::chunk_count(pages_under(area));
        self.check_page_count(pages.try_into().unwrap_or(usize::MAX))
    }

    /// Refuses a box whose pages would not fit beside those in use.
    pub(super) fn check_room(&self, area: ChunkBox) -> Result<()> {
        if self.by_origin.len() + self.check_size(area)? > self.max_pages {
            let new = origins_under(area).filter(|origin| !self.by_origin.contains_key(origin));
            self.check_page_count(self.by_origin.len() + new.count())?;
        }
        Ok(())
    }

    fn check_page_count(&self, pages: usize) -> Result<usize> {
        let chunks = pages.saturating_mul(PAGE_CHUNKS);
        check::count("tracked chunks", chunks, self.max_pages * PAGE_CHUNKS)?;
        Ok(pages)
    }

    /// Opens a page for a chunk that has none. The caller has checked the room, and will `retain` it.
    pub(super) fn open(&mut self, chunk: Chunk) -> Slot {
        let page = self.free.pop().unwrap_or_else(|| self.grow());
        self.origins[page as usize] = origin(chunk);
        self.by_origin.insert(origin(chunk), page);
        slot_in(page, chunk)
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.origins.push(Chunk::default());
        self.uses.push(0);
        self.loaded.push(0);
        let pages = self.origins.len();
        self.free.reserve(pages);
        // A map that is under half full clears its tombstones in place, without allocating.
        self.by_origin.reserve(2 * pages - self.by_origin.len());
        pages as u32 - 1
    }

    #[inline]
    pub(super) fn retain(&mut self, slot: Slot) {
        self.uses[slot / PAGE_CHUNKS] += 1;
    }

    #[inline]
    pub(super) fn release(&mut self, slot: Slot) {
        let page = slot / PAGE_CHUNKS;
        self.uses[page] -= 1;
        if self.uses[page] == 0 {
            self.by_origin.remove(&self.origins[page]);
            self.free.push(page as u32);
        }
    }

    pub(super) fn set_loaded(&mut self, slot: Slot, loaded: bool) {
        let (word, bit) = (&mut self.loaded[slot / PAGE_CHUNKS], slot % PAGE_CHUNKS);
        *word = *word & !(1 << bit) | u64::from(loaded) << bit;
    }

    /// For each page under a box, its origin and the bits of the box's chunks that are not loaded.
    pub(super) fn missing(&self, area: ChunkBox) -> impl Iterator<Item = (Chunk, u64)> {
        origins_under(area).map(move |origin| {
            let loaded = self.by_origin.get(&origin).map_or(0, |&page| self.loaded[page as usize]);
            (origin, bits_within(origin, area) & !loaded)
        })
    }
}
