//! The bytes in which an entity, and its client's connection, pass between cells.
//!
//! A ghost's payload is an image of the values. A version and the schema's fingerprint come first.
//! Values have fixed places, with bytes fields last, so that a change of one leaves the rest as it was.
//!
//! A handoff's or a checkpoint's is the version and a [`Luggage`], which any schema can open.

use serde::{Deserialize, Serialize};

use super::connection::{Ledger, Terms};
use super::rows::Row;
use crate::error::{Error, Result, ensure};
use crate::schema::{Schema, Value, each_field};

const VERSION: u8 = 1;
/// The kind of an entity that is not replicated, such as a client's camera.
const NO_KIND: u16 = u16::MAX;

/// An entity's values, as a payload has them.
pub(super) struct Image<'a> {
    pub(super) kind: usize,
    pub(super) owner: Option<u64>,
    pub(super) group: Option<u64>,
    pub(super) fields: u64,
    pub(super) codes: [u64; 63],
    pub(super) blobs: [&'a [u8]; 63],
}

/// What goes with an entity in a handoff or a checkpoint.
#[derive(Serialize, Deserialize)]
pub(super) struct Luggage<'a> {
    pub(super) image: &'a [u8],
    /// The entity's client, and the generation of its session.
    pub(super) client: Option<(Terms, u32)>,
    pub(super) extra: &'a [u8],
    /// A [`Journey`], apart so that a checkpoint never depends on its form.
    pub(super) journey: &'a [u8],
}

impl<'a> Luggage<'a> {
    pub(super) fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        out.clear();
        out.push(VERSION);
        append(out, self)
    }

    pub(super) fn read(mut bytes: &'a [u8]) -> Result<Self> {
        match number(&mut bytes, 1)? as u8 {
            VERSION => read(bytes),
            found => Err(Error::Version { found, supported: VERSION }),
        }
    }
}

/// A session that goes on in another cell.
#[derive(Serialize, Deserialize)]
pub(super) struct Journey {
    pub(super) ledger: Ledger,
    /// For each pair, of the fields that the client is known to have.
    pub(super) digests: Vec<u64>,
    /// The client's tick for the next datagram.
    pub(super) tick: u64,
}

pub(super) fn write_image(
    out: &mut Vec<u8>,
    schema: &Schema,
    row: Option<&Row>,
    is_for_ghost: bool,
) {
    out.clear();
    out.push(VERSION);
    out.extend(schema.fingerprint().to_le_bytes());
    out.extend(row.map_or(NO_KIND, |row| row.kind).to_le_bytes());
    let Some(row) = row else { return };
    let layout = &schema.layouts[usize::from(row.kind)];
    let fields = if is_for_ghost { layout.others & !layout.for_owner } else { layout.others };
    // An entity mostly owns itself and has no group.
    let owner = row.owner.filter(|&owner| owner != row.key);
    out.push(
        u8::from(row.owner.is_some())
            | u8::from(owner.is_some()) << 1
            | u8::from(row.group.is_some()) << 2,
    );
    out.extend([owner, row.group].into_iter().flatten().flat_map(u64::to_le_bytes));
    // The cells need not agree on audiences.
    out.extend(&fields.to_le_bytes()[..layout.columns.len().div_ceil(8)]);
    for field in each_field(fields & !layout.blobs) {
        out.extend(
            &row.slots[field].code.to_le_bytes()[..layout.columns[field].bits.div_ceil(8) as usize],
        );
    }
    for bytes in each_field(fields & layout.blobs).map(|field| row.bytes(field)) {
        out.extend(&(bytes.len() as u32).to_le_bytes()[..3]);
        out.extend(bytes);
    }
}

fn take<'a>(input: &mut &'a [u8], len: usize) -> Result<&'a [u8]> {
    input.split_off(..len).ok_or(Error::Corrupt { reason: "the payload ends early" })
}

fn number(input: &mut &[u8], len: usize) -> Result<u64> {
    Ok(take(input, len)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

pub(super) fn read_image<'a>(
    input: &mut &'a [u8],
    schema: &Schema,
    key: u64,
) -> Result<Option<Image<'a>>> {
    match (number(input, 1)? as u8, number(input, 4)? as u32) {
        (VERSION, theirs) if theirs == schema.fingerprint() => {}
        (VERSION, theirs) => return Err(Error::Fingerprint { ours: schema.fingerprint(), theirs }),
        (found, _) => return Err(Error::Version { found, supported: VERSION }),
    }
    let kind = number(input, 2)? as usize;
    if kind == NO_KIND.into() {
        return Ok(None);
    }
    let flags = number(input, 1)?;
    let layout = schema.layouts.get(kind).ok_or(Error::Corrupt { reason: "a kind is unknown" })?;
    let mut optional = |flag: u64| (flags & flag != 0).then(|| number(input, 8)).transpose();
    let (owner, group) = (optional(2)?.or((flags & 1 != 0).then_some(key)), optional(4)?);
    let fields = number(input, layout.columns.len().div_ceil(8))?;
    ensure(fields & !layout.others == 0, "a field is unknown")?;
    let mut image = Image { kind, owner, group, fields, codes: [0; 63], blobs: [&[]; 63] };
    for field in each_field(fields & !layout.blobs) {
        let column = &layout.columns[field];
        image.codes[field] = number(input, column.bits.div_ceil(8) as usize)?;
        ensure(image.codes[field] <= column.highest_code, "a value is outside its field's range")?;
    }
    for field in each_field(fields & layout.blobs) {
        let len = number(input, 3)? as usize;
        image.blobs[field] = take(input, len)?;
        layout.code(field, Value::Bytes(image.blobs[field]))?;
    }
    Ok(Some(image))
}

pub(super) fn append(out: &mut Vec<u8>, value: &impl Serialize) -> Result<()> {
    let written = postcard::to_extend(value, std::mem::take(out));
    *out = written
        .map_err(|cause| Error::Conflict { reason: format!("cannot write a payload: {cause}") })?;
    Ok(())
}

pub(super) fn read<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|_| Error::Corrupt { reason: "the payload's connection cannot be read" })
}

/// FNV-1a, since cells on any platform must agree on it.
pub(super) fn digest<'a>(bytes: impl IntoIterator<Item = &'a u8>, so_far: u64) -> u64 {
    let start = so_far ^ 0xcbf2_9ce4_8422_2325;
    bytes
        .into_iter()
        .fold(start, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
