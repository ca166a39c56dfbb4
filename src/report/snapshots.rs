//! Packed snapshots, evenly spaced in time and within a size limit.

pub(super) struct Snapshots {
    kept: Vec<(u64, Vec<u8>)>,
    spacing: Spacing,
    limit_bytes: usize,
}

#[derive(Clone, Copy)]
struct Spacing {
    stride: u64,
    last_tick: u64,
}

impl Spacing {
    fn keeps(self, tick: u64) -> bool {
        tick.is_multiple_of(self.stride) || tick == self.last_tick
    }
}

impl Snapshots {
    pub(super) fn new(ticks: u64, count: u64, limit_bytes: usize) -> Self {
        let stride = ticks.div_ceil(count).max(1);
        let spacing = Spacing { stride, last_tick: ticks.saturating_sub(1) };
        Self { kept: Vec::new(), spacing, limit_bytes }
    }

    pub(super) fn wants(&self, tick: u64) -> bool {
        self.spacing.keeps(tick)
    }

    /// Drops every second snapshot while they are over the limit. The first and the last stay.
    pub(super) fn push(&mut self, tick: u64, packed: Vec<u8>) {
        self.kept.push((tick, packed));
        while self.kept.len() > 2 && self.bytes() > self.limit_bytes {
            self.spacing.stride *= 2;
            self.kept.retain(|&(tick, _)| self.spacing.keeps(tick));
        }
    }

    pub(super) fn ticks(&self) -> impl Iterator<Item = u64> {
        self.kept.iter().map(|&(tick, _)| tick)
    }

    pub(super) fn packed(&self) -> impl Iterator<Item = &[u8]> {
        self.kept.iter().map(|(_, packed)| &packed[..])
    }

    fn bytes(&self) -> usize {
        self.packed().map(<[u8]>::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(ticks: u64, count: u64, limit_bytes: usize) -> Vec<u64> {
        let mut snapshots = Snapshots::new(ticks, count, limit_bytes);
        for tick in 0..ticks {
            if snapshots.wants(tick) {
                snapshots.push(tick, vec![0; 10]);
            }
        }
        snapshots.ticks().collect()
    }

    #[test]
    fn snapshots_are_evenly_spaced_and_end_with_the_last_tick() {
        assert_eq!(kept(4, 4, 1_000), [0, 1, 2, 3]);
        assert_eq!(kept(11, 4, 1_000), [0, 3, 6, 9, 10]);
    }

    #[test]
    fn snapshots_that_outgrow_the_limit_are_thinned() {
        assert_eq!(kept(20, 20, 60), [0, 4, 8, 12, 16, 19]);
        assert_eq!(kept(20, 20, 0), [0, 19]);
    }
}
