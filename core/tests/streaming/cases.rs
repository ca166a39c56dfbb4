//! What is loaded and unloaded around anchors and regions, and in what order.

use std::time::Duration;

use worldcell::Rect;
use worldcell::streaming::RequestKind::{Load, Unload};
use worldcell::streaming::{Anchor, Band, Chunk, ChunkState, Config, Holder, Streamer};

use crate::host::{Host, ORIGIN, block, middle, no_prefetch, once_each};

#[test]
fn a_position_lies_in_the_chunk_below_it() {
    let streamer = Streamer::new(Config::new()).unwrap();
    assert_eq!(streamer.chunk_at(1500.0, 2300.0), Ok(Chunk::new(2, 4)));
    assert_eq!(streamer.chunk_at(-1.0, 512.0), Ok(Chunk::new(-1, 1)));
    assert_eq!(streamer.chunk_at(-512.0, -513.0), Ok(Chunk::new(-1, -2)));
    assert_eq!(streamer.chunk_at(-0.0, -1e-45), Ok(Chunk::new(0, -1)));
    assert_eq!(streamer.chunk_rect(Chunk::new(-1, 1)), Rect::new(-512.0, 512.0, 0.0, 1024.0));
}

#[test]
fn the_two_conversions_agree_when_the_size_is_not_round() {
    for size in [0.1, 0.7, 33.3] {
        let streamer = Streamer::new(Config::new().chunk_size(size)).unwrap();
        for chunk in (-2000..2000).map(|index| Chunk::new(index, -index)) {
            let Rect { min_x, min_y, max_x, max_y } = streamer.chunk_rect(chunk);
            assert_eq!(streamer.chunk_at(min_x, min_y), Ok(chunk));
            assert_eq!(streamer.chunk_at(max_x.next_down(), max_y.next_down()), Ok(chunk));
        }
    }
}

#[test]
fn its_own_chunk_loads_first_then_the_sides_then_the_corners() {
    let (mut host, _) = Host::anchored(no_prefetch().load_radius(1));
    let requests = host.run(9);
    let steps: Vec<_> = requests.iter().map(|r| r.chunk().x.abs() + r.chunk().y.abs()).collect();
    assert_eq!(steps, [0, 1, 1, 1, 1, 2, 2, 2, 2]);
    assert_eq!(once_each(Load, &requests), block(-1..=1, -1..=1));
}

#[test]
fn one_anchor_starts_25_loads_over_13_ticks() {
    let (mut host, _) = Host::anchored(no_prefetch());
    let started: Vec<_> = (0..14).map(|_| host.run(1).len()).collect();
    assert_eq!(started, [2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 0]);
    assert_eq!(host.streamer.loaded_count(), 25);
}

#[test]
fn weight_scales_the_wanted_square() {
    let loaded = |config: Config, weight| {
        let mut host = Host::new(config.loads_per_tick(100));
        host.streamer.add_anchor(Anchor::new().weight(weight))?;
        Ok::<_, worldcell::Error>(host.run(9).len())
    };
    for (weight, chunks) in [(0.0, 1), (0.1, 9), (0.5, 9), (0.51, 25), (1.5, 49)] {
        assert_eq!(loaded(no_prefetch(), weight), Ok(chunks), "weight {weight}");
    }
    assert!(loaded(no_prefetch(), -1.0).is_err());
    assert!(loaded(no_prefetch(), f32::NAN).is_err());
    assert_eq!(loaded(no_prefetch().load_radius(10).unload_radius(10), 0.1), Ok(9));
}

#[test]
fn the_largest_radius_loads_every_chunk_by_band_and_distance() {
    let config = no_prefetch().load_radius(256).unload_radius(256).loads_per_tick(u32::MAX);
    let requests = Host::anchored(config).0.tick();
    assert_eq!(once_each(Load, &requests).len(), 513 * 513);
    assert!(requests.is_sorted_by_key(|r| (r.band(), r.chunk().x.pow(2) + r.chunk().y.pow(2))));
}

