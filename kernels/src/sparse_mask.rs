//! A few lanes among many pages.

use crate::buffer::Buffer;
use crate::lanes::PAGE_LANES;

/// The masks that are not empty among some pages', each with its page's number.
///
/// A loop in a loop over a few scattered bits is mispredicted at nearly every one. This is filled
/// without a branch, and drained by one flat loop.
#[derive(Clone, Debug, Default)]
pub struct SparseMask(Buffer<(usize, u64)>);

impl SparseMask {
    /// Makes room for this many pages.
    pub fn reserve(&mut self, pages: usize) {
        self.0.reserve(pages);
    }

    /// Replaces its contents.
    #[inline(always)]
    pub fn fill(&mut self, masks: impl ExactSizeIterator<Item = (usize, u64)>) {
        self.0.clear();
        let (kept, mut len) = (self.0.spare(masks.len()), 0);
        for (page, mask) in masks {
            kept[len] = (page, mask);
            len += usize::from(mask != 0);
        }
        self.0.set_len(len);
    }

    /// Each page's number and mask.
    #[inline(always)]
    pub fn pages(&self) -> &[(usize, u64)] {
        &self.0
    }

    /// Each lane's page, and its place in that page. It must be filled again afterwards.
    #[inline(always)]
    pub fn drain(&mut self) -> impl Iterator<Item = (usize, usize)> {
        self.drain_by::<1>().map(|(page, lane, _)| (page, lane))
    }

    /// Each run of `N` lanes that has any: its page, its first lane, and the mask from there on.
    #[inline(always)]
    pub(crate) fn drain_by<const N: usize>(&mut self) -> impl Iterator<Item = (usize, usize, u64)> {
        let (masks, mut at) = (&mut *self.0, 0);
        std::iter::from_fn(move || {
            let (page, mask) = masks.get_mut(at)?;
            let (first, all) = (mask.trailing_zeros() as usize % PAGE_LANES / N * N, *mask);
            *mask &= if N == 1 { all.wrapping_sub(1) } else { u64::MAX << N << first };
            at += usize::from(*mask == 0);
            Some((*page, first, all >> first))
        })
    }
}
