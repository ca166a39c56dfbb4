//! Cells that come and go.

use worldcell::partition::{Advice, Config, Elastic, Map, Plan};
use worldcell::{CellId, limits};

use crate::space::{BOUNDS, Space, square};

fn elastic(cells: usize) -> Space {
    Space::new(cells, Config::new().elastic(Elastic::new().max_cells(16).patience_rounds(3)))
}

/// Does as the plan advises. A new cell takes five rounds to start.
fn follow_advice(space: &mut Space, starting: &mut Vec<(CellId, u32)>) -> Plan {
    starting.retain_mut(|(_, rounds_left)| {
        *rounds_left -= 1;
        *rounds_left > 0
    });
    let is_starting = |cell| starting.iter().any(|&(other, _)| other == cell);
    let plan = space.round_with(|report, _| report.set_ready(!is_starting(report.cell())));
    assert!(plan.cells().iter().all(|it| !is_starting(it.cell) || it.rect.area() == 0.0));
    match plan.advice() {
        Some(Advice::AddCells(cells)) => (0..cells).for_each(|_| {
            let cell = space.map().next_cell_id();
            space.controller.add_cell(cell).unwrap();
            starting.push((cell, 5));
        }),
        Some(Advice::Retire(cell)) => space.controller.retire_cell(cell).unwrap(),
        Some(Advice::CancelRetirement(cell)) => space.controller.cancel_retirement(cell).unwrap(),
        _ => {}
    }
    plan
}

#[test]
fn a_crowd_takes_a_space_from_one_cell_to_sixteen_and_back() {
    for arrivals in [100, 11_000] {
        let (mut space, mut starting) = (elastic(1), Vec::new());
        space.scatter(200, BOUNDS, 0.001);
        for _ in 0..130 {
            let coming = arrivals.min(11_000 - space.xs.len());
            space.scatter(coming, square(-2000.0, 1500.0, 900.0), 0.001);
            follow_advice(&mut space, &mut starting);
        }
        assert_eq!(space.map().cells().len(), 16);
        assert!(space.imbalance() <= 1.10, "{}", space.controller.evaluate());
        assert_eq!(space.map().next_cell_id(), CellId(16), "no cell came and went");

        for _ in 0..200 {
            space.truncate(space.xs.len().saturating_sub(arrivals).max(200));
            follow_advice(&mut space, &mut starting);
            assert!(space.busiest() <= 0.85);
        }
        assert_eq!(space.map().cells().len(), 1);
        assert_eq!(space.map().next_cell_id(), CellId(16));
    }
}

#[test]
fn a_load_between_the_thresholds_or_a_brief_spike_changes_nothing() {
    let mut space = elastic(4);
    space.scatter(2000, BOUNDS, 0.001);
    for round in 0..40 {
        space.loads.fill([0.0008, 0.00135, 0.003, 0.003, 0.0001][round % 5]);
        assert_eq!(space.round().advice(), None);
    }
}

#[test]
fn load_that_returns_cancels_a_retirement() {
    let mut space = elastic(2);
    space.scatter(1300, BOUNDS, 0.001);
    space.controller.retire_cell(CellId(1)).unwrap();
    let advice: Vec<_> = (0..3).map(|_| space.round().advice()).collect();
    assert_eq!(advice, [None, None, Some(Advice::CancelRetirement(CellId(1)))]);
}

#[test]
fn load_on_one_point_does_not_ask_for_cells() {
    let mut space = elastic(1);
    (0..100).for_each(|_| space.spawn(5.0, 5.0, 0.1));
    assert!((0..10).all(|_| space.round().advice().is_none()));
}

#[test]
fn a_new_cell_is_placed_where_the_load_is() {
    let mut space = Space::hot(4, &[square(3000.0, -3000.0, 500.0)], Config::new());
    space.report_with(|_, _| {});
    space.controller.add_cell(CellId(40)).unwrap();
    let rect = space.map().rect(CellId(40)).unwrap();
    assert!(rect.area() == 0.0 && rect.min_x >= 0.0 && rect.max_y <= 0.0, "{rect:?}");
    space.rounds_to_balance(3, |space| drop(space.round()));
}

#[test]
fn cells_added_to_a_load_on_a_line_can_share_it() {
    let mut space = Space::rows(300, 300, Config::new());
    space.round();
    (2..7).for_each(|cell| space.controller.add_cell(CellId(cell)).unwrap());
    space.rounds_to_balance(3, |space| drop(space.round()));
}

#[test]
fn a_retiring_cells_load_spreads_over_the_whole_tree() {
    for cell in (0..8).map(CellId) {
        let mut space = Space::new(8, Config::new());
        space.scatter(8000, BOUNDS, 0.0007);
        space.controller.retire_cell(cell).unwrap();
        for _ in 0..6 {
            space.round();
            assert!(space.busiest() <= 0.86);
        }
        assert!(!space.map().contains(cell) && space.imbalance() <= 1.06);
    }
}

#[test]
fn a_cell_that_never_started_can_be_retired() {
    let mut space = Space::rows(100, 100, Config::new());
    space.round();
    space.controller.add_cell(CellId(2)).unwrap();
    space.controller.retire_cell(CellId(2)).unwrap();
    assert!(space.balance().deleted_cells().eq([CellId(2)]));
}

#[test]
fn cells_can_be_added_up_to_the_limit() {
    let mut space = Space::hot(limits::MAX_CELLS / 64, &[square(0.0, 0.0, 2000.0)], Config::new());
    space.round();
    while space.map().cells().len() < limits::MAX_CELLS {
        space.controller.add_cell(space.map().next_cell_id()).unwrap();
    }
    assert!(space.controller.add_cell(space.map().next_cell_id()).is_err());
    space.round();
    assert!(space.busiest() < 0.05, "{}", space.busiest());
    assert_eq!(Map::from_bytes(&space.map().to_bytes()).as_ref(), Ok(space.map()));
}
