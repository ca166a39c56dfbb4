//! Scripts written against release 0.1 of the command. See ../README.md.

// These files cannot follow a later lint or deprecation.
#![allow(deprecated, unreachable_pub, clippy::all)]

mod broker;
mod nats;
mod real_game_0_2;
mod reshaping_0_2;
mod run;
mod scripts;
