//! The runner, its links and its model clients.

mod quality;
