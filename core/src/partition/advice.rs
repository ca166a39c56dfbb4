//! Advice on the number of cells, and the patience before it is given.

use std::fmt;
use std::mem::{Discriminant, discriminant};

use super::config::Config;
use crate::base::ids::CellId;

/// What the host should do about the number of cells. Plans repeat it until the host acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// Start this many processes, and call [`add_cell`](super::Controller::add_cell) for each.
    AddCells(usize),
    /// Call [`retire_cell`](super::Controller::retire_cell), and stop the process once a plan
    /// deletes the cell.
    Retire(CellId),
    /// The load is back: call [`cancel_retirement`](super::Controller::cancel_retirement).
    CancelRetirement(CellId),
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AddCells(1) => write!(f, "one more cell is wanted"),
            Self::AddCells(cells) => write!(f, "{cells} more cells are wanted"),
            Self::Retire(cell) => write!(f, "cell {cell} can retire"),
            Self::CancelRetirement(cell) => write!(f, "cell {cell} is wanted again"),
        }
    }
}

/// For how many applied plans in a row the same kind of advice has been due.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Streak(Option<(Discriminant<Advice>, u32)>);

impl Streak {
    fn rounds_with(self, advice: Advice) -> u32 {
        let same = self.0.filter(|&(kind, _)| kind == discriminant(&advice));
        same.map_or(1, |(_, rounds)| rounds.saturating_add(1))
    }

    /// Whether the advice, due in this round too, has been due for long enough to be given.
    pub(super) fn has_lasted(self, advice: Advice, config: &Config) -> bool {
        config.elastic.as_ref().is_some_and(|it| self.rounds_with(advice) >= it.patience_rounds)
    }

    pub(super) fn extend(&mut self, advice: Option<Advice>) {
        self.0 = advice.map(|advice| (discriminant(&advice), self.rounds_with(advice)));
    }
}
