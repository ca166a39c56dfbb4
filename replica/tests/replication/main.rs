//! Servers and clients over a simulated network, in one world and across cells.

mod bad_input;
mod cases;
mod cells;
mod client;
mod cost;
mod game;
mod link;
mod random;
mod rig;
mod site;
