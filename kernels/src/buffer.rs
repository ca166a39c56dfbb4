//! Output space that kernels can write whole vectors into.

use std::ops::{Deref, DerefMut};

use crate::lanes::LANES;

/// A list whose spare room is initialized, so a kernel can store a vector and keep part of it.
#[derive(Clone, Debug, Default)]
pub struct Buffer<T> {
    items: Vec<T>,
    /// Never more than the length of `items`.
    len: usize,
}

impl<T: Copy + Default> Buffer<T> {
    /// Makes room for `total` items, and for one vector beyond them.
    #[inline]
    pub fn reserve(&mut self, total: usize) {
        if self.items.len() < total.saturating_add(LANES) {
            self.grow(total);
        }
    }

    #[cold]
    fn grow(&mut self, total: usize) {
        let room = total.saturating_add(LANES).checked_next_power_of_two().unwrap_or(usize::MAX);
        self.items.resize(room, T::default());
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

    /// Makes it this long, with `value` in the places that are added.
    #[inline]
    pub fn resize(&mut self, len: usize, value: T) {
        let first = self.len.min(len);
        self.set_len(len);
        self.items[first..len].fill(value);
    }

    /// Room for `more` items and one vector after the end, to be claimed with `set_len`.
    #[inline]
    pub fn spare(&mut self, more: usize) -> &mut [T] {
        self.reserve(self.len + more);
        &mut self.items[self.len..self.len + more + LANES]
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        #[allow(unsafe_code)]
        // SAFETY: whatever raises `len` first makes room, and `items` never shrinks.
        unsafe {
            self.items.get_unchecked(..self.len)
        }
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        #[allow(unsafe_code)]
        // SAFETY: as in `deref`.
        unsafe {
            self.items.get_unchecked_mut(..self.len)
        }
    }
}
