//! Pairs that change lanes: after their entities' new seats, or to close a gap in the list.

use worldcell_kernels::{LANES, PAGE_LANES, set_bits};

use super::lanes::Pairs;
use crate::entities::index::Seat;

impl Pairs {
    /// Empties some lanes of a page. `destination` is given each one's seat and whether it is in
    /// view. It gives an empty lane and whether the pair has a new change, unless its entity is gone.
    /// Without `HAS_SIDE_PAGES` the view must have neither links nor mirrors.
    #[inline(always)]
    pub(crate) fn relocate<const HAS_SIDE_PAGES: bool>(
        &mut self,
        (number, mask): (usize, u64),
        mut destination: impl FnMut(&mut Self, Seat, bool) -> Option<(usize, bool)>,
    ) {
        let page = &mut *self.pages[number];
        let (seen, changed) = (page.seen, page.changed);
        (page.seen, page.changed, page.queued) =
            (seen & !mask, changed & !mask, page.queued & !mask);
        for at in set_bits(mask) {
            let (page, is_seen) = (&mut *self.pages[number], seen >> at & 1 == 1);
            let (anchor, wait) = (page.anchors[at], std::mem::take(&mut page.waits[at]));
            let seat = Seat::new(page.blocks[at / LANES], at);
            let Some((lane, is_changed)) = destination(self, seat, is_seen) else {
                self.len -= u32::from(is_seen);
                continue;
            };
            let (page, to) = (&mut *self.pages[lane / PAGE_LANES], lane % PAGE_LANES);
            (page.anchors[to], page.waits[to]) = (anchor, wait);
            if is_seen {
                page.seen |= 1 << to;
                page.changed |= ((changed >> at | u64::from(is_changed)) & 1) << to;
            } else {
                page.queued |= 1 << to;
            }
            if HAS_SIDE_PAGES {
                self.copy_sides((number, at), (lane / PAGE_LANES, to));
            }
        }
        if let Some(link) = self.links.get_mut(number).filter(|_| HAS_SIDE_PAGES) {
            (link.unconfirmed, link.lost) = (link.unconfirmed & !mask, link.lost & !mask);
        }
    }

    #[inline(always)]
    fn copy_sides(&mut self, (from_page, from): Place, (to_page, to): Place) {
        if let Some(link) = self.links.get(from_page) {
            let (levels, baseline) = (link.levels[from], link.baselines[from]);
            let (unconfirmed, lost) = (link.unconfirmed >> from & 1, link.lost >> from & 1);
            let link = &mut *self.links[to_page];
            (link.levels[to], link.baselines[to]) = (levels, baseline);
            (link.unconfirmed, link.lost) =
                (link.unconfirmed | unconfirmed << to, link.lost | lost << to);
        }
        if let Some(mirrors) = self.mirrors.get(from_page) {
            let mirror = (mirrors.unexplained >> from & 1 == 0).then(|| mirrors.get(from));
            self.replace_mirror(to_page * PAGE_LANES + to, mirror);
        }
    }

    /// Takes an empty block out of the list, and moves the last into its place.
    #[inline]
    pub(crate) fn remove_block(&mut self, place: usize) {
        self.blocks -= 1;
        let (from, to) =
            ((self.blocks() / LANES, self.blocks() % LANES), (place / LANES, place % LANES));
        let page = &mut *self.pages[from.0];
        let (block, waits) = (page.blocks[from.1], take_lanes(&mut page.waits, from.1));
        let anchors = page.anchors.as_chunks::<LANES>().0[from.1];
        let bits =
            [&mut page.seen, &mut page.changed, &mut page.queued].map(|it| take_bits(it, from.1));

        let page = &mut *self.pages[to.0];
        page.blocks[to.1] = block;
        (page.waits.as_chunks_mut().0[to.1], page.anchors.as_chunks_mut().0[to.1]) =
            (waits, anchors);
        for (mask, bits) in
            [&mut page.seen, &mut page.changed, &mut page.queued].into_iter().zip(bits)
        {
            *mask |= bits << (to.1 * LANES);
        }
        self.pages[from.0].blocks[from.1] = 0;

        if let Some(link) = self.links.get_mut(from.0) {
            let lanes =
                (take_lanes(&mut link.levels, from.1), take_lanes(&mut link.baselines, from.1));
            let [unconfirmed, lost] =
                [&mut link.unconfirmed, &mut link.lost].map(|it| take_bits(it, from.1));
            let link = &mut *self.links[to.0];
            (link.levels.as_chunks_mut().0[to.1], link.baselines.as_chunks_mut().0[to.1]) = lanes;
            link.unconfirmed |= unconfirmed << (to.1 * LANES);
            link.lost |= lost << (to.1 * LANES);
        }
        if let Some(mirrors) = self.mirrors.get_mut(from.0) {
            let (block, bits) =
                (mirrors.blocks[from.1], take_bits(&mut mirrors.unexplained, from.1));
            let mirrors = &mut *self.mirrors[to.0];
            take_bits(&mut mirrors.unexplained, to.1);
            (mirrors.blocks[to.1], mirrors.unexplained) =
                (block, mirrors.unexplained | bits << (to.1 * LANES));
        }
    }
}

/// A page, and a lane or a block's place in it.
type Place = (usize, usize);

#[inline(always)]
fn take_lanes<T: Copy + Default>(column: &mut [T; PAGE_LANES], place: usize) -> [T; LANES] {
    std::mem::replace(&mut column.as_chunks_mut().0[place], [T::default(); LANES])
}

#[inline(always)]
fn take_bits(mask: &mut u64, place: usize) -> u64 {
    let bits = *mask >> (place * LANES) & 0xFF;
    *mask &= !(0xFF << (place * LANES));
    bits
}
