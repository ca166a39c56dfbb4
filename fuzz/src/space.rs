//! A controller under any calls and reports, with its rules checked on every plan.

use std::collections::BTreeMap;

use worldcell::partition::{
    Columns, Config, Controller, Elastic, Map, Plan, Report, Reshaping, Retirement, Scanner, VACANT,
};
use worldcell::{CellId, Rect, Result, SpaceId};

use crate::{Input, damage};

const REACH: f32 = 4000.0;
const MOST_CELLS: usize = 24;
const MOST_ENTITIES: usize = 200;

pub struct Space {
    controller: Controller,
    scanner: Scanner,
    max_shed: f32,
    obeys_chunks: bool,
    xs: Vec<f32>,
    ys: Vec<f32>,
    loads: Vec<f32>,
    owners: Vec<CellId>,
    /// The last report that the controller took from each cell.
    reports: BTreeMap<CellId, Report>,
    /// Reused, and sometimes applied again when it is out of date.
    plan: Plan,
}

impl Space {
    pub fn any_map(input: &mut Input) -> Result<Map> {
        let bounds = Rect::new(-REACH, -REACH, REACH, REACH);
        let bounds = if input.flag() { input.rect(REACH) } else { bounds };
        Map::new(SpaceId(0), bounds, input.below(MOST_CELLS / 2))
    }

    pub fn new(map: Map, input: &mut Input) -> Result<Self> {
        let (mut config, mut max_shed) = (Config::new(), f32::MAX);
        let (mut chunk_limit, mut balance_unloaded) = (true, false);
        for _ in 0..input.below(8) {
            config = match input.below(15) {
                0 => config.ghost_distance(input.amount(1000.0)),
                1 => config.ghost_load(input.amount(0.01)),
                2 => config.offload_margin(input.amount(100.0)),
                3 => config.smoothing(input.amount(1.0)),
                4 => config.tolerance(input.amount(1.0)),
                5 => config.safety_bound(input.amount(2.0)),
                6 => config.fixed_splits(input.flag()),
                7 => config.chunk_size(input.amount(1000.0)),
                8 => config.look_ahead(input.amount(1000.0)),
                9 => {
                    max_shed = input.amount(1.0);
                    config.max_shed(max_shed)
                }
                10 => {
                    (chunk_limit, balance_unloaded) = (input.flag(), input.flag());
                    config.chunk_limit(chunk_limit).balance_unloaded(balance_unloaded)
                }
                11 | 12 => config.reshaping(
                    Reshaping::new()
                        .min_saving(input.amount(0.5))
                        .handoffs_per_ghost(input.amount(20.0))
                        .patience_rounds(input.count(3)),
                ),
                _ => config.elastic(
                    Elastic::new()
                        .max_cells(input.count(20) as usize)
                        .add_above(input.amount(2.0))
                        .retire_below(input.amount(1.0))
                        .patience_rounds(input.count(4)),
                ),
            };
        }
        Ok(Self {
            scanner: Scanner::new(&config)?,
            controller: Controller::new(map, config)?,
            max_shed,
            obeys_chunks: chunk_limit && !balance_unloaded,
            xs: Vec::new(),
            ys: Vec::new(),
            loads: Vec::new(),
            owners: Vec::new(),
            reports: BTreeMap::new(),
            plan: Plan::new(),
        })
    }

    pub fn map(&self) -> &Map {
        self.controller.map()
    }

    /// Makes one call. If it is refused, the map must be as it was.
    pub fn step(&mut self, input: &mut Input) {
        let before = self.map().clone();
        match self.call(input) {
            Err(_) => assert_eq!(self.map(), &before),
            Ok(()) if *self.map() != before => {
                assert!(self.map().version() > before.version());
                check_map(self.map());
            }
            Ok(()) => {}
        }
        self.reports.retain(|&cell, _| self.controller.map().contains(cell));
    }

