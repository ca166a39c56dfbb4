//! The cap on visible pairs: past it, witnesses keep their nearest entities.

use worldcell_kernels::{NEVER, count_within};

use super::sight::Sight;
use super::survey::{Survey, SurveyScratch, Surveyor};

/// The largest view size at which the views, each cut to it, hold at most `max_pairs` in all.
/// Sorts `demands`.
pub(crate) fn fair_view_limit(demands: &mut [u32], max_pairs: usize) -> usize {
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

impl Surveyor<'_> {
    /// No fewer than the pairs that this witness would have without a cap or a budget.
    pub(crate) fn demand(&self, sight: &Sight, scratch: &mut SurveyScratch) -> u32 {
        let (keep, grid) = (sight.radius + sight.hysteresis, &self.scene.grid);
        let disc = self.disc(sight, keep);
        let mut demand = 0;
        if sight.listed().is_none() {
            grid.cover_places(disc.x, disc.y, keep, &mut scratch.runs);
            demand = count_within(disc, grid.places(), &scratch.runs) - 1;
        }
        self.for_each_distant(sight, &mut scratch.runs, |_| demand += 1);
        demand.min(self.scene.len() - 1) as u32
    }

    /// Cuts pairs and candidates down to the nearest `limit`, and says whether it had to.
    #[inline]
    pub(crate) fn keep_nearest(&self, survey: &mut Survey, limit: usize) -> bool {
        let is_over = survey.pairs.len() + survey.sheet.candidates.seats.len() > limit;
        if is_over {
            self.cut(survey, limit);
        }
        is_over
    }

    #[cold]
    fn cut(&self, survey: &mut Survey, limit: usize) {
        const KEPT: i32 = -1;
        let (len, SurveyScratch { keys, selector, .. }) =
            (survey.pairs.len(), &mut *survey.scratch);
        // Pairs come first, so that a candidate must be strictly nearer to displace one.
        keys.set_len(len + survey.sheet.candidates.keys.len());
        keys[..len]
            .copy_from_slice(bytemuck::cast_slice(&survey.sheet.swept.distances_squared[..len]));
        keys[len..].copy_from_slice(&survey.sheet.candidates.keys);
        selector.order_lowest(self.simd, keys, NEVER, limit, NEVER);
        selector.order()[..limit].iter().for_each(|&index| keys[index as usize] = KEPT);

        survey.sheet.retain_candidates(|index, _, _| keys[len + index] == KEPT);
        for index in (0..len).rev() {
            if survey.scratch.keys[index] != KEPT {
                self.evict(survey, index);
            }
        }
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
