//! The rules and the tiling, under random loads, reports and operator calls.

use std::collections::HashSet;

use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{
    Columns, Config, Constraint, Controller, Map, Plan, Report, Reshaping, Retirement, Scanner,
    SplitId,
};
use worldcell::{Rect, SpaceId};

use crate::space::{BOUNDS, Space, covers, square};

const GHOST_DISTANCE: f32 = 100.0;

/// What each cell last said: whether it is ready, and what it has loaded.
type Said = Vec<(bool, Option<Rect>)>;

struct Trial {
    space: Space,
    rng: Pcg64,
    max_shed: Option<f32>,
    evens_loading: bool,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let max_shed = rng.random_bool(0.25).then(|| rng.random_range(0.01..0.5));
        let evens_loading = rng.random_bool(0.2);
        let config = Config::new().ghost_distance(GHOST_DISTANCE).balance_unloaded(evens_loading);
        let config = max_shed.map_or(config.clone(), |cap| config.max_shed(cap));
        let reshaping = Reshaping::new().patience_rounds(seed as u32 / 2 % 3).min_saving(0.1);
        let config = if seed % 2 == 1 { config.reshaping(reshaping) } else { config };
        let mut space = Space::new(rng.random_range(1..14), config);
        space.rng = Pcg64::from_rng(&mut rng);
        Self { space, rng, max_shed, evens_loading }
    }

    fn disturb(&mut self) {
        let Self { space, rng, .. } = self;
        let cell = space.map().cells().choose(rng).unwrap();
        let split = space.map().splits().choose(rng);
        let next = space.map().next_cell_id();
        // Some of these calls are rightly refused.
        let _ = match (rng.random_range(0..16), split) {
            (0, _) => space.controller.retire_cell(cell),
            (1, _) => space.controller.cancel_retirement(cell),
            (2, _) => space.controller.remove_cell(cell),
            (3 | 4, _) => space.controller.add_cell(next),
            (5, _) => space.controller.set_offloading(cell, rng.random_bool(0.7)),
            (6, Some(split)) => space.controller.set_pinned(split.id, !split.pinned),
            (7, Some(split)) => {
                let Rect { min_x, min_y, max_x, max_y } = split.rect;
                let places = [min_x, min_y, max_x, max_y, rng.random_range(-4000.0..4000.0)];
                space.controller.move_split(split.id, *places.choose(rng).unwrap())
            }
            (8, _) => {
                space.truncate(space.xs.len() / 2);
                Ok(())
            }
            _ => {
                let [x, y] = [(); 2].map(|()| rng.random_range(-45..=45) as f32 * 100.0);
                let [width, height] =
                    [(); 2].map(|()| *[0.0, 3.0, 500.0, 9000.0].choose(rng).unwrap());
                let rect =
                    Rect::new(x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0);
                let load = *[0.0, 0.001, 0.005, 0.02].choose(rng).unwrap();
                space.scatter(rng.random_range(1..120), rect, load);
                Ok(())
            }
        };
    }

    fn report(&mut self, is_calm: bool, is_measured: bool) -> Said {
        let (rng, mut said) = (&mut self.rng, Said::new());
        self.space.report_with(|report, controller| {
            let own = controller.map().rect(report.cell()).unwrap();
            let [a, b, c, d] = [(); 4].map(|()| rng.random_range(-100.0..2000.0));
            let around = Rect::new(own.min_x - a, own.min_y - b, own.max_x + c, own.max_y + d);
            let loaded = *[None, Some(around), Some(around), Some(square(0.0, 0.0, 0.0))]
                .choose(rng)
                .unwrap();
            let (is_ready, loaded) =
                if is_calm { (true, None) } else { (rng.random_bool(0.85), loaded) };
            report.set_ready(is_ready);
            if let Some(loaded) = loaded {
                report.set_chunks(loaded, *[0.0, 1e6].choose(rng).unwrap()).unwrap();
            }
            if is_measured {
                report
                    .set_measured_load(report.load() * rng.random_range(0.0..2.0) + 0.01)
                    .unwrap();
            }
            said.push((is_ready, loaded));
        });
        said
    }

    fn check_rules(&self, plan: &Plan, said: &Said) {
        let map = self.space.map();
        for (cell, &(is_ready, loaded)) in plan.cells().iter().zip(said) {
            let (old, new) = (map.rect(cell.cell).unwrap(), cell.rect);
            let grows = new.area() > 0.0 && !(old.area() > 0.0 && covers(old, new));
            assert!(!grows || (is_ready && !map.is_retiring(cell.cell)), "{cell:?}\n{plan}");
            assert!(cell.predicted_load <= cell.load.max(plan.safety_bound()) * 1.0001, "{cell:?}");
            assert!(cell.shed_load <= self.max_shed.unwrap_or(f32::MAX) * 1.0001, "{cell:?}");
            assert!(cell.retirement != Some(Retirement::Complete) || old.area() == 0.0);
            if let Some(loaded) = loaded.filter(|_| grows && !self.evens_loading) {
                let edges = |it: Rect| [-it.min_x, -it.min_y, it.max_x, it.max_y];
                for ((new, old), loaded) in
                    edges(new).into_iter().zip(edges(old)).zip(edges(loaded))
                {
                    let needed = (new + GHOST_DISTANCE).min(4000.0);
                    assert!(new <= old || needed <= loaded + 0.001, "{cell:?}\n{plan}");
                }
            }
        }
        let change: f32 = plan.cells().iter().map(|cell| cell.predicted_load - cell.load).sum();
        assert!(change.abs() < 1e-3, "load is conserved: {change}");
        for (decision, split) in plan.decisions().iter().zip(map.splits()) {
            assert!(
                !split.pinned || split.rect.area() == 0.0 || decision.grows.is_none(),
                "{decision}"
            );
            assert!(decision.grows.is_some() || decision.constraint.is_some(), "{decision:?}");
            if let Some(limit) = decision.entity_limit.filter(|_| decision.constraint.is_none()) {
                assert_eq!(limit, decision.new_position);
            }
        }
    }

    fn round(&mut self, is_calm: bool, is_measured: bool) -> Plan {
        let said = self.report(is_calm, is_measured);
        let plan = self.space.controller.evaluate();
        self.check_rules(&plan, &said);
        let before = self.space.map().clone();
        self.space.controller.apply(&plan).unwrap();
        if plan.deleted_cells().count() == 0 {
            assert_eq!(settings(self.space.map()), settings(&before), "{plan}");
        }
        for cell in plan.cells().iter().filter(|cell| cell.rect.area() > 0.0) {
            assert_eq!(self.space.map().rect(cell.cell), Ok(cell.rect));
        }
        check_tiling(self.space.map(), &mut self.rng);
        if is_calm || self.rng.random_bool(0.7) {
            self.space.hand_over();
        }
        plan
    }
}

