//! The counting sort that fills the grid, on one thread or many. It is stable, so both agree.

use std::ops::Range;

use arrayvec::ArrayVec;
use worldcell_kernels::{Buffer, INDEX_BITS, Record, Simd, find_between};

use super::Grid;
use crate::base::executor::Executor;
use crate::seating::SEATS_PER_JOB;

pub(super) const MAX_BANDS: usize = 64;

/// A range of buckets that one thread sorts.
#[derive(Debug, Default)]
pub(super) struct Band {
    pub(super) buckets: Range<i32>,
    /// The seats in those buckets, ascending, and the place of each.
    seats: Vec<u32>,
    places: Vec<u32>,
    found: Buffer<u32>,
}

/// A band's share of the grid's columns.
struct Share<'a> {
    band: &'a mut Band,
    first_place: u32,
    starts: &'a mut [u32],
    xs: &'a mut [f32],
    ys: &'a mut [f32],
    seats: &'a mut [u32],
}

impl Grid {
    /// Sorts the seats whose `x` is finite, after [`Grid::lay_out`], and gives each record its place.
    pub(in crate::visibility) fn sort(
        &mut self,
        executor: &Executor,
        simd: Simd,
        records: &mut [Record],
    ) {
        let lattice = self.lattice;
        executor.for_each_chunk(&mut self.buckets, SEATS_PER_JOB, |first, buckets| {
            lattice.buckets(&records[first..][..buckets.len()], buckets);
        });
        match self.bands.len() {
            1 => self.sort_whole(records),
            _ => self.sort_in_bands(executor, simd, records),
        }
    }

    /// Half the work of one band, since it needs no list of seats and can write to the records.
    fn sort_whole(&mut self, records: &mut [Record]) {
        let (starts, len) = (&mut self.starts[..], self.seats.len());
        let (xs, ys, seats) = (&mut self.xs[..len], &mut self.ys[..len], &mut self.seats[..]);
        let ranks = &mut self.bands[0].places;
        ranks.resize(records.len(), 0);
        starts.fill(0);
        for (&bucket, rank) in self.buckets.iter().zip(&mut *ranks) {
            starts.get_mut(bucket as usize).into_iter().for_each(|count| *rank = tally(count));
        }
        counts_to_starts(starts, 0);
        for (seat, (record, (&bucket, rank))) in
            records.iter_mut().zip(self.buckets.iter().zip(&*ranks)).enumerate()
        {
            let Some(start) = starts.get(bucket as usize) else { continue };
            let place = (start + rank) as usize;
            (xs[place], ys[place], seats[place]) = (record.x, record.y, seat as u32);
            set_place(record, place as u32);
        }
    }

    fn sort_in_bands(&mut self, executor: &Executor, simd: Simd, records: &mut [Record]) {
        let buckets = &self.buckets[..];
        executor.for_each(&mut self.bands, |band| band.collect(simd, buckets));

        let (mut starts, mut seats) = (&mut self.starts[..], &mut self.seats[..]);
        let (mut sorted_xs, mut sorted_ys) = (&mut self.xs[..], &mut self.ys[..]);
        let (mut shares, mut first_place) = (ArrayVec::<Share, MAX_BANDS>::new(), 0);
        for band in &mut self.bands {
            let len = band.seats.len();
            shares.push(Share {
                first_place,
                starts: take_front(&mut starts, band.buckets.len()),
                xs: take_front(&mut sorted_xs, len),
                ys: take_front(&mut sorted_ys, len),
                seats: take_front(&mut seats, len),
                band,
            });
            first_place += len as u32;
        }
        starts[0] = first_place;
        executor.for_each(&mut shares, |share| share.sort(buckets, records));
        drop(shares);

        executor.for_each_chunk(records, SEATS_PER_JOB, |first, records| {
            for band in &self.bands {
                let find =
                    |seat: usize| band.seats.partition_point(|&other| (other as usize) < seat);
                let range = find(first)..find(first + records.len());
                for (&seat, &place) in band.seats[range.clone()].iter().zip(&band.places[range]) {
                    set_place(&mut records[seat as usize - first], place);
                }
            }
        });
    }
}

impl Band {
    fn collect(&mut self, simd: Simd, buckets: &[i32]) {
        self.seats.clear();
        for (first, block) in (0..).step_by(1024).zip(buckets.chunks(1024)) {
            find_between(simd, block, self.buckets.start, self.buckets.end, &mut self.found);
            self.seats.extend(self.found.iter().map(|offset| first + offset));
        }
        self.places.resize(self.seats.capacity(), 0);
    }
}

impl Share<'_> {
    fn sort(&mut self, buckets: &[i32], records: &[Record]) {
        let Band { buckets: range, seats, places, .. } = &mut *self.band;
        let first_bucket = range.start;
        let bucket = |seat: u32| (buckets[seat as usize] - first_bucket) as usize;
        self.starts.fill(0);
        for (&seat, rank) in seats.iter().zip(&mut *places) {
            *rank = tally(&mut self.starts[bucket(seat)]);
        }
        counts_to_starts(self.starts, self.first_place);
        let len = self.seats.len();
        let (starts, xs, ys, sorted) =
            (&*self.starts, &mut self.xs[..len], &mut self.ys[..len], &mut *self.seats);
        for (&seat, place) in seats.iter().zip(places) {
            *place += starts[bucket(seat)];
            let at = (*place - self.first_place) as usize;
            let Record { x, y, .. } = records[seat as usize];
            (xs[at], ys[at], sorted[at]) = (x, y, seat);
        }
    }
}

fn take_front<'a, T>(column: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    column.split_off_mut(..len).expect("the bands partition the column")
}

/// Counts one more in a bucket, and returns its rank there. Keeping ranks spares a second count.
#[inline]
fn tally(count: &mut u32) -> u32 {
    std::mem::replace(count, *count + 1)
}

fn counts_to_starts(counts: &mut [u32], mut place: u32) {
    for count in counts {
        place += std::mem::replace(count, place);
    }
}

#[inline]
fn set_place(record: &mut Record, place: u32) {
    record.state = record.state & !INDEX_BITS | place;
}
