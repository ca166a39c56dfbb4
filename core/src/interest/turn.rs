//! The turns of one batch of witnesses.

use arrayvec::ArrayVec;
use worldcell_kernels::{Bounds, LANES, Lookouts, prefetch};

use super::context::{Shared, Turn};
use super::packet::outbox::{BATCH_WITNESSES, Batch};
use super::sheet::Sheet;
use super::upcoming::Upcoming;
use super::witness::WitnessState;
use crate::entities::index::{Forward, Tag, Tags};

/// A witness that gets a turn, and where it is.
type Awake<'a> = (&'a mut WitnessState, [f32; 3]);

/// By this packet a view has shown its usual size.
const WARM_PACKETS: u64 = 64;

impl Shared<'_> {
    pub(super) fn take_turns(
        &self,
        witnesses: &mut [WitnessState],
        sheet: &mut Sheet,
        batch: &mut Batch,
    ) {
        let mut awake = ArrayVec::new();
        self.wake(witnesses, batch, &mut awake);
        awake.iter().take(2).for_each(|(witness, _)| Upcoming::fetch_lists(witness));
        let mut later = &mut *awake;
        for lookout in (0..Lookouts::MOST).cycle() {
            if lookout == 0 && !later.is_empty() {
                self.find_nearby(later, sheet);
            }
            let Some((witness, at)) = later.split_off_first_mut() else { return };
            let upcoming = Upcoming::new(|turns| later.get(turns).map(|it| &*it.0));
            let lens = witness.lens(*at);
            Turn { shared: self, witness, lens, lookout, sheet, batch, upcoming }.run();
        }
    }

    /// Offers the tick's events, and lists the witnesses that cannot sleep through it.
    fn wake<'a>(
        &self,
        witnesses: &'a mut [WitnessState],
        batch: &mut Batch,
        awake: &mut ArrayVec<Awake<'a>, BATCH_WITNESSES>,
    ) {
        // All at once, so that the cache misses overlap.
        let (mut slots, mut places) = ([0; BATCH_WITNESSES], [[0.0; 3]; BATCH_WITNESSES]);
        for (slot, witness) in slots.iter_mut().zip(&*witnesses) {
            *slot = witness.slot as usize;
            self.seats.prefetch_seat(*slot);
        }
        for (place, &slot) in places.iter_mut().zip(&slots[..witnesses.len()]) {
            *place = self.seats.position(self.seats.seat(slot));
        }
        places.iter().zip(&*witnesses).for_each(|(&at, it)| batch.extent.include(at, &it.settings));
        self.find_audible(batch);
        for (witness, at) in witnesses.iter_mut().zip(places) {
            witness.is_open = false;
            if !self.events.is_empty() {
                self.hear(witness, &witness.lens(at), batch);
            }
            if self.may_sleep(witness, at) {
                batch.stats.visible_pairs += witness.pairs.len();
            } else {
                prefetch(witness);
                awake.push((witness, at));
            }
        }
    }

    /// Whether it is owed nothing, and nothing that it could notice has changed.
    #[inline]
    fn may_sleep(&self, witness: &WitnessState, [x, y, _]: [f32; 3]) -> bool {
        if !witness.is_settled || witness.pairs.len() > self.view_limit {
            return false;
        }
        let looks_afar = witness.is_entangled
            || witness.extras.is_some() && !self.retired.is_empty()
            || witness.sight.as_ref().is_some_and(|it| it.reaches_afar() || !it.groups.is_empty());
        let (radius, hysteresis) = (witness.settings.radius, witness.settings.hysteresis);
        !self.index.has_news()
            || !looks_afar && !self.index.has_news_near(&Bounds::at(x, y), radius, hysteresis)
    }

    /// Finds the clusters near the first few of these witnesses.
    fn find_nearby(&self, witnesses: &[Awake], sheet: &mut Sheet) {
        let lookouts = Lookouts::new(witnesses.iter().map(|(it, at)| (*at, it.settings.radius)));
        let Sheet { queues, nearby, blocks, .. } = sheet;
        let fetch = |cluster: usize| prefetch(&blocks.marks[cluster]);
        self.index.find_near_lookouts((self.simd, &lookouts), queues, nearby, fetch);
    }
}

