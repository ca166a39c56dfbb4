//! The server: from a world's decisions to datagrams. Each module uses only those above it.

mod rows;

mod gaits;
mod pace;
mod stream;

mod pairs;

mod transfers;

mod connection;

mod draft;

mod compose;
mod payload;

mod journey;
mod state;

mod clients;
mod entities;
mod tick;

mod cells;

mod host;

pub use clients::MIN_BUDGET_BYTES;
pub use state::Server;
pub use tick::Datagram;
