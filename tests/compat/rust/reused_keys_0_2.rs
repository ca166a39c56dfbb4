//! A key that is used again in another cell, as release 0.2 offers it.

use worldcell::{Entity, Result};

use crate::space::{EAST, Space, config};

#[test]
fn a_spawn_comes_after_the_epoch_that_its_cell_has_caught_up_with() -> Result<()> {
    let old_epoch = 1_000_000;
    let mut space = Space::new(config(), worldcell::Config::new())?;
    space.cell(EAST).catch_up(old_epoch)?;
    let entity = space.cell(EAST).world_mut().spawn(Entity::at(500.0, 0.0).key(7))?;
    space.tick()?;
    assert!(space.cell(EAST).epoch(entity)? > old_epoch);
    Ok(())
}
