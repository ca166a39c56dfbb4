//! One field: its form, who gets it, and how its values become integer codes.

use std::f64::consts::TAU;

use super::value::Value;

/// The longest that all of a kind's bytes fields may be together. A handoff must hold them.
pub(crate) const MAX_BYTES: usize = 1 << 19;
const MAX_EXTRAPOLATION_TICKS: u32 = 127;

/// Who is sent a field. Other clients read its default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// Every client that sees the entity.
    #[default]
    Everyone,
    /// The client that owns the entity.
    Owner,
    /// The clients in the entity's group.
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Position { precision: f32, axes: usize },
    Angle { bits: u32 },
    Bool,
    Integer { min: i64, max: i64 },
    Float { min: f32, max: f32, precision: f32 },
    Reference,
    Bytes { max_len: usize },
}

/// One field of a [`Kind`](crate::Kind). It starts as 0, or as near to 0 as its range allows.
///
/// Its settings are checked when its kind is added to a [`Schema`](crate::Schema).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Field {
    pub(crate) form: Form,
    pub(crate) audience: Audience,
    pub(crate) detail: u8,
    pub(crate) extrapolation_ticks: u32,
}

impl Field {
    const fn new(form: Form) -> Self {
        Self { form, audience: Audience::Everyone, detail: 3, extrapolation_ticks: 0 }
    }

    /// The entity's position in the world, on the ground plane, in steps of `precision`.
    /// It reaches 2³¹ steps from the origin.
    pub const fn position(precision: f32) -> Self {
        Self::new(Form::Position { precision, axes: 2 })
    }

    /// As [`position`](Self::position), with the height.
    pub const fn position_3d(precision: f32) -> Self {
        Self::new(Form::Position { precision, axes: 3 })
    }

    /// An angle in radians, in 1 to 24 bits. It is read back from 0 to 2π.
    pub const fn angle(bits: u32) -> Self {
        Self::new(Form::Angle { bits })
    }

    /// A flag.
    pub const fn bool() -> Self {
        Self::new(Form::Bool)
    }

    /// An integer from `min` to `max`, in as many bits as that range needs.
    pub const fn integer(min: i64, max: i64) -> Self {
        Self::new(Form::Integer { min, max })
    }

    /// A number from `min` to `max`, in up to 2³² steps of `precision`.
    pub const fn float(min: f32, max: f32, precision: f32) -> Self {
        Self::new(Form::Float { min, max, precision })
    }

    /// Another entity's key, which a client is told only once it sees that entity.
    pub const fn reference() -> Self {
        Self::new(Form::Reference)
    }

    /// Up to `max_len` bytes, and 512 KiB for a whole kind. A long value arrives in parts, and the
    /// client keeps the old one until it has them all.
    pub const fn bytes(max_len: usize) -> Self {
        Self::new(Form::Bytes { max_len })
    }

    /// Who is sent it. Default: everyone.
    pub const fn audience(self, audience: Audience) -> Self {
        Self { audience, ..self }
    }

    /// The coarsest detail level that carries it, from 0 to 3. Default 3. Clients farther off keep
    /// the last value that they were sent.
    pub const fn detail(self, coarsest_level: u8) -> Self {
        Self { detail: coarsest_level, ..self }
    }

    /// Sends a position with its velocity, which clients follow for up to 127 ticks after each
    /// update. It saves most on steady movement. Default 0: they hold the last position.
    pub const fn extrapolate(self, ticks: u32) -> Self {
        Self { extrapolation_ticks: ticks, ..self }
    }

    /// What is wrong with its settings, if anything.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let is_position = matches!(self.form, Form::Position { .. });
        Some(match self.form {
            Form::Position { precision, .. } | Form::Float { precision, .. }
                if !(precision.is_normal() && precision > 0.0) =>
            {
                "its precision must be finite and above 0"
            }
            Form::Angle { bits } if !(1..=24).contains(&bits) => "it must have 1 to 24 bits",
            Form::Integer { min, max } if min > max => "its min is above its max",
            Form::Float { min, max, .. } if min > max => "its min is above its max",
            Form::Float { min, max, precision }
                if ![min, max].iter().all(|end| (end / precision).abs() <= 2_147_483_648.0) =>
            {
                "its ends must be within 2^31 steps of 0"
            }
            _ if self.detail > 3 => "its detail level must be from 0 to 3",
            _ if is_position && (self.detail, self.audience) != (3, Audience::Everyone) => {
                "a position goes to everyone, at every detail level"
            }
            _ if !is_position && self.extrapolation_ticks > 0 => "only a position is extrapolated",
            _ if self.extrapolation_ticks > MAX_EXTRAPOLATION_TICKS => {
                "it can be extrapolated for at most 127 ticks"
            }
            _ => return None,
        })
    }
}

