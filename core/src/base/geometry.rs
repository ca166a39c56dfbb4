//! Shapes on the ground plane.

use crate::base::check;
use crate::base::error::{Error, Result};

/// One of the ground plane's two axes. Splits and chunks divide only the ground, so there is no third.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// The first coordinate.
    X,
    /// The second coordinate.
    Y,
}

impl Axis {
    /// The axis at right angles to this one.
    pub const fn other(self) -> Self {
        match self {
            Self::X => Self::Y,
            Self::Y => Self::X,
        }
    }
}

/// An axis-aligned rectangle on the ground plane. It may have no area.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    /// The lower edge on x.
    pub min_x: f32,
    /// The lower edge on y.
    pub min_y: f32,
    /// The upper edge on x.
    pub max_x: f32,
    /// The upper edge on y.
    pub max_y: f32,
}

impl Rect {
    /// The rectangle between two corners. Calls that take it check it.
    pub const fn new(min_x: f32, min_y: f32, max_x: f32, max_y: f32) -> Self {
        Self { min_x, min_y, max_x, max_y }
    }

    /// The area, or 0 if the edges meet or cross.
    pub fn area(self) -> f64 {
        let side = |min: f32, max: f32| (f64::from(max) - f64::from(min)).max(0.0);
        side(self.min_x, self.max_x) * side(self.min_y, self.max_y)
    }

    /// The lower and upper edges on one axis.
    pub(crate) fn span(self, axis: Axis) -> (f32, f32) {
        match axis {
            Axis::X => (self.min_x, self.max_x),
            Axis::Y => (self.min_y, self.max_y),
        }
    }

    pub(crate) fn grown(self, margin: f32) -> Self {
        Self::new(
            self.min_x - margin,
            self.min_y - margin,
            self.max_x + margin,
            self.max_y + margin,
        )
    }

    /// The part inside `bounds`; if there is none, a rectangle without area on their edge.
    pub(crate) fn clipped(self, bounds: Self) -> Self {
        let x = |value: f32| value.max(bounds.min_x).min(bounds.max_x);
        let y = |value: f32| value.max(bounds.min_y).min(bounds.max_y);
        Self::new(x(self.min_x), y(self.min_y), x(self.max_x), y(self.max_y))
    }

    pub(crate) fn checked(self) -> Result<Self> {
        check::coordinate("a rectangle's min_x", self.min_x)?;
        check::coordinate("a rectangle's min_y", self.min_y)?;
        check::coordinate("a rectangle's max_x", self.max_x)?;
        check::coordinate("a rectangle's max_y", self.max_y)?;
        if self.max_x < self.min_x {
            return Err(Error::invalid(
                "a rectangle's max_x",
                self.max_x.into(),
                "at least its min_x",
            ));
        }
        if self.max_y < self.min_y {
            return Err(Error::invalid(
                "a rectangle's max_y",
                self.max_y.into(),
                "at least its min_y",
            ));
        }
        Ok(self)
    }
}
