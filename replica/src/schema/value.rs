//! Values of fields, and the Rust types that hold them.

/// The value of one field.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// x, y and height. A flat position ignores the height, and gives 0.
    Position([f32; 3]),
    /// A float, or an angle in radians.
    Float(f32),
    /// A flag.
    Bool(bool),
    /// An integer.
    Integer(i64),
    /// Another entity's key. A client reads `None` while that entity is not in its view.
    Reference(Option<u64>),
    /// Any bytes.
    Bytes(&'a [u8]),
}

/// A Rust type that a field can have. Implement it to replicate your own vectors and enums.
pub trait FieldValue: Sized {
    /// Its value.
    fn to_value(&self) -> Value<'_>;

    /// The inverse of `to_value`, or `None` if this type cannot hold the value.
    fn from_value(value: Value<'_>) -> Option<Self>;
}

macro_rules! field_value {
    ($type:ty, $variant:ident, |$this:ident| $to:expr, |$value:ident| $from:expr) => {
        impl FieldValue for $type {
            #[inline]
            fn to_value(&self) -> Value<'_> {
                let $this = self;
                Value::$variant($to)
            }

            #[inline]
            fn from_value(value: Value<'_>) -> Option<Self> {
                match value {
                    Value::$variant($value) => $from,
                    _ => None,
                }
            }
        }
    };
    ($($integer:ty),*) => {
        $(field_value!($integer, Integer, |this| (*this).into(), |value| value.try_into().ok());)*
    };
}

field_value!([f32; 2], Position, |this| [this[0], this[1], 0.0], |at| Some([at[0], at[1]]));
field_value!([f32; 3], Position, |this| *this, |at| Some(at));
field_value!(f32, Float, |this| *this, |value| Some(value));
field_value!(bool, Bool, |this| *this, |value| Some(value));
field_value!(i64, Integer, |this| *this, |value| Some(value));
field_value!(i8, u8, i16, u16, i32, u32);
field_value!(Option<u64>, Reference, |this| *this, |key| Some(key));
field_value!(Vec<u8>, Bytes, |this| this, |bytes| Some(bytes.to_vec()));
field_value!(String, Bytes, |this| this.as_bytes(), |bytes| {
    Some(String::from_utf8_lossy(bytes).into_owned())
});
