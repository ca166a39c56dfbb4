//! The streamer's settings.

use std::time::Duration;

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_CHUNK_RADIUS, MAX_CHUNKS, MAX_DISTANCE, MIN_CHUNK_SIZE};

/// Settings for a [`Streamer`](super::Streamer), which checks them. Radii are in chunks.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Config {
    pub(super) chunk_size: f32,
    pub(super) load_radius: u32,
    pub(super) unload_radius: u32,
    pub(super) prefetch_radius: u32,
    pub(super) prefetch_speed: f32,
    pub(super) loads_per_tick: u32,
    unloads_per_tick: Option<u32>,
    saves_per_tick: Option<u32>,
    pub(super) autosave: Option<Duration>,
    loads_in_flight: Option<u32>,
    pub(super) unload_delay: Duration,
    pub(super) timeout: Duration,
    pub(super) retry_delay: Duration,
    pub(super) max_chunks: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

impl Config {
    /// The default settings.
    pub const fn new() -> Self {
        Self {
            chunk_size: 512.0,
            load_radius: 2,
            unload_radius: 4,
            prefetch_radius: 1,
            prefetch_speed: 10.0,
            loads_per_tick: 2,
            unloads_per_tick: None,
            saves_per_tick: None,
            autosave: None,
            loads_in_flight: None,
            unload_delay: Duration::from_secs(3),
            timeout: Duration::from_secs(10),
            retry_delay: Duration::from_millis(250),
            max_chunks: 1 << 22,
        }
    }

    /// The side of a chunk, in world units. Default 512.
    pub const fn chunk_size(self, chunk_size: f32) -> Self {
        Self { chunk_size, ..self }
    }

    /// The radius of the square that an anchor of weight 1 wants loaded. Default 2.
    pub const fn load_radius(self, load_radius: u32) -> Self {
        Self { load_radius, ..self }
    }

    /// The radius of the square that an anchor keeps, at least the load radius. Default 4.
    pub const fn unload_radius(self, unload_radius: u32) -> Self {
        Self { unload_radius, ..self }
    }

    /// How far ahead a moving anchor loads; 0 turns prefetching off. Default 1.
    pub const fn prefetch_radius(self, prefetch_radius: u32) -> Self {
        Self { prefetch_radius, ..self }
    }

    /// The speed from which an anchor prefetches, in world units a second. Its heading is one of
    /// eight, from its positions on two successive ticks. Default 10.
    pub const fn prefetch_speed(self, prefetch_speed: f32) -> Self {
        Self { prefetch_speed, ..self }
    }

    /// The most loads that one tick starts, at least 1. Default 2.
    pub const fn loads_per_tick(self, loads_per_tick: u32) -> Self {
        Self { loads_per_tick, ..self }
    }

    /// The most unloads, and saves before an unload, that one tick starts; with 0, chunks stay for
    /// good. A rate that is too low shows in [`Stats::unload_backlog`](super::Stats).
    ///
    /// By default the rate follows the backlog, so that unloads keep up with loads: a tick starts
    /// as many as the last one left waiting, at least 1 and at most 4 times the loads a tick.
    pub const fn unloads_per_tick(self, unloads: u32) -> Self {
        Self { unloads_per_tick: Some(unloads), ..self }
    }

    /// Saves each chunk that has been dirty for this long, and leaves it loaded. By default a chunk
    /// is saved only before it unloads.
    pub const fn autosave(self, after: Duration) -> Self {
        Self { autosave: Some(after), ..self }
    }

    /// The most [autosaves](Self::autosave) that one tick starts, at least 1. By default the rate
    /// follows [`Stats::save_backlog`](super::Stats), as that of unloads follows theirs.
    pub const fn saves_per_tick(self, saves: u32) -> Self {
        Self { saves_per_tick: Some(saves), ..self }
    }

    /// The most loads that await an answer, at least 1. As many autosaves may await one too.
    /// Default 8 times the loads a tick.
    pub const fn loads_in_flight(self, loads: u32) -> Self {
        Self { loads_in_flight: Some(loads), ..self }
    }

