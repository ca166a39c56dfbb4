//! What a call can refuse, and why.

/// The result of a call that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A kind cannot be added to a schema, or is not in it.
    #[error("{reason}")]
    #[non_exhaustive]
    Schema {
        /// What is wrong, with the names of the kind and the field.
        reason: String,
    },
    /// A value is of another type than its field, or outside its range.
    #[error("{reason}")]
    #[non_exhaustive]
    Value {
        /// What is wrong, with the names of the kind and the field.
        reason: String,
    },
    /// Received bytes are truncated or damaged. Drop them and carry on.
    #[error("the bytes are corrupt: {reason}")]
    #[non_exhaustive]
    Corrupt {
        /// What is impossible about them.
        reason: &'static str,
    },
    /// Received bytes are in another version of the format.
    #[error("the bytes have version {found}, and this release reads version {supported}")]
    #[non_exhaustive]
    Version {
        /// The version in the bytes.
        found: u8,
        /// The version that this release reads.
        supported: u8,
    },
    /// The other side was built with another schema.
    #[error("the other side's schema has fingerprint {theirs:08x}, but ours has {ours:08x}")]
    #[non_exhaustive]
    Fingerprint {
        /// This side's fingerprint.
        ours: u32,
        /// The one in the bytes.
        theirs: u32,
    },
    /// Something that cannot be split is larger than a client's datagrams.
    #[error("a datagram of {needed_bytes} bytes is needed, but the budget is {budget_bytes}")]
    #[non_exhaustive]
    Budget {
        /// The least budget that would do.
        needed_bytes: u32,
        /// The client's budget.
        budget_bytes: u32,
    },
    /// The arguments are well formed, but the present state rules the call out.
    #[error("{reason}")]
    #[non_exhaustive]
    Conflict {
        /// What stands in the way.
        reason: String,
    },
    /// The world or the cell refused.
    #[cfg(feature = "server")]
    #[error(transparent)]
    World(#[from] worldcell::Error),
}

/// Fails with [`Error::Corrupt`] unless the condition holds.
#[inline]
pub(crate) fn ensure(condition: bool, reason: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Corrupt { reason }) }
}
