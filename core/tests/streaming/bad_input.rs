//! Refusals name their cause and change nothing, and limits hold.

use std::time::Duration;

use worldcell::streaming::{Anchor, AnchorId, Chunk, Config, Output, RegionId, Streamer};
use worldcell::{Error, Rect, Result};

use crate::host::{Host, ORIGIN, middle, no_prefetch};

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not name {cause:?}");
}

#[test]
fn bad_settings_are_refused() {
    let config = Config::new;
    for size in [0.0, -1.0, 1e-9, f32::NAN, f32::INFINITY] {
        refused(Streamer::new(config().chunk_size(size)), "chunk size");
    }
    for (config, cause) in [
        (config().unload_radius(1), "unload radius is 1"),
        (config().load_radius(257).unload_radius(257), "load radius"),
        (config().unload_radius(u32::MAX), "unload radius"),
        (config().prefetch_radius(257), "prefetch radius"),
        (config().prefetch_speed(f32::NAN), "prefetch speed"),
        (config().loads_per_tick(0), "loads a tick"),
        (config().loads_in_flight(0), "loads in flight"),
        (config().timeout(Duration::ZERO), "timeout"),
        (config().max_chunks(0), "tracked chunks"),
        (config().max_chunks(usize::MAX), "tracked chunks"),
    ] {
        refused(Streamer::new(config), cause);
    }
}

#[test]
fn a_refused_call_changes_nothing() {
    let (mut host, anchor) = Host::anchored(Config::new());
    let region = host.streamer.add_region(Rect::new(0.0, 0.0, 9.0, 9.0)).unwrap();
    let gone = host.streamer.add_anchor(Anchor::new()).unwrap();
    host.streamer.remove_anchor(gone).unwrap();
    host.run(3);
    let streamer = &mut host.streamer;
    let before = format!("{streamer:?}");
    let everywhere = Rect::new(-1e7, -1e7, 1e7, 1e7);

    for bad in [f32::NAN, f32::INFINITY, -2e7] {
        refused(streamer.add_anchor(Anchor::at(bad, 0.0)), "x is");
        refused(streamer.move_anchors(&[anchor; 2], &[9e3; 2], &[0.0, bad]), "y is");
        refused(streamer.teleport_anchor(anchor, bad, 0.0), "x is");
        refused(streamer.set_anchor_weight(anchor, bad), "weight");
        refused(streamer.set_region(region, Rect::new(bad, 0.0, 1.0, 1.0)), "min_x");
        refused(streamer.chunk_at(0.0, bad), "y is");
        refused(streamer.coverage(Rect::default(), bad, Rect::default(), everywhere), "margin");
    }
    for huge in [128.5, 1e9, f32::MAX] {
        refused(streamer.add_anchor(Anchor::new().weight(huge)), "weight is over the limit of 256");
        refused(streamer.set_anchor_weight(anchor, huge), "weight is over the limit of 256");
    }
    for stale in [gone, AnchorId::from_bits(0), AnchorId::from_bits(u64::MAX)] {
        refused(streamer.move_anchors(&[anchor, stale], &[9e3; 2], &[0.0; 2]), "stale");
        refused(streamer.set_anchor_prefetch(stale, false), "stale");
        refused(streamer.remove_anchor(stale), "stale");
    }
    refused(streamer.move_anchors(&[anchor], &[9e3], &[]), "ys has 0 items");
    refused(streamer.add_region(Rect::new(1.0, 0.0, 0.0, 1.0)), "max_x");
    refused(streamer.add_region(everywhere), "tracked chunks");
    refused(streamer.set_region(region, everywhere), "tracked chunks");
    refused(streamer.coverage(everywhere, 0.0, everywhere, everywhere), "tracked chunks");
    refused(streamer.remove_region(RegionId::from_bits(7)), "stale");
    refused(streamer.mark_dirty(Chunk::new(2, 2)), "(2, 2)");
    refused(streamer.tick(Duration::ZERO, &mut Output::new()), "time went backwards");
    assert_eq!(format!("{streamer:?}"), before);
}

#[test]
fn the_extremes_of_size_position_and_time_work() {
    let config = Config::new().chunk_size(0.01).loads_per_tick(99).retry_delay(Duration::MAX);
    let mut host = Host::new(config);
    let anchor = host.streamer.add_anchor(Anchor::at(-1e7, 1e7)).unwrap();
    assert_eq!(host.run(1).len(), 25);
    host.streamer.move_anchor(anchor, 1e7, -1e7).unwrap();
    assert_eq!(host.run_with(1, |request| Some(request.failed())).len(), 34);
    for corner in [Chunk::new(i32::MIN, i32::MAX), Chunk::new(i32::MAX, i32::MIN)] {
        assert_eq!(host.streamer.holders(corner).count(), 0);
        assert!(host.streamer.chunk_rect(corner).min_x.is_finite());
    }
    let mut output = Output::new();
    host.streamer.tick(Duration::MAX, &mut output).unwrap();
    assert_eq!(output.requests().len(), 1, "an unload, and no retry");
}

#[test]
fn heavy_anchors_on_one_point_are_refused_before_a_tick_can_take_long() {
    let mut streamer = Streamer::new(Config::new().prefetch_radius(256)).unwrap();
    let added = (0..100_000).map(|_| streamer.add_anchor(Anchor::new())).find(Result::is_err);
    refused(added.unwrap(), "summed over the anchors");
}

#[test]
fn an_anchor_that_moves_past_the_chunk_cap_waits_for_room() {
    let (mut host, first) = Host::anchored(no_prefetch().max_chunks(6 * 64));
    let second = host.streamer.add_anchor(Anchor::new()).unwrap();
    let far = Anchor::at(middle(80), middle(0));
    assert!(matches!(host.streamer.add_anchor(far), Err(Error::LimitExceeded { .. })));

    host.streamer.teleport_anchor(second, middle(80), middle(0)).unwrap();
    host.run(50);
    let stats = host.streamer.stats();
    assert_eq!((stats.anchors_without_room, stats.loaded, stats.tracked), (1, 25, 4 * 64));

    host.streamer.remove_anchor(first).unwrap();
    host.run(100);
    assert_eq!(host.streamer.stats().anchors_without_room, 0);
    assert!(host.streamer.is_loaded(Chunk::new(80, 0)) && !host.streamer.is_loaded(ORIGIN));
}
