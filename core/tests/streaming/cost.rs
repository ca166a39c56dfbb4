//! Memory levels off, and a warm tick allocates nothing.

use std::time::Duration;

use worldcell::Rect;
use worldcell::streaming::{Anchor, Config, Output, Streamer};

#[test]
fn anchors_that_roam_for_ever_stop_allocating() {
    let config = Config::new().chunk_size(16.0).loads_per_tick(200).unloads_per_tick(200);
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
                requests += 1;
            }
        }
    };
    run(0..500);
    assert_eq!(allocation_counter::measure(|| run(500..1500)).count_total, 0);
    assert!(requests > 100_000, "only {requests} requests");
}
