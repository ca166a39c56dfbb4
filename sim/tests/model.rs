//! Seeded runs of a world against brute force.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::{Config, Executor, PairVisibility, Simd};
use worldcell_sim::model::{Checker, LinkFaults, Op};

#[derive(Clone, Copy)]
struct Mix {
    entities: u16,
    witnesses: u16,
    /// Calls between ticks. With few, most witnesses sleep.
    calls: usize,
    ample: bool,
    rules: bool,
    faults: Option<LinkFaults>,
}

const PLAIN: Mix =
    Mix { entities: 150, witnesses: 8, calls: 12, ample: true, rules: false, faults: None };
const LOSSY: Option<LinkFaults> =
    Some(LinkFaults { loss: 0.3, repeat: 0.2, longest_delay_ticks: 4 });

impl Mix {
    fn coordinate(&self, rng: &mut Pcg64) -> f32 {
        let side = f32::from(self.entities).sqrt() * 6.0;
        match rng.random_range(0..100) {
            0 => [f32::NAN, f32::INFINITY, 1.1e7, -1e7, -0.0, 1e-40][rng.random_range(0..6)],
            1..40 => rng.random_range(-side..side).round(),
            _ => rng.random_range(-side..side),
        }
    }

    fn radius(&self, rng: &mut Pcg64) -> f32 {
        [0.0, 5.0, 25.0, 25.0, 40.0, 40.0, 90.0, 3e7, -1.0, f32::NAN][rng.random_range(0..10)]
    }

    fn budget(&self, rng: &mut Pcg64) -> u32 {
        if self.ample {
            1 << 30
        } else {
            [0, 3, 70, 150, 150, 400, 1200, 1 << 30][rng.random_range(0..8)]
        }
    }

    fn spawn(&self, rng: &mut Pcg64) -> Op {
        let mut size = |usual| if rng.random_bool(0.03) { 500 } else { rng.random_range(0..usual) };
        let (update_bytes, enter_bytes) = (size(40), size(80));
        let (x, y) = (self.coordinate(rng), self.coordinate(rng));
        Op::Spawn { key: rng.random_range(0..self.entities * 3), x, y, update_bytes, enter_bytes }
    }

    fn add_witness(&self, rng: &mut Pcg64) -> Op {
        Op::AddWitness {
            entity: rng.random_range(0..self.entities),
            radius: self.radius(rng),
            hysteresis: [0.0, 5.0][rng.random_range(0..2)],
            budget_bytes: self.budget(rng),
            acknowledged: self.faults.is_some(),
        }
    }

    fn op(&self, rng: &mut Pcg64) -> Op {
        let (entity, witness) = (rng.random_range(0..self.entities), rng.random());
        let (small, on) = (rng.random_range(0..4), rng.random_bool(0.6));
        match rng.random_range(0..if self.rules { 80 } else { 50 }) {
            0..8 => self.spawn(rng),
            8..14 => Op::Despawn { entity },
            14..26 => Op::Teleport { entity, x: self.coordinate(rng), y: self.coordinate(rng) },
            26..34 if self.calls > 3 => {
                Op::Drift { stride: small, dx: rng.random_range(-4.0..4.0), dy: small.into() }
            }
            26..40 => Op::MarkChanged { entity },
            40..42 => self.add_witness(rng),
            42 => Op::RemoveWitness { witness },
            43 => Op::ResetWitness { witness },
            44..46 => Op::SetRadius { witness, radius: self.radius(rng) },
            46..48 => Op::SetBudgetBytes { witness, budget_bytes: self.budget(rng) },
            48 => Op::SetLongestWait { witness, ticks: small * 3 },
            49 => Op::StrayAnswers { witness, number: rng.random_range(0..100) },
            50..52 => Op::SetCurve { entity, curve: small },
            52..54 => Op::SetLayers { entity, layers: small },
            54..56 => Op::SetAlwaysVisible { entity, always: on },
            56..58 => Op::SetAppealRadius { entity, radius: self.radius(rng) },
            58..61 => Op::SetVisibleToGroup { entity, group: small, visible: on },
            61..71 => Op::SetParent {
                entity: entity / 3,
                parent: (small > 0).then(|| rng.random_range(0..self.entities / 3)),
            },
            71 => Op::SetWitnessLayers { witness, layers: small },
            72..74 => Op::SetGroupMember { witness, group: small, member: on },
            74..76 => Op::SetPairPriority { witness, entity, curve: small, is_boosted: on },
            _ => {
                let choices =
                    [PairVisibility::Hidden, PairVisibility::Always, PairVisibility::Normal];
                Op::SetPairVisibility {
                    witness,
                    entity,
                    visibility: choices[usize::from(small % 3)],
                }
            }
        }
    }