/// What an operator has set: the pins, and each cell's switches.
fn settings(map: &Map) -> (Vec<SplitId>, Vec<(bool, bool)>) {
    let pins = map.splits().filter(|split| split.pinned).map(|split| split.id);
    (pins.collect(), map.cells().map(|it| (map.is_retiring(it), map.is_offloading(it))).collect())
}

fn check_tiling(map: &Map, rng: &mut Pcg64) {
    let area: f64 = map.cells().map(|cell| map.rect(cell).unwrap().area()).sum();
    assert!((area - BOUNDS.area()).abs() < 1.0);
    let corners = map.cells().map(|cell| map.rect(cell).unwrap());
    let corners = corners.flat_map(|it| [(it.min_x, it.min_y), (it.max_x, it.max_y)]);
    for (x, y) in corners.chain([(rng.random_range(-5e3..5e3), rng.random_range(-5e3..5e3))]) {
        let owners = map.cells().filter(|&cell| {
            let own = map.territory(cell).unwrap();
            own.is_some_and(|it| {
                (it.min_x..it.max_x).contains(&x) && (it.min_y..it.max_y).contains(&y)
            })
        });
        assert!(owners.eq([map.cell_at(x, y)]));
    }
    assert_eq!(Map::from_bytes(&map.to_bytes()).as_ref(), Ok(map));
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("WORLDCELL_SEEDS").map_or(150, |seeds| seeds.parse().unwrap())
}

