//! Each kernel under criterion, at each SIMD level that it has, on one view like open-world's.
//!
//! `cargo bench --bench kernels -- [FILTER]`

mod support;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use worldcell_kernels::{
    Bands, Buffer, Candidates, ChunkBox, CurveRow, Disc, Due, LANES, Lattice, LoadBin, LoadColumns,
    LoadGrid, Marks, PAGE_PAIRS, Page, Places, Quota, Record, Selector, Simd, Sweep, Swept,
};

use support::engine::simd_levels;

/// The entities in the square around a witness.
const NEARBY: usize = 640;
const RADIUS: f32 = 100.0;
const ENTER: Disc = Disc { x: 0.0, y: 0.0, radius_squared: RADIUS * RADIUS };
const KEEP: Disc = Disc { radius_squared: 110.0 * 110.0, ..ENTER };
/// A delta of 1 on the witness's clock.
const UNIT: i32 = 1 << 16;
const CURVE: CurveRow =
    CurveRow { min: UNIT as f32, rise: 4.0 * UNIT as f32, per_range: -1.0, distance_scale: 1.0 };

/// A witness at the origin that has in view all but a few of the entities in range.
struct View {
    xs: Vec<f32>,
    ys: Vec<f32>,
    seats: Vec<u32>,
    records: Vec<Record>,
    #[expect(clippy::vec_box, reason = "the kernels take pages as the engine pools them")]
    pages: Vec<Box<Page>>,
    len: usize,
    marks: Marks,
    swept: Swept,
}

impl View {
    fn new() -> Self {
        let mut dice = Pcg32::seed_from_u64(1);
        let [xs, ys] = [(); 2].map(|()| column(&mut dice, NEARBY + LANES, 105.0));
        let record = |seat: usize| Record {
            x: xs[seat],
            y: ys[seat],
            state: seat as u32 | Record::CHANGED,
            traits: 0,
        };
        let records = Vec::from_iter((0..NEARBY).map(record).chain([Record::VACANT]));
        let seen = Vec::from_iter((0..NEARBY).filter(|&seat| {
            seat % 128 != 0 && KEEP.distance_squared(xs[seat], ys[seat]) <= 105.0 * 105.0
        }));
        let page = |seats: &[usize]| {
            let mut page = Box::new(Page::VACANT);
            for (lane, &seat) in seats.iter().enumerate() {
                page.words[lane] = seat as u32;
                page.anchors[lane] = dice.random_range(-UNIT..0);
            }
            page
        };
        let mut view = Self {
            pages: seen.chunks(PAGE_PAIRS).map(page).collect(),
            len: seen.len(),
            seats: (0..).take(xs.len()).collect(),
            xs,
            ys,
            records,
            marks: Marks::default(),
            swept: Swept::default(),
        };
        view.marks.fit(NEARBY);
        view.sweep(Simd::portable());
        view
    }

    fn sweep(&mut self, simd: Simd) {
        let input = Sweep {
            keep: KEEP,
            records: &self.records,
            len: self.len,
            is_marking: true,
            upcoming: &[],
        };
        worldcell_kernels::sweep(simd, input, &mut self.pages, &mut self.marks, &mut self.swept);
    }

    fn places(&self) -> Places<'_> {
        Places { xs: &self.xs, ys: &self.ys, seats: &self.seats }
    }
}

fn column(dice: &mut Pcg32, len: usize, reach: f32) -> Vec<f32> {
    (0..len).map(|_| dice.random_range(-reach..reach)).collect()
}

fn bench<T>(
    criterion: &mut Criterion,
    name: &str,
    items: usize,
    levels: &[Simd],
    mut kernel: impl FnMut(Simd) -> T,
) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(items as u64));
    for &simd in levels {
        group.bench_function(simd.name(), |bencher| bencher.iter(|| kernel(black_box(simd))));
    }
    group.finish();
}

fn visibility(criterion: &mut Criterion) {
    let (mut view, levels) = (View::new(), simd_levels());
    bench(criterion, "sweep", view.len, &levels, |simd| view.sweep(simd));

    let spans = Vec::from_iter((0..5).map(|row| row * 128..row * 128 + 125));
    let mut found = Candidates::default();
    bench(criterion, "scan", 5 * 125, &levels, |simd| {
        found.truncate(0);
        worldcell_kernels::scan(simd, ENTER, view.places(), &spans, &view.marks, &mut found);
    });
    bench(criterion, "count_within", 5 * 125, &[Simd::portable()], |_| {
        worldcell_kernels::count_within(ENTER, black_box(view.places()), &spans)
    });

    let bands = Bands {
        inner_squared: [30.0 * 30.0, 60.0 * 60.0, f32::INFINITY],
        outer_squared: [35.0 * 35.0, 65.0 * 65.0, f32::INFINITY],
    };
    bench(criterion, "detail", view.len, &levels, |simd| {
        worldcell_kernels::detail(simd, &bands, &[], view.len, &mut view.pages, &mut view.swept);
    });
}

