//! One witness's pairs.
//!
//! A view is a list of the index's blocks, in no order. A pair's **lane** is eight times its block's
//! place in that list, plus its seat in the block.

use worldcell_kernels::{LANES, Mirror, MirrorPage, PAGE_LANES, Page, SparseMask, set_bits};

use super::link::{FORGOTTEN_AGE, Levels, LinkPage};
use super::pool::Pool;
use crate::entities::index::Seat;

#[derive(Debug, Default)]
pub(crate) struct PagePools {
    pub(crate) pages: Pool<Page>,
    links: Pool<LinkPage>,
    mirrors: Pool<MirrorPage>,
}

impl PagePools {
    pub(crate) fn restock(&mut self) {
        self.pages.restock();
        self.links.restock();
        self.mirrors.restock();
    }

    pub(crate) fn bytes(&self) -> usize {
        self.pages.bytes() + self.links.bytes() + self.mirrors.bytes()
    }
}

/// A lane's page, and its bit in that page's masks.
#[inline(always)]
pub(crate) fn split(lane: usize) -> (usize, u64) {
    (lane / PAGE_LANES, 1 << (lane % PAGE_LANES))
}

#[inline(always)]
fn assign(mask: &mut u64, bit: u64, is_set: bool) {
    *mask = *mask & !bit | if is_set { bit } else { 0 };
}

/// One lane, copied out of its pages. See [`Page`] and [`LinkPage`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pair {
    /// If it is not, it is queued.
    pub(crate) is_seen: bool,
    pub(crate) is_changed: bool,
    pub(crate) wait: i16,
    pub(crate) anchor: i32,
    pub(crate) is_unconfirmed: bool,
    pub(crate) is_lost: bool,
    pub(crate) levels: Levels,
    pub(crate) baseline: i64,
    /// `None` if its change is unexplained.
    pub(crate) mirror: Option<Mirror>,
}

#[derive(Debug, Default)]
#[allow(clippy::vec_box, reason = "pages move between views and the pools by pointer")]
pub(crate) struct Pairs {
    pub(crate) pages: Vec<Box<Page>>,
    /// One for each page, if `has_links`.
    pub(crate) links: Vec<Box<LinkPage>>,
    /// One for each page, if `has_mirrors`.
    pub(crate) mirrors: Vec<Box<MirrorPage>>,
    /// The tick that baselines are counted from.
    origin: i64,
    pub(super) blocks: u32,
    /// The number of lanes that are seen.
    pub(super) len: u32,
    pub(crate) has_links: bool,
    pub(crate) has_mirrors: bool,
}

impl Pairs {
    /// Small views never outgrow the room that their lists of pages start with.
    const FIRST_PAGES: usize = 6;

    pub(crate) fn new(tick: i64) -> Self {
        Self {
            pages: Vec::with_capacity(Self::FIRST_PAGES),
            origin: tick - FORGOTTEN_AGE,
            ..Self::default()
        }
    }

    /// The number of pairs.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    /// The number of blocks in its list.
    #[inline]
    pub(crate) fn blocks(&self) -> usize {
        self.blocks as usize
    }

    /// Keeps a [`LinkPage`] beside each page from now on.
    pub(crate) fn keep_links(&mut self, pools: &PagePools) {
        if !std::mem::replace(&mut self.has_links, true) {
            self.links.reserve_exact(self.pages.capacity());
            self.links.resize_with(self.pages.len(), || pools.links.take());
            self.links.iter_mut().for_each(|link| **link = LinkPage::default());
        }
    }

    /// Keeps a [`MirrorPage`] beside each page from now on.
    pub(crate) fn keep_mirrors(&mut self, pools: &PagePools) {
        if !std::mem::replace(&mut self.has_mirrors, true) {
            self.mirrors.reserve_exact(self.pages.capacity());
            self.mirrors.resize_with(self.pages.len(), || pools.mirrors.take());
            for page in &mut self.mirrors {
                **page = MirrorPage::default();
                page.unexplained = u64::MAX;
            }
        }
    }

    #[inline]
    pub(crate) fn seat(&self, lane: usize) -> Seat {
        Seat::new(self.pages[lane / PAGE_LANES].blocks[lane / LANES % LANES], lane)
    }

