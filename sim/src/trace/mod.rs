//! Recordings of movement, read as people save them.
//!
//! Bytes become [`lines`], whose first thousand give the [`layout`]. With it, lines become
//! [`rows`], and rows a [`timeline`] that yields frames.

mod cells;
mod columns;
mod error;
mod layout;
mod lines;
mod number;
mod rows;
mod time;
mod timeline;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use worldcell::Rect;

pub use columns::Columns;
pub use error::{BadRow, TraceError, Warning};
pub use time::Step;

use self::layout::Layout;
use self::lines::Lines;
use self::rows::RowReader;
use self::timeline::{Sample, Timeline};
use crate::{Despawn, Frame, Spawn};

/// The longest line that a trace may have.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The most lines that a trace may have.
pub const MAX_LINES: u32 = 1_000_000_000;

/// How to read a trace.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    columns: Columns,
    step: Option<Step>,
    skip_bad_rows: bool,
}

impl TraceOptions {
    /// Finds the columns by the header, makes a tick of each distinct time, and refuses bad rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where the time, id and position are.
    pub fn columns(self, columns: Columns) -> Self {
        Self { columns, ..self }
    }

    /// Makes ticks of this length. In each, an entity's latest row wins.
    pub fn step(self, step: Step) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Counts bad rows in a [`Warning`] instead of refusing the trace.
    pub fn skip_bad_rows(self, skip_bad_rows: bool) -> Self {
        Self { skip_bad_rows, ..self }
    }
}

/// A recording: which entities exist on each tick, and where. It has at least one row.
///
/// Entities have the keys `0..entities()`, which serve as their indices in frames too.
#[derive(Clone, Debug)]
pub struct Trace {
    timeline: Timeline,
    column_names: [String; 4],
    warnings: Vec<Warning>,
}

impl Trace {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>, options: &TraceOptions) -> Result<Self, TraceError> {
        Self::read(File::open(path)?, options)
    }

    /// Reads `input` once, to its end. It needs no buffering.
    pub fn read(input: impl Read, options: &TraceOptions) -> Result<Self, TraceError> {
        let mut lines = Lines::new(input);
        let layout = Layout::detect(&mut lines, &options.columns)?;
        let table = RowReader::new(&layout, options).read(&mut lines)?;
        let (timeline, warnings) = Timeline::new(table, options.step)?;
        let column_names = layout.columns.map(|index| match &layout.header {
            Some(header) if !header.names.get(index).is_empty() => header.names.get(index).into(),
            _ => (index + 1).to_string(),
        });
        Ok(Self { timeline, column_names, warnings })
    }

    /// The number of ticks.
    pub fn ticks(&self) -> u64 {
        self.timeline.samples.last().map_or(0, |last| u64::from(last.tick) + 1)
    }

    /// The number of distinct ids.
    pub fn entities(&self) -> usize {
        self.timeline.entities.len()
    }

    /// The most entities that exist on one tick.
    pub fn peak_entities(&self) -> usize {
        let Timeline { entities, departures, .. } = &self.timeline;
        let gone_before =
            |tick| departures.partition_point(|&gone| entities[gone as usize].last_tick < tick);
        let alive = entities.iter().zip(1..).map(|(new, come)| come - gone_before(new.first_tick));
        alive.max().unwrap_or(0)
    }

    /// The id that the file gives the entity with this key.
    pub fn id(&self, key: u64) -> Option<&str> {
        self.timeline.entities.get(usize::try_from(key).ok()?).map(|entity| &*entity.id)
    }

    /// The smallest rectangle that holds every position.
    pub fn extent(&self) -> Rect {
        let nothing = Rect::new(f32::MAX, f32::MAX, f32::MIN, f32::MIN);
        self.timeline.samples.iter().fold(nothing, |rect, &Sample { x, y, .. }| {
            Rect::new(rect.min_x.min(x), rect.min_y.min(y), rect.max_x.max(x), rect.max_y.max(y))
        })
    }

    /// The columns that were read as the time, id, x and y: by name, or else by number.
    pub fn column_names(&self) -> &[String; 4] {
        &self.column_names
    }

    /// What was odd about the file.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Plays the trace from tick 0. Every entity takes its sizes, load and curve from `template`,
    /// and the first `witnesses` to appear take its view too.
    pub fn frames(&self, template: Spawn, witnesses: usize) -> TraceFrames<'_> {
        let Timeline { samples, departures, .. } = &self.timeline;
        TraceFrames { timeline: &self.timeline, samples, departures, template, witnesses, tick: 0 }
    }
}

/// A [`Trace`] being played.
#[derive(Clone, Debug)]
pub struct TraceFrames<'a> {
    timeline: &'a Timeline,
    /// Those still to come, like `departures`.
    samples: &'a [Sample],
    departures: &'a [u32],
    template: Spawn,
    witnesses: usize,
    tick: u32,
}

impl TraceFrames<'_> {
    /// Overwrites `frame` with the next tick. The tick after the last despawns whoever is left.
    pub fn fill(&mut self, frame: &mut Frame) {
        frame.clear();
        let entities = &self.timeline.entities;
        while let [index, rest @ ..] = self.departures
            && entities[*index as usize].last_tick < self.tick
        {
            frame.despawns.push(Despawn { index: *index, key: (*index).into() });
            self.departures = rest;
        }
        while let &[Sample { tick, entity: index, x, y }, ref rest @ ..] = self.samples
            && tick == self.tick
        {
            let entity = &entities[index as usize];
            if entity.first_tick == tick {
                let view =
                    self.template.view.filter(|_| (entity.arrival as usize) < self.witnesses);
                frame.spawns.push(Spawn { index, key: index.into(), x, y, view, ..self.template });
            } else {
                frame.moves.push(index, x, y);
            }
            self.samples = rest;
        }
        self.tick = self.tick.saturating_add(1);
    }
}
