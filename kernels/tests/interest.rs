//! Each interest kernel equals its naive twin, at every length and on both instruction sets.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell_kernels::*;

const ENTITIES: usize = 600;

fn at_every_length(check: impl Fn(Simd, usize, &mut Pcg64)) {
    for simd in [Simd::portable(), Simd::detect()] {
        for len in 0..=515 {
            check(simd, len, &mut Pcg64::seed_from_u64(len as u64));
        }
    }
}

/// Whole numbers put entities exactly on the edge of a range, and on top of each other.
fn coordinate(rng: &mut Pcg64) -> f32 {
    match rng.random_range(0..40) {
        0 => [-0.0, 1e-40, 1e7, -1e7][rng.random_range(0..4)],
        1..20 => rng.random_range(-6..=6) as f32,
        _ => rng.random_range(-6.0..6.0),
    }
}

const DISC: Disc = Disc { x: 1.0, y: -1.0, radius_squared: 25.0 };

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn records(rng: &mut Pcg64) -> Vec<Record> {
    let record = |seat| Record {
        x: coordinate(rng),
        y: coordinate(rng),
        state: (seat * 7 % ENTITIES) as u32
            | rng.random::<u32>() & rng.random::<u32>() & 0xFF00_0000,
        traits: rng.random::<u32>() & 0xFFFF_000F,
    };
    (0..ENTITIES).map(record).chain([Record::VACANT]).collect()
}

