//! What a call can refuse, and why.

use std::time::Duration;

/// The result of a call that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. A refused call has changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number is outside what its setting or argument allows.
    #[error("{name} is {value}, but must be {expected}")]
    #[non_exhaustive]
    InvalidValue {
        /// The setting or argument.
        name: &'static str,
        /// What was given.
        value: f64,
        /// What is allowed.
        expected: &'static str,
    },
    /// A handle's object is gone, or never existed here.
    #[error("the {kind} handle {bits:#x} is stale")]
    #[non_exhaustive]
    StaleHandle {
        /// What the handle named, such as `"entity"`.
        kind: &'static str,
        /// The handle, as its `to_bits` gives it.
        bits: u64,
    },
    /// Nothing has this id.
    #[error("there is no {kind} {id}")]
    #[non_exhaustive]
    Unknown {
        /// What was looked for, such as `"cell"`.
        kind: &'static str,
        /// The id that was given.
        id: u64,
    },
    /// Something already has this id.
    #[error("the {kind} {id} is already in use")]
    #[non_exhaustive]
    Duplicate {
        /// What the id names, such as `"key"`.
        kind: &'static str,
        /// The id that was given.
        id: u64,
    },
    /// Slices that go together differ in length.
    #[error("{name} has {found} items, but {expected} are needed")]
    #[non_exhaustive]
    LengthMismatch {
        /// The slice whose length is wrong.
        name: &'static str,
        /// The length of the slices it goes with.
        expected: usize,
        /// Its own length.
        found: usize,
    },
    /// The call would pass one of the [`limits`](crate::limits).
    #[error("{requested} {what} is over the limit of {limit}")]
    #[non_exhaustive]
    LimitExceeded {
        /// What is counted, in the plural.
        what: &'static str,
        /// The count that the call would reach.
        requested: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// `now` is earlier than in a previous call.
    #[error("time went backwards, from {previous:?} to {now:?}")]
    #[non_exhaustive]
    TimeWentBackwards {
        /// The latest time seen so far.
        previous: Duration,
        /// The time that was given.
        now: Duration,
    },
    /// The arguments are well formed, but the present state rules the call out.
    #[error("{reason}")]
    #[non_exhaustive]
    Conflict {
        /// What stands in the way.
        reason: String,
    },
    /// Stored or received bytes cannot be read.
    #[error("cannot read the {format}: {fault}")]
    #[non_exhaustive]
    Format {
        /// What the bytes should have been, such as `"checkpoint"`.
        format: &'static str,
        /// What is wrong with them.
        fault: FormatFault,
    },
}

/// What is wrong with stored or received bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatFault {
    /// They do not start with this format's mark.
    #[error("the bytes are of another kind")]
    WrongKind,
    /// They end early.
    #[error("it is truncated")]
    Truncated,
    /// A later release wrote them.
    #[error("it has version {found}, and this release reads up to version {supported}")]
    #[non_exhaustive]
    NewerVersion {
        /// The version in the bytes.
        found: u16,
        /// The newest version that this release reads.
        supported: u16,
    },
    /// They are damaged, or describe something impossible.
    #[error("it is corrupt: {0}")]
    Corrupt(String),
    /// A later release wrote them, with a feature that a reader must not ignore.
    #[error("it uses {name:?}, which this release does not have")]
    #[non_exhaustive]
    UnknownFeature {
        /// What the writer calls the feature.
        name: String,
    },
}

impl Error {
    pub(crate) fn invalid(name: &'static str, value: f64, expected: &'static str) -> Self {
        Self::InvalidValue { name, value, expected }
    }

    pub(crate) fn conflict(reason: impl Into<String>) -> Self {
        Self::Conflict { reason: reason.into() }
    }
}
