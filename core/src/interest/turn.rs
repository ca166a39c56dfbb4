//! The turns of one batch of witnesses.

use worldcell_kernels::{Bounds, LANES, prefetch, prefetch_slice, set_bits};

use super::context::{Shared, Turn};
use super::packet::outbox::{BATCH_WITNESSES, Batch};
use super::sheet::Sheet;
use super::witness::WitnessState;
use crate::entities::index::{Forward, Tag};

/// How many witnesses may share one walk of the index.
const NEIGHBOURS: usize = 24;

/// By this packet a view has shown its usual size.
const WARM_PACKETS: u64 = 64;

impl Shared<'_> {
    pub(super) fn take_turns(
        &self,
        mut witnesses: &mut [WitnessState],
        sheet: &mut Sheet,
        batch: &mut Batch,
    ) {
        // All at once, so that the cache misses overlap.
        let mut places = [([0.0; 3], 0.0); BATCH_WITNESSES];
        for (place, witness) in places.iter_mut().zip(&*witnesses) {
            *place = (
                self.seats.position(self.seats.seat(witness.slot as usize)),
                witness.settings.radius,
            );
            batch.extent.include(place.0, &witness.settings);
        }
        self.find_audible(batch);
        sheet.neighbourhood.centres = Bounds::EMPTY;

        let mut places = &places[..witnesses.len()];
        while let Some(witness) = witnesses.split_off_first_mut() {
            let lens = witness.lens(places[0].0);
            witness.is_open = false;
            if !self.events.is_empty() {
                self.hear(witness, &lens, batch);
            }
            if !self.may_sleep(witness, places[0].0) {
                self.find_neighbourhood(places, sheet);
                prefetch_ahead(witnesses);
                let upcoming = witnesses.first().map_or(&[][..], |next| &next.pairs.pages);
                Turn { shared: self, witness, lens, sheet, batch, upcoming }.run();
            }
            batch.stats.visible_pairs += witness.pairs.len();
            places = &places[1..];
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

    /// Makes the sheet's neighbourhood serve the first of `places`, and as many after it as are near.
    #[inline]
    fn find_neighbourhood(&self, places: &[([f32; 3], f32)], sheet: &mut Sheet) {
        let (([x, y, _], radius), near) = (places[0], &mut sheet.neighbourhood);
        if radius <= near.radius && near.centres.gap_squared(&Bounds::at(x, y)) == 0.0 {
            return;
        }
        (near.centres, near.radius) = (Bounds::at(x, y), radius);
        for &([x, y, _], other) in places.iter().take(NEIGHBOURS) {
            let centres = near.centres.union(Bounds::at(x, y));
            let [width, depth] = centres.size();
            if width.max(depth) <= 8.0 * radius && other <= 3.0 * radius {
                (near.centres, near.radius) = (centres, near.radius.max(other));
            }
        }
        self.index.find_nearby(&near.centres, (near.radius, 0.0), &mut near.clusters);
    }
}

/// Each pointer is followed one turn after it was fetched: a state, its lists, their contents.
#[inline]
fn prefetch_ahead(later: &[WitnessState]) {
    later.get(3).into_iter().for_each(prefetch);
    if let Some(witness) = later.get(2) {
        witness.flights.as_deref().into_iter().for_each(prefetch);
        witness.sight.as_deref().into_iter().for_each(prefetch);
    }
    if let Some(witness) = later.get(1) {
        witness.pairs.pages.iter().step_by(8).take(4).for_each(prefetch);
        witness.pairs.links.iter().step_by(8).take(4).for_each(prefetch);
        witness.flights.iter().for_each(|flights| prefetch_slice(&flights.packets));
    }
    if let Some(next) = later.first() {
        next.pairs.links.iter().take(24).for_each(|link| prefetch(&**link));
        next.flights.iter().flat_map(|it| it.packets.first()).for_each(|it| prefetch(&*it.load));
        next.sight.iter().for_each(|sight| prefetch_slice(&sight.groups));
    }
}

impl Turn<'_> {
    #[inline]
    fn run(&mut self) {
        self.open();
        self.settle_answers();
        let is_capped = self.see();
        let backlog = self.rank();
        let is_done = self.pack(backlog);

        (self.witness.is_settled, self.witness.is_capped) = (is_done && !is_capped, is_capped);
        let batch = &mut *self.batch;
        batch.stats.witnesses_visited += 1;
        batch.stats.capped_witnesses += usize::from(is_capped);
        batch.pairs_visited += self.witness.pairs.len();
        batch.most_pages = batch.most_pages.max(self.sheet.wanted.len());
    }

    /// Starts the sheet with the witness's blocks, once its pairs have followed their entities.
    #[inline]
    fn open(&mut self) {
        let Self { shared, witness, sheet, .. } = self;
        witness.schedule.catch_up(shared.tick, shared.policy.window, &mut witness.pairs);
        witness.pairs.advance_origin(shared.tick as i64);
        if shared.seats.needs.tolerances {
            witness.pairs.keep_mirrors(&shared.pools.pages);
        }
        if witness.next_packet < WARM_PACKETS {
            witness.pairs.make_room();
        }
        sheet.blocks.start(&witness.pairs.pages, witness.pairs.blocks());
        match self.witness.pairs.has_links || self.witness.pairs.has_mirrors {
            false => self.take_news::<false>(),
            true => self.take_news::<true>(),
        }
        self.drop_empty_blocks();
        self.sheet.own_blocks = self.sheet.blocks.list.len();
    }

    /// Notes which pairs have changed, and has those whose entities have new seats follow them.
    #[inline]
    fn take_news<const HAS_SIDE_PAGES: bool>(&mut self) {
        let Self { shared: Shared { seats, pools, policy, .. }, witness, sheet, .. } = self;
        sheet.lanes.clear();
        for number in 0..witness.pairs.pages.len() {
            let page = &mut witness.pairs.pages[number];
            let [changed, vacated] = seats.gather_all([Tag::Changed, Tag::Vacated], &page.blocks);
            if policy.sends_updates {
                page.changed |= changed & page.seen & !vacated;
            }
            let vacated = vacated & (page.seen | page.queued);
            if vacated == 0 {
                continue;
            }
            sheet.moving.lift::<HAS_SIDE_PAGES>(
                &mut witness.pairs,
                (number, vacated),
                |seat, is_seen| match seats.forward(seat) {
                    Forward::To { seat, is_changed } => {
                        Some((seat, is_changed & is_seen & policy.sends_updates))
                    }
                    Forward::Despawned { slot } => {
                        is_seen.then(|| sheet.lanes.push(slot as u32));
                        None
                    }
                },
            );
        }
        sheet.moving.land::<HAS_SIDE_PAGES>(&mut witness.pairs, |pairs, seat| {
            let lane = sheet.blocks.include(seat);
            if sheet.blocks.list.len() > pairs.blocks() {
                pairs.add_block(seat.block() as u32, &pools.pages);
            }
            lane
        });
        (0..self.sheet.lanes.len()).for_each(|at| self.note_despawn(self.sheet.lanes[at] as usize));
    }

    /// From the back, so that the block which takes a dropped one's place is not empty too.
    #[inline]
    fn drop_empty_blocks(&mut self) {
        const LOW: u64 = 0x7F7F_7F7F_7F7F_7F7F;
        let pairs = &mut self.witness.pairs;
        for number in (0..pairs.pages.len()).rev() {
            let used = pairs.pages[number].seen | pairs.pages[number].queued;
            // The top bit of each byte that is 0, among the places that hold a block.
            let unused_places = ((number + 1) * LANES).saturating_sub(pairs.blocks()) as u32;
            let empty =
                !(((used & LOW) + LOW) | used | LOW) & u64::MAX.unbounded_shr(8 * unused_places);
            for bit in set_bits(empty.swap_bytes()) {
                let place = number * LANES + (LANES - 1 - bit / LANES);
                pairs.remove_block(place);
                self.sheet.blocks.swap_remove(place);
            }
        }
        pairs.trim(&self.shared.pools.pages);
    }
}
