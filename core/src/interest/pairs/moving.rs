//! Pairs on their way to other lanes, after the index has given their entities other seats.

use worldcell_kernels::{Buffer, LANES, Mirror, PAGE_LANES, set_bits};

use super::lanes::{Pairs, split};
use crate::entities::index::Seat;

/// One lane as it is stored, which is quicker to move than a [`Pair`](super::lanes::Pair).
#[derive(Clone, Copy, Debug, Default)]
struct Lifted {
    seat: Seat,
    anchor: i32,
    wait: i16,
    levels: i16,
    baseline: u16,
    /// From bit 0: seen, changed, unconfirmed, lost.
    bits: u16,
}

#[derive(Debug, Default)]
pub(in crate::interest) struct Moving {
    pairs: Buffer<Lifted>,
    mirrors: Vec<Option<Mirror>>,
}

impl Moving {
    pub(in crate::interest) fn reserve(&mut self, pairs: usize) {
        self.pairs.reserve(pairs);
    }

    /// Takes the lanes in `mask` out of a page. `forward` is given each one's seat and whether it is
    /// in view, and gives its new seat and whether it has a new change, unless its entity is gone.
    /// Without `HAS_SIDE_PAGES` the view must have neither links nor mirrors.
    #[inline]
    pub(in crate::interest) fn lift<const HAS_SIDE_PAGES: bool>(
        &mut self,
        pairs: &mut Pairs,
        (number, mask): (usize, u64),
        mut forward: impl FnMut(Seat, bool) -> Option<(Seat, bool)>,
    ) {
        let (page, link, mirrors) =
            (&*pairs.pages[number], pairs.links.get(number), pairs.mirrors.get(number));
        let (link, mirrors) = if HAS_SIDE_PAGES { (link, mirrors) } else { (None, None) };
        let (first, mut count) = (self.pairs.len(), 0);
        let lifted = &mut self.pairs.spare(PAGE_LANES)[..PAGE_LANES];
        for at in set_bits(mask) {
            let bit = |mask: u64| (mask >> at & 1) as u16;
            let Some((seat, is_changed)) =
                forward(Seat::new(page.blocks[at / LANES], at), bit(page.seen) == 1)
            else {
                continue;
            };
            let (anchor, wait, bits) = (
                page.anchors[at],
                page.waits[at],
                bit(page.seen) | (bit(page.changed) | u16::from(is_changed)) << 1,
            );
            let (levels, baseline, bits) = link.map_or((0, 0, bits), |link| {
                (
                    link.levels[at],
                    link.baselines[at],
                    bits | bit(link.unconfirmed) << 2 | bit(link.lost) << 3,
                )
            });
            lifted[count % PAGE_LANES] = Lifted { seat, anchor, wait, levels, baseline, bits };
            count += 1;
            if let Some(mirrors) = mirrors {
                self.mirrors.push((bit(mirrors.unexplained) == 0).then(|| mirrors.get(at)));
            }
        }
        self.pairs.set_len(first + count);
        pairs.remove(number, mask);
    }

    /// Puts each in the empty lane that `lane_of` finds or makes for its seat.
    #[inline]
    pub(in crate::interest) fn land<const HAS_SIDE_PAGES: bool>(
        &mut self,
        pairs: &mut Pairs,
        mut lane_of: impl FnMut(&mut Pairs, Seat) -> usize,
    ) {
        for (index, &Lifted { seat, anchor, wait, levels, baseline, bits }) in
            self.pairs.iter().enumerate()
        {
            let lane = lane_of(pairs, seat);
            let ((number, _), at) = (split(lane), lane % PAGE_LANES);
            let bit = |which: u32| u64::from(bits >> which & 1) << at;
            let page = &mut *pairs.pages[number];
            (page.anchors[at], page.waits[at]) = (anchor, wait);
            (page.seen, page.changed) = (page.seen | bit(0), page.changed | bit(1));
            page.queued |= bit(0) ^ 1 << at;
            pairs.len += u32::from(bits & 1);
            if !HAS_SIDE_PAGES {
                continue;
            }
            if let Some(link) = pairs.links.get_mut(number) {
                (link.levels[at], link.baselines[at]) = (levels, baseline);
                (link.unconfirmed, link.lost) = (link.unconfirmed | bit(2), link.lost | bit(3));
            }
            if let Some(&mirror) = self.mirrors.get(index) {
                pairs.replace_mirror(lane, mirror);
            }
        }
        self.pairs.clear();
        self.mirrors.clear();
    }
}
