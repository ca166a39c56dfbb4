//! Seeded runs of a world against brute force. `WORLDCELL_SEEDS=FIRST..END` picks other seeds.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::{Config, Executor, Simd};
use worldcell_sim::model::{Checker, Dice, LinkFaults, Mix, Op};

const PLAIN: Mix = Mix { entities: 100, witnesses: 6, is_ample: true, is_lossy: false, topics: 1 };
const RULES: Mix = Mix { entities: 50, topics: u32::MAX, ..PLAIN };

/// One seed's settings and calls.
#[derive(Clone)]
struct Run {
    seed: u64,
    detail_levels: usize,
    faults: LinkFaults,
    calls: Vec<Op>,
}

impl Run {
    /// Most seeds leave some of the mix's topics out. With few `calls` a tick, witnesses sleep.
    fn new(mut mix: Mix, ticks: usize, calls: usize, seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let [a, b]: [u32; 2] = rng.random();
        let dice = &mut |end: usize| rng.random_range(0..end);
        mix.topics &= dice.pick(&[a, a, a | b, u32::MAX]);
        let faults = LinkFaults {
            loss: dice.pick(&[0.0, 0.1, 0.3]),
            repeat: 0.2,
            // The longest round trip is more than the timeout.
            shortest_delay_ticks: dice.pick(&[0, 0, 2, 14]),
            jitter_ticks: dice.pick(&[0, 4]),
        };
        let mut run =
            Self { seed, detail_levels: dice.pick(&[1, 3, 4]), faults, calls: mix.opening(dice) };
        for _ in 0..ticks {
            run.calls.extend((0..dice.below(calls + 1)).map(|_| mix.call(dice)));
            run.calls.push(mix.tick(dice));
        }
        run
    }

    /// Calls `observe` after every call.
    fn play(&self, config: Config, mut observe: impl FnMut(&Checker)) -> Result<(), String> {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut checker = Checker::new(config, self.detail_levels, self.faults, self.seed)?;
            for &call in &self.calls {
                checker.apply(call)?;
                observe(&checker);
            }
            checker.converge()
        }));
        outcome.map_err(|_| "a panic".to_owned())?.map_err(|mismatch| mismatch.to_string())
    }

    /// Leaves out as many calls as it can while the run still fails, and describes what is left.
    fn shrink(mut self, config: &Config, mut fault: String) -> String {
        let mut size = self.calls.len();
        while size > 0 {
            let (before, mut end) = (self.calls.len(), self.calls.len());
            while end > 0 {
                let (mut shorter, start) = (self.clone(), end.saturating_sub(size));
                shorter.calls.drain(start..end);
                if let Err(other) = shorter.play(config.clone(), |_| ()) {
                    (self, fault) = (shorter, other);
                }
                end = start;
            }
            size = if size == 1 && self.calls.len() < before { 1 } else { size / 2 };
        }
        let Self { seed, detail_levels, faults, calls } = self;
        let calls: String = calls.iter().map(|call| format!("{call:?}\n")).collect();
        format!("seed {seed}, {detail_levels} detail levels, {faults:?}\n{calls}{fault}")
    }
}

fn seeds(usual: u64) -> Range<u64> {
    let Ok(range) = std::env::var("WORLDCELL_SEEDS") else { return 0..usual };
    let (first, end) = range.split_once("..").expect("WORLDCELL_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn check(mix: Mix, ticks: usize, calls: usize, seeds: Range<u64>) {
    let (mut items, mut failures) = (0, 0);
    for seed in seeds {
        let run = Run::new(mix, ticks, calls, seed);
        let config =
            Config::new().simd(if seed % 2 == 1 { Simd::portable() } else { Simd::detect() });
        let count = |checker: &Checker| items += checker.output().stats().enters;
        if let Err(fault) = run.play(config.clone(), count) {
            failures += 1;
            // Shrinking takes hundreds of runs.
            println!(
                "{}",
                if failures <= 2 {
                    run.shrink(&config, fault)
                } else {
                    format!("seed {seed}: {fault}")
                }
            );
        }
    }
    assert_eq!(failures, 0, "{mix:?}");
    assert!(items > 0, "the runs sent nothing");
}

#[test]
fn views_equal_brute_force_on_every_tick() {
    check(PLAIN, 100, 12, seeds(10));
}

#[test]
fn every_reason_to_see_equals_brute_force() {
    check(RULES, 100, 20, seeds(40));
}

#[test]
fn tight_and_changing_budgets_are_kept_and_clients_converge() {
    check(Mix { is_ample: false, ..RULES }, 100, 20, seeds(40));
}

#[test]
fn witnesses_of_a_quiet_world_miss_nothing_while_they_sleep() {
    check(Mix { entities: 150, topics: !1, ..RULES }, 300, 2, seeds(10));
}

#[test]
fn clients_converge_through_loss_delay_repeats_and_reordering() {
    check(Mix { is_lossy: true, ..RULES }, 100, 20, seeds(40));
}

#[test]
fn clients_converge_through_loss_on_tight_budgets() {
    check(Mix { is_lossy: true, is_ample: false, ..RULES }, 100, 20, seeds(40));
}

#[test]
fn views_stay_right_while_crowds_reshape_the_spatial_index() {
    let Range { start, end } = seeds(40);
    check(Mix { entities: 1500, is_lossy: true, ..RULES }, 80, 60, start / 10..end.div_ceil(10));
}

#[test]
fn packets_are_the_same_on_any_threads_and_instruction_set() {
    let mix = Mix { entities: 300, witnesses: 250, is_lossy: true, is_ample: false, ..RULES };
    let run =
        (0..).map(|seed| Run::new(mix, 25, 100, seed)).find(|it| it.faults.loss > 0.0).unwrap();
    let packets = |config: Config| {
        let (mut packets, mut tick) = (Vec::new(), 0);
        let note = |checker: &Checker| {
            let output = checker.output();
            if std::mem::replace(&mut tick, output.tick_number()) < tick {
                packets.extend(output.packets().map(|packet| format!("{packet:?}")));
            }
        };
        run.play(config, note).unwrap();
        packets
    };
    let expected = packets(Config::new());
    assert!(expected.len() > 1000, "the run sent next to nothing");
    let config = Config::new().executor(Executor::with_threads(3).unwrap());
    assert!(packets(config.simd(Simd::portable())) == expected);
}
