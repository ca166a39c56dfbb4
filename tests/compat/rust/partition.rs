//! The map, the scanner and the controller on their own.

use worldcell::partition::{
    Advice, Columns, Config, Constraint, Controller, Decision, Elastic, Forecast, LoadBounds, Map,
    Objective, Offload, Plan, Report, Retirement, Scanner, Side, Split, VACANT,
};
use worldcell::{Axis, CellId, Rect, Result, SpaceId};

const BOUNDS: Rect = Rect::new(-1000.0, -1000.0, 1000.0, 1000.0);
const WEST: CellId = CellId(0);
const EAST: CellId = CellId(1);

fn halves() -> Map {
    Map::new(SpaceId(3), BOUNDS, 2).unwrap()
}

/// A host with 100 entities in the west, on a diagonal from x = -10 to the corner.
struct Host {
    controller: Controller,
    xs: Vec<f32>,
    load: f32,
}

impl Host {
    fn new(config: Config, load: f32) -> Result<Self> {
        let xs = (1..=100).map(|i| -10.0 * i as f32).collect();
        Ok(Self { controller: Controller::new(halves(), config)?, xs, load })
    }

    fn plan_with(&mut self, amend: impl Fn(&mut Report) -> Result<()>) -> Result<Plan> {
        let (loads, mut reports) = (vec![self.load / 100.0; 100], Vec::new());
        let columns = Columns::new(&self.xs, &self.xs, &loads);
        let mut scanner = Scanner::new(self.controller.config())?;
        scanner.scan_cells(self.controller.map(), columns, &mut reports)?;
        for report in &mut reports {
            amend(report)?;
            self.controller.report(report)?;
        }
        Ok(self.controller.evaluate())
    }

    fn plan(&mut self) -> Result<Plan> {
        self.plan_with(|_| Ok(()))
    }

    /// Balances until a plan has something to say.
    fn run_until<T>(&mut self, find: impl Fn(&Plan) -> Option<T>) -> Result<T> {
        for _ in 0..50 {
            let plan = self.plan()?;
            self.controller.apply(&plan)?;
            if let Some(found) = find(&plan) {
                return Ok(found);
            }
        }
        panic!("not within 50 rounds");
    }
}

fn close(found: f32, wanted: f32) -> bool {
    (found - wanted).abs() <= 0.1 * wanted.abs()
}

#[test]
fn a_map_says_who_owns_what() -> Result<()> {
    let map = halves();
    assert_eq!((map.space(), map.bounds(), map.version()), (SpaceId(3), BOUNDS, 1));
    assert!(map.cells().len() == 2 && map.cells().eq([WEST, EAST]));
    assert!(map.contains(EAST) && !map.contains(map.next_cell_id()));
    let Split { id, axis, position, pinned, rect, .. } = map.splits().next().unwrap();
    assert_eq!((axis, position, pinned, rect), (Axis::X, 0.0, false, BOUNDS));
    assert_eq!((id.to_string(), axis.other()), (id.0.to_string(), Axis::Y));

    assert_eq!((map.cell_at(0.0, 0.0), map.cell_at(-5000.0, 0.0)), (EAST, WEST));
    assert_eq!(map.rect(WEST)?.area(), 2e6);
    assert_eq!(map.territory(EAST)?.map(|it| (it.min_x, it.max_x)), Some((0.0, f32::INFINITY)));
    assert!(map.cells_near(-50.0, 0.0, 49.0).eq([WEST]));
    assert_eq!(map.cells_near_rect(Rect::new(-90.0, 0.0, -50.0, 9.0), 51.0).count(), 2);
    assert_eq!(map.offload_target(WEST, 4.0, 0.0, 5.0), None);
    assert_eq!(map.offload_target(WEST, 6.0, 0.0, 5.0), Some(EAST));
    assert_eq!(Map::from_bytes(&map.to_bytes())?, map);
    Ok(())
}

