//! Families: an attached one is seen as one, and no child comes before its parent or outstays it.
//!
//! A child that is in view had its parent there a tick ago. So only the children that enter, those
//! whose parents leave and those that have changed parents need to be looked at.

use worldcell_kernels::NEVER;

use super::sight::bar;
use crate::entities::index::{Seat, Tag};
use crate::interest::context::Turn;
use crate::interest::pairs::split;
use crate::interest::sheet::{Mask, lanes_of};

impl Turn<'_> {
    /// Wants the whole of each attached family that has a reason. Returns whether there was any.
    #[inline(never)]
    pub(super) fn include_attached(&mut self) -> bool {
        let (members, are_whole) = self.count_attached();
        if !are_whole {
            self.complete_families();
        }
        members > 0
    }

    /// The attached entities that are wanted, and whether their families are wanted whole, as they
    /// mostly are. They are if each one's carrier is, and the carriers have no more children than these.
    fn count_attached(&self) -> (usize, bool) {
        let (seats, own) = (self.shared.seats, self.witness.slot);
        let (mut members, mut missing_children, mut has_carriers) = (0, 0_i64, true);
        let mut count = |seat: Seat| {
            let ties = seats.ties[seat.index()];
            members += 1;
            missing_children += i64::from(ties.attached_children) - i64::from(ties.is_attached);
            has_carriers &= !ties.is_attached
                || ties.parent == own
                || self.wanted_lane(ties.parent as usize).is_some();
        };
        for (page, (tags, wanted)) in self.sheet.tags.iter().zip(&*self.sheet.wanted).enumerate() {
            lanes_of(page, tags[Tag::Attached] & wanted)
                .for_each(|lane| count(self.sheet.blocks.seat(lane)));
        }
        let own_seat = seats.seat(own as usize);
        if seats.has(Tag::Attached, own_seat) && self.wanted_lane(own as usize).is_none() {
            count(own_seat);
        }
        (members, has_carriers && missing_children == 0)
    }

    fn complete_families(&mut self) {
        let Self { shared, witness, sheet, .. } = self;
        let (rules, seats, own) = (shared.rules, shared.seats, witness.slot as usize);
        let (sight, layers) = (witness.sight.as_deref(), witness.settings.layers);
        let is_allowed = |slot: usize| {
            slot == own
                || shared.entities.is_live(slot)
                    && bar(sight, layers, shared.entities, slot).is_none()
        };
        // A member's reason counts if nothing above it is barred. The witness's own always does.
        let root_of = |member: usize| {
            let mut above =
                std::iter::successors(rules.carrier(member), |&slot| rules.carrier(slot));
            above.try_fold(member, |_, slot| is_allowed(slot).then_some(slot))
        };

        sheet.ranks.clear();
        rules.is_in_attached_family(own).then(|| sheet.ranks.push(rules.family_root(own) as u64));
        for (page, tags) in sheet.tags.iter().enumerate() {
            for lane in lanes_of(page, tags[Tag::Attached] & sheet.wanted[page]) {
                root_of(seats.slot(sheet.blocks.seat(lane)))
                    .inspect(|&root| sheet.ranks.push(root as u64));
            }
        }
        sheet.ranks.sort_unstable();
        sheet.lanes.clear();
        for root in sheet.ranks.chunk_by(u64::eq).map(|same| same[0] as usize) {
            rules.walk_attached(root, &mut |slot| {
                let is_allowed = is_allowed(slot);
                if is_allowed && slot != own {
                    sheet.lanes.push(sheet.blocks.include(seats.seat(slot)) as u32);
                }
                is_allowed
            });
        }
        // The new blocks need their distances, but a listed view wants nothing for being near.
        let known_pages = self.sheet.wanted.len();
        self.measure(false);
        self.sheet.wanted[known_pages..].fill(0);
        self.sheet.lanes.iter().for_each(|&lane| self.sheet.wanted.insert(lane as usize));
    }

    /// Stops wanting the children whose parents are not wanted.
    #[inline]
    pub(super) fn keep_children_with_parents(&mut self) {
        self.sheet.held.clear();
        if self.shared.rules.has_families() {
            self.drop_orphans();
        }
    }

    /// Leaves in `held` the children in view that may have a parent which the client lacks.
    #[inline(never)]
    fn drop_orphans(&mut self) {
        let (seats, must_review) = (self.shared.seats, self.witness.must_review);
        for page in 0..self.sheet.wanted.len() {
            let (tags, seen) = (&self.sheet.tags[page], self.sheet.seen[page]);
            let in_doubt =
                tags[Tag::Child] & if must_review { u64::MAX } else { !seen | tags[Tag::Review] };
            for lane in lanes_of(page, seen & !self.sheet.wanted[page]) {
                if seats.is_parent(self.sheet.blocks.seat(lane)) {
                    self.drop_family(self.slot_at(lane));
                }
            }
            for lane in lanes_of(page, in_doubt & self.sheet.wanted[page]) {
                if !self.belongs(seats.ties[self.sheet.blocks.seat(lane).index()].parent as usize) {
                    self.drop_family(self.slot_at(lane));
                } else if self.sheet.seen.has(lane) {
                    self.sheet.held.push(lane as u32);
                }
            }
        }
    }

    fn wanted_lane(&self, slot: usize) -> Option<usize> {
        self.lane_of(slot).filter(|&lane| self.sheet.wanted.has(lane))
    }

    /// Whether an entity and all above it are wanted. The witness's own entity always counts.
    fn belongs(&self, slot: usize) -> bool {
        slot == self.witness.slot as usize
            || self
                .wanted_lane(slot)
                .is_some_and(|lane| self.parent_at(lane).is_none_or(|it| self.belongs(it)))
    }

    /// The slot of a lane's parent.
    #[inline]
    fn parent_at(&self, lane: usize) -> Option<usize> {
        let (seats, seat) = (self.shared.seats, self.sheet.blocks.seat(lane));
        seats.has(Tag::Child, seat).then(|| seats.ties[seat.index()].parent as usize)
    }

    fn drop_family(&mut self, slot: usize) {
        self.lane_of(slot).inspect(|&lane| self.sheet.wanted.remove(lane));
        if slot != self.witness.slot as usize {
            let rules = self.shared.rules;
            rules.children(slot).for_each(|child| self.drop_family(child));
        }
    }

    /// An entity's parent's lane, unless the client needs no such parent.
    pub(super) fn parent_lane(&self, lane: usize) -> Option<usize> {
        self.wanted_lane(self.parent_at(lane)?)
    }

    /// Whether the client is known to have a lane's entity.
    fn is_known(&self, lane: usize) -> bool {
        self.sheet.seen.has(lane) && !self.witness.pairs.is_unconfirmed(lane)
    }

    /// Puts each child's enter after its parent's, or off if that cannot be in this packet. An
    /// update names the entity's parent, so it is held until the client has that.
    #[inline(never)]
    pub(in crate::interest) fn order_families(&mut self) {
        let mut held = std::mem::take(&mut self.sheet.held);
        let mut count = 0;
        for at in 0..held.len() {
            let lane = held[at] as usize;
            held[count] = lane as u32;
            count += usize::from(
                self.sheet.wanted.has(lane)
                    && self.parent_lane(lane).is_some_and(|it| !self.is_known(it)),
            );
        }
        held.set_len(count);
        (self.witness.must_review, self.sheet.held) = (count > 0, held);
        for candidate in 0..self.sheet.candidates.len() {
            let (page, bit) = split(self.sheet.candidates[candidate] as usize);
            if self.sheet.tags[page][Tag::Child] & bit != 0 {
                self.sheet.candidate_keys[candidate] = self.key_after_parent(candidate);
            }
        }
    }

    fn key_after_parent(&self, candidate: usize) -> i32 {
        let (lane, key) =
            (self.sheet.candidates[candidate] as usize, self.sheet.candidate_keys[candidate]);
        let Some(parent) = self.parent_lane(lane).filter(|&parent| !self.is_known(parent)) else {
            return key;
        };
        // An enter that is larger than the budget is sent out of order.
        let fits =
            |candidate: usize| self.enter_bytes(candidate) <= self.witness.settings.budget_bytes;
        match self.sheet.candidate(parent) {
            Some(parent) if fits(parent) && fits(candidate) => {
                key.max(self.key_after_parent(parent).saturating_add(1))
            }
            _ => NEVER,
        }
    }
}
