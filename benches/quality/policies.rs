//! The usual ways to choose updates, to run inside the conventional design.

use crate::support::policy::Policy;

/// Changed entities take turns, whatever their distance. A pair's number is its last turn.
#[derive(Default)]
pub(crate) struct RoundRobin {
    turn: f32,
}

impl Policy for RoundRobin {
    fn entered(&mut self, _delta: impl Fn() -> f32) -> f32 {
        self.turn += 1.0;
        self.turn
    }

    fn rank(
        &self,
        last_turn: &mut f32,
        _delta: impl Fn() -> f32,
        changed: bool,
        _window: f32,
    ) -> Option<f32> {
        changed.then_some(*last_turn)
    }

    fn sent(&mut self, _rank: f32, delta: impl Fn() -> f32) -> f32 {
        self.entered(delta)
    }
}

/// Each pair gains 1 / delta a tick; the highest totals are sent, and start again from 0.
/// A `BLIND` one does not ask whether the entity has changed.
#[derive(Default)]
pub(crate) struct Accumulator<const BLIND: bool>;

impl<const BLIND: bool> Policy for Accumulator<BLIND> {
    fn entered(&mut self, _delta: impl Fn() -> f32) -> f32 {
        0.0
    }

    fn rank(
        &self,
        total: &mut f32,
        delta: impl Fn() -> f32,
        changed: bool,
        _window: f32,
    ) -> Option<f32> {
        (BLIND || changed).then(|| {
            *total += 1.0 / delta();
            1.0 / *total
        })
    }

    fn sent(&mut self, _rank: f32, _delta: impl Fn() -> f32) -> f32 {
        0.0
    }
}
