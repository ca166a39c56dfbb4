//! The figures of a run. `--json` prints them as they are, and `text` sets them out for people.

mod figures;
mod tally;
mod text;

pub(crate) use figures::{Percentiles, Summary};
pub(crate) use tally::{OUTPUT_VERSION, Tally, busiest_load_found};
