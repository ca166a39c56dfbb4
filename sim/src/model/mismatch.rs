//! The error of every check.

/// How a world or a client departed from brute force.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(pub(crate) String);

/// Returns a [`Mismatch`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::model::mismatch::Mismatch(format!($($message)*)));
        }
    }};
}
pub(super) use ensure;

impl From<worldcell::Error> for Mismatch {
    fn from(error: worldcell::Error) -> Self {
        Self(format!("a valid call was refused: {error}"))
    }
}
