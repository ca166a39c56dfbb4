//! Times what cells cost: `cargo run --release -p worldcell-sim --example cell_costs [PART]`.
//!
//! The parts are `demo`, `checkpoints` and `handoffs`. Each compares ticks within one run, by the
//! least time that each tick took in several repeats, so that other processes matter little.

use std::time::{Duration, Instant};

use worldcell::partition::{self, Map};
use worldcell::{Config, Entity, Rect, SpaceId, World, handoff};
use worldcell_sim::{Cluster, ClusterSettings, Frame, Run, RunSettings, Scenario};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const REPEATS: usize = 3;
const WARMUP_TICKS: usize = 30;

fn main() -> Result<()> {
    let part = std::env::args().nth(1);
    let runs = |name: &str| part.as_deref().is_none_or(|part| part == name);
    if runs("demo") {
        let [one, four] = [best_of(|| demo(1))?, best_of(|| demo(4))?].map(|it| median(&it));
        println!(
            "demo: {one:.2?} a tick in one cell, {four:.2?} in four, {:.2} times",
            ratio(four, one)
        );
    }
    if runs("checkpoints") {
        report("checkpoints of 250,000 still entities", &best_of(|| still_crowd(0, u32::MAX))?);
    }
    for limit in [u32::MAX, 200].into_iter().filter(|_| runs("handoffs")) {
        let name = format!("20,000 handoffs, at most {} a tick", limit.min(20_000));
        report(&name, &best_of(|| still_crowd(20_000, limit))?);
    }
    Ok(())
}

fn best_of(run: impl Fn() -> Result<Vec<Duration>>) -> Result<Vec<Duration>> {
    let mut best = run()?;
    for _ in 1..REPEATS {
        best.iter_mut().zip(run()?).for_each(|(best, time)| *best = time.min(*best));
    }
    Ok(best.split_off(WARMUP_TICKS))
}

fn median(times: &[Duration]) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}

fn ratio(time: Duration, base: Duration) -> f64 {
    time.div_duration_f64(base)
}

fn report(name: &str, times: &[Duration]) {
    let (median, worst) = (median(times), times.iter().copied().max().unwrap_or_default());
    println!("{name}: median {median:.2?}, worst {worst:.2?}, {:.2} times", ratio(worst, median));
}

fn demo(cells: u32) -> Result<Vec<Duration>> {
    let mut scenario = Scenario::built_in("demo").ok_or("there is no scenario called demo")?;
    scenario.set_cells(cells)?;
    let (ticks, mut frames, mut frame) = (scenario.ticks, scenario.frames()?, Frame::default());
    let mut run = Run::new(&RunSettings::for_scenario(scenario))?;
    let tick = |_| {
        frames.fill(&mut frame);
        Ok(run.step(&frame, || {})?.times.total())
    };
    (0..ticks).map(tick).collect()
}

/// Two cells at 20 ticks a second, one with 250,000 entities, of which some jump to the other.
fn still_crowd(jumpers: usize, max_handoffs: u32) -> Result<Vec<Duration>> {
    let map = Map::new(SpaceId(0), Rect::new(-6000.0, -6000.0, 6000.0, 6000.0), 2)?;
    let config = handoff::Config::new(partition::Config::new().fixed_splits(true));
    let settings = ClusterSettings::new(map, config.max_handoffs_per_tick(max_handoffs));
    let crowd = (0..250_000).map(|key| {
        Entity::at(-1000.0 - (key % 500) as f32 * 8.0, (key / 500) as f32 * 8.0).key(key)
    });
    let mut cluster = Cluster::new(settings, move |id| {
        let mut world = World::new(Config::new())?;
        crowd.clone().filter(|_| id.0 == 0).try_for_each(|it| world.spawn(it).map(drop))?;
        Ok(world)
    })?;
    let tick = |number: u32| {
        if number == 60 {
            let world = cluster.cell_mut(worldcell::CellId(0)).ok_or("cell 0 is gone")?.world_mut();
            for entity in Vec::from_iter(world.entities().take(jumpers)) {
                let (x, y) = world.position(entity)?;
                world.teleport(entity, -x, y)?;
            }
        }
        let start = Instant::now();
        cluster.tick(Duration::from_millis(50) * number, &Frame::default())?;
        Ok(start.elapsed())
    };
    (0..200).map(tick).collect()
}
