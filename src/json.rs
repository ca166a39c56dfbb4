//! Values as the command's JSON spells them.

use serde::{Serialize, Serializer};
use worldcell::Rect;

/// A number in its shortest form: `4000`, not `4000.0`, and `0.4`, not `0.4000000059604645`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Short(pub(crate) f32);

impl Serialize for Short {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.fract() == 0.0 && self.0.abs() < 1e9 {
            true => serializer.serialize_i32(self.0 as i32),
            false => serializer.serialize_f32(self.0),
        }
    }
}

pub(crate) fn corners(rect: Rect) -> [Short; 4] {
    [rect.min_x, rect.min_y, rect.max_x, rect.max_y].map(Short)
}

/// An array that is written straight from the iterator which the closure makes.
pub(crate) struct Each<F>(pub(crate) F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Each<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An entity's id, which is always a string.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Id<'a> {
    Recorded(&'a str),
    Generated(u64),
}

impl Serialize for Id<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Recorded(id) => serializer.serialize_str(id),
            Self::Generated(key) => serializer.serialize_str(itoa::Buffer::new().format(key)),
        }
    }
}
