//! What decides who sees each seat's entity, besides its position.

use worldcell_kernels::{Conditions, LANES};

/// A game has few kinds of thing. Any further ones only make their blocks slower to read.
const MOST_SHARED: usize = 32;

/// One seat's part of [`Conditions`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Condition {
    pub(crate) appeal: f32,
    pub(crate) range: f32,
    pub(crate) layers: u32,
    pub(crate) required_layers: u32,
}

impl Condition {
    #[inline]
    fn of(row: &Conditions, lane: usize) -> Self {
        Self {
            appeal: row.appeals[lane],
            range: row.ranges[lane],
            layers: row.layers[lane],
            required_layers: row.required_layers[lane],
        }
    }

    #[inline]
    fn write(self, row: &mut Conditions, lane: usize) {
        (row.appeals[lane], row.ranges[lane]) = (self.appeal, self.range);
        (row.layers[lane], row.required_layers[lane]) = (self.layers, self.required_layers);
    }
}

/// Blocks whose entities are all alike share a row, which stays in cache.
#[derive(Debug, Default)]
pub(super) struct ConditionTable {
    /// Room for the shared rows, and then a row for each block to use if it must.
    rows: Vec<Conditions>,
    shared: usize,
    /// By block.
    row_of: Vec<u32>,
}

impl ConditionTable {
    pub(super) fn grow(&mut self, blocks: usize) {
        self.rows.reserve_exact(MOST_SHARED + blocks - self.rows.len());
        self.rows.resize(MOST_SHARED + blocks, Conditions::default());
        self.row_of.reserve_exact(blocks - self.row_of.len());
        self.row_of.resize(blocks, 0);
    }

    #[inline]
    pub(super) fn columns(&self) -> (&[u32], &[Conditions]) {
        (&self.row_of, &self.rows)
    }

    #[inline]
    pub(super) fn get(&self, block: usize, lane: usize) -> Condition {
        Condition::of(&self.rows[self.row_of[block] as usize], lane)
    }

    /// `is_alone` says that the block's other seats are vacant.
    #[inline]
    pub(super) fn set(
        &mut self,
        (block, lane): (usize, usize),
        condition: Condition,
        is_alone: bool,
    ) {
        if is_alone && let Some(row) = self.share(condition) {
            self.row_of[block] = row as u32;
        } else if self.get(block, lane) != condition {
            let own = MOST_SHARED + block;
            self.rows[own] = self.rows[self.row_of[block] as usize];
            self.row_of[block] = own as u32;
            condition.write(&mut self.rows[own], lane);
        }
    }

    fn share(&mut self, condition: Condition) -> Option<usize> {
        let found =
            self.rows[..self.shared].iter().position(|row| Condition::of(row, 0) == condition);
        found.or_else(|| {
            let row = Some(self.shared).filter(|&row| row < MOST_SHARED)?;
            (0..LANES).for_each(|lane| condition.write(&mut self.rows[row], lane));
            self.shared += 1;
            Some(row)
        })
    }
}
