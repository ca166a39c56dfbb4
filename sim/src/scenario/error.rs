//! What can be wrong with a scenario.

/// Why a scenario was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file as a whole is not a scenario that this release reads.
    #[error("{0}")]
    Unreadable(String),
    /// A line is not TOML, or has an unknown key or a value of the wrong type.
    #[error("line {line}: {message}")]
    Syntax {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        message: String,
    },
    /// A value is outside what its key allows.
    #[error("{key} is {value}, but must be {expected}")]
    Invalid {
        /// The key, with the tables that lead to it.
        key: String,
        /// What was given.
        value: String,
        /// What is allowed.
        expected: String,
    },
}