#[test]
fn every_plan_keeps_the_rules_and_the_cells_tile_the_space() {
    let (mut constraints, mut reshapes) = (HashSet::new(), HashSet::new());
    for seed in seeds() {
        println!("seed {seed}");
        let mut trial = Trial::new(seed);
        for _ in 0..40 {
            trial.disturb();
            let plan = trial.round(false, seed % 3 == 0);
            constraints.extend(plan.decisions().iter().filter_map(|decision| decision.constraint));
            reshapes.extend(plan.reshape().map(|reshape| reshape.held_by));
        }
    }
    assert!(reshapes.len() >= 5 && reshapes.contains(&None), "{reshapes:?}");
    assert!(constraints.len() >= 10 && constraints.contains(&Constraint::SafetyBound));
}

#[test]
fn splits_come_to_rest_once_the_load_does() {
    // In these, balancing undoes a reshape.
    let restless: Vec<_> = seeds()
        .chain([2077, 2123, 2159])
        .filter(|&seed| {
            let mut trial = Trial::new(seed);
            for _ in 0..20 {
                trial.disturb();
                trial.round(false, false);
            }
            for cell in trial.space.map().clone().cells() {
                trial.space.controller.set_offloading(cell, true).unwrap();
            }
            // Long enough for every subtree to have its turn at reshaping.
            let (enough, mut still) = (if seed % 2 == 1 { 150 } else { 1 }, 0);
            (0..500 + 4 * enough).all(|_| {
                still = if trial.round(true, false).moves_splits() { 0 } else { still + 1 };
                still < enough
            })
        })
        .collect();
    assert_eq!(restless, [0u64; 0]);
}

#[test]
fn extreme_numbers_and_reports_of_other_maps_give_sound_plans() {
    let places = [0.0, -0.0, 1e-45, -1e-38, 1e-3, 1.0, 9_999_999.0, 1e7, -1e7];
    let spans = [(-1e7, 1e7), (0.0, 1e-44), (9_999_999.0, 1e7), (-1.0, 1.0)];
    for seed in seeds() {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let [mut map, other_map] = [(); 2].map(|()| {
            let [x, y] = [(); 2].map(|()| *spans.choose(rng).unwrap());
            Map::new(SpaceId(0), Rect::new(x.0, y.0, x.1, y.1), 9).unwrap()
        });
        let [margin, distance] = [(); 2].map(|()| *[0.0, 1e-45, 1.0, 3e7].choose(rng).unwrap());
        let config = Config::new().offload_margin(margin).ghost_distance(distance).tolerance(0.0);
        let config =
            if seed % 2 == 0 { config.max_shed(1e-30).balance_unloaded(true) } else { config };
        let eager = Reshaping::new().patience_rounds(0).min_saving(0.0);
        let config = if seed % 3 > 0 { config.reshaping(eager) } else { config };
        let mut scanner = Scanner::new(&config).unwrap();
        let mut controller = Controller::new(map.clone(), config).unwrap();
        let mut report = Report::new();
        for _ in 0..6 {
            for cell in map.cells() {
                let [xs, ys] = [(); 2].map(|()| [(); 9].map(|()| *places.choose(rng).unwrap()));
                let loads = [(); 9].map(|()| *[0.0, 1e-45, 0.01, 1000.0].choose(rng).unwrap());
                let scanned_under = if rng.random() { &map } else { &other_map };
                scanner
                    .scan_cell(scanned_under, cell, Columns::new(&xs, &ys, &loads), &mut report)
                    .unwrap();
                if rng.random() {
                    report.set_measured_load(*[0.0, 1e-45, 1e12].choose(rng).unwrap()).unwrap();
                }
                if rng.random() {
                    let edges = [f32::NEG_INFINITY, -1e7, 0.0, 1e7, f32::INFINITY];
                    let [a, b, c, d] = [(); 4].map(|()| *edges.choose(rng).unwrap());
                    report.set_chunks(Rect::new(a, b, c, d), 1e30).unwrap();
                }
                controller.report(&Report::from_bytes(&report.to_bytes()).unwrap()).unwrap();
            }
            let plan = controller.evaluate();
            for cell in plan.cells() {
                let most = cell.load.max(plan.safety_bound()) * 1.0001;
                assert!(cell.predicted_load <= most, "seed {seed}: {cell:?}");
                assert!(cell.predicted_unloaded_area.is_finite(), "seed {seed}: {cell:?}");
            }
            controller.apply(&plan).unwrap();
            map = Map::from_bytes(&controller.map().to_bytes()).unwrap();
        }
    }
}
