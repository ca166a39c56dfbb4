//! A second numbering of the entities, in which neighbours in the world have neighbouring numbers.
//!
//! A slot never changes, so handles and rules can name it. A seat does: pairs name their entities
//! by seat, so that a view's records share cache lines, and seats are dealt again as entities drift.

use crate::base::executor::Executor;

/// Below this many seats a thread, sharing the work costs more than it saves.
pub(crate) const SEATS_PER_JOB: usize = 8192;
const UNSEATED: u32 = u32::MAX;

/// An entity's number in pairs, records and packets. Every slot has one, even an empty slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Seat(pub(crate) u32);

impl Seat {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Default)]
pub(crate) struct Seating {
    /// By slot.
    pub(crate) seats: Vec<Seat>,
    /// By seat.
    pub(crate) slots: Vec<u32>,
    /// What each seat became in the latest rearrangement.
    pub(crate) moves: Vec<u32>,
    spare_slots: Vec<u32>,
}

impl Seating {
    pub(crate) fn reserve(&mut self, slots: usize) {
        self.seats.reserve(slots);
        self.slots.reserve(slots);
    }

    /// Gives a slot a seat, if it is a new slot.
    pub(crate) fn admit(&mut self, slot: usize) {
        if slot == self.seats.len() {
            self.seats.push(Seat(slot as u32));
            self.slots.push(slot as u32);
            // Room for a rearrangement is made now, so that the tick needs none.
            self.moves.push(0);
            self.spare_slots.push(0);
        }
    }

    #[inline]
    pub(crate) fn seat(&self, slot: usize) -> Seat {
        self.seats[slot]
    }

    #[inline]
    pub(crate) fn slot(&self, seat: Seat) -> usize {
        self.slots[seat.index()] as usize
    }

    /// Numbers these seats first, in this order, and then the others.
    pub(crate) fn rearrange(&mut self, executor: &Executor, order: &[u32]) {
        self.moves.fill(UNSEATED);
        for (new, &old) in (0..).zip(order) {
            self.moves[old as usize] = new;
        }
        let mut next = order.len() as u32;
        for (new, &slot) in self.moves.iter_mut().zip(&self.slots) {
            if *new == UNSEATED {
                (*new, next) = (next, next + 1);
            }
            self.spare_slots[*new as usize] = slot;
        }
        std::mem::swap(&mut self.slots, &mut self.spare_slots);
        executor.for_each_chunk(&mut self.seats, SEATS_PER_JOB, |_, seats| {
            seats.iter_mut().for_each(|seat| *seat = Seat(self.moves[seat.index()]));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seats_left_out_of_the_order_follow_it() {
        let mut seating = Seating::default();
        (0..5).for_each(|slot| seating.admit(slot));
        seating.rearrange(&Executor::serial(), &[3, 0, 4]);
        assert_eq!(seating.slots, [3, 0, 4, 1, 2]);
        seating.admit(2);
        seating.admit(5);
        seating.rearrange(&Executor::serial(), &[5, 1]);
        assert_eq!(seating.slots, [5, 0, 3, 4, 1, 2]);
        assert_eq!(seating.moves, [2, 1, 3, 4, 5, 0]);
        assert!((0..6).all(|slot| seating.slot(seating.seat(slot)) == slot));
    }
}
