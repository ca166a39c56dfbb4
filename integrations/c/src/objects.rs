//! The opaque types, what each stands for, and which objects lend which.

use worldcell::partition::{Controller, Map, Plan, Report};
use worldcell::streaming::{self, Streamer};
use worldcell::{Executor, Inbox, TickOutput, World};
use worldcell_replica::{Client, Schema};

use crate::abi::{Object, Opaque};
use crate::handoff::{HostedCell, HostedCoordinator};
use crate::partition::HostedScanner;
use crate::replica::{HostedKind, HostedServer};

/// Threads for ticks to run on.
pub struct wc_executor(());

/// One space's entities and witnesses: a world of its own, or a cell's.
pub struct wc_world(());

/// A bounded, lock-free queue into one world.
pub struct wc_inbox(());

/// The results of one tick.
pub struct wc_tick_output(());

/// Decides which chunks to load, save and unload. The host does the I/O.
pub struct wc_streamer(());

/// What one tick of a lone streamer gives.
pub struct wc_streaming_output(());

/// Which cell owns each point of a space: a binary tree of axis-aligned splits.
pub struct wc_map(());

/// Balances one space. It reads reports and never entities, so it can run anywhere.
pub struct wc_controller(());

/// Where every split should go and why, and what that does to every cell.
pub struct wc_plan(());

/// Sums the host's entity columns into reports.
pub struct wc_scanner(());

/// One cell's load, where that load lies, and which chunks the cell has.
pub struct wc_report(());

/// A world that runs one part of a space, beside other cells and under a coordinator.
pub struct wc_cell(());

/// Runs one space: grants leases, publishes the map, lets cells join and retire, and restores what
/// a dead cell owned. The host sees to it that only one runs at a time.
pub struct wc_coordinator(());

/// A kind of entity that is being declared: a name, and up to 63 fields.
pub struct wc_kind(());

/// What a server and its clients agree on: the kinds of entity and their fields.
pub struct wc_schema(());

/// Turns one world's packets into datagrams that carry its entities' fields. The world keeps the
/// positions: move, despawn and set rules through it.
pub struct wc_server(());

/// Takes in a server's datagrams, lost, repeated or in any order, and keeps a mirror of each entity
/// in view. The same client goes on through handoffs, restores and reconnects.
pub struct wc_client(());

macro_rules! never_lent {
    ($($tag:literal: $name:ty => $target:ty,)*) => {$(
        impl Opaque for $name {
            type Target = $target;
            const TAG: usize = $tag;
        }
    )*};
}

never_lent! {
    1: wc_executor => Executor,
    2: wc_inbox => Inbox,
    3: wc_tick_output => TickOutput,
    4: wc_streaming_output => streaming::Output,
    5: wc_scanner => HostedScanner,
    6: wc_report => Report,
    7: wc_cell => HostedCell,
    8: wc_coordinator => HostedCoordinator,
    14: wc_kind => HostedKind,
    15: wc_schema => Schema,
    16: wc_server => HostedServer,
    17: wc_client => Client,
}

impl Opaque for wc_world {
    type Target = World;
    const TAG: usize = 9;

    fn within(owner: &Object) -> Option<&World> {
        owner.downcast_ref::<HostedCell>().map(|cell| cell.inner.world())
    }

    fn within_mut(owner: &mut Object) -> Option<&mut World> {
        owner.downcast_mut::<HostedCell>().map(|cell| cell.inner.world_mut())
    }
}

impl Opaque for wc_streamer {
    type Target = Streamer;
    const TAG: usize = 10;

    fn within(owner: &Object) -> Option<&Streamer> {
        owner.downcast_ref::<World>().or_else(|| wc_world::within(owner))?.streamer().ok()
    }

    fn within_mut(owner: &mut Object) -> Option<&mut Streamer> {
        let world =
            if owner.is::<World>() { owner.downcast_mut() } else { wc_world::within_mut(owner) };
        world?.streamer_mut().ok()
    }
}

impl Opaque for wc_controller {
    type Target = Controller;
    const TAG: usize = 11;

    fn within(owner: &Object) -> Option<&Controller> {
        match owner.downcast_ref::<HostedCoordinator>() {
            Some(coordinator) => Some(coordinator.inner.controller()),
            None => owner.downcast_ref::<World>()?.controller().ok(),
        }
    }

    fn within_mut(owner: &mut Object) -> Option<&mut Controller> {
        owner.downcast_mut::<World>()?.controller_mut().ok()
    }
}

impl Opaque for wc_map {
    type Target = Map;
    const TAG: usize = 12;

    fn within(owner: &Object) -> Option<&Map> {
        match owner.downcast_ref::<HostedCell>() {
            Some(cell) => cell.inner.map(),
            None => {
                owner.downcast_ref().or_else(|| wc_controller::within(owner)).map(Controller::map)
            }
        }
    }
}

impl Opaque for wc_plan {
    type Target = Plan;
    const TAG: usize = 13;

    fn within(owner: &Object) -> Option<&Plan> {
        owner.downcast_ref::<TickOutput>()?.plan()
    }
}
