//! Output space that kernels can write whole vectors into.

use std::ops::{Deref, DerefMut};

use crate::lanes::LANES;

/// A list whose spare room is initialized, so a kernel can store a vector and keep part of it.
#[derive(Clone, Debug, Default)]
pub struct Buffer<T> {
    items: Vec<T>,
    len: usize,
}

impl<T: Copy + Default> Buffer<T> {
    /// Makes room for `total` items, and for one vector beyond them.
    #[inline]
    pub fn reserve(&mut self, total: usize) {
        if self.items.len() < total + LANES {
            self.grow(total);
        }
    }

    #[cold]
    fn grow(&mut self, total: usize) {
        self.items.resize((total + LANES).next_power_of_two(), T::default());
    }

    /// Sets the length. Items that this uncovers hold leftover values.
    #[inline]
    pub fn set_len(&mut self, len: usize) {
        self.reserve(len);
        self.len = len;
    }

    /// Empties the list and keeps its room.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds an item at the end.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.reserve(self.len);
        self.items[self.len] = item;
        self.len += 1;
    }

    /// Room for `more` items and one vector after the end, to be claimed with `set_len`.
    #[inline]
    pub fn spare(&mut self, more: usize) -> &mut [T] {
        self.reserve(self.len + more);
        &mut self.items[self.len..self.len + more + LANES]
    }
}

impl Buffer<u32> {
    /// Adds `first` plus the number of each set bit. The first few cost no branch, which matters
    /// because a mask comes at the end of a long chain and a wrong guess is found out late.
    #[inline(always)]
    pub(crate) fn push_set_bits(&mut self, first: u32, mut bits: u64) {
        let count = bits.count_ones() as usize;
        let mut next = || {
            let number = first + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
            number
        };
        let (few, rest) = self.spare(count).split_at_mut(3);
        few.fill_with(&mut next);
        if count > few.len() {
            rest[..count - few.len()].fill_with(next);
        }
        self.len += count;
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}
