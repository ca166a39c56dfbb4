//! Each kernel under criterion, at each SIMD level that it has, on one view like open-world's.
//!
//! `cargo bench --bench kernels -- [FILTER]`

mod support;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use worldcell_kernels::{
    self as kernels, Bands, Block, Boxes, Buffer, ChunkBox, Conditions, Cone, CurveColumns,
    CurveRow, Curves, Depth, Due, ErrorRank, Heights, LANES, Lens, LoadBin, LoadColumns, LoadGrid,
    MirrorPage, Nearby, PAGE_LANES, Page, Quota, Scene, Selection, Selector, Simd, SparseMask,
    Tolerances,
};

use support::engine::simd_levels;

/// The pages of one view, and their lanes.
const PAGES: usize = 12;
const LEN: usize = PAGES * PAGE_LANES;
const LENS: Lens = Lens {
    at: [0.0; 3],
    height_scale: 1.0,
    radius: 100.0,
    hysteresis: 10.0,
    layers: u32::MAX,
    cone: None,
};
/// A delta of 1 on the witness's clock.
const UNIT: i32 = 1 << 12;
const CURVE: CurveRow = CurveRow { min: UNIT as f32, rise: 4.0 * UNIT as f32, per_range: -1.0 };

/// The blocks round a witness at the origin, and what it makes of them.
struct View {
    blocks: Vec<Block>,
    heights: Vec<Heights>,
    conditions: [Conditions; 1],
    pages: Vec<[u32; LANES]>,
    distances: Vec<[f32; PAGE_LANES]>,
    sees: Vec<u64>,
}

impl View {
    fn new() -> Self {
        let mut dice = Pcg32::seed_from_u64(1);
        let block = |_| {
            let [xs, ys] = [(); 2].map(|()| {
                let middle = dice.random_range(-100.0..100.0);
                [(); LANES].map(|()| middle + dice.random_range(-12.0..12.0))
            });
            Block { xs, ys }
        };
        let plain = Conditions {
            ranges: [f32::INFINITY; LANES],
            layers: [1; LANES],
            ..Conditions::default()
        };
        let mut view = Self {
            blocks: (0..LEN / LANES).map(block).collect(),
            heights: vec![Heights::default(); LEN / LANES],
            conditions: [plain],
            pages: (0..PAGES)
                .map(|page| std::array::from_fn(|at| (page * LANES + at) as u32))
                .collect(),
            distances: vec![[0.0; PAGE_LANES]; PAGES],
            sees: vec![0; PAGES],
        };
        view.measure(Simd::portable(), &LENS, false);
        view
    }

