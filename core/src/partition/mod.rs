//! Cuts a space into cells, and moves the cuts to balance their load.
//!
//! A [`Scanner`] sums each cell's entities into a [`Report`]. The [`Controller`] reads reports,
//! makes a [`Plan`] for the whole tree, and applies it to the [`Map`].

mod advice;
mod cell;
mod config;
mod controller;
mod map;
mod oscillation;
mod patch;
mod plan;
mod planner;
mod rect;
mod report;
mod reshape_state;
mod scan;

pub use advice::Advice;
pub use cell::LoadBounds;
pub use config::{Config, Elastic, Reshaping};
pub use controller::Controller;
pub use map::{Map, Split, SplitId, VACANT};
pub use plan::{Constraint, Decision, Forecast, Objective, Plan, Reshape, Retirement};
pub use rect::Side;
pub use report::Report;
pub use scan::{Columns, Offload, Scanner};
