//! The distance-to-priority curve: when each pair is next due.

use bytemuck::cast;

use crate::lanes::{LANES, PAGE_LANES, set_blocks};
use crate::layout::Page;
use crate::simd::{Simd, dispatch};
use crate::vector::Vector;

/// The key of a lane that has nothing to send.
pub const NEVER: i32 = i32::MAX;

/// The largest delta, in units of the clock. No sum of times then overflows.
const MAX_DELTA: f32 = 4.096e8;

/// A curve, in units of the witness's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CurveRow {
    /// The delta at distance 0.
    pub min: f32,
    /// What the delta has gained at the end of the range.
    pub rise: f32,
    /// One over the range, or a negative number to use the lens's radius.
    pub per_range: f32,
}

impl CurveRow {
    /// The delta at a distance. `per_radius` is one over the lens's radius.
    #[inline]
    pub fn delta(&self, distance_squared: f32, per_radius: f32, boost: f32) -> i32 {
        let per_range = if self.per_range < 0.0 { per_radius } else { self.per_range };
        let delta = self.min + self.rise * (distance_squared.sqrt() * per_range).min(1.0);
        (delta / boost).clamp(1.0, MAX_DELTA) as i32
    }
}

/// The curves of a block's entities. Each seat has a copy, so that there may be any number.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct CurveColumns {
    mins: [f32; LANES],
    rises: [f32; LANES],
    per_ranges: [f32; LANES],
}

impl CurveColumns {
    /// Sets one seat's curve.
    #[inline]
    pub fn set(&mut self, lane: usize, curve: CurveRow) {
        (self.mins[lane], self.rises[lane], self.per_ranges[lane]) =
            (curve.min, curve.rise, curve.per_range);
    }
}

/// Every entity's curve.
#[derive(Clone, Copy, Debug)]
pub enum Curves<'a> {
    /// All have this one.
    One(CurveRow),
    /// By block.
    Many(&'a [CurveColumns]),
}

/// What the due times of one witness's pairs depend on. Times stay within ±2³⁰.
#[derive(Clone, Copy, Debug)]
pub struct Due<'a> {
    /// The entities' curves.
    pub curves: Curves<'a>,
    /// One over the lens's radius; finite.
    pub per_radius: f32,
    /// The witness's clock.
    pub clock: i32,
    /// The longest wait that is not overdue.
    pub patience: i16,
}

impl Due<'_> {
    /// A changed pair's place in the queue: its due time less the clock, which is never negative,
    /// or minus its wait if that is overdue.
    #[inline]
    pub fn key(&self, anchor: i32, wait: i16, delta: i32) -> i32 {
        if wait > self.patience { -i32::from(wait) } else { (anchor + delta - self.clock).max(0) }
    }

    #[inline(always)]
    fn deltas<V: Vector>(&self, block: u32, distances: [f32; LANES]) -> V::F {
        let (min, rise, per_range) = match self.curves {
            Curves::One(CurveRow { min, rise, per_range }) => {
                let per_range = if per_range < 0.0 { self.per_radius } else { per_range };
                (V::splat(min), V::splat(rise), V::splat(per_range))
            }
            Curves::Many(all) => {
                let CurveColumns { mins, rises, per_ranges } = &all[block as usize];
                let is_unset = V::above(V::splat_int(0), cast(*per_ranges));
                let per_range =
                    V::select(is_unset, cast(V::splat(self.per_radius)), cast(*per_ranges));
                (V::load(*mins), V::load(*rises), cast(per_range))
            }
        };
        min + rise * V::min(V::sqrt(V::load(distances)) * per_range, V::splat(1.0))
    }

    #[inline(always)]
    fn keys<V: Vector>(&self, anchors: [i32; LANES], deltas: V::F, floor: V::I) -> V::I {
        let ahead = cast::<_, V::I>(anchors) - V::splat_int(self.clock) + V::truncate(deltas);
        V::max_int(ahead, floor)
    }
}

/// How much is waiting in one view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// Pairs whose key is inside the window.
    pub due: usize,
    /// The longest wait of any pair.
    pub longest_wait: u32,
}