/// The nearest whole number of steps, with halves away from 0.
#[inline]
pub(crate) fn steps(value: f32, precision: f32) -> i64 {
    let exact = f64::from(value) / f64::from(precision);
    // `round` is a library call on baseline x86-64.
    (exact + 0.5_f64.copysign(exact)) as i64
}

impl Form {
    /// The lowest number of steps, and the highest code. A code counts steps from the lowest.
    pub(crate) fn range(self) -> (i64, u64) {
        let (low, high) = match self {
            Self::Angle { bits } => (0, (1 << bits) - 1),
            Self::Bool => (0, 1),
            Self::Integer { min, max } => (min, max),
            Self::Float { min, max, precision } => (steps(min, precision), steps(max, precision)),
            Self::Reference => return (0, u64::MAX),
            Self::Position { .. } | Self::Bytes { .. } => (0, 0),
        };
        (low, high.abs_diff(low))
    }

    /// The code of a value, or `None` if it is not one of this form's. Positions and bytes are
    /// kept apart, and have code 0.
    #[inline]
    pub(crate) fn code(self, value: Value) -> Option<u64> {
        match (self, value) {
            (Self::Position { precision, axes }, Value::Position(at)) => {
                let fits =
                    |&at: &f32| at.abs() <= 1e7 && i32::try_from(steps(at, precision)).is_ok();
                at[..axes].iter().all(fits).then_some(0)
            }
            (Self::Angle { bits }, Value::Float(radians)) if radians.is_finite() => {
                let exact = f64::from(radians) / TAU * f64::from(1 << bits);
                Some((exact + 0.5_f64.copysign(exact)) as i64 as u64 & ((1 << bits) - 1))
            }
            (Self::Bool, Value::Bool(flag)) => Some(flag.into()),
            (Self::Integer { min, max }, Value::Integer(value)) => {
                (min..=max).contains(&value).then(|| value.abs_diff(min))
            }
            (Self::Float { min, max, precision }, Value::Float(value)) => (min..=max)
                .contains(&value)
                .then(|| steps(value, precision).abs_diff(steps(min, precision))),
            (Self::Reference, Value::Reference(key)) => {
                key.map_or(Some(0), |key| key.checked_add(1))
            }
            (Self::Bytes { max_len }, Value::Bytes(bytes)) => (bytes.len() <= max_len).then_some(0),
            _ => None,
        }
    }

    /// The inverse of `code`.
    pub(crate) fn value(self, code: u64) -> Value<'static> {
        match self {
            Self::Position { .. } => Value::Position([0.0; 3]),
            Self::Angle { .. } | Self::Float { .. } => self.between(code, code, 0.0),
            Self::Bool => Value::Bool(code != 0),
            Self::Integer { min, .. } => Value::Integer(min.wrapping_add_unsigned(code)),
            Self::Reference => Value::Reference(code.checked_sub(1)),
            Self::Bytes { .. } => Value::Bytes(&[]),
        }
    }

    /// The value a `share` of the way between two codes. An angle turns the short way round, and
    /// what cannot blend stays at `from`.
    pub(crate) fn between(self, from: u64, to: u64, share: f64) -> Value<'static> {
        let rise = to as f64 - from as f64;
        match self {
            Self::Angle { bits } => {
                let circle = f64::from(1 << bits);
                let turn = rise - (rise / circle).round() * circle;
                Value::Float(
                    ((from as f64 + turn * share).rem_euclid(circle) / circle * TAU) as f32,
                )
            }
            Self::Float { min, max, precision } => {
                let steps = steps(min, precision) as f64 + from as f64 + rise * share;
                Value::Float(((steps * f64::from(precision)) as f32).clamp(min, max))
            }
            _ => self.value(from),
        }
    }

    /// What its values must be, for an error.
    pub(crate) fn expected(self) -> String {
        match self {
            Self::Position { precision, .. } => {
                format!("a position within {} of the origin", (precision * 2.147e9).min(1e7))
            }
            Self::Angle { .. } => "a finite angle".into(),
            Self::Bool => "a bool".into(),
            Self::Integer { min, max } => format!("an integer from {min} to {max}"),
            Self::Float { min, max, .. } => format!("a float from {min} to {max}"),
            Self::Reference => "a reference to a key below 2^64 - 1".into(),
            Self::Bytes { max_len } => format!("at most {max_len} bytes"),
        }
    }

    /// A number for the form and three for its settings, which the fingerprint covers.
    pub(crate) fn description(self) -> [u64; 4] {
        let float = |value: f32| u64::from(value.to_bits());
        match self {
            Self::Position { precision, axes } => [0, float(precision), axes as u64, 0],
            Self::Angle { bits } => [1, bits.into(), 0, 0],
            Self::Bool => [2, 0, 0, 0],
            Self::Integer { min, max } => [3, min as u64, max as u64, 0],
            Self::Float { min, max, precision } => [4, float(min), float(max), float(precision)],
            Self::Reference => [5, 0, 0, 0],
            Self::Bytes { max_len } => [6, max_len as u64, 0, 0],
        }
    }
}
