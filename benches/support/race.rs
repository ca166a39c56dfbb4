//! Timing contenders against each other on the same frames.

use std::array;
use std::time::Instant;

use cpu_time::ThreadTime;
use worldcell_sim::{Frame, Frames, Scenario};

const ALTERNATIONS: usize = 5;

/// Anything that takes in a frame and then does a tick's work.
pub trait Contender {
    fn apply(&mut self, frame: &Frame);
    fn tick(&mut self);

    /// The host's work after a tick, which is not timed.
    fn deliver(&mut self) {}
}

/// A contender with its own run of a scenario. Generating the frames is not timed.
pub struct Runner<C> {
    pub contender: C,
    /// Time by the wall clock, as work on other threads needs.
    pub wall_clock: bool,
    frames: Frames,
    frame: Frame,
    ticks: u64,
}

impl<C: Contender> Runner<C> {
    pub fn new(scenario: &Scenario, contender: C) -> Self {
        let frames = scenario.frames().expect("a valid scenario");
        Self { contender, wall_clock: false, frames, frame: Frame::default(), ticks: 0 }
    }

    /// A runner that has been through the scenario's warm-up.
    pub fn warm(scenario: &Scenario, contender: C) -> Self {
        let mut runner = Self::new(scenario, contender);
        runner.run(scenario.warmup as usize);
        runner
    }

    /// Moves the entities on without ticking.
    pub fn skip(&mut self, ticks: u64) {
        for _ in 0..ticks {
            self.next_frame();
            self.contender.apply(&self.frame);
        }
    }

    /// The milliseconds to take in a frame, and to tick. CPU time ignores other processes.
    pub fn step(&mut self) -> [f64; 2] {
        self.next_frame();
        let (cpu, wall) = (ThreadTime::now(), Instant::now());
        let elapsed = || if self.wall_clock { wall.elapsed() } else { cpu.elapsed() };
        self.contender.apply(&self.frame);
        let applied = elapsed();
        self.contender.tick();
        let ticked = elapsed() - applied;
        self.contender.deliver();
        [applied, ticked].map(|took| took.as_secs_f64() * 1e3)
    }

    /// The number of frames so far.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    fn next_frame(&mut self) {
        self.frames.fill(&mut self.frame);
        self.ticks += 1;
    }
}

/// A runner, whatever it runs.
pub trait Timed {
    /// The milliseconds of each tick, taking in its frame included.
    fn run(&mut self, ticks: usize) -> Vec<f64>;
}

impl<C: Contender> Timed for Runner<C> {
    fn run(&mut self, ticks: usize) -> Vec<f64> {
        (0..ticks).map(|_| self.step().iter().sum()).collect()
    }
}

/// A runner's median tick in each of its turns, in milliseconds.
#[derive(Clone, Copy)]
pub struct Turns([f64; ALTERNATIONS]);

impl Turns {
    pub fn ms(self) -> f64 {
        median(self.0)
    }

    /// How many times as long these ticks took as the other's: the median over the alternations.
    pub fn over(self, other: Self) -> f64 {
        median(self.0.iter().zip(other.0).map(|(ours, theirs)| ours / theirs))
    }
}

/// The runners take turns, so that a slow spell of the machine falls on all of them.
pub fn alternate<const N: usize>(ticks: usize, mut runners: [&mut dyn Timed; N]) -> [Turns; N] {
    let rounds: [[f64; N]; ALTERNATIONS] =
        array::from_fn(|_| array::from_fn(|runner| median(runners[runner].run(ticks))));
    array::from_fn(|runner| Turns(rounds.map(|round| round[runner])))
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
