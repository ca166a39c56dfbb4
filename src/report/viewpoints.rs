//! A witness's viewpoints and cones, as seen from above.

use serde::Serialize;
use worldcell::limits::MAX_VIEWPOINTS;
use worldcell::{Viewpoint, WitnessId, World};

use super::sampling::Grid;
use crate::json::Short;

/// A viewpoint, and where it is on one tick.
#[derive(Clone, Copy)]
pub(super) struct Sited {
    index: usize,
    pub(super) position: [f32; 2],
    pub(super) viewpoint: Viewpoint,
}

#[derive(Serialize)]
pub(super) struct ViewpointPicture {
    index: usize,
    position: [i64; 2],
    radius: Short,
    boost: Short,
    cone: Option<ConePicture>,
}

/// In degrees. The command's cones are level, so a sector shows one truly.
#[derive(Serialize)]
struct ConePicture {
    /// Anticlockwise from +x.
    heading: Short,
    opening: Short,
    hysteresis: Short,
}

pub(super) fn viewpoints_of(world: &World, witness: WitnessId) -> Vec<Sited> {
    let sited = |index| {
        let viewpoint = world.viewpoint(witness, index).ok()??;
        let position = match viewpoint.entity {
            Some(entity) => world.position(entity).ok()?.into(),
            None => [viewpoint.point[0], viewpoint.point[1]],
        };
        Some(Sited { index, position, viewpoint })
    };
    (0..MAX_VIEWPOINTS).filter_map(sited).collect()
}

impl Sited {
    pub(super) fn picture(self, grid: Grid) -> ViewpointPicture {
        let Viewpoint { radius, boost, cone, cone_hysteresis, .. } = self.viewpoint;
        ViewpointPicture {
            index: self.index,
            position: self.position.map(|coordinate| grid.steps(coordinate)),
            radius: Short(radius),
            boost: Short(boost),
            cone: cone.map(|([x, y, _], opening)| ConePicture {
                heading: Short((y.atan2(x).to_degrees() * 10.0).round() / 10.0),
                opening: Short(opening),
                hysteresis: Short(cone_hysteresis),
            }),
        }
    }
}
