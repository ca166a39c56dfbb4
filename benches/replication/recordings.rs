//! The recordings, and the judging of a contender's clients against them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use worldcell_sim::{Frame, Link, Spawn, Trace, TraceOptions};

/// Name, file, columns, radius, and one in how many has a client.
const RECORDINGS: [(&str, &str, Option<&str>, f32, u64); 3] = [
    ("bottleneck", "juelich_bottleneck_ao300.txt", None, 3.0, 8),
    ("campus", "ucy_students001.txt", Some("1,2,3,4"), 8.0, 4),
    ("football", "football_real_barcelona.csv", None, 50.0, 1),
];

/// Where everyone is in one tick, by key.
pub(crate) type Positions = BTreeMap<u64, [f32; 2]>;

pub(crate) struct Recording {
    pub(crate) name: &'static str,
    pub(crate) radius: f32,
    pub(crate) ticks: Vec<Positions>,
    /// Those whose key is a multiple of this have a client.
    pub(crate) one_client_in: u64,
}

/// A server, its network and its clients.
pub(crate) trait Contender {
    /// Runs a tick, the first of which is 1. Gives the bytes sent to clients, and the server's time.
    fn tick(&mut self, tick: u64, positions: &Positions) -> (usize, Duration);

    /// Calls `each` with every entity that any client holds, and where that client shows it.
    fn beliefs(&mut self, tick: u64, each: &mut dyn FnMut(u64, [f32; 2]));
}

/// Bytes, entities held and time are means for a client and a tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Score {
    pub(crate) bytes: f64,
    pub(crate) held: f64,
    pub(crate) microseconds: f64,
    pub(crate) mean_error: f64,
    pub(crate) p99_error: f64,
}

impl Score {
    pub(crate) const HEADINGS: &str = "   bytes    held    mean     p99      µs";

    pub(crate) fn matches(&self, reference: &Self) -> bool {
        self.mean_error <= reference.mean_error
            && self.p99_error <= reference.p99_error
            && self.held >= 0.97 * reference.held
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { bytes, held, microseconds, mean_error, p99_error } = self;
        write!(f, "{bytes:8.1}{held:8.1}{mean_error:8.3}{p99_error:8.3}{microseconds:8.2}")
    }
}

impl Recording {
    /// All of them, or none unless `WORLDCELL_TRACES` names their folder.
    pub(crate) fn all() -> Vec<Self> {
        let Some(folder) = std::env::var_os("WORLDCELL_TRACES") else {
            println!("The recordings were skipped: WORLDCELL_TRACES is not set.");
            return Vec::new();
        };
        let open = |(name, file, columns, radius, one_client_in): (_, &str, Option<&str>, _, _)| {
            let options = TraceOptions::new();
            let options = columns
                .map_or(options.clone(), |columns| options.columns(columns.parse().unwrap()));
            let trace = Trace::open(Path::new(&folder).join(file), &options)
                .unwrap_or_else(|error| panic!("{file}: {error}"));
            let (mut frames, mut frame) = (trace.frames(Spawn::default(), 0), Frame::default());
            let (mut keys, mut positions) = (BTreeMap::new(), Positions::new());
            let ticks = (0..trace.ticks()).map(|_| {
                frames.fill(&mut frame);
                frame.despawns.iter().for_each(|despawn| _ = positions.remove(&despawn.key));
                keys.extend(frame.spawns.iter().map(|spawn| (spawn.index, spawn.key)));
                let spawns = frame.spawns.iter().map(|spawn| (spawn.index, spawn.x, spawn.y));
                let teleports = frame.teleports.iter().map(|jump| (jump.index, jump.x, jump.y));
                positions.extend(
                    spawns
                        .chain(teleports)
                        .chain(frame.moves.iter())
                        .map(|(index, x, y)| (keys[&index], [x, y])),
                );
                positions.clone()
            });
            Self { name, radius, ticks: ticks.collect(), one_client_in }
        };
        RECORDINGS.map(open).into()
    }

    pub(crate) fn precision(&self) -> f32 {
        self.radius / 600.0
    }

    pub(crate) fn hysteresis(&self) -> f32 {
        self.radius / 10.0
    }

    pub(crate) fn has_client(&self, key: u64) -> bool {
        key.is_multiple_of(self.one_client_in)
    }

    pub(crate) fn judge(&self, mut contender: impl Contender) -> Score {
        let (mut errors, mut bytes, mut time, mut turns) = (Vec::new(), 0, Duration::ZERO, 0.0);
        for (positions, tick) in self.ticks.iter().zip(1..) {
            let cost = contender.tick(tick, positions);
            (bytes, time) = (bytes + cost.0, time + cost.1);
            turns += positions.keys().filter(|&&key| self.has_client(key)).count() as f64;
            contender.beliefs(tick, &mut |key, [x, y]| {
                errors.extend(
                    positions.get(&key).map(|truth| f64::from((truth[0] - x).hypot(truth[1] - y))),
                );
            });
        }
        let count = errors.len();
        Score {
            bytes: bytes as f64 / turns,
            held: count as f64 / turns,
            microseconds: time.as_secs_f64() * 1e6 / turns,
            mean_error: errors.iter().sum::<f64>() / count as f64,
            p99_error: *errors.select_nth_unstable_by(count * 99 / 100, f64::total_cmp).1,
        }
    }
}

pub(crate) const PERFECT: Link = Link { loss: 0.0, latency_ticks: 0, seed: 0 };
