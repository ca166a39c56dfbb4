//! The streamer, used alone.

mod bad_input;
mod cases;
mod cost;
mod coverage;
mod host;
mod model;
mod random;
mod requests;
mod saves;