#[test]
fn prefetching_starts_at_the_prefetch_speed() {
    for (step, expected) in [(0.9, [].into()), (1.0, block(3..=4, -2..=2))] {
        let (mut host, anchor) = Host::anchored(Config::new().prefetch_radius(2));
        host.run(13);
        let mut requests = Vec::new();
        for tick in 1..=50 {
            host.streamer.move_anchor(anchor, middle(0) + step * tick as f32, middle(0)).unwrap();
            requests.extend(host.run(1));
        }
        assert_eq!(once_each(Load, &requests), expected);
        assert!(requests.iter().all(|request| request.band() == Some(Band::Prefetch)));
    }
}

#[test]
fn rounded_positions_do_not_make_prefetching_flicker() {
    let mut host = Host::new(Config::new().unload_radius(2));
    let anchor = host.streamer.add_anchor(Anchor::at(51_200.0, 51_200.0)).unwrap();
    host.run(1);
    for tick in 1..400 {
        let along = |step: f64| (51_200.0 + step * f64::from(tick)) as f32;
        host.streamer.move_anchor(anchor, along(0.6), along(0.8)).unwrap();
        host.run(1);
        assert_eq!(host.streamer.holders(Chunk::new(103, 103)).count(), 1, "tick {tick}");
    }
}

#[test]
fn a_spawn_or_a_teleport_prefetches_nothing() {
    let (mut host, anchor) = Host::anchored(Config::new().loads_per_tick(100));
    assert_eq!(once_each(Load, &host.run(5)), block(-2..=2, -2..=2));
    host.streamer.teleport_anchor(anchor, middle(20), middle(0)).unwrap();
    assert_eq!(once_each(Load, &host.run(5)), block(18..=22, -2..=2));
    host.streamer.add_anchor(Anchor::at(middle(-20), middle(0))).unwrap();
    assert_eq!(once_each(Load, &host.run(5)), block(-22..=-18, -2..=2));
}

#[test]
fn a_column_unloads_a_whole_delay_after_it_is_let_go() {
    let (mut host, anchor) = Host::anchored(no_prefetch());
    host.run(20);
    host.streamer.move_anchor(anchor, middle(2), middle(0)).unwrap();
    host.run(100);
    assert_eq!(host.streamer.loaded_count(), 35);

    host.streamer.move_anchor(anchor, middle(3), middle(0)).unwrap();
    assert_eq!(once_each(Unload, &host.run(30)), [].into(), "ticks at 0 to 2,900 ms");
    let mut unloads = host.run(1);
    assert_eq!(unloads.len(), 1, "the tick at 3,000 ms");
    unloads.extend(host.run(100));
    assert_eq!(once_each(Unload, &unloads), block(-2..=-2, -2..=2));
}

#[test]
fn coming_back_within_the_delay_unloads_and_reloads_nothing() {
    let (mut host, anchor) = Host::anchored(no_prefetch());
    let mut requests = host.run(20);
    for (column, ticks) in [(2, 50), (3, 29), (2, 200)] {
        host.streamer.move_anchor(anchor, middle(column), middle(0)).unwrap();
        requests.extend(host.run(ticks));
    }
    assert_eq!(once_each(Load, &requests), block(-2..=5, -2..=2));
    assert_eq!(once_each(Unload, &requests), [].into());
}

#[test]
fn a_teleport_drops_queued_loads_and_its_new_centre_is_next() {
    let (mut host, anchor) = Host::anchored(no_prefetch());
    host.run(2);
    assert_eq!(host.streamer.state(Chunk::new(2, 2)), ChunkState::Queued);
    host.streamer.teleport_anchor(anchor, middle(50), middle(50)).unwrap();
    let requests = host.run(20);
    assert_eq!(requests[0].chunk(), Chunk::new(50, 50));
    assert_eq!(once_each(Load, &requests), block(48..=52, 48..=52));
    assert_eq!(host.streamer.state(Chunk::new(2, 2)), ChunkState::Absent);
}

