use std::collections::BTreeSet;
use std::time::Duration;

use worldcell::partition::{self, Map};
use worldcell::{Rect, SpaceId, TickOutput, World, handoff};
use worldcell_sim::{Cluster, ClusterSettings, Frame, Spawn, View};

pub(crate) const TICK: Duration = Duration::from_millis(100);
pub(crate) const BOUNDS: Rect = Rect::new(-500.0, -500.0, 500.0, 500.0);
pub(crate) const VIEW: View = View { radius: 60.0, hysteresis: 9.0, budget_bytes: u32::MAX };

/// The least that `VIEW` allows.
pub(crate) fn partition_config() -> partition::Config {
    partition::Config::new().ghost_distance(70.0).offload_margin(1.0)
}

pub(crate) fn settings(cells: usize, partition: partition::Config) -> ClusterSettings {
    let map = Map::new(SpaceId(0), BOUNDS, cells).unwrap();
    ClusterSettings::new(map, handoff::Config::new(partition))
}

pub(crate) fn start(settings: ClusterSettings) -> Cluster {
    Cluster::new(settings, |_| World::new(worldcell::Config::new())).unwrap()
}

/// An entity whose index is its key.
pub(crate) fn spawn(key: u32, x: f32, y: f32, load: f32, view: Option<View>) -> Spawn {
    let (update_bytes, enter_bytes) = (24, 64);
    Spawn {
        index: key,
        key: key.into(),
        x,
        y,
        update_bytes,
        enter_bytes,
        load,
        view,
        ..Spawn::default()
    }
}

pub(crate) fn spawning(spawns: impl IntoIterator<Item = Spawn>) -> Frame {
    Frame { spawns: spawns.into_iter().collect(), ..Frame::default() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sight {
    Enter { witness: u64, entity: u64 },
    Leave { witness: u64, entity: u64 },
}

pub(crate) fn sights<'a>(outputs: impl IntoIterator<Item = &'a TickOutput>) -> BTreeSet<Sight> {
    let mut sights = BTreeSet::new();
    for packet in outputs.into_iter().flat_map(TickOutput::packets) {
        let witness = packet.witness_key();
        let leaves = packet.leaves().map(|item| Sight::Leave { witness, entity: item.key() });
        let enters = packet.enters().map(|item| Sight::Enter { witness, entity: item.key() });
        for sight in leaves.chain(enters) {
            assert!(sights.insert(sight), "{sight:?} was sent twice");
        }
    }
    sights
}

pub(crate) fn sights_of(cluster: &Cluster) -> BTreeSet<Sight> {
    sights(cluster.cells().map(|host| host.output()))
}
