//! Any calls on a world, against brute force and model clients behind faulty links.
#![no_main]

use worldcell::{Config, PairVisibility, Simd};
use worldcell_fuzz::Input;
use worldcell_sim::model::{Checker, LinkFaults, Mismatch, Op};

const REACH: f32 = 60.0;
const MOST_SPAWNS: usize = 160;
const MOST_WITNESSES: usize = 6;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(&mut Input(bytes)).unwrap());

fn run(input: &mut Input) -> Result<(), Mismatch> {
    let config = Config::new()
        .simd(if input.flag() { Simd::portable() } else { Simd::detect() })
        .detail_levels(&[10.0, 30.0, 31.0][..input.below(4)], 3.0)
        .inbox_commands(1);
    let faults = LinkFaults {
        loss: input.below(6) as f64 / 10.0,
        repeat: input.below(3) as f64 / 10.0,
        longest_delay_ticks: input.below(6) as u64,
    };
    let mut checker = Checker::new(config, faults, input.byte().into())?;
    let (mut spawns, mut witnesses) = (0, 0);
    while !input.is_empty() {
        match op(input) {
            // A row of entities at a time, so that views span several vectors and pages.
            Op::Spawn { key, x, y, update_bytes, enter_bytes } => {
                let count = input.below(256).saturating_sub(180).max(1).min(MOST_SPAWNS - spawns);
                spawns += count;
                for step in 0..count as u16 {
                    let (key, x) = (key + step, x + f32::from(step));
                    checker.apply(Op::Spawn { key, x, y, update_bytes, enter_bytes })?;
                }
            }
            Op::AddWitness { .. } if witnesses == MOST_WITNESSES => {}
            op => {
                witnesses += usize::from(matches!(op, Op::AddWitness { .. }));
                checker.apply(op)?;
            }
        }
    }
    checker.converge()
}

fn op(input: &mut Input) -> Op {
    let (call, entity, witness) = (input.below(36), input.byte().into(), input.byte());
    let (small, on) = (witness / 8 % 4, witness >= 128);
    let radius = |input: &mut Input| input.amount(2.0 * REACH);
    let budget = |input: &mut Input| input.count(254).saturating_mul(if on { 16 } else { 1 });
    match call {
        0..=3 => {
            let (x, y) = input.point(REACH);
            let [update_bytes, enter_bytes] = [(); 2].map(|()| input.count(200) as u16);
            Op::Spawn { key: entity * 4, x, y, update_bytes, enter_bytes }
        }
        4 => Op::Despawn { entity },
        5 | 6 => Op::Teleport { entity, x: input.coordinate(REACH), y: input.coordinate(REACH) },
        7 | 8 => {
            Op::Drift { stride: small, dx: input.coordinate(12.0), dy: input.coordinate(12.0) }
        }
        9 => Op::MarkChanged { entity },
        10 => Op::SetCurve { entity, curve: small },
        11 => Op::SetLayers { entity, layers: small },
        12 => Op::SetAlwaysVisible { entity, always: on },
        13 => Op::SetAppealRadius { entity, radius: radius(input) },
        14 => Op::SetVisibleToGroup { entity, group: small, visible: on },
        15 | 16 => Op::SetParent { entity, parent: (witness < 224).then_some(witness.into()) },
        17 | 18 => Op::AddWitness {
            entity,
            radius: radius(input),
            hysteresis: input.amount(12.0),
            budget_bytes: budget(input),
            acknowledged: input.flag(),
        },
        19 => Op::RemoveWitness { witness },
        20 => Op::ResetWitness { witness },
        21 => Op::SetRadius { witness, radius: radius(input) },
        22 => Op::SetBudgetBytes { witness, budget_bytes: budget(input) },
        23 => Op::SetLongestWait { witness, ticks: small },
        24 => Op::SetWitnessLayers { witness, layers: small },
        25 => Op::SetGroupMember { witness, group: small, member: on },
        26 => {
            let choices = [PairVisibility::Hidden, PairVisibility::Always, PairVisibility::Normal];
            Op::SetPairVisibility { witness, entity, visibility: choices[usize::from(small % 3)] }
        }
        27 => Op::SetPairPriority { witness, entity, curve: small, is_boosted: on },
        28 => Op::StrayAnswers { witness, number: entity.into() },
        29 => Op::Tick { most_items: entity.into() },
        _ => Op::Tick { most_items: usize::MAX },
    }
}
