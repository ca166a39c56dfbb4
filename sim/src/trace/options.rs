//! How to read a trace.

use super::columns::{Column, Columns, Wanted};
use super::time::Step;

/// How to read a trace.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    columns: Columns,
    height: Option<Column>,
    facing: Option<Column>,
    pub(super) step: Option<Step>,
    pub(super) tick_rate: Option<f64>,
    pub(super) skip_bad_rows: bool,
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

    /// Where the height is. Without it, the trace is flat.
    pub fn height(self, column: Column) -> Self {
        Self { height: Some(column), ..self }
    }

    /// Where the facing is, in degrees anticlockwise from +x.
    pub fn facing(self, column: Column) -> Self {
        Self { facing: Some(column), ..self }
    }

    /// Makes ticks of this length. In each, an entity's latest row wins.
    pub fn step(self, step: Step) -> Self {
        Self { step: Some(step), ..self }
    }

    /// The rate that the user chose. Without one, times that imply another rate than the default
    /// give a warning.
    pub fn tick_rate(self, hertz: f64) -> Self {
        Self { tick_rate: Some(hertz), ..self }
    }

    /// Counts bad rows in a warning instead of refusing the trace.
    pub fn skip_bad_rows(self, skip_bad_rows: bool) -> Self {
        Self { skip_bad_rows, ..self }
    }

    pub(super) fn wanted(&self) -> Wanted {
        Wanted::new(&self.columns, self.height.as_ref(), self.facing.as_ref())
    }
}
