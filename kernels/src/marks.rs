//! Which places in the grid hold an entity that the current witness already has.

use crate::lanes::LANES;

/// A map from grid place to pair index, for one witness at a time.
///
/// An entry holds `base + index`. Each witness gets a base above every entry written so far, so
/// the map is emptied without being touched.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// The last entry takes the writes for places that do not exist.
    pub(crate) table: Vec<i32>,
    pub(crate) base: i32,
    end: i32,
}

impl Marks {
    /// Makes room for a grid of `places` entities.
    #[inline]
    pub fn fit(&mut self, places: usize) {
        if self.table.len() <= places + LANES {
            self.table.resize(places + places / 8 + LANES + 1, 0);
        }
    }

    /// Empties the map, to take indices below `indices`.
    #[inline]
    pub fn begin(&mut self, indices: usize) {
        if self.end > i32::MAX / 2 {
            self.table.fill(0);
            self.end = 0;
        }
        self.base = self.end + 1;
        self.end = self.base + indices as i32;
    }

    /// The index marked at a place.
    #[inline]
    pub fn get(&self, place: usize) -> Option<usize> {
        let mark = *self.table.split_last()?.1.get(place)?;
        usize::try_from(mark - self.base).ok()
    }

    /// Marks a place with an index.
    #[inline]
    pub fn set(&mut self, place: usize, index: usize) {
        let mark = self.base + index as i32;
        self.end = self.end.max(mark);
        if let Some(entry) = self.table.get_mut(place) {
            *entry = mark;
        }
    }

    /// Takes the mark off a place.
    #[inline]
    pub fn remove(&mut self, place: usize) {
        if let Some(entry) = self.table.get_mut(place) {
            *entry = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_mark_survives_a_new_beginning_even_when_the_base_wraps() {
        let mut marks = Marks::default();
        marks.fit(200);
        for round in 0..200 {
            marks.begin(1 << 24);
            assert!((0..200).all(|place| marks.get(place).is_none()));
            marks.set(round, (1 << 24) + 5);
            assert_eq!(marks.get(round), Some((1 << 24) + 5));
        }
    }
}
