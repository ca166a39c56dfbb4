//! Every kernel against its naive twin, on both instruction sets.
#![no_main]

#[path = "../../kernels/tests/interest/twins.rs"]
mod twins;

use worldcell_fuzz::Input;
use worldcell_kernels::*;

const MOST_ITEMS: usize = 600;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for simd in [Simd::portable(), Simd::detect()] {
        let input = &mut Input(bytes);
        let check = input.below(twins::CHECKS.len() + 2);
        let len = usize::from(u16::from_le_bytes(input.bytes())) % MOST_ITEMS;
        match check.checked_sub(twins::CHECKS.len()) {
            None => twins::CHECKS[check](simd, len, &mut twins::Dice(&mut || input.u32())),
            Some(0) => entity_limit(len, input),
            Some(_) => chunk_limit(len, input),
        }
    }
});

/// `len` items from a shorter pattern, so that a small input can fill many vectors.
fn column<T: Copy>(len: usize, input: &mut Input, item: impl Fn(&mut Input) -> T) -> Vec<T> {
    let pattern: Vec<_> = (0..=input.below(64)).map(|_| item(input)).collect();
    pattern.into_iter().cycle().take(len).collect()
}

/// The kernels get only numbers that the world has checked.
fn finite(value: f32, limit: f32) -> f32 {
    if value.abs() <= limit { value } else { limit }
}

fn coordinate(input: &mut Input) -> f32 {
    finite(input.coordinate(120.0), 1e7)
}

fn amount(input: &mut Input, usual: f32, limit: f32) -> f32 {
    finite(input.amount(usual), limit).abs()
}

/// A number of any magnitude that fits in `32 - spare_bits` bits.
fn integer(input: &mut Input, spare_bits: usize) -> i32 {
    input.u32() as i32 >> (spare_bits + input.below(32 - spare_bits))
}

fn entity_limit(len: usize, input: &mut Input) {
    const SIDE: usize = 8;
    let rect = |input: &mut Input| {
        let [a, b, c, d] = [(); 4].map(|()| coordinate(input));
        [a.min(c), b.min(d), a.max(c), b.max(d)]
    };
    let grids = [0, 1].map(|number| {
        let [columns, rows] = [(); 2].map(|()| 1 + input.below(SIDE) as u32);
        LoadGrid::new(rect(input), columns, rows, number * (SIDE * SIDE) as u32)
    });
    let [xs, ys] = [(); 2].map(|()| column(len, input, coordinate));
    let loads = column(len, input, |input| amount(input, 0.01, 1000.0));
    let places = column(len, input, |input| input.count(3));
    let columns = LoadColumns { xs: &xs, ys: &ys, loads: &loads, bounds: rect(input) };
    let [found, twin] = [bin_loads, bin_loads_naive].map(|kernel| {
        let (mut places, mut bins) = (places.clone(), [LoadBin::EMPTY; 2 * SIDE * SIDE]);
        kernel(columns, &grids, &mut places, &mut bins);
        (places, bins.map(|bin| (bin.rect().map(f32::to_bits), bin.units, bin.entities)))
    });
    assert_eq!(found, twin);
}

fn chunk_limit(len: usize, input: &mut Input) {
    let [core, limits] = [(); 2].map(|()| {
        let [min_x, min_y, max_x, max_y] = [(); 4].map(|()| integer(input, 0));
        ChunkBox { min_x, min_y, max_x, max_y }
    });
    let [xs, ys] = [(); 2].map(|()| column(len, input, |input| integer(input, 0)));
    assert_eq!(chunk_limits(&xs, &ys, core, limits), chunk_limits_naive(&xs, &ys, core, limits));
}