#[allow(clippy::vec_box)]
fn pages(len: usize, rng: &mut Pcg64) -> Vec<Box<Page>> {
    let mut pages = vec![Box::new(Page::VACANT); len.div_ceil(PAGE_PAIRS)];
    for index in 0..len {
        let (page, lane) = (&mut pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        page.words[lane] = (index * 11 % ENTITIES) as u32 | rng.random::<u32>() & !INDEX_BITS;
        page.anchors[lane] = rng.random_range(-30_000..30_000);
        page.waits[lane] = [0, 0, 1, 9, 10, 11, i16::MAX - 1, i16::MAX][rng.random_range(0..8)];
    }
    pages
}

fn curves(count: usize, rng: &mut Pcg64) -> Vec<CurveRow> {
    let curve = |_| CurveRow {
        min: rng.random_range(1.0..9000.0),
        rise: rng.random_range(0.0..40_000.0),
        per_range: [-1.0, 0.3, f32::MAX][rng.random_range(0..3)],
        distance_scale: rng.random_range(0..2) as f32,
    };
    (0..count).map(curve).collect()
}

fn marks() -> Marks {
    let mut marks = Marks::default();
    marks.fit(ENTITIES);
    marks
}

fn swept(simd: Simd, len: usize, pages: &mut [Box<Page>], rng: &mut Pcg64) -> Swept {
    let (records, mut out) = (records(rng), Swept::default());
    sweep(
        simd,
        Sweep { keep: DISC, records: &records, len, is_marking: true, upcoming: &[] },
        pages,
        &mut marks(),
        &mut out,
    );
    out
}

#[test]
fn sweep_equals_its_twin() {
    at_every_length(|simd, len, rng| {
        let (mut records, mut pages) = (records(rng), pages(len, rng));
        records[33] = Record { x: f32::INFINITY, y: 0.0, state: INDEX_BITS, traits: 0 };
        let (mut twin_pages, mut twin_marks, upcoming) = (pages.clone(), marks(), pages.clone());
        let input = Sweep {
            keep: DISC,
            records: &records,
            len,
            is_marking: rng.random_bool(0.9),
            upcoming: &upcoming,
        };
        let twin = naive::sweep(input, &mut twin_pages, &mut twin_marks);
        let (mut out, mut marks) = (Swept::default(), marks());
        sweep(simd, input, &mut pages, &mut marks, &mut out);

        assert_eq!(bits(&out.distances_squared[..len]), bits(&twin.distances_squared));
        assert_eq!(out.traits[..len], *twin.traits);
        assert_eq!(*out.review, *twin.review);
        assert_eq!(pages, twin_pages);
        assert!((0..ENTITIES).all(|place| marks.get(place) == twin_marks.get(place)));
    });
}

#[test]
fn scan_and_count_equal_their_twin() {
    at_every_length(|simd, len, rng| {
        let mut column = || (0..ENTITIES + LANES).map(|_| coordinate(rng)).collect::<Vec<_>>();
        let (xs, ys, seats) = (column(), column(), (1000..2000).collect::<Vec<_>>());
        let places = Places { xs: &xs, ys: &ys, seats: &seats };
        let start = rng.random_range(0..40);
        let spans = [590..600, start..start + len as u32, 580..580];
        let mut marks = marks();
        marks.begin(1);
        assert_eq!(
            count_within(DISC, places, &spans),
            naive::scan(DISC, places, &spans, &marks).seats.len()
        );

        let marked = rng.random_range(0.0..1.0);
        (0..ENTITIES).filter(|_| rng.random_bool(marked)).for_each(|place| marks.set(place, 0));
        let (mut out, twin) = (Candidates::default(), naive::scan(DISC, places, &spans, &marks));
        scan(simd, DISC, places, &spans, &marks, &mut out);
        assert_eq!((&*out.seats, &*out.keys), (&*twin.seats, &*twin.keys));
    });
}

#[test]
fn due_equals_its_twin() {
    at_every_length(|simd, len, rng| {
        let mut pages = pages(len, rng);
        let swept = swept(simd, len, &mut pages, rng);
        for count in [1, 2, 8, 13] {
            let curves = curves(count, rng);
            let input = Due {
                curves: &curves,
                per_radius: 0.2,
                clock: 777,
                window: 20_480,
                patience: [10, i16::MAX.into()][len % 2],
                len,
            };
            let mut keys = Buffer::default();
            let backlog = due(simd, input, &pages, &swept, &mut keys);
            assert_eq!((keys[..len].to_vec(), backlog), naive::due(input, &pages, &swept));
            assert!(keys[len..].iter().all(|&key| key == NEVER));
        }
    });
}

#[test]
fn detail_equals_its_twin() {
    at_every_length(|simd, len, rng| {
        let mut pages = pages(len, rng);
        let mut swept = swept(simd, len, &mut pages, rng);
        let last = [36.0, f32::INFINITY][len % 2];
        let bands =
            Bands { inner_squared: [4.0, 9.0, last], outer_squared: [16.0, 25.0, last + 28.0] };
        let (curves, mut twin) = (curves(len % 3 * 2, rng), pages.clone());
        detail(simd, &bands, &curves, len, &mut pages, &mut swept);
        naive::detail(&bands, &curves, len, &mut twin, &swept);
        assert_eq!(pages, twin);
    });
}

/// Keys that are all equal, full of ties, smooth, or spread over the whole range.
fn keys(len: usize, spread: i32, rng: &mut Pcg64) -> Vec<i32> {
    (0..len)
        .map(|_| {
            if rng.random_bool(0.1) {
                NEVER
            } else {
                rng.random_range(LOWEST_KEY.max(-spread / 8)..=spread)
            }
        })
        .collect()
}

#[test]
fn selection_equals_its_twin_whatever_the_guesses() {
    at_every_length(|simd, len, rng| {
        let mut selector = Selector::default();
        for spread in [0, 3, 30_000, i32::MAX] {
            let keys = keys(len, spread, rng);
            let costs: Vec<u32> = (0..len).map(|_| rng.random_range(0..64)).collect();
            for budget in [0, 100, 1200, 6000, u32::MAX] {
                let quota = Quota {
                    below: [NEVER, 20_480, 0][rng.random_range(0..5) / 2],
                    budget,
                    expected_count: rng.random_range(0..200) / rng.random_range(1..20),
                    expected_key: rng.random::<i32>() >> rng.random_range(0..32),
                };
                let taken = selector.select(simd, &keys, quota, |index| costs[index]);
                let twin = naive::select(&keys, quota, |index| costs[index]);
                assert_eq!((selector.order()[..taken.count].to_vec(), taken), twin);
            }
        }
    });
}

#[test]
fn items_that_cost_nothing_all_fit_a_budget_of_nothing() {
    let keys: Vec<i32> = (0..500).collect();
    let quota = Quota { below: NEVER, budget: 0, expected_count: 0, expected_key: 0 };
    assert_eq!(Selector::default().select(Simd::detect(), &keys, quota, |_| 0).count, 500);
}

#[test]
fn thresholds_equal_their_twin() {
    at_every_length(|simd, len, rng| {
        let (keys, mut found) = (keys(len, 50, rng), Buffer::default());
        for (from, below) in [(i32::MIN, 7), (3, 20), (20, 3), (0, NEVER)] {
            find_between(simd, &keys, from, below, &mut found);
            assert_eq!(*found, naive::find_between(&keys, from, below));
            assert_eq!(
                count_below(simd, &keys, below),
                naive::find_between(&keys, i32::MIN, below).len()
            );
        }
    });
}

#[test]
fn buckets_equal_their_twin() {
    let lattice = Lattice { columns_per_unit: 100.0, rows_per_unit: 0.5, stride: 633, mask: 1023 };
    at_every_length(|_, len, rng| {
        let mut records = records(rng)[..len].to_vec();
        records.iter_mut().step_by(9).for_each(|record| record.x = f32::INFINITY);
        let mut buckets = vec![0; len];
        lattice.buckets(&records, &mut buckets);
        let twin: Vec<_> = records.iter().map(|at| lattice.bucket(at.x, at.y)).collect();
        assert_eq!(buckets, twin);
    });
}
