//! A cell's half of the protocol.
//!
//! `state` joins the plain structures (`table`, `peers`, `ledger`, `lease`, `saving`, `reach`,
//! `recent_events`)
//! into a [`Member`], and each of the other files adds one of its activities.

mod demand;
mod diff;
mod durable;
mod game_events;
mod ghosts;
mod lease;
mod ledger;
mod messages;
mod outputs;
mod peers;
mod reach;
mod recent_events;
mod routing;
mod saving;
mod share;
mod state;
mod table;
mod tracking;
mod transfer;
mod uplink;

pub use outputs::{Event, Stats, Status};
pub(crate) use state::Member;
