//! How fresh each scheduler keeps its clients on the same byte budget. Nothing here is timed.
//!
//! `[WORLDCELL_TRACES=FOLDER] cargo bench --bench quality -- [WORLD...] [--quick]`

mod policies;
#[path = "../support/mod.rs"]
mod support;

use std::env;
use std::path::Path;

use rustc_hash::FxHashMap;
use worldcell_sim::{Frame, Quality, Scenario, Spawn, Trace, TraceOptions, View};

use policies::{Accumulator, RoundRobin};
use support::conventional::Conventional;
use support::engine::Engine;
use support::options::Options;
use support::outbox::{Kind, Sender};
use support::race::Contender;

const GENERATED: [&str; 2] = ["open-world", "tenth-moving"];
/// Witnesses do not affect one another, so a sample of them stands for all.
const WITNESSES_SAMPLED: u32 = 200;

struct Recording {
    name: &'static str,
    file: &'static str,
    columns: Option<&'static str>,
    radius: f32,
    /// Too little for a typical view, or every scheduler would send everything.
    budget: u32,
}

const RECORDINGS: [Recording; 3] = [
    Recording {
        name: "bottleneck",
        file: "juelich_bottleneck_ao300.txt",
        columns: None,
        radius: 3.0,
        budget: 480,
    },
    Recording {
        name: "campus",
        file: "ucy_students001.txt",
        columns: Some("1,2,3,4"),
        radius: 8.0,
        budget: 240,
    },
    Recording {
        name: "football",
        file: "football_real_barcelona.csv",
        columns: None,
        radius: 50.0,
        budget: 120,
    },
];

fn main() {
    let names = [&GENERATED[..], &RECORDINGS.map(|recording| recording.name)].concat();
    let options = Options::from_args(&[], &names);
    println!("Each cell is mean / p99, by distance. Staleness is in ticks, error in world units.");
    let chosen = options.among(&names);
    for name in GENERATED.iter().filter(|name| chosen.contains(name)) {
        let mut scenario = options.scenario(name);
        scenario.witnesses = WITNESSES_SAMPLED;
        compare(&scenario, scenario.warmup + scenario.ticks, || {
            let mut frames = scenario.frames().unwrap();
            move |frame| frames.fill(frame)
        });
    }
    let Some(folder) = env::var_os("WORLDCELL_TRACES") else {
        return println!("\nThe recordings were skipped: WORLDCELL_TRACES is not set.");
    };
    for recording in RECORDINGS.iter().filter(|recording| chosen.contains(&recording.name)) {
        replay(recording, Path::new(&folder));
    }
}

fn replay(recording: &Recording, folder: &Path) {
    let &Recording { name, file, columns, radius, budget } = recording;
    let mut options = TraceOptions::new();
    if let Some(columns) = columns {
        options = options.columns(columns.parse().unwrap());
    }
    let trace = Trace::open(folder.join(file), &options).unwrap_or_else(|e| panic!("{file}: {e}"));

    // The contenders take their settings from a scenario.
    let mut settings = Scenario::built_in("small-game").unwrap();
    (settings.name, settings.warmup) = (name.into(), 0);
    settings.interest.radius = radius.into();
    (settings.interest.hysteresis, settings.interest.budget) = (radius / 10.0, budget);
    let view = Some(View { radius, hysteresis: radius / 10.0, budget_bytes: budget });
    let everyone = Spawn { update_bytes: 24, enter_bytes: 64, view, ..Spawn::default() };
    compare(&settings, trace.ticks(), || {
        let mut frames = trace.frames(everyone, usize::MAX);
        move |frame| frames.fill(frame)
    });
}

