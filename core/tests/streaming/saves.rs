//! Autosave and save-all.

use worldcell::Rect;
use worldcell::streaming::RequestKind::{Save, Unload};
use worldcell::streaming::{Chunk, ChunkState, Config, Output, Request, Streamer};

use crate::host::{Host, ORIGIN, TICK, block, once_each, one_chunk};

/// A host that holds 20 × 20 chunks, all of them dirty.
fn dirty_field(config: Config) -> Host {
    let mut host = Host::new(config.chunk_size(1.0));
    host.streamer.add_region(Rect::new(0.0, 0.0, 20.0, 20.0)).unwrap();
    host.run(200);
    block(0..=19, 0..=19).into_iter().for_each(|chunk| host.streamer.mark_dirty(chunk).unwrap());
    host
}

fn save_all(streamer: &mut Streamer) -> Vec<Request> {
    let mut output = Output::new();
    streamer.save_all(&mut output);
    output.requests().to_vec()
}

#[test]
fn by_default_a_kept_chunk_is_not_saved() {
    let mut host = dirty_field(Config::new());
    assert_eq!((host.run(1000), host.streamer.stats().dirty), (vec![], 400));
}

#[test]
fn autosave_waits_for_its_time_and_is_spread_over_ticks() {
    let config = Config::new().autosave(TICK * 50);
    for (config, most) in [(config.clone(), 8), (config.saves_per_tick(3), 3)] {
        let mut host = dirty_field(config);
        assert_eq!(host.run(50), []);
        let mut ticks = vec![host.run(1)];
        assert_eq!(host.streamer.stats().save_backlog, 400 - ticks[0].len());
        ticks.extend((0..150).map(|_| host.run(1)));
        assert_eq!(ticks.iter().map(Vec::len).max(), Some(most));
        assert_eq!(once_each(Save, &ticks.concat()).len(), 400);
        assert_eq!((host.streamer.stats().dirty, host.streamer.loaded_count()), (0, 400));
    }
}

#[test]
fn a_slow_disk_gets_a_bounded_number_of_autosaves() {
    let mut host = dirty_field(Config::new().autosave(TICK));
    assert_eq!(host.run_with(50, |_| None).len(), 16);
}

#[test]
fn a_change_during_an_autosave_keeps_the_chunk_dirty() {
    let (mut host, _) = Host::anchored(one_chunk().autosave(TICK * 5));
    host.run(1);
    host.streamer.mark_dirty(ORIGIN).unwrap();
    let save = host.next_request();
    host.streamer.mark_dirty(ORIGIN).unwrap();
    assert!(host.streamer.complete(save.done()) && host.streamer.is_dirty(ORIGIN));
    assert_eq!(once_each(Save, &host.run(20)).len(), 1);
    assert!(!host.streamer.is_dirty(ORIGIN));
}

#[test]
fn autosaves_neither_shorten_nor_restart_the_unload_delay() {
    let (mut host, anchor) = Host::anchored(one_chunk().autosave(TICK * 2));
    host.run(1);
    host.streamer.remove_anchor(anchor).unwrap();
    for _ in 0..3 {
        host.streamer.mark_dirty(ORIGIN).unwrap();
        assert!(host.run(10).iter().map(|request| request.kind()).eq([Save]));
    }
    assert_eq!(once_each(Unload, &host.run(1)).len(), 1);
}

#[test]
fn save_all_needs_no_tick_and_repeats_only_what_is_still_dirty() {
    let mut streamer = dirty_field(Config::new()).streamer;
    let saves = save_all(&mut streamer);
    assert_eq!((once_each(Save, &saves).len(), save_all(&mut streamer)), (400, vec![]));

    let (failing, changing) = (Chunk::new(1, 1), Chunk::new(2, 2));
    streamer.mark_dirty(changing).unwrap();
    for save in saves {
        streamer.complete(if save.chunk() == failing { save.failed() } else { save.done() });
    }
    let saves = save_all(&mut streamer);
    assert_eq!(once_each(Save, &saves), [failing, changing].into());
    assert!(saves.iter().all(|save| streamer.complete(save.done())));
    assert_eq!(streamer.stats().dirty, 0);
    assert!(streamer.chunks().all(|(_, state)| state == ChunkState::Loaded));
}

#[test]
fn no_saves_a_tick_is_refused() {
    let error = Streamer::new(Config::new().saves_per_tick(0)).unwrap_err();
    assert!(error.to_string().contains("saves a tick"), "{error}");
}
