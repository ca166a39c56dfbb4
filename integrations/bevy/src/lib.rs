//! A Bevy plugin that chooses what [bevy_replicon] sends to each client, within a byte budget.
//!
//! Add [`WorldcellPlugin`] to the server, [`Tracked`] to replicated entities and a [`Witness`] to
//! each client's entity. Clients run replicon as it is.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_replicon::prelude::*;
//! use worldcell_bevy::{Tracked, Witness};
//!
//! fn welcome(client: On<Add, AuthorizedClient>, mut commands: Commands) {
//!     let player = commands.spawn((Replicated, Transform::default(), Tracked::new())).id();
//!     commands.entity(client.entity).insert(Witness::on(player).radius(150.0));
//! }
//! # App::new().add_observer(welcome);
//! ```

mod budget;
mod client;
mod components;
mod flights;
mod input;
mod interest;
mod observers;
mod output;
mod plugin;

pub use components::{Tracked, Witness};
pub use input::{Axes, Rejected};
pub use interest::Interest;
pub use plugin::{WorldcellPlugin, WorldcellSystems};
pub use worldcell;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
mod manual {}
