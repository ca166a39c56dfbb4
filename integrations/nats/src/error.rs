//! What can go wrong. No message holds a secret.

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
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

    pub(crate) fn store(action: impl Into<String>, cause: impl Display) -> Self {
        Self::Store { action: action.into(), cause: cause.to_string() }
    }
}
