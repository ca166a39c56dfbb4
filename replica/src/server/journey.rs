//! Carrying a client's session into another cell.
//!
//! Motions are exact as they stand. But the two cells' copies of an entity may differ, so each pair
//! takes along a digest of the values that the client has. Where the new cell's differ, it resends.

use worldcell::World;

use super::connection::{Connection, Ledger};
use super::pairs::{OWNERSHIP, Stage};
use super::payload::{Journey, digest};
use super::rows::{NOBODY, Row, Rows};
use crate::error::{Result, ensure};
use crate::schema::{Layout, each_field};
use crate::wire::MAX_TICK;

/// Cells whose tick numbers differ by no more than a handoff takes are taken to count alike.
const LONGEST_HANDOFF_TICKS: u64 = 8;

fn digest_of(row: &Row, fields: u64) -> u64 {
    each_field(fields).fold(0, |so_far, field| {
        digest(row.slots[field].code.to_le_bytes().iter().chain(row.bytes(field)), so_far)
    })
}

impl Journey {
    pub(super) fn start(
        connection: &mut Connection,
        rows: &Rows,
        layouts: &[Layout],
        next_world_tick: u64,
    ) -> Self {
        connection.ledger.settle();
        let mut ledger = connection.ledger.clone();
        let digests = ledger.pairs.by_id.iter_mut().map(|pair| {
            let Some(row) = rows.get(pair.entity) else {
                pair.known = 0;
                return 0;
            };
            let layout = &layouts[usize::from(row.kind)];
            let withheld = pair.standing.withheld(layout);
            let absent = if row.is_ghost { layout.for_owner } else { 0 };
            pair.known &= !((row.changed_since(pair.round) | absent) & !withheld);
            digest_of(row, pair.known & layout.others & !withheld)
        });
        let digests = digests.collect();
        for transfer in ledger.transfers.by_place.values_mut() {
            transfer.digest = digest(transfer.value.iter(), 0);
        }
        Self { tick: ledger.stream.tick(next_world_tick), ledger, digests }
    }

    /// `client` is its key and its groups. `round` is the last that has been encoded here.
    pub(super) fn end(
        self,
        world: &World,
        rows: &Rows,
        layouts: &[Layout],
        client: (u64, &[u64]),
        (round, next_world_tick): (u64, u64),
    ) -> Result<Ledger> {
        let Self { mut ledger, digests, tick } = self;
        let Ledger { stream, pairs, transfers, .. } = &mut ledger;
        let is_sound =
            stream.is_sound() && pairs.revive(layouts.len()) && digests.len() == pairs.by_id.len();
        ensure(
            is_sound && tick.max(stream.last_sent_tick) <= MAX_TICK,
            "the payload's connection is impossible",
        )?;
        let as_before = next_world_tick.saturating_add_signed(stream.tick_offset);
        if !(tick..=tick + LONGEST_HANDOFF_TICKS).contains(&as_before) {
            stream.tick_offset = tick as i64 - next_world_tick as i64;
        }

        for (id, expected) in digests.into_iter().enumerate() {
            let pair = &mut pairs.by_id[id];
            if !matches!(pair.stage, Stage::Shown | Stage::Kept) {
                continue;
            }
            let row = world.entity_by_key(pair.key).and_then(|entity| rows.get(entity));
            let row = row.filter(|row| row.kind == pair.kind);
            let layout = &layouts[usize::from(pair.kind)];
            let withheld = pair.standing.withheld(layout);
            (pair.entity, pair.round) = (row.map_or(NOBODY, |row| row.entity), round);
            let differs = row.is_none_or(|row| {
                digest_of(row, pair.known & layout.others & !withheld) != expected
            });
            if differs {
                pair.known &= withheld | OWNERSHIP;
            }
            // The world here knows of neither, nor that a ghost there had no owner-only fields.
            let standing = row.map(|row| row.standing(client.0, client.1));
            if differs || standing != Some(pair.standing) || layout.for_owner & !pair.known != 0 {
                pairs.add_errand(id as u32);
            }
        }
        transfers.by_place.retain(|&(id, field), transfer| {
            let row = pairs.by_id.get(id as usize).and_then(|pair| rows.get(pair.entity));
            let value = row.and_then(|row| row.blobs.get(usize::from(field)));
            let value = value.filter(|value| digest(value.iter(), 0) == transfer.digest);
            value.map(|value| transfer.value = value.clone()).is_some() && transfer.is_sound()
        });
        Ok(ledger)
    }
}
