//! A server written against release 0.2 of `worldcell-bevy`.

#![allow(deprecated, clippy::all)]

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use worldcell_bevy::worldcell::{Config, Curve, EntityId, WitnessId};
use worldcell_bevy::{
    Axes, Interest, Rejected, Tracked, Witness, WorldcellPlugin, WorldcellSystems,
};

fn fail_on_rejections(mut rejections: MessageReader<Rejected>) {
    for Rejected { entity, error, .. } in rejections.read() {
        panic!("{entity}: {error}");
    }
}

#[test]
fn a_client_sees_its_player() {
    let _ = (WorldcellPlugin::default(), Tracked::default(), [Axes::YUp, Axes::ZUp]);
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        StatesPlugin,
        RepliconPlugins.set(ServerPlugin::new(PostUpdate)),
        WorldcellPlugin::new(Config::new()).axes(Axes::Flat),
    ));
    app.add_systems(PostUpdate, fail_on_rejections.after(WorldcellSystems)).finish();
    let world = app.world_mut();
    world.resource_mut::<NextState<ServerState>>().set(ServerState::Running);

    let curve = world.resource_mut::<Interest>().world_mut().add_curve("own", Curve::COINCIDENT);
    let tracked = Tracked::new().update_bytes(20).enter_bytes(40).layers(3).appeal_radius(1.0);
    let mut tracked = tracked.always_visible(false).curve(curve.ok());
    let Tracked { update_bytes, enter_bytes, layers, appeal_radius, .. } = tracked;
    let _: ([u32; 3], f32) = ([update_bytes, enter_bytes, layers], appeal_radius);
    (tracked.always_visible, tracked.curve) = (true, None);
    let player = world.spawn((Replicated, tracked)).id();

    let witness = Witness::on(player).radius(50.0).hysteresis(5.0).budget_bytes(600).layers(1);
    let Witness { entity, radius, hysteresis, budget_bytes, layers, .. } = witness;
    let _: (Entity, [f32; 2], [u32; 2]) = (entity, [radius, hysteresis], [budget_bytes, layers]);
    let client = world.spawn((ConnectedClient { max_size: 1200 }, AuthorizedClient, witness)).id();
    app.update();

    let interest = app.world().resource::<Interest>();
    let _: WitnessId = interest.witness(client).unwrap();
    let id: EntityId = interest.entity(player).unwrap();
    assert_eq!(interest.world().key(id), Ok(player.to_bits()));
    assert_eq!(interest.output().stats().visible_pairs, 1);
}
