//! Generational handles, and the table that hands them out.

use std::ops::Range;

use crate::base::check;
use crate::base::error::{Error, Result};

/// A slot's index, and the generation of its occupant.
pub(crate) trait Handle: Copy {
    /// What errors call it.
    const KIND: &'static str;

    fn from_parts(index: u32, generation: u32) -> Self;
    fn index(self) -> usize;
    fn generation(self) -> u32;

    #[cold]
    fn stale(self) -> Error {
        let bits = u64::from(self.generation()) << 32 | self.index() as u64;
        Error::StaleHandle { kind: Self::KIND, bits }
    }
}

/// The slots of these handles, if each has the slot after the one before.
#[inline]
pub(crate) fn run_of<H: Handle, const N: usize>(handles: &[H; N]) -> Option<Range<usize>> {
    let first = handles[0].index();
    let gap =
        |(at, handle): (usize, &H)| (handle.index() as u32).wrapping_sub(at as u32) ^ first as u32;
    (handles.iter().enumerate().map(gap).fold(0, |all, one| all | one) == 0)
        .then(|| first..first.saturating_add(N))
}

/// Declares a public handle type.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $kind:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(transparent)]
        pub struct $name(u64);

        impl $name {
            /// The handle as a number, which is never 0 for one that was handed out.
            #[inline]
            pub const fn to_bits(self) -> u64 {
                self.0
            }

            /// The inverse of `to_bits`. A made-up number gives a handle that is refused as stale.
            #[inline]
            pub const fn from_bits(bits: u64) -> Self {
                Self(bits)
            }

            /// A small number, unique among live handles, for indexing the host's own arrays.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as u32 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({}v{})", stringify!($name), self.index(), self.0 >> 32)
            }
        }

        impl $crate::base::handle::Handle for $name {
            const KIND: &'static str = $kind;

            #[inline]
            fn from_parts(index: u32, generation: u32) -> Self {
                Self(u64::from(generation) << 32 | u64::from(index))
            }

            #[inline]
            fn index(self) -> usize {
                Self::index(self)
            }

            #[inline]
            fn generation(self) -> u32 {
                (self.0 >> 32) as u32
            }
        }
    };
}
pub(crate) use handle;

/// Says which slots of a set of columns are in use. A slot's generation is odd while it is.
#[derive(Clone, Debug)]
pub(crate) struct Slots<H> {
    generations: Vec<u32>,
    free: Vec<u32>,
    live: usize,
    handle: std::marker::PhantomData<H>,
}

impl<H> Default for Slots<H> {
    fn default() -> Self {
        Self {
            generations: Vec::new(),
            free: Vec::new(),
            live: 0,
            handle: std::marker::PhantomData,
        }
    }
}

impl<H: Handle> Slots<H> {
    /// Takes a free slot, or else the one just past the end, for which the columns must grow.
    pub(crate) fn insert(&mut self, what: &'static str, limit: usize) -> Result<H> {
        let index = match self.free.pop() {
            Some(index) => index,
            None => {
                check::count(what, self.generations.len() + 1, limit)?;
                self.generations.push(0);
                self.generations.len() as u32 - 1
            }
        };
        let generation = &mut self.generations[index as usize];
        *generation += 1;
        self.live += 1;
        Ok(H::from_parts(index, *generation))
    }

    /// The slot of a live handle.
    #[inline]
    pub(crate) fn resolve(&self, handle: H) -> Result<usize> {
        if self.contains(handle) { Ok(handle.index()) } else { Err(handle.stale()) }
    }

    #[inline]
    pub(crate) fn contains(&self, handle: H) -> bool {
        let generation = handle.generation();
        generation % 2 == 1 && self.generations.get(handle.index()) == Some(&generation)
    }

    /// The slots of these handles, if all are live and each has the slot after the one before.
    #[inline]
    pub(crate) fn resolve_run<const N: usize>(&self, handles: &[H; N]) -> Option<Range<usize>> {
        let run = run_of(handles)?;
        let generations = self.generations.get(run.clone())?;
        let fault =
            |(handle, &generation): (&H, &u32)| handle.generation() ^ generation | !generation & 1;
        (handles.iter().zip(generations).map(fault).fold(0, |all, one| all | one) == 0)
            .then_some(run)
    }

    /// Makes the handle stale and frees its slot.
    pub(crate) fn remove(&mut self, handle: H) -> Result<usize> {
        let index = self.retire(handle)?;
        self.recycle(index);
        Ok(index)
    }

    /// Makes the handle stale, but keeps its slot out of use until `recycle`.
    pub(crate) fn retire(&mut self, handle: H) -> Result<usize> {
        let index = self.resolve(handle)?;
        self.generations[index] = self.generations[index].wrapping_add(1);
        self.live -= 1;
        Ok(index)
    }

    pub(crate) fn recycle(&mut self, index: usize) {
        // A slot whose generation has wrapped is never used again, so no old handle can revive.
        if self.generations[index] != 0 {
            self.free.push(index as u32);
        }
    }

    /// The handle of a slot's occupant, if it has one.
    #[inline]
    pub(crate) fn handle_at(&self, index: usize) -> Option<H> {
        let generation = *self.generations.get(index)?;
        (generation % 2 == 1).then(|| H::from_parts(index as u32, generation))
    }

    /// The live handles, in slot order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = H> + '_ {
        (0..self.generations.len()).filter_map(|index| self.handle_at(index))
    }

    pub(crate) fn len(&self) -> usize {
        self.live
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EntityId;

    #[test]
    fn a_reused_slot_refuses_its_old_handle() {
        let mut slots = Slots::<EntityId>::default();
        let old = slots.insert("entities", 1).unwrap();
        assert!(slots.insert("entities", 1).is_err());
        slots.remove(old).unwrap();
        let new = slots.insert("entities", 1).unwrap();
        assert_eq!(new.index(), old.index());
        assert_eq!(slots.resolve(old), Err(old.stale()));
        assert_eq!(slots.iter().collect::<Vec<_>>(), [new]);
    }

    #[test]
    fn a_slot_whose_generation_wraps_is_not_reused() {
        let mut slots = Slots::<EntityId>::default();
        let first = slots.insert("entities", 9).unwrap();
        slots.generations[0] = u32::MAX;
        slots.remove(EntityId::from_parts(0, u32::MAX)).unwrap();
        assert_eq!(slots.insert("entities", 9).unwrap().index(), 1);
        assert!(slots.resolve(first).is_err());
    }
}