fn priority(criterion: &mut Criterion) {
    let (View { pages, len, swept, .. }, levels) = (View::new(), simd_levels());
    let (window, mut keys) = (5 * UNIT, Buffer::default());
    let mut due = |simd, curves| {
        let input =
            Due { curves, per_radius: 1.0 / RADIUS, clock: 0, window, patience: i32::MAX, len };
        worldcell_kernels::due(simd, input, &pages, &swept, &mut keys)
    };
    bench(criterion, "due", len, &levels, |simd| due(simd, &[CURVE]));
    bench(criterion, "due_with_4_curves", len, &levels, |simd| due(simd, &[CURVE; 4]));

    // Many different queues, or the branch predictor would learn the one by heart.
    let mut dice = Pcg32::seed_from_u64(2);
    let queues = Vec::from_iter((0..len * 256).map(|_| dice.random_range(0..window)));
    let mut queues = queues.chunks(len).cycle();
    let mut queue = || queues.next().expect("it cycles");
    let quota =
        Quota { below: window, budget: 1200, expected_count: 32, expected_key: window / 11 };
    let (mut selector, cost) = (Selector::default(), |index: usize| 16 + index as u32 % 49);
    bench(criterion, "select", len, &levels, |simd| selector.select(simd, queue(), quota, cost));
    let ties = vec![UNIT; len];
    bench(criterion, "select_among_ties", len, &levels, |simd| {
        selector.select(simd, &ties, quota, cost)
    });

    let mut found = Buffer::default();
    bench(criterion, "find_between", len, &levels, |simd| {
        worldcell_kernels::find_between(simd, queue(), 0, quota.expected_key, &mut found);
    });
    bench(criterion, "count_below", len, &levels, |simd| {
        worldcell_kernels::count_below(simd, queue(), quota.expected_key)
    });
}

/// The kernels that run once a tick over whole columns. They have only a portable form.
fn columns(criterion: &mut Criterion) {
    const LEN: usize = 100_000;
    let (mut dice, portable) = (Pcg32::seed_from_u64(3), [Simd::portable()]);
    let [xs, ys] = [(); 2].map(|()| column(&mut dice, LEN, 1290.0));

    let lattice =
        Lattice { columns_per_unit: 0.08, rows_per_unit: 0.02, stride: 40_503, mask: 65_535 };
    let records =
        Vec::from_iter(xs.iter().zip(&ys).map(|(&x, &y)| Record { x, y, ..Record::VACANT }));
    let mut buckets = vec![0; LEN];
    bench(criterion, "buckets", LEN, &portable, |_| {
        lattice.buckets(&records, black_box(&mut buckets))
    });

    let (bounds, loads) = ([-1290.0, -1290.0, 1290.0, 1290.0], vec![1e-5; LEN]);
    let (grids, mut places) = ([LoadGrid::new(bounds, 16, 16, 0)], vec![0; LEN]);
    bench(criterion, "entity_limit_scan", LEN, &portable, |_| {
        let mut bins = [LoadBin::EMPTY; 16 * 16];
        places.fill(0);
        let columns = LoadColumns { xs: &xs, ys: &ys, loads: &loads, bounds };
        worldcell_kernels::bin_loads(columns, &grids, &mut places, &mut bins);
        bins
    });

    let [columns, rows] =
        [&xs, &ys].map(|all| Vec::from_iter(all[..1024].iter().map(|&v| v as i32)));
    let square = |reach: i32| ChunkBox { min_x: -reach, min_y: -reach, max_x: reach, max_y: reach };
    bench(criterion, "chunk_limit_scan", columns.len(), &portable, |_| {
        worldcell_kernels::chunk_limits(black_box(&columns), &rows, square(4), square(1290))
    });
}

criterion_group! {
    name = benches;
    config = support::brief_criterion();
    targets = visibility, priority, columns
}
criterion_main!(benches);
