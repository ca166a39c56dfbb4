//! Interest management through the public API.

mod alone;
mod bad_input;
mod budget;
mod combinations;
mod delivery;
mod inbox;
mod priority;
mod reasons;
mod rig;
mod visibility;
mod whole_tick;