    #[inline]
    pub(crate) fn is_seen(&self, lane: usize) -> bool {
        let (page, bit) = split(lane);
        self.pages.get(page).is_some_and(|page| page.seen & bit != 0)
    }

    #[inline]
    pub(crate) fn is_unconfirmed(&self, lane: usize) -> bool {
        let (page, bit) = split(lane);
        self.links.get(page).is_some_and(|link| link.unconfirmed & bit != 0)
    }

    /// The lanes in a mask that each page gives.
    pub(crate) fn lanes(&self, mask: impl Fn(&Page) -> u64) -> impl Iterator<Item = usize> {
        let pages = self.pages.iter().enumerate();
        pages.flat_map(move |(number, page)| {
            set_bits(mask(page)).map(move |bit| number * PAGE_LANES + bit)
        })
    }

    /// The lane of a seat, seen or not. It is a linear search, for questions outside the tick.
    pub(crate) fn find(&self, seat: Seat) -> Option<usize> {
        let blocks = self.pages.iter().flat_map(|page| page.blocks).take(self.blocks());
        let place = blocks.into_iter().position(|block| block as usize == seat.block())?;
        Some(place * LANES + seat.lane())
    }

    #[inline]
    pub(crate) fn get(&self, lane: usize) -> Pair {
        let ((number, bit), at) = (split(lane), lane % PAGE_LANES);
        let page = &self.pages[number];
        let mut pair = Pair {
            is_seen: page.seen & bit != 0,
            is_changed: page.changed & bit != 0,
            wait: page.waits[at],
            anchor: page.anchors[at],
            ..Pair::default()
        };
        if let Some(link) = self.links.get(number) {
            (pair.is_unconfirmed, pair.is_lost) =
                (link.unconfirmed & bit != 0, link.lost & bit != 0);
            (pair.levels, pair.baseline) =
                (Levels(link.levels[at]), self.origin + i64::from(link.baselines[at]));
        }
        if let Some(mirrors) = self.mirrors.get(number).filter(|it| it.unexplained & bit == 0) {
            pair.mirror = Some(mirrors.get(at));
        }
        pair
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, lane: usize, pair: &Pair) {
        let ((number, bit), at) = (split(lane), lane % PAGE_LANES);
        let page = &mut self.pages[number];
        self.len = self.len + u32::from(pair.is_seen) - u32::from(page.seen & bit != 0);
        assign(&mut page.seen, bit, pair.is_seen);
        assign(&mut page.queued, bit, !pair.is_seen);
        assign(&mut page.changed, bit, pair.is_changed);
        (page.waits[at], page.anchors[at]) = (pair.wait, pair.anchor);
        if let Some(link) = self.links.get_mut(number) {
            assign(&mut link.unconfirmed, bit, pair.is_unconfirmed);
            assign(&mut link.lost, bit, pair.is_lost);
            (link.levels[at], link.baselines[at]) =
                (pair.levels.0, (pair.baseline - self.origin).max(0) as u16);
        }
        self.replace_mirror(lane, pair.mirror);
    }

    /// Empties the lanes of a page that are in `mask`.
    #[inline]
    pub(crate) fn remove(&mut self, number: usize, mask: u64) {
        let page = &mut self.pages[number];
        for at in set_bits(mask & page.seen) {
            page.waits[at] = 0;
            self.len -= 1;
        }
        (page.seen, page.changed, page.queued) =
            (page.seen & !mask, page.changed & !mask, page.queued & !mask);
        if let Some(link) = self.links.get_mut(number) {
            (link.unconfirmed, link.lost) = (link.unconfirmed & !mask, link.lost & !mask);
        }
    }

