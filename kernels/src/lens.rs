//! What a witness sees through: its own circle, or a viewpoint.

use crate::layout::Bounds;

/// A place to see from, and how far and which way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lens {
    /// Its position.
    pub at: [f32; 3],
    /// What a difference in height is multiplied by.
    pub height_scale: f32,
    /// The distance at which entities come into view.
    pub radius: f32,
    /// How much farther they stay.
    pub hysteresis: f32,
    /// The witness's layers.
    pub layers: u32,
    /// Narrows it.
    pub cone: Option<Cone>,
}

impl Lens {
    /// The squared distance to a point, rounded as every kernel rounds it.
    #[inline]
    pub fn distance_squared(&self, to: [f32; 3]) -> f32 {
        let [dx, dy, dz] = self.offset(to);
        let dz = self.height_scale * dz;
        dx * dx + dy * dy + dz * dz
    }

    #[inline]
    fn offset(&self, to: [f32; 3]) -> [f32; 3] {
        [to[0] - self.at[0], to[1] - self.at[1], to[2] - self.at[2]]
    }

    /// Whether an entity here may enter, or if `is_seen` may stay, leaving layers aside.
    #[inline]
    pub fn reaches(&self, to: [f32; 3], appeal: f32, range: f32, is_seen: bool) -> bool {
        let reach = (self.radius + appeal).min(range);
        let reach = if is_seen { reach + self.hysteresis } else { reach };
        self.distance_squared(to) <= reach * reach
            && self.cone.is_none_or(|cone| cone.holds(self.offset(to), is_seen))
    }
}

/// The directions within an angle of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cone {
    pub(crate) direction: [f32; 3],
    /// The cosines of the half angles within which entities enter, and stay.
    pub(crate) cosines: [f32; 2],
    /// The inward normals of two lines through the apex that fence its shadow on the ground. They
    /// are 0 if none do.
    pub(crate) fences: [[f32; 2]; 2],
}

impl Cone {
    /// Takes a direction other than 0, the whole opening angle, and the angle beyond its edge
    /// within which entities stay.
    pub fn new(direction: [f32; 3], degrees: f32, hysteresis_degrees: f32) -> Self {
        let [x, y, z] = direction.map(f64::from);
        let length = (x * x + y * y + z * z).sqrt();
        let enter = f64::from(degrees) / 2.0;
        let stay = enter + f64::from(hysteresis_degrees);
        // `libm` rounds alike on every platform. Nothing is below -2, however it is rounded.
        let cosine = |half: f64| if half < 180.0 { libm::cos(half.to_radians()) } else { -2.0 };

        // The extra degree covers the rounding of the cosines.
        let ground = (x * x + y * y).sqrt();
        let sin = libm::sin((stay + 1.0).min(90.0).to_radians()) * length / ground;
        let mut fences = [[0.0; 2]; 2];
        if sin < 1.0 {
            let (cos, x, y) = ((1.0 - sin * sin).sqrt(), x / ground, y / ground);
            fences =
                [cos, -cos].map(|cos| [sin * x + cos * y, sin * y - cos * x].map(|n| n as f32));
        }
        let direction = [x, y, z].map(|part| (part / length) as f32);
        Self { direction, cosines: [enter, stay].map(|half| cosine(half) as f32), fences }
    }

    /// Whether some of a box may lie under it, given its apex.
    #[inline]
    pub fn may_cover(&self, apex: [f32; 3], bounds: &Bounds) -> bool {
        self.fences.iter().all(|normal| {
            let along = |axis: usize| {
                let [low, high] = [bounds.min, bounds.max].map(|it| it[axis] - apex[axis]);
                (normal[axis] * low).max(normal[axis] * high)
            };
            along(0) + along(1) >= 0.0
        })
    }

    /// Whether an offset from the apex is inside it, or if `is_seen` within the hysteresis.
    #[inline]
    pub fn holds(&self, [dx, dy, dz]: [f32; 3], is_seen: bool) -> bool {
        let [x, y, z] = self.direction;
        self.cosines[usize::from(is_seen)] * (dx * dx + dy * dy + dz * dz).sqrt()
            <= dx * x + dy * y + dz * z
    }
}
