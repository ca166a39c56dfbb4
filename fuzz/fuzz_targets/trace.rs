//! Any bytes as a trace. One that is accepted must give sound frames, and the same ones in another
//! encoding and with other line ends.
//!
//! A file can start with options: `!`, then the step and the columns, each ended by `!`.
#![no_main]

use worldcell_fuzz::Population;
use worldcell_sim::{Frame, Spawn, Trace, TraceOptions};

const MOST_TICKS: u64 = 200;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (options, file) = split_options(bytes);
    let played = play(file, &options);

    if let Ok(text) = str::from_utf8(file)
        && !text.contains(['\0', '\r', '\u{feff}'])
    {
        let resaved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = resaved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        if let Some(frames) = play(&utf16, &options) {
            assert!(played.is_none_or(|played| played == frames), "UTF-16 reads differently");
        } else {
            assert!(played.is_none(), "only UTF-16 is refused");
        }
    }
});

fn split_options(bytes: &[u8]) -> (TraceOptions, &[u8]) {
    let mut options = TraceOptions::new().skip_bad_rows(bytes.len() % 2 == 1);
    let parts: Vec<_> = bytes.splitn(4, |&byte| byte == b'!').collect();
    let &[b"", step, columns, file] = parts.as_slice() else { return (options, bytes) };
    if let Ok(step) = String::from_utf8_lossy(step).parse() {
        options = options.step(step);
    }
    if let Ok(columns) = String::from_utf8_lossy(columns).parse() {
        options = options.columns(columns);
    }
    (options, file)
}

fn play(file: &[u8], options: &TraceOptions) -> Option<Vec<Frame>> {
    let trace = Trace::read(file, options).map_err(|error| error.to_string()).ok()?;
    assert!(trace.warnings().iter().all(|warning| !warning.to_string().is_empty()));
    assert!((0..trace.entities() as u64).all(|key| trace.id(key).is_some()));
    let extent = trace.extent();
    assert!(extent.min_x <= extent.max_x && extent.min_y <= extent.max_y);

    let mut source = trace.frames(Spawn::default(), usize::MAX);
    let mut frames = vec![Frame::default(); MOST_TICKS.min(trace.ticks() + 1) as usize];
    let (mut population, mut peak) = (Population::default(), 0);
    for frame in &mut frames {
        source.fill(frame);
        population.apply(frame);
        peak = population.alive().max(peak);
    }
    if trace.ticks() < MOST_TICKS {
        let spawns: usize = frames.iter().map(|frame| frame.spawns.len()).sum();
        assert_eq!((spawns, peak), (trace.entities(), trace.peak_entities()));
        assert_eq!(population.alive(), 0);
    }
    Some(frames)
}
