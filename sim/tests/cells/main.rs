//! One space on many cells.

mod faults;
mod support;
mod twins;
