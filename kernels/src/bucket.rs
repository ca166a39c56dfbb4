//! Which bucket of the wrapped grid each entity is in.

use bytemuck::cast;
use wide::{f32x8, i32x8};

use crate::lanes::LANES;

/// The bucket of a slot that holds no entity, which an `x` that is not finite marks.
pub const NO_BUCKET: i32 = i32::MAX;

/// A grid without bounds, wrapped onto a table: bucket = row × stride + column, modulo its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lattice {
    /// Columns in a unit of length. A coordinate times this must fit in 31 bits.
    pub columns_per_unit: f32,
    /// Rows in a unit of length, on the same terms.
    pub rows_per_unit: f32,
    /// Buckets from one row's start to the next.
    pub stride: i32,
    /// The table's size, a power of two, less one.
    pub mask: i32,
}

impl Lattice {
    /// The column or row of a scaled coordinate. It never falls as the coordinate rises.
    #[inline]
    pub fn line(scaled: f32) -> i32 {
        (scaled as i32).saturating_sub(i32::from(scaled < 0.0))
    }

    /// The bucket of a column and row.
    #[inline]
    pub fn wrap(&self, column: i32, row: i32) -> i32 {
        row.wrapping_mul(self.stride).wrapping_add(column) & self.mask
    }

    /// The bucket of a position.
    #[inline]
    pub fn bucket(&self, x: f32, y: f32) -> i32 {
        if !x.is_finite() {
            return NO_BUCKET;
        }
        self.wrap(Self::line(x * self.columns_per_unit), Self::line(y * self.rows_per_unit))
    }

    /// Writes the bucket of every position.
    pub fn buckets(&self, xs: &[f32], ys: &[f32], buckets: &mut [i32]) {
        let line =
            |scaled: f32x8| scaled.fast_trunc_int() + cast::<_, i32x8>(scaled.simd_lt(f32x8::ZERO));
        let ((xs, x_tail), (ys, y_tail)) = (xs.as_chunks::<LANES>(), ys.as_chunks::<LANES>());
        let (buckets, tail) = buckets.as_chunks_mut::<LANES>();
        for ((&x, &y), buckets) in xs.iter().zip(ys).zip(buckets) {
            let column = line(f32x8::from_array(x) * f32x8::splat(self.columns_per_unit));
            let row = line(f32x8::from_array(y) * f32x8::splat(self.rows_per_unit));
            let bucket = (row * i32x8::splat(self.stride) + column) & i32x8::splat(self.mask);
            let is_live: i32x8 = cast(f32x8::from_array(x).is_finite());
            *buckets = cast(is_live.select(bucket, i32x8::splat(NO_BUCKET)));
        }
        for ((&x, &y), bucket) in x_tail.iter().zip(y_tail).zip(tail) {
            *bucket = self.bucket(x, y);
        }
    }
}
