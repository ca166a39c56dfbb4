//! Pair state: what one witness has in view, in pages drawn from a pool that all witnesses share.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use worldcell_kernels::{INDEX_BITS, PAGE_PAIRS, Page, pair};

use crate::base::queue::Queue;
use crate::baselines::Baselines;
use crate::seating::Seat;

const PAGES_TAKEN_TOGETHER: usize = 8;

/// A pair's entity and flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word(pub(crate) u32);

impl Word {
    pub(crate) const UNCONFIRMED: u32 = pair::UNCONFIRMED;
    pub(crate) const ENTER_LOST: u32 = pair::ENTER_LOST;
    pub(crate) const NO_BASELINE: u32 = pair::NO_BASELINE;

    /// A pair whose client is being sent the entity at this detail level.
    #[inline]
    pub(crate) fn new(seat: Seat, detail: u32) -> Self {
        Self(seat.0 | detail << pair::DETAIL_SHIFT).holding(detail)
    }

    #[inline]
    pub(crate) fn seat(self) -> Seat {
        Seat(self.0 & INDEX_BITS)
    }

    /// The word after the seats have been rearranged.
    #[inline]
    pub(crate) fn reseated(self, moves: &[u32]) -> Self {
        Self(self.0 & !INDEX_BITS | moves[self.seat().index()])
    }

    #[inline]
    pub(crate) fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    #[inline]
    pub(crate) fn with(self, flags: u32) -> Self {
        Self(self.0 | flags)
    }

    #[inline]
    pub(crate) fn detail(self) -> u32 {
        self.0 >> pair::DETAIL_SHIFT & 3
    }

    /// Whether what the client holds can be the base of a delta at the present detail level.
    #[inline]
    pub(crate) fn has_baseline(self) -> bool {
        (self.0 >> pair::HELD_DETAIL_SHIFT & 3 <= self.detail()) & !self.has(Self::NO_BASELINE)
    }

    /// The pair once its client is known to hold the entity at this detail level.
    #[inline]
    pub(crate) fn holding(self, detail: u32) -> Self {
        let kept = self.0 & (INDEX_BITS | 3 << pair::DETAIL_SHIFT);
        Self(kept | detail << pair::HELD_DETAIL_SHIFT)
    }
}

/// One pair, copied out of its columns. See [`Page`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pair {
    pub(crate) word: Word,
    pub(crate) anchor: i32,
    pub(crate) wait: i16,
}

/// Pages that no view is using. A tick takes from it, and allocates only if it runs dry.
#[derive(Debug)]
pub(crate) struct PagePool {
    spare: Queue<Box<Page>>,
    /// Pages in views and in the pool.
    total: AtomicUsize,
}

impl Default for PagePool {
    fn default() -> Self {
        Self { spare: Queue::new(1), total: AtomicUsize::new(0) }
    }
}

impl PagePool {
    fn take(&self) -> Box<Page> {
        self.spare.pop().unwrap_or_else(|| self.allocate())
    }

    fn allocate(&self) -> Box<Page> {
        self.total.fetch_add(1, Relaxed);
        Box::new(Page::VACANT)
    }

    fn give(&self, page: Box<Page>) {
        if self.spare.push(page).is_err() {
            self.total.fetch_sub(1, Relaxed);
        }
    }

    /// Makes sure that at least this many pages exist.
    pub(crate) fn reserve(&mut self, pages: usize) {
        self.spare.reserve(pages);
        while self.total.load(Relaxed) < pages {
            self.give(self.allocate());
        }
    }

