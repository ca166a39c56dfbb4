//! Filling datagrams exactly, though the world plans with estimated sizes.
//!
//! The world's budget for a witness is steered so that it offers a little more than fits. The
//! rest is taken back, and keeps its place.

use serde::{Deserialize, Serialize};

use crate::schema::{Form, Layout};

/// No estimate is greater, so the world never saves up for an item. Long values go in parts.
const MAX_ESTIMATE_BYTES: u32 = 64;
/// Positions stay coarse for this many datagrams after one that overflowed.
const TIGHT_DATAGRAMS: u8 = 4;

/// The sizes of an update and an enter of a kind, at a detail level.
///
/// An enter's is about 3 bytes too low, which gives enters more than their share of a tight budget:
/// a missing entity is worse than one that is extrapolated for longer.
pub(super) fn estimates(layout: &Layout, detail: usize) -> (u32, u32) {
    let carried = layout.at_detail[detail] & !layout.for_owner;
    let bits = |field: usize| match layout.columns[field].field.form {
        Form::Reference => 8,
        Form::Bytes { max_len } => 8 * max_len.min(8) as u32,
        _ => layout.columns[field].bits,
    };
    let all: u32 = crate::schema::each_field(carried).map(bits).sum();
    ((3 + all / 24).min(MAX_ESTIMATE_BYTES), (4 + all / 8).min(MAX_ESTIMATE_BYTES))
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Pace {
    pub(super) budget_bytes: u32,
    pub(super) world_budget_bytes: u32,
    tight_for: u8,
}

/// How one packet fared in its datagram.
pub(super) struct Fill {
    pub(super) estimated_bytes: u32,
    pub(super) items: usize,
    pub(super) items_fitted: usize,
    pub(super) datagram_bytes: usize,
}

impl Pace {
    /// `largest` is the greatest estimate in the schema.
    pub(super) fn new(budget_bytes: u32, largest: u32) -> Self {
        Self {
            budget_bytes,
            world_budget_bytes: budget_bytes.saturating_add(2 * largest),
            tight_for: 0,
        }
    }

    pub(super) fn set_budget_bytes(&mut self, budget_bytes: u32) {
        if std::mem::replace(&mut self.budget_bytes, budget_bytes) != budget_bytes {
            self.world_budget_bytes =
                self.world_budget_bytes.clamp(budget_bytes, budget_bytes.saturating_mul(4));
        }
    }

    /// Whether the budget binds, so that precision is worth less than bytes.
    pub(super) fn is_tight(&self) -> bool {
        self.tight_for > 0
    }

    pub(super) fn learn(&mut self, fill: &Fill, largest: u32) {
        let (estimated, now) =
            (u64::from(fill.estimated_bytes), u64::from(self.world_budget_bytes));
        let with_spare = |bytes: u64| bytes + bytes / 16 + u64::from(largest);
        let next = if fill.items_fitted < fill.items {
            self.tight_for = TIGHT_DATAGRAMS;
            let fitted = estimated * fill.items_fitted as u64 / fill.items as u64;
            with_spare(fitted).clamp(now - now / 8, now)
        } else {
            self.tight_for = self.tight_for.saturating_sub(1);
            let was_limited = estimated + u64::from(largest) > now;
            let would_fill =
                estimated * u64::from(self.budget_bytes) / fill.datagram_bytes.max(1) as u64;
            if was_limited { with_spare(would_fill).clamp(now, 2 * now) } else { now }
        };
        self.world_budget_bytes = next.clamp((2 * largest).into(), u32::MAX.into()) as u32;
    }
}
