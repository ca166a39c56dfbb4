//! The data that the interest kernels run over.

use bytemuck::{Pod, Zeroable};
use wide::f32x8;

/// The bits of a pair's word that hold its entity's seat, and of a record's that hold its place.
pub const INDEX_BITS: u32 = (1 << 24) - 1;

/// Pairs in a page.
pub const PAGE_PAIRS: usize = 64;

/// A run of one witness's pairs, in columns. Pages let views of any size share one pool of memory.
#[derive(Clone, Debug, PartialEq)]
#[repr(C, align(64))]
pub struct Page {
    /// The entity's seat in [`INDEX_BITS`], under the flags of [`crate::pair`].
    pub words: [u32; PAGE_PAIRS],
    /// The time on the witness's clock that the pair's next delta is added to.
    pub anchors: [i32; PAGE_PAIRS],
    /// Ticks for which a change has been waiting to be sent, this one included; 0 if none is.
    pub waits: [i16; PAGE_PAIRS],
}

impl Page {
    /// A page without pairs. A vacant lane names the last record, which should be
    /// [`Record::VACANT`], so kernels run whole vectors and need no tail.
    pub const VACANT: Self =
        Self { words: [INDEX_BITS; PAGE_PAIRS], anchors: [0; PAGE_PAIRS], waits: [0; PAGE_PAIRS] };
}

/// The flags in a pair's word.
pub mod pair {
    /// Where the two bits of the pair's detail level start.
    pub const DETAIL_SHIFT: u32 = 24;
    /// Where the two bits of the detail level that the client holds start.
    pub const HELD_DETAIL_SHIFT: u32 = 26;
    /// The client holds the entity, but in no state that an update can name.
    pub const NO_BASELINE: u32 = 1 << 29;
    /// The enter was lost, and must be sent again.
    pub const ENTER_LOST: u32 = 1 << 30;
    /// The enter is not acknowledged yet, so updates wait. It is the sign bit.
    pub const UNCONFIRMED: u32 = 1 << 31;
}

/// All that a pair needs of its entity, in one 16-byte load.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Record {
    /// The position on x.
    pub x: f32,
    /// The position on y.
    pub y: f32,
    /// The entity's place in the grid in [`INDEX_BITS`], under `CHANGED` and `REVIEW`.
    pub state: u32,
    /// The entity's curve in the low 16 bits, and the size of its update in the high 16.
    pub traits: u32,
}

impl Record {
    /// The entity changed in this tick. It is the sign bit.
    pub const CHANGED: u32 = 1 << 31;
    /// Distance alone does not settle whether the entity stays in view.
    pub const REVIEW: u32 = 1 << 30;
    /// What vacant lanes read: never out of range, never changed, and in no place.
    pub const VACANT: Self = Self { x: f32::NAN, y: f32::NAN, state: INDEX_BITS, traits: 0 };

    /// The entity's place in the grid.
    #[inline]
    pub const fn place(&self) -> usize {
        (self.state & INDEX_BITS) as usize
    }
}

/// A range around a point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disc {
    /// The centre on x.
    pub x: f32,
    /// The centre on y.
    pub y: f32,
    /// The square of the radius.
    pub radius_squared: f32,
}

impl Disc {
    /// The squared distance from the centre, rounded exactly as every kernel rounds it.
    #[inline]
    pub fn distance_squared(self, x: f32, y: f32) -> f32 {
        let (dx, dy) = (x - self.x, y - self.y);
        dx * dx + dy * dy
    }

    #[inline]
    pub(crate) fn distances_squared(self, x: f32x8, y: f32x8) -> f32x8 {
        let (dx, dy) = (x - f32x8::splat(self.x), y - f32x8::splat(self.y));
        dx * dx + dy * dy
    }
}

/// The vectors that hold pairs in page number `page`, of a view of `len` pairs.
#[inline]
pub(crate) fn vectors_in_page(page: usize, len: usize) -> usize {
    len.saturating_sub(page * PAGE_PAIRS).min(PAGE_PAIRS).div_ceil(crate::LANES)
}