    /// How long a chunk stays after the last anchor or region lets go of it. Default 3 s.
    pub const fn unload_delay(self, unload_delay: Duration) -> Self {
        Self { unload_delay, ..self }
    }

    /// How long a request may go unanswered, more than 0. Default 10 s.
    pub const fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The wait after a first failure. It doubles with each further one, up to 128 times this.
    /// Default 250 ms.
    ///
    /// While new chunks wait, retries take at most every other turn, and none from an
    /// [`Immediate`](super::Band::Immediate) one.
    pub const fn retry_delay(self, retry_delay: Duration) -> Self {
        Self { retry_delay, ..self }
    }

    /// The most chunks to track, which bounds the memory used. They are counted in whole pages of
    /// 8 × 8, so a lone anchor with the default radii counts as 256. Default 4,194,304.
    pub const fn max_chunks(self, max_chunks: usize) -> Self {
        Self { max_chunks, ..self }
    }

    pub(super) fn max_loads_in_flight(&self) -> usize {
        self.loads_in_flight.unwrap_or(self.loads_per_tick.saturating_mul(8)) as usize
    }

    pub(super) fn unload_rate(&self, backlog: usize) -> usize {
        self.unloads_per_tick.map_or(self.rate_for(backlog), |rate| rate as usize)
    }

    pub(super) fn save_rate(&self, backlog: usize) -> usize {
        self.saves_per_tick.map_or(self.rate_for(backlog), |rate| rate as usize)
    }

    /// The default rate. Each load can lead to a save and an unload, so twice the loads a tick
    /// would only keep level; twice that again works a backlog off.
    fn rate_for(&self, backlog: usize) -> usize {
        backlog.clamp(1, self.loads_per_tick.saturating_mul(4) as usize)
    }

    pub(super) fn checked(self) -> Result<Self> {
        let sizes = MIN_CHUNK_SIZE..=MAX_DISTANCE;
        check::within("the chunk size", self.chunk_size, sizes, "from 0.01 to 3e7")?;
        check::non_negative("the prefetch speed", self.prefetch_speed)?;
        check::count("tracked chunks", self.max_chunks, MAX_CHUNKS)?;
        for (what, radius) in [
            ("chunks of load radius", self.load_radius),
            ("chunks of unload radius", self.unload_radius),
            ("chunks of prefetch radius", self.prefetch_radius),
        ] {
            check::count(what, radius as usize, MAX_CHUNK_RADIUS as usize)?;
        }
        if self.unload_radius < self.load_radius {
            let radius = self.unload_radius.into();
            return Err(Error::invalid("the unload radius", radius, "at least the load radius"));
        }
        for (name, is_zero) in [
            ("the number of loads a tick", self.loads_per_tick == 0),
            ("the number of loads in flight", self.loads_in_flight == Some(0)),
            ("the number of saves a tick", self.saves_per_tick == Some(0)),
            ("the number of tracked chunks", self.max_chunks == 0),
            ("the request timeout", self.timeout.is_zero()),
        ] {
            if is_zero {
                return Err(Error::invalid(name, 0.0, "more than 0"));
            }
        }
        Ok(self)
    }

    /// The radius of the square that an anchor of this weight wants.
    pub(super) fn wanted_radius(&self, weight: f32) -> Result<i32> {
        let weight = check::non_negative("an anchor's weight", weight)?;
        // As an f32, 0.1 is a little over a tenth. That must not round 10 × 0.1 up to 2.
        let weight = f64::from(weight) * (1.0 - f64::from(f32::EPSILON));
        let radius = (f64::from(self.load_radius) * weight).ceil() as usize;
        let what = "chunks of load radius times weight";
        Ok(check::count(what, radius, MAX_CHUNK_RADIUS as usize)? as i32)
    }

    pub(super) fn kept_radius(&self, wanted_radius: i32) -> i32 {
        self.unload_radius as i32 + (wanted_radius - self.load_radius as i32).max(0)
    }
}
