//! Brings a split to rest that keeps going back and forth.
//!
//! Reports are summaries, so a move can miss its mark: in a crowd no wider than the offload margin,
//! say. If the correction then misses by as much, the two would alternate for ever and hand the same
//! entities to and fro. Such a split stays at the better of its positions until its load changes.

/// How many times in a row a split undoes its last move before it stops.
const REVERSALS: u8 = 3;

/// One split's recent moves. An imbalance is its busier side's load per cell over their mean.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Oscillation {
    #[default]
    Still,
    /// It moved by `step` in the last round, away from this imbalance.
    Moving { step: f32, imbalance: f64, reversals: u8 },
    /// It has given up at this imbalance.
    Stopped { imbalance: f64 },
}

impl Oscillation {
    /// The state in which the split holds, if it should.
    pub(super) fn stopped(self, now: f64, tolerance: f64) -> Option<Self> {
        match self {
            Self::Moving { imbalance, reversals: REVERSALS.., .. } if now <= imbalance => {
                Some(Self::Stopped { imbalance: now })
            }
            Self::Stopped { imbalance } if (now / imbalance - 1.0).abs() <= tolerance / 2.0 => {
                Some(self)
            }
            _ => None,
        }
    }

    pub(super) fn moved(self, step: f32, imbalance: f64) -> Self {
        let reversals = match self {
            _ if step == 0.0 => return Self::Still,
            Self::Moving { step: last, reversals, .. }
                if (-2.0..=-0.5).contains(&(step / last)) =>
            {
                reversals.saturating_add(1)
            }
            _ => 0,
        };
        Self::Moving { step, imbalance, reversals }
    }
}
