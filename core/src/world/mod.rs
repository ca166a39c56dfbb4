//! The world: a thin facade over the entities, interest, streaming and balancing, and the tick.

mod balancer;
mod balancing;
mod chunks;
mod command;
mod config;
mod delivery;
mod entities;
mod entity;
mod event;
mod inbox;
mod motion;
mod output;
mod queries;
mod rules;
mod state;
mod tick;
mod unresolved;
mod urgency;
mod viewpoints;
mod witness;
mod witnesses;

pub(crate) use balancer::Families;
pub use command::{Command, Rejection};
pub use config::Config;
pub use entity::Entity;
pub use event::GameEvent;
pub use inbox::{Inbox, InboxFull};
pub use output::TickOutput;
pub(crate) use state::SPARE_KEYS;
pub use state::World;
pub(crate) use unresolved::{ParentLink, Reference, Rule};
pub use witness::Witness;
