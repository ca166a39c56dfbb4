//! Interest management, chunk streaming and load balancing for large-world game servers.
//!
//! The host tells a [`World`] what has changed and calls [`tick`](World::tick). The output says
//! what to send to each client within its byte budget, which chunks to load, and which entities
//! belong to another server. worldcell only decides: it owns no socket, clock, file or serializer.
//!
//! ```
//! use std::time::Duration;
//! use worldcell::{Config, Entity, TickOutput, Witness, World};
//!
//! let mut world = World::new(Config::new())?;
//! let player = world.spawn(Entity::at(0.0, 0.0).key(1))?;
//! let wolf = world.spawn(Entity::at(130.0, 0.0).key(2))?;
//! world.add_witness(Witness::on(player).radius(100.0).budget_bytes(1200))?;
//!
//! let (mut output, mut sent) = (TickOutput::new(), Vec::new());
//! for (tick, x) in (0..).zip([110.0, 90.0, 80.0, 120.0]) {
//!     world.set_position(wolf, x, 0.0)?;
//!     world.tick(Duration::from_millis(100) * tick, &mut output)?;
//!     for packet in output.packets() {
//!         sent.extend(packet.leaves().map(|item| ("leave", item.key())));
//!         sent.extend(packet.enters().map(|item| ("enter", item.key())));
//!         sent.extend(packet.updates().map(|item| ("update", item.key())));
//!     }
//! }
//! assert_eq!(sent, [("enter", 2), ("update", 2), ("leave", 2)]);
//! # Ok::<(), worldcell::Error>(())
//! ```
//!
//! # Where to start
//!
//! | To | See |
//! |---|---|
//! | Choose what each client is sent | [`Witness`], [`Packet`], [`Curve`] |
//! | Survive packet loss | [`Delivery`], [`World::acknowledge`], [`Item::baseline`] |
//! | Add cameras, scopes and vehicles | [`Viewpoint`], [`World::attach`] |
//! | Send shots and shouts | [`GameEvent`] |
//! | Ask what is near | [`World::find_within`], [`World::find_nearest`] |
//! | Find out why an entity is or is not seen | [`World::explain`] |
//! | Use other threads | [`Executor`] for the tick, [`Inbox`] to feed it, [`TickOutput`] to read it |
//! | Load and unload the map | [`streaming`], alone or through [`Config::streaming`] |
//! | Balance load | [`partition`], alone or through [`Config::partition`] |
//! | Run one space on many processes | [`Cell`] and [`handoff`] |
//!
//! The manual, in the repository's `docs` folder, has a page on each.
//!
//! # Words
//!
//! | Word | Meaning |
//! |---|---|
//! | Host | The server that embeds this library |
//! | Entity | Anything with a position. Its [handle](EntityId) holds in one world, and its [key](Entity::key) in all. |
//! | Witness | One client's view of the world, from one entity |
//! | Pair | A witness and an entity in its view |
//! | Enter, update, leave | Send all of an entity, send its changes, forget it |
//! | Anchor | A point round which chunks are kept loaded |
//! | Space, cell | One continuous map, and the part of it that one process runs |
//! | Ghost | A read-only copy of an entity that a neighbouring cell owns |
//!
//! # Promises
//!
//! - The same calls give the same outputs on any number of threads and any [instruction set](Simd).
//! - Bad input, or anything past the [`limits`], gives an [`Error`] and changes nothing.
//! - A tick allocates only when something outgrows its largest size so far.
//! - Programs keep compiling, and stored bytes keep opening, in every later release. Settings and
//!   outputs may gain members, so give a `match` a last arm.

mod base;
mod cell;
mod entities;
pub mod handoff;
mod interest;
pub mod partition;
pub mod streaming;
mod world;

pub use base::error::{Error, FormatFault, Result};
pub use base::executor::Executor;
pub use base::geometry::{Axis, Rect};
pub use base::ids::{CellId, CurveId, EntityId, GroupId, SpaceId, WitnessId};
pub use base::limits;
pub use base::offload::Offload;
pub use cell::Cell;
pub use cell::host::Host;
pub use entities::index::Volume;
pub use interest::{
    Curve, Delivery, EventItem, Explanation, Item, Packet, PairVisibility, Reason, TickStats,
    Viewpoint,
};
pub use world::{
    Command, Config, Entity, GameEvent, Inbox, InboxFull, Rejection, TickOutput, Witness, World,
};
pub use worldcell_kernels::Simd;
