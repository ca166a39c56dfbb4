//! What the game puts on its entities and clients.

use bevy::prelude::*;
use bevy_replicon::prelude::ReplicatePriority;
use worldcell::CurveId;

/// Makes a replicated entity go only to the clients that see it, as often as their budgets allow.
///
/// Its position is its [`Transform`], through those of its ancestors. If its parent is tracked, it
/// is seen only while the parent is. An entity without this component goes to every client in every
/// tick, so give one to the replicated children of a tracked entity too. The fields may be changed
/// at any time.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[require(Transform, ReplicatePriority(0.0))]
#[non_exhaustive]
#[must_use]
pub struct Tracked {
    /// What its changing components take on the wire, with about 4 bytes for the entity and 1 for
    /// each component. Default 48, which fits a `Transform`.
    pub update_bytes: u32,
    /// The same for all its replicated components. Default 64.
    pub enter_bytes: u32,
    /// The layers that it is in, one a bit. Default 1.
    pub layers: u32,
    /// Added to every witness's radius, so that large things show from afar. Default 0.
    pub appeal_radius: f32,
    /// The farthest from which it comes into view, so that small things show only nearby. Default:
    /// no limit.
    pub range: Option<f32>,
    /// Whether every witness of its layers sees it, at any distance. Default `false`.
    pub always_visible: bool,
    /// How its rate falls with distance: a curve from [`worldcell::World::add_curve`]. Default: the
    /// world's.
    pub curve: Option<CurveId>,
}

/// A client's viewpoint. Put it on the entity that has replicon's `ConnectedClient`.
///
/// A client without one sees no [`Tracked`] entity. The fields may be changed at any time.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Witness {
    /// What it sees from: any entity with a [`Transform`], which clients may share. If that is
    /// tracked, its updates go first. If it despawns, the view stays where it was.
    pub entity: Entity,
    /// The distance at which entities come into view. Default 100.
    pub radius: f32,
    /// How far beyond the radius an entity stays in view. Default 0.
    pub hysteresis: f32,
    /// What a difference in height is multiplied by in every distance: 0 ignores it. Default 1.
    pub height_scale: f32,
    /// The most entities in its view, of which the nearest are kept. Default: no cap.
    pub max_entities: Option<u32>,
    /// The bytes of replication messages in one server tick. Default 1,200.
    ///
    /// No tick exceeds it while the sizes in [`Tracked`] are upper bounds, but for what replicon
    /// sends by itself: untracked entities, despawns, and entities that gain or lose a component.
    /// Any excess is taken from the next ticks, down to an eighth of the budget.
    pub budget_bytes: u32,
    /// The layers that it sees, one a bit. Default: all.
    pub layers: u32,
}

impl Tracked {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            update_bytes: 48,
            enter_bytes: 64,
            layers: 1,
            appeal_radius: 0.0,
            range: None,
            always_visible: false,
            curve: None,
        }
    }
}

impl Default for Tracked {
    fn default() -> Self {
        Self::new()
    }
}

impl Witness {
    /// A witness that sees from wherever this entity is.
    pub const fn on(entity: Entity) -> Self {
        Self {
            entity,
            radius: 100.0,
            hysteresis: 0.0,
            height_scale: 1.0,
            max_entities: None,
            budget_bytes: 1200,
            layers: u32::MAX,
        }
    }
}

macro_rules! builders {
    ($component:ident { $($field:ident: $type:ty),* $(,)? }) => {
        impl $component {
            $(
                #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
                pub const fn $field(self, $field: $type) -> Self {
                    Self { $field, ..self }
                }
            )*
        }
    };
}

builders!(Tracked {
    update_bytes: u32,
    enter_bytes: u32,
    layers: u32,
    appeal_radius: f32,
    range: Option<f32>,
    always_visible: bool,
    curve: Option<CurveId>,
});
builders!(Witness {
    radius: f32,
    hysteresis: f32,
    height_scale: f32,
    max_entities: Option<u32>,
    budget_bytes: u32,
    layers: u32,
});
