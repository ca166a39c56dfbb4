//! Cameras and scopes: further places that a witness sees from.

use worldcell_kernels::{Cone, Lens};

use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::EntityId;
use crate::entities::Entities;

/// Another place that a witness sees from, such as a camera or a scope.
///
/// A witness's viewpoints feed its one view, with its hysteresis, height scale and layers.
///
/// ```
/// use worldcell::{Config, Entity, Viewpoint, Witness, World};
///
/// let mut world = World::new(Config::new())?;
/// let sniper = world.spawn(Entity::at(0.0, 0.0))?;
/// let witness = world.add_witness(Witness::on(sniper))?;
/// let scope = Viewpoint::on(sniper).radius(1000.0).cone([1.0, 0.0, 0.0], 10.0).boost(4.0);
/// world.set_viewpoint(witness, 0, Some(scope))?;
/// assert_eq!(world.viewpoint(witness, 0)?.unwrap().radius, 1000.0);
/// # Ok::<(), worldcell::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Viewpoint {
    /// The entity that it follows. Without one it is at `point`.
    pub entity: Option<EntityId>,
    /// Its place, if it follows no entity.
    pub point: [f32; 3],
    /// The distance at which entities come into view.
    pub radius: f32,
    /// How many times as often it sends what it sees.
    pub boost: f32,
    /// The direction, and the opening angle in degrees.
    pub cone: Option<([f32; 3], f32)>,
    /// The degrees outside the cone within which an entity stays in view.
    pub cone_hysteresis: f32,
}

impl Viewpoint {
    /// At a point.
    pub const fn at(point: [f32; 3]) -> Self {
        Self { entity: None, point, radius: 100.0, boost: 1.0, cone: None, cone_hysteresis: 5.0 }
    }

    /// Wherever an entity is, until that despawns.
    pub const fn on(entity: EntityId) -> Self {
        Self { entity: Some(entity), ..Self::at([0.0; 3]) }
    }

    /// The distance at which entities come into view. Default 100.
    pub const fn radius(self, radius: f32) -> Self {
        Self { radius, ..self }
    }

    /// Sends what it sees this many times as often. For the order of enters, detail levels and the
    /// cap on a view, that counts as this many times nearer. Default 1.
    pub const fn boost(self, boost: f32) -> Self {
        Self { boost, ..self }
    }

    /// Narrows it to a cone along a direction of any length. `degrees` is the whole opening angle.
    pub const fn cone(self, direction: [f32; 3], degrees: f32) -> Self {
        Self { cone: Some((direction, degrees)), ..self }
    }

    /// How many degrees outside the cone an entity stays in view. Default 5.
    pub const fn cone_hysteresis(self, degrees: f32) -> Self {
        Self { cone_hysteresis: degrees, ..self }
    }

    pub(crate) fn check(&self, entities: &Entities) -> Result<()> {
        self.entity.map(|entity| entities.slots.resolve(entity)).transpose()?;
        check::point(self.point)?;
        check::distance("a viewpoint's radius", self.radius)?;
        check::boost(self.boost)?;
        check::within(
            "a cone's hysteresis",
            self.cone_hysteresis,
            0.0..=180.0,
            "from 0 to 180 degrees",
        )?;
        self.cone.map_or(Ok(()), |(direction, degrees)| check::cone(direction, degrees))
    }

    /// Where it is, unless its entity is gone.
    #[inline]
    pub(crate) fn position(&self, entities: &Entities) -> Option<[f32; 3]> {
        let of_entity = |entity: EntityId| {
            entities.slots.contains(entity).then(|| entities.position(entity.index()))
        };
        self.entity.map_or(Some(self.point), of_entity)
    }

    /// The checked viewpoint, as a witness keeps it.
    pub(crate) fn placed(self, index: u8) -> PlacedViewpoint {
        let cone = self
            .cone
            .map(|(direction, degrees)| Cone::new(direction, degrees, self.cone_hysteresis));
        PlacedViewpoint { index, viewpoint: self, cone }
    }
}

/// One of a witness's viewpoints, with its cone worked out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PlacedViewpoint {
    pub(crate) index: u8,
    pub(crate) viewpoint: Viewpoint,
    cone: Option<Cone>,
}

impl PlacedViewpoint {
    /// Its lens, given the witness's own.
    pub(in crate::interest) fn lens(&self, own: &Lens, entities: &Entities) -> Option<Lens> {
        let at = self.viewpoint.position(entities)?;
        Some(Lens { at, radius: self.viewpoint.radius, cone: self.cone, ..*own })
    }
}
