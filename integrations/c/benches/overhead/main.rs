//! What the C ABI costs: the same ticks in a Rust host, and in a C program on the shared library.
//! Arguments are the command line of a program to time in its place, such as the one in C#.
//!
//! A tick moves every entity, runs the world on one thread, and adds up each packet's header and
//! keys. That is the least that a host can do with them, so nothing hides the ABI's copying.

mod herd;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use cpu_time::ThreadTime;
use herd::{Herd, Shape};
use worldcell::{Config, Entity, EntityId, Item, TickOutput, Witness, World};

const SHAPES: [Shape; 3] = [
    Shape { name: "open world", entities: 100_000, witnesses: 10_000, side: 2580.0, warmup: 80 },
    Shape { name: "crowd", entities: 2_000, witnesses: 2_000, side: 70.0, warmup: 240 },
    Shape { name: "small game", entities: 1_000, witnesses: 64, side: 400.0, warmup: 80 },
];
/// Each round has new worlds, since where its memory happens to lie moves a world's time by more
/// than the ABI does.
const ROUNDS: usize = 5;
const TIMED_TICKS: usize = 40;

/// A tick's CPU time, and the sum of what it sent.
type Timed = (Duration, u64);

struct RustHost {
    world: World,
    output: TickOutput,
    ids: Vec<EntityId>,
    now: Duration,
}

impl RustHost {
    fn new(shape: &Shape) -> Self {
        let mut world = World::new(Config::new()).unwrap();
        let spawn = |key| world.spawn(Entity::at(0.0, 0.0).key(key)).unwrap();
        let ids: Vec<_> = (0..shape.entities as u64).map(spawn).collect();
        for &entity in &ids[..shape.witnesses] {
            world.add_witness(Witness::on(entity)).unwrap();
        }
        Self { world, output: TickOutput::new(), ids, now: Duration::ZERO }
    }

    fn tick(&mut self, herd: &Herd) -> Timed {
        self.now += Duration::from_millis(50);
        let start = ThreadTime::now();
        self.world.set_positions(&self.ids, &herd.xs, &herd.ys).unwrap();
        self.world.tick(self.now, &mut self.output).unwrap();
        let sums = self.output.packets().map(|packet| {
            let items = packet.leaves().chain(packet.enters()).chain(packet.updates());
            let header = packet.witness_key() + packet.number() + u64::from(packet.bytes());
            header + items.map(Item::key).sum::<u64>()
        });
        let sum = sums.sum();
        (start.elapsed(), sum)
    }
}

struct CHost(Child);

impl CHost {
    fn new(program: &mut Command) -> Self {
        Self(program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    fn tick(&mut self, herd: &Herd) -> Timed {
        let Child { stdin: Some(input), stdout: Some(output), .. } = &mut self.0 else {
            unreachable!("both are piped");
        };
        for column in [&herd.xs, &herd.ys] {
            input.write_all(bytemuck::cast_slice(column)).unwrap();
        }
        let line = BufReader::new(output).lines().next().expect("an answer").unwrap();
        let (nanoseconds, sum) = line.split_once(' ').unwrap();
        (Duration::from_nanos(nanoseconds.parse().unwrap()), sum.parse().unwrap())
    }
}

/// The median Rust tick and C tick in milliseconds, and the median of their ratios.
fn round(shape: &Shape, program: &mut Command) -> [f64; 3] {
    let (mut herd, mut rust, mut c) = (Herd::new(shape), RustHost::new(shape), CHost::new(program));
    let mut samples = Vec::new();
    for tick in 0..shape.warmup + TIMED_TICKS {
        herd.walk();
        let ((in_rust, expected), (in_c, sum)) = (rust.tick(&herd), c.tick(&herd));
        assert_eq!(sum, expected, "the hosts sent different things in tick {tick}");
        let [in_rust, in_c] = [in_rust, in_c].map(|took| took.as_secs_f64() * 1e3);
        samples.push([in_rust, in_c, in_c / in_rust]);
    }
    assert!(c.0.wait().unwrap().success());
    medians(&samples[shape.warmup..])
}

fn medians(samples: &[[f64; 3]]) -> [f64; 3] {
    std::array::from_fn(|column| {
        let mut values: Vec<_> = samples.iter().map(|sample| sample[column]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

fn main() {
    // `cargo test --benches` does not pass `--bench`, and only wants to see that it runs.
    let shapes =
        if std::env::args().any(|flag| flag == "--bench") { &SHAPES[..] } else { &SHAPES[2..] };
    let other: Vec<_> = std::env::args().skip(1).filter(|flag| flag != "--bench").collect();
    println!(
        "{:<12}{:>10}{:>10}{:>10}  over {ROUNDS} rounds",
        "", "Rust, ms", "Other, ms", "Ratio"
    );
    for shape in shapes {
        let source = support::package_path("benches/overhead/timed_host.c");
        let mut program = match other.first() {
            Some(name) => Command::new(name),
            None => support::compile(&source, &["-O3"]),
        };
        program.args(other.iter().skip(1)).env("LD_LIBRARY_PATH", support::library_dir());
        program.args([shape.entities, shape.witnesses].map(|count| count.to_string()));
        let mut rounds = [(); ROUNDS].map(|()| round(shape, &mut program));
        rounds.sort_by(|a, b| a[2].total_cmp(&b[2]));
        let ([in_rust, in_c, ratio], least, most) =
            (medians(&rounds), rounds[0][2], rounds[ROUNDS - 1][2]);
        println!(
            "{:<12}{in_rust:>10.3}{in_c:>10.3}{ratio:>10.3}  {least:.3} to {most:.3}",
            shape.name
        );
    }
}
