//! A thread's scratch space: all that one witness's turn works out, lane by lane.
//!
//! The sheet lists blocks, eight to a page. It starts with the witness's own list, so those lanes
//! are the pairs' lanes. The blocks that the witness may newly see follow.

use arrayvec::ArrayVec;
use rustc_hash::FxHashSet;
use worldcell_kernels::{Buffer, LANES, Lens, Nearby, PAGE_LANES, Selector, SparseMask};

use super::delivery::flights::Load;
use super::delivery::leave::Leave;
use super::pairs::split;
use crate::base::limits::MAX_VIEWPOINTS;
use crate::entities::index::{Seat, Tags};

/// The sheet's blocks, and the way back from a block to its place.
#[derive(Debug, Default)]
pub(super) struct Blocks {
    pub(super) list: Buffer<u32>,
    /// By block, `first_mark` plus its place. Earlier turns' marks are lower, so none is erased.
    pub(super) marks: Vec<[i32; LANES]>,
    pub(super) first_mark: i32,
    /// No mark is as high as this.
    next_mark: i32,
}

impl Blocks {
    /// Starts a turn with room for so many pages. Gives the list, the marks and the first mark, for
    /// the caller to fill in.
    #[inline]
    pub(super) fn start(&mut self, pages: usize) -> (&mut [[u32; LANES]], &mut [i32], i32) {
        if self.next_mark > i32::MAX / 2 {
            self.marks.fill([0; LANES]);
            self.next_mark = 0;
        }
        self.first_mark = self.next_mark + 1;
        self.next_mark = self.first_mark + (pages * LANES) as i32;
        let list = self.list.refill(pages * LANES).as_chunks_mut().0;
        (list, self.marks.as_flattened_mut(), self.first_mark)
    }

    /// Marks the blocks from this place on.
    #[inline]
    pub(super) fn mark_from(&mut self, first: usize) {
        let marks = self.marks.as_flattened_mut();
        for (mark, &block) in (self.first_mark + first as i32..).zip(&self.list[first..]) {
            marks[block as usize] = mark;
        }
        self.next_mark = self.next_mark.max(self.first_mark + self.list.len() as i32);
    }

    /// Takes a block out, and moves the last into its place.
    #[inline]
    pub(super) fn swap_remove(&mut self, place: usize) {
        let (last, marks) = (self.list.len() - 1, self.marks.as_flattened_mut());
        marks[self.list[last] as usize] = self.first_mark + place as i32;
        marks[self.list[place] as usize] = 0;
        self.list[place] = self.list[last];
        self.list.set_len(last);
    }

    /// A seat's lane, if its block is listed and marked.
    #[inline]
    pub(super) fn lane(&self, seat: Seat) -> Option<usize> {
        let place = self.marks.as_flattened()[seat.block()] - self.first_mark;
        (place >= 0).then(|| place as usize * LANES + seat.lane())
    }

    /// A seat's lane, after listing its block if need be.
    #[inline(always)]
    pub(super) fn include(&mut self, seat: Seat) -> usize {
        self.include_with(seat, || ())
    }

    /// The same, calling `added` if it had to.
    #[inline(always)]
    pub(super) fn include_with(&mut self, seat: Seat, added: impl FnOnce()) -> usize {
        let mark = &mut self.marks.as_flattened_mut()[seat.block()];
        if *mark < self.first_mark {
            *mark = self.first_mark + self.list.len() as i32;
            self.next_mark = self.next_mark.max(*mark + 1);
            self.list.push(seat.block() as u32);
            added();
        }
        (*mark - self.first_mark) as usize * LANES + seat.lane()
    }

    #[inline]
    pub(super) fn seat(&self, lane: usize) -> Seat {
        Seat::new(self.list[lane / LANES], lane)
    }

    /// Fills the last page with the vacant block, and returns the number of pages.
    #[inline]
    pub(super) fn end_page(&mut self) -> usize {
        let pages = self.list.len().div_ceil(LANES);
        self.list.resize(pages * LANES, 0);
        pages
    }

    #[inline]
    pub(super) fn pages(&self) -> &[[u32; LANES]] {
        self.list.as_chunks().0
    }
}

/// One bit for each lane of the sheet.
pub(super) trait Mask {
    fn has(&self, lane: usize) -> bool;
    fn insert(&mut self, lane: usize);
    fn remove(&mut self, lane: usize);
}

impl Mask for [u64] {
    #[inline]
    fn has(&self, lane: usize) -> bool {
        let (page, bit) = split(lane);
        self.get(page).is_some_and(|mask| mask & bit != 0)
    }

    #[inline]
    fn insert(&mut self, lane: usize) {
        let (page, bit) = split(lane);
        self[page] |= bit;
    }

    #[inline]
    fn remove(&mut self, lane: usize) {
        let (page, bit) = split(lane);
        self.get_mut(page).into_iter().for_each(|mask| *mask &= !bit);
    }
}

