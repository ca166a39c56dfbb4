//! The settings that a coordinator and its cells share.

use std::mem::offset_of;
use std::time::Duration;

use worldcell::handoff::Config;

use crate::abi::{Outcome, Record, Settings, init, read_optional, wc_status};
use crate::{wc_bool, wc_partition_config};

/// The settings of a space on many cells. Give the same ones to the coordinator and every cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_handoff_config {
    /// The size of this struct, which `wc_handoff_config_init` sets.
    pub size: u32,
    /// Whether `keep_margin` is used. Default false: a tenth of the ghost distance.
    pub has_keep_margin: wc_bool,
    /// How far past the ghost distance a ghost is kept.
    pub keep_margin: f32,
    /// Whether each cell keeps its interest rectangle loaded in its world's streamer, so that
    /// splits obey the chunk limit. Default false.
    pub hold_chunks: wc_bool,
    /// The ghost distance and the rules of balancing. Default null: their defaults.
    pub partition: *const wc_partition_config,
    /// How long a cell may act after it last reached the coordinator. It must span several ticks,
    /// and at least four resends. Default 3 s.
    pub lease_ns: u64,
    /// How long a new space waits for a cell of its first map. Default 30 s.
    pub join_timeout_ns: u64,
    /// How long a message goes unacknowledged before it is sent again. Default 200 ms.
    pub resend_after_ns: u64,
    /// How often a cell asks for a checkpoint. With 0 it never does, and what a dead cell owned is
    /// gone. Default 2 s.
    pub checkpoint_every_ns: u64,
    /// The size of the largest message, 256 or more. Default 64 KiB.
    pub max_message_bytes: usize,
    /// How much may wait for one neighbour before ghost updates and handoffs to it pause. Default
    /// 16 MiB.
    pub max_queue_bytes: usize,
    /// The most entities that a cell offers for handoff in one tick. An attached family counts as
    /// one. Default 4,294,967,295: no limit.
    pub max_handoffs_per_tick: u32,
    /// The newest version of the protocol that this node offers. Keep it at the old one during an
    /// upgrade that may have to be rolled back. Default: the newest that the library has.
    pub protocol_version: u16,
    /// Leave it as it is.
    pub reserved: u16,
}

impl Record for wc_handoff_config {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, max_handoffs_per_tick)];
}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_handoff_config {}

impl Default for wc_handoff_config {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            has_keep_margin: 0,
            keep_margin: 0.0,
            hold_chunks: 0,
            partition: std::ptr::null(),
            lease_ns: 3_000_000_000,
            join_timeout_ns: 30_000_000_000,
            resend_after_ns: 200_000_000,
            checkpoint_every_ns: 2_000_000_000,
            max_message_bytes: 64 << 10,
            max_queue_bytes: 16 << 20,
            max_handoffs_per_tick: u32::MAX,
            protocol_version: 2,
            reserved: 0,
        }
    }
}

impl wc_handoff_config {
    pub(super) unsafe fn build(self) -> Outcome<Config> {
        let checkpoint_every = Duration::from_nanos(self.checkpoint_every_ns);
        let config = Config::new(read_optional(self.partition)?.unwrap_or_default().build()?)
            .hold_chunks(self.hold_chunks != 0)
            .lease(Duration::from_nanos(self.lease_ns))
            .join_timeout(Duration::from_nanos(self.join_timeout_ns))
            .resend_after(Duration::from_nanos(self.resend_after_ns))
            .checkpoint_every((!checkpoint_every.is_zero()).then_some(checkpoint_every))
            .max_message_bytes(self.max_message_bytes)
            .max_queue_bytes(self.max_queue_bytes)
            .max_handoffs_per_tick(self.max_handoffs_per_tick)
            .protocol_version(self.protocol_version);
        Ok(if self.has_keep_margin != 0 { config.keep_margin(self.keep_margin) } else { config })
    }
}

/// Fills a `wc_handoff_config` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_handoff_config_init(
    config: *mut wc_handoff_config,
    size: usize,
) -> wc_status {
    init(config, size)
}

#[cfg(test)]
#[test]
fn the_defaults_are_rusts() {
    // SAFETY: The default's pointer is null.
    let config = unsafe { wc_handoff_config::default().build() }.unwrap();
    assert_eq!(format!("{config:?}"), format!("{:?}", Config::new(Default::default())));
}