    fn measure(&mut self, simd: Simd, lens: &Lens, has_conditions: bool) {
        let (heights, conditions) = (&*self.heights, &self.conditions);
        let depth =
            Depth { heights, conditions_of: &[0; LEN / LANES], conditions, has_layers: true };
        let scene = Scene { blocks: &self.blocks, depth: has_conditions.then_some(depth) };
        let pages = (&*self.pages, &[u64::MAX; PAGES][..]);
        kernels::measure(simd, (lens, &scene), pages, &mut self.distances, &mut self.sees);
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
    let scope = Lens { cone: Some(Cone::new([1.0, 0.0, 0.0], 10.0, 5.0)), ..LENS };
    bench(criterion, "measure_with_cone", LEN, &levels, |simd| view.measure(simd, &scope, true));
    bench(criterion, "measure_with_rules", LEN, &levels, |simd| view.measure(simd, &LENS, true));
    bench(criterion, "measure", LEN, &levels, |simd| view.measure(simd, &LENS, false));

    let (mut boxes, mut nearby) = (vec![Boxes::default(); PAGES], Nearby::default());
    for (cluster, (boxes, blocks)) in (0..).zip(boxes.iter_mut().zip(view.blocks.chunks(LANES))) {
        blocks.iter().enumerate().for_each(|(at, block)| boxes.set(at, block.bounds()));
        nearby.push(cluster, 1);
    }
    let (marks, mut found) = (vec![[0; LANES]; PAGES], Buffer::default());
    bench(criterion, "scan", LEN, &levels, |simd| {
        found.clear();
        kernels::scan(simd, (&LENS, 0.0), (&mut nearby, 0), &boxes, (&marks, 1), &mut found);
    });

    let bands = Bands {
        inner_squared: [30.0 * 30.0, 60.0 * 60.0, f32::INFINITY],
        outer_squared: [35.0 * 35.0, 65.0 * 65.0, f32::INFINITY],
    };
    let (states, mut crossed) = ([1; PAGE_LANES], SparseMask::default());
    bench(criterion, "detail", LEN, &levels, |simd| {
        let pages =
            view.sees.iter().zip(&view.distances).map(|(&seen, it)| (seen, it, black_box(&states)));
        kernels::crossed_bands(simd, &bands, pages, &mut crossed);
    });
}

fn priority(criterion: &mut Criterion) {
    let (view, levels, window) = (View::new(), simd_levels(), 5 * UNIT);
    let page = |(&blocks, &seen)| Box::new(Page { blocks, seen, changed: seen, ..Page::default() });
    let mut pages = Vec::from_iter(view.pages.iter().zip(&view.sees).map(page));
    let mut keys = vec![[0; PAGE_LANES]; PAGES];
    let mut own = CurveColumns::default();
    (0..LANES).for_each(|lane| own.set(lane, CURVE));
    for (name, curves) in
        [("due", Curves::One(CURVE)), ("due_with_many_curves", Curves::Many(&[own; LEN / LANES]))]
    {
        let input = Due { curves, per_radius: 1.0 / LENS.radius, clock: 0, patience: i16::MAX };
        bench(criterion, name, LEN, &levels, |simd| {
            kernels::due(simd, (input, window), &mut pages, &view.distances, &mut keys)
        });
    }

    let tolerances =
        [Tolerances { precisions_squared: [0.01; LANES], horizons: [20.0; LANES] }; LEN / LANES];
    let (blocks, heights) = (&*view.blocks, &*view.heights);
    let input = ErrorRank {
        blocks,
        heights,
        tolerances: &tolerances,
        radius: LENS.radius,
        tick: 5,
        window,
    };
    let mut mirrors = vec![MirrorPage::default(); PAGES];
    bench(criterion, "rank_by_error", LEN, &levels, |simd| {
        for (at, page) in pages.iter().enumerate() {
            let lanes = (&page.blocks, page.seen, 0);
            kernels::rank_by_error(
                simd,
                &input,
                lanes,
                &mut mirrors[at],
                &view.distances[at],
                &mut keys[at],
            );
        }
    });

    // Many different queues, or the branch predictor would learn the one by heart.
    let mut dice = Pcg32::seed_from_u64(2);
    let queues = Vec::from_iter((0..LEN * 256).map(|_| dice.random_range(0..window)));
    let mut queues = queues.chunks(LEN).cycle();
    let mut queue = || queues.next().expect("it cycles");
    let quota =
        Quota { below: window, budget: 1200, expected_count: 32, expected_key: window / 11 };
    let mut selector = Selector::default();
    let take = |items: &[u32], room| Selection::within(items, room, |at| 16 + at as u32 % 49);
    bench(criterion, "select", LEN, &levels, |simd| selector.select(simd, queue(), quota, take));
    let ties = vec![UNIT; LEN];
    bench(criterion, "select_among_ties", LEN, &levels, |simd| {
        selector.select(simd, &ties, quota, take)
    });
}

/// The kernels that run once a tick over whole columns. They have only a portable form.
fn columns(criterion: &mut Criterion) {
    const ENTITIES: usize = 100_000;
    let (mut dice, portable) = (Pcg32::seed_from_u64(3), [Simd::portable()]);
    let [xs, ys] = [(); 2].map(|()| column(&mut dice, ENTITIES, 1290.0));

    let (bounds, loads) = ([-1290.0, -1290.0, 1290.0, 1290.0], vec![1e-5; ENTITIES]);
    let (grids, mut places) = ([LoadGrid::new(bounds, 16, 16, 0)], vec![0; ENTITIES]);
    bench(criterion, "entity_limit_scan", ENTITIES, &portable, |_| {
        let mut bins = [LoadBin::EMPTY; 16 * 16];
        places.fill(0);
        let columns = LoadColumns { xs: &xs, ys: &ys, loads: &loads, bounds };
        kernels::bin_loads(columns, &grids, &mut places, &mut bins);
        bins
    });

    let [columns, rows] =
        [&xs, &ys].map(|all| Vec::from_iter(all[..1024].iter().map(|&v| v as i32)));
    let square = |reach: i32| ChunkBox { min_x: -reach, min_y: -reach, max_x: reach, max_y: reach };
    bench(criterion, "chunk_limit_scan", columns.len(), &portable, |_| {
        kernels::chunk_limits(black_box(&columns), &rows, square(4), square(1290))
    });
}

criterion_group! {
    name = benches;
    config = support::brief_criterion();
    targets = visibility, priority, columns
}
criterion_main!(benches);
