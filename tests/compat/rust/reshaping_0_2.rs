//! Reshaping the tree, as release 0.2 offers it.

use worldcell::partition::{
    Columns, Config, Constraint, Controller, Map, Plan, Reshape, Reshaping, Scanner,
};
use worldcell::{Rect, Result, SpaceId};

const BOUNDS: Rect = Rect::new(-1000.0, -1000.0, 1000.0, 1000.0);

/// One round for 400 entities in two files, one on each side of the first split.
fn round(controller: &mut Controller) -> Result<Plan> {
    let xs: Vec<f32> = (0..400).map(|i| if i % 2 == 0 { -10.0 } else { 10.0 }).collect();
    let ys: Vec<f32> = (0..400).map(|i| 5.0 * i as f32 - 1000.0).collect();
    let (columns, mut reports) = (Columns::new(&xs, &ys, &[0.002; 400]), Vec::new());
    Scanner::new(controller.config())?.scan_cells(controller.map(), columns, &mut reports)?;
    reports.iter().try_for_each(|report| controller.report(report))?;
    let plan = controller.evaluate();
    controller.apply(&plan)?;
    Ok(plan)
}

#[test]
fn a_split_along_a_crowd_is_replaced_after_a_wait() -> Result<()> {
    let settings = Reshaping::default().min_saving(0.3).handoffs_per_ghost(3.0).patience_rounds(2);
    let config = Config::new().ghost_distance(50.0).reshaping(settings);
    let mut controller = Controller::new(Map::new(SpaceId(0), BOUNDS, 2)?, config)?;
    let old = controller.map().splits().next().unwrap();
    assert_eq!(round(&mut controller)?.reshape().unwrap().held_by, Some(Constraint::Patience));

    let plan = round(&mut controller)?;
    let reshape: Reshape = plan.reshape().unwrap();
    assert_eq!((reshape.split, reshape.rect, reshape.cells), (old.id, BOUNDS, 2));
    assert_eq!((reshape.held_by, reshape.constrained_by), (None, None));
    assert!(reshape.ghosts_after < reshape.ghosts_before);
    assert!(reshape.extra_handoffs <= reshape.handoffs && !reshape.to_string().is_empty());
    assert!(plan.moves_splits() && plan.decisions()[0].constraint == Some(Constraint::Replaced));
    let new = controller.map().splits().next().unwrap();
    assert!(new.id != old.id && new.axis != old.axis);
    Ok(())
}

#[test]
fn it_is_off_unless_asked_for() -> Result<()> {
    let config = Config::new().ghost_distance(50.0);
    let mut controller = Controller::new(Map::new(SpaceId(0), BOUNDS, 2)?, config)?;
    (0..50).try_for_each(|_| round(&mut controller).map(|plan| assert_eq!(plan.reshape(), None)))
}
