//! The distributions of one distance band.

use crate::spread::{Recorder, Spread};

/// How far behind clients were on the entities at some distance from them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Band {
    /// The least distance.
    pub from: f32,
    /// The distance at which the next band starts, if there is one.
    pub to: Option<f32>,
    /// Measurements: one for each client, entity held and tick.
    pub samples: u64,
    /// Ticks for which the client has lacked a change: 0 if it is up to date, however old its
    /// news, and 1 if it lacks only this tick's change.
    pub staleness_ticks: Spread,
    /// The distance between the client's position and the true one, with no extrapolation.
    pub position_error: Spread,
}

#[derive(Clone, Debug)]
pub(super) struct BandRecorder {
    staleness: Recorder,
    error: Recorder,
    /// Errors are counted in millionths of the radius, so that any scale of world is resolved.
    error_unit: f64,
}

impl BandRecorder {
    pub(super) fn new(radius: f32) -> Self {
        let error_unit = f64::from(radius).clamp(1e-3, 1e3) * 1e-6;
        Self { staleness: Recorder::new(), error: Recorder::new(), error_unit }
    }

    pub(super) fn record(&mut self, staleness_ticks: u64, error: f32) {
        self.staleness.record(staleness_ticks);
        self.error.record((f64::from(error) / self.error_unit + 0.5) as u64);
    }

    pub(super) fn merged(mut self, other: &Self) -> Self {
        self.staleness.merge(&other.staleness);
        self.error.merge(&other.error);
        self
    }

    pub(super) fn band(&self, from: f32, to: Option<f32>) -> Band {
        Band {
            from,
            to,
            samples: self.staleness.count(),
            staleness_ticks: self.staleness.spread(1.0),
            position_error: self.error.spread(self.error_unit),
        }
    }
}
