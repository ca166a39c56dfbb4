//! The `worldcell` command, run as a user runs it.

mod streaming;
mod support;
