//! Recordings of movement, read as people save them.
//!
//! Bytes become [`lines`], whose first thousand give the [`layout`]. With it, lines become
//! [`rows`], which [`checks`] looks over, and rows a [`timeline`] that yields [`frames`].

mod checks;
mod columns;
mod error;
mod extent;
mod fields;
mod frames;
mod layout;
mod lines;
mod number;
mod options;
mod rows;
mod time;
mod timeline;
mod warning;

use std::fs::File;
use std::io::Read;
use std::mem;
use std::path::Path;

use worldcell::Rect;

pub use columns::{Column, Columns};
pub use error::{BadRow, MAX_LINE_BYTES, MAX_LINES, TraceError};
pub use frames::TraceFrames;
pub use options::TraceOptions;
pub use time::Step;
pub use warning::Warning;

use self::columns::{FACING, HEIGHT, ID, TIME, X, Y};
use self::extent::Extents;
use self::layout::Layout;
use self::lines::Lines;
use self::rows::RowReader;
use self::timeline::Timeline;
use crate::frame::Spawn;

/// A recording: which entities exist on each tick, and where. It has at least one row.
///
/// Entities have the keys `0..entities()`, which serve as their indices in frames too.
#[derive(Clone, Debug)]
pub struct Trace {
    timeline: Timeline,
    extents: Extents,
    column_names: [String; 4],
    height_name: Option<String>,
    facing_name: Option<String>,
    warnings: Vec<Warning>,
}

impl Trace {
    /// Reads a file.
    ///
    /// # Errors
    /// As [`read`](Self::read), or if the file cannot be opened.
    pub fn open(path: impl AsRef<Path>, options: &TraceOptions) -> Result<Self, TraceError> {
        Self::read(File::open(path)?, options)
    }

    /// Reads `input` once, to its end. It needs no buffering.
    ///
    /// ```
    /// # use worldcell_sim::{Trace, TraceOptions};
    /// let text = "frame,id,x,y\n0,ann,1.5,2\n1,ann,5,6.5\n";
    /// let trace = Trace::read(text.as_bytes(), &TraceOptions::new())?;
    /// assert_eq!((trace.ticks(), trace.id(0)), (2, Some("ann")));
    /// # Ok::<(), worldcell_sim::TraceError>(())
    /// ```
    ///
    /// # Errors
    /// If it is not a table, can be read in more than one way, has a bad row or is over a limit.
    pub fn read(input: impl Read, options: &TraceOptions) -> Result<Self, TraceError> {
        let (mut lines, wanted) = (Lines::new(input), options.wanted());
        let layout = Layout::detect(&mut lines, &wanted)?;
        let mut table = RowReader::new(&layout, &wanted).read(&mut lines, options.skip_bad_rows)?;
        let (extents, strays) = Extents::of(&table.rows);
        let mut warnings = mem::take(&mut table.warnings);
        warnings.extend(checks::check(&table, &layout, options, extents.usual).chain(strays));
        Ok(Self {
            timeline: Timeline::new(table, options.step)?,
            extents,
            column_names: [TIME, ID, X, Y].map(|role| layout.name(role).unwrap_or("-".to_owned())),
            height_name: layout.name(HEIGHT),
            facing_name: layout.name(FACING),
            warnings,
        })
    }

    /// The number of ticks.
    pub fn ticks(&self) -> u64 {
        self.timeline.keyframes.last().map_or(0, |last| u64::from(last.tick) + 1)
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
        self.extents.whole
    }

    /// The same without the few rows, if any, that lie far from all the others.
    pub fn usual_extent(&self) -> Rect {
        self.extents.usual
    }

    /// The columns that were read as the time, id, x and y: by name, or else by number.
    pub fn column_names(&self) -> &[String; 4] {
        &self.column_names
    }

    /// The column that was read as the height, if any.
    pub fn height_name(&self) -> Option<&str> {
        self.height_name.as_deref()
    }

    /// The column that was read as the facing, if any.
    pub fn facing_name(&self) -> Option<&str> {
        self.facing_name.as_deref()
    }

    /// What was odd about the file.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Plays the trace from tick 0. Every entity takes its sizes, load and curve from `template`,
    /// and the first `witnesses` to appear take its view too.
    pub fn frames(&self, template: Spawn, witnesses: usize) -> TraceFrames<'_> {
        TraceFrames::new(&self.timeline, template, witnesses)
    }
}
