//! Parents: a child never enters before its parent, nor outstays it.

use worldcell_kernels::NEVER;

use super::survey::{Survey, Surveyor, own_mark};
use crate::pairs::Word;
use crate::seating::Seat;

/// How far an entity is on its way to the client, given how far its ancestors are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// The client has it.
    Known,
    /// It may enter in this tick, with this key.
    Entering(i32),
    /// It belongs in the view, but cannot enter in this tick or is not yet acknowledged.
    Waiting,
    /// It does not belong in the view.
    Absent,
}

impl Surveyor<'_> {
    /// Applies the parent rules to a witness's pairs and candidates.
    #[inline]
    pub(crate) fn order_families(&self, survey: &mut Survey, budget_bytes: u32) {
        if self.rules.children > 0 {
            self.settle_children(survey, budget_bytes);
        }
    }

    fn settle_children(&self, survey: &mut Survey, budget_bytes: u32) {
        let (records, first_candidate) = (&self.scene.records[..], own_mark(survey.pairs) + 1);
        let Survey { sheet, pairs, scratch, .. } = survey;
        // A pair whose enter was lost is a candidate too, and keeps the mark of its pair.
        for (index, &seat) in sheet.candidates.seats.iter().enumerate() {
            if sheet.locate(records, pairs, Seat(seat)).is_none() {
                sheet.marks.set(records[seat as usize].place(), first_candidate + index);
            }
        }
        scratch.keys.set_len(sheet.candidates.seats.len());
        for index in 0..survey.scratch.keys.len() {
            survey.scratch.keys[index] = match self.standing(
                survey,
                self.entities.slot(Seat(survey.sheet.candidates.seats[index])),
                budget_bytes,
            ) {
                Standing::Entering(key) => key,
                _ => NEVER,
            };
        }

        for at in 0..survey.scratch.children.len() {
            let slot = survey.scratch.children[at] as usize;
            if let Some(index) =
                survey.sheet.locate(records, survey.pairs, self.entities.seat(slot))
                && self.standing(survey, slot, budget_bytes) == Standing::Absent
            {
                self.evict(survey, index);
            }
        }
        // An update names the entity's parent, so it waits until the client has that parent.
        for at in 0..survey.scratch.children.len() {
            let slot = survey.scratch.children[at] as usize;
            if let Some(index) =
                survey.sheet.locate(records, survey.pairs, self.entities.seat(slot))
                && let Some(parent) = self.rules.parent(slot)
                && self.standing(survey, parent, budget_bytes) != Standing::Known
            {
                survey.sheet.held.push(index as u32);
            }
        }
        survey.sheet.candidates.keys.copy_from_slice(&survey.scratch.keys);
        survey.sheet.retain_candidates(|_, _, key| key != NEVER);
    }

    fn standing(&self, survey: &Survey, slot: usize, budget_bytes: u32) -> Standing {
        let own = self.own_standing(survey, slot);
        let Some(parent) = self.rules.parent(slot).filter(|_| slot != survey.sight.slot as usize)
        else {
            return own;
        };
        // An enter that is larger than the budget is sent out of order.
        let is_oversized = |slot: usize| self.entities.enter_bytes[slot] > budget_bytes;
        match (self.standing(survey, parent, budget_bytes), own) {
            (Standing::Absent, _) | (_, Standing::Absent) => Standing::Absent,
            (Standing::Known, own) | (_, own @ Standing::Known) => own,
            (Standing::Entering(first), Standing::Entering(key))
                if !is_oversized(parent) && !is_oversized(slot) =>
            {
                Standing::Entering(key.max(first + 1))
            }
            _ => Standing::Waiting,
        }
    }

    fn own_standing(&self, survey: &Survey, slot: usize) -> Standing {
        let Survey { sight, pairs, sheet, .. } = survey;
        match sheet.marks.get(self.record(slot).place()) {
            _ if slot == sight.slot as usize => Standing::Known,
            Some(index) if index < pairs.len() => match pairs.get(index).word {
                word if word.has(Word::ENTER_LOST) => {
                    Standing::Entering(sheet.swept.distances_squared[index].to_bits() as i32)
                }
                word if word.has(Word::UNCONFIRMED) => Standing::Waiting,
                _ => Standing::Known,
            },
            Some(mark) if mark > own_mark(pairs) => {
                Standing::Entering(sheet.candidates.keys[mark - own_mark(pairs) - 1])
            }
            _ => Standing::Absent,
        }
    }
}
