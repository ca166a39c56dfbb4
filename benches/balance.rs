//! How fast the partition controller balances a hot spot, and what that costs.
//!
//! The space is ±4000 and starts as equal cells. There are 1,000 entities a cell, half spread over
//! the space and half over a hot spot or a road. Handoffs are instant.

use std::hint::black_box;

use cpu_time::ThreadTime;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{
    Columns, Config, Controller, Map, Offload, Plan, Report, Reshaping, Scanner,
};
use worldcell::{CellId, Rect, Result, SpaceId};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BOUNDS: Rect = Rect::new(-4000.0, -4000.0, 4000.0, 4000.0);
const HOT_SPOT: Rect = Rect::new(2500.0, 2500.0, 3500.0, 3500.0);
/// Across it, the crowd has a σ of 40.
const ROAD: Rect = Rect::new(1130.0, -3500.0, 1270.0, 3500.0);
const BALANCED: f64 = 1.10;
const MOST_ROUNDS: usize = 1000;
const DRIFT_ROUNDS: usize = 400;
const DRIFT_PER_ROUND: f32 = 5.0;

struct Space {
    controller: Controller,
    scanner: Scanner,
    xs: Vec<f32>,
    ys: Vec<f32>,
    loads: Vec<f32>,
    owners: Vec<CellId>,
    reports: Vec<Report>,
    plan: Plan,
    offloads: Vec<Offload>,
}

impl Space {
    /// The second half of the entities are in `spot`. The mean load of a cell is 0.5.
    fn new(cells: usize, entities: usize, spot: Rect, config: Config) -> Result<Self> {
        let mut rng = Pcg64::seed_from_u64(1);
        let (xs, ys): (Vec<f32>, Vec<f32>) = (0..entities)
            .map(|index| {
                let Rect { min_x, min_y, max_x, max_y } =
                    if 2 * index < entities { BOUNDS } else { spot };
                (rng.random_range(min_x..max_x), rng.random_range(min_y..max_y))
            })
            .unzip();
        let map = Map::new(SpaceId(0), BOUNDS, cells)?;
        Ok(Self {
            owners: xs.iter().zip(&ys).map(|(&x, &y)| map.cell_at(x, y)).collect(),
            loads: vec![0.5 * cells as f32 / entities as f32; entities],
            scanner: Scanner::new(&config)?,
            controller: Controller::new(map, config)?,
            xs,
            ys,
            reports: Vec::new(),
            plan: Plan::new(),
            offloads: Vec::new(),
        })
    }

    fn report(&mut self) -> Result<()> {
        let columns = Columns::new(&self.xs, &self.ys, &self.loads).owners(&self.owners);
        self.scanner.scan_cells(self.controller.map(), columns, &mut self.reports)?;
        self.reports.iter().try_for_each(|report| self.controller.report(report))
    }

    fn plan(&mut self) -> Result<()> {
        self.controller.evaluate_into(black_box(&mut self.plan));
        Ok(())
    }

    fn hand_over(&mut self) -> Result<()> {
        let columns = Columns::new(&self.xs, &self.ys, &self.loads).owners(&self.owners);
        self.scanner.offloads(self.controller.map(), columns, &mut self.offloads)?;
        self.offloads.iter().for_each(|offload| self.owners[offload.index] = offload.to);
        Ok(())
    }

    fn round(&mut self) -> Result<()> {
        self.report()?;
        self.plan()?;
        self.controller.apply(&self.plan)?;
        self.hand_over()
    }

    fn drift(&mut self) {
        let hot = self.xs.len() / 2..;
        self.xs[hot].iter_mut().for_each(|x| *x -= DRIFT_PER_ROUND);
    }

    /// The busiest cell over the mean, counted from the owners and not from the reports.
    fn imbalance(&self) -> f64 {
        let mut counts = vec![0u32; self.controller.map().cells().len()];
        self.owners.iter().for_each(|owner| counts[owner.0 as usize] += 1);
        let busiest = counts.iter().copied().max().unwrap_or(0);
        f64::from(busiest) * counts.len() as f64 / self.owners.len() as f64
    }

    fn ghosts(&self, distance: f32) -> usize {
        let ghosts_of = |((&x, &y), &owner)| {
            self.controller.map().cells_near(x, y, distance).filter(|&cell| cell != owner).count()
        };
        self.xs.iter().zip(&self.ys).zip(&self.owners).map(ghosts_of).sum()
    }

