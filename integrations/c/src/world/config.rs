//! A world's settings, its threads and its curves.

use std::mem::offset_of;
use std::ptr::null;

use worldcell::{Config, Curve, CurveId, Executor, Simd, SpaceId, World};

use crate::abi::{
    Failure, Outcome, Record, Settings, create, free, init, open, read_optional, slice, wc_status,
};
use crate::{wc_bool, wc_controller, wc_executor, wc_streaming_config};

/// A curve's number. The default curve is 0, and the rest follow in the order they were added.
pub type wc_curve_id = u16;

/// In place of a curve, where there is none.
pub const WC_NO_CURVE: wc_curve_id = 0xFFFF;

pub(super) fn curve_id(curve: wc_curve_id) -> Option<CurveId> {
    (curve != WC_NO_CURVE).then_some(CurveId(curve))
}

/// A line from distance to delta. A pair with a smaller delta is sent more often.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_curve {
    /// The size of this struct, which `wc_curve_init` sets.
    pub size: u32,
    /// The delta at distance 0. Default 1. With both ends 0, a pair counts as coincident.
    pub min: f32,
    /// The delta at the witness's radius, or at `range`. Default 5.
    pub max: f32,
    /// Whether `range` is used. Default false.
    pub has_range: wc_bool,
    /// The distance at which the delta reaches `max`, whatever the witness's radius.
    pub range: f32,
    /// Whether `precision` is used. Default false: pairs are ranked by distance alone.
    pub has_precision: wc_bool,
    /// Ranks pairs by how wrong the client's picture of the entity is. An error within this is not
    /// sent until the entity stops changing.
    pub precision: f32,
    /// With a precision, for how many ticks clients follow the last velocity that they were sent.
    /// Default 0: they hold the position.
    pub extrapolation_ticks: u32,
}

impl Record for wc_curve {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, has_precision)];
}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_curve {}

impl Default for wc_curve {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            min: 1.0,
            max: 5.0,
            has_range: 0,
            range: 0.0,
            has_precision: 0,
            precision: 0.0,
            extrapolation_ticks: 0,
        }
    }
}

impl wc_curve {
    pub(super) fn build(self) -> worldcell::Result<Curve> {
        let curve = Curve::new(self.min, self.max)?;
        let curve = if self.has_range != 0 { curve.range(self.range)? } else { curve };
        if self.has_precision != 0 {
            curve.by_error(self.precision, self.extrapolation_ticks)
        } else {
            Ok(curve)
        }
    }
}

/// The instruction set that kernels run on. Every choice gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_simd {
    /// The fastest that this processor has.
    Detect = 0,
    /// SSE2 on x86-64, NEON on AArch64.
    Portable = 1,
}

/// A world's settings. The world copies what the pointers lead to, so that may be freed at once.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_config {
    /// The size of this struct, which `wc_config_init` sets.
    pub size: u32,
    /// The space that this world is. Default 0.
    pub space: u32,
    /// The threads that a tick runs on. Default null: the caller's alone.
    pub executor: *const wc_executor,
    /// The curve of entities that have no other. Default null: 1 to 5.
    pub default_curve: *const wc_curve,
    /// Turns chunk streaming on. Default null.
    pub streaming: *const wc_streaming_config,
    /// Shares the entities out among a copy of this controller's cells, and balances them in every
    /// tick. It is not for a `wc_cell`. Default null.
    pub partition: *const wc_controller,
    /// The cap on visible pairs, past which the largest views keep only their nearest entities.
    /// Default 100 million.
    pub max_pairs: usize,
    /// How many commands the inbox holds between ticks. Default 16,384.
    pub inbox_commands: usize,
    /// Entities to take memory for at the start. It is not a limit. Default 0.
    pub reserve_entities: usize,
    /// The same for witnesses.
    pub reserve_witnesses: usize,
    /// The same for visible pairs.
    pub reserve_pairs: usize,
    /// A `wc_simd`. Default `WC_SIMD_DETECT`.
    pub simd: u32,
    /// With budget to spare, a changing entity is sent every `delta / window` ticks. Default 5.
    pub window: f32,
    /// The size of a leave. Default 4.
    pub leave_bytes: u32,
    /// The share of the budget that enters get while updates wait too. Default 0.5.
    pub enter_share: f32,
    /// Ticks after which an unanswered packet counts as lost. Default 64.
    pub ack_timeout_ticks: u32,
    /// How far beyond a threshold a pair gets coarser. Default 0.
    pub detail_hysteresis: f32,
    /// Whether updates are scheduled. Without them packets hold only enters and leaves, for a host
    /// that wants visibility alone. Default true.
    pub updates: wc_bool,
    /// Leave it as it is.
    pub reserved: u32,
    /// Rising distances that part the detail levels. Default null.
    pub detail_thresholds: *const f32,
    /// How many there are, at most 3. Default 0.
    pub detail_threshold_count: usize,
    /// The size of an enter that shows a retained copy again. Default 4.
    pub return_bytes: u32,
    /// Leave it as it is.
    pub reserved_2: u32,
}

