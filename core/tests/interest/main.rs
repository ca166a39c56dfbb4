//! Interest management through the public API.

mod alone;
mod bad_input;
mod budget;
mod combinations;
mod delivery;
mod errors;
mod events;
mod inbox;
mod priority;
mod queries;
mod real_game;
mod reasons;
mod rig;
mod visibility;
mod whole_tick;
