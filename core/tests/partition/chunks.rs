//! Splits and a real streamer for each cell, with slow loads.

use std::time::Duration;

use worldcell::partition::{Config, Controller, Report, Reshaping};
use worldcell::streaming::{self, Output, RegionId, Streamer};
use worldcell::{CellId, Rect};

use crate::space::{BOUNDS, Space, covers, square};

const CHUNK_SIZE: f32 = 250.0;
const GHOST_DISTANCE: f32 = 120.0;

/// One streamer a cell, each loading a few chunks a tick.
#[derive(Default)]
struct Loaders {
    cells: Vec<(Streamer, RegionId)>,
    ticks: u64,
}

impl Loaders {
    fn load_and_scan(&mut self, report: &mut Report, controller: &Controller) {
        let bounds = controller.load_bounds(report.cell()).unwrap();
        while self.cells.len() <= report.cell().0 as usize {
            let config = streaming::Config::new().chunk_size(CHUNK_SIZE).loads_per_tick(4);
            let mut streamer = Streamer::new(config).unwrap();
            let region = streamer.add_region(bounds.interest).unwrap();
            self.cells.push((streamer, region));
        }
        let (streamer, region) = &mut self.cells[report.cell().0 as usize];
        let mut output = Output::new();
        streamer.set_region(*region, bounds.interest).unwrap();
        streamer.tick(Duration::from_millis(100 * self.ticks), &mut output).unwrap();
        for request in output.requests() {
            streamer.complete(request.done());
        }
        let coverage =
            streamer.coverage(bounds.logical, GHOST_DISTANCE, bounds.interest, BOUNDS).unwrap();
        report.set_chunks(coverage.loaded(), coverage.unloaded_area()).unwrap();
    }

    /// Runs a round, and checks that each cell that grew has every chunk that it now needs.
    fn round(&mut self, space: &mut Space) {
        let before = space.map().clone();
        self.ticks += 1;
        space.round_with(|report, controller| self.load_and_scan(report, controller));
        for cell in space.map().cells() {
            let rect = space.map().rect(cell).unwrap();
            if rect.area() > 0.0 && !covers(before.rect(cell).unwrap(), rect) {
                let streamer = &self.cells[cell.0 as usize].0;
                let coverage = streamer.coverage(rect, GHOST_DISTANCE, BOUNDS, BOUNDS).unwrap();
                assert_eq!(coverage.unloaded_area(), 0.0, "cell {cell} at tick {}", self.ticks);
            }
        }
    }
}

fn config() -> Config {
    Config::new().ghost_distance(GHOST_DISTANCE).chunk_size(CHUNK_SIZE)
}

#[test]
fn no_split_passes_its_chunk_limit_and_the_balance_converges() {
    let corner = Rect::new(2500.0, 2500.0, 3500.0, 3500.0);
    for spots in [&[corner][..], &[square(-900.0, 300.0, 400.0), square(3000.0, -3000.0, 900.0)]] {
        for cells in [2, 4, 7, 16] {
            let mut loaders = Loaders::default();
            let rounds = Space::hot(cells, spots, config())
                .rounds_to_balance(600, |space| loaders.round(space));
            println!("{cells} cells: {rounds} rounds");
        }
    }
}

#[test]
fn a_new_cell_preloads_and_a_retiring_one_is_taken_over() {
    let mut space = Space::hot(3, &[square(1000.0, 1000.0, 2000.0)], config());
    let mut loaders = Loaders::default();
    space.rounds_to_balance(600, |space| loaders.round(space));
    space.controller.add_cell(CellId(3)).unwrap();
    space.controller.add_cell(CellId(4)).unwrap();
    space.rounds_to_balance(600, |space| loaders.round(space));
    space.controller.retire_cell(CellId(0)).unwrap();
    let is_deleted = (0..600).any(|_| {
        loaders.round(&mut space);
        !space.map().contains(CellId(0))
    });
    assert!(is_deleted, "{}", space.controller.evaluate());
}

#[test]
fn cells_preload_for_a_reshape_and_then_let_the_rest_go() {
    for degrees in [0.0, 90.0] {
        let mut space = Space::road(16, degrees, config().reshaping(Reshaping::new()));
        let mut loaders = Loaders::default();
        let is_reshaped = (0..600).any(|_| {
            loaders.round(&mut space);
            space.imbalance() <= 1.10 && space.ghosts(GHOST_DISTANCE) <= 5000
        });
        println!("{degrees} degrees: {} rounds, {} handoffs", loaders.ticks, space.handoffs);
        assert!(is_reshaped, "{}", space.controller.evaluate());
        (0..3).for_each(|_| loaders.round(&mut space));
        let bounds = space.map().cells().map(|cell| space.controller.load_bounds(cell).unwrap());
        assert!(bounds.into_iter().all(|it| it.interest.area() < 1.1 * it.required.area()));
    }
}

#[test]
fn two_new_cells_side_by_side_take_over_from_the_only_old_one() {
    let mut space = Space::hot(1, &[square(1000.0, 1000.0, 2000.0)], config());
    space.round();
    space.controller.add_cell(CellId(1)).unwrap();
    space.controller.retire_cell(CellId(0)).unwrap();
    space.controller.add_cell(CellId(2)).unwrap();
    let mut loaders = Loaders::default();
    loaders.round(&mut space);
    let waiting = space.map().clone();
    for _ in 0..6 {
        loaders.round(&mut space);
        assert_eq!(space.map(), &waiting, "nothing moves while the first chunks load");
    }
    let is_deleted = (0..600).any(|_| {
        loaders.round(&mut space);
        !space.map().contains(CellId(0))
    });
    assert!(is_deleted, "{}", space.controller.evaluate());
}
