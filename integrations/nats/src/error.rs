//! What can go wrong. No message holds a secret.

use std::io;
use std::net::SocketAddr;

use worldcell::CellId;
use worldcell::handoff::Dismissal;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call, or work in the background, failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or argument is not allowed.
    #[error("{what} must be {expected}")]
    #[non_exhaustive]
    Invalid {
        /// The setting or argument.
        what: String,
        /// What is allowed.
        expected: &'static str,
    },
    /// No server could be reached, or it turned the client away.
    #[error("cannot connect to NATS at {servers}: {cause}")]
    #[non_exhaustive]
    Connect {
        /// The hosts and ports that were tried.
        servers: String,
        /// What the client reported.
        cause: String,
    },
    /// JetStream did not do what it was asked.
    #[error("JetStream could not {action}: {cause}")]
    #[non_exhaustive]
    Store {
        /// What it was asked.
        action: String,
        /// What the client reported.
        cause: String,
        /// Whether it may pass by itself, as a lost connection or an election does.
        is_transient: bool,
    },
    /// The server refused something, for want of a permission or at a limit.
    #[error("the NATS server refused: {cause}")]
    #[non_exhaustive]
    Refused {
        /// What the server said.
        cause: String,
    },
    /// Messages are being dropped. [`Traffic::dropped`](crate::Traffic::dropped) counts them.
    #[error("messages on {subject} are being dropped: {cause}")]
    #[non_exhaustive]
    Dropped {
        /// Their subject.
        subject: String,
        /// Why.
        cause: String,
    },
    /// A checkpoint was not stored. Until a later one is, a crash loses all since the last.
    #[error("cell {cell} could not store its checkpoint: {cause}")]
    #[non_exhaustive]
    Checkpoint {
        /// The cell.
        cell: CellId,
        /// Why.
        cause: Box<Error>,
    },
    /// The coordinator has put a cell out of the space.
    #[error("cell {cell} is out of the space: {reason}")]
    #[non_exhaustive]
    Dismissed {
        /// The cell.
        cell: CellId,
        /// Why.
        reason: Dismissal,
    },
    /// A cell left with entities that it could not hand over.
    #[error("cell {cell} left without draining; its {entities} entities return from a checkpoint")]
    #[non_exhaustive]
    NotDrained {
        /// The cell.
        cell: CellId,
        /// How many it still owned.
        entities: usize,
    },
    /// A stored value is incomplete or corrupt.
    #[error("the stored value {key:?} is damaged")]
    #[non_exhaustive]
    Damaged {
        /// Its key in the space's bucket.
        key: String,
    },
    /// A later release wrote a stored value.
    #[error("the stored value {key:?} has version {found}, which needs a later release")]
    #[non_exhaustive]
    NewerVersion {
        /// Its key in the space's bucket.
        key: String,
        /// Its version.
        found: u16,
    },
    /// The address for metrics cannot be listened on.
    #[error("cannot serve metrics on {address}: {cause}")]
    #[non_exhaustive]
    Metrics {
        /// The address.
        address: SocketAddr,
        /// What the system reported.
        cause: io::Error,
    },
    /// The system would not start the network thread.
    #[error("cannot start the network thread: {0}")]
    Thread(io::Error),
    /// The engine refused a call.
    #[error(transparent)]
    Engine(#[from] worldcell::Error),
}

impl Error {
    pub(crate) fn invalid(what: impl Into<String>, expected: &'static str) -> Self {
        Self::Invalid { what: what.into(), expected }
    }

    pub(crate) fn is_transient(&self) -> bool {
        matches!(self, Self::Store { is_transient: true, .. })
    }
}
