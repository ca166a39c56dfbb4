//! Kinds of entity and their fields.

use std::ffi::c_char;

use worldcell_replica::{Audience, Field, Kind, Schema};

use crate::abi::{
    Failure, Outcome, Record, Settings, ask, create, free, init, open, read, some, text, wc_status,
};
use crate::{wc_kind, wc_schema};

/// A kind, and what it does not tell of itself.
pub(crate) struct HostedKind {
    inner: Kind,
    name: String,
    fields: usize,
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_field_form {
    /// A flag.
    Bool = 0,
    /// An integer from `min_integer` to `max_integer`, in as many bits as that range needs.
    Integer = 1,
    /// A number from `min` to `max`, in steps of `precision`.
    Float = 2,
    /// An angle in radians, in `bits` bits. It is set and read as a float, and read from 0 to 2 pi.
    Angle = 3,
    /// The entity's position in the world, on the ground plane, in steps of `precision`.
    Position = 4,
    /// The same, with the height.
    SpatialPosition = 5,
    /// Another entity's key, which a client is told only once it sees that entity.
    Reference = 6,
    /// Up to `max_length` bytes. A long value arrives in parts.
    Bytes = 7,
}

/// Who is sent a field. Other clients read its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_audience {
    /// Every client that sees the entity.
    Everyone = 0,
    /// The client that owns the entity.
    Owner = 1,
    /// The clients in the entity's group.
    Group = 2,
}

/// One field of a kind. Its form says which of the ranges and precisions count. It starts as 0, or
/// as near to 0 as its range allows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_field {
    /// The size of this struct, which `wc_field_init` sets.
    pub size: u32,
    /// A `wc_field_form`. Default `WC_FIELD_FORM_BOOL`.
    pub form: u32,
    /// A `wc_audience`. Default `WC_AUDIENCE_EVERYONE`.
    pub audience: u32,
    /// The coarsest detail level that carries it. Default 3.
    pub detail: u32,
    /// The step of a position or a float. Default 0.01.
    pub precision: f32,
    /// Sends a position with its velocity, which clients follow for up to this many ticks, at most
    /// 127. Default 0: they hold the last position.
    pub extrapolation_ticks: u32,
    /// A float's lowest value. Default 0.
    pub min: f32,
    /// Its highest. Default 1.
    pub max: f32,
    /// An integer's lowest value. Default 0.
    pub min_integer: i64,
    /// Its highest. Default 255.
    pub max_integer: i64,
    /// The most bytes. Default 255.
    pub max_length: usize,
    /// An angle's width, from 1 to 24. Default 8.
    pub bits: u32,
    /// Leave it as it is.
    pub reserved: u32,
}

impl Record for wc_field {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_field {}

impl Default for wc_field {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            form: wc_field_form::Bool as u32,
            audience: wc_audience::Everyone as u32,
            detail: 3,
            precision: 0.01,
            extrapolation_ticks: 0,
            min: 0.0,
            max: 1.0,
            min_integer: 0,
            max_integer: 255,
            max_length: 255,
            bits: 8,
            reserved: 0,
        }
    }
}

impl wc_field {
    fn build(self) -> Outcome<Field> {
        let field = match self.form {
            0 => Field::bool(),
            1 => Field::integer(self.min_integer, self.max_integer),
            2 => Field::float(self.min, self.max, self.precision),
            3 => Field::angle(self.bits),
            4 => Field::position(self.precision),
            5 => Field::position_3d(self.precision),
            6 => Field::reference(),
            7 => Field::bytes(self.max_length),
            other => return Err(Failure::bad_enum("wc_field_form", other)),
        };
        let audience = match self.audience {
            0 => Audience::Everyone,
            1 => Audience::Owner,
            2 => Audience::Group,
            other => return Err(Failure::bad_enum("wc_audience", other)),
        };
        // The schema refuses every level above 3, so a wider one must not wrap.
        let detail = self.detail.try_into().unwrap_or(u8::MAX);
        Ok(field.audience(audience).detail(detail).extrapolate(self.extrapolation_ticks))
    }
}

/// Fills a `wc_field` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_field_init(field: *mut wc_field, size: usize) -> wc_status {
    init(field, size)
}

/// Makes a kind without fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_kind_new(
    name: *const c_char,
    kind: Option<&mut *mut wc_kind>,
) -> wc_status {
    create(kind, || {
        let name = text(name, "name")?;
        Ok(HostedKind { inner: Kind::new(name), name: name.into(), fields: 0 })
    })
}

/// Frees a kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_kind_free(kind: Option<&mut wc_kind>) -> wc_status {
    free(kind)
}

/// Adds a field and gives its number, from 0 on. `wc_schema_add_kind` checks its settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_kind_add_field(
    kind: Option<&mut wc_kind>,
    name: *const c_char,
    field: *const wc_field,
    number: Option<&mut usize>,
) -> wc_status {
    ask(kind, number, |HostedKind { inner, fields, .. }| {
        *inner = inner.clone().field(text(name, "name")?, read(field)?.build()?);
        *fields += 1;
        Ok(*fields - 1)
    })
}

/// Makes a schema without kinds.
#[unsafe(no_mangle)]
pub extern "C" fn wc_schema_new(schema: Option<&mut *mut wc_schema>) -> wc_status {
    create(schema, || Ok(Schema::new()))
}

/// Frees a schema. Servers and clients keep their own copies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_schema_free(schema: Option<&mut wc_schema>) -> wc_status {
    free(schema)
}

/// Adds a copy of a kind and gives its number, from 0 on. A schema has at most 4,096.
#[unsafe(no_mangle)]
pub extern "C" fn wc_schema_add_kind(
    schema: Option<&mut wc_schema>,
    kind: Option<&wc_kind>,
    number: Option<&mut usize>,
) -> wc_status {
    ask(schema, number, |schema| {
        let kind = open(kind)?;
        *schema = schema.clone().with_kind(kind.inner.clone())?;
        Ok(schema.kind(&kind.name).expect("it has just been added"))
    })
}

/// A checksum of all that a client must agree on: names, order, forms and ranges.
#[unsafe(no_mangle)]
pub extern "C" fn wc_schema_fingerprint(
    schema: Option<&wc_schema>,
    fingerprint: Option<&mut u32>,
) -> wc_status {
    ask(schema, fingerprint, |schema| Ok(schema.fingerprint()))
}

/// The number of the kind with this name, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_schema_kind_by_name(
    schema: Option<&wc_schema>,
    name: *const c_char,
    kind: Option<&mut usize>,
) -> wc_status {
    ask(schema, kind, |schema| some(schema.kind(text(name, "name")?)))
}

/// The number of a kind's field with this name, or `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_schema_field_by_name(
    schema: Option<&wc_schema>,
    kind: usize,
    name: *const c_char,
    field: Option<&mut usize>,
) -> wc_status {
    ask(schema, field, |schema| some(schema.field(kind, text(name, "name")?)))
}
