//! Prometheus metrics. Nodes keep a sample of their figures, and a scrape encodes the samples.

mod page;
mod samples;
mod server;

pub(crate) use samples::{CellSample, CoordinatorSample, Meter, Metrics};
pub(crate) use server::serve;
