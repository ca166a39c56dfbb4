//! A world's settings.

use worldcell_kernels::Simd;

use crate::base::executor::Executor;
use crate::base::ids::SpaceId;
use crate::interest::{Curve, PolicySettings};
use crate::partition::Controller;
use crate::streaming;

/// The settings of a [`World`](crate::World), which checks them when it is made.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) space: SpaceId,
    pub(crate) executor: Executor,
    pub(crate) simd: Simd,
    pub(crate) policy: PolicySettings,
    pub(crate) max_pairs: usize,
    pub(crate) inbox_commands: usize,
    pub(crate) reserved: Reserved,
    pub(crate) streaming: Option<streaming::Config>,
    pub(crate) partition: Option<Controller>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reserved {
    pub(crate) entities: usize,
    pub(crate) witnesses: usize,
    pub(crate) pairs: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            space: SpaceId::default(),
            executor: Executor::serial(),
            simd: Simd::detect(),
            policy: PolicySettings::default(),
            max_pairs: 100_000_000,
            inbox_commands: 16_384,
            reserved: Reserved::default(),
            streaming: None,
            partition: None,
        }
    }
}

impl Config {
    /// The defaults: one thread, the fastest instruction set, no streaming and one cell.
    pub fn new() -> Self {
        Self::default()
    }

    /// The space that this world is. Default 0.
    pub fn space(self, space: SpaceId) -> Self {
        Self { space, ..self }
    }

    /// The threads that a tick runs on. Default: the caller's alone.
    pub fn executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The kernels' instruction set. Default [`Simd::detect`].
    pub fn simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// The curve of entities that have no other. Default 1 to 5.
    pub fn default_curve(mut self, curve: Curve) -> Self {
        self.policy.default_curve = curve;
        self
    }

    /// How far a witness's clock may advance in a tick. With budget to spare, a changing entity
    /// is sent every `delta / window` ticks. Default 5.
    pub fn window(mut self, window: f32) -> Self {
        self.policy.window = window;
        self
    }

    /// With `false`, uses visibility alone: packets hold only leaves and enters, and no time goes
    /// on priorities. Enters still keep to the budget. Default `true`.
    pub fn updates(mut self, updates: bool) -> Self {
        self.policy.sends_updates = updates;
        self
    }

    /// The size of a leave. Default 4.
    pub fn leave_bytes(mut self, bytes: u32) -> Self {
        self.policy.leave_bytes = bytes;
        self
    }

    /// The size of an enter that shows a [retained](crate::Entity::retained) copy again. Default 4.
    pub fn return_bytes(mut self, bytes: u32) -> Self {
        self.policy.return_bytes = bytes;
        self
    }

    /// The share of the budget that enters get over time, while updates wait too. Default 0.5.
    pub fn enter_share(mut self, share: f32) -> Self {
        self.policy.enter_share = share;
        self
    }

    /// Up to three rising distances that part the detail levels; level 0 is the nearest. A pair
    /// gets finer at a threshold, and coarser beyond the threshold plus `hysteresis`.
    pub fn detail_levels(mut self, thresholds: &[f32], hysteresis: f32) -> Self {
        (self.policy.detail_edges, self.policy.detail_hysteresis) =
            (thresholds.to_vec(), hysteresis);
        self
    }

    /// Ticks after which an unanswered packet counts as lost. A later acknowledgement
    /// still counts, and raises the timeout of that link. Default 64.
    pub fn ack_timeout_ticks(mut self, ticks: u32) -> Self {
        self.policy.ack_timeout_ticks = ticks;
        self
    }

    /// The cap on visible pairs. Past it the largest views keep only their nearest entities, and
    /// [`TickStats::capped_witnesses`](crate::TickStats::capped_witnesses) says so.
    /// Default 100 million, which is about a gigabyte.
    pub fn max_pairs(self, max_pairs: usize) -> Self {
        Self { max_pairs, ..self }
    }

    /// How many commands the [`Inbox`](crate::Inbox) holds between ticks. Default 16,384.
    pub fn inbox_commands(self, inbox_commands: usize) -> Self {
        Self { inbox_commands, ..self }
    }

    /// Turns chunk streaming on.
    pub fn streaming(self, streaming: streaming::Config) -> Self {
        Self { streaming: Some(streaming), ..self }
    }

    /// Shares this one world's entities out among the controller's cells, and balances them in
    /// every tick. The host acts on [`TickOutput::offloads`](crate::TickOutput::offloads), say by
    /// moving an entity's simulation to another thread. It is not for a world inside a `Cell`.
    pub fn partition(self, controller: Controller) -> Self {
        Self { partition: Some(controller), ..self }
    }

    /// Takes memory for a world of this size at the start, so that filling it causes no slow tick.
    /// It is not a limit.
    pub fn reserve(self, entities: usize, witnesses: usize, pairs: usize) -> Self {
        Self { reserved: Reserved { entities, witnesses, pairs }, ..self }
    }
}
