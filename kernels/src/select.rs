//! Budget-bounded selection: the lowest keys, in order, until the budget is spent.
//!
//! Nothing is kept in a heap and the list is never sorted whole. A threshold is guessed, moved
//! until about a packet's worth of keys lie below it, and only those are put in order.

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::simd::Simd;
use crate::threshold::{MOST_RANKED, count_below, find_between, rank};

/// What to select.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    /// Only keys below this are taken.
    pub below: i32,
    /// The most that the costs may add up to.
    pub budget: u32,
    /// A guess at how many will fit. It affects speed alone.
    pub expected_count: usize,
    /// A guess at a key just above the last that will fit. It affects speed alone.
    pub expected_key: i32,
}

/// What was selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// How many items fitted: the first so many of [`Selector::order`].
    pub count: usize,
    /// Their total cost.
    pub spent: u32,
    /// The cost of the next item, if there is one and it did not fit.
    pub blocked_by: Option<u32>,
}

/// Scratch space for selections, which also holds the order of the last one.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// Indices of the keys still in the running, ascending, and those keys.
    shortlist: Buffer<u32>,
    keys: Buffer<i32>,
    order: Buffer<u32>,
    long_order: Buffer<(i32, u32)>,
}

impl Selector {
    /// Makes room to select among `len` keys.
    pub fn reserve(&mut self, len: usize) {
        self.shortlist.reserve(len);
        self.keys.reserve(len);
        self.order.reserve(len);
        self.long_order.reserve(len);
    }

    /// Indices from the lowest key up, with equal keys in index order.
    #[inline]
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// Takes items from the lowest key up, and stops at the first whose cost does not fit.
    #[inline]
    pub fn select(
        &mut self,
        simd: Simd,
        keys: &[i32],
        quota: Quota,
        cost: impl Fn(usize) -> u32,
    ) -> Selection {
        let mut taken = Selection::default();
        let (mut wanted, mut guess) = (quota.expected_count.saturating_add(1), quota.expected_key);
        loop {
            let is_all = self.order_lowest(simd, keys, quota.below, wanted, guess);
            for &index in &self.order[taken.count..] {
                let cost = cost(index as usize);
                if cost > quota.budget - taken.spent {
                    return Selection { blocked_by: Some(cost), ..taken };
                }
                taken.spent += cost;
                taken.count += 1;
            }
            if is_all {
                return taken;
            }
            // Items that cost nothing fit even a budget of 0, and the search must still widen.
            let room = f64::from(quota.budget) / f64::from(taken.spent.max(1));
            let scale = room.clamp(1.0, 16.0) * 1.125;
            wanted = (taken.count as f64 * scale) as usize + 1;
            let last = self.order.last().map_or(0, |&index| keys[index as usize]);
            guess = (f64::from(last) * scale * 1.25) as i32;
        }
    }

    /// Puts at least `wanted` of the lowest keys under `below` in order, or all if there are
    /// fewer. Returns whether they are all.
    pub fn order_lowest(
        &mut self,
        simd: Simd,
        keys: &[i32],
        below: i32,
        wanted: usize,
        guess: i32,
    ) -> bool {
        let wanted = wanted.min(keys.len()).max(1);
        let enough = wanted + wanted / 2 + LANES;
        let mut threshold = if keys.len() <= enough { below } else { guess.max(1).min(below) };
        loop {
            find_between(simd, keys, i32::MIN, threshold, &mut self.shortlist);
            let found = self.shortlist.len();
            if found >= wanted || threshold == below {
                break;
            }
            let scale = (wanted + LANES) as f32 / (found + 1) as f32;
            threshold = ((threshold as f32 * scale.max(1.5)) as i32).saturating_add(1).min(below);
        }
        let found = self.shortlist.len();
        self.keys.set_len(found);
        for (key, &index) in self.keys.iter_mut().zip(&*self.shortlist) {
            *key = keys[index as usize];
        }
        if found > enough {
            self.narrow(simd, wanted, enough);
        }
        self.sort(simd);
        threshold == below && self.order.len() == found
    }

    /// Cuts the shortlist down to between `wanted` and `enough` of its lowest keys.
    fn narrow(&mut self, simd: Simd, wanted: usize, enough: usize) {
        let (keys, shortlist) = (&mut *self.keys, &mut *self.shortlist);
        let span = |(min, max): (i32, i32), &key: &i32| (min.min(key), max.max(key));
        let (min, max) = keys.iter().fold((i32::MAX, i32::MIN), span);
        // Fewer than `wanted` keys are below `low`, and at least that many are below `high`.
        let (mut low, mut high) = (i64::from(min), i64::from(max) + 1);
        let (mut below_low, mut below_high) = (0, keys.len());
        let mut interpolate = true;
        while below_high > enough && high - low > 1 {
            // Interpolation is quick on smooth keys, and halving bounds the cost on any others.
            let aim = wanted.midpoint(enough) - below_low;
            let step = match interpolate {
                true => (high - low) * aim as i64 / (below_high - below_low) as i64,
                false => (high - low) / 2,
            };
            interpolate = !interpolate;
            let middle = (low + step).clamp(low + 1, high - 1);
            match count_below(simd, keys, middle as i32) {
                count if count < wanted => (low, below_low) = (middle, count),
                count => (high, below_high) = (middle, count),
            }
        }
        // If too many are left, all those from `low` up are equal, and the first of them will do.
        let mut room_above_low = below_high.min(enough) - below_low;
        find_between(simd, keys, i32::MIN, high as i32, &mut self.order);
        let mut kept = 0;
        for &at in &*self.order {
            let (key, index) = (keys[at as usize], shortlist[at as usize]);
            let is_above_low = i64::from(key) >= low;
            let keep = !is_above_low | (room_above_low > 0);
            (keys[kept], shortlist[kept]) = (key, index);
            kept += usize::from(keep);
            room_above_low -= usize::from(keep & is_above_low);
            if kept == enough {
                break;
            }
        }
        self.keys.set_len(kept);
        self.shortlist.set_len(kept);
    }

    fn sort(&mut self, simd: Simd) {
        let len = self.shortlist.len();
        self.order.set_len(len);
        if len > MOST_RANKED {
            return self.sort_long();
        }
        self.keys.spare(0).fill(i32::MAX);
        self.keys.set_len(len.next_multiple_of(LANES));
        let mut ranks = [[0; LANES]; MOST_RANKED / LANES];
        rank(simd, self.keys.as_chunks().0, &mut ranks);
        // Equal keys share a rank, and take the places after it in turn.
        let mut taken = [0_u8; MOST_RANKED];
        let order = &mut *self.order;
        for (&index, &rank) in self.shortlist.iter().zip(ranks.as_flattened()) {
            let taken = &mut taken[rank as usize % MOST_RANKED];
            order[rank as usize + usize::from(*taken)] = index;
            *taken += 1;
        }
    }

    fn sort_long(&mut self) {
        self.long_order.set_len(self.shortlist.len());
        for (entry, (&key, &index)) in
            self.long_order.iter_mut().zip(self.keys.iter().zip(&*self.shortlist))
        {
            *entry = (key, index);
        }
        self.long_order
            .sort_unstable_by_key(|&(key, index)| i64::from(key) << 32 | i64::from(index));
        for (place, &(_, index)) in self.order.iter_mut().zip(&*self.long_order) {
            *place = index;
        }
    }
}
