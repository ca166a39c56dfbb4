//! One space on many cells.

mod support;
mod twins;