fn compare<F: FnMut(&mut Frame)>(scenario: &Scenario, ticks: u64, frames: impl Fn() -> F) {
    let judge = Judge { scenario, ticks };
    let results = [
        ("worldcell", judge.run(Engine::new(scenario), frames())),
        ("round-robin", judge.run(Conventional::<RoundRobin>::new(scenario), frames())),
        (
            "accumulator, blind",
            judge.run(Conventional::<Accumulator<true>>::new(scenario), frames()),
        ),
        (
            "accumulator, aware",
            judge.run(Conventional::<Accumulator<false>>::new(scenario), frames()),
        ),
    ];

    let (radius, budget) = (scenario.largest_radius(), scenario.interest.budget);
    println!("\n{}: radius {radius}, budget {budget}", scenario.name);
    let edges = results[0].1.0.bands().map(|band| format!("{:>17}", format!("from {}", band.from)));
    println!("  {:<20}{}{:>17}{:>8}{:>8}", "staleness", edges.concat(), "all", "bytes", "held");
    let cell = |mean: f64, p99: f64, digits| {
        format!("{:>17}", format!("{mean:.digits$} / {p99:.digits$}"))
    };
    let with_overall = |quality: &Quality| quality.bands().into_iter().chain([quality.overall()]);
    for (name, (quality, traffic)) in &results {
        let cells =
            with_overall(quality).map(|b| cell(b.staleness_ticks.mean, b.staleness_ticks.p99, 2));
        let [bytes, held] = [traffic.bytes, quality.overall().samples]
            .map(|sum| sum as f64 / traffic.client_ticks as f64);
        println!("  {name:<20}{}{bytes:>8.0}{held:>8.1}", String::from_iter(cells));
    }
    println!("  position error");
    for (name, (quality, _)) in &results {
        let cells =
            with_overall(quality).map(|b| cell(b.position_error.mean, b.position_error.p99, 3));
        println!("  {name:<20}{}", String::from_iter(cells));
    }
}

struct Judge<'a> {
    scenario: &'a Scenario,
    ticks: u64,
}

#[derive(Default)]
struct Traffic {
    bytes: u64,
    client_ticks: u64,
}

impl Judge<'_> {
    /// Plays the frames through a scheduler to model clients, over links without loss or delay.
    fn run(
        &self,
        mut scheduler: impl Contender + Sender,
        mut fill: impl FnMut(&mut Frame),
    ) -> (Quality, Traffic) {
        let mut quality = Quality::new(self.scenario.largest_radius(), 1.0);
        let (mut frame, mut traffic) = (Frame::default(), Traffic::default());
        let (mut alive, mut clients) = (FxHashMap::<u64, Spawn>::default(), 0);
        for tick in 0..self.ticks {
            fill(&mut frame);
            for despawn in &frame.despawns {
                clients -= u64::from(alive.remove(&despawn.key).unwrap().view.is_some());
            }
            alive.extend(frame.spawns.iter().map(|spawn| (spawn.key, *spawn)));
            clients += frame.spawns.iter().filter(|spawn| spawn.view.is_some()).count() as u64;
            quality.advance(&frame);
            scheduler.apply(&frame);
            scheduler.tick();

            let mut bytes = 0;
            for packet in Vec::from_iter(scheduler.sent()).chunk_by(|a, b| a.witness == b.witness) {
                let sizes = packet.iter().map(|item| match item.kind {
                    Kind::Leave => self.scenario.interest.leave_bytes,
                    Kind::Enter => alive[&item.entity.into()].enter_bytes,
                    Kind::Update => alive[&item.entity.into()].update_bytes,
                });
                let size: u32 = sizes.sum();
                assert!(size <= self.scenario.interest.budget, "a packet of {size} bytes");
                bytes += u64::from(size);

                let [leaves, enters, updates] =
                    [Kind::Leave, Kind::Enter, Kind::Update].map(|kind| {
                        packet
                            .iter()
                            .filter(move |item| item.kind == kind)
                            .map(|item| item.entity.into())
                    });
                let written = quality.write(packet[0].witness.into(), leaves, enters, updates);
                quality.deliver(written.expect("every witness is followed"));
            }
            if tick >= self.scenario.warmup {
                quality.measure();
                traffic.bytes += bytes;
                traffic.client_ticks += clients;
            }
        }
        (quality, traffic)
    }
}
