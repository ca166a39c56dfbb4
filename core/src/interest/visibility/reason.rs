//! Why an entity is or is not seen.

use std::fmt;

use crate::base::ids::GroupId;

/// Why an entity belongs in a witness's view, or why it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is within the witness's radius.
    InRange,
    /// It is beyond the radius, but already in view and within the hysteresis.
    WithinHysteresis,
    /// Its appeal radius brings it within range.
    Appeal,
    /// It is visible to all.
    AlwaysVisible,
    /// It is visible to a group that the witness is in.
    Group(GroupId),
    /// It is [`PairVisibility::Always`](crate::PairVisibility::Always) for this witness.
    AlwaysVisibleToWitness,
    /// The host has listed it for this witness.
    Listed,
    /// It is too far away.
    OutOfRange,
    /// It is in none of the witness's layers.
    OtherLayer,
    /// It is [`PairVisibility::Hidden`](crate::PairVisibility::Hidden) from this witness.
    Hidden,
    /// Its parent does not belong in the view.
    ParentUnseen,
    /// It is the witness's own entity, which the witness has not asked to see.
    OwnEntity,
    /// The host lists this witness's view, and has left it out.
    Unlisted,
    /// The witness's viewpoint with this index sees it.
    Viewpoint(u8),
    /// It is in an attached family with something that is seen, or with the witness's own entity.
    Attached,
    /// It is the witness's own entity, which the witness has asked to see.
    Own,
    /// It requires a layer that the witness lacks.
    MissingLayer,
}

impl Reason {
    /// Whether this is a reason to see.
    pub const fn is_visible(self) -> bool {
        !matches!(
            self,
            Self::OutOfRange
                | Self::OtherLayer
                | Self::Hidden
                | Self::ParentUnseen
                | Self::OwnEntity
                | Self::Unlisted
                | Self::MissingLayer
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InRange => "within the radius",
            Self::WithinHysteresis => "within the hysteresis",
            Self::Appeal => "within its appeal radius",
            Self::AlwaysVisible => "visible to all",
            Self::Group(group) => return write!(f, "visible to group {}", group.0),
            Self::AlwaysVisibleToWitness => "always visible to this witness",
            Self::Listed => "listed by the host",
            Self::Unlisted => "not listed by the host",
            Self::OutOfRange => "out of range",
            Self::OtherLayer => "in none of this witness's layers",
            Self::Hidden => "hidden from this witness",
            Self::ParentUnseen => "its parent is not visible",
            Self::OwnEntity | Self::Own => "the witness's own entity",
            Self::Viewpoint(index) => return write!(f, "seen from viewpoint {index}"),
            Self::Attached => "attached to something that is seen",
            Self::MissingLayer => "it requires a layer that this witness lacks",
        })
    }
}