    fn call(&mut self, input: &mut Input) -> Result<()> {
        let cells: Vec<_> = self.map().cells().collect();
        let cell = input.pick(&cells).expect("a space has a cell");
        let split = input.pick(&self.map().splits().collect::<Vec<_>>());
        let controller = &mut self.controller;
        match (input.below(20), split) {
            (0, _) => controller.retire_cell(cell),
            (1, _) => controller.cancel_retirement(cell),
            (2, _) => controller.remove_cell(cell),
            (3, _) if cells.len() < MOST_CELLS => {
                let (next, any) = (controller.map().next_cell_id(), CellId(input.count(30)));
                controller.add_cell(if input.flag() { any } else { next })
            }
            (4, _) => controller.set_offloading(cell, input.flag()),
            (5, Some(split)) => controller.set_pinned(split.id, !split.pinned),
            (6, Some(split)) => controller.move_split(split.id, input.coordinate(REACH)),
            (7, _) => controller.apply(&self.plan),
            (8..=10, _) => {
                self.scatter(input);
                Ok(())
            }
            (11, _) => self.hand_over(),
            (12..=14, _) => self.report(cell, input),
            (15, _) => self.report_all(),
            _ => {
                self.balance();
                Ok(())
            }
        }
    }

    /// Replaces some entities with a line of new ones, which may all be on one point.
    fn scatter(&mut self, input: &mut Input) {
        let kept = self.xs.len().saturating_sub(input.below(256).saturating_sub(200));
        [&mut self.xs, &mut self.ys, &mut self.loads].into_iter().for_each(|it| it.truncate(kept));
        self.owners.truncate(kept);
        let ((x, y), (dx, dy)) = (input.point(REACH), input.point(240.0));
        let (load, is_vacant) = (input.amount(0.1), input.below(16) == 15);
        for step in 0..input.below(40).min(MOST_ENTITIES - kept) {
            let (x, y) = (x + dx * step as f32, y + dy * step as f32);
            self.owners.push(if is_vacant { VACANT } else { self.map().cell_at(x, y) });
            self.xs.push(x);
            self.ys.push(y);
            self.loads.push(load);
        }
    }

    fn hand_over(&mut self) -> Result<()> {
        let columns = Columns::new(&self.xs, &self.ys, &self.loads).owners(&self.owners);
        let mut offloads = Vec::new();
        self.scanner.offloads(self.controller.map(), columns, &mut offloads)?;
        for offload in offloads {
            assert_eq!(
                offload.to,
                self.map().cell_at(self.xs[offload.index], self.ys[offload.index])
            );
            assert_ne!(offload.to, self.owners[offload.index]);
            self.owners[offload.index] = offload.to;
        }
        Ok(())
    }

    fn report_all(&mut self) -> Result<()> {
        let columns = Columns::new(&self.xs, &self.ys, &self.loads).owners(&self.owners);
        let mut reports = Vec::new();
        self.scanner.scan_cells(self.controller.map(), columns, &mut reports)?;
        for report in reports {
            assert_eq!(Report::from_bytes(&report.to_bytes()).as_ref(), Ok(&report));
            self.controller.report(&report).unwrap();
            self.reports.insert(report.cell(), report);
        }
        Ok(())
    }

    fn report(&mut self, cell: CellId, input: &mut Input) -> Result<()> {
        let columns = Columns::new(&self.xs, &self.ys, &self.loads).owners(&self.owners);
        let mut report = Report::new();
        self.scanner.scan_cell(self.controller.map(), cell, columns, &mut report)?;
        for _ in 0..input.below(4) {
            match input.below(6) {
                0 => report.set_ready(false),
                1 => report.set_measured_load(input.amount(3.0))?,
                2 => report.set_pending_handoffs(input.count(3)),
                3 => report.set_chunks(input.rect(1.5 * REACH), input.amount(1e7).into())?,
                4 => report = self.reports.get(&cell).cloned().unwrap_or(report),
                _ => {
                    let mut bytes = report.to_bytes();
                    damage(&mut bytes, input);
                    report = Report::from_bytes(&bytes)?;
                }
            }
        }
        self.controller.report(&report)?;
        self.reports.insert(report.cell(), report);
        Ok(())
    }

