//! Reading an entity on the client, as it was sent or at any time.

use std::any::TypeId;
use std::fmt;

use super::track::{Sample, Track, Tracks};
use crate::schema::{Form, Layout, Replicated, Value};

/// A value moves to the next one that was sent over at most this long, since a longer gap means
/// that it mostly stood still or was predicted well.
const BLEND_TICKS: u64 = 8;

/// A client's copy of one entity.
#[derive(Clone, Copy)]
pub struct Mirror<'a> {
    pub(super) layout: &'a Layout,
    pub(super) track: &'a Track,
    pub(super) tracks: &'a Tracks,
}

impl<'a> Mirror<'a> {
    /// The entity's key.
    pub fn key(&self) -> u64 {
        self.track.key
    }

    /// The number of its kind.
    pub fn kind(&self) -> usize {
        self.track.kind
    }

    /// Whether this client owns it.
    pub fn is_owned(&self) -> bool {
        self.track.is_owned
    }

    /// The server's tick of its newest state.
    pub fn tick(&self) -> u64 {
        self.track.newest().tick
    }

    /// Its newest state, or `None` if it is not a `T`.
    pub fn get<T: Replicated>(&self) -> Option<T> {
        self.at(self.tick() as f64)
    }

    /// Its state at any tick, as [`field_at`](Self::field_at) gives it, or `None` if it is not a `T`.
    pub fn at<T: Replicated>(&self, tick: f64) -> Option<T> {
        let values = (0..).map_while(|field| self.field_at(field, tick));
        (self.layout.rust_type == Some(TypeId::of::<T>())).then(|| T::from_values(values))?
    }

    /// A field's newest value, or `None` if its kind has no such field.
    pub fn field(&self, field: usize) -> Option<Value<'a>> {
        self.field_at(field, self.tick() as f64)
    }

    /// A field's value at any tick, from 32 before the newest datagram's on.
    ///
    /// Positions, angles and floats are interpolated. Past the newest state a position is
    /// extrapolated as far as its field allows. Bytes are always the newest.
    pub fn field_at(&self, field: usize, tick: f64) -> Option<Value<'a>> {
        let form = self.layout.columns.get(field)?.field.form;
        let Track { samples, codes, blobs, .. } = self.track;
        let tick = tick.max(0.0);
        let from = samples.partition_point(|sample| sample.tick as f64 <= tick).saturating_sub(1);
        let to = (from + 1).min(samples.len() - 1);
        let span = (samples[to].tick - samples[from].tick).min(BLEND_TICKS) as f64;
        let left = samples[to].tick as f64 - tick;
        let share = if from == to { 0.0 } else { (1.0 - left / span).max(0.0) };
        let code = |sample: usize| codes[sample * self.layout.columns.len() + field];
        Some(match form {
            Form::Position { .. } => self.position(&samples[from], &samples[to], tick, share),
            Form::Bytes { .. } => Value::Bytes(&blobs[field].bytes),
            Form::Reference => Value::Reference(
                code(from).checked_sub(1).filter(|&key| self.tracks.shown(key).is_some()),
            ),
            _ => form.between(code(from), code(to), share),
        })
    }

    /// Follows the earlier sample, and makes up a `share` of what it will miss the later one by.
    fn position(&self, from: &Sample, to: &Sample, tick: f64, share: f64) -> Value<'a> {
        let grid = self.layout.grid;
        let shown = |sample: &Sample, tick: f64| {
            sample.motion.shown(grid, tick - sample.motion_tick as f64)
        };
        let (now, end) = (shown(from, tick), to.tick as f64);
        let (predicted, sent) = (shown(from, end), shown(to, end));
        Value::Position([0, 1, 2].map(|axis| {
            let steps = now[axis] + (sent[axis] - predicted[axis]) * share;
            (steps * f64::from(grid.precision)) as f32
        }))
    }
}

impl fmt::Debug for Mirror<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct(&self.layout.name);
        out.field("key", &self.key());
        for (column, value) in self.layout.columns.iter().zip((0..).map_while(|at| self.field(at)))
        {
            out.field(&column.name, &value);
        }
        out.finish()
    }
}
