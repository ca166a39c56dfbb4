//! Entities that are spread evenly over a square, and walk straight until they meet its edge.

use std::f32::consts::TAU;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

/// Units a tick, as in the built-in scenarios.
const STEP: f32 = 1.0;

pub(crate) struct Shape {
    pub(crate) name: &'static str,
    pub(crate) entities: usize,
    pub(crate) witnesses: usize,
    pub(crate) side: f32,
    /// The ticks that views take to fill.
    pub(crate) warmup: usize,
}

pub(crate) struct Herd {
    pub(crate) xs: Vec<f32>,
    pub(crate) ys: Vec<f32>,
    steps: Vec<(f32, f32)>,
    side: f32,
}

impl Herd {
    pub(crate) fn new(&Shape { entities, side, .. }: &Shape) -> Self {
        let mut rng = Pcg64::seed_from_u64(1);
        let mut column = |end| Vec::from_iter((0..entities).map(|_| rng.random_range(0.0..end)));
        let (xs, ys, headings) = (column(side), column(side), column(TAU));
        let steps = headings.iter().map(|angle| (STEP * angle.cos(), STEP * angle.sin())).collect();
        Self { xs, ys, steps, side }
    }

    pub(crate) fn walk(&mut self) {
        for ((x, y), (step_x, step_y)) in self.xs.iter_mut().zip(&mut self.ys).zip(&mut self.steps)
        {
            for (place, step) in [(x, step_x), (y, step_y)] {
                if !(0.0..=self.side).contains(&(*place + *step)) {
                    *step = -*step;
                }
                *place += *step;
            }
        }
    }
}
