//! Programs written against release 0.1. See ../README.md.

// These files cannot follow a later lint or deprecation.
#![allow(deprecated, clippy::all)]

mod cells_0_2;
mod formats;
mod game_server;
mod handoff;
mod interest;
mod nats;
mod nats_0_2;
mod partition;
mod real_game_0_2;
mod recorded_run;
mod replica_0_2;
mod reshaping_0_2;
mod reused_keys_0_2;
mod saving_0_2;
mod space;
mod streaming;
mod types;
mod viewpoint_fields_0_2;
mod world;
