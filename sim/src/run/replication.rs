//! How a run sends positions through `worldcell-replica`.

use worldcell::{Curve, World};
use worldcell_replica::{Field, Kind, Result, Schema};

const KIND: &str = "entity";

/// The one field that every entity replicates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Replication {
    /// The step of a position, in world units.
    pub precision: f32,
    /// How long clients follow an entity's velocity after an update.
    pub extrapolation_ticks: u32,
    /// Whether heights are sent.
    pub has_heights: bool,
}

impl Replication {
    /// The schema that decodes the run's datagrams: a kind `entity` with a field `position`.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn schema(&self) -> Result<Schema> {
        let position = match self.has_heights {
            true => Field::position_3d(self.precision),
            false => Field::position(self.precision),
        };
        let position = position.extrapolate(self.extrapolation_ticks);
        Schema::new().with_kind(Kind::new(KIND).field("position", position))
    }

    /// Gives a world the curve that the server would add, but with the run's deltas.
    pub(super) fn add_curve(
        &self,
        [min, max]: [f32; 2],
        world: &mut World,
    ) -> worldcell::Result<()> {
        let curve = Curve::new(min, max)?.by_error(self.precision, self.extrapolation_ticks)?;
        world.add_curve(&format!("replica:{KIND}"), curve).map(drop)
    }
}
