//! What follows the header: records, each of which starts with a tag.

use super::bits::{Reader, Writer};
use crate::error::{Error, Result, ensure};
use crate::schema::{Layout, each_field};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "server", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Tag {
    Update,
    Enter,
    Leave,
    /// An update without a motion.
    Fields,
    /// A leave after which the client keeps its copy.
    Hide,
    Owner,
    IdBits,
    Part,
    Event,
}

const RARE_TAGS: [Tag; 6] =
    [Tag::Fields, Tag::Hide, Tag::Owner, Tag::IdBits, Tag::Part, Tag::Event];

impl Tag {
    #[inline(always)]
    pub(crate) fn write(self, out: &mut Writer) {
        match self as u32 {
            zeros @ ..3 => out.put(1 << zeros, zeros + 1),
            rare => out.put(u64::from(rare - 3) << 4 | 1 << 3, 7),
        }
    }

    pub(crate) fn read(input: &mut Reader) -> Result<Self> {
        let tag = match input.zeros(4) {
            3 => RARE_TAGS.get(input.take(3) as usize),
            zeros => [Self::Update, Self::Enter, Self::Leave].get(zeros as usize),
        };
        tag.copied().ok_or(Error::Corrupt { reason: "a record is of no known type" })
    }
}

impl Layout {
    /// With many fields, one bit first says whether any follows.
    #[inline]
    fn has_summary_bit(&self) -> bool {
        self.columns.len() > 3
    }

    /// Writes which of the fields other than the position follow.
    #[inline]
    pub(crate) fn write_set(&self, out: &mut Writer, fields: u64) {
        if self.has_summary_bit() {
            out.flag(fields != 0);
            if fields == 0 {
                return;
            }
        }
        let before = self.position.wrapping_sub(1);
        let count = self.columns.len() - usize::from(self.position != 0);
        out.put_wide(fields & before | (fields & !before) >> 1, count as u32);
    }

    pub(crate) fn read_set(&self, input: &mut Reader) -> u64 {
        if self.has_summary_bit() && !input.flag() {
            return 0;
        }
        each_field(self.others).fold(0, |fields, field| fields | input.take(1) << field)
    }
}

/// Where the bytes that follow belong in a long value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub(crate) field: usize,
    /// Tells this value from the field's last.
    pub(crate) transfer: u32,
    pub(crate) total: u32,
    pub(crate) offset: u32,
}

impl Part {
    pub(crate) fn write(&self, out: &mut Writer) {
        out.put(self.field as u64, 6);
        out.number(self.transfer.into(), 2);
        out.number(self.total.into(), 10);
        out.number(self.offset.into(), 10);
    }

    pub(crate) fn read(input: &mut Reader) -> Result<Self> {
        let field = input.take(6) as usize;
        let [transfer, total, offset] = [2, 10, 10].map(|order| input.number(order));
        ensure(transfer.max(total) <= u32::MAX.into() && offset < total, "a part is out of range")?;
        Ok(Self { field, transfer: transfer as u32, total: total as u32, offset: offset as u32 })
    }
}
