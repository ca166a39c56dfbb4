//! Failures, timeouts, saves, and answers that come late or twice.

use std::time::Duration;

use worldcell::streaming::RequestKind::{Load, Save, Unload};
use worldcell::streaming::{Anchor, Chunk, ChunkState, Completion, EventKind, Outcome, Ticket};

use crate::host::{Host, ORIGIN, TICK, middle, no_prefetch, one_chunk};

/// A host whose one chunk is loaded, and has just been let go.
fn let_go(dirty: bool) -> Host {
    let (mut host, anchor) = Host::anchored(one_chunk());
    host.run(2);
    if dirty {
        host.streamer.mark_dirty(ORIGIN).unwrap();
    }
    host.streamer.remove_anchor(anchor).unwrap();
    host
}

fn kinds(host: &Host) -> Vec<EventKind> {
    host.events.iter().map(|event| event.kind()).collect()
}

#[test]
fn failing_and_silent_loads_do_not_block_the_others() {
    let (mut host, _) = Host::anchored(no_prefetch());
    let (failing, silent) = ([ORIGIN, Chunk::new(1, 0)], Chunk::new(0, 1));
    let requests = host.run_with(400, |request| match request.chunk() {
        chunk if chunk == silent => None,
        chunk if failing.contains(&chunk) => Some(request.failed()),
        _ => Some(request.done()),
    });
    assert_eq!(host.streamer.loaded_count(), 22);
    for chunk in [failing[0], failing[1], silent] {
        assert!(requests.iter().filter(|request| request.chunk() == chunk).count() > 2);
    }
    assert!(kinds(&host).contains(&EventKind::Failed(Load)));
    assert!(kinds(&host).contains(&EventKind::TimedOut(Load)));
}

#[test]
fn more_retries_than_the_loads_a_tick_still_let_far_chunks_in() {
    let (mut host, _) = Host::anchored(no_prefetch().loads_per_tick(1).retry_delay(Duration::ZERO));
    let is_near = |chunk: Chunk| chunk.x.abs().max(chunk.y.abs()) < 2;
    host.run_with(50, |r| Some(if is_near(r.chunk()) { r.failed() } else { r.done() }));
    assert_eq!(host.streamer.loaded_count(), 16);
}

#[test]
fn the_back_off_doubles_up_to_a_cap() {
    let (mut host, _) = Host::anchored(one_chunk().retry_delay(TICK));
    let mut request = host.next_request();
    for ticks in [1, 2, 4, 8, 16, 32, 64, 128, 128, 128] {
        host.streamer.complete(request.failed());
        let failed_at = host.now;
        request = host.next_request();
        assert_eq!(host.now - TICK - failed_at, TICK * ticks);
    }
}

#[test]
fn loads_in_flight_are_bounded() {
    assert_eq!(Host::anchored(no_prefetch()).0.run_with(50, |_| None).len(), 16);
    assert_eq!(Host::anchored(no_prefetch().loads_in_flight(3)).0.run_with(50, |_| None).len(), 3);
}

#[test]
fn a_load_that_nobody_keeps_any_more_is_released_by_an_unload() {
    let (mut host, anchor) = Host::anchored(one_chunk());
    let load = host.next_request();
    host.streamer.remove_anchor(anchor).unwrap();
    host.run(5);
    assert!(host.streamer.complete(load.done()));
    let unload = host.next_request();
    assert_eq!((unload.kind(), unload.chunk()), (Unload, ORIGIN));
}

#[test]
fn a_load_slower_than_the_timeout_still_counts() {
    let (mut host, _) = Host::anchored(one_chunk());
    let (first, second) = (host.next_request(), host.next_request());
    assert!(host.streamer.complete(first.done()));
    assert!(!host.streamer.complete(second.failed()));
    assert_eq!(host.run(500), []);
    assert_eq!(kinds(&host), [EventKind::TimedOut(Load), EventKind::Loaded]);
}

#[test]
fn only_the_latest_overdue_loads_are_remembered() {
    let (mut host, _) = Host::anchored(one_chunk().timeout(TICK).retry_delay(Duration::ZERO));
    let loads = host.run_with(5000, |_| None);
    assert!(!host.streamer.complete(loads[0].done()));
    assert!(host.streamer.complete(loads[1000].done()));
}

#[test]
fn repeated_and_made_up_tickets_are_harmless() {
    let (mut host, anchor) = Host::anchored(one_chunk());
    let load = host.run(1)[0];
    host.streamer.remove_anchor(anchor).unwrap();
    let unload = host.next_request();
    let made_up =
        [0, 1, u64::MAX].map(|bits| Completion::new(Ticket::from_bits(bits), Outcome::Done));
    for completion in made_up.into_iter().chain([load.done(), load.failed()]) {
        assert!(!host.streamer.complete(completion));
    }
    assert!(host.streamer.complete(unload.done()));
    assert!(!host.streamer.complete(load.done()));
    assert_eq!(host.streamer.stats(), Default::default());
}

#[test]
fn a_chunk_whose_save_fails_stays_loaded_and_dirty_and_is_saved_again() {
    let mut host = let_go(true);
    let save = host.next_request();
    assert_eq!(save.kind(), Save);
    host.streamer.complete(save.failed());
    assert!(host.streamer.is_loaded(ORIGIN) && host.streamer.is_dirty(ORIGIN));
    let rest: Vec<_> = host.run(10).iter().map(|request| request.kind()).collect();
    assert_eq!(rest, [Save, Unload]);
    assert_eq!(kinds(&host), [EventKind::Loaded, EventKind::Failed(Save), EventKind::Unloaded]);
}

#[test]
fn a_chunk_dirtied_during_its_save_is_saved_again() {
    let mut host = let_go(true);
    let save = host.next_request();
    host.streamer.mark_dirty(ORIGIN).unwrap();
    host.streamer.complete(save.done());
    assert!(host.streamer.is_dirty(ORIGIN));
    assert_eq!(host.next_request().kind(), Save);
}

#[test]
fn a_save_that_is_answered_after_its_timeout_cleans_nothing() {
    let mut host = let_go(true);
    let (late, retry) = (host.next_request(), host.next_request());
    assert_eq!(retry.kind(), Save);
    assert!(!host.streamer.complete(late.done()));
    assert!(host.streamer.is_dirty(ORIGIN));
}

#[test]
fn a_chunk_wanted_while_it_unloads_is_loaded_again_afterwards() {
    let mut host = let_go(false);
    let unload = host.next_request();
    host.streamer.add_anchor(Anchor::at(middle(0), middle(0))).unwrap();
    assert_eq!(host.run(5), []);
    assert_eq!(host.streamer.state(ORIGIN), ChunkState::Unloading);
    assert!(host.streamer.mark_dirty(ORIGIN).is_err());
    host.streamer.complete(unload.done());
    assert_eq!(host.tick()[0].kind(), Load);
}

#[test]
fn completions_can_be_made_on_another_thread() {
    let (mut host, _) = Host::anchored(one_chunk());
    let request = host.next_request();
    let completion = std::thread::spawn(move || request.done()).join().unwrap();
    assert!(host.streamer.complete(completion));
    assert!(size_of::<Completion>() <= 16);
}
