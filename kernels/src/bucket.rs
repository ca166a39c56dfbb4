//! Which bucket of the wrapped grid each entity is in.

use bytemuck::cast;
use wide::{f32x8, i32x8};

use crate::lanes::{LANES, transpose};
use crate::layout::Record;

/// The bucket of a seat that holds no entity, which an `x` that is not finite marks.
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

    /// For eight rows from `first_row` up, the first and last columns that a disc can touch.
    /// `slack` is how far rounding may have moved a row's edge.
    #[inline]
    pub fn chords(
        &self,
        (x, y): (f32, f32),
        reach: f32,
        slack: f32,
        first_row: i32,
    ) -> [[i32; LANES]; 2] {
        let (y, reach, height) =
            (f32x8::splat(y), f32x8::splat(reach), f32x8::splat(1.0 / self.rows_per_unit));
        let edge = |above: i32| {
            (i32x8::splat(first_row + above) + i32x8::from_array([0, 1, 2, 3, 4, 5, 6, 7]))
                .round_float()
                * height
        };
        let gap = (edge(0) - y).fast_max(y - edge(1)) - f32x8::splat(slack);
        let gap = gap.fast_max(f32x8::ZERO).fast_min(reach);
        let half_width = ((reach - gap) * (reach + gap)).sqrt();
        let column = |x: f32x8| lines(x * f32x8::splat(self.columns_per_unit)).to_array();
        [column(f32x8::splat(x) - half_width), column(f32x8::splat(x) + half_width)]
    }

    /// Writes the bucket of every record.
    pub fn buckets(&self, records: &[Record], buckets: &mut [i32]) {
        let (records, record_tail) = records.as_chunks::<LANES>();
        let (buckets, tail) = buckets.as_chunks_mut::<LANES>();
        for (records, buckets) in records.iter().zip(buckets) {
            let [x, y, ..] = transpose(|lane| cast(records[lane]));
            let column = lines(x * f32x8::splat(self.columns_per_unit));
            let row = lines(y * f32x8::splat(self.rows_per_unit));
            let bucket = (row * i32x8::splat(self.stride) + column) & i32x8::splat(self.mask);
            let is_live: i32x8 = cast(x.is_finite());
            *buckets = cast(is_live.select(bucket, i32x8::splat(NO_BUCKET)));
        }
        for (record, bucket) in record_tail.iter().zip(tail) {
            *bucket = self.bucket(record.x, record.y);
        }
    }
}

/// [`Lattice::line`] in every lane.
#[inline]
fn lines(scaled: f32x8) -> i32x8 {
    scaled.fast_trunc_int() + cast::<_, i32x8>(scaled.simd_lt(f32x8::ZERO))
}