    fn median_ms(&mut self, step: fn(&mut Self) -> Result<()>) -> Result<f64> {
        let mut times = [0.0; 41];
        for time in &mut times {
            let start = ThreadTime::now();
            step(self)?;
            *time = start.elapsed().as_secs_f64() * 1e3;
        }
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2])
    }
}

fn print_convergence() -> Result<()> {
    println!("Rounds until the busiest cell is within {BALANCED:.2} x the mean; then its peak");
    println!("while the hot spot drifts {DRIFT_PER_ROUND} units a round for {DRIFT_ROUNDS} rounds");
    println!(
        "cells  rounds  busiest/mean  handoffs per relocated entity  drift peak  peak before a round"
    );
    for cells in [4, 7, 16, 64, 256] {
        let mut space = Space::new(cells, 1000 * cells, HOT_SPOT, Config::new())?;
        let first_owners = space.owners.clone();
        let (mut rounds, mut handoffs) = (0, 0);
        while space.imbalance() > BALANCED && rounds < MOST_ROUNDS {
            space.round()?;
            (rounds, handoffs) = (rounds + 1, handoffs + space.offloads.len());
        }
        let relocated = space.owners.iter().zip(&first_owners).filter(|(now, was)| now != was);
        let (each, balanced) = (handoffs as f64 / relocated.count() as f64, space.imbalance());

        let (mut peak, mut peak_before) = (0.0f64, 0.0f64);
        for _ in 0..DRIFT_ROUNDS {
            space.drift();
            let owners = space.owners.clone();
            space.hand_over()?;
            peak_before = peak_before.max(space.imbalance());
            space.owners = owners;
            space.round()?;
            peak = peak.max(space.imbalance());
        }
        println!(
            "{cells:5}  {rounds:6}  {balanced:12.3}  {each:29.3}  {peak:10.3}  {peak_before:19.3}"
        );
    }
    Ok(())
}

fn print_planning_time() -> Result<()> {
    println!("\nPlanning the hot spot's first round, median ms of CPU time");
    println!("cells  no cap  shedding capped at 0.1");
    for cells in [16, 256] {
        let time = |config| {
            let mut space = Space::new(cells, 1000 * cells, HOT_SPOT, config)?;
            space.report()?;
            space.median_ms(Space::plan)
        };
        let (free, capped) = (time(Config::new())?, time(Config::new().max_shed(0.1))?);
        println!("{cells:5}  {free:6.2}  {capped:22.2}");
    }
    Ok(())
}

fn print_reshaping() -> Result<()> {
    const GHOST_DISTANCE: f32 = 112.0;
    println!("\nThe first round for 16,000 entities in 16 cells, ghost distance {GHOST_DISTANCE}");
    println!("crowd     reshaping  ghosts  handoffs  busiest/mean  planning, ms of CPU time");
    let fixed = Config::new().ghost_distance(GHOST_DISTANCE);
    for (name, spot) in [("road", ROAD), ("hot spot", HOT_SPOT)] {
        for (mode, config) in
            [("off", fixed.clone()), ("on", fixed.clone().reshaping(Reshaping::new()))]
        {
            let mut space = Space::new(16, 16_000, spot, config)?;
            space.report()?;
            let planning = space.median_ms(Space::plan)?;
            space.round()?;
            let (ghosts, handoffs) = (space.ghosts(GHOST_DISTANCE), space.offloads.len());
            let busiest = space.imbalance();
            println!(
                "{name:8}  {mode:9}  {ghosts:6}  {handoffs:8}  {busiest:12.3}  {planning:8.2}"
            );
        }
    }
    Ok(())
}

fn print_tick_cost() -> Result<()> {
    println!("\nA round for 100,000 entities in 16 balanced cells, median ms of CPU time");
    println!("entities  reports  plan  offloads  whole round  largest report, bytes");
    for (name, spot) in [("even", BOUNDS), ("hot spot", HOT_SPOT)] {
        let mut space = Space::new(16, 100_000, spot, Config::new())?;
        (0..3).try_for_each(|_| space.round())?;
        let (reports, plan) = (space.median_ms(Space::report)?, space.median_ms(Space::plan)?);
        let (offloads, round) =
            (space.median_ms(Space::hand_over)?, space.median_ms(Space::round)?);
        let bytes = space.reports.iter().map(|report| report.to_bytes().len()).max().unwrap_or(0);
        println!("{name:8}  {reports:7.2}  {plan:4.2}  {offloads:8.2}  {round:11.2}  {bytes:21}");
    }
    Ok(())
}

fn main() -> Result<()> {
    print_convergence()?;
    print_planning_time()?;
    print_reshaping()?;
    print_tick_cost()
}
