//! Timing contenders against each other on the same frames.

use std::array;
use std::hint::black_box;
use std::time::Instant;

use cpu_time::ThreadTime;
use worldcell_sim::{Frame, Frames, Scenario};

use super::options::Options;

/// Anything that takes in a frame, does a tick's work and has keys to send.
pub trait Contender {
    fn apply(&mut self, frame: &Frame);
    fn tick(&mut self);
    /// Reads the key of every item that the tick chose, as a serializer would, and sums them.
    fn read(&self) -> u64;

    /// The simulated network's work after a tick, which is not timed.
    fn deliver(&mut self) {}
}

/// The milliseconds of one tick's parts.
#[derive(Clone, Copy)]
pub struct Took {
    pub apply: f64,
    pub tick: f64,
    pub read: f64,
}

impl Took {
    /// All that a host pays.
    pub fn total(self) -> f64 {
        self.apply + self.tick + self.read
    }
}

/// Changes a frame, given its number, before the contender gets it.
type Edit = Box<dyn FnMut(u64, &mut Frame) + Send>;

/// A contender with its own run of a scenario. Generating the frames is not timed.
pub struct Runner<C> {
    pub contender: C,
    /// Time by the wall clock, as work on other threads needs. CPU time ignores other processes.
    pub wall_clock: bool,
    edit: Option<Edit>,
    frames: Frames,
    frame: Frame,
    ticks: u64,
}

impl<C: Contender> Runner<C> {
    pub fn new(scenario: &Scenario, contender: C) -> Self {
        let frames = scenario.frames().expect("a valid scenario");
        Self { contender, wall_clock: false, edit: None, frames, frame: Frame::default(), ticks: 0 }
    }

    /// A runner that has been through the scenario's warm-up.
    pub fn warm(scenario: &Scenario, contender: C) -> Self {
        let mut runner = Self::new(scenario, contender);
        runner.run(scenario.warmup as u32);
        runner
    }

    /// From now on, every frame goes through `edit`.
    pub fn edit_frames(&mut self, edit: impl FnMut(u64, &mut Frame) + Send + 'static) {
        self.edit = Some(Box::new(edit));
    }

    /// Moves the entities on without ticking.
    pub fn skip(&mut self, ticks: u64) {
        for _ in 0..ticks {
            self.next_frame();
            self.contender.apply(&self.frame);
        }
    }

    pub fn step(&mut self) -> Took {
        self.next_frame();
        let (cpu, wall) = (ThreadTime::now(), Instant::now());
        let elapsed_ms =
            || if self.wall_clock { wall.elapsed() } else { cpu.elapsed() }.as_secs_f64() * 1e3;
        self.contender.apply(&self.frame);
        let applied = elapsed_ms();
        self.contender.tick();
        let ticked = elapsed_ms();
        black_box(self.contender.read());
        let read = elapsed_ms();
        self.contender.deliver();
        Took { apply: applied, tick: ticked - applied, read: read - ticked }
    }

    /// The number of frames so far.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    fn next_frame(&mut self) {
        self.frames.fill(&mut self.frame);
        if let Some(edit) = &mut self.edit {
            edit(self.ticks, &mut self.frame);
        }
        self.ticks += 1;
    }
}

/// A runner, whatever it runs.
pub trait Timed {
    /// Does one tick, and gives its milliseconds.
    fn time(&mut self) -> f64;

    fn run(&mut self, ticks: u32) -> Vec<f64> {
        (0..ticks).map(|_| self.time()).collect()
    }
}

impl<C: Contender> Timed for Runner<C> {
    fn time(&mut self) -> f64 {
        self.step().total()
    }
}

impl<F: FnMut() -> f64> Timed for F {
    fn time(&mut self) -> f64 {
        self()
    }
}

/// A runner's mean tick in each of its turns, in milliseconds.
pub struct Turns(Vec<f64>);

impl Turns {
    pub fn ms(&self) -> f64 {
        median(self.0.iter().copied())
    }

    /// How many times as long these ticks took as the other's: the median over the turns.
    pub fn over(&self, other: &Self) -> f64 {
        median(self.0.iter().zip(&other.0).map(|(ours, theirs)| ours / theirs))
    }
}

/// The runners take turns, so that a slow spell of the machine falls on all of them.
pub fn alternate<const N: usize>(
    options: &Options,
    mut runners: [&mut dyn Timed; N],
) -> [Turns; N] {
    let mut turns = array::from_fn(|_| Turns(Vec::new()));
    for _ in 0..options.turns {
        for (runner, turns) in runners.iter_mut().zip(&mut turns) {
            turns.0.push(mean(runner.run(options.ticks)));
        }
    }
    turns
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), ms| (sum + ms, n + 1.0));
    sum / count
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values, 0.5)
}

/// By nearest rank.
pub fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).max(1) - 1]
}
