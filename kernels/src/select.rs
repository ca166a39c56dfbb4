//! Budget-bounded selection: the lowest keys, in order, until the budget is spent.
//!
//! Nothing is kept in a heap and the list is never sorted whole. A threshold is guessed, moved
//! until about a packet's worth of keys lie below it, and only those are put in order.

use bytemuck::cast;

use crate::buffer::Buffer;
use crate::lanes::{LANES, PAGE_LANES, set_bits};
use crate::simd::{Simd, dispatch};
use crate::small_sort::MOST_SORTED;
use crate::vector::{Appender, Vector};

/// Up to this many keys are put in order whole.
const FEW: usize = 32;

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

impl Selection {
    /// The items that fit a budget, up to the first that does not.
    #[inline(always)]
    pub fn within(items: &[u32], budget: u32, cost: impl Fn(usize) -> u32) -> Self {
        let mut spent = 0;
        for (count, cost) in items.iter().map(|&item| cost(item as usize)).enumerate() {
            if cost > budget - spent {
                return Self { count, spent, blocked_by: Some(cost) };
            }
            spent += cost;
        }
        Self { count: items.len(), spent, blocked_by: None }
    }
}

/// Scratch space for selections, which also holds the order of the last one.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// The keys still in the running, each shifted left with its index below it.
    packed: Buffer<i32>,
    /// The same, for keys too large to share 32 bits with an index.
    wide: Buffer<i64>,
    order: Buffer<u32>,
}

impl Selector {
    /// Makes room to select among `len` keys.
    pub fn reserve(&mut self, len: usize) {
        self.packed.reserve(len + 2 * LANES);
        self.wide.reserve(len);
        self.order.reserve(len + LANES);
    }

    /// Indices from the lowest key up, with equal keys in index order.
    #[inline]
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The order, for the caller to rearrange.
    pub fn order_mut(&mut self) -> &mut [u32] {
        &mut self.order
    }

