//! What a host does to the controller by hand, and what it is refused.

use worldcell::partition::{
    Columns, Config, Constraint, Controller, Elastic, Map, Plan, Report, Retirement, Scanner,
    SplitId, VACANT,
};
use worldcell::{CellId, SpaceId};

use crate::space::{BOUNDS, LOWER, Space, UPPER, square};

const ROOT: SplitId = SplitId(0);

#[test]
fn evaluate_changes_nothing_and_a_reused_plan_equals_a_fresh_one() {
    let mut plan = Plan::new();
    for cells in [16, 3] {
        let mut space = Space::hot(cells, &[square(0.0, 900.0, 300.0)], Config::new());
        space.report_with(|_, _| {});
        let before = format!("{:?}", space.controller);
        space.controller.evaluate_into(&mut plan);
        assert_eq!(plan, space.controller.evaluate());
        assert_eq!(format!("{:?}", space.controller), before);
    }
}

#[test]
fn a_plan_for_an_older_or_another_map_is_refused() {
    let mut space = Space::rows(200, 100, Config::new());
    let plan = space.round();
    let error = space.controller.apply(&plan).unwrap_err();
    assert_eq!(error.to_string(), "the plan is for version 1 of the map, which is at 2");
    assert!(space.controller.apply(&Plan::new()).is_err());
    assert!(Space::new(3, Config::new()).controller.apply(&plan).is_err());
}

#[test]
fn a_plan_is_refused_if_the_growing_cell_has_since_stopped_being_ready() {
    let mut space = Space::rows(200, 100, Config::new());
    space.report_with(|_, _| {});
    let plan = space.controller.evaluate();
    space.report_with(|report, _| report.set_ready(false));
    assert!(space.controller.apply(&plan).is_err());
    assert_eq!(space.split(0), 0.0);
}

#[test]
fn update_ranges_shows_new_chunks_and_moves_nothing() {
    let mut space = Space::rows(200, 100, Config::new());
    space.report_with(|report, _| report.set_chunks(BOUNDS, 0.0).unwrap());
    assert_eq!(space.controller.load_bounds(LOWER).unwrap().loaded, None);
    space.controller.update_ranges();
    assert_eq!(space.controller.load_bounds(LOWER).unwrap().loaded, Some(BOUNDS));
    assert_eq!(space.map().version(), 1);
}

#[test]
fn only_an_operator_moves_a_pinned_or_fixed_split() {
    let mut pinned = Space::rows(200, 100, Config::new());
    pinned.controller.set_pinned(ROOT, true).unwrap();
    for mut space in [pinned, Space::rows(200, 100, Config::new().fixed_splits(true))] {
        assert_eq!(space.round().decisions()[0].constraint, Some(Constraint::Pinned));
        space.controller.move_split(ROOT, 105.0).unwrap();
        space.controller.retire_cell(LOWER).unwrap();
        assert_eq!(
            space.round().cells()[0].retirement,
            Some(Retirement::Blocked(Constraint::Pinned))
        );
        assert_eq!((space.split(0), space.entities_of(LOWER)), (105.0, 210));
        for position in [4000.5, f32::NAN] {
            assert!(space.controller.move_split(ROOT, position).is_err());
        }
    }
}

#[test]
fn no_split_crosses_a_pinned_one() {
    let mut space = Space::hot(8, &[square(3000.0, 3000.0, 500.0)], Config::new());
    let inner = space.map().splits().find(|split| split.position == 2000.0).unwrap();
    space.controller.set_pinned(inner.id, true).unwrap();
    (0..5).for_each(|_| drop(space.round()));
    assert!(space.map().splits().any(|split| (split.id, split.position) == (inner.id, 2000.0)));
    assert!((0.0..2000.0).contains(&space.split(0)));
    assert!(space.controller.move_split(ROOT, 2500.0).unwrap_err().to_string().contains("pinned"));
}

#[test]
fn the_offload_switch_keeps_entities_until_it_is_back_on() {
    let mut space = Space::rows(200, 100, Config::new());
    space.controller.set_offloading(LOWER, false).unwrap();
    space.round();
    assert!(!space.round().moves_splits());
    assert_eq!(space.handoffs, 0);
    space.controller.set_offloading(LOWER, true).unwrap();
    assert_eq!(space.hand_over(), 50);
}