#[test]
fn a_queued_chunks_band_follows_the_anchors() {
    let (mut host, anchor) = Host::anchored(no_prefetch().loads_in_flight(1));
    host.tick();
    let chunk = Chunk::new(2, 0);
    for (column, band) in
        [(0, Band::Normal), (1, Band::High), (2, Band::Immediate), (4, Band::Normal)]
    {
        host.streamer.move_anchor(anchor, middle(column), middle(0)).unwrap();
        host.tick();
        assert_eq!(host.streamer.band(chunk), Some(band));
    }
}

#[test]
fn nothing_unloads_under_a_heavy_anchor_that_stands_still() {
    let mut host = Host::new(no_prefetch().unload_delay(Duration::ZERO));
    host.streamer.add_anchor(Anchor::new().weight(3.0)).unwrap();
    let requests = host.run(300);
    assert_eq!(once_each(Load, &requests), block(-6..=6, -6..=6));
    assert_eq!(requests.len(), 169);
}

#[test]
fn nothing_unloads_that_is_prefetched_beyond_the_unload_radius() {
    let (mut host, anchor) =
        Host::anchored(Config::new().prefetch_radius(3).unload_delay(Duration::ZERO));
    let mut requests = Vec::new();
    for tick in 0..250 {
        host.streamer.move_anchor(anchor, middle(0) + tick as f32, middle(0)).unwrap();
        requests.extend(host.run(1));
    }
    assert_eq!(once_each(Load, &requests), block(-2..=5, -2..=2));
    assert_eq!(requests.len(), 40);
}

#[test]
fn everything_unloads_after_the_last_anchor_goes() {
    let (mut host, anchor) = Host::anchored(no_prefetch());
    host.run(20);
    host.streamer.remove_anchor(anchor).unwrap();
    assert_eq!(once_each(Unload, &host.run(60)), block(-2..=2, -2..=2));
    assert_eq!(host.streamer.stats(), Default::default());
}

#[test]
fn chunks_that_two_anchors_share_load_once_and_stay() {
    let (mut host, stayer) = Host::anchored(no_prefetch().unload_radius(2));
    let leaver = host.streamer.add_anchor(Anchor::at(middle(3), middle(0))).unwrap();
    assert_eq!(once_each(Load, &host.run(30)), block(-2..=5, -2..=2));
    let holders: Vec<_> = host.streamer.holders(Chunk::new(1, 0)).collect();
    assert_eq!(holders, [Holder::Anchor(stayer), Holder::Anchor(leaver)]);

    host.streamer.remove_anchor(leaver).unwrap();
    assert_eq!(once_each(Unload, &host.run(100)), block(3..=5, -2..=2));
    assert_eq!(host.streamer.loaded_count(), 25);
}

#[test]
fn a_region_loads_from_its_centre_and_then_outwards_as_it_grows() {
    let mut host = Host::new(Config::new().chunk_size(10.0));
    let region = host.streamer.add_region(Rect::new(-15.0, -20.0, 30.0, 20.5)).unwrap();
    let requests = host.run(50);
    assert_eq!(once_each(Load, &requests), block(-2..=2, -2..=2));
    assert!(requests.is_sorted_by_key(|r| r.chunk().x.pow(2) + r.chunk().y.pow(2)));
    assert_eq!(host.streamer.holders(ORIGIN).collect::<Vec<_>>(), [Holder::Region(region)]);

    host.streamer.set_region(region, Rect::new(-60.0, -20.0, 20.0, 30.0)).unwrap();
    let requests = host.run(20);
    assert_eq!(once_each(Load, &requests), block(-6..=-3, -2..=2));
    assert!(requests.is_sorted_by_key(|request| -request.chunk().x));
    assert_eq!(once_each(Unload, &host.run(20)), block(2..=2, -2..=2));

    host.streamer.set_region(region, Rect::new(5.0, -20.0, 5.0, 30.0)).unwrap();
    host.run(100);
    assert_eq!(host.streamer.loaded_count(), 0, "a rectangle without area holds nothing");
}