/// Adds a tick to the wait of each changed lane and writes its [`Due::key`], and [`NEVER`] for the
/// other lanes.
#[inline]
pub fn due(
    simd: Simd,
    (input, window): (Due, i32),
    pages: &mut [Box<Page>],
    distances: &[[f32; PAGE_LANES]],
    keys: &mut [[i32; PAGE_LANES]],
) -> Backlog {
    let pages = (pages, distances, keys);
    // The commonest cases are compiled apart, without the branches that they never take.
    match input {
        Due { curves: Curves::One(row), patience: i16::MAX, .. } => dispatch!(simd, V => {
            due_pages::<V>(Due { curves: Curves::One(row), patience: i16::MAX, ..input }, window, pages)
        }),
        Due { curves: Curves::Many(all), patience: i16::MAX, .. } => dispatch!(simd, V => {
            due_pages::<V>(Due { curves: Curves::Many(all), patience: i16::MAX, ..input }, window, pages)
        }),
        _ => dispatch!(simd, V => due_pages::<V>(input, window, pages)),
    }
}

type Pages<'a> = (&'a mut [Box<Page>], &'a [[f32; PAGE_LANES]], &'a mut [[i32; PAGE_LANES]]);

#[inline(always)]
fn due_pages<V: Vector>(input: Due, window: i32, (pages, distances, keys): Pages) -> Backlog {
    let (mut due, mut longest) = (V::splat_int(0), [0; 2 * LANES]);
    for ((page, distances), keys) in pages.iter_mut().zip(distances).zip(keys) {
        let (changed, page) = (page.changed, &mut **page);
        if changed == 0 {
            *keys = [NEVER; PAGE_LANES];
            continue;
        }
        for (quarter, waits) in page.waits.as_chunks_mut().0.iter_mut().enumerate() {
            V::count_up(waits, (changed >> (16 * quarter)) as u16, &mut longest);
        }
        for (place, keys) in keys.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let is_unchanged = V::spread_byte((!changed >> (place / 4 * 32)) as u32, place % 4);
            let deltas = input.deltas::<V>(page.blocks[place], distances.as_chunks().0[place]);
            let floor = is_unchanged & V::splat_int(NEVER);
            let mut key = input.keys::<V>(page.anchors.as_chunks().0[place], deltas, floor);
            if input.patience < i16::MAX {
                let wait = V::widen(page.waits.as_chunks().0[place]);
                let is_overdue = V::above(wait, V::splat_int(input.patience.into()));
                key = V::select(is_overdue, V::splat_int(0) - wait, key);
            }
            (*keys, due) = (cast(key), due - V::above(V::splat_int(window), key));
        }
    }
    let due = cast::<_, [u32; LANES]>(due).iter().sum::<u32>() as usize;
    Backlog { due, longest_wait: longest.into_iter().fold(0, i16::max) as u32 }
}

/// Lowers the keys of the changed lanes in `masks` to what another lens gives, with its boost.
pub fn lower_due(
    simd: Simd,
    (input, boost): (Due, f32),
    pages: &[Box<Page>],
    (masks, distances): (&[u64], &[[f32; PAGE_LANES]]),
    keys: &mut [[i32; PAGE_LANES]],
) {
    dispatch!(simd, V => for (((page, mask), distances), keys) in pages.iter().zip(masks).zip(distances).zip(keys) {
        for (place, mask) in set_blocks(mask & page.changed) {
            let deltas = input.deltas::<V>(page.blocks[place], distances.as_chunks().0[place]);
            let deltas = V::min(V::max(deltas / V::splat(boost), V::splat(1.0)), V::splat(MAX_DELTA));
            let key = input.keys::<V>(page.anchors.as_chunks().0[place], deltas, V::splat_int(0));
            let keys = &mut keys.as_chunks_mut::<LANES>().0[place];
            *keys = cast(V::select(V::spread(mask), V::min_int(key, cast(*keys)), cast(*keys)));
        }
    })
}

/// The most ticks by which any queued lane's anchor is before `tick`, up to `i16::MAX`.
#[inline]
pub fn longest_queued(simd: Simd, pages: &[Box<Page>], tick: i32) -> i32 {
    dispatch!(simd, V => {
        let (mut longest, most) = (V::splat_int(0), V::splat_int(i16::MAX.into()));
        for page in pages.iter().filter(|page| page.queued != 0) {
            for (place, &anchors) in page.anchors.as_chunks::<LANES>().0.iter().enumerate() {
                let is_queued = V::spread_byte((page.queued >> (place / 4 * 32)) as u32, place % 4);
                let waited = (V::splat_int(tick) - V::load_int(anchors)) & is_queued;
                // One that has wrapped round is negative.
                longest = V::max_int(longest, waited) | V::above(V::splat_int(0), waited) & most;
            }
        }
        cast::<_, [i32; LANES]>(V::min_int(longest, most)).into_iter().fold(0, i32::max)
    })
}
