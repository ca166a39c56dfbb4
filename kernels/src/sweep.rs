//! The pass over a witness's own pairs: distances, the range mask and the changed test.

use crate::buffer::Buffer;
use crate::lanes::{LANES, prefetch, prefetch_line};
use crate::layout::{Disc, INDEX_BITS, PAGE_PAIRS, Page, Record, vectors_in_page};
use crate::marks::Marks;
use crate::simd::{Simd, dispatch};

/// What a sweep found. The first two lists have an item for every lane of every page.
#[derive(Clone, Debug, Default)]
pub struct Swept {
    /// Each pair's squared distance.
    pub distances_squared: Buffer<f32>,
    /// Each pair's [`Record::traits`].
    pub traits: Buffer<u32>,
    /// The pairs that are out of range or flagged [`Record::REVIEW`], in order.
    pub review: Buffer<u32>,
}

/// What a sweep reads.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    /// The range within which pairs stay.
    pub keep: Disc,
    /// Every entity by seat, then [`Record::VACANT`].
    pub records: &'a [Record],
    /// The number of pairs in the pages.
    pub len: usize,
    /// Whether to write the marks, which are emptied either way.
    pub is_marking: bool,
    /// The pages of the next sweep, which are prefetched along the way.
    pub upcoming: &'a [Box<Page>],
}

/// Measures every pair, advances its wait, and marks its entity's place with its index.
///
/// # Panics
/// If there is no record, or `marks` has not been fitted.
pub fn sweep(
    simd: Simd,
    input: Sweep,
    pages: &mut [Box<Page>],
    marks: &mut Marks,
    out: &mut Swept,
) {
    out.distances_squared.set_len(pages.len() * PAGE_PAIRS);
    out.traits.set_len(pages.len() * PAGE_PAIRS);
    out.review.clear();
    marks.begin(pages.len() * PAGE_PAIRS);
    dispatch!(simd, sweep(input, pages, marks, out));
    input.upcoming.iter().skip(pages.len()).take(8).for_each(|page| prefetch(&**page));
}

/// The part of a sweep's output that belongs to one page.
struct PageOutput<'a> {
    distances_squared: &'a mut [[f32; LANES]],
    traits: &'a mut [[u32; LANES]],
    upcoming: *const Page,
}

impl PageOutput<'_> {
    /// A line at a time: a burst of a whole page would fill the miss queue and stall the sweep.
    #[inline(always)]
    fn prefetch_beside(&self, vector: usize) {
        prefetch_line(self.upcoming, 2 + vector);
    }
}

/// Runs `measure` on each page. It returns one bit for each pair to review.
#[inline(always)]
fn for_each_page(
    input: Sweep,
    pages: &mut [Box<Page>],
    out: &mut Swept,
    mut measure: impl FnMut(usize, &mut Page, PageOutput) -> u64,
) {
    let distances = out.distances_squared.as_chunks_mut::<PAGE_PAIRS>().0;
    let traits = out.traits.as_chunks_mut::<PAGE_PAIRS>().0;
    for (number, ((page, distances), traits)) in
        pages.iter_mut().zip(distances).zip(traits).enumerate()
    {
        // Touching several pages at once overlaps their address translations.
        if number % 8 == 0 {
            input
                .upcoming
                .iter()
                .skip(number)
                .take(8)
                .for_each(|page| prefetch_line(&raw const **page, 0));
        }
        let upcoming = &raw const **input.upcoming.get(number).unwrap_or(page);
        prefetch_line(upcoming, 1);
        let vectors = vectors_in_page(number, input.len);
        (vectors..PAGE_PAIRS / LANES).for_each(|vector| prefetch_line(upcoming, 2 + vector));
        let output = PageOutput {
            distances_squared: &mut distances.as_chunks_mut().0[..vectors],
            traits: &mut traits.as_chunks_mut().0[..vectors],
            upcoming,
        };
        let review = measure(number * PAGE_PAIRS, page, output);
        out.review.push_set_bits((number * PAGE_PAIRS) as u32, review);
    }
}

mod portable {
    use bytemuck::cast;
    use wide::{f32x8, i16x8, i32x8};

    use super::*;
    use crate::lanes::{exceeds, transpose};

