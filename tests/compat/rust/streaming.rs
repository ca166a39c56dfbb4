//! A streamer on its own.

use std::time::Duration;

use worldcell::streaming::{
    Anchor, AnchorId, Band, Chunk, ChunkState, Completion, Config, EventKind, Holder, Outcome,
    Output, RegionId, Request, RequestKind, Stats, Streamer, Ticket,
};
use worldcell::{Rect, Result};

const HOME: Chunk = Chunk::new(0, 0);

fn tick(streamer: &mut Streamer, seconds: u64) -> Output {
    let mut output = Output::default();
    streamer.tick(Duration::from_secs(seconds), &mut output).unwrap();
    output
}

fn only_request(output: &Output, kind: RequestKind) -> Request {
    let &[request] = output.requests() else { panic!("{:?}", output.requests()) };
    assert_eq!((request.chunk(), request.kind()), (HOME, kind));
    request
}

fn events(output: &Output) -> Vec<EventKind> {
    output.events().iter().map(|event| event.kind()).collect()
}

fn load_everything(streamer: &mut Streamer, seconds: u64) {
    for request in tick(streamer, seconds).requests() {
        assert!(streamer.complete(request.done()));
    }
}

#[test]
fn a_chunk_fails_loads_saves_and_unloads() -> Result<()> {
    let config = Config::new()
        .load_radius(0)
        .unload_radius(0)
        .unloads_per_tick(1)
        .unload_delay(Duration::from_secs(5))
        .timeout(Duration::from_secs(20))
        .retry_delay(Duration::from_secs(1));
    let mut streamer = Streamer::new(config)?;
    let anchor = streamer.add_anchor(Anchor::default())?;
    assert_eq!(AnchorId::from_bits(anchor.to_bits()).index(), anchor.index());

    let load = only_request(&tick(&mut streamer, 0), RequestKind::Load);
    assert_eq!((streamer.state(HOME), load.band()), (ChunkState::Loading, Some(Band::Immediate)));
    assert!(streamer.complete(load.failed()) && !streamer.complete(load.done()));
    assert_eq!((streamer.state(HOME), streamer.stats().failed), (ChunkState::Failed, 1));
    assert_eq!(events(&tick(&mut streamer, 0)), [EventKind::Failed(RequestKind::Load)]);

    let retry = only_request(&tick(&mut streamer, 2), RequestKind::Load);
    assert_eq!(events(&tick(&mut streamer, 23)), [EventKind::TimedOut(RequestKind::Load)]);
    let late = Completion::new(Ticket::from_bits(retry.ticket().to_bits()), Outcome::Done);
    assert_eq!((late.ticket(), retry.failed().outcome()), (retry.ticket(), Outcome::Failed));
    assert!(streamer.complete(late));
    assert!(streamer.chunks().eq([(HOME, ChunkState::Loaded)]));
    assert!(streamer.holders(HOME).eq([Holder::Anchor(anchor)]));

    streamer.mark_dirty(HOME)?;
    streamer.remove_anchor(anchor)?;
    assert!(streamer.is_dirty(HOME) && tick(&mut streamer, 24).requests().is_empty());
    let save = only_request(&tick(&mut streamer, 30), RequestKind::Save);
    assert_eq!((streamer.state(HOME), streamer.stats().saving), (ChunkState::Saving, 1));
    assert!(streamer.is_loaded(HOME) && streamer.complete(save.done()));
    let unload = only_request(&tick(&mut streamer, 31), RequestKind::Unload);
    assert_eq!((streamer.state(HOME), streamer.stats().unloading), (ChunkState::Unloading, 1));
    streamer.complete(unload.done());

    let mut output = tick(&mut streamer, 32);
    assert_eq!(
        (events(&output), streamer.state(HOME)),
        (vec![EventKind::Unloaded], ChunkState::Absent)
    );
    output.clear();
    assert!(output.events().is_empty());
    Ok(())
}

