//! Interest, streaming and balancing together, over time.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{Controller, Map};
use worldcell::*;

const SIDE: f32 = 700.0;

struct Game {
    world: World,
    output: TickOutput,
    rng: Pcg64,
    ids: Vec<EntityId>,
    xs: Vec<f32>,
    ys: Vec<f32>,
    steps: Vec<(f32, f32)>,
    delivery: Delivery,
    answers: bool,
}

impl Game {
    fn new(entities: usize, executor: Executor, delivery: Delivery) -> Self {
        let map = Map::new(SpaceId(0), Rect::new(0.0, 0.0, SIDE * 2.0, SIDE), 4).unwrap();
        let config = Config::new()
            .executor(executor)
            .detail_levels(&[30.0], 5.0)
            .streaming(streaming::Config::new().chunk_size(128.0).loads_per_tick(16))
            .partition(Controller::new(map, partition::Config::new()).unwrap());
        let (world, output, rng) =
            (World::new(config).unwrap(), TickOutput::new(), Pcg64::seed_from_u64(1));
        let mut game = Self {
            world,
            output,
            rng,
            ids: vec![],
            xs: vec![],
            ys: vec![],
            steps: vec![],
            delivery,
            answers: false,
        };
        for index in 0..entities {
            game.xs.push(game.rng.random_range(0.0..SIDE));
            game.ys.push(game.rng.random_range(0.0..SIDE));
            game.steps.push((game.rng.random_range(-3.0..3.0), game.rng.random_range(-3.0..3.0)));
            let id = game.spawn(index);
            game.ids.push(id);
        }
        game
    }

    fn spawn(&mut self, index: usize) -> EntityId {
        let entity = Entity::at(self.xs[index], self.ys[index]).key(index as u64).load(1e-4);
        let id = self.world.spawn(entity).unwrap();
        if index.is_multiple_of(20) {
            self.world
                .add_witness(Witness::on(id).radius(60.0).hysteresis(5.0).delivery(self.delivery))
                .unwrap();
            self.world.add_anchor(id, streaming::Anchor::new()).unwrap();
        }
        id
    }

    fn tick(&mut self) {
        for ((x, y), step) in self.xs.iter_mut().zip(&mut self.ys).zip(&mut self.steps) {
            for (coordinate, step) in [(x, &mut step.0), (y, &mut step.1)] {
                *step *= if (0.0..SIDE).contains(&(*coordinate + *step)) { 1.0 } else { -1.0 };
                *coordinate += *step;
            }
        }
        self.world.set_positions(&self.ids, &self.xs, &self.ys).unwrap();
        self.world
            .tick(Duration::from_millis(self.world.tick_number() * 100), &mut self.output)
            .unwrap();
        for request in self.output.chunk_requests() {
            self.world.inbox().push(Command::complete_chunk(request.done())).unwrap();
        }
        for packet in self.output.packets().filter(|_| self.answers) {
            let answer =
                if self.rng.random_bool(0.05) { World::report_lost } else { World::acknowledge };
            answer(&mut self.world, packet.witness(), packet.number()).unwrap();
        }
    }
}

#[test]
fn a_warm_tick_allocates_nothing() {
    for delivery in [Delivery::Reliable, Delivery::Acknowledged] {
        let mut game = Game { answers: true, ..Game::new(4000, Executor::serial(), delivery) };
        (0..300).for_each(|_| game.tick());
        let allocated = allocation_counter::measure(|| (0..200).for_each(|_| game.tick()));
        assert_eq!(allocated.count_total, 0, "{delivery:?}");
        assert!(game.output.stats().enters > 100 && game.output.stats().updates > 1000);
    }
}

#[test]
fn memory_levels_off_under_churn_even_if_no_client_ever_answers() {
    for delivery in [Delivery::Reliable, Delivery::Acknowledged] {
        let mut game = Game::new(600, Executor::serial(), delivery);
        let mut growth = |ticks: usize| {
            let churn = || {
                for _ in 0..ticks {
                    for _ in 0..10 {
                        let index = game.rng.random_range(0..game.ids.len());
                        game.world.despawn(game.ids[index]).unwrap();
                        game.ids[index] = game.spawn(index);
                    }
                    game.tick();
                }
            };
            allocation_counter::measure(churn).bytes_current
        };
        let (early, late) = (growth(1000), growth(4000));
        assert!(late < early / 5, "{delivery:?}: {early} bytes, then {late} more");
    }
}

#[test]
fn packets_can_be_read_from_any_index() {
    let mut game = Game::new(4000, Executor::serial(), Delivery::Reliable);
    game.tick();
    let all: Vec<_> = game.output.packets().map(|packet| packet.witness()).collect();
    assert_eq!(all.len(), game.output.stats().packets);
    for first in 0..all.len() + 2 {
        let rest = game.output.packets_from(first).map(|packet| packet.witness());
        assert!(rest.eq(all.iter().copied().skip(first)));
    }
}

#[test]
fn logical_cells_even_out_and_every_move_is_an_offload() {
    let mut game = Game::new(2000, Executor::serial(), Delivery::Reliable);
    let mut owners: Vec<_> = game.ids.iter().map(|&id| game.world.cell_of(id).unwrap()).collect();
    for _ in 0..10 {
        game.tick();
        assert_eq!(game.output.plan().unwrap().decisions().len(), 3);
        for offload in game.output.offloads() {
            assert_eq!(
                std::mem::replace(&mut owners[offload.key as usize], offload.to),
                offload.from
            );
        }
    }
    assert!(game.ids.iter().zip(&owners).all(|(&id, &owner)| game.world.cell_of(id) == Ok(owner)));
    for cell in game.world.controller().unwrap().map().cells() {
        assert!(owners.iter().filter(|&&owner| owner == cell).count().abs_diff(500) <= 50);
    }
}

#[test]
fn a_world_large_enough_for_every_parallel_phase_gives_the_same_packets_on_any_threads() {
    let run = |threads| {
        let mut game =
            Game::new(45_000, Executor::with_threads(threads).unwrap(), Delivery::Reliable);
        // Entities on one point tie, so any change in the grid's order would show.
        game.xs.iter_mut().chain(&mut game.ys).for_each(|at| *at = (*at / 8.0).floor() * 8.0);
        game.steps.fill((0.0, 0.0));
        (0..2).for_each(|_| game.tick());
        let packets = game
            .output
            .packets()
            .map(|packet| (packet.witness(), packet.enters().collect::<Vec<_>>()));
        (packets.collect::<Vec<_>>(), *game.output.stats())
    };
    let alone = run(1);
    assert!(alone == run(2) && alone == run(5));
}
