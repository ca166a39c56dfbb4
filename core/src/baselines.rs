//! On an acknowledged link, the tick of the state that the client holds of each pair.

use worldcell_kernels::prefetch_slice;

/// A baseline this old is not named in an update, so its exact age need not be kept.
pub(crate) const FORGOTTEN_AGE: u64 = i16::MAX as u64;

/// One tick a pair, in two bytes each, because a turn must fetch them all.
#[derive(Debug, Default)]
pub(crate) struct Baselines {
    origin: u64,
    since_origin: Vec<u16>,
}

impl Baselines {
    /// It may be later than was set, but then both are at least [`FORGOTTEN_AGE`] old.
    #[inline]
    pub(crate) fn get(&self, index: usize) -> u64 {
        self.origin + u64::from(self.since_origin[index])
    }

    #[inline]
    pub(crate) fn set(&mut self, index: usize, tick: u64) {
        self.since_origin[index] = self.encode(tick);
    }

    #[inline]
    pub(crate) fn push(&mut self, tick: u64) {
        let encoded = self.encode(tick);
        self.since_origin.push(encoded);
    }

    #[inline]
    fn encode(&mut self, tick: u64) -> u16 {
        u16::try_from(tick.saturating_sub(self.origin)).unwrap_or_else(|_| self.move_origin(tick))
    }

    #[cold]
    fn move_origin(&mut self, tick: u64) -> u16 {
        let step = u16::try_from(tick - FORGOTTEN_AGE - self.origin).unwrap_or(u16::MAX);
        self.since_origin.iter_mut().for_each(|since| *since = since.saturating_sub(step));
        self.origin = tick - FORGOTTEN_AGE;
        FORGOTTEN_AGE as u16
    }

    /// Does nothing on a reliable link, which keeps no baselines.
    #[inline]
    pub(crate) fn swap_remove(&mut self, index: usize) {
        if !self.since_origin.is_empty() {
            self.since_origin.swap_remove(index);
        }
    }

    pub(crate) fn clear(&mut self) {
        self.since_origin.clear();
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch_slice(&self.since_origin);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.since_origin.capacity() * size_of::<u16>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_is_exact_or_forgotten_however_long_the_world_runs() {
        let (mut baselines, mut twin, mut now) = (Baselines::default(), Vec::new(), 0);
        for step in [1, 30_000, 2, 32_766, 2_767, 1, 65_535, 9, 65_536, 1 << 40, 32_767].repeat(3) {
            now += step;
            baselines.push(now);
            twin.push(now);
            for (index, &tick) in twin.iter().enumerate() {
                let age = |tick: u64| (now - tick).min(FORGOTTEN_AGE);
                assert_eq!(age(baselines.get(index)), age(tick));
            }
        }
    }
}
