//! The names of things that every part of the engine speaks of.

use std::fmt;

use crate::base::handle::handle;

handle! {
    /// An entity in one world. It goes stale when the entity despawns or leaves the world.
    EntityId, "entity"
}

handle! {
    /// One client's witness in one world.
    WitnessId, "witness"
}

/// A space: one continuous map, however many cells run it. The host chooses the number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SpaceId(pub u32);

/// A cell of a space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CellId(pub u32);

/// A team, a party or any other set of witnesses. The host chooses the number, and a group
/// exists as soon as it is named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupId(pub u64);

/// A curve's number. Curves are numbered in the order they are added, after the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CurveId(pub u16);

impl CurveId {
    /// The default curve, whose name is `"default"`.
    pub const DEFAULT: Self = Self(0);
}

impl fmt::Display for SpaceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for CellId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
