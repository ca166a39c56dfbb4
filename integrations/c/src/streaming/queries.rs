//! Questions about chunks.

use std::mem::offset_of;

use worldcell::streaming::{ChunkState, Holder};

use crate::abi::{Array, Record, Slot, ask, call, wc_status};
use crate::{wc_anchor_id, wc_band, wc_bool, wc_chunk, wc_rect, wc_region_id, wc_streamer};

/// Where a chunk is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_chunk_state {
    /// A state that has no value of its own.
    Other = 0,
    /// Not loaded, and not asked for.
    Absent = 1,
    /// Waiting for its turn to load.
    Queued = 2,
    /// The host is loading it.
    Loading = 3,
    /// Its last load failed or timed out, and will be tried again.
    Failed = 4,
    /// Ready for use.
    Loaded = 5,
    /// Ready for use, and the host is saving it.
    Saving = 6,
    /// The host is unloading it.
    Unloading = 7,
}

impl From<ChunkState> for wc_chunk_state {
    fn from(state: ChunkState) -> Self {
        match state {
            ChunkState::Absent => Self::Absent,
            ChunkState::Queued => Self::Queued,
            ChunkState::Loading => Self::Loading,
            ChunkState::Failed => Self::Failed,
            ChunkState::Loaded => Self::Loaded,
            ChunkState::Saving => Self::Saving,
            ChunkState::Unloading => Self::Unloading,
            _ => Self::Other,
        }
    }
}

/// A chunk that is not absent.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_chunk_entry {
    /// The chunk.
    pub chunk: wc_chunk,
    /// Where it is in its life.
    pub state: wc_chunk_state,
}

impl Record for wc_chunk_entry {}

/// Something that keeps a chunk from unloading.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_holder {
    /// The anchor, or 0 if it is not one.
    pub anchor: wc_anchor_id,
    /// The region, or 0 if it is not one.
    pub region: wc_region_id,
}

impl Record for wc_holder {}

/// A streamer's counts at one moment.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_streaming_stats {
    /// Anchors.
    pub anchors: usize,
    /// Anchors that hold nothing for now, because their chunks would pass `max_chunks`.
    pub anchors_without_room: usize,
    /// Regions.
    pub regions: usize,
    /// Chunks that wait for their turn to load.
    pub queued: usize,
    /// Chunks that the host is loading.
    pub loading: usize,
    /// Chunks that wait to be tried again.
    pub failed: usize,
    /// Chunks that are ready for use, those being saved included.
    pub loaded: usize,
    /// Chunks that the host is saving.
    pub saving: usize,
    /// Chunks that the host is unloading.
    pub unloading: usize,
    /// Chunks that count towards `max_chunks`.
    pub tracked: usize,
    /// Chunks that are due to unload. If it keeps growing, `unloads_per_tick` is too low.
    pub unload_backlog: usize,
    /// Chunks with changes that no finished save holds.
    pub dirty: usize,
    /// Dirty chunks whose autosave is due, and that wait for their turn.
    pub save_backlog: usize,
}

impl Record for wc_streaming_stats {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, unload_backlog)];
}

/// What is loaded around a cell, for `wc_report_set_chunks`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_coverage {
    /// A rectangle within the space that is loaded throughout.
    pub loaded: wc_rect,
    /// The area that the cell needs and that is not loaded.
    pub unloaded_area: f64,
}

impl Record for wc_coverage {}

/// The chunk that a position lies in.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_chunk_at(
    streamer: Option<&wc_streamer>,
    x: f32,
    y: f32,
    chunk: Option<&mut wc_chunk>,
) -> wc_status {
    ask(streamer, chunk, |streamer| Ok(streamer.chunk_at(x, y)?.into()))
}

/// The ground that a chunk covers. The upper edges belong to its neighbours.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_chunk_rect(
    streamer: Option<&wc_streamer>,
    chunk: wc_chunk,
    rect: Option<&mut wc_rect>,
) -> wc_status {
    ask(streamer, rect, |streamer| Ok(streamer.chunk_rect(chunk.into()).into()))
}

/// Where a chunk is in its life.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_state(
    streamer: Option<&wc_streamer>,
    chunk: wc_chunk,
    state: Option<&mut wc_chunk_state>,
) -> wc_status {
    ask(streamer, state, |streamer| Ok(streamer.state(chunk.into()).into()))
}

/// Whether a chunk is ready for use.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_is_loaded(
    streamer: Option<&wc_streamer>,
    chunk: wc_chunk,
    loaded: Option<&mut wc_bool>,
) -> wc_status {
    ask(streamer, loaded, |streamer| Ok(streamer.is_loaded(chunk.into()).into()))
}

/// Whether a chunk has changes that no finished save holds.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_is_dirty(
    streamer: Option<&wc_streamer>,
    chunk: wc_chunk,
    dirty: Option<&mut wc_bool>,
) -> wc_status {
    ask(streamer, dirty, |streamer| Ok(streamer.is_dirty(chunk.into()).into()))
}

/// The band that a chunk waits in. This looks at every anchor.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_band(
    streamer: Option<&wc_streamer>,
    chunk: wc_chunk,
    band: Option<&mut wc_band>,
) -> wc_status {
    ask(streamer, band, |streamer| Ok(streamer.band(chunk.into()).into()))
}

/// Lists the anchors and regions that keep a chunk. This looks at every one of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_holders(
    streamer: Option<&wc_streamer>,
    chunk: wc_chunk,
    holders: *mut wc_holder,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(streamer, |streamer| {
        let records = streamer.holders(chunk.into()).map(|holder| wc_holder {
            anchor: if let Holder::Anchor(anchor) = holder { anchor.to_bits() } else { 0 },
            region: if let Holder::Region(region) = holder { region.to_bits() } else { 0 },
        });
        Array::of_records(holders, size, capacity, count)?.fill(records)
    })
}

/// Lists every chunk that is not absent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_chunks(
    streamer: Option<&wc_streamer>,
    chunks: *mut wc_chunk_entry,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(streamer, |streamer| {
        let records = streamer
            .chunks()
            .map(|(chunk, state)| wc_chunk_entry { chunk: chunk.into(), state: state.into() });
        Array::of_records(chunks, size, capacity, count)?.fill(records)
    })
}

/// The present counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_stats(
    streamer: Option<&wc_streamer>,
    stats: *mut wc_streaming_stats,
    size: usize,
) -> wc_status {
    call(streamer, |streamer| {
        let now = streamer.stats();
        Slot::new(stats, size)?.put(wc_streaming_stats {
            anchors: now.anchors,
            anchors_without_room: now.anchors_without_room,
            regions: now.regions,
            queued: now.queued,
            loading: now.loading,
            failed: now.failed,
            loaded: now.loaded,
            saving: now.saving,
            unloading: now.unloading,
            tracked: now.tracked,
            unload_backlog: now.unload_backlog,
            dirty: now.dirty,
            save_backlog: now.save_backlog,
        })
    })
}

/// Scans the ground around a cell: its `logical` rectangle and the `margin` around it, out to the
/// `interest` rectangle that it holds as a region, all within the `space`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_coverage(
    streamer: Option<&wc_streamer>,
    logical: wc_rect,
    margin: f32,
    interest: wc_rect,
    space: wc_rect,
    coverage: *mut wc_coverage,
    size: usize,
) -> wc_status {
    call(streamer, |streamer| {
        let found = streamer.coverage(logical.into(), margin, interest.into(), space.into())?;
        Slot::new(coverage, size)?.put(wc_coverage {
            loaded: found.loaded().into(),
            unloaded_area: found.unloaded_area(),
        })
    })
}
