//! The trace reader.

mod doubts;
mod forms;
mod recordings;
mod refusals;
mod ticks;

use worldcell_sim::{Frame, Spawn, Trace, TraceError, TraceOptions};

/// Options as the command line gives them, such as `"--step 2 --skip-bad-rows"`.
fn options(flags: &str) -> TraceOptions {
    let mut words = flags.split_whitespace();
    let mut options = TraceOptions::new();
    while let Some(flag) = words.next() {
        options = match flag {
            "--columns" => options.columns(words.next().unwrap().parse().unwrap()),
            "--height" => options.height(words.next().unwrap().parse().unwrap()),
            "--facing" => options.facing(words.next().unwrap().parse().unwrap()),
            "--tick-rate" => options.tick_rate(words.next().unwrap().parse().unwrap()),
            "--step" => options.step(words.next().unwrap().parse().unwrap()),
            "--skip-bad-rows" => options.skip_bad_rows(true),
            _ => panic!("unknown flag {flag}"),
        };
    }
    options
}

fn read(bytes: impl AsRef<[u8]>, flags: &str) -> Result<Trace, TraceError> {
    Trace::read(bytes.as_ref(), &options(flags))
}

/// The ticks, between bars: `-id` despawns, `+id@x,y` spawns and `id@x,y` moves.
fn story(trace: &Trace) -> String {
    let (mut frames, mut frame) = (trace.frames(Spawn::default(), 0), Frame::default());
    let id = |index: u32| trace.id(index.into()).unwrap();
    let tick = |_| {
        frames.fill(&mut frame);
        let despawns = frame.despawns.iter().map(|gone| format!("-{}", id(gone.index)));
        let spawns =
            frame.spawns.iter().map(|new| format!("+{}@{},{}", id(new.index), new.x, new.y));
        let moves = frame.moves.iter().map(|(index, x, y)| format!("{}@{x},{y}", id(index)));
        despawns.chain(spawns).chain(moves).collect::<Vec<_>>().join(" ")
    };
    (0..trace.ticks()).map(tick).collect::<Vec<_>>().join(" | ")
}

fn warnings(trace: &Trace) -> Vec<String> {
    trace.warnings().iter().map(ToString::to_string).collect()
}