impl Turn<'_> {
    #[inline]
    fn run(&mut self) {
        self.upcoming.fetch();
        self.open();
        if self.witness.flights.is_some() {
            self.settle_answers();
        }
        self.upcoming.fetch();
        let is_capped = self.see();
        self.upcoming.fetch();
        let backlog = self.rank();
        self.upcoming.fetch();
        let is_done = self.pack(backlog);

        (self.witness.is_settled, self.witness.is_capped) = (is_done && !is_capped, is_capped);
        let batch = &mut *self.batch;
        batch.stats.witnesses_visited += 1;
        batch.stats.capped_witnesses += usize::from(is_capped);
        batch.stats.visible_pairs += self.witness.pairs.len();
        batch.pairs_visited += self.witness.pairs.len();
        batch.most_pages = batch.most_pages.max(self.sheet.wanted.len());
    }

    /// Starts the sheet with the witness's blocks, once its pairs have followed their entities.
    #[inline]
    fn open(&mut self) {
        let Self { shared, witness, .. } = self;
        witness.schedule.catch_up(shared.tick, shared.policy.window, &mut witness.pairs);
        witness.pairs.advance_origin(shared.tick as i64);
        if shared.seats.needs.tolerances {
            witness.pairs.keep_mirrors(&shared.pools.pages);
        }
        if witness.next_packet < WARM_PACKETS {
            witness.pairs.make_room();
        }

        self.take_news();
        if !self.sheet.sparse.pages().is_empty() {
            match self.witness.pairs.has_links || self.witness.pairs.has_mirrors {
                false => self.follow::<false>(),
                true => self.follow::<true>(),
            }
        }
        self.drop_empty_blocks();
        self.sheet.own_blocks = self.sheet.blocks.list.len();
    }

    /// Lists and marks its blocks, notes which pairs have changed, and leaves in `sparse` those
    /// whose seats were vacated.
    #[inline(never)]
    fn take_news(&mut self) {
        let (tags, pairs, sheet) =
            (self.shared.seats.tags(), &mut self.witness.pairs, &mut *self.sheet);
        let counted = if self.shared.policy.sends_updates { u64::MAX } else { 0 };
        let (list, marks, mut mark) = sheet.blocks.start(pairs.pages.len());
        let marks = &mut marks[..tags.len()];
        sheet.sparse.fill(pairs.pages.iter_mut().zip(list).enumerate().map(
            |(number, (page, listed))| {
                let (page, mut own) = (&mut **page, [[0; 8]; LANES]);
                *listed = page.blocks;
                for (own, &block) in own.iter_mut().zip(&page.blocks) {
                    (*own, marks[block as usize], mark) = (tags[block as usize], mark, mark + 1);
                }
                let tags = Tags::of(own);
                page.changed |= tags[Tag::Changed] & page.seen & counted;
                (number, tags[Tag::Vacated] & (page.seen | page.queued))
            },
        ));
        // Unused places name the vacant block.
        marks[0] = 0;
        sheet.blocks.list.set_len(pairs.blocks());
    }

    /// Moves those pairs to their entities' new seats, or ends them.
    #[inline(never)]
    fn follow<const HAS_SIDE_PAGES: bool>(&mut self) {
        let Self { shared: Shared { seats, pools, policy, .. }, witness, sheet, lens, .. } = self;
        let is_near_sighted = witness.sight.as_ref().is_none_or(|sight| !sight.reaches_afar());
        let (from, reach) = (Bounds::at(lens.at[0], lens.at[1]), lens.radius + lens.hysteresis);
        sheet.lanes.clear();
        for &vacated in sheet.sparse.pages() {
            witness.pairs.relocate::<HAS_SIDE_PAGES>(vacated, |pairs, seat, is_seen| {
                match seats.forward(seat) {
                    // After a teleport it would take a block of its own, only to leave.
                    Forward::To { is_loose: true, .. }
                        if is_near_sighted
                            && seats.destination(seat).gap_squared(&from) > reach * reach =>
                    {
                        prefetch(&seats.identities[seat.index()]);
                        sheet.leaving.push_if(is_seen, seat);
                        None
                    }
                    Forward::To { seat, is_changed, .. } => {
                        let add = || _ = pairs.add_block(seat.block() as u32, &pools.pages);
                        Some((
                            sheet.blocks.include_with(seat, add),
                            is_changed & policy.sends_updates,
                        ))
                    }
                    Forward::Despawned { slot } => {
                        sheet.lanes.push_if(is_seen, slot as u32);
                        None
                    }
                }
            });
        }
        (0..self.sheet.lanes.len()).for_each(|at| self.note_despawn(self.sheet.lanes[at] as usize));
    }

    /// From the back, so that the block which takes a dropped one's place is not empty too.
    #[inline]
    fn drop_empty_blocks(&mut self) {
        const LOW: u64 = 0x7F7F_7F7F_7F7F_7F7F;
        let (pairs, sheet) = (&mut self.witness.pairs, &mut *self.sheet);
        let mut in_use = u64::MAX >> (8 * (pairs.blocks().wrapping_neg() % LANES));
        sheet.sparse.fill(pairs.pages.iter().enumerate().rev().map(|(number, page)| {
            let used = page.seen | page.queued;
            // The top bit of each byte that is 0.
            let empty =
                !(((used & LOW) + LOW) | used | LOW) & std::mem::replace(&mut in_use, u64::MAX);
            (number, empty.swap_bytes())
        }));
        for (number, bit) in sheet.sparse.drain() {
            let place = number * LANES + (LANES - 1 - bit / LANES);
            pairs.remove_block(place);
            sheet.blocks.swap_remove(place);
        }
        pairs.trim(&self.shared.pools.pages);
    }
}
