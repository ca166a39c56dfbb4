//! Sets the world up, and places the systems round replicon's.

use bevy::prelude::*;
use bevy_replicon::prelude::{ScopeLifetime, ServerState, ServerSystems};
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use worldcell::Config;

use crate::input::{self, Axes, Rejected};
use crate::interest::Interest;
use crate::observers;
use crate::output::{self, EarlierMessages};

/// Runs a worldcell world in each of replicon's server ticks. Add it after `RepliconPlugins`, and
/// before anything is [`Tracked`](crate::Tracked).
///
/// ```
/// use bevy::{prelude::*, state::app::StatesPlugin};
/// use bevy_replicon::prelude::*;
/// use worldcell_bevy::{Axes, WorldcellPlugin, worldcell::Config};
///
/// let plugin = WorldcellPlugin::new(Config::new().enter_share(0.8)).axes(Axes::Flat);
/// App::new().add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins, plugin));
/// ```
///
/// # Panics
///
/// When it is added, if replicon's `ServerPlugin` is missing or the config is not allowed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct WorldcellPlugin {
    config: Config,
    axes: Axes,
}

/// The systems that read the game's state and tick the world, in [`PostUpdate`] just before
/// replicon sends. Order before it any system there that changes a visibility filter.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorldcellSystems;

impl WorldcellPlugin {
    /// A plugin whose world has these settings.
    pub fn new(config: Config) -> Self {
        Self { config, axes: Axes::default() }
    }

    /// Sets which axis is the height. Default [`Axes::YUp`].
    pub fn axes(self, axes: Axes) -> Self {
        Self { axes, ..self }
    }
}

impl Plugin for WorldcellPlugin {
    fn build(&self, app: &mut App) {
        assert!(
            app.world().contains_resource::<FilterRegistry>(),
            "add `WorldcellPlugin` after `RepliconPlugins`, and only to a server"
        );
        let world = worldcell::World::new(self.config.clone())
            .unwrap_or_else(|error| panic!("the config of `WorldcellPlugin` is refused: {error}"));
        let bit = app.world_mut().resource_scope(|ecs, mut filters: Mut<FilterRegistry>| {
            ecs.resource_scope(|ecs, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(ecs, &mut registry, ScopeLifetime::WhileVisible)
            })
        });
        let interest =
            Interest { world, output: default(), bit, entities: default(), clients: default() };

        let before_sending = (
            input::read_entities,
            input::read_changes,
            input::read_witnesses,
            output::tick,
            output::apply_packets,
            output::follow_filters,
            output::count_messages,
        );
        let each_tick = (
            (before_sending.chain().in_set(WorldcellSystems))
                .after(ServerSystems::IncrementTick)
                .before(ServerSystems::Send),
            output::read_sent_messages
                .after(ServerSystems::Send)
                .before(ServerSystems::SendPackets),
        );
        let each_frame = output::read_acknowledgements
            .after(ServerSystems::ReceivePackets)
            .before(ServerSystems::Receive);

        app.insert_resource(interest)
            .insert_resource(self.axes)
            .init_resource::<EarlierMessages>()
            .add_message::<Rejected>()
            .add_observer(observers::track)
            .add_observer(observers::untrack)
            .add_observer(observers::hide_all_from_new_client)
            .add_observer(observers::add_witness)
            .add_observer(observers::remove_witness)
            .add_systems(PreUpdate, each_frame.run_if(in_state(ServerState::Running)))
            .add_systems(
                PostUpdate,
                each_tick
                    .distributive_run_if(resource_changed::<ServerTick>)
                    .run_if(in_state(ServerState::Running)),
            );
    }

    /// Only now are all the replication rules known.
    fn finish(&self, app: &mut App) {
        observers::watch_insertions_and_removals(app.world_mut());
    }
}
