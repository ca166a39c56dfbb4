//! Balancing, with real worlds that really hand their entities over.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{self, Constraint, Elastic, Map};
use worldcell::{CellId, Config, Rect, SpaceId, World, handoff, streaming};
use worldcell_sim::{Cluster, ClusterSettings, Despawn, Frame, Spawn};

use crate::support::*;

/// Half of them are anywhere in `bounds`, and half in its upper corner.
fn crowd(keys: std::ops::Range<u32>, bounds: Rect, load: f32) -> Vec<Spawn> {
    let (mut rng, edge) = (Pcg64::seed_from_u64(keys.end.into()), bounds.max_x);
    let place = |key: u32| {
        let range = if key.is_multiple_of(2) { -edge..edge } else { 0.625 * edge..0.875 * edge };
        spawn(key, rng.random_range(range.clone()), rng.random_range(range), load, None)
    };
    keys.map(place).collect()
}

fn owned(cluster: &Cluster) -> Vec<usize> {
    cluster.cells().map(|host| host.cell().stats().owned).collect()
}

fn busiest_over_mean(cluster: &Cluster) -> f32 {
    let owned = owned(cluster);
    (owned.iter().max().unwrap() * owned.len()) as f32 / owned.iter().sum::<usize>() as f32
}

fn owners(cluster: &Cluster) -> BTreeMap<u64, CellId> {
    let cells = cluster.cells().map(|host| host.cell());
    cells.flat_map(|cell| cell.owned().map(|(_, key)| (key, cell.id()))).collect()
}

struct Ticker(u32);

impl Ticker {
    fn tick(&mut self, cluster: &mut Cluster, frame: &Frame) {
        cluster.tick(TICK * self.0, frame).unwrap();
        self.0 += 1;
    }

    fn idle_until(&mut self, cluster: &mut Cluster, ticks: u32, done: impl Fn(&Cluster) -> bool) {
        let deadline = self.0 + ticks;
        while !done(cluster) {
            assert!(self.0 < deadline, "after {ticks} ticks the cells own {:?}", owned(cluster));
            self.tick(cluster, &Frame::default());
        }
    }
}

#[test]
fn the_hot_spot_is_balanced_in_three_rounds_with_one_handoff_an_entity() {
    let bounds = Rect::new(-4000.0, -4000.0, 4000.0, 4000.0);
    for cells in [4, 16] {
        let map = Map::new(SpaceId(0), bounds, cells).unwrap();
        let spawns = crowd(0..1000 * cells as u32, bounds, 0.0005);
        let homes: Vec<_> = spawns.iter().map(|spawn| map.cell_at(spawn.x, spawn.y)).collect();
        let config = handoff::Config::new(partition::Config::new());
        let (mut cluster, mut ticker) = (start(ClusterSettings::new(map, config)), Ticker(0));
        ticker.tick(&mut cluster, &spawning(spawns));
        ticker.idle_until(&mut cluster, 2, |cluster| busiest_over_mean(cluster) <= 1.1);

        let relocated = owners(&cluster).into_values().zip(homes).filter(|(a, b)| a != b).count();
        assert!(cluster.handoffs() as f32 <= 1.15 * relocated as f32, "{}", cluster.handoffs());
    }
}

#[test]
fn a_crowd_takes_a_space_from_one_cell_to_sixteen_and_back() {
    let elastic = Elastic::new().max_cells(16).patience_rounds(3);
    let mut settings = settings(1, partition_config().elastic(elastic));
    settings.elastic = true;
    let (mut cluster, mut ticker) = (start(settings), Ticker(0));
    let residents = (0..20).map(|key| spawn(key, 40.0 * key as f32 - 400.0, 0.0, 0.01, Some(VIEW)));
    ticker.tick(&mut cluster, &spawning(residents));
    let first_view = sights_of(&cluster);

    let mut visitors = Vec::new();
    for first in (20..1120).step_by(22) {
        let arrivals = crowd(first..first + 22, BOUNDS, 0.01);
        visitors.extend(arrivals.iter().map(|it| Despawn { index: it.index, key: it.key }));
        ticker.tick(&mut cluster, &spawning(arrivals));
    }
    let is_spread = |it: &Cluster| it.cells().len() == 16 && busiest_over_mean(it) <= 1.1;
    ticker.idle_until(&mut cluster, 100, is_spread);
    assert_eq!(owners(&cluster).len(), 1120);

    for leavers in visitors.chunks(22) {
        ticker.tick(&mut cluster, &Frame { despawns: leavers.to_vec(), ..Frame::default() });
    }
    ticker.idle_until(&mut cluster, 1000, |cluster| cluster.cells().len() == 1);
    assert_eq!((owned(&cluster), cluster.ghosts()), (vec![20], 0));
    let world = cluster.cells().next().unwrap().cell().world();
    let pairs: usize = world.witnesses().map(|witness| world.view(witness).unwrap().count()).sum();
    assert_eq!(pairs, first_view.len());
}

