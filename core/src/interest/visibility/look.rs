//! The second step of a turn: which lanes belong in view.

use worldcell_kernels::{self as kernels, Buffer, LANES, Lens, PAGE_LANES, prefetch};

use super::sight::{PairVisibility, layer_bar};
use crate::entities::index::{Tag, Tags};
use crate::interest::context::{Shared, Turn};
use crate::interest::sheet::{Mask, lanes_of, paged_mut};

impl Turn<'_> {
    /// Works out what is wanted, and turns the pairs that are not into leaves. Returns whether a
    /// cap cut the view.
    #[inline]
    pub(in crate::interest) fn see(&mut self) -> bool {
        let pages = &self.witness.pairs.pages;
        self.sheet
            .seen
            .refill(pages.len())
            .iter_mut()
            .zip(pages)
            .for_each(|(seen, page)| *seen = page.seen);
        self.look(false);
        self.keep_children_with_parents();
        if self.witness.sight.is_some() || self.shared.seats.needs.coincidence {
            self.bring_nearer();
        }
        let is_capped = self.cap_view();
        if self.shared.seats.needs.retention {
            for page in 0..self.witness.pairs.pages.len() {
                let leaving = self.sheet.seen[page] & !self.sheet.wanted[page];
                lanes_of(page, leaving).for_each(|lane| self.retain_if_current(lane));
            }
        }
        let Self { shared, witness, sheet, .. } = self;
        // The keys of the leaves are read later, once they are in cache.
        sheet.has_old_enters = witness.pairs.keep(&sheet.wanted, &mut sheet.sparse, |seat| {
            prefetch(&shared.seats.identities[seat.index()]);
            sheet.leaving.push(seat);
        });
        is_capped
    }

    /// No fewer than the pairs that the witness would have without a cap or a budget.
    pub(in crate::interest) fn demand(&mut self) -> u32 {
        self.shared.index.find_near_lens(&self.lens, self.lens.hysteresis, &mut self.sheet.nearby);
        self.sheet.blocks.start(0);
        self.sheet.seen.clear();
        self.look(true);
        let wanted = self.sheet.wanted.iter().map(|mask| mask.count_ones()).sum::<u32>();
        wanted.min(self.witness.settings.max_entities.unwrap_or(u32::MAX))
    }

    /// Fills `wanted` by every rule but those of parents and caps. With `as_if_seen`, the
    /// hysteresis applies to every entity.
    #[inline(always)]
    fn look(&mut self, as_if_seen: bool) {
        self.sheet.lenses.clear();
        self.sheet.wanted.clear();
        self.sheet.named.clear();
        self.sheet.tags.clear();
        self.batch.blocks_visited += self.sheet.blocks.list.len();
        let margin = if as_if_seen { self.lens.hysteresis } else { 0.0 };
        let is_listed = self.witness.sight.as_ref().is_some_and(|sight| sight.listed.is_some());
        if !is_listed {
            self.scan(None, margin);
        }
        let has_rules = self.witness.sight.is_some() || self.witness.settings.sees_own_entity;
        if has_rules {
            self.include_named(margin);
        }
        self.upcoming.fetch();
        self.measure(as_if_seen);
        if is_listed {
            self.sheet.wanted.fill(0);
        }
        if has_rules {
            self.apply_named();
        }
        let own = self.witness.slot as usize;
        if let Some(lane) = self.lane_of(own).filter(|_| !self.witness.settings.sees_own_entity) {
            self.sheet.wanted.remove(lane);
        }
        self.witness.is_entangled = self.shared.rules.has_attachments() && self.include_attached();
    }

    /// Lists the blocks that the witness's own circle, or else a viewpoint, may newly see into.
    #[inline(always)]
    fn scan(&mut self, viewpoint: Option<&Lens>, margin: f32) {
        let Self { shared, sheet, .. } = self;
        let (lens, nearby) = match viewpoint {
            None => (&self.lens, (&mut sheet.nearby, self.lookout)),
            Some(lens) => {
                shared.index.find_near_lens(lens, margin, &mut sheet.near_viewpoint);
                (lens, (&mut sheet.near_viewpoint, 0))
            }
        };
        let (first, blocks) = (sheet.blocks.list.len(), &mut sheet.blocks);
        let marks = (&*blocks.marks, blocks.first_mark);
        kernels::scan(
            shared.simd,
            (lens, margin),
            nearby,
            &shared.seats.boxes,
            marks,
            &mut blocks.list,
        );
        blocks.mark_from(first);
        self.batch.blocks_visited += blocks.list.len() - first;
    }

    /// Measures the pages that have been listed since the last call, through every lens.
    #[inline(always)]
    pub(super) fn measure(&mut self, as_if_seen: bool) {
        let Self { shared, sheet, .. } = self;
        let (first, pages) = (sheet.wanted.len(), sheet.blocks.end_page());
        sheet.seen.resize(pages, if as_if_seen { u64::MAX } else { 0 });
        let (seats, blocks) = (shared.seats, &sheet.blocks.pages()[first..]);
        if shared.rules.has_families() || seats.needs.coincidence || seats.needs.tolerances {
            let tags = sheet.tags.refill(pages)[first..].iter_mut();
            let all = seats.tags();
            for (tags, blocks) in tags.zip(blocks) {
                *tags = Tags::of(std::array::from_fn(|place| all[blocks[place] as usize]));
            }
        }
        let lanes = (blocks, &sheet.seen[first..]);
        measure_through(shared, &self.lens, lanes, &mut sheet.distances, &mut sheet.wanted);
        if !sheet.lenses.is_empty() {
            self.measure_viewpoints(first);
        }
    }

    #[inline(never)]
    fn measure_viewpoints(&mut self, first: usize) {
        let Self { shared, sheet, .. } = self;
        let lanes = (&sheet.blocks.pages()[first..], &sheet.seen[first..]);
        for ((lens, _), viewpoint) in sheet.lenses.iter().zip(&mut sheet.viewpoints) {
            viewpoint.sees.set_len(first);
            measure_through(shared, lens, lanes, &mut viewpoint.distances, &mut viewpoint.sees);
            let pages = sheet.wanted[first..].iter_mut().zip(&viewpoint.sees[first..]);
            pages.for_each(|(wanted, sees)| *wanted |= sees);
        }
    }

    /// Lists the blocks of what the witness's rules name, and of what its viewpoints may see.
    #[inline(never)]
    fn include_named(&mut self, margin: f32) {
        let Self { shared, witness, sheet, .. } = self;
        let entities = shared.entities;
        sheet.lanes.clear();
        let mut include =
            |slot: usize| sheet.lanes.push(sheet.blocks.include(shared.seats.seat(slot)) as u32);
        if witness.settings.sees_own_entity {
            include(witness.slot as usize);
        }
        let Some(sight) = &witness.sight else { return };
        let always = sight.visibilities.iter().filter(|&(_, &rule)| rule == PairVisibility::Always);
        let always =
            always.map(|(entity, _)| entity).take(if sight.shows_any() { usize::MAX } else { 0 });
        for &entity in always.chain(sight.listed.iter().flatten()) {
            let is_there = entities.slots.contains(entity) && !entities.is_withheld(entity.index());
            is_there.then(|| include(entity.index()));
        }
        if sight.listed.is_some() {
            return;
        }
        let in_groups = sight.groups.iter().flat_map(|&group| shared.rules.visible_to(group));
        let has_layers = shared.seats.needs.may_filter(self.lens.layers);
        in_groups
            .filter(|&slot| !has_layers || layer_bar(self.lens.layers, entities, slot).is_none())
            .for_each(include);
        sheet
            .lenses
            .extend(witness.viewpoints(&self.lens, entities).map(|(_, lens, boost)| (lens, boost)));
        for at in 0..self.sheet.lenses.len() {
            self.scan(Some(&{ self.sheet.lenses[at].0 }), margin);
        }
    }

    /// Shows what `include_named` found, and hides what is hidden.
    #[inline(never)]
    fn apply_named(&mut self) {
        let Self { shared, witness, sheet, .. } = self;
        sheet.named.resize(sheet.wanted.len(), 0);
        sheet.lanes.iter().for_each(|&lane| sheet.named.insert(lane as usize));
        sheet.wanted.iter_mut().zip(&*sheet.named).for_each(|(wanted, named)| *wanted |= named);
        let Some(sight) = &mut witness.sight else { return };
        // A slot that is used again is hidden by no older rule, and rules for the dead go in time.
        let mut is_stale = shared.tick.wrapping_add(witness.key).is_multiple_of(64);
        for (&entity, _) in
            sight.visibilities.iter().filter(|&(_, &rule)| rule == PairVisibility::Hidden)
        {
            let seat = shared.seats.seat(entity.index());
            if let Some(lane) = sheet.blocks.lane(seat) {
                match shared.seats.identities[seat.index()].id == entity {
                    true => sheet.wanted.remove(lane),
                    false => is_stale = true,
                }
            }
        }
        if is_stale {
            sight.forget_despawned(shared.entities);
        }
    }

    /// Makes each lane count as near as any viewpoint sees it, and coincident ones as distance 0.
    #[inline(never)]
    fn bring_nearer(&mut self) {
        let Self { shared, witness, sheet, .. } = self;
        if !sheet.lenses.is_empty() {
            let [viewpoints @ .., own] = &mut sheet.viewpoints;
            own.distances.set_len(sheet.distances.len());
            own.distances.copy_from_slice(&sheet.distances);
            for ((_, boost), viewpoint) in sheet.lenses.iter().zip(viewpoints) {
                for lane in
                    viewpoint.sees.iter().enumerate().flat_map(|(page, &mask)| lanes_of(page, mask))
                {
                    sheet.distances[lane] =
                        sheet.distances[lane].min(viewpoint.distances[lane] / (boost * boost));
                }
            }
        }
        let priorities =
            witness.sight.as_ref().map(|sight| &sight.priorities).filter(|it| !it.is_empty());
        if !shared.seats.needs.coincidence && priorities.is_none() {
            return;
        }
        sheet.masks.clear();
        sheet.masks.resize(sheet.wanted.len(), 0);
        sheet
            .masks
            .iter_mut()
            .zip(&*sheet.tags)
            .for_each(|(mask, tags)| *mask = tags[Tag::Coincident]);
        for (&entity, curve) in
            priorities.into_iter().flatten().filter_map(|(entity, it)| Some((entity, it.curve?)))
        {
            let lane = sheet.blocks.lane(shared.seats.seat(entity.index()));
            match lane.filter(|_| shared.entities.slots.contains(entity)) {
                Some(lane) if shared.policy.curves.traits()[usize::from(curve.0)].is_coincident => {
                    sheet.masks.insert(lane)
                }
                Some(lane) => sheet.masks.remove(lane),
                None => {}
            }
        }
        for (page, &mask) in sheet.masks.iter().enumerate() {
            lanes_of(page, mask).for_each(|lane| sheet.distances[lane] = 0.0);
        }
    }
}

/// Adds some pages' distances, and what a lens sees of them, after the pages that `sees` has.
#[inline(always)]
fn measure_through(
    shared: &Shared,
    lens: &Lens,
    pages @ (blocks, _): (&[[u32; LANES]], &[u64]),
    distances: &mut Buffer<f32>,
    sees: &mut Buffer<u64>,
) {
    let first = sees.len();
    let distances = &mut paged_mut(distances.refill((first + blocks.len()) * PAGE_LANES))[first..];
    let scene = shared.seats.scene(lens);
    kernels::measure(shared.simd, (lens, &scene), pages, distances, sees.extend_by(blocks.len()));
}
