//! Clients get the same enters and leaves from many cells as from one world.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{self, Map};
use worldcell::{
    CellId, Config, Entity, EntityId, GroupId, PairVisibility, SpaceId, TickOutput, Witness, World,
    handoff,
};
use worldcell_sim::{Cluster, ClusterSettings, Despawn, Frame, Spawn, Trace, TraceOptions, View};

use crate::support::*;

/// A cluster, and a lone world that is told all the same things. Indices are keys.
struct Twins {
    cluster: Cluster,
    lone: World,
    output: TickOutput,
    ticks: u32,
    sights: usize,
}

impl Twins {
    fn new(settings: ClusterSettings) -> Self {
        let (cluster, lone) = (start(settings), World::new(Config::new()).unwrap());
        Self { cluster, lone, output: TickOutput::new(), ticks: 0, sights: 0 }
    }

    fn apply(&mut self, frame: &Frame) {
        self.cluster.apply(frame).unwrap();
        let lone = &mut self.lone;
        for despawn in &frame.despawns {
            lone.despawn(lone.entity_by_key(despawn.key).unwrap()).unwrap();
        }
        for spawn in &frame.spawns {
            let entity = lone.spawn(Entity::at(spawn.x, spawn.y).key(spawn.key)).unwrap();
            if let Some(View { radius, hysteresis, budget_bytes }) = spawn.view {
                let witness = Witness::on(entity).radius(radius).hysteresis(hysteresis);
                lone.add_witness(witness.budget_bytes(budget_bytes)).unwrap();
            }
        }
        for (index, x, y) in frame.moves.iter() {
            lone.set_position(lone.entity_by_key(index.into()).unwrap(), x, y).unwrap();
        }
    }

    /// Makes a change in the cell that owns the key and, if that says it did, in the lone world.
    fn change(&mut self, key: u64, change: impl Fn(&mut World, EntityId) -> Option<()>) {
        let (cell, entity) = self.cluster.owner_mut(key).unwrap();
        if change(cell.world_mut(), entity).is_some() {
            let entity = self.lone.entity_by_key(key).unwrap();
            change(&mut self.lone, entity).unwrap();
        }
    }

    fn tick(&mut self, context: &str) {
        let now = TICK * self.ticks;
        self.cluster.begin_tick(now).unwrap();
        self.cluster.finish_tick().unwrap();
        self.lone.tick(now, &mut self.output).unwrap();
        let (many, one) = (sights_of(&self.cluster), sights([&self.output]));
        let (extra, missing) = (&many - &one, &one - &many);
        assert!(
            extra.is_empty() && missing.is_empty(),
            "{context}, tick {}: the cells added {extra:?} and left out {missing:?}",
            self.ticks
        );
        let owned: usize = self.cluster.cells().map(|host| host.cell().stats().owned).sum();
        assert_eq!(owned, self.lone.entity_count(), "{context}, tick {}", self.ticks);
        self.ticks += 1;
        self.sights += one.len();
    }
}

/// Entities that wander, jump, come and go, and crowd around a spot that moves.
struct Wanderers {
    rng: Pcg64,
    positions: BTreeMap<u32, [f32; 2]>,
    next_key: u32,
    spot: [f32; 2],
}

impl Wanderers {
    fn new(seed: u64) -> Self {
        let rng = Pcg64::seed_from_u64(seed);
        Self { rng, positions: BTreeMap::new(), next_key: 0, spot: [200.0; 2] }
    }

    /// Some of it is outside the space's bounds.
    fn somewhere(&mut self) -> [f32; 2] {
        match self.rng.random_bool(0.5) {
            true => [(); 2].map(|()| self.rng.random_range(-560.0..560.0)),
            false => self.spot.map(|centre| centre + self.rng.random_range(-120.0..120.0)),
        }
    }

    fn frame(&mut self) -> Frame {
        let mut frame = Frame::default();
        if self.rng.random_bool(0.05) {
            self.spot = self.somewhere();
        }
        for (index, [x, y]) in std::mem::take(&mut self.positions) {
            let position = match self.rng.random_range(0..100) {
                0 => {
                    frame.despawns.push(Despawn { index, key: index.into() });
                    continue;
                }
                1..4 => self.somewhere(),
                4..20 => [x, y],
                _ => [x, y].map(|at| at + self.rng.random_range(-12.0..12.0)),
            };
            frame.moves.push(index, position[0], position[1]);
            self.positions.insert(index, position);
        }
        while self.positions.len() < 150 {
            let ([x, y], view) = (self.somewhere(), self.rng.random_bool(0.4).then_some(VIEW));
            frame.spawns.push(spawn(self.next_key, x, y, 0.004, view));
            self.positions.insert(self.next_key, [x, y]);
            self.next_key += 1;
        }
        frame
    }

    fn any_key(&mut self) -> u64 {
        (*self.positions.keys().nth(self.rng.random_range(0..self.positions.len())).unwrap()).into()
    }
}

