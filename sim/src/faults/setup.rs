//! What a run is made of: its constants, the features that it mixes, and planted bugs.

use std::fmt;
use std::time::Duration;

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::{Rect, handoff};

pub(super) const TICK: Duration = Duration::from_millis(100);
pub(super) const LEASE_TICKS: u32 = 16;
pub(super) const FAULTY_TICKS: u32 = 120;
pub(super) const MAX_CALM_TICKS: u32 = 400;
pub(super) const BOUNDS: Rect = Rect::new(-300.0, -300.0, 300.0, 300.0);
pub(super) const RADIUS: f32 = 70.0;
pub(super) const HYSTERESIS: f32 = 20.0;
pub(super) const VIEWPOINTS: usize = 2;
pub(super) const OFFLOAD_MARGIN: f32 = 2.0;
pub(super) const GHOST_DISTANCE: f32 = RADIUS + HYSTERESIS + OFFLOAD_MARGIN;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Something that a run may use.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Feature {
            $($(#[$doc])* $name,)*
        }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

features! {
    /// Crashes, and cuts and pauses that outlast a lease.
    Crashes,
    /// The client of a restored witness stays connected.
    LastingClients,
    /// Groups, layers, appeal and entities that are always visible.
    Groups,
    /// Entities that are shown to one witness, or hidden from it.
    PairRules,
    /// Parents.
    Parents,
    /// Two cells each make the other's entity a parent of their own.
    Cycles,
    /// Acknowledged delivery over links that lose, repeat and reorder.
    Loss,
    /// Budgets of a few items, and packets that are sent only in part.
    SmallBudgets,
    /// Anchors, and splits that wait for chunks.
    Chunks,
    /// A despawn and a spawn under one key in one tick.
    Respawns,
    /// Any cell spawns under the key of an entity whose despawn has been saved.
    ReusedKeys,
    /// Heights, and height scales.
    Heights,
    /// Ranges, required layers, and witnesses that see their own entities.
    Filters,
    /// Attached families, whose members may be far apart.
    Attachment,
    /// Viewpoints and cones, anywhere and on any entity.
    Viewpoints,
    /// Views that the host lists.
    Lists,
    /// Caps on views.
    Caps,
    /// Retained entities.
    Retention,
    /// Detail levels, and updates that do not wait for their enters.
    Detail,
    /// Events, reliable or not.
    Events,
    /// Witnesses move to other entities, in runs without crashes.
    Possession,
    /// The coordinator reshapes the tree.
    Reshaping,
    /// Some nodes speak only version 1 of the protocol, and the run uses only what that carries.
    MixedVersions,
    /// Witnesses whose baselines travel with them.
    Baselines,
    /// Velocities, and priority by error.
    PriorityByError,
}

/// The features with which version 1 of the protocol keeps every promise.
const IN_VERSION_1: [Feature; 7] = [
    Feature::Crashes,
    Feature::Groups,
    Feature::Loss,
    Feature::SmallBudgets,
    Feature::Chunks,
    Feature::Reshaping,
    Feature::MixedVersions,
];

/// A set of [`Feature`]s.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Features(u32);

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(Feature::ALL.iter().filter(|&&it| self.contains(it))).finish()
    }
}

impl Features {
    /// Every feature.
    pub const ALL: Self = Self(u32::MAX);

    /// The same set, less one feature.
    #[must_use]
    pub const fn without(self, feature: Feature) -> Self {
        Self(self.0 & !(1 << feature as u32))
    }

    pub(super) fn contains(self, feature: Feature) -> bool {
        self.without(feature) != self
    }

    /// The settings of one more node.
    pub(super) fn configure(self, config: &handoff::Config, rng: &mut Pcg64) -> handoff::Config {
        let is_old = self.contains(Feature::MixedVersions) && rng.random();
        let config =
            config.clone().max_handoffs_per_tick([2, u32::MAX, u32::MAX][rng.random_range(0..3)]);
        if is_old { config.protocol_version(1) } else { config }
    }

    /// A subset. Runs that leave features out reach states that the full mix would keep upsetting.
    pub(super) fn sample(self, rng: &mut Pcg64) -> Self {
        let [a, b, c]: [u32; 3] = rng.random();
        let chosen = Self(self.0 & [a & b, a, a | b, a | b | c][rng.random_range(0..4)]);
        if rng.random_ratio(5, 6) || !chosen.contains(Feature::MixedVersions) {
            return chosen.without(Feature::MixedVersions);
        }
        let newer = Feature::ALL.iter().filter(|feature| !IN_VERSION_1.contains(feature));
        newer.fold(chosen, |features, &feature| features.without(feature))
    }
}

/// A breach of the protocol's rules, made on purpose to show that the checks would notice it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlantedBug {
    /// A cell goes on acting after its lease has run out.
    ActWithoutLease,
    /// The coordinator declares a cell dead before its lease has run out.
    DeclareDeadEarly,
    /// The coordinator does not name the entities that died unsaved.
    LoseInSilence,
    /// A message to an entity is delivered twice.
    DeliverTwice,
    /// A cell says that a checkpoint is stored, and drops it.
    PretendToStore,
    /// Recovery starts from a cell's first checkpoint, not its last.
    RestoreFirstCheckpoint,
    /// A cell accepts a handoff and then forgets the entity.
    ForgetArrival,
    /// A witness arrives without its view.
    ForgetView,
    /// A witness arrives without its rules for pairs.
    ForgetPairRules,
    /// A child arrives without its parent.
    ForgetParent,
    /// The host acknowledges packets that the client never got.
    AcknowledgeEverything,
    /// An entity leaves with the payload that it had at the last checkpoint.
    HandOverStaleState,
    /// A witness arrives without its viewpoints.
    ForgetViewpoints,
    /// One pair of cells stays cut off from each other for ever.
    NeverHeal,
}