impl Record for wc_config {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, return_bytes)];
}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_config {}

impl Default for wc_config {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            space: 0,
            executor: null(),
            default_curve: null(),
            streaming: null(),
            partition: null(),
            max_pairs: 100_000_000,
            inbox_commands: 16_384,
            reserve_entities: 0,
            reserve_witnesses: 0,
            reserve_pairs: 0,
            simd: wc_simd::Detect as u32,
            window: 5.0,
            leave_bytes: 4,
            enter_share: 0.5,
            ack_timeout_ticks: 64,
            detail_hysteresis: 0.0,
            updates: 1,
            reserved: 0,
            detail_thresholds: null(),
            detail_threshold_count: 0,
            return_bytes: 4,
            reserved_2: 0,
        }
    }
}

impl wc_config {
    pub(crate) unsafe fn build(self) -> Outcome<World> {
        Ok(World::new(self.config()?)?)
    }

    unsafe fn config(self) -> Outcome<Config> {
        let simd = match self.simd {
            0 => Simd::detect(),
            1 => Simd::portable(),
            other => return Err(Failure::bad_enum("wc_simd", other)),
        };
        // One too many is enough for the world to refuse, and a wild count then reads nothing wild.
        let levels = self.detail_threshold_count.min(worldcell::limits::MAX_DETAIL_LEVELS);
        let thresholds = slice(self.detail_thresholds, levels, "detail_thresholds")?;
        let executor = self.executor.as_ref().map(|executor| open(Some(executor))).transpose()?;
        let mut config = Config::new()
            .space(SpaceId(self.space))
            .executor(executor.cloned().unwrap_or_default())
            .simd(simd)
            .default_curve(read_optional(self.default_curve)?.unwrap_or_default().build()?)
            .updates(self.updates != 0)
            .window(self.window)
            .leave_bytes(self.leave_bytes)
            .return_bytes(self.return_bytes)
            .enter_share(self.enter_share)
            .detail_levels(thresholds, self.detail_hysteresis)
            .ack_timeout_ticks(self.ack_timeout_ticks)
            .max_pairs(self.max_pairs)
            .inbox_commands(self.inbox_commands)
            .reserve(self.reserve_entities, self.reserve_witnesses, self.reserve_pairs);
        if let Some(streaming) = read_optional(self.streaming)? {
            config = config.streaming(streaming.into());
        }
        if let Some(controller) = self.partition.as_ref() {
            config = config.partition(open(Some(controller))?.clone());
        }
        Ok(config)
    }
}

/// Fills a `wc_config` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_config_init(config: *mut wc_config, size: usize) -> wc_status {
    init(config, size)
}

/// Fills a `wc_curve` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_curve_init(curve: *mut wc_curve, size: usize) -> wc_status {
    init(curve, size)
}

/// Starts a pool of this many threads, or none for 1. Any number of worlds can share it.
#[unsafe(no_mangle)]
pub extern "C" fn wc_executor_with_threads(
    threads: usize,
    executor: Option<&mut *mut wc_executor>,
) -> wc_status {
    create(executor, || Ok(Executor::with_threads(threads)?))
}

/// Frees an executor. Its threads stop once no world uses them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_executor_free(executor: Option<&mut wc_executor>) -> wc_status {
    free(executor)
}

#[cfg(test)]
#[test]
fn the_defaults_are_rusts() {
    // SAFETY: The default's pointers are null.
    let config = unsafe { wc_config::default().config() }.unwrap();
    assert_eq!(format!("{config:?}"), format!("{:?}", Config::new()));
}
