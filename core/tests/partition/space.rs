//! A host for the tests: one space whose entities change owner at once.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{Columns, Config, Controller, Map, Offload, Plan, Report, Scanner};
use worldcell::{CellId, Rect, SpaceId};

pub(crate) const BOUNDS: Rect = Rect::new(-4000.0, -4000.0, 4000.0, 4000.0);
pub(crate) const LOWER: CellId = CellId(0);
pub(crate) const UPPER: CellId = CellId(1);

pub(crate) struct Space {
    pub(crate) controller: Controller,
    pub(crate) xs: Vec<f32>,
    pub(crate) ys: Vec<f32>,
    pub(crate) loads: Vec<f32>,
    pub(crate) owners: Vec<CellId>,
    pub(crate) handoffs: usize,
    pub(crate) rng: Pcg64,
    scanner: Scanner,
    reports: Vec<Report>,
    offloads: Vec<Offload>,
}

pub(crate) fn square(x: f32, y: f32, side: f32) -> Rect {
    Rect::new(x - side / 2.0, y - side / 2.0, x + side / 2.0, y + side / 2.0)
}

pub(crate) fn covers(outer: Rect, inner: Rect) -> bool {
    (outer.min_x <= inner.min_x && inner.max_x <= outer.max_x)
        && (outer.min_y <= inner.min_y && inner.max_y <= outer.max_y)
}

impl Space {
    pub(crate) fn new(cells: usize, config: Config) -> Self {
        Self {
            scanner: Scanner::new(&config).unwrap(),
            controller: Controller::new(Map::new(SpaceId(0), BOUNDS, cells).unwrap(), config)
                .unwrap(),
            xs: Vec::new(),
            ys: Vec::new(),
            loads: Vec::new(),
            owners: Vec::new(),
            handoffs: 0,
            rng: Pcg64::seed_from_u64(cells as u64),
            reports: Vec::new(),
            offloads: Vec::new(),
        }
    }

    /// Two cells, with rows of entities of load 0.003 leading away from the split at x = 0.
    pub(crate) fn rows(lower: usize, upper: usize, config: Config) -> Self {
        let mut space = Self::new(2, config);
        (1..=lower).for_each(|i| space.spawn(-10.0 * i as f32, 0.0, 0.003));
        (1..=upper).for_each(|i| space.spawn(10.0 * i as f32, 0.0, 0.003));
        space
    }

    /// 1,000 entities a cell: half spread over the space, then half shared among the spots.
    pub(crate) fn hot(cells: usize, spots: &[Rect], config: Config) -> Self {
        let mut space = Self::new(cells, config);
        space.scatter(500 * cells, BOUNDS, 0.0005);
        for &spot in spots {
            space.scatter(500 * cells / spots.len(), spot, 0.0005);
        }
        space
    }

    /// As [`Self::hot`], but the crowd lies along a road, at an angle to the y axis.
    pub(crate) fn road(cells: usize, degrees: f32, config: Config) -> Self {
        let mut space = Self::new(cells, config);
        space.scatter(500 * cells, BOUNDS, 0.0005);
        space.line_road(500 * cells, degrees);
        space
    }

    /// Spawns entities along a road 7,000 long that passes 1,200 from the centre, with a σ of 40.
    pub(crate) fn line_road(&mut self, entities: usize, degrees: f32) {
        let (sin, cos) = degrees.to_radians().sin_cos();
        for _ in 0..entities {
            let normal = (0..12).map(|_| self.rng.random::<f32>()).sum::<f32>() - 6.0;
            let (across, along) = (1200.0 + 40.0 * normal, self.rng.random_range(-3500.0..3500.0));
            self.spawn(across * cos - along * sin, across * sin + along * cos, 0.0005);
        }
    }

    /// The true number of ghosts.
    pub(crate) fn ghosts(&self, distance: f32) -> usize {
        let ghosts_of = |((&x, &y), &owner)| {
            self.map().cells_near(x, y, distance).filter(|&cell| cell != owner).count()
        };
        self.xs.iter().zip(&self.ys).zip(&self.owners).map(ghosts_of).sum()
    }

