//! Calls that change a streamer.

use std::time::Duration;

use worldcell::streaming::{AnchorId, RegionId, Streamer};

use super::completion;
use crate::abi::{ask, call, create, free, open, read, slice, some, wc_status};
use crate::{
    wc_anchor, wc_bool, wc_chunk, wc_rect, wc_streamer, wc_streaming_config, wc_streaming_output,
    wc_ticket,
};

/// An anchor in one streamer. It is never 0.
pub type wc_anchor_id = u64;
/// A rectangle that one streamer holds loaded. It is never 0.
pub type wc_region_id = u64;

/// Makes a streamer for use without a world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_new(
    config: *const wc_streaming_config,
    streamer: Option<&mut *mut wc_streamer>,
) -> wc_status {
    create(streamer, || Ok(Streamer::new(read(config)?.into())?))
}

/// Frees a streamer that `wc_streamer_new` made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_free(streamer: Option<&mut wc_streamer>) -> wc_status {
    free(streamer)
}

/// Follows the anchors of a lone streamer, and replaces the contents of `output`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_tick(
    streamer: Option<&mut wc_streamer>,
    now_ns: u64,
    output: Option<&mut wc_streaming_output>,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.tick(Duration::from_nanos(now_ns), open(output)?)?))
}

/// Answers a request with a `wc_outcome`. A stale or repeated ticket has no effect, and gives
/// `WC_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_complete(
    streamer: Option<&mut wc_streamer>,
    ticket: wc_ticket,
    outcome: u32,
) -> wc_status {
    call(streamer, |streamer| some(streamer.complete(completion(ticket, outcome)?).then_some(())))
}

/// Has a loaded chunk saved before it unloads.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_mark_dirty(
    streamer: Option<&mut wc_streamer>,
    chunk: wc_chunk,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.mark_dirty(chunk.into())?))
}

/// Replaces the contents of `output` with a save for every dirty chunk that has none in flight,
/// whatever the rates. It needs no tick. For a shutdown, repeat it until no chunk is dirty.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_save_all(
    streamer: Option<&mut wc_streamer>,
    output: Option<&mut wc_streaming_output>,
) -> wc_status {
    call(streamer, |streamer| open(output).map(|output| streamer.save_all(output)))
}

/// Adds an anchor that follows no entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_add_anchor(
    streamer: Option<&mut wc_streamer>,
    anchor: *const wc_anchor,
    id: Option<&mut wc_anchor_id>,
) -> wc_status {
    ask(streamer, id, |streamer| Ok(streamer.add_anchor(read(anchor)?.into())?.to_bits()))
}

/// Removes an anchor. What only it kept unloads after the delay.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_remove_anchor(
    streamer: Option<&mut wc_streamer>,
    anchor: wc_anchor_id,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.remove_anchor(AnchorId::from_bits(anchor))?))
}

/// Moves an anchor. Its speed and heading come from where it is at each tick.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_move_anchor(
    streamer: Option<&mut wc_streamer>,
    anchor: wc_anchor_id,
    x: f32,
    y: f32,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.move_anchor(AnchorId::from_bits(anchor), x, y)?))
}

/// Moves `count` anchors, or none if any of the input is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streamer_move_anchors(
    streamer: Option<&mut wc_streamer>,
    anchors: *const wc_anchor_id,
    xs: *const f32,
    ys: *const f32,
    count: usize,
) -> wc_status {
    call(streamer, |streamer| {
        let anchors = bytemuck::cast_slice(slice(anchors, count, "anchors")?);
        Ok(streamer.move_anchors(anchors, slice(xs, count, "xs")?, slice(ys, count, "ys")?)?)
    })
}

/// Puts an anchor elsewhere without it counting as movement, so nothing is prefetched.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_teleport_anchor(
    streamer: Option<&mut wc_streamer>,
    anchor: wc_anchor_id,
    x: f32,
    y: f32,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.teleport_anchor(AnchorId::from_bits(anchor), x, y)?))
}

/// Changes an anchor's weight.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_set_anchor_weight(
    streamer: Option<&mut wc_streamer>,
    anchor: wc_anchor_id,
    weight: f32,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.set_anchor_weight(AnchorId::from_bits(anchor), weight)?))
}

/// Turns an anchor's prefetching on or off.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_set_anchor_prefetch(
    streamer: Option<&mut wc_streamer>,
    anchor: wc_anchor_id,
    prefetch: wc_bool,
) -> wc_status {
    call(streamer, |streamer| {
        Ok(streamer.set_anchor_prefetch(AnchorId::from_bits(anchor), prefetch != 0)?)
    })
}

/// Holds every chunk loaded that shares some area with a rectangle.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_add_region(
    streamer: Option<&mut wc_streamer>,
    rect: wc_rect,
    id: Option<&mut wc_region_id>,
) -> wc_status {
    ask(streamer, id, |streamer| Ok(streamer.add_region(rect.into())?.to_bits()))
}

/// Moves or resizes a region.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_set_region(
    streamer: Option<&mut wc_streamer>,
    region: wc_region_id,
    rect: wc_rect,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.set_region(RegionId::from_bits(region), rect.into())?))
}

/// Removes a region. What only it held unloads after the delay.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streamer_remove_region(
    streamer: Option<&mut wc_streamer>,
    region: wc_region_id,
) -> wc_status {
    call(streamer, |streamer| Ok(streamer.remove_region(RegionId::from_bits(region))?))
}
