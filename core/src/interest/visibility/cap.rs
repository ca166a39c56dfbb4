//! The caps on one view and on all pairs: past either, a witness keeps what matters most.

use worldcell_kernels::PAGE_LANES;

use crate::entities::index::Tag;
use crate::interest::context::Turn;
use crate::interest::sheet::{Mask, lanes_of};

/// A rank is a class, above the bits of a distance, above room for ties and generations.
const DISTANCE_SHIFT: u32 = 8;
const CLASS_SHIFT: u32 = 40;
/// In a tie, an entity must be strictly nearer to displace one that is in view.
const NOT_SEEN: u64 = 1 << 6;

/// The largest view size at which the views, each cut to it, hold at most `max_pairs` in all.
/// Sorts `demands`.
pub(in crate::interest) fn fair_view_limit(demands: &mut [u32], max_pairs: usize) -> usize {
    if demands.iter().map(|&demand| demand as usize).sum::<usize>() <= max_pairs {
        return usize::MAX;
    }
    demands.sort_unstable();
    let mut left = max_pairs;
    for (served, &demand) in demands.iter().enumerate() {
        let share = left / (demands.len() - served);
        if demand as usize > share {
            return share;
        }
        left -= demand as usize;
    }
    usize::MAX
}

impl Turn<'_> {
    /// Cuts what is wanted down to the limit, and says whether it had to.
    #[inline]
    pub(super) fn cap_view(&mut self) -> bool {
        let own_limit =
            self.witness.settings.max_entities.map_or(usize::MAX, |limit| limit as usize);
        let (limit, wanted) = (own_limit.min(self.shared.view_limit), &self.sheet.wanted);
        let is_over = limit < wanted.len() * PAGE_LANES
            && limit < wanted.iter().map(|mask| mask.count_ones() as usize).sum();
        if is_over {
            self.cut(limit);
        }
        is_over
    }

    #[inline(never)]
    fn cut(&mut self, limit: usize) {
        self.rank_lanes();
        self.sheet.ranked.clear();
        for page in 0..self.sheet.wanted.len() {
            let children = self.sheet.tags.get(page).map_or(0, |tags| tags[Tag::Child]);
            for lane in lanes_of(page, self.sheet.wanted[page]) {
                let is_child = children >> (lane % PAGE_LANES) & 1 == 1;
                let rank =
                    if is_child { self.rank_after_parent(lane) } else { self.sheet.ranks[lane] };
                self.sheet.ranked.push((rank, lane as u32));
            }
        }
        self.sheet.ranked.select_nth_unstable(limit);
        self.sheet.ranked[limit..]
            .iter()
            .for_each(|&(_, lane)| self.sheet.wanted.remove(lane as usize));
    }

    /// The own family comes first, then what is seen at any distance, then the rest.
    fn rank_lanes(&mut self) {
        let Self { shared, witness, sheet, .. } = self;
        let (seats, hysteresis) = (shared.seats, self.lens.hysteresis);
        sheet.ranks.set_len(sheet.distances.len());
        let rank = |lane: usize, boost: f32| {
            let (seat, is_seen) = (sheet.blocks.seat(lane), sheet.seen.has(lane));
            let is_always = seats.needs.conditions && seats.condition(seat).appeal.is_infinite();
            let class: u64 = if is_always || sheet.named.has(lane) { 1 } else { 2 };
            let distance = sheet.distances[lane].sqrt() - if is_seen { hysteresis } else { 0.0 };
            let distance = (distance.max(0.0).abs() / boost).to_bits();
            class << CLASS_SHIFT
                | u64::from(distance) << DISTANCE_SHIFT
                | if is_seen { 0 } else { NOT_SEEN }
        };
        for (page, &wanted) in sheet.wanted.iter().enumerate() {
            lanes_of(page, wanted).for_each(|lane| sheet.ranks[lane] = rank(lane, 1.0));
        }
        let wanted_lane = |slot: usize| {
            sheet.blocks.lane(seats.seat(slot)).filter(|&lane| sheet.wanted.has(lane))
        };
        for (&entity, priority) in witness.sight.iter().flat_map(|sight| &sight.priorities) {
            if let Some(lane) =
                wanted_lane(entity.index()).filter(|_| shared.entities.slots.contains(entity))
            {
                sheet.ranks[lane] = rank(lane, priority.boost);
            }
        }
        shared.rules.walk_attached(shared.rules.family_root(witness.slot as usize), &mut |slot| {
            wanted_lane(slot).inspect(|&lane| sheet.ranks[lane] &= (1 << CLASS_SHIFT) - 1);
            true
        });
    }

    fn rank_after_parent(&self, lane: usize) -> u64 {
        let of_parent =
            self.parent_lane(lane).map_or(0, |parent| self.rank_after_parent(parent) + 1);
        self.sheet.ranks[lane].max(of_parent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_views_stay_whole_and_large_ones_share_the_rest() {
        assert_eq!(fair_view_limit(&mut [50, 2, 90, 8], 150), usize::MAX);
        assert_eq!(fair_view_limit(&mut [50, 2, 90, 8], 149), 89);
        assert_eq!(fair_view_limit(&mut [50, 2, 90, 8], 51), 20);
        assert_eq!(fair_view_limit(&mut [50, 2, 90, 8], 3), 0);
    }
}
