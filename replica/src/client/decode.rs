//! Reading a datagram's records. All are read before any is applied, so bad bytes change nothing.

use std::ops::Range;

use super::track::{Track, Tracks};
use crate::error::{Error, Result, ensure};
use crate::schema::{Form, Layout, Schema, each_field};
use crate::wire::{Context, MAX_ID_BITS, Motion, Part, Reader, Tag};

#[derive(Clone, Debug)]
pub(super) enum Record {
    /// Precedes the entity's first state.
    Enter {
        id: u32,
        key: u64,
        kind: usize,
    },
    State {
        id: u32,
        motion: Option<Motion>,
    },
    /// These two follow their entity's state.
    Code {
        id: u32,
        field: usize,
        code: u64,
    },
    Bytes {
        id: u32,
        field: usize,
        bytes: Range<usize>,
    },
    Part {
        id: u32,
        part: Part,
        bytes: Range<usize>,
    },
    Leave {
        id: u32,
        is_kept: bool,
    },
    Owner {
        id: u32,
        is_owned: bool,
    },
    Event {
        serial: u64,
        id: u64,
        payload: Range<usize>,
    },
}

#[derive(Clone, Debug, Default)]
pub(super) struct Decoded {
    pub(super) records: Vec<Record>,
    /// What the records' ranges index.
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Decoder<'a> {
    pub(super) schema: &'a Schema,
    pub(super) tracks: &'a Tracks,
    pub(super) input: Reader<'a>,
    pub(super) context: Context,
    pub(super) base: u32,
    pub(super) coarseness: u32,
    pub(super) decoded: &'a mut Decoded,
}

impl<'a> Decoder<'a> {
    /// Reads every record, and gives the context after the last.
    pub(super) fn run(mut self) -> Result<Context> {
        self.decoded.records.clear();
        self.decoded.bytes.clear();
        while !self.input.is_done() {
            let result = self.record();
            self.input.check().and(result)?;
        }
        Ok(self.context)
    }

    fn record(&mut self) -> Result<()> {
        let record = match Tag::read(&mut self.input)? {
            Tag::Enter => return self.enter(),
            tag @ (Tag::Update | Tag::Fields) => return self.update(tag == Tag::Update),
            tag @ (Tag::Leave | Tag::Hide) => {
                Record::Leave { id: self.id(), is_kept: tag == Tag::Hide }
            }
            Tag::Owner => Record::Owner { id: self.id(), is_owned: self.input.flag() },
            Tag::Part => self.part()?,
            Tag::Event => Record::Event {
                serial: self.context.read_serial(&mut self.input),
                id: self.input.number(4),
                payload: self.blob(usize::MAX)?,
            },
            Tag::IdBits => {
                self.context.id_bits = self.input.take(5) as u8;
                return ensure(u32::from(self.context.id_bits) <= MAX_ID_BITS, "ids are too wide");
            }
        };
        self.decoded.records.push(record);
        Ok(())
    }

    fn id(&mut self) -> u32 {
        self.input.take(self.context.id_bits.into()) as u32
    }

    fn known(&mut self) -> Result<(u32, &'a Track, &'a Layout)> {
        let id = self.id();
        let track = self.tracks.get(id).ok_or(Error::Corrupt { reason: "an id is unknown" })?;
        Ok((id, track, &self.schema.layouts[track.kind]))
    }

    fn blob(&mut self, most: usize) -> Result<Range<usize>> {
        let start = self.decoded.bytes.len();
        self.input.blob(most, &mut self.decoded.bytes).map(|()| start..self.decoded.bytes.len())
    }

    fn enter(&mut self) -> Result<()> {
        let (id, key) = (self.id(), self.context.read_key(&mut self.input));
        let kind = self.input.take(self.schema.kind_bits()) as usize;
        let layout = self.schema.layouts.get(kind);
        let layout = layout.ok_or(Error::Corrupt { reason: "a kind is unknown" })?;
        self.decoded.records.push(Record::Enter { id, key, kind });
        let motion = self.motion(layout, None);
        self.state(id, layout, Some(motion))
    }

    fn update(&mut self, has_motion: bool) -> Result<()> {
        let (id, track, layout) = self.known()?;
        let base = track.as_of(self.base).ok_or(Error::Corrupt { reason: "a base is unknown" })?;
        let age = self.context.tick.wrapping_sub(base.motion_tick) as u32;
        let motion = has_motion.then(|| self.motion(layout, Some((&base.motion, age))));
        self.state(id, layout, motion)
    }

    fn motion(&mut self, layout: &Layout, base: Option<(&Motion, u32)>) -> Motion {
        let is_coarse =
            self.coarseness > 0 && layout.grid.extrapolation_ticks > 0 && self.input.flag();
        let shift = if is_coarse { self.coarseness } else { 0 };
        Motion::read(&mut self.input, &mut self.context, layout.grid, base, shift)
    }

    fn state(&mut self, id: u32, layout: &Layout, motion: Option<Motion>) -> Result<()> {
        self.decoded.records.push(Record::State { id, motion });
        for field in each_field(layout.read_set(&mut self.input)) {
            let column = &layout.columns[field];
            let record = match column.field.form {
                Form::Bytes { max_len } => Record::Bytes { id, field, bytes: self.blob(max_len)? },
                Form::Reference => Record::Code { id, field, code: self.input.number(0) },
                _ => {
                    let code = self.input.take(column.bits);
                    ensure(code <= column.highest_code, "a value is outside its field's range")?;
                    Record::Code { id, field, code }
                }
            };
            self.decoded.records.push(record);
        }
        Ok(())
    }

    fn part(&mut self) -> Result<Record> {
        let (id, _, layout) = self.known()?;
        let part = Part::read(&mut self.input)?;
        let form = layout.columns.get(part.field).map(|column| column.field.form);
        let fits = matches!(form, Some(Form::Bytes { max_len }) if part.total as usize <= max_len);
        ensure(fits, "a part does not fit its field")?;
        let bytes = self.blob((part.total - part.offset) as usize)?;
        ensure(!bytes.is_empty(), "a part is empty").map(|()| Record::Part { id, part, bytes })
    }
}