    /// Refills the pool when it is nearly dry, with enough that views can swell and ebb.
    pub(crate) fn restock(&mut self) {
        let in_use = self.total.load(Relaxed) - self.spare.len();
        if self.spare.len() < in_use / 64 + 2 {
            self.reserve(in_use + in_use / 16 + 16);
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.total.load(Relaxed) * size_of::<Page>()
    }
}

/// One witness's pairs, densely packed in no particular order.
#[derive(Debug, Default)]
#[allow(clippy::vec_box, reason = "pages move between views and the pool by pointer")]
pub(crate) struct Pairs {
    pub(crate) pages: Vec<Box<Page>>,
    len: usize,
    /// On an acknowledged link, for each pair, the tick of the state that the client holds, or of
    /// the enter that it has yet to acknowledge. Empty on a reliable link.
    pub(crate) baselines: Baselines,
}

impl Pairs {
    /// Has room in its page list for 256 pairs, so that small views never grow it.
    pub(crate) fn with_room() -> Self {
        Self { pages: Vec::with_capacity(4), ..Self::default() }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Pair {
        let (page, lane) = (&self.pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        Pair { word: Word(page.words[lane]), anchor: page.anchors[lane], wait: page.waits[lane] }
    }

    #[inline]
    pub(crate) fn set(&mut self, index: usize, pair: Pair) {
        let (page, lane) = (&mut self.pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        (page.words[lane], page.anchors[lane], page.waits[lane]) =
            (pair.word.0, pair.anchor, pair.wait);
    }

    /// Writes only if the word differs, so that its cache line can stay clean.
    #[inline]
    pub(crate) fn edit_word(&mut self, index: usize, edit: impl FnOnce(Word) -> Word) {
        let word = &mut self.pages[index / PAGE_PAIRS].words[index % PAGE_PAIRS];
        let edited = edit(Word(*word)).0;
        if edited != *word {
            *word = edited;
        }
    }

    /// Memory held besides the pages.
    pub(crate) fn list_bytes(&self) -> usize {
        self.pages.capacity() * size_of::<Box<Page>>() + self.baselines.bytes()
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Pair> + '_ {
        (0..self.len).map(|index| self.get(index))
    }

    /// A linear search, for queries outside the tick.
    pub(crate) fn position(&self, seat: Seat) -> Option<usize> {
        let is_it = |&word: &u32| Word(word).seat() == seat;
        // Folding a whole page vectorizes, which stopping at the first match does not.
        let has_it = |words: &[u32]| words.iter().fold(false, |found, word| found | is_it(word));
        let page = self.pages.iter().position(|page| has_it(&page.words))?;
        Some(page * PAGE_PAIRS + self.pages[page].words.iter().position(is_it)?)
    }

    #[inline]
    pub(crate) fn push(&mut self, pair: Pair, pool: &PagePool) {
        if self.len == self.pages.len() * PAGE_PAIRS {
            self.add_page(pool);
        }
        self.set(self.len, pair);
        self.len += 1;
    }

    /// Moves the last pair into `index`. An emptied page stays until [`Pairs::fit`].
    #[inline]
    pub(crate) fn swap_remove(&mut self, index: usize) {
        self.len -= 1;
        self.set(index, self.get(self.len));
        self.set(self.len, Pair { word: Word(INDEX_BITS), anchor: 0, wait: 0 });
        self.baselines.swap_remove(index);
    }

    pub(crate) fn reseat(&mut self, moves: &[u32]) {
        for (page, first) in self.pages.iter_mut().zip((0..self.len).step_by(PAGE_PAIRS)) {
            for word in &mut page.words[..PAGE_PAIRS.min(self.len - first)] {
                *word = Word(*word).reseated(moves).0;
            }
        }
    }

    /// Holds the pages for its pairs and some of those `waiting` to enter, and returns the rest.
    /// Pages taken together are mostly neighbours in memory, which spares address translations.
    #[inline]
    pub(crate) fn fit(&mut self, waiting: usize, pool: &PagePool) {
        let needed = self.len.div_ceil(PAGE_PAIRS);
        let wanted =
            (needed + waiting / PAGE_PAIRS).min(needed.next_multiple_of(PAGES_TAKEN_TOGETHER));
        while self.pages.len() < wanted {
            self.add_page(pool);
        }
        while self.pages.len() > wanted + usize::from(waiting > 0) {
            self.pages.pop().into_iter().for_each(|page| pool.give(page));
        }
    }

    fn add_page(&mut self, pool: &PagePool) {
        if self.pages.len() == self.pages.capacity() {
            // Tripling, so that a view that merely swells and ebbs seldom allocates.
            self.pages.reserve_exact(2 * self.pages.len());
        }
        self.pages.push(pool.take());
    }

    pub(crate) fn clear(&mut self, pool: &PagePool) {
        self.pages.iter_mut().for_each(|page| **page = Page::VACANT);
        self.len = 0;
        self.baselines.clear();
        self.fit(0, pool);
    }
}
