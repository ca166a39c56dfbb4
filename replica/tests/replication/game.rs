//! The kinds that the tests replicate.

use worldcell_replica::{Audience, Field, Schema, replicated};

replicated! {
    /// Has every form, audience and detail level. Its steps are powers of two, so values are exact.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub(crate) struct Thing {
        pub(crate) is_lit: bool = Field::bool(),
        pub(crate) at: [f32; 3] = Field::position_3d(1.0 / 64.0).extrapolate(20),
        pub(crate) heading: f32 = Field::angle(8),
        pub(crate) health: i16 = Field::integer(-50, 1000),
        pub(crate) sway: f32 = Field::float(-4.0, 4.0, 0.25).detail(0),
        pub(crate) target: Option<u64> = Field::reference(),
        pub(crate) name: Vec<u8> = Field::bytes(200_000),
        pub(crate) purse: Vec<u8> = Field::bytes(5000).audience(Audience::Owner),
        pub(crate) orders: i64 = Field::integer(0, i64::MAX).audience(Audience::Group),
    }

    #[derive(Clone, Debug, Default, PartialEq)]
    pub(crate) struct Rock {
        pub(crate) at: [f32; 2] = Field::position(0.01),
    }
}

pub(crate) fn schema() -> Schema {
    Schema::new().with::<Thing>().and_then(Schema::with::<Rock>).unwrap()
}

pub(crate) fn thing(x: f32, y: f32) -> Thing {
    Thing { at: [x, y, 0.0], ..Thing::default() }
}

/// Bytes that differ from those of any other seed.
pub(crate) fn noise(seed: u64, len: usize) -> Vec<u8> {
    (0..len as u64)
        .map(|at| ((seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15 + 2 * at * at) >> 56) as u8)
        .collect()
}
