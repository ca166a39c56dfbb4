//! The game: creatures that wander, get hurt, die and are born. Replace it with yours.

use std::f32::consts::TAU;

use rand::Rng;
use rand_pcg::Pcg32;
use worldcell_replica::{Field, Schema, replicated};

/// The world is a square of this many metres each way from the origin.
pub(crate) const HALF_SIDE: f32 = 100.0;
pub(crate) const PRECISION: f32 = 0.01;

replicated! {
    /// A creature or a player.
    #[derive(Debug)]
    pub(crate) struct Being {
        pub(crate) position: [f32; 2] = Field::position(PRECISION).extrapolate(30),
        pub(crate) heading: f32 = Field::angle(8),
        pub(crate) health: u8 = Field::integer(0, 100),
    }
}

pub(crate) fn schema() -> Schema {
    Schema::new().with::<Being>().expect("its fields are valid")
}

impl Being {
    pub(crate) fn anywhere(dice: &mut Pcg32) -> Self {
        let position = [(); 2].map(|()| dice.random_range(-HALF_SIDE..HALF_SIDE));
        Self { position, heading: dice.random_range(0.0..TAU), health: 100 }
    }

    /// Walks straight on, and turns at a wall.
    pub(crate) fn walk(&mut self, metres: f32) {
        let [x, y] = self.position;
        match [x + metres * self.heading.cos(), y + metres * self.heading.sin()] {
            next if is_inside(next) => self.position = next,
            _ => self.heading += TAU / 3.0,
        }
    }

    /// A creature's tick.
    pub(crate) fn live(&mut self, dice: &mut Pcg32) {
        self.walk(0.2);
        if dice.random_bool(0.02) {
            self.health = self.health.saturating_sub(dice.random_range(1..60));
        }
    }
}

pub(crate) fn is_inside(position: [f32; 2]) -> bool {
    position.iter().all(|metres| metres.abs() <= HALF_SIDE)
}