    /// Offers items from the lowest key up, until one does not fit. `take` is given the next few
    /// and what is left of the budget. No key may be below `i16::MIN`, unless `quota.below` is
    /// `i32::MAX`.
    #[inline(always)]
    pub fn select(
        &mut self,
        simd: Simd,
        keys: &[i32],
        quota: Quota,
        mut take: impl FnMut(&[u32], u32) -> Selection,
    ) -> Selection {
        let (mut wanted, mut guess) = (quota.expected_count.saturating_add(1), quota.expected_key);
        let mut taken = Selection::default();
        loop {
            let is_all = self.order_lowest(simd, keys, quota.below, wanted, guess);
            let more = take(&self.order[taken.count..], quota.budget - taken.spent);
            taken = Selection {
                count: taken.count + more.count,
                spent: taken.spent + more.spent,
                ..more
            };
            if is_all || taken.blocked_by.is_some() {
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
    #[inline(always)]
    pub fn order_lowest(
        &mut self,
        simd: Simd,
        keys: &[i32],
        below: i32,
        wanted: usize,
        guess: i32,
    ) -> bool {
        let (wanted, (vectors, tail)) = (wanted.min(keys.len()).max(1), keys.as_chunks());
        let shift = keys.len().next_power_of_two().ilog2();
        if let [key] = *keys {
            self.order.refill(usize::from(key < below)).fill(0);
            true
        } else if keys.len() <= FEW {
            dispatch!(simd, V => self.order_few::<V>(keys, below));
            true
        } else if tail.is_empty() && shift <= 16 && below < i32::MAX >> shift {
            dispatch!(simd, V => self.order_packed::<V>(vectors, (below, shift), wanted, guess))
        } else {
            dispatch!(simd, V => self.order_wide::<V>(keys, below, wanted))
        }
    }

    /// Counts what goes before each key, which is its place.
    #[inline(always)]
    fn order_few<V: Vector>(&mut self, keys: &[i32], below: i32) {
        let (mut places, mut count) = ([0; FEW], 0);
        for (first, places) in (0..keys.len()).step_by(LANES).zip(places.as_chunks_mut::<LANES>().0)
        {
            let own: [i32; LANES] =
                std::array::from_fn(|at| keys[(first + at).min(keys.len() - 1)]);
            let (own, mut indices, mut before) =
                (cast(own), V::count_from(first as i32), V::splat_int(0));
            for &other in keys {
                let is_tie =
                    V::equal(own, V::splat_int(other)) & V::above(indices, V::splat_int(0));
                before = before - (V::above(own, V::splat_int(other)) | is_tie);
                indices = indices - V::splat_int(1);
            }
            *places = cast(before);
        }
        let order = self.order.refill(FEW);
        for (index, (&key, place)) in (0..).zip(keys.iter().zip::<[u32; FEW]>(places)) {
            order[place as usize % FEW] = index;
            count += usize::from(key < below);
        }
        self.order.set_len(count);
    }

    #[inline(always)]
    fn order_packed<V: Vector>(
        &mut self,
        keys: &[[i32; PAGE_LANES]],
        (below, shift): (i32, u32),
        wanted: usize,
        guess: i32,
    ) -> bool {
        let packed = self.packed.spare(keys.len() * PAGE_LANES + 2 * LANES);
        let (mut threshold, mut found);
        threshold = guess.max(1).min(below);
        loop {
            let (mut indices, mut under) = (V::count_from(0), Appender::new(packed));
            for page in keys {
                let mut vectors = [(indices, 0); LANES];
                for (vector, &keys) in vectors.iter_mut().zip(page.as_chunks::<LANES>().0) {
                    let mask = V::bits(V::above(V::splat_int(threshold), cast(keys)));
                    *vector = (V::shift_left(cast(keys), shift) | indices, mask);
                    indices = indices + V::splat_int(LANES as i32);
                }
                under.push::<V, LANES>(vectors);
            }
            found = under.len();
            if found >= wanted || threshold == below {
                break;
            }
            let scale = (wanted + LANES) as f32 / (found + 1) as f32;
            threshold = ((threshold as f32 * scale.max(1.5)) as i32).saturating_add(1).min(below);
        }
        packed[found..found + LANES].fill(i32::MAX);
        let enough = (wanted + wanted / 4).next_multiple_of(2 * LANES);
        let kept = match found > enough.max(MOST_SORTED / 2) {
            true => narrow::<V>(packed, found, threshold << shift, (wanted, enough)),
            false => found,
        };
        packed[kept..kept + 2 * LANES].fill(i32::MAX);
        match kept {
            ..=MOST_SORTED => V::sort(packed, kept),
            _ => packed[..kept].sort_unstable(),
        }

        let index_bits = V::splat_int(!(u32::MAX << shift) as i32);
        self.order.set_len(kept.next_multiple_of(LANES));
        for (indices, &packed) in
            self.order.as_chunks_mut::<LANES>().0.iter_mut().zip(packed.as_chunks().0)
        {
            *indices = cast(V::load_int(packed) & index_bits);
        }
        self.order.set_len(kept);
        threshold == below && kept == found || kept == keys.len() * PAGE_LANES
    }

    /// One pass, in which the bound falls whenever several times the wanted number have passed it.
    #[inline(always)]
    fn order_wide<V: Vector>(&mut self, keys: &[i32], below: i32, wanted: usize) -> bool {
        let (wide, (vectors, tail)) = (&mut self.wide, keys.as_chunks::<LANES>());
        let (mut bound, mut last) =
            (bound_of_lowest::<V>(keys, wanted).min(below), [i32::MAX; LANES]);
        let mut is_all = bound == below;
        last[..tail.len()].copy_from_slice(tail);
        wide.clear();
        for (number, keys) in vectors.iter().chain([&last]).enumerate() {
            let mask = V::bits(V::above(V::splat_int(bound), cast(*keys)));
            for lane in set_bits(mask.into()) {
                wide.push(i64::from(keys[lane % LANES]) << 32 | (number * LANES + lane) as i64);
            }
            let most =
                if number == vectors.len() { (wanted + LANES).max(FEW) } else { 3 * wanted + 32 };
            if wide.len() > most {
                (bound, is_all) = ((*wide.select_nth_unstable(wanted - 1).1 >> 32) as i32, false);
                wide.set_len(wanted);
            }
        }
        wide.sort_unstable();
        self.order.set_len(wide.len());
        self.order.iter_mut().zip(&**wide).for_each(|(index, &entry)| *index = entry as u32);
        is_all || wide.len() == keys.len()
    }
}

/// A number that at least `wanted` of the keys are below, and usually not many more. Each of 64
/// columns has a lowest key, and the bound is just above the `wanted`th of those.
#[inline(always)]
fn bound_of_lowest<V: Vector>(keys: &[i32], wanted: usize) -> i32 {
    const COLUMN_BITS: i32 = PAGE_LANES as i32 - 1;
    let rows = keys.as_chunks::<PAGE_LANES>().0;
    if rows.is_empty() || wanted > PAGE_LANES {
        return i32::MAX;
    }
    let mut lowest = [V::splat_int(i32::MAX); LANES];
    // A long list's first rows give a good enough start.
    for row in rows.iter().take(PAGE_LANES) {
        for (lowest, &keys) in lowest.iter_mut().zip(row.as_chunks::<LANES>().0) {
            *lowest = V::min_int(*lowest, cast(keys));
        }
    }
    let mut numbers = [i32::MAX; PAGE_LANES + 2 * LANES];
    for (at, (numbers, lowest)) in
        numbers.as_chunks_mut::<LANES>().0.iter_mut().zip(lowest).enumerate()
    {
        *numbers = cast(lowest & V::splat_int(!COLUMN_BITS) | V::count_from((at * LANES) as i32));
    }
    V::sort(&mut numbers, PAGE_LANES);
    (numbers[wanted - 1] | COLUMN_BITS).saturating_add(1)
}

/// Keeps between `wanted` and `enough` of the lowest of `len` distinct numbers under `below`.
#[inline(always)]
fn narrow<V: Vector>(
    numbers: &mut [i32],
    len: usize,
    below: i32,
    (wanted, enough): (usize, usize),
) -> usize {
    let vectors = &numbers.as_chunks::<LANES>().0[..len.div_ceil(LANES)];
    let mut lowest = V::splat_int(i32::MAX);
    for &numbers in vectors {
        lowest = V::min_int(lowest, cast(numbers));
    }
    let lowest = cast::<_, [i32; LANES]>(lowest).into_iter().fold(i32::MAX, i32::min);
    // Fewer than `wanted` are under `low`, and at least that many are under `high`.
    let (mut low, mut high) = (i64::from(lowest), i64::from(below));
    let (mut under_low, mut under_high, mut interpolate) = (0, len, true);
    while under_high > enough {
        // Interpolation is quick on smooth keys, and halving bounds the cost on any others.
        let aim = (wanted.midpoint(enough) - under_low) as f32 / (under_high - under_low) as f32;
        let step = (high - low) as f32 * if interpolate { aim } else { 0.5 };
        interpolate = !interpolate;
        let middle = (low + step as i64).max(low + 1).min(high - 1);
        match count::<V>(vectors, middle as i32) {
            count if count < wanted => (low, under_low) = (middle, count),
            count => (high, under_high) = (middle, count),
        }
    }
    let mut kept = 0;
    for at in 0..len.div_ceil(LANES) {
        let vector = cast(numbers.as_chunks::<LANES>().0[at]);
        let mask = V::bits(V::above(V::splat_int(high as i32), vector));
        kept += V::compress(vector, mask, numbers[kept..].first_chunk_mut().expect("it is padded"));
    }
    kept
}

#[inline(always)]
fn count<V: Vector>(keys: &[[i32; LANES]], below: i32) -> usize {
    let mut counts = V::splat_int(0);
    for &keys in keys {
        counts = counts - V::above(V::splat_int(below), cast(keys));
    }
    cast::<_, [u32; LANES]>(counts).iter().sum::<u32>() as usize
}

/// The number of keys below a threshold.
pub fn count_below(simd: Simd, keys: &[[i32; LANES]], below: i32) -> usize {
    dispatch!(simd, V => count::<V>(keys, below))
}
