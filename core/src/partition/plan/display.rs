//! Plans in plain words.

use std::fmt::{self, Display, Formatter};

use super::{Constraint, Decision, Objective, Plan, Reshape, Retirement};
use crate::base::geometry::Axis;

impl Objective {
    /// A name for logs and scripts, such as `"unloaded_area"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Retirement => "retirement",
            Self::UnloadedArea => "unloaded_area",
        }
    }
}

impl Display for Objective {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Load => "even out load",
            Self::Retirement => "retire a cell",
            Self::UnloadedArea => "even out unloaded area",
        })
    }
}

impl Constraint {
    /// A name for logs and scripts, such as `"chunk_limit"`.
    pub const fn name(self) -> &'static str {
        self.words().0
    }

    const fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::WithinTolerance => ("within_tolerance", "the load is within tolerance"),
            Self::Pinned => ("pinned", "a split is pinned"),
            Self::NoReport => ("no_report", "a cell has not reported yet"),
            Self::NotReady => ("not_ready", "a cell that would grow is not ready"),
            Self::Retiring => ("retiring", "a cell that would grow is retiring"),
            Self::SafetyBound => ("safety_bound", "a cell would pass the safety bound"),
            Self::ChunkLimit => ("chunk_limit", "the chunks beyond are not loaded"),
            Self::ShedCap => ("shed_cap", "a cell would shed too much in one round"),
            Self::Indivisible => ("indivisible", "the load is indivisible"),
            Self::Parent => ("parent", "it follows the edge of its parent"),
            Self::NoGain => ("no_gain", "a step would not help the side with more to load"),
            Self::Patience => ("patience", "the saving has not lasted yet"),
            Self::Replaced => ("replaced", "the tree is reshaped"),
        }
    }
}

impl Display for Constraint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.words().1)
    }
}

impl Display for Retirement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shrinking => write!(f, "is retiring, and shrinks"),
            Self::Blocked(constraint) => write!(f, "cannot retire yet: {constraint}"),
            Self::Draining => write!(f, "is retiring, and has only entities left to hand over"),
            Self::Complete => write!(f, "has retired, and is deleted"),
        }
    }
}

impl Display for Decision {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { split, old_position: old, new_position: new, objective, .. } = *self;
        let axis = if self.axis == Axis::X { "x" } else { "y" };
        match self.grows {
            None if self.constraint == Some(Constraint::Replaced) => {
                write!(f, "Split {split} at {axis} = {old} is removed")?;
            }
            None => write!(f, "Split {split} holds at {axis} = {old}")?,
            Some(side) => {
                let (grows, shrinks) = (side.name(), side.other().name());
                write!(f, "Split {split} moves from {axis} = {old} to {new} to {objective}: ")?;
                write!(f, "the {grows} side grows and the {shrinks} side shrinks")?;
                if self.constraint.is_some() {
                    write!(f, ". It stops there")?;
                }
            }
        }
        if let Some(constraint) = self.constraint {
            write!(f, " because {constraint}")?;
        }
        if let Some(cell) = self.constrained_by {
            write!(f, " (cell {cell})")?;
        }
        write!(f, ".")?;
        if let Some(limit) = self.entity_limit.filter(|&limit| limit != new) {
            write!(f, " The load would balance at {limit}.")?;
        }
        if let Some(limit) = self.chunk_limit {
            write!(f, " Loaded chunks allow {limit}.")?;
        }
        if self.causes_offload {
            write!(f, " Entities change cell.")?;
        }
        if self.ends_retirement {
            write!(f, " A retiring cell loses the last of its area.")?;
        }
        Ok(())
    }
}

impl Display for Reshape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { split, cells, ghosts_before, ghosts_after, handoffs, extra_handoffs, .. } = self;
        let verb = if self.held_by.is_some() { "could be" } else { "are" };
        write!(f, "The {cells} cells under split {split} {verb} reshaped: ")?;
        write!(f, "about {ghosts_after} ghosts in place of {ghosts_before}, ")?;
        write!(f, "for {handoffs} handoffs ({extra_handoffs} more than by moving splits).")?;
        let Some(constraint) = self.held_by else { return Ok(()) };
        write!(f, " That waits because {constraint}")?;
        if let Some(cell) = self.constrained_by {
            write!(f, " (cell {cell})")?;
        }
        write!(f, ".")
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let now = self.forecasts.iter().map(|cell| cell.load).fold(0.0, f32::max);
        let after = self.forecasts.iter().map(|cell| cell.predicted_load).fold(0.0, f32::max);
        write!(f, "The busiest cell's load is {now:.3}, and {after:.3} after this plan.")?;
        if let Some(reshape) = self.reshape {
            write!(f, "\n{reshape}")?;
        }
        for decision in &self.decisions {
            write!(f, "\n{decision}")?;
        }
        for forecast in &self.forecasts {
            if let Some(retirement) = forecast.retirement {
                write!(f, "\nCell {} {retirement}.", forecast.cell)?;
            }
        }
        self.advice.map_or(Ok(()), |advice| write!(f, "\nAdvice: {advice}."))
    }
}
