//! Fetching the next witnesses' memory during this one's turn. No cache holds all the pairs.

use worldcell_kernels::{Page, prefetch, prefetch_slice};

use super::pairs::LinkPage;
use super::witness::WitnessState;

/// A turn calls [`Upcoming::fetch`] this often. All at once would stall, as few lines can be on
/// their way together.
const FETCHES: usize = 6;

/// What is left to fetch of the next witness's pages.
#[derive(Default)]
pub(super) struct Upcoming<'a> {
    pages: &'a [Box<Page>],
    links: &'a [Box<LinkPage>],
    /// The pages of one call.
    share: usize,
}

impl<'a> Upcoming<'a> {
    /// Takes the witnesses whose turns follow. Each pointer is followed a turn after it was fetched.
    #[inline]
    pub(super) fn new(later: impl Fn(usize) -> Option<&'a WitnessState>) -> Self {
        if let Some(witness) = later(2) {
            witness.flights.as_deref().into_iter().for_each(prefetch);
            witness.sight.as_deref().into_iter().for_each(prefetch);
        }
        later(1).into_iter().for_each(Self::fetch_lists);
        let Some(next) = later(0) else { return Self::default() };
        next.flights.as_ref().and_then(|it| it.packets.first()).inspect(|it| it.prefetch());
        next.sight.iter().for_each(|sight| prefetch_slice(&sight.groups));
        let (pages, links) = (&*next.pairs.pages, &*next.pairs.links);
        Self { pages, links, share: pages.len().div_ceil(FETCHES).max(2) }
    }

    #[inline]
    pub(super) fn fetch_lists(witness: &WitnessState) {
        let pairs = &witness.pairs;

        prefetch_slice(&pairs.pages);
        if pairs.has_links {
            prefetch_slice(&pairs.links);
            witness.flights.iter().for_each(|flights| prefetch_slice(&flights.packets));
        }
    }

    #[inline(always)]
    pub(super) fn fetch(&mut self) {
        if !self.pages.is_empty() {
            self.fetch_share();
        }
    }

    #[inline(never)]
    fn fetch_share(&mut self) {
        let (pages, links);
        (pages, self.pages) = self.pages.split_at(self.share.min(self.pages.len()));
        pages.iter().for_each(|page| prefetch(&**page));
        if !self.links.is_empty() {
            (links, self.links) = self.links.split_at(pages.len());
            links.iter().for_each(|link| prefetch(&**link));
        }
    }
}