#[test]
fn with_slow_loads_a_growing_cell_loads_ahead_and_never_owns_unloaded_ground() {
    let mut settings = settings(4, partition_config().chunk_size(50.0));
    (settings.handoff, settings.chunk_load_ticks) = (settings.handoff.hold_chunks(true), 6);
    let streaming = streaming::Config::new().chunk_size(50.0).loads_per_tick(8);
    let make_world = move |_| World::new(Config::new().streaming(streaming.clone()));
    let (mut cluster, mut ticker) = (Cluster::new(settings, make_world).unwrap(), Ticker(0));
    let has_its_ground = |cluster: &Cluster| {
        cluster.cells().all(|host| {
            let needed =
                cluster.coordinator().controller().load_bounds(host.id()).unwrap().required;
            let streamer = host.cell().world().streamer().unwrap();
            let chunks =
                |min: f32, max: f32| (min / 50.0).floor() as i32..(max / 50.0).ceil() as i32;
            chunks(needed.min_x, needed.max_x).all(|x| {
                chunks(needed.min_y, needed.max_y)
                    .all(|y| streamer.is_loaded(streaming::Chunk::new(x, y)))
            })
        })
    };
    ticker.idle_until(&mut cluster, 60, has_its_ground);

    ticker.tick(&mut cluster, &spawning(crowd(0..1000, BOUNDS, 0.002)));
    let (mut rounds_held, mut has_looked_ahead) = (0, false);
    while busiest_over_mean(&cluster) > 1.1 {
        assert!(ticker.0 < 600, "the cells own {:?}", owned(&cluster));
        ticker.tick(&mut cluster, &Frame::default());
        assert!(has_its_ground(&cluster), "tick {}: {}", ticker.0, cluster.plan().unwrap());
        let decisions = cluster.plan().unwrap().decisions();
        rounds_held +=
            u32::from(decisions.iter().any(|it| it.constraint == Some(Constraint::ChunkLimit)));
        let mut bounds = cluster.cells().map(|host| host.cell().load_bounds().unwrap());
        has_looked_ahead |= bounds.any(|it| it.interest.area() > it.required.area());
    }
    assert!(rounds_held >= 6 && has_looked_ahead, "held for {rounds_held} rounds");
}

#[test]
fn a_cell_whose_offloading_is_off_keeps_its_entities_until_it_is_on_again() {
    let (mut cluster, mut ticker) = (start(settings(2, partition_config())), Ticker(0));
    cluster.coordinator_mut().set_offloading(CellId(1), false).unwrap();
    ticker.tick(&mut cluster, &Frame::default());
    ticker.tick(&mut cluster, &spawning(crowd(0..400, BOUNDS, 0.002)));
    let before = owned(&cluster);
    (0..5).for_each(|_| ticker.tick(&mut cluster, &Frame::default()));
    assert!(before[1] > 280 && owned(&cluster) == before && cluster.handoffs() == 0);

    cluster.coordinator_mut().set_offloading(CellId(1), true).unwrap();
    ticker.idle_until(&mut cluster, 2, |cluster| busiest_over_mean(cluster) <= 1.1);
}

#[test]
fn the_shedding_cap_limits_the_handoffs_of_each_round() {
    let config = partition_config().max_shed(0.02);
    let (mut cluster, mut ticker) = (start(settings(2, config)), Ticker(0));
    let mut frame = spawning(crowd(0..400, BOUNDS, 0.002));
    while ticker.0 == 0 || busiest_over_mean(&cluster) > 1.1 {
        let before = cluster.handoffs();
        ticker.tick(&mut cluster, &std::mem::take(&mut frame));
        // The cap is 10 entities, by a summary of where they stand that is not exact.
        assert!(cluster.handoffs() - before <= 13, "{} in a round", cluster.handoffs() - before);
        assert!(ticker.0 < 30, "the cells own {:?}", owned(&cluster));
    }
    assert!(ticker.0 >= 7);
}

#[test]
fn a_witness_takes_its_anchor_along() {
    let mut settings = settings(2, partition_config().fixed_splits(true));
    settings.feed = settings.feed.anchor(streaming::Anchor::new().weight(0.5).prefetch(false));
    let streaming = streaming::Config::new().chunk_size(50.0).loads_per_tick(100);
    let make_world = move |_| World::new(Config::new().streaming(streaming.clone()));
    let (mut cluster, mut ticker) = (Cluster::new(settings, make_world).unwrap(), Ticker(0));
    ticker.tick(&mut cluster, &spawning([spawn(0, -200.0, 0.0, 0.0, Some(VIEW))]));
    let mut frame = Frame::default();
    frame.moves.push(0, 200.0, 0.0);
    ticker.tick(&mut cluster, &frame);
    ticker.idle_until(&mut cluster, 100, |cluster| {
        let loaded = cluster.cells().map(|it| it.cell().world().streamer().unwrap().loaded_count());
        loaded.eq([0, 9])
    });
}
