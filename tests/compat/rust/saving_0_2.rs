//! Autosave, save-all and the streamer's backlogs, as release 0.2 offers them.

use std::time::Duration;

use worldcell::Result;
use worldcell::streaming::{Anchor, Chunk, Config, Output, RequestKind, Streamer};

/// Answers every request, and counts the saves.
fn answer(streamer: &mut Streamer, output: &Output) -> usize {
    assert!(output.requests().iter().all(|request| streamer.complete(request.done())));
    output.requests().iter().filter(|request| request.kind() == RequestKind::Save).count()
}

#[test]
fn dirty_chunks_are_saved_where_they_are() -> Result<()> {
    let config = Config::new().loads_per_tick(25).autosave(Duration::from_secs(5));
    let (mut streamer, mut output) = (Streamer::new(config.saves_per_tick(1))?, Output::new());
    streamer.add_anchor(Anchor::at(0.0, 0.0))?;
    streamer.tick(Duration::ZERO, &mut output)?;
    answer(&mut streamer, &output);
    (0..3).try_for_each(|x| streamer.mark_dirty(Chunk::new(x, 0)))?;
    for (seconds, saves) in [(1, 0), (7, 1)] {
        streamer.tick(Duration::from_secs(seconds), &mut output)?;
        assert_eq!(answer(&mut streamer, &output), saves);
    }
    let stats = streamer.stats();
    assert_eq!((stats.dirty, stats.save_backlog, stats.unload_backlog), (2, 2, 0));

    streamer.save_all(&mut output);
    assert_eq!(answer(&mut streamer, &output), 2);
    assert_eq!((streamer.stats().dirty, streamer.loaded_count()), (0, 25));
    Ok(())
}
