//! The plainest way to write each interest kernel. Tests and fuzzers hold the kernels to these.

use std::ops::Range;

use crate::layout::pair::DETAIL_SHIFT;
use crate::{
    Backlog, Bands, Candidates, CurveRow, Disc, Due, Marks, Page, Places, Quota, Record, Selection,
    Sweep, Swept,
};
use crate::{INDEX_BITS, PAGE_PAIRS};

/// The twin of [`crate::sweep`]. Its lists have one item a pair.
pub fn sweep(input: Sweep, pages: &mut [Box<Page>], marks: &mut Marks) -> Swept {
    let mut out = Swept::default();
    marks.begin(input.len);
    for index in 0..input.len {
        let (page, lane) = (&mut pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        let record = input.records[(page.words[lane] & INDEX_BITS) as usize];
        let distance_squared = input.keep.distance_squared(record.x, record.y);
        out.distances_squared.push(distance_squared);
        out.traits.push(record.traits);
        if input.is_marking {
            marks.set(record.place(), index);
        }
        if page.waits[lane] > 0 || record.state & Record::CHANGED != 0 {
            page.waits[lane] = page.waits[lane].saturating_add(1);
        }
        if distance_squared > input.keep.radius_squared || record.state & Record::REVIEW != 0 {
            out.review.push(index as u32);
        }
    }
    out
}

/// The twin of [`crate::scan`] and, with no marks set, of [`crate::count_within`].
pub fn scan(disc: Disc, places: Places, spans: &[Range<u32>], marks: &Marks) -> Candidates {
    let mut out = Candidates::default();
    for place in spans.iter().cloned().flatten().map(|place| place as usize) {
        let distance_squared = disc.distance_squared(places.xs[place], places.ys[place]);
        if distance_squared <= disc.radius_squared && marks.get(place).is_none() {
            out.push(places.seats[place], distance_squared);
        }
    }
    out
}

/// The twin of [`crate::due`]. It gives one key a pair.
pub fn due(input: Due, pages: &[Box<Page>], swept: &Swept) -> (Vec<i32>, Backlog) {
    let (mut keys, mut backlog) = (Vec::new(), Backlog::default());
    for index in 0..input.len {
        let (page, lane) = (&pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        let delta = input
            .curve(swept.traits[index])
            .delta(swept.distances_squared[index], input.per_radius);
        let key = input.key(page.words[lane], page.anchors[lane], page.waits[lane], delta);
        backlog.due += u32::from(key < input.window);
        backlog.longest_wait = backlog.longest_wait.max(page.waits[lane] as u32);
        keys.push(key);
    }
    (keys, backlog)
}

/// The twin of [`crate::detail`].
pub fn detail(
    bands: &Bands,
    curves: &[CurveRow],
    len: usize,
    pages: &mut [Box<Page>],
    swept: &Swept,
) {
    for index in 0..len {
        let (page, lane) = (&mut pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        let curve = curves.get(usize::from(swept.traits[index] as u16)).or(curves.last());
        let distance_squared =
            swept.distances_squared[index] * curve.map_or(1.0, |curve| curve.distance_scale);
        let old = (page.words[lane] >> DETAIL_SHIFT & 3) as usize;
        let mut level = old;
        while level < 3 && distance_squared > bands.outer_squared[level] {
            level += 1;
        }
        while level > 0 && distance_squared <= bands.inner_squared[level - 1] {
            level -= 1;
        }
        page.words[lane] = page.words[lane] & !(3 << DETAIL_SHIFT) | (level as u32) << DETAIL_SHIFT;
        if level < old {
            page.waits[lane] = page.waits[lane].max(1);
        }
    }
}

/// The twin of [`crate::Selector::select`]. It also gives the indices that fitted.
pub fn select(keys: &[i32], quota: Quota, cost: impl Fn(usize) -> u32) -> (Vec<u32>, Selection) {
    let mut order = find_between(keys, i32::MIN, quota.below);
    order.sort_by_key(|&index| keys[index as usize]);
    let mut taken = Selection::default();
    for &index in &order {
        let cost = cost(index as usize);
        if u64::from(taken.spent) + u64::from(cost) > u64::from(quota.budget) {
            taken.blocked_by = Some(cost);
            break;
        }
        taken.spent += cost;
        taken.count += 1;
    }
    order.truncate(taken.count);
    (order, taken)
}

/// The twin of [`crate::find_between`] and, by its length, of [`crate::count_below`].
pub fn find_between(keys: &[i32], from: i32, below: i32) -> Vec<u32> {
    (0..keys.len() as u32).filter(|&index| (from..below).contains(&keys[index as usize])).collect()
}
