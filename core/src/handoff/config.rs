//! The settings that a coordinator and its cells share.

use std::time::Duration;

use super::wire::{NEWEST_VERSION, SharedSettings};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_MESSAGE_BYTES, MAX_QUEUE_BYTES};
use crate::partition;

const MIN_MESSAGE_BYTES: usize = 256;
const LONGEST_PERIOD: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The settings of a space that runs on many cells. Give the same ones to the
/// [`Coordinator`](super::Coordinator) and to every [`Cell`](crate::Cell).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Config {
    pub(crate) partition: partition::Config,
    keep_margin: Option<f32>,
    pub(super) lease: Duration,
    pub(super) join_timeout: Duration,
    pub(super) resend_after: Duration,
    pub(super) checkpoint_every: Option<Duration>,
    pub(super) max_message_bytes: usize,
    pub(super) max_queue_bytes: usize,
    pub(crate) hold_chunks: bool,
    pub(super) max_handoffs_per_tick: u32,
    pub(super) protocol_version: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self::new(partition::Config::new())
    }
}

impl Config {
    /// The default settings. The ghost distance and the offload margin are those of `partition`.
    pub fn new(partition: partition::Config) -> Self {
        Self {
            partition,
            keep_margin: None,
            lease: Duration::from_secs(3),
            join_timeout: Duration::from_secs(30),
            resend_after: Duration::from_millis(200),
            checkpoint_every: Some(Duration::from_secs(2)),
            max_message_bytes: 64 << 10,
            max_queue_bytes: 16 << 20,
            hold_chunks: false,
            max_handoffs_per_tick: u32::MAX,
            protocol_version: NEWEST_VERSION,
        }
    }

    /// How far past the ghost distance a ghost is kept. The default is a tenth of that distance.
    pub fn keep_margin(self, distance: f32) -> Self {
        Self { keep_margin: Some(distance), ..self }
    }

    /// How long a cell may act after it last reached the coordinator. The default is 3 s. It must
    /// span several ticks, and at least four times [`resend_after`](Self::resend_after).
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// The [`lease`](Self::lease), from which a transport can derive its own timings.
    pub fn lease_time(&self) -> Duration {
        self.lease
    }

    /// How long a new space waits for a cell of its first map to turn up. The default is 30 s.
    pub fn join_timeout(self, join_timeout: Duration) -> Self {
        Self { join_timeout, ..self }
    }

    /// How long a message goes unacknowledged before it is sent again. The default is 200 ms.
    pub fn resend_after(self, resend_after: Duration) -> Self {
        Self { resend_after, ..self }
    }

    /// How often a cell asks its host for a checkpoint. The default is 2 s. With `None` it never
    /// does, and what a dead cell owned is gone.
    pub fn checkpoint_every(self, period: Option<Duration>) -> Self {
        Self { checkpoint_every: period, ..self }
    }

    /// The size of the largest message, 256 bytes or more. The default is 64 KiB.
    pub fn max_message_bytes(self, max_message_bytes: usize) -> Self {
        Self { max_message_bytes, ..self }
    }

    /// How much may wait for one neighbour before ghost updates and handoffs to it pause. The
    /// default is 16 MiB.
    pub fn max_queue_bytes(self, max_queue_bytes: usize) -> Self {
        Self { max_queue_bytes, ..self }
    }

    /// Whether each cell keeps its interest rectangle loaded in its world's streamer, so that
    /// splits obey the chunk limit. The default is `false`.
    pub fn hold_chunks(self, hold_chunks: bool) -> Self {
        Self { hold_chunks, ..self }
    }

    /// The most entities that a cell offers for handoff in one tick. The rest wait their turn, and
    /// stay with their owner meanwhile. An attached family counts as one. The default is no limit.
    pub fn max_handoffs_per_tick(self, max_handoffs_per_tick: u32) -> Self {
        Self { max_handoffs_per_tick, ..self }
    }

    /// The newest version of the protocol that this node offers. The default is the newest that
    /// there is, 2. Keep it at the old one during an upgrade that may have to be rolled back.
    pub fn protocol_version(self, protocol_version: u16) -> Self {
        Self { protocol_version, ..self }
    }

    /// Leaves the partition settings to the controller or scanner that is made from them.
    pub(crate) fn check(&self) -> Result<()> {
        check::distance("the keep margin", self.ghost_keep_margin())?;
        check_period("the lease, in seconds,", self.lease)?;
        check_period("the join timeout, in seconds,", self.join_timeout)?;
        check_period("the resend time, in seconds,", self.resend_after)?;
        if let Some(period) = self.checkpoint_every {
            check_period("the checkpoint period, in seconds,", period)?;
        }
        if self.lease < self.stall_time() {
            let (name, expected) = ("the lease, in seconds,", "at least 4 times the resend time");
            return Err(Error::invalid(name, self.lease.as_secs_f64(), expected));
        }
        if self.max_handoffs_per_tick == 0 {
            return Err(Error::invalid("max_handoffs_per_tick", 0.0, "at least 1"));
        }
        if !(1..=NEWEST_VERSION).contains(&self.protocol_version) {
            return Err(Error::invalid("protocol_version", self.protocol_version.into(), "1 or 2"));
        }
        check::count("bytes in a message", self.max_message_bytes, MAX_MESSAGE_BYTES)?;
        check::count("bytes in a queue", self.max_queue_bytes, MAX_QUEUE_BYTES)?;
        let sizes = [
            ("max_message_bytes", self.max_message_bytes),
            ("max_queue_bytes", self.max_queue_bytes),
        ];
        match sizes.into_iter().find(|&(_, bytes)| bytes < MIN_MESSAGE_BYTES) {
            Some((name, bytes)) => Err(Error::invalid(name, bytes as f64, "at least 256")),
            None => Ok(()),
        }
    }

    /// The largest radius plus hysteresis that ghosts cover, for a witness that stands as far
    /// outside its cell as the offload margin lets it. The factor absorbs the subtraction's rounding.
    pub(crate) fn sight(&self) -> f32 {
        self.partition.ghost_distance * (1.0 + 4.0 * f32::EPSILON) - self.partition.offload_margin
    }

    pub(super) fn ghost_keep_margin(&self) -> f32 {
        self.keep_margin.unwrap_or(self.partition.ghost_distance / 10.0)
    }

    pub(super) fn shared(&self) -> SharedSettings {
        SharedSettings {
            ghost_distance: self.partition.ghost_distance,
            offload_margin: self.partition.offload_margin,
            has_checkpoints: self.checkpoint_every.is_some(),
            holds_chunks: self.hold_chunks,
        }
    }

    /// The silence after which a lease has surely run out. The extra quarter covers clocks that
    /// run at different rates, and a tick that began just before the end.
    pub(super) fn death_time(&self) -> Duration {
        self.lease + self.lease / 4
    }

    /// The wait for an acknowledgement after which a link counts as down.
    pub(super) fn stall_time(&self) -> Duration {
        self.resend_after * 4
    }
}

fn check_period(name: &'static str, period: Duration) -> Result<()> {
    if period.is_zero() || period > LONGEST_PERIOD {
        return Err(Error::invalid(name, period.as_secs_f64(), "above 0 and at most a year"));
    }
    Ok(())
}
