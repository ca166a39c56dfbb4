//! Keeps a client's real bytes to its budget, though the scheduler knows only estimates.

/// Room for the headers of replicon's two messages, of updates and of mutations.
const HEADER_BYTES: u64 = 24;
/// Each tick repays this fraction of the debt, so that the rate settles without swinging.
const REPAYMENT_TICKS: u64 = 4;
/// Tracked entities keep this fraction of the budget, however much else is sent.
const SMALLEST_SHARE: u64 = 8;
/// A debt past this many budgets is forgiven, so that one burst does not slow a client for long.
const MAX_DEBT_TICKS: u64 = 8;

#[derive(Debug, Default)]
pub(crate) struct Budget {
    pub(crate) bytes: u32,
    /// What was sent beyond the budget, and not yet made up for.
    debt: u64,
}

impl Budget {
    /// What the scheduler may spend in this tick.
    pub(crate) fn allowance(&self) -> u32 {
        let bytes = u64::from(self.bytes);
        let left = bytes.saturating_sub(HEADER_BYTES + self.debt / REPAYMENT_TICKS);
        left.max(bytes / SMALLEST_SHARE) as u32
    }

    /// `planned` exceeds the budget only where the scheduler has saved up for a large entity.
    pub(crate) fn charge(&mut self, planned: u32, sent: u64) {
        let debt = (self.debt + sent).saturating_sub(self.bytes.max(planned).into());
        self.debt = debt.min(MAX_DEBT_TICKS * u64::from(self.bytes));
    }
}
