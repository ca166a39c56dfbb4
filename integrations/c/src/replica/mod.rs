//! Replication: the schema, the server and the client.

mod cells;
mod client;
mod fields;
mod schema;
mod server;
mod value;

pub use cells::*;
pub use client::*;
pub use fields::*;
pub use schema::*;
pub use server::*;
pub use value::*;