    /// Returns every packet of the run, as text.
    fn run(&self, config: Config, ticks: usize, seed: u64) -> Vec<String> {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let config = if self.rules { config.detail_levels(&[10.0, 30.0], 3.0) } else { config };
        let mut checker = Checker::new(config, self.faults.unwrap_or_default(), seed).unwrap();
        let apply = |checker: &mut Checker, op| {
            checker.apply(op).unwrap_or_else(|error| panic!("seed {seed}: {error}"))
        };
        (0..self.entities).for_each(|_| apply(&mut checker, self.spawn(rng)));
        (0..self.witnesses).for_each(|_| apply(&mut checker, self.add_witness(rng)));
        let mut packets = Vec::new();
        for _ in 0..ticks {
            (0..rng.random_range(0..=self.calls)).for_each(|_| apply(&mut checker, self.op(rng)));
            let most_items = if !self.ample && rng.random_bool(0.2) {
                rng.random_range(0..6)
            } else {
                usize::MAX
            };
            apply(&mut checker, Op::Tick { most_items });
            packets.extend(checker.output().packets().map(|packet| format!("{packet:?}")));
        }
        checker.converge().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        packets
    }

    /// `WORLDCELL_SEEDS` asks for a longer search.
    fn check(&self) {
        let seeds = std::env::var("WORLDCELL_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
        let packets: usize = (0..seeds).map(|seed| self.run(Config::new(), 120, seed).len()).sum();
        assert!(packets as u64 > seeds * 10, "the runs sent next to nothing");
    }
}

#[test]
fn views_equal_brute_force_on_every_tick() {
    PLAIN.check();
}

#[test]
fn tight_and_changing_budgets_are_kept_and_clients_converge() {
    Mix { ample: false, ..PLAIN }.check();
}

#[test]
fn witnesses_of_a_quiet_world_miss_nothing_while_they_sleep() {
    Mix { entities: 500, calls: 3, ..PLAIN }.check();
    Mix { entities: 300, calls: 2, rules: true, ..PLAIN }.check();
}

#[test]
fn every_reason_to_see_equals_brute_force() {
    Mix { rules: true, ..PLAIN }.check();
    Mix { rules: true, ample: false, ..PLAIN }.check();
}

#[test]
fn clients_converge_through_loss_delay_repeats_and_reordering() {
    Mix { faults: LOSSY, ample: false, ..PLAIN }.check();
    Mix { faults: LOSSY, rules: true, ..PLAIN }.check();
    Mix { faults: LOSSY, rules: true, ample: false, ..PLAIN }.check();
}

#[test]
fn packets_are_the_same_on_any_threads_and_instruction_set() {
    let mix = Mix { witnesses: 250, faults: LOSSY, rules: true, ample: false, ..PLAIN };
    let expected = mix.run(Config::new(), 30, 1);
    for (threads, simd) in [(2, Simd::portable()), (5, Simd::detect())] {
        let config = Config::new().executor(Executor::with_threads(threads).unwrap()).simd(simd);
        assert!(mix.run(config, 30, 1) == expected, "{threads} threads, {}", simd.name());
    }
}
