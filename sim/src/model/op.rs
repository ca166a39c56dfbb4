//! The calls that a checker makes on a world and its twin.

use worldcell::PairVisibility;

use super::rule::{EntityRule, SightRule};
use super::visibility::{Cone, Eye, Point};

/// Names the latest entity to have had this key, which may have despawned.
pub(super) type Key = u16;

/// One call, with any arguments at all: bad ones must be refused and change nothing.
///
/// Its names do not depend on other calls, so a run that fails can be cut down call by call.
#[derive(Clone, Copy, Debug)]
pub struct Op(pub(super) Call);

#[derive(Clone, Copy, Debug)]
pub(super) enum Call {
    /// The host sends at most this many items of each packet.
    Tick(usize),
    Spawn {
        key: Key,
        at: Point,
        kind: u8,
        sizes: Sizes,
        is_retained: bool,
    },
    /// One bulk call on the entities whose keys are multiples of this.
    Every(Key, BulkCall),
    Entity(Key, EntityCall),
    KindRange(u8, Option<f32>),
    KindCurve(u8, u8),
    AddWitness {
        name: u8,
        key: Key,
        radius: f32,
        budget_bytes: u32,
        link: Link,
    },
    Witness(u8, WitnessCall),
    Emit(Emission),
    Find(Question),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub(super) update_bytes: u32,
    pub(super) enter_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    Reliable,
    Lossy { has_windows: bool, has_early_updates: bool },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum BulkCall {
    Step(Point),
    /// Multiplies positions, so that a crowd gathers, scatters or changes sides.
    Scale(f32),
    Velocity(Point),
    MarkChanged,
    Despawn,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum EntityCall {
    Despawn,
    Teleport(f32, f32),
    Height(f32),
    MarkChanged,
    Rule(EntityRule),
    Curve(Option<u8>),
    Retained(bool),
    DetailBytes(u8, Option<Sizes>),
    Parent(Option<Key>),
    Attach(Key),
    FindViewers,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum WitnessCall {
    Remove,
    Reset,
    Move(Key),
    Rule(SightRule),
    BudgetBytes(u32),
    LongestWait(u32),
    MaxRetained(u32),
    PairVisibility(Key, PairVisibility),
    PairBoost(Key, f32),
    PairCurve(Key, Option<u8>),
    /// Lists the entities whose keys are multiples of this.
    List(Option<Key>),
    /// With an entity to be on.
    Viewpoint(u8, Option<(Option<Key>, Eye)>),
    Direction(u8, Point),
    Point(u8, Point),
    /// A made-up report that a packet was lost, and acknowledgements of one that was never sent.
    StrayAnswers(u64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Emission {
    pub(super) on: Option<Key>,
    pub(super) at: Point,
    pub(super) radius: f32,
    pub(super) layers: u32,
    pub(super) bytes: u32,
    pub(super) is_reliable: bool,
    pub(super) lifetime_ticks: u32,
}

/// Asked in turn as a sphere, a box, a cone and the nearest `count`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Question {
    pub(super) at: Point,
    pub(super) radius: f32,
    pub(super) cone: Cone,
    pub(super) count: usize,
    pub(super) layers: u32,
}