    /// Empties the lanes that are not `wanted`, and hands over the seats of those that were in view.
    /// Returns whether any enter still waits from an earlier tick.
    #[inline(always)]
    pub(crate) fn keep(
        &mut self,
        wanted: &[u64],
        scratch: &mut SparseMask,
        mut leave: impl FnMut(Seat),
    ) -> bool {
        let mut waiting = 0;
        scratch.fill(self.pages.iter_mut().zip(wanted).enumerate().map(
            |(number, (page, &wanted))| {
                let page = &mut **page;
                let gone = page.seen & !wanted;
                (page.seen, page.changed, page.queued) =
                    (page.seen & wanted, page.changed & wanted, page.queued & wanted);
                waiting |= page.queued;
                (number, gone)
            },
        ));
        for (link, wanted) in self.links.iter_mut().zip(wanted) {
            (link.unconfirmed, link.lost) = (link.unconfirmed & wanted, link.lost & wanted);
            waiting |= link.lost;
        }
        for (number, at) in scratch.drain() {
            let page = &mut *self.pages[number];
            (page.waits[at], self.len) = (0, self.len - 1);
            leave(Seat::new(page.blocks[at / LANES], at));
        }
        waiting != 0
    }

    /// Notes that a lane's enter is sent in a tick, for the first time or again.
    #[inline(always)]
    pub(crate) fn enter(
        &mut self,
        lane: usize,
        (clock, tick): (i32, i64),
        level: u8,
        is_acknowledged: bool,
    ) {
        let ((number, bit), at) = (split(lane), lane % PAGE_LANES);
        let page = &mut *self.pages[number];
        let is_new = page.seen & bit == 0;
        (page.seen, page.changed, page.queued) =
            (page.seen | bit, page.changed & !bit, page.queued & !bit);
        (page.waits[at], page.anchors[at], self.len) = (0, clock, self.len + u32::from(is_new));
        if let Some(link) = self.links.get_mut(number) {
            link.unconfirmed |= if is_acknowledged { bit } else { 0 };
            link.lost &= !bit;
            link.levels[at] = Levels::new(level, (!is_acknowledged).then_some(level)).0;
            if is_new {
                link.baselines[at] = (tick - self.origin) as u16;
            }
        }
    }

    /// Notes that the enters of some empty lanes have waited since a tick. They are of one block,
    /// and `mask` counts from `first`.
    #[inline]
    pub(crate) fn queue(&mut self, first: usize, mask: u8, tick: u64) {
        let (page, at) = (&mut *self.pages[first / PAGE_LANES], first % PAGE_LANES);
        let mask = u64::from(mask) << (at % LANES);
        page.queued |= mask << (at / LANES * LANES);
        for (lane, anchor) in
            page.anchors.as_chunks_mut::<LANES>().0[at / LANES].iter_mut().enumerate()
        {
            *anchor = if mask as u32 & 1 << lane != 0 { tick as i32 } else { *anchor };
        }
    }

    /// The low bits of the tick since which a lane's enter has waited, if it is queued.
    pub(crate) fn queued_at(&self, lane: usize) -> Option<u32> {
        let (number, bit) = split(lane);
        (self.pages[number].queued & bit != 0)
            .then(|| self.pages[number].anchors[lane % PAGE_LANES] as u32)
    }

    /// See [`Pair::mirror`].
    #[inline]
    pub(crate) fn replace_mirror(&mut self, lane: usize, mirror: Option<Mirror>) -> Option<Mirror> {
        let ((number, bit), at) = (split(lane), lane % PAGE_LANES);
        let mirrors = self.mirrors.get_mut(number)?;
        let before = (mirrors.unexplained & bit == 0).then(|| mirrors.get(at));
        assign(&mut mirrors.unexplained, bit, mirror.is_none());
        mirrors.set(at, mirror.unwrap_or_default());
        before
    }

    /// Gives a pair a change to send, whatever its error.
    #[inline]
    pub(crate) fn mark_changed(&mut self, lane: usize) {
        let (number, bit) = split(lane);
        self.pages[number].changed |= bit;
        self.mirrors.get_mut(number).into_iter().for_each(|mirrors| mirrors.unexplained |= bit);
    }

    #[inline]
    pub(crate) fn level(&self, lane: usize) -> u8 {
        self.links
            .get(lane / PAGE_LANES)
            .map_or(0, |link| Levels(link.levels[lane % PAGE_LANES]).level())
    }

    /// It may be later than was set, but then both are at least [`FORGOTTEN_AGE`] old.
    #[inline]
    pub(crate) fn baseline(&self, lane: usize) -> i64 {
        self.origin + i64::from(self.links[lane / PAGE_LANES].baselines[lane % PAGE_LANES])
    }