/// Joins, retires and stops the offloading of cells at random.
fn meddle(cluster: &mut Cluster, rng: &mut Pcg64) {
    let cells: Vec<CellId> = cluster.coordinator().map().cells().collect();
    let cell = *cells.choose(rng).unwrap();
    match rng.random_range(0..40) {
        0 => _ = cluster.add_cell().unwrap(),
        // Refused if it is the last.
        1 => _ = cluster.coordinator_mut().retire_cell(cell),
        2 => cluster.coordinator_mut().set_offloading(cell, false).unwrap(),
        3..9 => cluster.coordinator_mut().set_offloading(cell, true).unwrap(),
        _ => {}
    }
}

fn change_a_rule(twins: &mut Twins, crowd: &mut Wanderers) {
    let key = crowd.any_key();
    let (on, group) = (crowd.rng.random_bool(0.6), GroupId(crowd.rng.random_range(0..3)));
    // A host can only name an entity that its cell holds.
    let world = twins.cluster.owner_mut(key).unwrap().0.world();
    let near: Vec<u64> = world.entities().map(|entity| world.key(entity).unwrap()).collect();
    let other = *near.choose(&mut crowd.rng).unwrap();
    let other = if twins.lone.entity_by_key(other).is_some() { other } else { key };
    let kind = crowd.rng.random_range(0..8);
    twins.change(key, |world, entity| {
        let (other, witness) = (world.entity_by_key(other)?, world.witness_of(entity).unwrap());
        let pair = |rule| if on { rule } else { PairVisibility::Normal };
        match kind {
            0 => world.set_always_visible(entity, on && key.is_multiple_of(4)),
            1 => world.set_appeal_radius(entity, if on { 200.0 } else { 0.0 }),
            2 => world.set_visible_to_group(entity, group, on),
            3 => world.set_group_member(witness?, group, on),
            4 => world.set_pair_visibility(witness?, other, pair(PairVisibility::Always)),
            5 => world.set_pair_visibility(witness?, other, pair(PairVisibility::Hidden)),
            6 => world.set_layers(entity, u32::from(on)),
            // Parents have lower keys, so that no cell can close a cycle that it does not see.
            _ => world.set_parent(entity, (world.key(other).unwrap() < key).then_some(other)),
        }
        .ok()
    });
}

fn run_twins(seed: u64, rule_changes: usize) -> Twins {
    let mut settings = settings(2 + seed as usize % 6, partition_config());
    settings.handoff =
        settings.handoff.max_message_bytes(if seed.is_multiple_of(2) { 400 } else { 1 << 16 });
    let (mut twins, mut crowd) = (Twins::new(settings), Wanderers::new(seed));
    for _ in 0..100 {
        twins.apply(&crowd.frame());
        (0..rule_changes).for_each(|_| change_a_rule(&mut twins, &mut crowd));
        meddle(&mut twins.cluster, &mut crowd.rng);
        twins.tick(&format!("seed {seed}"));
    }
    assert!(twins.cluster.handoffs() > 100 && twins.sights > 2000, "seed {seed} tested too little");
    twins
}

#[test]
fn many_cells_give_the_enters_and_leaves_of_one() {
    (0..12).for_each(|seed| _ = run_twins(seed, 0));
}

#[test]
fn so_they_do_with_groups_appeal_layers_parents_and_rules_for_one_pair() {
    (100..112).for_each(|seed| _ = run_twins(seed, 3));
}

#[test]
#[ignore = "needs the recordings: set WORLDCELL_TRACES to their folder"]
fn the_bottleneck_recording_looks_the_same_from_six_cells_as_from_one() {
    let folder = PathBuf::from(std::env::var_os("WORLDCELL_TRACES").expect("WORLDCELL_TRACES"));
    let mut files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_it = |path: &PathBuf| path.file_name().unwrap().to_string_lossy().contains("bottleneck");
    let trace = Trace::open(files.find(is_it).unwrap(), &TraceOptions::new()).unwrap();

    let extent = trace.extent();
    let radius = (extent.max_x - extent.min_x) / 8.0;
    let view = Some(View { radius, hysteresis: radius / 10.0, budget_bytes: u32::MAX });
    let config =
        partition::Config::new().ghost_distance(1.2 * radius).offload_margin(radius / 20.0);
    let map = Map::new(SpaceId(0), extent, 6).unwrap();
    let mut twins = Twins::new(ClusterSettings::new(map, handoff::Config::new(config)));
    let load = 3.0 / trace.peak_entities() as f32;
    let mut frames = trace.frames(Spawn { load, ..spawn(0, 0.0, 0.0, 0.0, view) }, usize::MAX);
    let mut frame = Frame::default();
    for _ in 0..trace.ticks() {
        frames.fill(&mut frame);
        twins.apply(&frame);
        twins.tick("the recording");
    }
    let handoffs = twins.cluster.handoffs();
    println!("{} ticks, {} enters and leaves, {handoffs} handoffs", twins.ticks, twins.sights);
    assert!(handoffs as usize > trace.entities() as usize);
}
