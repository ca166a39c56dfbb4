//! How one value looks on each side, and how it crosses.

use super::model::{Abi, Member, Shape, pascal};

/// The C# type that has a C type's layout.
pub(super) fn raw_type(abi: &Abi, base: &str) -> String {
    let primitive = match (base, abi.shape(base)) {
        (_, Some(Shape::Id(primitive))) => return raw_type(abi, primitive),
        (_, Some(Shape::Enum(_))) => return pascal(base),
        (_, Some(Shape::Object)) => "IntPtr",
        (_, Some(Shape::Struct(_))) => base,
        ("u8" | "c_char", _) => "byte",
        ("u16", _) => "ushort",
        ("u32", _) => "uint",
        ("u64", _) => "ulong",
        ("i32", _) => "int",
        ("i64", _) => "long",
        ("f32", _) => "float",
        ("f64", _) => "double",
        ("usize", _) => "UIntPtr",
        _ => panic!("C# has no type for {base}"),
    };
    primitive.to_owned()
}

/// A value's public type, and the expressions, with `$` for the value, that take it to and from C.
pub(super) struct Value {
    pub(super) ty: String,
    to_c: String,
    from_c: String,
}

impl Value {
    pub(super) fn of(abi: &Abi, member: &Member) -> Self {
        let Member { name, base, .. } = member;
        let new = |ty: &str, to_c: &str, from_c: &str| Self {
            ty: ty.to_owned(),
            to_c: to_c.to_owned(),
            from_c: from_c.replace('#', ty),
        };
        if let Some(choice) = enum_of(abi, member) {
            return new(&pascal(choice), "(uint)$", "(#)$");
        }
        match (base.as_str(), abi.shape(base)) {
            ("wc_bool", _) => new("bool", "$ ? 1u : 0u", "$ != 0"),
            ("wc_flag", _) => new("bool", "(byte)($ ? 1 : 0)", "$ != 0"),
            ("u64", _) if name.ends_with("_ns") => {
                new("TimeSpan", "Interop.Nanoseconds($)", "Interop.Time($)")
            }
            ("usize", _) if name.contains("bytes") => new("long", "Interop.Size($)", "(long)$"),
            ("usize", _) => new("int", "Interop.Size($)", "(int)$"),
            (_, Some(Shape::Id(_))) => new(&pascal(base), "$.Value", "new #($)"),
            (_, Some(Shape::Struct(_))) => new(&pascal(base), "$.Raw", "new #($)"),
            _ => new(&raw_type(abi, base), "$", "$"),
        }
    }

    pub(super) fn lower(&self, value: &str) -> String {
        self.to_c.replace('$', value)
    }

    pub(super) fn lift(&self, value: &str) -> String {
        self.from_c.replace('$', value)
    }
}

/// The enum that a plain number stands for: the one of its name, or the one that its comment names.
fn enum_of<'a>(abi: &'a Abi, Member { name, base, doc, .. }: &Member) -> Option<&'a String> {
    abi.types.keys().find(|choice| {
        let is_named = choice.ends_with(&format!("_{name}")) && doc.contains(choice.as_str());
        matches!(abi.shape(choice), Some(Shape::Enum(_)))
            && base == "u32"
            && (is_named || **choice == format!("wc_{name}"))
    })
}
