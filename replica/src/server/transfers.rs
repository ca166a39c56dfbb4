//! Long values on their way to one client, in parts.
//!
//! Every datagram's fate is learned exactly, so each byte is unsent, in flight or delivered.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pairs::Pairs;
use super::stream::Flight;
use crate::wire::Part;

/// A pair's id and a field.
pub(super) type Place = (u32, u8);

/// It is kept once done, as the record of which value the client has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Transfer {
    number: u32,
    #[serde(skip)]
    pub(super) value: Arc<Vec<u8>>,
    /// Stands for the value during a handoff.
    pub(super) digest: u64,
    unsent: VecDeque<Range<u32>>,
    missing_bytes: u32,
}

impl Transfer {
    pub(super) fn is_sound(&self) -> bool {
        self.unsent.iter().all(|range| !range.is_empty() && range.end as usize <= self.value.len())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SentPart {
    place: Place,
    number: u32,
    range: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Progress {
    /// Short enough to go in its entity's record.
    Inline,
    Underway,
    Delivered,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Transfers {
    pub(super) by_place: BTreeMap<Place, Transfer>,
    /// Those with unsent bytes, which take turns.
    pub(super) turns: VecDeque<Place>,
    sent: VecDeque<SentPart>,
    next_number: u32,
}

impl Transfers {
    /// Sees to it that the client gets a value. One that is underway is finished first, or a value
    /// that keeps changing would never arrive.
    pub(super) fn offer(
        &mut self,
        place: Place,
        value: &Arc<Vec<u8>>,
        inline_bytes: usize,
    ) -> Progress {
        match self.by_place.get(&place) {
            Some(old) if old.missing_bytes == 0 && old.value == *value => {
                return Progress::Delivered;
            }
            _ if value.len() <= inline_bytes => {
                self.by_place.remove(&place);
                return Progress::Inline;
            }
            Some(old) if old.missing_bytes > 0 => return Progress::Underway,
            _ => {}
        }
        let (number, missing_bytes) = (self.next_number, value.len() as u32);
        let unsent = std::iter::once(0..missing_bytes).collect();
        self.by_place.insert(
            place,
            Transfer { number, value: value.clone(), digest: 0, unsent, missing_bytes },
        );
        self.next_number = number.wrapping_add(1);
        self.turns.push_back(place);
        Progress::Underway
    }

    /// Drops a pair's transfers of these fields.
    pub(super) fn cancel(&mut self, id: u32, fields: u64) {
        if !self.by_place.is_empty() {
            let is_meant = |place: &Place, _: &mut Transfer| fields >> place.1 & 1 == 1;
            self.by_place.extract_if((id, 0)..(id, 63), is_meant).for_each(drop);
        }
    }

    /// The first run of unsent bytes at a place.
    pub(super) fn next(&self, place: Place) -> Option<(Part, &[u8])> {
        let Transfer { number, value, unsent, .. } = self.by_place.get(&place)?;
        let Range { start, end } = *unsent.front()?;
        let part = Part {
            field: place.1.into(),
            transfer: *number,
            total: value.len() as u32,
            offset: start,
        };
        Some((part, &value[start as usize..end as usize]))
    }

    /// Notes that so much of `next` was sent.
    pub(super) fn launch(&mut self, place: Place, bytes: u32) {
        let Some(Transfer { number, unsent, .. }) = self.by_place.get_mut(&place) else { return };
        let start = unsent[0].start;
        unsent[0].start += bytes;
        unsent.pop_front_if(|range| range.start == range.end);
        self.sent.push_back(SentPart { place, number: *number, range: start..start + bytes });
        if !unsent.is_empty() {
            self.turns.push_back(place);
        }
    }

    /// Acts on the answer to the oldest flight.
    pub(super) fn settle(&mut self, flight: &Flight, pairs: &mut Pairs) {
        for _ in 0..flight.parts {
            let Some(SentPart { place, number, range }) = self.sent.pop_front() else { break };
            let Some(transfer) = self.by_place.get_mut(&place) else { continue };
            if transfer.number != number
                || range.is_empty()
                || range.end as usize > transfer.value.len()
            {
                continue;
            }
            if flight.arrived {
                transfer.missing_bytes = transfer.missing_bytes.saturating_sub(range.len() as u32);
                if transfer.missing_bytes == 0 {
                    // The value may have changed meanwhile.
                    pairs.add_errand(place.0);
                }
            } else {
                if transfer.unsent.is_empty() {
                    self.turns.push_back(place);
                }
                transfer.unsent.push_front(range);
            }
        }
    }
}
