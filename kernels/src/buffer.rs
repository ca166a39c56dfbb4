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

    #[cold]
    fn grow_for(&mut self, item: T) {
        self.grow(self.len);
        self.items[self.len] = item;
    }

    /// Sets the length. Items that this uncovers hold leftover values.
    #[inline]
    pub fn set_len(&mut self, len: usize) {
        if self.items.len() < len {
            self.grow(len);
        }
        self.len = len;
    }

    /// Sets the length, and gives the items to be overwritten.
    #[inline]
    pub fn refill(&mut self, len: usize) -> &mut [T] {
        self.set_len(len);
        self
    }

    /// Lengthens it, and gives the new items to be overwritten.
    #[inline]
    pub fn extend_by(&mut self, more: usize) -> &mut [T] {
        let first = self.len;
        &mut self.refill(first + more)[first..]
    }

    /// Empties the list and keeps its room.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds an item at the end.
    #[inline]
    pub fn push(&mut self, item: T) {
        let len = self.len;
        match self.items.get_mut(len) {
            Some(place) => *place = item,
            None => self.grow_for(item),
        }
        self.len = len + 1;
    }

    /// Adds an item if a condition holds, without a branch.
    #[inline]
    pub fn push_if(&mut self, condition: bool, item: T) {
        self.push(item);
        self.len -= usize::from(!condition);
    }

    /// Makes it this long, with `value` in the places that are added.
    #[inline]
    pub fn resize(&mut self, len: usize, value: T) {
        let first = self.len;
        match len.checked_sub(first) {
            // One store, where `fill` would be a call.
            Some(..=LANES) => *self.spare_vector() = [value; LANES],
            Some(more) => self.spare(more)[..more].fill(value),
            None => {}
        }
        self.len = len;
    }

    #[inline]
    fn spare_vector(&mut self) -> &mut [T; LANES] {
        self.spare(0).first_chunk_mut().expect("a vector")
    }

    /// Its items as vectors, the last filled up with `padding`.
    #[inline]
    pub fn vectors(&mut self, padding: T) -> &[[T; LANES]] {
        *self.spare_vector() = [padding; LANES];
        &self.items.as_chunks().0[..self.len.div_ceil(LANES)]
    }

    /// Room for `more` items and one vector after the end, to be claimed with `set_len`.
    #[inline]
    pub fn spare(&mut self, more: usize) -> &mut [T] {
        let (first, room) = (self.len, more.saturating_add(LANES));
        if self.items.len() - first < room {
            self.grow(first.saturating_add(room));
        }
        #[allow(unsafe_code)]
        // SAFETY: there was room, or `grow` has made it.
        unsafe {
            self.items.get_unchecked_mut(first..first + room)
        }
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
