//! Memory levels off, and a warm tick allocates nothing.

use std::time::Duration;

use worldcell::Rect;
use worldcell::streaming::{Anchor, Config, Output, RequestKind, Streamer};

use crate::host::{Host, middle};

#[test]
fn anchors_that_roam_for_ever_stop_allocating() {
    let config = Config::new().chunk_size(16.0).loads_per_tick(200).unloads_per_tick(200);
    let config = config.autosave(Duration::from_millis(300));
    let mut streamer = Streamer::new(config.unload_delay(Duration::from_millis(500))).unwrap();
    let anchors: Vec<_> = (0..50).map(|_| streamer.add_anchor(Anchor::new()).unwrap()).collect();
    let region = streamer.add_region(Rect::default()).unwrap();
    let space = Rect::new(-1e6, -1e6, 1e6, 1e6);
    let mut output = Output::new();
    let mut requests = 0;

    let mut run = |ticks: std::ops::Range<u32>| {
        for tick in ticks {
            let x = 4.0 * tick as f32;
            for (row, &anchor) in anchors.iter().enumerate() {
                streamer.move_anchor(anchor, x + row as f32, 200.0 * row as f32).unwrap();
            }
            let rect = Rect::new(x, -500.0, x + 100.0, -400.0);
            streamer.set_region(region, rect).unwrap();
            streamer.coverage(rect, 5.0, rect, space).unwrap();
            streamer.tick(Duration::from_millis(100) * tick, &mut output).unwrap();
            for request in output.requests() {
                let fails = (request.chunk().x + request.chunk().y) % 17 == 0 && tick % 3 == 0;
                streamer.complete(if fails { request.failed() } else { request.done() });
                if request.kind() == RequestKind::Load && !fails && tick % 4 == 0 {
                    streamer.mark_dirty(request.chunk()).unwrap();
                }
                requests += 1;
            }
        }
    };
    run(0..500);
    assert_eq!(allocation_counter::measure(|| run(500..1500)).count_total, 0);
    assert!(requests > 100_000, "only {requests} requests");
}

/// Ten minutes of a flyer that crosses a chunk in 3 ticks, and so loads at nearly the full rate.
/// Gives the most chunks loaded in each half, and the last backlog.
fn fly(config: Config, dirties: bool) -> ([usize; 2], usize) {
    let (mut host, flyer) = Host::anchored(config);
    let mut peaks = [0; 2];
    for tick in 0..6000 {
        host.streamer.move_anchor(flyer, 170.0 * tick as f32, middle(0)).unwrap();
        for request in host.run(1).iter().filter(|it| dirties && it.kind() == RequestKind::Load) {
            host.streamer.mark_dirty(request.chunk()).unwrap();
        }
        peaks[tick / 3000] = peaks[tick / 3000].max(host.streamer.loaded_count());
    }
    (peaks, host.streamer.stats().unload_backlog)
}

#[test]
fn the_chunks_behind_a_flyer_level_off_at_the_default_rates() {
    for dirties in [false, true] {
        let ([first, second], backlog) = fly(Config::new(), dirties);
        println!("at most {first} chunks, then {second}; a backlog of {backlog}");
        assert!(second <= first + 5 && second < 100 && backlog <= 5);
    }
}

#[test]
fn a_rate_that_is_too_low_is_kept_and_shows_as_a_backlog() {
    let ([_, loaded], backlog) = fly(Config::new().unloads_per_tick(1), false);
    assert!(backlog > 3000 && loaded - backlog < 120, "{loaded} loaded, {backlog} due");
}
