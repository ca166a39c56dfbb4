//! The pass over the grid: which entities are in range and not yet in view.

use std::ops::Range;

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::layout::Disc;
use crate::marks::Marks;
use crate::simd::{Simd, dispatch};

/// Entities in grid order. Each column goes on for one vector beyond the last place.
#[derive(Clone, Copy, Debug)]
pub struct Places<'a> {
    /// Positions on x.
    pub xs: &'a [f32],
    /// Positions on y.
    pub ys: &'a [f32],
    /// Seats.
    pub seats: &'a [u32],
}

/// Entities that could enter a view.
#[derive(Clone, Debug, Default)]
pub struct Candidates {
    /// Their seats.
    pub seats: Buffer<u32>,
    /// The bits of their squared distances, which sort as the distances do.
    pub keys: Buffer<i32>,
}

impl Candidates {
    /// Adds one at the end.
    #[inline]
    pub fn push(&mut self, seat: u32, distance_squared: f32) {
        self.seats.push(seat);
        self.keys.push(distance_squared.to_bits() as i32);
    }

    /// Keeps the first `len`.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.seats.set_len(len);
        self.keys.set_len(len);
    }
}

/// Adds the unmarked entities within `disc` to `out`, span by span.
///
/// # Panics
/// If a column, or `marks`, ends less than a vector after a span.
pub fn scan(
    simd: Simd,
    disc: Disc,
    places: Places,
    spans: &[Range<u32>],
    marks: &Marks,
    out: &mut Candidates,
) {
    dispatch!(simd, scan(disc, places, spans, marks, out));
}

/// The number of entities within `disc`, on the same terms as [`scan`].
pub fn count_within(disc: Disc, places: Places, spans: &[Range<u32>]) -> usize {
    let radius_squared = wide::f32x8::splat(disc.radius_squared);
    let mut count = wide::i32x8::ZERO;
    for span in spans {
        let (xs, ys) = (vectors(places.xs, span), vectors(places.ys, span));
        for (number, (&x, &y)) in xs.iter().zip(ys).enumerate() {
            let inside = disc.distances_squared(x.into(), y.into()).simd_le(radius_squared);
            let left = wide::i32x8::splat((span.len() - number * LANES) as i32);
            let in_span = left.simd_gt(wide::i32x8::from_array([0, 1, 2, 3, 4, 5, 6, 7]));
            count -= bytemuck::cast::<_, wide::i32x8>(inside) & in_span;
        }
    }
    count.reduce_add() as usize
}

/// A span of a column as whole vectors, the last of which may reach beyond it.
#[inline]
fn vectors<'a, T>(column: &'a [T], span: &Range<u32>) -> &'a [[T; LANES]] {
    column[span.start as usize..][..span.len().next_multiple_of(LANES)].as_chunks().0
}

/// The lanes of a span's vector that lie inside the span.
#[inline]
fn lanes_in_span(span: &Range<u32>, vector: usize) -> u32 {
    (1 << (span.len() - vector * LANES).min(LANES)) - 1
}

mod portable {
    use bytemuck::cast;
    use wide::{f32x8, i32x8};

    use super::*;
    use crate::lanes::{set_lanes, vector};

    pub(super) fn scan(
        disc: Disc,
        places: Places,
        spans: &[Range<u32>],
        marks: &Marks,
        out: &mut Candidates,
    ) {
        let (radius_squared, base) = (f32x8::splat(disc.radius_squared), i32x8::splat(marks.base));
        for span in spans {
            let positions = vectors(places.xs, span).iter().zip(vectors(places.ys, span));
            for (number, ((&x, &y), &mark)) in
                positions.zip(vectors(&marks.table, span)).enumerate()
            {
                let distances = disc.distances_squared(x.into(), y.into());
                let inside: i32x8 = cast(distances.simd_le(radius_squared));
                let found = (inside & base.simd_gt(i32x8::from_array(mark))).to_bitmask();
                if found != 0 {
                    let seats = vector(places.seats, span.start as usize + number * LANES);
                    for lane in set_lanes(found & lanes_in_span(span, number)) {
                        out.push(seats[lane], distances.as_array()[lane]);
                    }
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;
    use crate::lanes::avx2::{distance_squared, packed_lanes, sign_bits};

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn scan(
        disc: Disc,
        places: Places,
        spans: &[Range<u32>],
        marks: &Marks,
        out: &mut Candidates,
    ) {
        let radius_squared = _mm256_set1_ps(disc.radius_squared);
        let base = _mm256_set1_epi32(marks.base);
        let (before, most) = (out.seats.len(), spans.iter().map(Range::len).sum());
        let (found, mut count) = (out.seats.spare(most), 0);
        // Only places are listed here, so that a find waits on no further memory.
        for span in spans {
            let positions = vectors(places.xs, span).iter().zip(vectors(places.ys, span));
            let (mut first, mut mask) = (_mm256_set1_epi32(span.start as i32), 0);
            for ((&x, &y), &mark) in positions.zip(vectors(&marks.table, span)) {
                let distances = distance_squared(cast(x), cast(y), disc);
                let inside =
                    _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LE_OQ>(distances, radius_squared));
                mask = sign_bits(_mm256_and_si256(inside, _mm256_cmpgt_epi32(base, cast(mark))));
                if mask != 0 {
                    let packed: [u32; LANES] = cast(_mm256_add_epi32(first, packed_lanes(mask)));
                    found[count..count + LANES].copy_from_slice(&packed);
                    count += mask.count_ones() as usize;
                }
                first = _mm256_add_epi32(first, _mm256_set1_epi32(LANES as i32));
            }
            let in_last_vector = span.len().wrapping_sub(1) % LANES + 1;
            count -= (mask >> in_last_vector).count_ones() as usize;
        }
        out.truncate(before + count);
        for (seat, key) in out.seats[before..].iter_mut().zip(&mut out.keys[before..]) {
            let place = *seat as usize;
            *key = disc.distance_squared(places.xs[place], places.ys[place]).to_bits() as i32;
            *seat = places.seats[place];
        }
    }
}
