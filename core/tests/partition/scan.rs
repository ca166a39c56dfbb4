//! Columns into reports and offloads.

use worldcell::partition::{Columns, Config, Map, Plan, Report, Scanner, VACANT};
use worldcell::{CellId, SpaceId, limits};

use crate::space::{BOUNDS, LOWER, Space, UPPER, square};

fn scanner() -> Scanner {
    Scanner::new(&Config::new().ghost_load(0.25).ghost_distance(100.0)).unwrap()
}

fn two_cells() -> Map {
    Map::new(SpaceId(5), BOUNDS, 2).unwrap()
}

fn columns() -> Columns<'static> {
    Columns::new(&[-50.0, f32::NAN, 30.0, 500.0, 900.0], &[0.0; 5], &[1.0, -1.0, 2.0, 4.0, 8.0])
        .owners(&[LOWER, VACANT, LOWER, UPPER, CellId(8)])
}

#[test]
fn one_cell_counts_its_own_entities_and_its_ghosts_and_skips_holes() {
    let mut report = Report::new();
    scanner().scan_cell(&two_cells(), LOWER, columns(), &mut report).unwrap();
    assert_eq!((report.space(), report.cell(), report.map_version()), (SpaceId(5), LOWER, 1));
    assert_eq!((report.entity_count(), report.ghost_count(), report.load()), (2, 2, 3.5));
}

#[test]
fn logical_cells_count_by_owner_or_else_by_position() {
    let (mut reports, mut offloads) = (Vec::new(), Vec::new());
    scanner().scan_cells(&two_cells(), columns(), &mut reports).unwrap();
    let found: Vec<_> =
        reports.iter().map(|it| (it.entity_count(), it.ghost_count(), it.load())).collect();
    assert_eq!(found, [(2, 0, 3.0), (2, 2, 12.5)]);

    scanner().offloads(&two_cells(), columns(), &mut offloads).unwrap();
    let found: Vec<_> = offloads.iter().map(|it| (it.index, it.from, it.to)).collect();
    assert_eq!(found, [(2, LOWER, UPPER), (4, CellId(8), UPPER)]);
}

#[test]
fn cells_whose_ids_share_low_bits_are_told_apart() {
    let mut space = Space::hot(2, &[square(0.0, 0.0, 900.0)], Config::new());
    for cell in [1 << 10, 1 << 11] {
        space.controller.add_cell(CellId(cell)).unwrap();
    }
    space.rounds_to_balance(3, |space| drop(space.round()));
    let owners = space.owners.clone();
    space.report_with(|report, _| {
        assert_eq!(report.entity_count(), owners.iter().filter(|&&it| it == report.cell()).count());
    });
}

#[test]
fn bad_columns_are_refused_and_leave_the_report_alone() {
    let mut report = Report::new();
    for (name, columns) in [
        ("ys", Columns::new(&[0.0], &[], &[0.0])),
        ("owners", Columns::new(&[0.0], &[0.0], &[0.0]).owners(&[])),
        ("x", Columns::new(&[f32::NAN], &[0.0], &[0.0])),
        ("y", Columns::new(&[0.0], &[2e7], &[0.0]).owners(&[UPPER])),
        ("load", Columns::new(&[0.0], &[0.0], &[-1.0])),
        ("load", Columns::new(&[0.0], &[0.0], &[1001.0])),
    ] {
        let error = scanner().scan_cell(&two_cells(), LOWER, columns, &mut report).unwrap_err();
        assert!(error.to_string().starts_with(name), "{error}");
    }
    assert!(report.set_measured_load(f32::NAN).is_err());
    assert!(report.set_chunks(BOUNDS, f64::INFINITY).is_err());
    assert_eq!(report, Report::new());
}

#[test]
fn a_report_is_small_round_trips_and_ignores_the_order_of_slots() {
    let mut space = Space::new(1, Config::new());
    for zoom in 0..12 {
        space.scatter(8000, square(0.0, 0.0, 8000.0 / 3f32.powi(zoom)), 0.001);
    }
    let scan = |space: &Space| {
        let (columns, mut report) =
            (Columns::new(&space.xs, &space.ys, &space.loads), Report::new());
        scanner().scan_cell(space.map(), LOWER, columns, &mut report).unwrap();
        report
    };
    let report = scan(&space);
    let bytes = report.to_bytes();
    assert!((8000..limits::MAX_REPORT_BYTES).contains(&bytes.len()), "{}", bytes.len());
    assert_eq!(Report::from_bytes(&bytes).as_ref(), Ok(&report));
    assert!(Report::from_bytes(&bytes[..bytes.len() - 1]).is_err());
    assert!(Report::from_bytes(&space.map().to_bytes()).is_err());

    space.xs.reverse();
    space.ys.reverse();
    assert_eq!(scan(&space), report);
}

#[test]
fn warm_rounds_allocate_nothing_even_as_a_crowd_forms() {
    let mut space = Space::new(16, Config::new().max_shed(0.2));
    let mut plan = Plan::new();
    space.scatter(8000, BOUNDS, 0.001);
    // Every entity starts with a wrong owner, so the list of offloads reaches its full size.
    space.owners.fill(CellId(99));
    let mut round = |space: &mut Space| {
        space.report_with(|report, _| report.set_measured_load(report.load()).unwrap());
        space.controller.evaluate_into(&mut plan);
        space.controller.apply(&plan).unwrap();
        space.hand_over();
    };
    round(&mut space);
    let allocations = allocation_counter::measure(|| {
        for _ in 0..40 {
            space.xs[..4000].iter_mut().chain(&mut space.ys[..4000]).for_each(|it| *it *= 0.9);
            round(&mut space);
        }
    });
    assert!(space.map().version() > 10);
    assert_eq!(allocations.count_total, 0);
}