    fn balance(&mut self) {
        self.controller.update_ranges();
        self.controller.evaluate_into(&mut self.plan);
        assert_eq!(self.plan, self.controller.evaluate(), "evaluating is pure");
        assert!(!self.plan.to_string().contains("NaN"), "{}", self.plan);
        self.check_rules();
        self.controller.apply(&self.plan).unwrap();
        for cell in self.plan.cells().iter().filter(|cell| cell.rect.area() > 0.0) {
            assert_eq!(self.map().rect(cell.cell), Ok(cell.rect));
        }
    }

    fn check_rules(&self) {
        let (map, plan) = (self.map(), &self.plan);
        let total: f32 = plan.cells().iter().map(|cell| cell.load).sum();
        let rounding = 1e-4 * total + 1e-6;
        for cell in plan.cells() {
            let (old, new) = (map.rect(cell.cell).unwrap(), cell.rect);
            let report = self.reports.get(&cell.cell);
            if new.area() > 0.0 && !(old.area() > 0.0 && covers(old, new)) {
                assert!(report.is_some_and(Report::is_ready), "{cell:?} grows unready\n{plan}");
                assert!(!map.is_retiring(cell.cell), "{cell:?} grows as it retires\n{plan}");
                self.check_chunk_limit(cell.cell, new);
            }
            let bound = cell.load.max(plan.safety_bound());
            assert!(cell.predicted_load <= bound + rounding, "{cell:?} is overloaded\n{plan}");
            assert!(cell.shed_load <= self.max_shed + rounding, "{cell:?} sheds too much\n{plan}");
            if cell.retirement == Some(Retirement::Complete) {
                assert!(
                    old.area() == 0.0 && report.is_none_or(|report| report.entity_count() == 0)
                );
            }
        }
        for (decision, split) in plan.decisions().iter().zip(map.splits()) {
            let is_fixed = split.pinned && split.rect.area() > 0.0;
            assert!(!is_fixed || decision.grows.is_none(), "{decision:?} is pinned\n{plan}");
            assert!(decision.grows.is_some() || decision.constraint.is_some(), "{decision:?}");
        }
    }

    fn check_chunk_limit(&self, cell: CellId, new: Rect) {
        let bounds = self.controller.load_bounds(cell).unwrap();
        let Some(loaded) = bounds.loaded.filter(|_| self.obeys_chunks) else { return };
        let [new, old, loaded, space] =
            [new, bounds.logical, loaded, self.map().bounds()].map(outward);
        for edge in (0..4).filter(|&edge| new[edge] > old[edge]) {
            let needed = (new[edge] + bounds.ghost_margin).min(space[edge]);
            let rounding = (new[edge].abs() + bounds.ghost_margin) * 1e-6;
            assert!(needed <= loaded[edge] + rounding, "{bounds:?} lacks chunks\n{}", self.plan);
        }
    }
}

/// A rectangle's edges, signed so that larger is further out.
fn outward(rect: Rect) -> [f32; 4] {
    [-rect.min_x, -rect.min_y, rect.max_x, rect.max_y]
}

fn covers(outer: Rect, inner: Rect) -> bool {
    outward(outer).into_iter().zip(outward(inner)).all(|(outer, inner)| outer >= inner)
}

/// Panics unless the cells tile the space, and the map survives being stored.
pub fn check_map(map: &Map) {
    let rects: Vec<_> = map.cells().map(|cell| (cell, map.rect(cell).unwrap())).collect();
    let area: f64 = rects.iter().map(|(_, rect)| rect.area()).sum();
    assert!((area / map.bounds().area() - 1.0).abs() < 1e-9);
    for &(cell, rect) in rects.iter().filter(|(_, rect)| rect.area() > 0.0) {
        assert!(covers(map.bounds(), rect));
        assert_eq!(map.cell_at(rect.min_x, rect.min_y), cell);
        assert_eq!(map.cell_at(rect.max_x.next_down(), rect.max_y.next_down()), cell);
        assert!(map.cells_near(rect.min_x, rect.min_y, 0.0).any(|near| near == cell));
    }
    assert_eq!(Map::from_bytes(&map.to_bytes()).as_ref(), Ok(map));
}
