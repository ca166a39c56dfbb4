//! Every kernel against its naive twin, on both instruction sets.
#![no_main]

use worldcell_fuzz::Input;
use worldcell_kernels::*;

const MOST_ITEMS: usize = 600;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for simd in [Simd::portable(), Simd::detect()] {
        let input = &mut Input(bytes);
        let checks = [pairs, stray_indices, grid, selection, buckets, entity_limit, chunk_limit];
        let check = checks[input.below(checks.len())];
        let len = usize::from(u16::from_le_bytes(input.bytes())) % MOST_ITEMS;
        check(simd, len, input);
    }
});

/// `len` items from a shorter pattern, so that a small input can fill many vectors.
fn column<T: Copy>(len: usize, input: &mut Input, item: impl Fn(&mut Input) -> T) -> Vec<T> {
    let pattern: Vec<_> = (0..=input.below(64)).map(|_| item(input)).collect();
    pattern.into_iter().cycle().take(len).collect()
}

/// The kernels get only numbers that the world has checked.
fn finite(value: f32, limit: f32) -> f32 {
    if value.abs() <= limit { value } else { limit }
}

fn coordinate(input: &mut Input) -> f32 {
    finite(input.coordinate(120.0), 1e7)
}

fn amount(input: &mut Input, usual: f32, limit: f32) -> f32 {
    finite(input.amount(usual), limit).abs()
}

/// A number of any magnitude that fits in `32 - spare_bits` bits.
fn integer(input: &mut Input, spare_bits: usize) -> i32 {
    input.u32() as i32 >> (spare_bits + input.below(32 - spare_bits))
}

