//! The whole tick under criterion, on one thread, taking in the frame and reading the keys included.
//!
//! `cargo bench --bench tick -- [FILTER]`

mod support;

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};

use support::engine::{Engine, simd_levels};
use support::options::Options;
use support::race::{Runner, Timed};

fn tick(criterion: &mut Criterion) {
    let options = Options::size_only();
    let mut group = criterion.benchmark_group("tick");
    group.sampling_mode(SamplingMode::Flat).sample_size(20);
    for name in ["open-world", "crowd", "sparse", "towns", "shard", "small-game"] {
        let scenario = options.scenario(name);
        for simd in simd_levels() {
            // Built on first use, so that a filter skips the warm-up too.
            let mut runner = None;
            group.bench_function(BenchmarkId::new(name, simd.name()), |bencher| {
                let runner = runner.get_or_insert_with(|| {
                    Runner::warm(&scenario, Engine::with(&scenario, |config| config.simd(simd)))
                });
                bencher.iter_custom(|ticks| {
                    Duration::from_secs_f64(runner.run(ticks as u32).iter().sum::<f64>() / 1e3)
                });
            });
        }
    }
    group.finish();
}

criterion_group! {
    name = benches;
    config = support::brief_criterion();
    targets = tick
}
criterion_main!(benches);
