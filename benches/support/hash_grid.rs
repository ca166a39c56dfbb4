//! A uniform grid in a hash map, refilled every tick.

use rustc_hash::FxHashMap;

use super::entities::Entities;

/// Each entity's index, with a copy of its position so that a query reads consecutive memory.
type Cell = Vec<(u32, [f32; 2])>;

pub struct HashGrid {
    side: f32,
    cells: FxHashMap<(i32, i32), Cell>,
}

impl HashGrid {
    pub fn new(side: f32) -> Self {
        Self { side, cells: FxHashMap::default() }
    }

    pub fn refill(&mut self, entities: &Entities) {
        // A cell keeps its memory unless it stayed empty for a whole tick.
        self.cells.retain(|_, cell| cell.drain(..).len() > 0);
        for (index, entity) in entities.alive() {
            let cell = (self.line(entity.at[0]), self.line(entity.at[1]));
            self.cells.entry(cell).or_default().push((index, entity.at));
        }
    }

    /// Visits the entities of every cell that the square around `from` touches.
    pub fn around(&self, from: [f32; 2], reach: f32, mut visit: impl FnMut(u32, [f32; 2])) {
        let lines = |centre: f32| self.line(centre - reach)..self.line(centre + reach) + 1;
        for row in lines(from[1]) {
            for cell in lines(from[0]).filter_map(|column| self.cells.get(&(column, row))) {
                cell.iter().for_each(|&(index, at)| visit(index, at));
            }
        }
    }

    /// Rounds down without `floor`, which is a library call on baseline x86-64.
    fn line(&self, coordinate: f32) -> i32 {
        let scaled = coordinate / self.side;
        scaled as i32 - i32::from(scaled < (scaled as i32) as f32)
    }
}
