//! A uniform grid in a hash map.

use rustc_hash::FxHashMap;

/// Each entity's index, with a copy of its position so that a query reads consecutive memory.
type Cell<Position> = Vec<(u32, Position)>;

/// Positions start with x and y.
pub struct HashGrid<Position = [f32; 2]> {
    side: f32,
    cells: FxHashMap<(i32, i32), Cell<Position>>,
}

impl<const N: usize> HashGrid<[f32; N]> {
    pub fn new(side: f32) -> Self {
        Self { side, cells: FxHashMap::default() }
    }

    pub fn refill(&mut self, entities: impl Iterator<Item = (u32, [f32; N])>) {
        // A cell keeps its memory unless it stayed empty for a whole tick.
        self.cells.retain(|_, cell| cell.drain(..).len() > 0);
        for (index, at) in entities {
            self.cells.entry((self.line(at[0]), self.line(at[1]))).or_default().push((index, at));
        }
    }

    /// Visits the entities of every cell that the square around `from` touches.
    pub fn around(&self, from: [f32; 2], reach: f32, visit: impl FnMut(u32, [f32; N])) {
        self.within(from.map(|centre| centre - reach), from.map(|centre| centre + reach), visit);
    }

    /// Visits the entities of every cell that the box touches.
    pub fn within(&self, low: [f32; 2], high: [f32; 2], mut visit: impl FnMut(u32, [f32; N])) {
        let lines = |axis: usize| self.line(low[axis])..self.line(high[axis]) + 1;
        for row in lines(1) {
            for cell in lines(0).filter_map(|column| self.cells.get(&(column, row))) {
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
