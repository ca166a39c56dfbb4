//! Where every entity is on one tick.

use serde::Serialize;
use worldcell::{EntityId, World};
use worldcell_sim::Tick;

use super::sampling::{Grid, Sampling};

/// Each cell's entities and ghosts, in the order of [`Tick::cells`].
pub(super) struct Positions(Vec<Vec<Placed>>);

#[derive(Clone, Copy)]
pub(super) struct Placed {
    /// Its handle in the world that it was found in.
    pub(super) entity: EntityId,
    pub(super) key: u64,
    pub(super) position: [f32; 2],
}

/// Positions in grid steps, as columns.
#[derive(Default, Serialize)]
pub(super) struct Points {
    x: Vec<i64>,
    y: Vec<i64>,
}

impl Positions {
    pub(super) fn take(tick: &Tick<'_>) -> Self {
        let residents = |world| World::entities(world).filter_map(|id| Placed::of(world, id));
        Self(tick.cells.iter().map(|cell| residents(cell.world).collect()).collect())
    }

    pub(super) fn residents(&self, cell_index: usize) -> &[Placed] {
        &self.0[cell_index]
    }

    /// The entities that the map draws, each once, however many ghosts it has.
    pub(super) fn sample(&self, sampling: &Sampling) -> Points {
        let residents = self.0.iter().flatten();
        let mut drawn: Vec<_> = residents.filter(|placed| sampling.draws(placed.key)).collect();
        drawn.sort_by_key(|placed| placed.key);
        drawn.dedup_by_key(|placed| placed.key);
        Points::new(drawn.iter().map(|placed| placed.position), sampling.grid)
    }
}

impl Placed {
    pub(super) fn of(world: &World, entity: EntityId) -> Option<Self> {
        Some(Self {
            entity,
            key: world.key(entity).ok()?,
            position: world.position(entity).ok()?.into(),
        })
    }

    pub(super) fn distance_squared(self, [x, y]: [f32; 2]) -> f32 {
        let (dx, dy) = (self.position[0] - x, self.position[1] - y);
        dx * dx + dy * dy
    }
}

impl Points {
    pub(super) fn new(positions: impl Iterator<Item = [f32; 2]>, grid: Grid) -> Self {
        let (x, y) = positions.map(|[x, y]| (grid.steps(x), grid.steps(y))).unzip();
        Self { x, y }
    }
}
