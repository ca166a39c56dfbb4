//! Reads and writes what a witness's client holds and is owed.

use super::v1;
use super::v2::WHOLE_VIEW;
use crate::base::error::Result;
use crate::base::format::to_bytes;
use crate::handoff::MESSAGE;
use crate::interest::{SavedEntity, SavedPair, SavedView};

/// The empty view of a witness that this recovery restores.
///
/// Its session and packet number are above any that it can have had. Sessions differ in their low
/// bits too, for hosts that send only those.
pub(in crate::cell) fn restored(recovery: u64) -> SavedView {
    let (session, next_packet) = ((recovery as u32).wrapping_mul(0x1_009D), recovery << 32);
    SavedView { session, next_packet, owes_session: true, ..SavedView::default() }
}

/// For a cell that speaks this version of the protocol.
pub(in crate::cell) fn write(view: SavedView, version: u16) -> Vec<u8> {
    if version >= 2 {
        let mut bytes = to_bytes(&v1::View::default());
        WHOLE_VIEW.append(&view, &mut bytes);
        return bytes;
    }
    // Version 1 cannot take packets in flight over, or tell a client to drop a retained copy.
    let SavedView { next_packet, pairs, leaves, retained, .. } = view.without_flights();
    let entity = |SavedEntity { key, parent_key, depth }| (key, parent_key, depth);
    let pair = |pair: SavedPair| v1::Pair {
        entity: entity(pair.entity),
        detail: pair.detail,
        lag: pair.lag,
        wait: pair.wait.max(pair.is_changed.into()),
        is_unconfirmed: pair.is_unconfirmed,
    };
    let copies = retained.into_iter().map(|(key, _)| (key, 0, 0));
    let copies = copies.filter(|&(key, ..)| pairs.iter().all(|pair| pair.entity.key != key));
    let leaves = leaves.into_iter().map(entity).chain(copies).collect();
    to_bytes(&v1::View { next_packet, pairs: pairs.into_iter().map(pair).collect(), leaves })
}

pub(in crate::cell) fn read(bytes: &[u8]) -> Result<SavedView> {
    let (record, more) = MESSAGE.read_extended::<v1::View>(bytes, &[WHOLE_VIEW])?;
    if let Some(view) = more.get(WHOLE_VIEW)? {
        return Ok(view);
    }
    let entity = |(key, parent_key, depth)| SavedEntity { key, parent_key, depth };
    let pair = |pair: v1::Pair| SavedPair {
        entity: entity(pair.entity),
        detail: pair.detail,
        held_detail: None,
        baseline_age: 1,
        lag: pair.lag,
        is_changed: pair.wait > 0,
        wait: pair.wait,
        is_unconfirmed: pair.is_unconfirmed,
        is_lost: pair.is_unconfirmed,
        mirror: None,
    };
    Ok(SavedView {
        session: restored(record.next_packet >> 32).session,
        next_packet: record.next_packet,
        pairs: record.pairs.into_iter().map(pair).collect(),
        leaves: record.leaves.into_iter().map(entity).collect(),
        ..SavedView::default()
    })
}
