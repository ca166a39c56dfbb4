//! The raw layer: the header's structs and functions, under their C names.

use super::model::{Abi, Member, Shape, escape};
use super::values::raw_type;

fn declared_type(abi: &Abi, member: &Member) -> String {
    let stars = member.pointers - usize::from(abi.is_object(&member.base));
    raw_type(abi, &member.base) + &"*".repeat(stars)
}

pub(super) fn write(abi: &Abi) -> String {
    let mut text = String::new();
    for (name, (shape, _)) in &abi.types {
        let Shape::Struct(fields) = shape else { continue };
        text +=
            &format!("[StructLayout(LayoutKind.Sequential)]\ninternal unsafe struct {name}\n{{\n");
        for field in fields {
            text += &format!("public {} {};\n", declared_type(abi, field), escape(&field.name));
        }
        text += "}\n\n";
    }
    text += "internal static unsafe class Abi\n{\n";
    for function in &abi.functions {
        let parameters = function.parameters.iter().map(|parameter| {
            // The marshaller keeps a `SafeHandle`'s object alive for the call.
            let is_held = abi.is_object(&parameter.base)
                && parameter.pointers == 1
                && !function.name.ends_with("_free");
            let ty =
                if is_held { "ObjectHandle".to_owned() } else { declared_type(abi, parameter) };
            format!("{ty} {}", escape(&parameter.name))
        });
        text += &format!(
            "[DllImport(Interop.LibraryName, CallingConvention = CallingConvention.Cdecl)]\n\
             public static extern {} {}({});\n",
            declared_type(abi, &function.result),
            function.name,
            parameters.collect::<Vec<_>>().join(", ")
        );
    }
    text + "}"
}
