//! A node's own clock, and what may stop it.

use std::time::Duration;

use rand::Rng;
use rand_pcg::Pcg64;

use super::setup::TICK;

#[derive(Debug)]
pub(super) struct Machine {
    offset: Duration,
    pub(super) tick_length: Duration,
    pub(super) paused_until: u32,
    /// Counts protocol steps.
    pub(super) steps_until_crash: Option<u32>,
}

impl Machine {
    pub(super) fn new(rng: &mut Pcg64) -> Self {
        Self {
            offset: Duration::from_secs(rng.random_range(0..1_000_000)),
            tick_length: TICK * rng.random_range(95..=105) / 100,
            paused_until: 0,
            steps_until_crash: None,
        }
    }

    pub(super) fn now(&self, tick: u32) -> Duration {
        self.offset + self.tick_length * tick
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.steps_until_crash == Some(0)
    }

    pub(super) fn is_running(&self, tick: u32) -> bool {
        !self.has_crashed() && self.paused_until <= tick
    }

    /// Says whether it lives to take one more step.
    pub(super) fn step(&mut self) -> bool {
        self.steps_until_crash = self.steps_until_crash.map(|steps| steps.saturating_sub(1));
        !self.has_crashed()
    }
}
