//! Any calls on a world, against brute force and model clients behind faulty links.
#![no_main]

use worldcell::{Config, Simd};
use worldcell_fuzz::Input;
use worldcell_sim::model::{Checker, LinkFaults, Mismatch, Mix};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(&mut Input(bytes)).unwrap());

fn run(input: &mut Input) -> Result<(), Mismatch> {
    let config = Config::new().simd(if input.flag() { Simd::portable() } else { Simd::detect() });
    let faults = LinkFaults {
        loss: input.below(6) as f64 / 10.0,
        repeat: input.below(3) as f64 / 10.0,
        shortest_delay_ticks: [0, 0, 2, 14][input.below(4)],
        jitter_ticks: input.below(6) as u64,
    };
    let mix = Mix {
        entities: [4, 12, 30, 100][input.below(4)],
        witnesses: 1 + input.below(4) as u8,
        is_ample: input.flag(),
        is_lossy: input.flag(),
        topics: !input.u32(),
    };
    let mut checker = Checker::new(config, 1 + input.below(4), faults, input.byte().into())?;

    // The first entities come from a seed, so that the input is left for the calls.
    let mut state = u32::from(input.byte());
    let opening = mix.opening(&mut |end: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 16) as usize % end
    });
    opening.into_iter().try_for_each(|call| checker.apply(call))?;
    while !input.is_empty() {
        let is_tick = input.below(4) == 0;
        let dice = &mut |end: usize| input.below(end);
        checker.apply(if is_tick { mix.tick(dice) } else { mix.call(dice) })?;
    }
    checker.converge()
}