#[test]
fn a_dead_cells_area_goes_to_its_neighbours() {
    let mut space = Space::hot(5, &[square(0.0, 0.0, 500.0)], Config::new());
    space.round();
    for dead in [2, 0, 4, 1].map(CellId) {
        space.controller.remove_cell(dead).unwrap();
        let area: f64 =
            space.map().cells().map(|cell| space.map().rect(cell).unwrap().area()).sum();
        assert!((area - BOUNDS.area()).abs() < 1.0);
        space.hand_over();
        assert_eq!(space.entities_of(dead), 0);
        space.rounds_to_balance(3, |space| drop(space.round()));
    }
    assert!(space.controller.remove_cell(CellId(3)).is_err());
    assert!(space.controller.retire_cell(CellId(3)).is_err());
}

#[test]
fn a_dead_cells_area_passes_over_a_sibling_that_is_still_starting() {
    let mut space = Space::rows(200, 100, Config::new());
    space.report_with(|_, _| {});
    space.controller.add_cell(CellId(2)).unwrap();
    space.controller.remove_cell(LOWER).unwrap();
    assert_eq!(space.map().rect(UPPER), Ok(BOUNDS));
}

#[test]
fn a_controller_resumes_from_a_stored_map_once_cells_report() {
    let mut space = Space::hot(6, &[square(0.0, 0.0, 500.0)], Config::new());
    space.round();
    space.controller.retire_cell(CellId(4)).unwrap();
    let stored = Map::from_bytes(&space.map().to_bytes()).unwrap();
    space.controller = Controller::new(stored, Config::new()).unwrap();
    let plan = space.balance();
    assert!(plan.decisions().iter().all(|it| it.constraint == Some(Constraint::NoReport)));
    (0..4).for_each(|_| drop(space.round()));
    assert!(!space.map().contains(CellId(4)));
}

#[test]
fn unknown_ids_and_foreign_reports_are_refused_and_change_nothing() {
    let mut controller = Space::new(2, Config::new()).controller;
    let before = format!("{controller:?}");
    let scanned = |space, cell| {
        let (map, mut report) = (Map::new(space, BOUNDS, 9).unwrap(), Report::new());
        let mut scanner = Scanner::new(&Config::new()).unwrap();
        scanner.scan_cell(&map, cell, Columns::new(&[], &[], &[]), &mut report).unwrap();
        report
    };
    let nobody = CellId(7);
    let results = [
        controller.report(&Report::new()),
        controller.report(&scanned(SpaceId(1), LOWER)),
        controller.report(&scanned(SpaceId(0), nobody)),
        controller.add_cell(LOWER),
        controller.add_cell(VACANT),
        controller.retire_cell(nobody),
        controller.cancel_retirement(nobody),
        controller.remove_cell(nobody),
        controller.set_offloading(nobody, false),
        controller.set_pinned(SplitId(7), true),
        controller.move_split(SplitId(7), 0.0),
    ];
    assert!(results.iter().all(Result::is_err), "{results:?}");
    assert_eq!(format!("{controller:?}"), before);
}

#[test]
fn a_bad_setting_is_named() {
    let config = Config::new;
    for (name, config) in [
        ("ghost_distance", config().ghost_distance(-1.0)),
        ("ghost_load", config().ghost_load(f32::INFINITY)),
        ("offload_margin", config().offload_margin(f32::NAN)),
        ("smoothing", config().smoothing(0.0)),
        ("tolerance", config().tolerance(-0.1)),
        ("safety_bound", config().safety_bound(0.0)),
        ("max_shed", config().max_shed(0.0)),
        ("chunk_size", config().chunk_size(0.0)),
        ("look_ahead", config().look_ahead(0.0)),
        ("min_cells", config().elastic(Elastic::new().min_cells(5).max_cells(4))),
        ("retire_below", config().elastic(Elastic::new().retire_below(0.7))),
    ] {
        assert!(Scanner::new(&config).is_err());
        let error = Controller::new(Map::new(SpaceId(0), BOUNDS, 1).unwrap(), config).unwrap_err();
        assert!(error.to_string().starts_with(name), "{error}");
    }
}
