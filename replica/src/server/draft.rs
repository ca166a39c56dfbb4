//! Writing single records into a datagram, each whole or not at all.

use worldcell::{EventItem, World};

use super::connection::Ledger;
use super::pairs::{OWNERSHIP, Pair, Sent, Stage};
use super::rows::{NOBODY, Row, Rows, Standing};
use super::transfers::{Place, Progress};
use crate::schema::{Form, Layout, Schema, each_field};
use crate::wire::{Context, Motion, Tag, Writer, width};

/// A value goes in its entity's record up to this length, and up to a quarter of the budget.
const INLINE_BYTES: usize = 128;
/// An entity this many coarse steps away may be sent coarsely.
const FAR_STEPS: u32 = 4;

/// What every client's datagram is made from.
pub(super) struct Source<'a> {
    pub(super) world: &'a World,
    pub(super) schema: &'a Schema,
    pub(super) rows: &'a Rows,
    pub(super) round: u64,
    pub(super) world_tick: u64,
    pub(super) largest_estimate: u32,
}

impl<'a> Source<'a> {
    /// A pair's row. After a handoff, a pair may be here before its entity's ghost.
    pub(super) fn row_of(&self, pair: &mut Pair) -> Option<&'a Row> {
        if pair.entity == NOBODY {
            let row = self.rows.get(self.world.entity_by_key(pair.key)?);
            pair.entity = row.filter(|row| row.kind == pair.kind)?.entity;
        }
        self.rows.get(pair.entity)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fit {
    /// It is written, or needless.
    Done,
    /// The datagram has no room left for it.
    Full,
    /// It needs an errand.
    Later,
}

/// One datagram, while it is written.
pub(super) struct Draft<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) ledger: &'a mut Ledger,
    pub(super) out: &'a mut Writer,
    pub(super) context: Context,
    pub(super) witness_key: u64,
    pub(super) witness_at: [f32; 2],
    pub(super) groups: &'a [u64],
    pub(super) number: u32,
    pub(super) coarseness: u32,
    pub(super) header_bits: usize,
    pub(super) limit_bits: usize,
    pub(super) parts: u32,
    pub(super) events: usize,
    /// The size of the largest datagram that was needed, if it is over the budget.
    pub(super) refused_bits: usize,
}

/// What a state record is to say.
#[derive(Clone, Copy)]
struct Contents<'a> {
    id: u32,
    tag: Tag,
    row: &'a Row,
    layout: &'a Layout,
    fields: u64,
    withheld: u64,
}

