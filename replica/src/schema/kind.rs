//! A kind of entity, as a game declares it and as the encoder needs it.

use std::any::TypeId;

use super::field::{Audience, Field, Form, MAX_BYTES};
use super::value::Value;
use crate::error::{Error, Result};

/// A set of fields is a `u64`, whose top bit the server keeps for itself.
const MAX_FIELDS: usize = 63;

/// A kind of entity: a name, and up to 63 fields, which are numbered from 0.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Kind {
    name: String,
    fields: Vec<(String, Field)>,
}

impl Kind {
    /// A kind without fields.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), fields: Vec::new() }
    }

    /// Adds a field.
    pub fn field(mut self, name: &str, field: Field) -> Self {
        self.fields.push((name.into(), field));
        self
    }
}

/// How a kind's position is sent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grid {
    pub(crate) precision: f32,
    /// 0 for a kind without a position.
    pub(crate) axes: usize,
    pub(crate) extrapolation_ticks: u32,
}

/// A checked field.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) field: Field,
    pub(crate) highest_code: u64,
    pub(crate) default_code: u64,
    /// The width of the highest code.
    pub(crate) bits: u32,
}

/// A checked kind. Each `u64` is a set of its fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) name: String,
    pub(crate) rust_type: Option<TypeId>,
    pub(crate) columns: Vec<Column>,
    pub(crate) grid: Grid,
    pub(crate) position: u64,
    /// All but the position.
    pub(crate) others: u64,
    pub(crate) for_owner: u64,
    pub(crate) for_group: u64,
    pub(crate) references: u64,
    pub(crate) blobs: u64,
    pub(crate) at_detail: [u64; 4],
}

impl Layout {
    pub(crate) fn new(kind: Kind) -> Result<Self> {
        let mut layout = Self { name: kind.name, ..Self::default() };
        let mut blob_bytes = 0_usize;
        for (name, field) in kind.fields {
            if let Form::Bytes { max_len } = field.form {
                blob_bytes = blob_bytes.saturating_add(max_len);
            }
            let fault = match field.form {
                _ if layout.columns.len() == MAX_FIELDS => Some("a kind has at most 63 fields"),
                _ if layout.columns.iter().any(|other| other.name == name) => {
                    Some("another field has that name")
                }
                _ if blob_bytes > MAX_BYTES => Some("a kind's bytes may add up to at most 512 KiB"),
                Form::Position { .. } if layout.position != 0 => Some("a kind has one position"),
                _ => field.fault(),
            };
            if let Some(fault) = fault {
                return Err(Error::Schema { reason: format!("{}.{name}: {fault}", layout.name) });
            }
            layout.push(name, field);
        }
        Ok(layout)
    }

    fn push(&mut self, name: String, field: Field) {
        let bit = 1 << self.columns.len();
        match field.form {
            Form::Position { precision, axes } => {
                self.position = bit;
                self.grid =
                    Grid { precision, axes, extrapolation_ticks: field.extrapolation_ticks };
            }
            Form::Reference => self.references |= bit,
            Form::Bytes { .. } => self.blobs |= bit,
            _ => {}
        }
        match field.audience {
            Audience::Everyone => {}
            Audience::Owner => self.for_owner |= bit,
            Audience::Group => self.for_group |= bit,
        }
        let other = bit & !self.position;
        self.others |= other;
        self.at_detail[..=field.detail.into()].iter_mut().for_each(|fields| *fields |= other);
        let (low, highest_code) = field.form.range();
        self.columns.push(Column {
            name,
            field,
            highest_code,
            default_code: low.min(0).unsigned_abs().min(highest_code),
            bits: u64::BITS - highest_code.leading_zeros(),
        });
    }

    pub(crate) fn column(&self, field: usize) -> Result<&Column> {
        let reason = || format!("{} has no field {field}", self.name);
        self.columns.get(field).ok_or_else(|| Error::Schema { reason: reason() })
    }

    /// The code of a value for a field.
    #[inline]
    pub(crate) fn code(&self, field: usize, value: Value) -> Result<u64> {
        let column = self.column(field)?;
        column.field.form.code(value).ok_or_else(|| self.refusal(column, value))
    }

    #[cold]
    fn refusal(&self, column: &Column, value: Value) -> Error {
        let found = match value {
            Value::Bytes(bytes) => format!("{} bytes", bytes.len()),
            other => format!("{other:?}"),
        };
        let expected = column.field.form.expected();
        Error::Value {
            reason: format!("{}.{} is {found}, but must be {expected}", self.name, column.name),
        }
    }
}

/// The numbers of the fields in a set, rising.
#[inline]
pub(crate) fn each_field(mut fields: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = fields.trailing_zeros() as usize;
        (fields != 0).then(|| {
            fields &= fields - 1;
            first
        })
    })
}