    /// A tick, as links store it.
    #[inline]
    pub(crate) fn since_origin(&self, tick: i64) -> i64 {
        tick - self.origin
    }

    /// Makes sure that a baseline of this tick can be stored.
    #[inline]
    pub(crate) fn advance_origin(&mut self, tick: i64) {
        if tick - self.origin > u16::MAX.into() {
            let step = u16::try_from(tick - FORGOTTEN_AGE - self.origin).unwrap_or(u16::MAX);
            let baselines = self.links.iter_mut().flat_map(|link| &mut link.baselines);
            baselines.for_each(|since| *since = since.saturating_sub(step));
            self.origin = tick - FORGOTTEN_AGE;
        }
    }

    /// Lets its lists of pages double without allocating.
    pub(crate) fn make_room(&mut self) {
        let more = self.pages.len() + 1;
        self.pages.reserve_exact(more);
        self.links.reserve_exact(if self.has_links { more } else { 0 });
        self.mirrors.reserve_exact(if self.has_mirrors { more } else { 0 });
    }

    /// Adds a block with empty lanes, and returns its place in the list.
    #[inline]
    pub(crate) fn add_block(&mut self, block: u32, pools: &PagePools) -> usize {
        let place = self.blocks();
        if place == self.pages.len() * LANES {
            self.add_page(pools);
        }
        self.pages[place / LANES].blocks[place % LANES] = block;
        self.blocks += 1;
        place
    }

    fn add_page(&mut self, pools: &PagePools) {
        fn push<T: Default>(list: &mut Vec<Box<T>>, pool: &Pool<T>) {
            if list.len() == list.capacity() {
                // Tripling, so that a view that merely swells and ebbs seldom allocates.
                list.reserve_exact(2 * list.len());
            }
            list.push(pool.take());
        }
        push(&mut self.pages, &pools.pages);
        if self.has_links {
            push(&mut self.links, &pools.links);
        }
        if self.has_mirrors {
            push(&mut self.mirrors, &pools.mirrors);
        }
    }

    /// Gives back the pages past the end of the list, which are empty.
    #[inline]
    pub(crate) fn trim(&mut self, pools: &PagePools) {
        while self.pages.len() > self.blocks().div_ceil(LANES) {
            self.pages.pop().into_iter().for_each(|page| pools.pages.give(page));
            self.links.pop().into_iter().for_each(|link| pools.links.give(link));
            self.mirrors.pop().into_iter().for_each(|mirrors| pools.mirrors.give(mirrors));
            if self.pages.capacity() > 16 * (self.pages.len() + Self::FIRST_PAGES) {
                let room = 3 * self.pages.len() + Self::FIRST_PAGES;
                self.pages.shrink_to(room);
                self.links.shrink_to(room);
                self.mirrors.shrink_to(room);
            }
        }
    }

    pub(crate) fn clear(&mut self, pools: &PagePools) {
        for number in 0..self.pages.len() {
            self.remove(number, u64::MAX);
            self.pages[number].blocks = [0; LANES];
        }
        self.blocks = 0;
        self.trim(pools);
    }

    /// Memory held besides the pages.
    pub(crate) fn list_bytes(&self) -> usize {
        (self.pages.capacity() + self.links.capacity() + self.mirrors.capacity())
            * size_of::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_is_exact_or_forgotten_however_long_the_world_runs() {
        let (pools, mut pairs, mut twin, mut now) =
            (PagePools::default(), Pairs::new(0), Vec::new(), 0);
        pairs.keep_links(&pools);
        (1..=8).for_each(|block| _ = pairs.add_block(block, &pools));
        for step in [1, 30_000, 2, 32_766, 2_767, 1, 65_535, 9, 65_536, 1 << 40, 32_767].repeat(3) {
            now += step;
            pairs.advance_origin(now);
            pairs.enter(twin.len(), (0, now), 0, false);
            twin.push(now);
            for (lane, &tick) in twin.iter().enumerate() {
                let age = |tick: i64| (now - tick).min(FORGOTTEN_AGE);
                assert_eq!(age(pairs.baseline(lane)), age(tick));
            }
        }
    }
}
