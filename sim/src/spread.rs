//! Percentiles of any number of measurements, in bounded memory.

use hdrhistogram::Histogram;

/// A distribution in brief. Percentiles are within 0.1 %; all is 0 if nothing was measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The largest.
    pub max: f64,
}

/// Gathers whole numbers into a [`Spread`].
#[derive(Clone, Debug)]
pub struct Recorder {
    histogram: Histogram<u64>,
    sum: u128,
    max: u64,
}

const GROWS: &str = "the histogram grows to hold any value";

impl Recorder {
    /// A recorder that holds nothing.
    pub fn new() -> Self {
        let histogram = Histogram::new(3).expect("three significant figures are supported");
        Self { histogram, sum: 0, max: 0 }
    }

    /// Adds a measurement.
    #[inline]
    pub fn record(&mut self, value: u64) {
        self.histogram.record(value.min(u64::MAX / 4)).expect(GROWS);
        self.sum += u128::from(value);
        self.max = self.max.max(value);
    }

    /// The number of measurements.
    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    /// The distribution, with every value multiplied by `unit`.
    pub fn spread(&self, unit: f64) -> Spread {
        let at = |quantile| self.histogram.value_at_quantile(quantile).min(self.max) as f64 * unit;
        Spread {
            mean: self.sum as f64 / self.count().max(1) as f64 * unit,
            p50: at(0.5),
            p99: at(0.99),
            max: self.max as f64 * unit,
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.histogram.add(&other.histogram).expect(GROWS);
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }
}

impl Default for Recorder {
    fn default() -> Self {
        Self::new()
    }
}
