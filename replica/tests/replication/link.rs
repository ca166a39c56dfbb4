//! A network that loses, repeats, delays and reorders.

use rand::Rng;
use rand_pcg::Pcg32;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Faults {
    pub(crate) loss: f64,
    pub(crate) repeats: f64,
    pub(crate) latency: u64,
    /// One in five is up to this many ticks later still.
    pub(crate) jitter: u64,
}

pub(crate) const BAD: Faults = Faults { loss: 0.3, repeats: 0.2, latency: 1, jitter: 6 };

pub(crate) struct Link<T>(pub(crate) Vec<(u64, T)>);

impl<T: Clone> Link<T> {
    pub(crate) fn send(&mut self, item: T, tick: u64, faults: Faults, dice: &mut Pcg32) {
        for _ in 0..=u8::from(dice.random_bool(faults.repeats)) {
            let jitter =
                if dice.random_bool(0.2) { dice.random_range(0..=faults.jitter) } else { 0 };
            if !dice.random_bool(faults.loss) {
                self.0.push((tick + faults.latency + jitter, item.clone()));
            }
        }
    }

    pub(crate) fn receive(&mut self, tick: u64) -> Vec<T> {
        self.0.extract_if(.., |(due, _)| *due <= tick).map(|(_, item)| item).collect()
    }
}