#[test]
fn the_nearest_chunks_load_first_and_within_the_caps() -> Result<()> {
    let config = Config::default().chunk_size(10.0).loads_per_tick(9).loads_in_flight(10);
    let mut streamer = Streamer::new(config.max_chunks(10_000))?;
    streamer.add_anchor(Anchor::at(5.0, 5.0).weight(2.5))?;
    let mut output = Output::new();
    streamer.tick(Duration::ZERO, &mut output)?;
    let bands: Vec<_> = output.requests().iter().map(|request| request.band().unwrap()).collect();
    assert_eq!((bands[0], &bands[1..]), (Band::Immediate, &[Band::High; 8][..]));
    assert_eq!(tick(&mut streamer, 1).requests().len(), 1);

    assert_eq!(streamer.state(Chunk { x: 4, y: 0 }), ChunkState::Queued);
    assert_eq!(streamer.band(Chunk::new(4, 0)), Some(Band::Normal));
    assert_eq!(streamer.band(Chunk::new(5, 0)), Some(Band::Low));
    assert!(Band::Immediate < Band::High && Band::Low < Band::Prefetch);
    let Stats { anchors, anchors_without_room, regions, queued, loading, loaded, tracked, .. } =
        streamer.stats();
    assert_eq!((anchors, anchors_without_room, regions), (1, 0, 0));
    assert_eq!((queued, loading, loaded), (111, 10, 0));
    assert!(tracked >= 121 && streamer.add_region(Rect::new(0.0, 0.0, 1e4, 1e4)).is_err());
    Ok(())
}

#[test]
fn only_an_anchor_that_travels_prefetches() -> Result<()> {
    let config = Config::new().chunk_size(100.0).load_radius(1).loads_per_tick(100);
    let mut streamer = Streamer::new(config.prefetch_radius(1).prefetch_speed(5.0))?;
    let anchor = streamer.add_anchor(Anchor::at(10.0, 50.0))?;
    load_everything(&mut streamer, 0);
    streamer.teleport_anchor(anchor, 20.0, 50.0)?;
    load_everything(&mut streamer, 1);
    streamer.set_anchor_prefetch(anchor, false)?;
    streamer.move_anchor(anchor, 30.0, 50.0)?;
    load_everything(&mut streamer, 2);
    assert_eq!(streamer.loaded_count(), 9);

    streamer.set_anchor_prefetch(anchor, true)?;
    streamer.move_anchors(&[anchor], &[40.0], &[50.0])?;
    load_everything(&mut streamer, 3);
    assert!(streamer.loaded_count() == 12 && streamer.is_loaded(Chunk::new(2, 0)));
    streamer.set_anchor_weight(anchor, 2.0)?;
    load_everything(&mut streamer, 4);
    assert_eq!(streamer.loaded_count(), 25);
    Ok(())
}

#[test]
fn a_region_holds_the_ground_that_a_cell_needs() -> Result<()> {
    let space = Rect::new(-400.0, -400.0, 400.0, 400.0);
    let west_of = |max_x| Rect { max_x, ..space };
    let mut streamer = Streamer::new(Config::new().chunk_size(100.0).loads_per_tick(100))?;
    assert_eq!(
        (streamer.chunk_size(), streamer.chunk_at(-1.0, 250.0)?),
        (100.0, Chunk::new(-1, 2))
    );
    assert_eq!(streamer.chunk_rect(HOME), Rect::new(0.0, 0.0, 100.0, 100.0));

    let region = streamer.add_region(west_of(100.0))?;
    assert_eq!(RegionId::from_bits(region.to_bits()).index(), region.index());
    load_everything(&mut streamer, 0);
    assert!(streamer.holders(HOME).eq([Holder::Region(region)]));
    let coverage = streamer.coverage(west_of(0.0), 200.0, west_of(300.0), space)?;
    assert_eq!(coverage.unloaded_area(), 100.0 * 800.0);

    streamer.set_region(region, west_of(300.0))?;
    load_everything(&mut streamer, 1);
    let coverage = streamer.coverage(west_of(0.0), 200.0, west_of(300.0), space)?;
    assert_eq!((coverage.loaded(), coverage.unloaded_area()), (west_of(300.0), 0.0));
    streamer.remove_region(region)?;
    assert_eq!(streamer.holders(HOME).count(), 0);
    Ok(())
}
