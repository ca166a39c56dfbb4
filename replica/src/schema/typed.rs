//! Rust structs as kinds.

use super::kind::Kind;
use super::value::Value;

/// A struct that is a kind of entity. [`replicated!`](crate::replicated) implements it.
pub trait Replicated: Sized + 'static {
    /// Its name and fields.
    fn kind() -> Kind;

    /// Its values, in the order of its fields.
    fn values(&self) -> impl Iterator<Item = Value<'_>>;

    /// The inverse of `values`, or `None` if a member cannot hold its value.
    fn from_values<'a>(values: impl Iterator<Item = Value<'a>>) -> Option<Self>;
}

/// Declares a struct, with a [`Field`](crate::Field) after each member, as a kind of entity.
///
/// ```
/// use worldcell_replica::{Audience, Field, Schema, replicated};
///
/// replicated! {
///     #[derive(Clone, Debug)]
///     pub struct Ship {
///         pub position: [f32; 2] = Field::position(0.01).extrapolate(30),
///         pub heading: f32 = Field::angle(8).detail(1),
///         pub cargo: Vec<u8> = Field::bytes(1024).audience(Audience::Owner),
///     }
/// }
///
/// let schema = Schema::new().with::<Ship>()?;
/// assert_eq!(schema.field(0, "cargo"), Some(2));
/// # Ok::<(), worldcell_replica::Error>(())
/// ```
#[macro_export]
macro_rules! replicated {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$each:meta])* $access:vis $member:ident: $type:ty = $field:expr),+ $(,)?
        }
    )+) => {$(
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$each])* $access $member: $type),+
        }

        impl $crate::Replicated for $name {
            fn kind() -> $crate::Kind {
                $crate::Kind::new(stringify!($name))$(.field(stringify!($member), $field))+
            }

            #[inline]
            fn values(&self) -> impl Iterator<Item = $crate::Value<'_>> {
                [$($crate::FieldValue::to_value(&self.$member)),+].into_iter()
            }

            fn from_values<'a>(mut values: impl Iterator<Item = $crate::Value<'a>>) -> Option<Self> {
                Some(Self { $($member: $crate::FieldValue::from_value(values.next()?)?),+ })
            }
        }
    )+};
}