fn disc(input: &mut Input) -> Disc {
    let (x, y, radius) = (coordinate(input), coordinate(input), amount(input, 240.0, 6e7));
    Disc { x, y, radius_squared: radius * radius }
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn marks(places: usize) -> Marks {
    let mut marks = Marks::default();
    marks.fit(places);
    marks
}

#[allow(clippy::vec_box)]
fn pages(pairs: &[(u32, i32, i16)]) -> Vec<Box<Page>> {
    let mut pages = vec![Box::new(Page::VACANT); pairs.len().div_ceil(PAGE_PAIRS)];
    for (index, &pair) in pairs.iter().enumerate() {
        let (page, lane) = (&mut pages[index / PAGE_PAIRS], index % PAGE_PAIRS);
        (page.words[lane], page.anchors[lane], page.waits[lane]) = pair;
    }
    pages
}

fn record(input: &mut Input) -> Record {
    Record { x: coordinate(input), y: coordinate(input), state: input.u32(), traits: input.u32() }
}

/// The sweep, and the kernels that read what it writes.
fn pairs(simd: Simd, len: usize, input: &mut Input) {
    let mut records = column(MOST_ITEMS, input, record);
    for (seat, record) in (0..).zip(&mut records) {
        record.state = record.state & !INDEX_BITS | (seat * 7 % MOST_ITEMS as u32);
    }
    records.push(Record::VACANT);
    let mut pairs = column(len, input, |input| {
        (input.u32(), integer(input, 3), (integer(input, 16) as i16).max(0))
    });
    for (index, pair) in (0..).zip(&mut pairs) {
        pair.0 = pair.0 & !INDEX_BITS | (index * 11 % MOST_ITEMS as u32);
    }

    let (mut pages, mut twin_pages, upcoming) = (pages(&pairs), pages(&pairs), pages(&pairs));
    let (mut marks, mut twin_marks) = (marks(MOST_ITEMS), marks(MOST_ITEMS));
    let request =
        Sweep { keep: disc(input), records: &records, len, is_marking: true, upcoming: &upcoming };
    let (mut swept, twin) =
        (Swept::default(), naive::sweep(request, &mut twin_pages, &mut twin_marks));
    sweep(simd, request, &mut pages, &mut marks, &mut swept);
    assert_eq!(bits(&swept.distances_squared[..len]), bits(&twin.distances_squared));
    assert_eq!((&swept.traits[..len], &*swept.review), (&*twin.traits, &*twin.review));
    assert_eq!(pages, twin_pages);
    assert!((0..MOST_ITEMS).all(|place| marks.get(place) == twin_marks.get(place)));

    let curves = column(1 + input.below(12), input, |input| CurveRow {
        min: amount(input, 1e4, 2e8),
        rise: finite(input.coordinate(1e5), 2e8),
        per_range: if input.flag() { amount(input, 0.1, f32::MAX) } else { -1.0 },
        distance_scale: input.below(2) as f32,
    });
    let request = Due {
        curves: &curves,
        per_radius: amount(input, 0.1, f32::MAX),
        clock: integer(input, 3),
        window: integer(input, 2),
        patience: integer(input, 15).abs(),
        len,
    };
    let mut keys = Buffer::default();
    let backlog = due(simd, request, &pages, &swept, &mut keys);
    assert_eq!((keys[..len].to_vec(), backlog), naive::due(request, &pages, &swept));

    let mut edges =
        [(); 3].map(|()| if input.flag() { amount(input, 240.0, 3e7) } else { f32::INFINITY });
    edges.sort_by(f32::total_cmp);
    let hysteresis = amount(input, 24.0, 3e7);
    let squared = |margin: f32| edges.map(|edge| (edge + margin) * (edge + margin));
    let bands = Bands { inner_squared: squared(0.0), outer_squared: squared(hysteresis) };
    let curves = &curves[input.below(2)..];
    detail(simd, &bands, curves, len, &mut pages, &mut swept);
    naive::detail(&bands, curves, len, &mut twin_pages, &swept);
    assert_eq!(pages, twin_pages);
}

/// The sweep reads and writes without bounds checks, yet is a safe function. It must stay inside
/// its slices whatever the indices say, which the address sanitizer verifies.
fn stray_indices(simd: Simd, len: usize, input: &mut Input) {
    let records = column(1 + input.below(64), input, record).into_boxed_slice();
    let mut pages = pages(&column(len, input, |input| (integer(input, 0) as u32, 0, 0)));
    let request =
        Sweep { keep: disc(input), records: &records, len, is_marking: true, upcoming: &[] };
    let mut swept = Swept::default();
    sweep(simd, request, &mut pages, &mut marks(input.below(64)), &mut swept);
    assert!(swept.traits[..len].iter().all(|&it| records.iter().any(|record| record.traits == it)));
}

fn grid(simd: Simd, len: usize, input: &mut Input) {
    let [xs, ys] = [(); 2].map(|()| column(len + LANES, input, coordinate));
    let seats: Vec<_> = (1000..).take(len + LANES).collect();
    let (disc, places) = (disc(input), Places { xs: &xs, ys: &ys, seats: &seats });
    let spans: Vec<_> = (0..input.below(5))
        .map(|_| [(); 2].map(|()| input.u32() % (len as u32 + 1)))
        .map(|[a, b]| a.min(b)..a.max(b))
        .collect();
    let mut marks = marks(len);
    marks.begin(1);
    let unmarked = naive::scan(disc, places, &spans, &marks);
    assert_eq!(count_within(disc, places, &spans), unmarked.seats.len());

    let is_marked = column(len, input, |input| input.flag());
    (0..len).filter(|&place| is_marked[place]).for_each(|place| marks.set(place, 0));
    let (mut found, twin) = (Candidates::default(), naive::scan(disc, places, &spans, &marks));
    scan(simd, disc, places, &spans, &marks, &mut found);
    assert_eq!((&*found.seats, &*found.keys), (&*twin.seats, &*twin.keys));
}

fn selection(simd: Simd, len: usize, input: &mut Input) {
    let key = |input: &mut Input| match input.below(8) {
        7 => NEVER,
        _ => integer(input, 0).max(LOWEST_KEY),
    };
    let (coarse, fine) = (column(len, input, key), column(len, input, |input| input.byte()));
    let keys: Vec<_> = coarse.iter().zip(fine).map(|(a, b)| a.saturating_add(b.into())).collect();
    let costs = column(len, input, |input| input.count(100));

    let (from, below, mut found) = (key(input), key(input), Buffer::default());
    find_between(simd, &keys, from, below, &mut found);
    assert_eq!(*found, naive::find_between(&keys, from, below));
    assert_eq!(count_below(simd, &keys, below), naive::find_between(&keys, i32::MIN, below).len());

    let mut selector = Selector::default();
    for _ in 0..2 {
        let quota = Quota {
            below: key(input),
            budget: integer(input, 0) as u32,
            expected_count: input.count(200) as usize,
            expected_key: key(input),
        };
        let taken = selector.select(simd, &keys, quota, |index| costs[index]);
        let twin = naive::select(&keys, quota, |index| costs[index]);
        assert_eq!((selector.order()[..taken.count].to_vec(), taken), twin);
    }
}

fn buckets(_: Simd, len: usize, input: &mut Input) {
    let lattice = Lattice {
        columns_per_unit: amount(input, 1.0, 200.0),
        rows_per_unit: amount(input, 1.0, 200.0),
        stride: integer(input, 0),
        mask: (1 << input.below(25)) - 1,
    };
    let records =
        column(len, input, |input| if input.flag() { record(input) } else { Record::VACANT });
    let mut buckets = vec![0; len];
    lattice.buckets(&records, &mut buckets);
    assert!(records.iter().map(|record| lattice.bucket(record.x, record.y)).eq(buckets));
}

fn entity_limit(_: Simd, len: usize, input: &mut Input) {
    const SIDE: usize = 8;
    let rect = |input: &mut Input| {
        let [a, b, c, d] = [(); 4].map(|()| coordinate(input));
        [a.min(c), b.min(d), a.max(c), b.max(d)]
    };
    let grids = [0, 1].map(|number| {
        let [columns, rows] = [(); 2].map(|()| 1 + input.below(SIDE) as u32);
        LoadGrid::new(rect(input), columns, rows, number * (SIDE * SIDE) as u32)
    });
    let [xs, ys] = [(); 2].map(|()| column(len, input, coordinate));
    let loads = column(len, input, |input| amount(input, 0.01, 1000.0));
    let places = column(len, input, |input| input.count(3));
    let columns = LoadColumns { xs: &xs, ys: &ys, loads: &loads, bounds: rect(input) };
    let [found, twin] = [bin_loads, bin_loads_naive].map(|kernel| {
        let (mut places, mut bins) = (places.clone(), [LoadBin::EMPTY; 2 * SIDE * SIDE]);
        kernel(columns, &grids, &mut places, &mut bins);
        (places, bins.map(|bin| (bin.rect().map(f32::to_bits), bin.units, bin.entities)))
    });
    assert_eq!(found, twin);
}

fn chunk_limit(_: Simd, len: usize, input: &mut Input) {
    let [core, limits] = [(); 2].map(|()| {
        let [min_x, min_y, max_x, max_y] = [(); 4].map(|()| integer(input, 0));
        ChunkBox { min_x, min_y, max_x, max_y }
    });
    let [xs, ys] = [(); 2].map(|()| column(len, input, |input| integer(input, 0)));
    assert_eq!(chunk_limits(&xs, &ys, core, limits), chunk_limits_naive(&xs, &ys, core, limits));
}
