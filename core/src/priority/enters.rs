//! The enters in the middle of a packet.

use super::budget::{Choice, Oversized};
use super::compose::{Composer, Draft};
use super::outbox::Sent;
use super::schedule::Schedule;
use crate::entities::curve_of;
use crate::pairs::{Pair, Pairs, Word};
use crate::seating::Seat;
use crate::worksheet::Worksheet;

impl Composer<'_> {
    /// Makes candidates of the pairs whose enter was lost.
    #[inline]
    pub(crate) fn offer_lost_enters(
        &self,
        schedule: &mut Schedule,
        pairs: &Pairs,
        sheet: &mut Worksheet,
    ) {
        let Some(flights) = &mut schedule.flights else { return };
        let is_lost = |index: usize| pairs.get(index).word.has(Word::ENTER_LOST);
        for &seat in
            flights.lost_enters(|seat| sheet.locate(self.records, pairs, seat).is_some_and(is_lost))
        {
            if let Some(index) = sheet.locate(self.records, pairs, seat) {
                sheet.candidates.push(seat.0, sheet.swept.distances_squared[index]);
            }
        }
    }

    #[inline]
    pub(super) fn send_enters(&self, draft: &mut Draft, choice: &Choice) {
        for at in 0..choice.enters.count {
            self.send_enter(draft, draft.scratch.enters.order()[at] as usize);
        }
        if let Some((Oversized::Enter(index), _)) = choice.oversized {
            self.send_enter(draft, index);
        }
    }

    #[inline]
    fn send_enter(&self, draft: &mut Draft, candidate: usize) {
        let Draft { schedule, pairs, sheet, outbox, .. } = draft;
        let seat = Seat(sheet.candidates.seats[candidate]);
        let mut word = Word::new(seat, self.first_detail(schedule, sheet, seat));
        let mut pair = Pair { word, anchor: schedule.clock, wait: 0 };
        if schedule.flights.is_none() {
            pairs.push(pair, self.pool);
        } else {
            pair.word = word.with(Word::UNCONFIRMED);
            let is_same = |&index: &usize| pairs.get(index).word.seat() == seat;
            if let Some(index) = sheet.locate(self.records, pairs, seat).filter(is_same) {
                word = word.with(Word::ENTER_LOST);
                pairs.set(index, pair);
                pairs.baselines.set(index, self.tick);
            } else {
                pairs.push(pair, self.pool);
                pairs.baselines.push(self.tick);
            }
        }
        outbox.items.push(Sent { word, ..Sent::default() });
    }

    #[inline]
    fn first_detail(&self, schedule: &Schedule, sheet: &Worksheet, seat: Seat) -> u32 {
        let Some(bands) = &self.policy.bands else { return 0 };
        let record = &self.records[seat.index()];
        bands.level(
            sheet.centre.distance_squared(record.x, record.y) * self.distance_scale(schedule, seat),
        )
    }

    /// 0 if the pair is coincident, or else 1.
    fn distance_scale(&self, schedule: &Schedule, seat: Seat) -> f32 {
        if !self.policy.curves.has_coincident() {
            return 1.0;
        }
        let own = schedule
            .overrides
            .get(&self.entities.identities[self.entities.slot(seat)].id)
            .and_then(|change| change.curve);
        let curve = own.map_or(curve_of(self.records[seat.index()].traits), |curve| curve.0);
        self.policy.curves.rows()[usize::from(curve)].distance_scale
    }

    /// Moves coincident candidates to the front, since they count as distance 0.
    #[inline]
    pub(crate) fn favour_coincident(&self, schedule: &Schedule, sheet: &mut Worksheet) {
        if self.policy.curves.has_coincident() {
            for (key, &seat) in sheet.candidates.keys.iter_mut().zip(&*sheet.candidates.seats) {
                *key *= self.distance_scale(schedule, Seat(seat)) as i32;
            }
        }
    }
}
