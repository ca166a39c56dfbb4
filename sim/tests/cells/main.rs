//! One space on many cells.

mod balance;
mod faults;
mod support;
mod twins;
