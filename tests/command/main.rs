//! The `worldcell` command, run as a user runs it.

mod cells;
mod failures;
mod links;
mod replay;
mod replication;
mod report;
mod rules;
mod simulate;
mod streaming;
mod support;
mod views;
