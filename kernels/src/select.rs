//! Budget-bounded selection: the lowest keys, in order, until the budget is spent.
//!
//! Nothing is kept in a heap and the list is never sorted whole. A threshold is guessed, moved
//! until about a packet's worth of keys lie below it, and only those are put in order.

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::simd::Simd;
use crate::small_sort::{MOST_SORTED, sort_distinct};
use crate::threshold::{count_below, find_between, pack_below};

/// The lowest key that a selection orders rightly: minus the longest wait.
pub const LOWEST_KEY: i32 = i16::MIN as i32;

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
    long_order: Buffer<i64>,
}

impl Selector {
    /// Makes room to select among `len` keys.
    pub fn reserve(&mut self, len: usize) {
        self.shortlist.reserve(len);
        self.keys.reserve(len.max(MOST_SORTED) + 2 * LANES);
        self.order.reserve(len);
        self.long_order.reserve(len);
    }

    /// Indices from the lowest key up, with equal keys in index order.
    #[inline]
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// Takes items from the lowest key up, and stops at the first whose cost does not fit.
    /// No key may be below [`LOWEST_KEY`].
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
        if keys.len() < LANES {
            self.order_few(keys, below);
            return true;
        }
        let wanted = wanted.min(keys.len()).max(1);
        let enough = wanted + wanted / 2 + LANES;
        let mut threshold = if keys.len() <= enough { below } else { guess.max(1).min(below) };
        // A key and its index usually fit one number together, which is the quick way to sort them.
        let shift = keys.len().next_power_of_two().ilog2();
        let (vectors, tail) = keys.as_chunks();
        let mut may_pack = tail.is_empty() && shift <= 16;
        loop {
            may_pack &= threshold <= i32::MAX >> shift;
            let found = if may_pack {
                self.keys.set_len(keys.len().max(MOST_SORTED) + 2 * LANES);
                pack_below(simd, vectors, threshold, shift, &mut self.keys)
            } else {
                find_between(simd, keys, i32::MIN, threshold, &mut self.shortlist);
                self.shortlist.len()
            };
            if found >= wanted || threshold == below {
                match may_pack {
                    true => self.order_packed(simd, found, shift, (wanted, enough)),
                    false => self.order_shortlist(simd, keys, (wanted, enough)),
                }
                return threshold == below && self.order.len() == found;
            }
            let scale = (wanted + LANES) as f32 / (found + 1) as f32;
            threshold = ((threshold as f32 * scale.max(1.5)) as i32).saturating_add(1).min(below);
        }
    }

    /// Puts less than a vector of keys in order, by counting what goes before each.
    #[inline]
    fn order_few(&mut self, keys: &[i32], below: i32) {
        self.order.set_len(keys.len());
        let mut count = 0;
        for (index, &key) in keys.iter().enumerate() {
            let goes_before = |(at, &other): (usize, &i32)| {
                usize::from(i64::from(other) < i64::from(key) + i64::from(at < index))
            };
            self.order[keys.iter().enumerate().map(goes_before).sum::<usize>()] = index as u32;
            count += usize::from(key < below);
        }
        self.order.set_len(count);
    }

    /// Puts in order the lowest of the `found` numbers at the front of `keys`.
    #[inline]
    fn order_packed(
        &mut self,
        simd: Simd,
        mut found: usize,
        shift: u32,
        (wanted, enough): (usize, usize),
    ) {
        if found > enough.max(MOST_SORTED / 2) {
            // The numbers carry their own indices, so the shortlist is only dragged along.
            self.keys.set_len(found);
            self.shortlist.set_len(found);
            self.narrow(simd, wanted, enough);
            found = self.keys.len();
            self.keys.set_len(found.max(MOST_SORTED) + 2 * LANES);
        }
        match found {
            ..=MOST_SORTED => sort_distinct(simd, &mut self.keys, found),
            _ => self.keys[..found].sort_unstable(),
        }
        self.order.set_len(found.next_multiple_of(LANES));
        for (indices, packed) in
            self.order.as_chunks_mut::<LANES>().0.iter_mut().zip(self.keys.as_chunks::<LANES>().0)
        {
            *indices = packed.map(|packed| packed as u32 & !(u32::MAX << shift));
        }
        self.order.set_len(found);
    }

    /// Puts the lowest of the shortlist in order.
    fn order_shortlist(&mut self, simd: Simd, keys: &[i32], (wanted, enough): (usize, usize)) {
        if self.shortlist.len() > enough {
            self.keys.set_len(self.shortlist.len());
            for (key, &index) in self.keys.iter_mut().zip(&*self.shortlist) {
                *key = keys[index as usize];
            }
            self.narrow(simd, wanted, enough);
        }
        self.long_order.set_len(self.shortlist.len());
        for (entry, &index) in self.long_order.iter_mut().zip(&*self.shortlist) {
            *entry = i64::from(keys[index as usize]) << 32 | i64::from(index);
        }
        self.long_order.sort_unstable();
        self.order.set_len(self.shortlist.len());
        for (place, &entry) in self.order.iter_mut().zip(&*self.long_order) {
            *place = entry as u32;
        }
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
}
