//! The order in which a conventional design updates one witness's pairs.

/// Each pair has one number for the policy's use. A delta costs a square root, so it is worked out
/// only if the policy asks.
pub trait Policy: Default {
    /// The number of a pair that has just entered.
    fn entered(&mut self, delta: impl Fn() -> f32) -> f32;
    /// The pair's rank in this tick, if it wants an update: not negative, and lowest first.
    fn rank(
        &self,
        number: &mut f32,
        delta: impl Fn() -> f32,
        changed: bool,
        window: f32,
    ) -> Option<f32>;
    /// The number of a pair that has just been sent at this rank.
    fn sent(&mut self, rank: f32, delta: impl Fn() -> f32) -> f32;
    /// Ends the tick, given the first rank that did not fit.
    fn finish(&mut self, _unsent: Option<f32>, _window: f32) {}
}

/// worldcell's policy: a pair is due one delta after it was last due, on a virtual clock.
///
/// With `FIXED`, the delta is the one at the time of sending. That is cheaper, but an entity that
/// rushes nearer keeps its far rate until its next update.
#[derive(Default)]
pub struct DueTimes<const FIXED: bool = false> {
    clock: f32,
}

impl<const FIXED: bool> Policy for DueTimes<FIXED> {
    fn entered(&mut self, delta: impl Fn() -> f32) -> f32 {
        self.sent(self.clock, delta)
    }

    fn rank(
        &self,
        number: &mut f32,
        delta: impl Fn() -> f32,
        changed: bool,
        window: f32,
    ) -> Option<f32> {
        let due = if FIXED { *number } else { *number + delta() }.max(self.clock);
        (changed && due <= self.clock + window).then_some(due)
    }

    fn sent(&mut self, due: f32, delta: impl Fn() -> f32) -> f32 {
        if FIXED { due + delta() } else { due }
    }

    fn finish(&mut self, unsent: Option<f32>, window: f32) {
        self.clock = unsent.unwrap_or(self.clock + window);
    }
}