    pub(crate) fn map(&self) -> &Map {
        self.controller.map()
    }

    pub(crate) fn spawn(&mut self, x: f32, y: f32, load: f32) {
        self.owners.push(self.map().cell_at(x, y));
        self.xs.push(x);
        self.ys.push(y);
        self.loads.push(load);
    }

    pub(crate) fn scatter(&mut self, entities: usize, rect: Rect, load: f32) {
        for _ in 0..entities {
            let x = self.rng.random_range(rect.min_x..=rect.max_x);
            let y = self.rng.random_range(rect.min_y..=rect.max_y);
            self.spawn(x, y, load);
        }
    }

    pub(crate) fn truncate(&mut self, entities: usize) {
        self.owners.truncate(entities);
        for column in [&mut self.xs, &mut self.ys, &mut self.loads] {
            column.truncate(entities);
        }
    }

    /// Scans every cell, lets `amend` add what a host would know, and tells the controller.
    pub(crate) fn report_with(&mut self, mut amend: impl FnMut(&mut Report, &Controller)) {
        let columns = Columns::new(&self.xs, &self.ys, &self.loads).owners(&self.owners);
        self.scanner.scan_cells(self.controller.map(), columns, &mut self.reports).unwrap();
        for report in &mut self.reports {
            amend(report, &self.controller);
            self.controller.report(report).unwrap();
        }
    }

    pub(crate) fn hand_over(&mut self) -> usize {
        let columns = Columns::new(&self.xs, &self.ys, &self.loads).owners(&self.owners);
        self.scanner.offloads(self.controller.map(), columns, &mut self.offloads).unwrap();
        for offload in &self.offloads {
            assert_eq!(self.owners[offload.index], offload.from);
            self.owners[offload.index] = offload.to;
        }
        self.handoffs += self.offloads.len();
        self.offloads.len()
    }

    pub(crate) fn balance(&mut self) -> Plan {
        let plan = self.controller.evaluate();
        self.controller.apply(&plan).unwrap();
        plan
    }

    pub(crate) fn round_with(&mut self, amend: impl FnMut(&mut Report, &Controller)) -> Plan {
        self.report_with(amend);
        let plan = self.balance();
        self.hand_over();
        plan
    }

    pub(crate) fn round(&mut self) -> Plan {
        self.round_with(|_, _| {})
    }

    /// How many rounds it takes until the busiest cell is within 1.10 × the mean.
    #[track_caller]
    pub(crate) fn rounds_to_balance(
        &mut self,
        most: usize,
        mut round: impl FnMut(&mut Self),
    ) -> usize {
        for rounds in 0..most {
            if self.imbalance() <= 1.10 {
                return rounds;
            }
            round(self);
        }
        let imbalance = self.imbalance();
        assert!(imbalance <= 1.10, "{imbalance} × the mean: {}", self.controller.evaluate());
        most
    }

    pub(crate) fn entities_of(&self, cell: CellId) -> usize {
        self.owners.iter().filter(|&&owner| owner == cell).count()
    }

    pub(crate) fn busiest(&self) -> f32 {
        let mut loads = vec![0.0f64; self.map().next_cell_id().0 as usize];
        for (owner, &load) in self.owners.iter().zip(&self.loads) {
            loads[owner.0 as usize] += f64::from(load);
        }
        loads.into_iter().fold(0.0, f64::max) as f32
    }

    /// The busiest cell's true load over the mean.
    pub(crate) fn imbalance(&self) -> f32 {
        let total: f64 = self.loads.iter().copied().map(f64::from).sum();
        self.busiest() * self.map().cells().len() as f32 / total as f32
    }

    pub(crate) fn split(&self, index: usize) -> f32 {
        self.map().splits().nth(index).unwrap().position
    }
}
