//! Straight motion between walls.

use std::array;

use super::random::Random;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Body {
    pub(super) position: [f32; 2],
    pub(super) velocity: [f32; 2],
}

impl Body {
    pub(super) fn step(&mut self, walls: Walls) {
        for axis in 0..2 {
            let ahead = self.position[axis] + self.velocity[axis];
            let allowed = ahead.max(walls.low[axis]).min(walls.high[axis]);
            if allowed != ahead {
                self.velocity[axis] = -self.velocity[axis];
            }
            self.position[axis] = allowed - (ahead - allowed);
        }
        // A step longer than the room is wide would bounce out through the far wall.
        self.position = walls.clamp(self.position);
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Walls {
    pub(super) low: [f32; 2],
    pub(super) high: [f32; 2],
}

impl Walls {
    pub(super) fn new([x0, y0, x1, y1]: [f32; 4]) -> Self {
        Self { low: [x0, y0], high: [x1, y1] }
    }

    pub(super) fn clamp(self, point: [f32; 2]) -> [f32; 2] {
        array::from_fn(|axis| point[axis].max(self.low[axis]).min(self.high[axis]))
    }

    pub(super) fn anywhere(self, random: &mut Random) -> [f32; 2] {
        array::from_fn(|axis| random.between(self.low[axis], self.high[axis]))
    }
}