/// What one viewpoint makes of the lanes.
#[derive(Debug, Default)]
pub(super) struct ViewpointSheet {
    /// Squared.
    pub(super) distances: Buffer<f32>,
    pub(super) sees: Buffer<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Sheet {
    pub(super) blocks: Blocks,
    /// How many of the blocks are the witness's own.
    pub(super) own_blocks: usize,
    /// The clusters near a few witnesses, which one walk of the index finds for them all.
    pub(super) nearby: Nearby,
    /// For that walk.
    pub(super) queues: [Buffer<u32>; 2],

    // By page.
    /// The lanes that were in view when the turn began.
    pub(super) seen: Buffer<u64>,
    /// The lanes that belong in view.
    pub(super) wanted: Buffer<u64>,
    /// Those of them that are named by a group, a pair rule or a list.
    pub(super) named: Buffer<u64>,
    /// Those of them whose enter is to be sent.
    pub(super) entering: Buffer<u64>,
    /// Empty unless the world has families, coincident curves or curves by error.
    pub(super) tags: Buffer<Tags>,
    pub(super) sparse: SparseMask,
    pub(super) masks: Buffer<u64>,

    // By lane.
    /// How near each counts as, squared: the least that a lens gives, or 0 if it is coincident.
    pub(super) distances: Buffer<f32>,
    /// Each update's place in the queue.
    pub(super) keys: Buffer<i32>,
    pub(super) ranks: Buffer<u64>,

    /// The viewpoints' lenses and boosts. If there are any, the last sheet is the witness's own circle.
    pub(super) lenses: ArrayVec<(Lens, f32), MAX_VIEWPOINTS>,
    pub(super) viewpoints: [ViewpointSheet; MAX_VIEWPOINTS + 1],
    pub(super) near_viewpoint: Nearby,

    /// The lanes of `entering` in order, and their places in the queue.
    pub(super) candidates: Buffer<u32>,
    pub(super) candidate_keys: Buffer<i32>,
    /// Some of them have been waiting since an earlier tick.
    pub(super) has_old_enters: bool,
    /// For each block that is not the witness's own, 1 more than its place once it has become so.
    pub(super) adopted: Buffer<u32>,
    /// Lanes that must not be updated yet, because their client lacks their parent.
    pub(super) held: Buffer<u32>,
    pub(super) enters: Selector,
    pub(super) updates: Selector,

    /// Entities that have gone from the view in this turn.
    pub(super) leaves: Vec<Leave>,
    /// The seats of those that are not in `leaves` yet.
    pub(super) leaving: Buffer<Seat>,

    pub(super) lanes: Buffer<u32>,
    pub(super) ranked: Buffer<(u64, u32)>,
    /// The keys of enters that wait for their own leaves.
    pub(super) blocked_keys: FxHashSet<u64>,
    #[allow(clippy::vec_box, reason = "loads move between flights and the pool by pointer")]
    pub(super) spare_loads: Vec<Box<Load>>,
}

impl Sheet {
    /// Makes room for an index of this many clusters, and a sheet of this many pages.
    pub(super) fn reserve(&mut self, clusters: usize, pages: usize) {
        self.blocks.marks.resize(clusters, [0; LANES]);
        self.nearby.reserve(clusters.min(32 * pages));
        self.queues.iter_mut().for_each(|queue| queue.reserve((2 * clusters).min(128 * pages)));
        self.blocks.list.reserve(4 * pages * LANES);
        for masks in [&mut self.seen, &mut self.wanted, &mut self.entering, &mut self.masks] {
            masks.reserve(pages);
        }
        self.tags.reserve(pages);
        self.sparse.reserve(pages);
        self.adopted.reserve(pages * LANES);
        let lanes = pages * PAGE_LANES;
        self.distances.reserve(lanes);
        self.keys.reserve(lanes);
        self.candidates.reserve(lanes);
        self.candidate_keys.reserve(lanes);
        self.enters.reserve(lanes);
        self.updates.reserve(lanes);
        self.ranked.reserve(lanes);
        self.leaves.reserve(lanes);
        self.leaving.reserve(lanes);
    }

    /// The place in `candidates` of a lane that is entering.
    pub(super) fn candidate(&self, lane: usize) -> Option<usize> {
        self.candidates.binary_search(&(lane as u32)).ok()
    }
}

/// A column by lane, as pages.
#[inline(always)]
pub(super) fn paged<T>(column: &[T]) -> &[[T; PAGE_LANES]] {
    column.as_chunks().0
}

#[inline(always)]
pub(super) fn paged_mut<T>(column: &mut [T]) -> &mut [[T; PAGE_LANES]] {
    column.as_chunks_mut().0
}

/// The lanes of a page that are in a mask.
#[inline(always)]
pub(super) fn lanes_of(page: usize, mask: u64) -> impl Iterator<Item = usize> {
    worldcell_kernels::set_bits(mask).map(move |bit| page * PAGE_LANES + bit)
}
