//! One witness's place in time, and in the sharing of its budget.

use worldcell_kernels::set_bits;

use crate::interest::pairs::Pairs;

/// The clock is set back to 0 on passing this. It is above the largest delta and window, so an
/// anchor at minus this is due under any curve, and no sum of times overflows.
const CLOCK_SPAN: i32 = 1 << 29;

#[derive(Debug)]
pub(in crate::interest) struct Schedule {
    /// The last tick that the clock has been advanced for.
    last_tick: u64,
    pub(in crate::interest) clock: i32,
    /// Bytes by which enters are behind their share.
    pub(super) enter_credit: i32,
    /// Budget put by for an item that is larger than all of it.
    pub(in crate::interest) saved_bytes: u32,
    /// How far the clock has lately moved in a tick, and the mean size of an update. They are only
    /// the selection's first guesses.
    pub(super) pace: i32,
    pub(super) typical_bytes: u16,
    /// The last oversized item was an enter, so an update has the next turn.
    pub(super) saved_for_enter: bool,
    /// The enters that have waited longest go first in the next packet that has any.
    pub(super) favours_old_enters: bool,
    /// Leaves and events went last in the last packet that they did not fit half of.
    pub(in crate::interest) has_yielded: bool,
}

impl Schedule {
    pub(in crate::interest) fn new(last_tick: u64) -> Self {
        Self {
            last_tick,
            clock: 0,
            enter_credit: 0,
            saved_bytes: 0,
            pace: 0,
            typical_bytes: 32,
            saved_for_enter: false,
            favours_old_enters: false,
            has_yielded: false,
        }
    }

    pub(in crate::interest) fn forget_credit(&mut self) {
        (self.enter_credit, self.saved_bytes) = (0, 0);
    }

    /// The clock once `tick` is over, counting a whole window for each tick that was slept through.
    #[inline]
    pub(in crate::interest) fn clock_after(&self, tick: u64, window: i32) -> i32 {
        let slept = tick.saturating_sub(self.last_tick).saturating_mul(window as u64);
        self.clock + slept.min(CLOCK_SPAN as u64) as i32
    }

    /// Readies the clock for a turn, and sets it and the anchors back long before they overflow.
    #[inline]
    pub(in crate::interest) fn catch_up(&mut self, tick: u64, window: i32, pairs: &mut Pairs) {
        (self.clock, self.last_tick) = (self.clock_after(tick - 1, window), tick);
        if self.clock > CLOCK_SPAN {
            for page in &mut pairs.pages {
                set_bits(page.seen)
                    .for_each(|at| page.anchors[at] = set_back(page.anchors[at], self.clock));
            }
            self.clock = 0;
        }
    }
}

/// An anchor some units earlier, but no earlier than makes a difference.
#[inline]
pub(in crate::interest) fn set_back(anchor: i32, units: i32) -> i32 {
    anchor.saturating_sub(units).clamp(-CLOCK_SPAN, 2 * CLOCK_SPAN)
}
