//! Values of fields, in the types that C has for them.

use bytemuck::TransparentWrapper;
use worldcell_replica::{FieldValue, Value};

use crate::abi::{Failure, Outcome, wc_status};
use crate::wc_flag;

/// In place of an entity's key, where there is none.
pub const WC_NO_KEY: u64 = 0xFFFF_FFFF_FFFF_FFFF;

pub(super) fn optional_key(key: u64) -> Option<u64> {
    (key != WC_NO_KEY).then_some(key)
}

/// A flag in one of the host's columns.
#[derive(TransparentWrapper)]
#[repr(transparent)]
pub(super) struct Flag(wc_flag);

impl FieldValue for Flag {
    fn to_value(&self) -> Value<'_> {
        Value::Bool(self.0 != 0)
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        bool::from_value(value).map(|flag| Self(flag.into()))
    }
}

/// A reference, which is a key or `WC_NO_KEY`.
#[derive(TransparentWrapper)]
#[repr(transparent)]
pub(super) struct Reference(u64);

impl FieldValue for Reference {
    fn to_value(&self) -> Value<'_> {
        Value::Reference(optional_key(self.0))
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        Option::<u64>::from_value(value).map(|key| Self(key.unwrap_or(WC_NO_KEY)))
    }
}

/// A field's value as the type that the host has asked for.
#[inline]
pub(super) fn typed<T: FieldValue>(field: usize, value: Value<'_>) -> Outcome<T> {
    T::from_value(value).ok_or_else(|| other_form(field, value))
}

pub(super) fn bytes_of(field: usize, value: Value<'_>) -> Outcome<impl Iterator<Item = u8>> {
    match value {
        Value::Bytes(bytes) => Ok(bytes.iter().copied()),
        other => Err(other_form(field, other)),
    }
}

#[cold]
fn other_form(field: usize, value: Value<'_>) -> Failure {
    let form = match value {
        Value::Position(_) => "a position",
        Value::Float(_) => "a float",
        Value::Bool(_) => "a bool",
        Value::Integer(_) => "an integer",
        Value::Reference(_) => "a reference",
        Value::Bytes(_) => "bytes",
        _ => "another form",
    };
    let cause = format!("field {field} holds {form}, and must be read as that");
    Failure::new(wc_status::WC_ERROR_INVALID_VALUE, cause)
}