#[test]
fn a_scan_sums_a_cell_and_finds_who_should_leave() -> Result<()> {
    let mut scanner = Scanner::new(&Config::default().ghost_load(0.125).offload_margin(5.0))?;
    let (xs, ys, loads) = ([-9.0, f32::NAN, 20.0, 30.0], [0.0; 4], [0.25; 4]);
    let columns = Columns::new(&xs, &ys, &loads).owners(&[WEST, VACANT, WEST, EAST]);
    let mut report = Report::new();
    scanner.scan_cell(&halves(), WEST, columns, &mut report)?;
    assert_eq!((report.space(), report.cell(), report.map_version()), (SpaceId(3), WEST, 1));
    assert_eq!((report.entity_count(), report.ghost_count(), report.load()), (2, 1, 0.625));

    report.set_measured_load(0.5)?;
    report.set_pending_handoffs(1);
    let mut bytes = vec![9];
    report.write_bytes(&mut bytes);
    assert_eq!(bytes, report.to_bytes());
    let report = Report::from_bytes(&bytes)?;
    assert!(report.is_ready() && report.load() == 0.5);

    let mut offloads = Vec::new();
    scanner.offloads(&halves(), columns, &mut offloads)?;
    assert!(matches!(offloads[..], [Offload { index: 2, from: WEST, to: EAST, .. }]));
    Ok(())
}

#[test]
fn a_plan_evens_out_the_load_and_explains_itself() -> Result<()> {
    let config = Config::new().ghost_distance(50.0).look_ahead(100.0).smoothing(1.0);
    let mut host = Host::new(config, 0.6)?;
    host.plan()?;
    let mut plan = Plan::new();
    host.controller.evaluate_into(&mut plan);
    assert_eq!((plan.map_version(), plan.safety_bound(), plan.advice()), (1, 0.85, None));
    assert!(plan.moves_splits() && !plan.to_string().is_empty());

    let decision: Decision = plan.decisions()[0];
    assert_eq!((decision.split, decision.axis), (halves().splits().next().unwrap().id, Axis::X));
    assert_eq!((decision.grows, decision.shrinks()), (Some(Side::Upper), Some(Side::Lower)));
    assert_eq!((decision.objective, decision.old_position), (Objective::Load, 0.0));
    assert!(close(decision.new_position, -505.0) && close(decision.entity_limit.unwrap(), -505.0));
    assert_eq!((decision.chunk_limit, decision.constrained_by), (None, None));
    assert!(decision.causes_offload && !decision.ends_retirement);
    assert!(!decision.to_string().is_empty());
    let Forecast { cell, rect, load, predicted_load, shed_load, retirement, .. } = plan.cells()[0];
    assert_eq!((cell, rect.max_x, retirement), (WEST, decision.new_position, None));
    assert!(close(load, 0.6) && close(predicted_load, 0.3) && close(shed_load, 0.3));
    assert_eq!(plan.cells()[0].predicted_unloaded_area, 0.0);

    host.controller.update_ranges();
    let LoadBounds { logical, required, interest, loaded, ghost_margin, .. } =
        host.controller.load_bounds(EAST)?;
    assert_eq!((logical.min_x, required.min_x), (0.0, -50.0));
    assert!((-150.0..=-50.0).contains(&interest.min_x));
    assert_eq!((loaded, ghost_margin), (None, 50.0));

    host.controller.apply(&plan)?;
    assert!(close(host.controller.load(EAST)?, 0.3));
    assert!(host.controller.apply(&plan).is_err(), "it is for an older map");
    Ok(())
}

#[test]
fn rules_hold_a_split_back() -> Result<()> {
    let held_by = |config: Config, amend: fn(&mut Report) -> Result<()>| -> Result<_> {
        Ok(Host::new(config, 0.6)?.plan_with(amend)?.decisions()[0].constraint)
    };
    let as_scanned = |_: &mut Report| Ok(());
    let not_ready = |report: &mut Report| Ok(report.set_ready(false));
    let few_chunks = |report: &mut Report| {
        let east = Rect { min_x: -600.0, ..BOUNDS };
        report.set_chunks(if report.cell() == EAST { east } else { BOUNDS }, 0.0)
    };
    let config = Config::new;
    assert_eq!(held_by(config().tolerance(1.5), as_scanned)?, Some(Constraint::WithinTolerance));
    assert_eq!(held_by(config().fixed_splits(true), as_scanned)?, Some(Constraint::Pinned));
    assert_eq!(held_by(config().max_shed(0.1), as_scanned)?, Some(Constraint::ShedCap));
    assert_eq!(held_by(config(), not_ready)?, Some(Constraint::NotReady));
    assert_eq!(held_by(config(), few_chunks)?, Some(Constraint::ChunkLimit));
    assert_eq!(held_by(config().chunk_limit(false), few_chunks)?, None);
    let unheard = Controller::new(halves(), config())?.evaluate();
    assert_eq!(unheard.decisions()[0].constraint, Some(Constraint::NoReport));
    Ok(())
}

