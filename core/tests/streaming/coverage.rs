//! The loaded rectangle and unloaded area that a cell reports.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::Rect;
use worldcell::streaming::Config;

use crate::host::Host;

const SPACE: Rect = Rect::new(-4000.0, -4000.0, 4000.0, 4000.0);

fn with_loaded(chunk_size: f32, rects: &[Rect]) -> Host {
    let mut host = Host::new(Config::new().chunk_size(chunk_size).loads_per_tick(u32::MAX));
    for &rect in rects {
        host.streamer.add_region(rect).unwrap();
    }
    host.run(1);
    host
}

fn columns(min_x: f32, max_x: f32) -> Rect {
    Rect { min_x, max_x, ..SPACE }
}

fn intersection(a: Rect, b: Rect) -> Rect {
    let (min_x, min_y) = (a.min_x.max(b.min_x), a.min_y.max(b.min_y));
    Rect::new(min_x, min_y, a.max_x.min(b.max_x), a.max_y.min(b.max_y))
}

#[test]
fn the_loaded_edge_stops_at_the_first_missing_column() {
    let host = with_loaded(53.0, &[columns(-530.0, 4000.0), columns(-2000.0, -600.0)]);
    let coverage = host.streamer.coverage(columns(0.0, 4000.0), 500.0, SPACE, SPACE).unwrap();
    assert_eq!((coverage.loaded(), coverage.unloaded_area()), (columns(-530.0, 4000.0), 0.0));
}

#[test]
fn the_unloaded_area_counts_the_margin_and_not_the_look_ahead() {
    let host = with_loaded(100.0, &[columns(-4000.0, 300.0)]);
    for (split, area) in [(0.0, 1.6e6), (-100.0, 0.8e6), (-150.0, 0.4e6), (-200.0, 0.0)] {
        let logical = columns(-4000.0, split);
        let coverage = host.streamer.coverage(logical, 500.0, SPACE, SPACE).unwrap();
        assert_eq!((coverage.loaded(), coverage.unloaded_area()), (columns(-4000.0, 300.0), area));
    }
}

#[test]
fn chunks_loaded_for_others_do_not_hold_back_the_other_axis() {
    let interest = Rect::new(-200.0, -200.0, 200.0, 1000.0);
    let host = with_loaded(100.0, &[interest, Rect::new(-3000.0, -200.0, 3000.0, 200.0)]);
    let logical = Rect::new(-100.0, -100.0, 100.0, 100.0);
    assert_eq!(host.streamer.coverage(logical, 100.0, interest, SPACE).unwrap().loaded(), interest);
}

#[test]
fn a_cell_without_area_can_grow_once_its_interest_is_loaded() {
    for (edge, margin) in [(4000.0, 0.0), (4000.0, 500.0), (3950.0, 0.0)] {
        let interest = columns(2000.0, 4000.0);
        let host = with_loaded(100.0, &[interest]);
        let coverage = host.streamer.coverage(columns(edge, edge), margin, interest, SPACE);
        assert_eq!(coverage.unwrap().loaded(), interest);
    }
}

#[test]
fn coverage_agrees_with_a_count_of_every_chunk() {
    let mut rng = Pcg64::seed_from_u64(3);
    let (mut complete, mut partial) = (0, 0);
    for _ in 0..500 {
        let mut rect = |reach: i32| {
            let mut edge = || rng.random_range(0..reach) as f32;
            Rect::new(-edge(), -edge(), edge(), edge())
        };
        let (logical, space) = (rect(900), rect(9000));
        let host = with_loaded(100.0, &[rect(2500), rect(2500), rect(1000)]);
        let Rect { min_x, min_y, max_x, max_y } = intersection(logical, space);
        let grown = Rect::new(min_x - 150.0, min_y - 150.0, max_x + 150.0, max_y + 150.0);
        let needed = intersection(grown, space);
        let loaded_within = |rect| -> f64 {
            let rects = host.streamer.chunks().map(|(chunk, _)| host.streamer.chunk_rect(chunk));
            rects.map(|chunk| intersection(chunk, rect).area()).sum()
        };

        let coverage = host.streamer.coverage(logical, 150.0, SPACE, space).unwrap();
        let loaded = coverage.loaded();
        assert_eq!(coverage.unloaded_area(), needed.area() - loaded_within(needed));
        assert_eq!(loaded_within(loaded), loaded.area());
        assert_eq!(intersection(loaded, space), loaded);
        if coverage.unloaded_area() == 0.0 {
            assert_eq!(intersection(loaded, needed), needed);
            complete += 1;
        } else {
            assert_eq!(intersection(loaded, needed), loaded);
            partial += 1;
        }
    }
    assert!(complete > 50 && partial > 50, "{complete} complete, {partial} partial");
}
