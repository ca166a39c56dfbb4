//! Replicates a game's state from a [worldcell](https://docs.rs/worldcell) server to its clients.
//!
//! A [`Schema`] lists each kind of entity's fields. The `Server` finds what has changed and turns
//! each of the world's packets into one datagram. The [`Client`] takes datagrams, lost, repeated
//! or in any order, and keeps a [`Mirror`] of each entity in view. Neither owns a socket or a clock.
//!
//! With `default-features = false` only the schema and the client are built, without the engine.

// The writing half of the wire format stays beside the reading half.
#![cfg_attr(not(feature = "server"), allow(dead_code))]

mod client;
mod error;
mod schema;
#[cfg(feature = "server")]
mod server;
mod wire;

pub use client::{Change, Client, Mirror};
pub use error::{Error, Result};
pub use schema::{Audience, Field, FieldValue, Kind, Replicated, Schema, Value};
#[cfg(feature = "server")]
pub use server::{Datagram, MIN_BUDGET_BYTES, Server};
