//! The settings of streamers and anchors.

use std::mem::offset_of;
use std::time::Duration;

use worldcell::streaming::{Anchor, Config};

use crate::abi::{Record, Settings, init, wc_status};
use crate::wc_bool;

/// In place of a rate, for one that follows the backlog and so keeps up.
pub const WC_AUTOMATIC_RATE: u32 = 0xFFFF_FFFE;

/// A streamer's settings. Radii are in chunks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_streaming_config {
    /// The size of this struct, which `wc_streaming_config_init` sets.
    pub size: u32,
    /// The side of a chunk, in world units. Default 512.
    pub chunk_size: f32,
    /// The radius of the square that an anchor of weight 1 wants loaded. Default 2.
    pub load_radius: u32,
    /// The radius of the square that it keeps, at least the load radius. Default 4.
    pub unload_radius: u32,
    /// How far ahead a moving anchor loads; 0 turns prefetching off. Default 1.
    pub prefetch_radius: u32,
    /// The speed from which an anchor prefetches, in world units a second. Default 10.
    pub prefetch_speed: f32,
    /// The most loads that one tick starts, at least 1. Default 2.
    pub loads_per_tick: u32,
    /// The most unloads, and saves before an unload, that one tick starts; with 0, chunks stay.
    /// Default `WC_AUTOMATIC_RATE`.
    pub unloads_per_tick: u32,
    /// Whether `loads_in_flight` is used. Default false: 8 times the loads a tick.
    pub has_loads_in_flight: wc_bool,
    /// The most loads that await an answer, at least 1.
    pub loads_in_flight: u32,
    /// How long a chunk stays after the last anchor or region lets go. Default 3 s.
    pub unload_delay_ns: u64,
    /// How long a request may go unanswered. Default 10 s.
    pub timeout_ns: u64,
    /// The wait after a first failure, which doubles with each further one. Default 250 ms.
    pub retry_delay_ns: u64,
    /// The most chunks to track, which bounds the memory used. Default 4,194,304.
    pub max_chunks: usize,
    /// How long a chunk is dirty before it is saved and left loaded.
    pub autosave_ns: u64,
    /// Whether `autosave_ns` is used. Default false: a chunk is saved only before it unloads.
    pub has_autosave_ns: wc_bool,
    /// The most autosaves that one tick starts, at least 1. Default `WC_AUTOMATIC_RATE`.
    pub saves_per_tick: u32,
}

impl Record for wc_streaming_config {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, autosave_ns)];
}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_streaming_config {}

impl Default for wc_streaming_config {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            chunk_size: 512.0,
            load_radius: 2,
            unload_radius: 4,
            prefetch_radius: 1,
            prefetch_speed: 10.0,
            loads_per_tick: 2,
            unloads_per_tick: WC_AUTOMATIC_RATE,
            has_loads_in_flight: 0,
            loads_in_flight: 0,
            unload_delay_ns: 3_000_000_000,
            timeout_ns: 10_000_000_000,
            retry_delay_ns: 250_000_000,
            max_chunks: 1 << 22,
            autosave_ns: 0,
            has_autosave_ns: 0,
            saves_per_tick: WC_AUTOMATIC_RATE,
        }
    }
}

impl From<wc_streaming_config> for Config {
    fn from(settings: wc_streaming_config) -> Self {
        let mut config = Self::new()
            .chunk_size(settings.chunk_size)
            .load_radius(settings.load_radius)
            .unload_radius(settings.unload_radius)
            .prefetch_radius(settings.prefetch_radius)
            .prefetch_speed(settings.prefetch_speed)
            .loads_per_tick(settings.loads_per_tick)
            .unload_delay(Duration::from_nanos(settings.unload_delay_ns))
            .timeout(Duration::from_nanos(settings.timeout_ns))
            .retry_delay(Duration::from_nanos(settings.retry_delay_ns))
            .max_chunks(settings.max_chunks);
        if settings.has_loads_in_flight != 0 {
            config = config.loads_in_flight(settings.loads_in_flight);
        }
        if settings.unloads_per_tick != WC_AUTOMATIC_RATE {
            config = config.unloads_per_tick(settings.unloads_per_tick);
        }
        if settings.has_autosave_ns != 0 {
            config = config.autosave(Duration::from_nanos(settings.autosave_ns));
        }
        if settings.saves_per_tick != WC_AUTOMATIC_RATE {
            config = config.saves_per_tick(settings.saves_per_tick);
        }
        config
    }
}

/// A point that chunks are loaded around.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_anchor {
    /// The size of this struct, which `wc_anchor_init` sets.
    pub size: u32,
    /// Its position on x. Default 0.
    pub x: f32,
    /// Its position on y. Default 0.
    pub y: f32,
    /// It wants the square of radius `ceil(load_radius * weight)`. Default 1.
    pub weight: f32,
    /// Whether it loads ahead of itself while it moves. Default true.
    pub prefetch: wc_bool,
}

impl Record for wc_anchor {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_anchor {}

impl Default for wc_anchor {
    fn default() -> Self {
        Self { size: size_of::<Self>() as u32, x: 0.0, y: 0.0, weight: 1.0, prefetch: 1 }
    }
}

impl From<wc_anchor> for Anchor {
    fn from(anchor: wc_anchor) -> Self {
        Self::at(anchor.x, anchor.y).weight(anchor.weight).prefetch(anchor.prefetch != 0)
    }
}

/// Fills a `wc_streaming_config` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streaming_config_init(
    config: *mut wc_streaming_config,
    size: usize,
) -> wc_status {
    let status = init(config, size);
    if status == wc_status::WC_OK && size == wc_streaming_config::EARLIER_SIZES[0] {
        // The first release's header has no automatic rate, and promises this default.
        (&raw mut (*config).unloads_per_tick).write_unaligned(1);
    }
    status
}

/// Fills a `wc_anchor` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_anchor_init(anchor: *mut wc_anchor, size: usize) -> wc_status {
    init(anchor, size)
}

#[cfg(test)]
#[test]
fn the_defaults_are_rusts() {
    assert_eq!(Config::from(wc_streaming_config::default()), Config::new());
    assert_eq!(Anchor::from(wc_anchor::default()), Anchor::new());
}