    pub(super) fn sweep(input: Sweep, pages: &mut [Box<Page>], marks: &mut Marks, out: &mut Swept) {
        let last_record = input.records.len().checked_sub(1).expect("a vacant record");
        let last_mark = marks.table.len().checked_sub(1).expect("fitted marks");
        let (records, table) = (&input.records[..=last_record], &mut marks.table[..=last_mark]);
        for_each_page(input, pages, out, |first, page, out| {
            let words = page.words.as_chunks::<LANES>().0;
            let waits = page.waits.as_chunks_mut::<LANES>().0;
            let mut review = 0;
            for vector in 0..out.traits.len() {
                out.prefetch_beside(vector);
                let rows: [Record; LANES] = std::array::from_fn(|lane| {
                    let seat = (words[vector][lane] & INDEX_BITS) as usize;
                    let record = &records[seat.min(last_record)];
                    if input.is_marking {
                        table[record.place().min(last_mark)] =
                            marks.base + (first + vector * LANES + lane) as i32;
                    }
                    *record
                });
                let [x, y, state, traits] = transpose(|lane| cast(rows[lane]));
                let state: i32x8 = cast(state);
                let distances = input.keep.distances_squared(x, y);
                out.distances_squared[vector] = cast(distances);
                out.traits[vector] = cast(traits);

                let wait = i16x8::from_array(waits[vector]);
                let changed = i16x8::from_i32x8_saturate(state).simd_lt(i16x8::ZERO);
                waits[vector] = cast(wait.saturating_sub(changed | wait.simd_gt(i16x8::ZERO)));

                let outside = exceeds(distances, f32x8::splat(input.keep.radius_squared));
                review |= u64::from((outside | state << 1_i32).to_bitmask()) << (vector * LANES);
            }
            review
        });
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;
    use crate::lanes::avx2::{distance_squared, sign_bits};

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn sweep(input: Sweep, pages: &mut [Box<Page>], marks: &mut Marks, out: &mut Swept) {
        let last_index = |len: usize| {
            let last = len.checked_sub(1).expect("a vacant record and fitted marks");
            _mm256_set1_epi32(last.min(INDEX_BITS as usize) as i32)
        };
        let (last_record, last_mark) =
            (last_index(input.records.len()), last_index(marks.table.len()));
        let (table, base) = (&mut marks.table[..], marks.base);
        let halves: &[[u32; 2]] = bytemuck::cast_slice(input.records);
        let index_bits = _mm256_set1_epi32(INDEX_BITS as i32);
        let keep = _mm256_set1_ps(input.keep.radius_squared);
        let mut offsets = [[0_u32; LANES]; PAGE_PAIRS / LANES];
        // Marks are written a page late, so that the integer units work beside the vector units.
        let (mut places, mut next_mark) = (offsets, base);
        let mut mark = |places: &[u32; LANES]| {
            for &place in places {
                // SAFETY: the place was clamped to the last mark, or is 0.
                unsafe { *table.get_unchecked_mut(place as usize) = next_mark };
                next_mark += 1;
            }
        };

        for_each_page(input, pages, out, |first, page, out| {
            // Indices are clamped a vector at a time and read back from memory, which costs less
            // than a bounds check or an extraction for each lane. They count half records because
            // an address can scale an index by 8, but not by 16.
            for (offsets, words) in offsets.iter_mut().zip(page.words.as_chunks::<LANES>().0) {
                let seats =
                    _mm256_min_epu32(_mm256_and_si256(cast(*words), index_bits), last_record);
                *offsets = cast(_mm256_add_epi32(seats, seats));
            }
            let waits = page.waits.as_chunks_mut::<LANES>().0;
            let mut review = 0;
            for vector in 0..out.traits.len() {
                out.prefetch_beside(vector);
                if input.is_marking && first > 0 {
                    mark(&places[vector]);
                }
                let [x, y, state, traits] = transpose(|lane| {
                    // SAFETY: the offset is twice a seat that was clamped to the last record.
                    unsafe {
                        _mm_loadu_ps(halves.as_ptr().add(offsets[vector][lane] as usize).cast())
                    }
                });
                let state = _mm256_castps_si256(state);
                let distances = distance_squared(x, y, input.keep);
                out.distances_squared[vector] = cast(distances);
                out.traits[vector] = cast(traits);
                places[vector] =
                    cast(_mm256_min_epu32(_mm256_and_si256(state, index_bits), last_mark));

                let (wait, zero) = (cast(waits[vector]), _mm_setzero_si128());
                let signs = _mm_packs_epi32(
                    _mm256_castsi256_si128(state),
                    _mm256_extracti128_si256::<1>(state),
                );
                let waiting =
                    _mm_or_si128(_mm_cmplt_epi16(signs, zero), _mm_cmpgt_epi16(wait, zero));
                waits[vector] = cast(_mm_subs_epi16(wait, waiting));

                let outside = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_GT_OQ>(distances, keep));
                let flagged = _mm256_or_si256(outside, _mm256_slli_epi32::<1>(state));
                review |= u64::from(sign_bits(flagged)) << (vector * LANES);
            }
            review
        });
        let vectors = input.len.min(pages.len() * PAGE_PAIRS).div_ceil(LANES);
        let unmarked = if input.is_marking { places.len() } else { 0 };
        for vector in vectors.saturating_sub(unmarked)..vectors {
            mark(&places[vector % places.len()]);
        }
    }

    /// Turns eight records into four columns. Eight plain loads beat a gather on most processors.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn transpose(row: impl Fn(usize) -> __m128) -> [__m256; 4] {
        let both = |lane: usize| _mm256_set_m128(row(lane + 4), row(lane));
        let (a, b, c, d) = (both(0), both(1), both(2), both(3));
        let (front_ab, front_cd) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
        let (back_ab, back_cd) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
        [
            _mm256_shuffle_ps::<0x44>(front_ab, front_cd),
            _mm256_shuffle_ps::<0xEE>(front_ab, front_cd),
            _mm256_shuffle_ps::<0x44>(back_ab, back_cd),
            _mm256_shuffle_ps::<0xEE>(back_ab, back_cd),
        ]
    }
}