#[test]
fn a_cell_that_lacks_chunks_gives_up_one_column_of_them() -> Result<()> {
    let config = Config::new().balance_unloaded(true).chunk_size(100.0).ghost_distance(0.0);
    let plan = Host::new(config, 0.0)?.plan_with(|report| match report.cell() {
        WEST => report.set_chunks(Rect::default(), 2e6),
        _ => report.set_chunks(Rect { min_x: 0.0, ..BOUNDS }, 0.0),
    })?;
    let Decision { objective, new_position, .. } = plan.decisions()[0];
    assert_eq!((objective, new_position), (Objective::UnloadedArea, -100.0));
    Ok(())
}

#[test]
fn cells_come_and_go_with_the_load() -> Result<()> {
    let elastic = Elastic::new().min_cells(2).max_cells(3).add_above(0.6).retire_below(0.4);
    let config = Config::new().safety_bound(0.9).elastic(elastic.patience_rounds(2));
    let mut host = Host::new(config, 1.5)?;
    assert_eq!(host.run_until(Plan::advice)?, Advice::AddCells(1));
    host.controller.add_cell(CellId(2))?;
    host.run_until(|plan| plan.cells().iter().all(|it| close(it.load, 0.5)).then_some(()))?;

    host.load = 0.3;
    let Advice::Retire(spare) = host.run_until(Plan::advice)? else { panic!() };
    host.controller.retire_cell(spare)?;
    assert!(host.controller.map().is_retiring(spare));
    host.controller.cancel_retirement(spare)?;
    assert!(!host.controller.map().is_retiring(spare));
    host.controller.retire_cell(spare)?;
    assert_eq!(host.run_until(|plan| plan.deleted_cells().next())?, spare);
    assert_eq!(host.controller.map().cells().len(), 2);
    Ok(())
}

#[test]
fn an_operator_overrules_the_balance() -> Result<()> {
    let mut controller = Controller::new(halves(), Config::new().elastic(Elastic::default()))?;
    let split = controller.map().splits().next().unwrap().id;
    controller.set_pinned(split, true)?;
    controller.move_split(split, 250.0)?;
    assert!(controller.map().splits().map(|it| (it.position, it.pinned)).eq([(250.0, true)]));
    controller.set_offloading(WEST, false)?;
    assert!(!controller.map().is_offloading(WEST) && controller.map().is_offloading(EAST));
    controller.remove_cell(WEST)?;
    assert_eq!(controller.map().rect(EAST)?, BOUNDS);
    assert!(controller.remove_cell(EAST).is_err());
    Ok(())
}

#[test]
fn names_for_scripts_stay() {
    let sides = [Side::Lower, Side::Lower.other()];
    assert_eq!(sides.map(Side::name), ["lower", "upper"]);
    let objectives = [Objective::Load, Objective::Retirement, Objective::UnloadedArea];
    assert_eq!(objectives.map(Objective::name), ["load", "retirement", "unloaded_area"]);
    for (constraint, name) in [
        (Constraint::WithinTolerance, "within_tolerance"),
        (Constraint::Pinned, "pinned"),
        (Constraint::NoReport, "no_report"),
        (Constraint::NotReady, "not_ready"),
        (Constraint::Retiring, "retiring"),
        (Constraint::SafetyBound, "safety_bound"),
        (Constraint::ChunkLimit, "chunk_limit"),
        (Constraint::ShedCap, "shed_cap"),
        (Constraint::Indivisible, "indivisible"),
        (Constraint::Parent, "parent"),
        (Constraint::NoGain, "no_gain"),
    ] {
        assert_eq!(constraint.name(), name);
    }
    let blocked = Retirement::Blocked(Constraint::Pinned);
    for retirement in [Retirement::Shrinking, blocked, Retirement::Draining, Retirement::Complete] {
        assert!(!retirement.to_string().is_empty());
    }
    assert!(!Advice::CancelRetirement(WEST).to_string().is_empty());
}