impl Draft<'_> {
    /// Keeps what `write` writes if it fits. Else gives its size.
    #[inline(always)]
    fn attempt<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> Result<T, usize> {
        let (start, context) = (self.out.bits(), self.context);
        let written = write(self);
        let end = self.out.bits();
        if end <= self.limit_bits {
            return Ok(written);
        }
        self.out.rewind(start);
        self.context = context;
        Err(end - start)
    }

    /// What becomes of a record of this size that did not fit, and cannot be split.
    fn overflow(&mut self, bits: usize) -> Fit {
        if self.header_bits + bits <= self.limit_bits || self.ledger.stream.is_opening() {
            return Fit::Full;
        }
        self.refused_bits = self.refused_bits.max(self.header_bits + bits);
        Fit::Later
    }

    #[inline(always)]
    fn begin(&mut self, tag: Tag, id: u32) {
        if id >> self.context.id_bits != 0 {
            self.set_id_bits(width(id.into()));
        }
        tag.write(self.out);
        self.out.put(id.into(), self.context.id_bits.into());
    }

    #[cold]
    fn set_id_bits(&mut self, bits: u32) {
        Tag::IdBits.write(self.out);
        self.out.put(bits.into(), 5);
        self.context.id_bits = bits as u8;
    }

    /// Makes ids narrower once the view has shrunk.
    pub(super) fn narrow_ids(&mut self) {
        let needed = width(self.ledger.pairs.by_id.len() as u64).max(4);
        if u32::from(self.context.id_bits) > needed + 1 {
            self.attempt(|draft| draft.set_id_bits(needed)).ok();
        }
    }

    #[inline]
    fn launch(&mut self, sent: Sent) -> Fit {
        self.ledger.pairs.by_id[sent.id as usize].last_number = self.number;
        self.ledger.pairs.sent.push_back(sent);
        Fit::Done
    }

    /// Writes a [`Tag::Leave`] or a [`Tag::Hide`].
    pub(super) fn farewell(&mut self, tag: Tag, id: u32) -> Fit {
        match self.attempt(|draft| draft.begin(tag, id)) {
            Ok(()) => {
                self.launch(Sent { id, tag, is_errand: true, motion: Motion::default(), known: 0 })
            }
            Err(_) => Fit::Full,
        }
    }

    pub(super) fn event(&mut self, event: &EventItem) -> Fit {
        let budget_bytes = self.limit_bits / 8;
        if event.payload().len() > budget_bytes {
            return self.overflow(8 * event.payload().len());
        }
        let written = self.attempt(|draft| {
            Tag::Event.write(draft.out);
            draft.context.write_serial(draft.out, event.serial());
            draft.out.number(event.id(), 4);
            draft.out.blob(event.payload());
        });
        self.events += usize::from(written.is_ok());
        written.map_or_else(|bits| self.overflow(bits), |()| Fit::Done)
    }

    /// Writes as much of a transfer as fits before `end_bits`.
    pub(super) fn part(&mut self, place: Place, end_bits: usize) -> Fit {
        let Some((part, _)) = self.ledger.transfers.next(place) else { return Fit::Done };
        let written = self.attempt(|draft| {
            draft.begin(Tag::Part, place.0);
            part.write(draft.out);
            let room = end_bits.saturating_sub(draft.out.bits());
            let len = room.saturating_sub(2 * width(room as u64 / 8).max(2) as usize) / 8;
            let bytes = draft.ledger.transfers.next(place).map_or(&[][..], |(_, bytes)| bytes);
            let bytes = &bytes[..len.clamp(1, bytes.len())];
            draft.out.blob(bytes);
            bytes.len() as u32
        });
        match written {
            Ok(bytes) => {
                self.ledger.transfers.launch(place, bytes);
                self.parts += 1;
                Fit::Done
            }
            Err(bits) => self.overflow(bits),
        }
    }

    /// Brings the client's copy of a shown entity up to date.
    #[inline]
    pub(super) fn state(&mut self, id: u32, row: &Row, is_errand: bool) -> Fit {
        let layout = &self.source.schema.layouts[usize::from(row.kind)];
        let standing = row.standing(self.witness_key, self.groups);
        if standing != self.ledger.pairs.by_id[id as usize].standing {
            self.change_standing(id, layout, standing);
        }
        let pair = &self.ledger.pairs.by_id[id as usize];
        if pair.last_number == self.number || !pair.is_held && self.awaits_parent(row) {
            return Fit::Later;
        }
        let withheld = standing.withheld(layout);
        let absent = if row.is_ghost { layout.for_owner & !withheld } else { 0 };
        let mut known = pair.known & !(row.changed_since(pair.round) & !withheld) & !absent;
        let carried = layout.at_detail[usize::from(pair.detail & 3)] | withheld | OWNERSHIP;
        let mut fields = carried & !known & !absent;

        let is_quiet =
            pair.is_held && !pair.is_hidden && pair.last_number <= self.ledger.stream.base;
        let is_in_place = is_quiet && pair.motion == row.motion && row.motion.velocity == [0; 3];
        let tag = match pair.is_held {
            false => Tag::Enter,
            true if is_in_place && layout.grid.axes > 0 => Tag::Fields,
            true => Tag::Update,
        };
        for field in each_field(fields & layout.blobs & !withheld) {
            let inline_bytes = INLINE_BYTES.min(self.limit_bits / 32);
            let progress =
                self.ledger.transfers.offer((id, field as u8), &row.blobs[field], inline_bytes);
            fields &= !(u64::from(progress != Progress::Inline) << field);
            known |= u64::from(progress == Progress::Delivered) << field;
        }
        if is_in_place && fields == 0 {
            return Fit::Done;
        }
        let contents = Contents { id, tag, row, layout, fields, withheld };
        match self.attempt(|draft| draft.write_state(contents)) {
            Ok(motion) => self.launch(Sent { id, tag, is_errand, motion, known: known | fields }),
            Err(bits) if 2 * bits <= self.limit_bits - self.header_bits => Fit::Full,
            Err(_) => self.split_state(contents, known),
        }
    }

    #[cold]
    fn change_standing(&mut self, id: u32, layout: &Layout, standing: Standing) {
        let Ledger { stream, pairs, transfers, .. } = self.ledger;
        let old = std::mem::replace(&mut pairs.by_id[id as usize].standing, standing);
        let ownership = if old.is_owner == standing.is_owner { 0 } else { OWNERSHIP };
        let fields = old.withheld(layout) ^ standing.withheld(layout);
        pairs.forget(id, fields | ownership, stream.base);
        transfers.cancel(id, fields);
    }

    /// Whether an enter written now could reach the client without its parent's.
    fn awaits_parent(&self, row: &Row) -> bool {
        let parent = self.source.world.parent(row.entity).ok().flatten();
        let parent =
            parent.and_then(|parent| self.ledger.pairs.shown(self.source.rows.get(parent)?.key));
        parent.is_some_and(|parent| !parent.is_held && parent.last_number != self.number)
    }

    /// Writes the fields that fit of a record too large to wait for room, and leaves the rest to an errand.
    #[cold]
    fn split_state(&mut self, all: Contents, known: u64) -> Fit {
        let (start, context) = (self.out.bits(), self.context);
        let size = |draft: &mut Self, fields: u64| {
            draft.write_state(Contents { fields, ..all });
            let bits = draft.out.bits() - start;
            draft.out.rewind(start);
            draft.context = context;
            bits
        };
        // They take turns, lest those that always change keep the others out.
        let earlier = (1 << (self.ledger.pairs.by_id[all.id as usize].cursor % 64)) - 1;
        let (mut fields, mut least_bits) = (0, usize::MAX);
        for field in each_field(all.fields & !earlier).chain(each_field(all.fields & earlier)) {
            let bits = size(self, fields | 1 << field);
            least_bits = least_bits.min(bits);
            if start + bits > self.limit_bits {
                break;
            }
            fields |= 1 << field;
            self.ledger.pairs.by_id[all.id as usize].cursor = field as u8 + 1;
        }
        // A motion alone is progress, since the fields can then follow without one.
        if fields == 0 && (all.tag == Tag::Fields || start + size(self, 0) > self.limit_bits) {
            let bits = if all.tag == Tag::Fields { least_bits } else { size(self, 0) };
            return self.overflow(bits);
        }
        let motion = self.write_state(Contents { fields, ..all });
        self.ledger.pairs.add_errand(all.id);
        self.launch(Sent {
            id: all.id,
            tag: all.tag,
            is_errand: true,
            motion,
            known: known | fields,
        })
    }

    /// Gives the motion as the client will read it.
    #[inline(always)]
    fn write_state(
        &mut self,
        Contents { id, tag, row, layout, fields, withheld }: Contents,
    ) -> Motion {
        self.begin(tag, id);
        let motion = match tag {
            Tag::Update => {
                let shift = self.shift(row, layout);
                let pair = &self.ledger.pairs.by_id[id as usize];
                let base =
                    (&pair.motion, (self.context.tick as u32).wrapping_sub(pair.motion_tick));
                row.motion.write(self.out, &mut self.context, layout.grid, Some(base), shift)
            }
            Tag::Enter => self.write_entrance(row, layout),
            _ => row.motion,
        };
        layout.write_set(self.out, fields & !OWNERSHIP);
        for field in each_field(fields & !OWNERSHIP) {
            let (column, is_withheld) = (&layout.columns[field], withheld >> field & 1 == 1);
            let code = if is_withheld { column.default_code } else { row.slots[field].code };
            match column.field.form {
                Form::Bytes { .. } => {
                    self.out.blob(if is_withheld { &[] } else { row.bytes(field) })
                }
                Form::Reference => self.out.number(self.ledger.pairs.resolve(id, field, code), 0),
                _ => self.out.put_wide(code, column.bits),
            }
        }
        if fields & OWNERSHIP != 0 {
            self.begin(Tag::Owner, id);
            self.out.flag(row.owner == Some(self.witness_key));
        }
        motion
    }

    fn write_entrance(&mut self, row: &Row, layout: &Layout) -> Motion {
        self.context.write_key(self.out, row.key);
        self.out.put(row.kind.into(), self.source.schema.kind_bits());
        let shift = self.shift(row, layout);
        row.motion.write(self.out, &mut self.context, layout.grid, None, shift)
    }

    /// Chooses and writes whether a motion is coarse. Only a moving entity's is, since its stop is
    /// sure to be sent.
    #[inline(always)]
    fn shift(&mut self, row: &Row, layout: &Layout) -> u32 {
        if self.coarseness == 0 || layout.grid.extrapolation_ticks == 0 {
            return 0;
        }
        let precision = layout.grid.precision;
        let apart = |axis: usize| {
            (row.motion.position[axis] as f32 * precision - self.witness_at[axis]).abs()
        };
        let is_far = apart(0).max(apart(1)) >= (FAR_STEPS << self.coarseness) as f32 * precision;
        let is_coarse = is_far && row.motion.velocity != [0; 3];
        self.out.flag(is_coarse);
        if is_coarse { self.coarseness } else { 0 }
    }

    /// Whether the client may still be sent a transfer's value, and can place it.
    pub(super) fn may_send(&mut self, (id, field): Place) -> bool {
        let Some(pair) = self.ledger.pairs.by_id.get(id as usize) else { return false };
        let Some(row) = self.source.rows.get(pair.entity) else { return false };
        let layout = &self.source.schema.layouts[usize::from(row.kind)];
        let withheld = row.standing(self.witness_key, self.groups).withheld(layout);
        pair.is_held && pair.stage == Stage::Shown && withheld >> field & 1 == 0
    }
}
