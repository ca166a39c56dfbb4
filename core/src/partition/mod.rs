//! Cuts a space into cells, and moves the cuts to balance their load.
//!
//! A [`Scanner`] sums each cell's entities into a [`Report`]. The [`Controller`] reads reports,
//! makes a [`Plan`] for the whole tree, and applies it to the [`Map`].

mod cell;
mod config;
mod controller;
mod elastic;
mod map;
mod patch;
mod plan;
mod planner;
mod report;
mod scan;
mod shape;

pub use cell::LoadBounds;
pub use config::Config;
pub use controller::Controller;
pub use elastic::{Advice, Elastic};
pub use map::{Map, Side, Split, SplitId, VACANT};
pub use plan::{Constraint, Decision, Forecast, Objective, Plan, Retirement};
pub use report::Report;
pub use scan::{Columns, Offload, Scanner};
