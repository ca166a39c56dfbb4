//! A world with one witness at the origin, whose entity has the key 0.

use std::collections::BTreeMap;
use std::time::Duration;

use worldcell::*;

pub(crate) const AMPLE: u32 = 1 << 30;

pub(crate) struct Rig {
    pub(crate) world: World,
    pub(crate) output: TickOutput,
    pub(crate) player: EntityId,
    pub(crate) witness: WitnessId,
}

/// The witness's packet, by key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sent {
    pub(crate) leaves: Vec<u64>,
    pub(crate) enters: Vec<u64>,
    pub(crate) updates: Vec<u64>,
}

pub(crate) fn sent(leaves: &[u64], enters: &[u64], updates: &[u64]) -> Sent {
    Sent { leaves: leaves.to_vec(), enters: enters.to_vec(), updates: updates.to_vec() }
}

pub(crate) fn nothing() -> Sent {
    Sent::default()
}

/// BigWorld's default curve.
pub(crate) fn steep() -> Config {
    Config::new().default_curve(Curve::new(1.0, 101.0).unwrap().range(500.0).unwrap())
}

impl Rig {
    pub(crate) fn new(config: Config, settings: impl FnOnce(Witness) -> Witness) -> Self {
        let mut world = World::new(config).unwrap();
        let player = world.spawn(Entity::at(0.0, 0.0).key(0)).unwrap();
        let witness = world.add_witness(settings(Witness::on(player).budget_bytes(AMPLE))).unwrap();
        Self { world, output: TickOutput::new(), player, witness }
    }

    pub(crate) fn plain() -> Self {
        Self::new(Config::new(), |witness| witness)
    }

    pub(crate) fn spawn(&mut self, key: u64, x: f32) -> EntityId {
        self.world.spawn(Entity::at(x, 0.0).key(key)).unwrap()
    }

    pub(crate) fn add(&mut self, entity: Entity) -> EntityId {
        self.world.spawn(entity).unwrap()
    }

    /// The keys in the witness's view after one more tick, sorted.
    pub(crate) fn view(&mut self) -> Vec<u64> {
        self.tick();
        let view = self.world.view(self.witness).unwrap();
        let mut keys = Vec::from_iter(view.map(|entity| self.world.key(entity).unwrap()));
        keys.sort_unstable();
        keys
    }

    pub(crate) fn reason(&self, entity: EntityId) -> Reason {
        self.world.explain(self.witness, entity).unwrap().reason
    }

    pub(crate) fn place(&mut self, entity: EntityId, x: f32) {
        self.world.set_position(entity, x, 0.0).unwrap();
    }

    pub(crate) fn budget(&mut self, bytes: u32) {
        self.world.set_budget_bytes(self.witness, bytes).unwrap();
    }

    pub(crate) fn packet(&self) -> Option<Packet<'_>> {
        self.output.packets().find(|packet| packet.witness() == self.witness)
    }

    pub(crate) fn tick(&mut self) -> Sent {
        self.world.tick(Duration::ZERO, &mut self.output).unwrap();
        self.packet().map_or_else(nothing, |packet| Sent {
            leaves: packet.leaves().map(Item::key).collect(),
            enters: packet.enters().map(Item::key).collect(),
            updates: packet.updates().map(Item::key).collect(),
        })
    }

    /// A tick in which every entity has changed.
    pub(crate) fn busy_tick(&mut self) -> Sent {
        for entity in self.world.entities().collect::<Vec<_>>() {
            self.world.mark_changed(entity).unwrap();
        }
        self.tick()
    }

    /// Counts each key's updates over busy ticks.
    pub(crate) fn count_updates(&mut self, ticks: usize) -> BTreeMap<u64, f64> {
        let mut counts = BTreeMap::new();
        for key in (0..ticks).flat_map(|_| self.busy_tick().updates) {
            *counts.entry(key).or_default() += 1.0;
        }
        counts
    }
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= expected * relative, "{found} is not about {expected}");
}
