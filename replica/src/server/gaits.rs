//! Following the world's positions: quantizing them, and estimating velocities from them.

use worldcell::{EntityId, World};

use super::rows::{NOBODY, Row, Rows};
use crate::error::Result;
use crate::schema::{Grid, Layout, Value, steps};
use crate::wire::VELOCITY_UNITS;

/// A move of this many steps, and four times the one before, is taken for a teleport.
const JUMP_STEPS: f32 = 256.0;

/// What the scan of every entity needs, apart from the rows so that a still entity costs little.
#[derive(Clone, Copy, Debug)]
struct Gait {
    entity: EntityId,
    /// Its position at the last commit, and its move before that; infinite if it is new.
    last: [f32; 3],
    last_move: f32,
    /// The position that its row's was made from.
    quantized: [f32; 3],
    kind: u16,
    is_ghost: bool,
}

#[derive(Debug, Default)]
pub(super) struct Gaits {
    gaits: Vec<Gait>,
    changed: Vec<EntityId>,
    velocities: Vec<[f32; 3]>,
}

/// An entity's position on a grid's axes, or `None` if it is gone.
#[inline]
pub(super) fn position(world: &World, entity: EntityId, grid: Grid) -> Option<[f32; 3]> {
    let (x, y) = world.position(entity).ok()?;
    Some([x, y, if grid.axes == 3 { world.height(entity).ok()? } else { 0.0 }])
}

#[inline]
fn quantize(values: [f32; 3], precision: f32) -> [i32; 3] {
    values.map(|value| steps(value, precision).clamp(i32::MIN.into(), i32::MAX.into()) as i32)
}

fn velocity_of(world: &World, entity: EntityId, grid: Grid) -> [i32; 3] {
    let velocity = world.velocity(entity).ok().filter(|_| grid.extrapolation_ticks > 0);
    let mut units = quantize(velocity.unwrap_or_default(), grid.precision / VELOCITY_UNITS as f32);
    units[grid.axes..].fill(0);
    units
}

impl Gaits {
    /// Starts following a row's entity from where it is now.
    pub(super) fn follow(&mut self, world: &World, row: &mut Row, grid: Grid) {
        let Row { entity, kind, is_ghost, .. } = *row;
        let at = position(world, entity, grid).unwrap_or_default();
        let gait =
            Gait { entity, last: at, last_move: f32::INFINITY, quantized: at, kind, is_ghost };
        let vacant = Gait { entity: NOBODY, ..gait };
        self.gaits.resize(self.gaits.len().max(entity.index() + 1), vacant);
        self.gaits[entity.index()] = gait;
        if grid.axes > 0 {
            row.motion.position = quantize(at, grid.precision);
            row.motion.velocity = velocity_of(world, entity, grid);
        }
    }

    /// Notes that an entity is another cell's from now on.
    pub(super) fn give_away(&mut self, row: &mut Row) {
        (row.is_ghost, self.gaits[row.entity.index()].is_ghost) = (true, true);
    }

    /// Takes each owned entity's move since the last commit as its velocity, and tells the world.
    /// Frees the rows of entities that are gone. The first position out of range is an error.
    pub(super) fn commit(
        &mut self,
        world: &mut World,
        rows: &mut Rows,
        layouts: &[Layout],
    ) -> Result<()> {
        self.changed.clear();
        self.velocities.clear();
        let mut result = Ok(());
        for (gait, row) in self.gaits.iter_mut().zip(&mut rows.0) {
            if gait.entity == NOBODY {
                continue;
            }
            let layout = &layouts[usize::from(gait.kind)];
            let Some(at) = position(world, gait.entity, layout.grid) else {
                (gait.entity, row.entity, row.blobs) = (NOBODY, NOBODY, Vec::new());
                continue;
            };
            if gait.is_ghost || layout.grid.axes == 0 || (at, 0.0) == (gait.last, gait.last_move) {
                continue;
            }
            row.motion.position = quantize(at, layout.grid.precision);
            if row.motion.position.iter().any(|steps| steps.unsigned_abs() >= i32::MAX as u32) {
                let field = layout.position.trailing_zeros() as usize;
                result = result.and(layout.code(field, Value::Position(at)).map(drop));
            }
            let velocity = gait.step(at, layout.grid).unwrap_or(row.motion.velocity);
            if std::mem::replace(&mut row.motion.velocity, velocity) != velocity {
                let unit = layout.grid.precision / VELOCITY_UNITS as f32;
                self.changed.push(gait.entity);
                self.velocities.push(velocity.map(|units| units as f32 * unit));
            }
        }
        world.set_velocities(&self.changed, &self.velocities)?;
        result
    }

    /// Catches up with what has moved since the commit, ghosts included.
    pub(super) fn refresh(&mut self, world: &World, rows: &mut Rows, layouts: &[Layout]) {
        for (gait, row) in self.gaits.iter_mut().zip(&mut rows.0) {
            let grid = layouts[usize::from(gait.kind)].grid;
            let at = (gait.entity != NOBODY && grid.axes > 0)
                .then(|| position(world, gait.entity, grid));
            let Some(at) = at.flatten() else { continue };
            if std::mem::replace(&mut gait.quantized, at) != at {
                row.motion.position = quantize(at, grid.precision);
            }
            if gait.is_ghost {
                row.motion.velocity = velocity_of(world, gait.entity, grid);
            }
        }
    }
}

impl Gait {
    /// Moves on to `at`, and gives the velocity; `None` if the move says nothing about it.
    #[inline]
    fn step(&mut self, at: [f32; 3], grid: Grid) -> Option<[i32; 3]> {
        let moved = [0, 1, 2].map(|axis| at[axis] - self.last[axis]);
        let length = moved.iter().fold(0.0, |most, part| part.abs().max(most));
        let is_jump = length > (4.0 * self.last_move).max(JUMP_STEPS * grid.precision);
        // A new entity may not have had its first move yet.
        let is_unborn = length == 0.0 && self.last_move == f32::INFINITY;
        (self.last, self.quantized) = (at, at);
        self.last_move = if is_unborn { f32::MAX } else { length };
        (grid.extrapolation_ticks > 0 && !is_jump && !is_unborn)
            .then(|| quantize(moved, grid.precision / VELOCITY_UNITS as f32))
    }
}
