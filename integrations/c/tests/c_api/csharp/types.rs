//! The public value types: ids, enums, results and settings.

use super::model::{Abi, Constant, Member, Shape, escape, pascal};
use super::values::{Value, raw_type};

/// Two are C#'s `bool`, and `PacketReader` fills the last.
const HIDDEN: [&str; 3] = ["wc_bool", "wc_flag", "wc_items"];

pub(super) fn write(abi: &Abi) -> String {
    let mut text = String::from("public static partial class Library\n{\n");
    for Constant { name, base, value, doc, .. } in &abi.constants {
        if !base.starts_with("wc_") {
            let ty = raw_type(abi, base);
            text += &format!("\n{}public const {ty} {name} = {value};\n", abi.summary(doc));
        }
    }
    text += "}\n";
    for (name, (shape, doc)) in abi.types.iter().filter(|it| !HIDDEN.contains(&it.0.as_str())) {
        let declaration = match shape {
            Shape::Object => continue,
            Shape::Id(base) => id(abi, name, base),
            Shape::Enum(values) => choice(abi, name, values),
            Shape::Struct(fields) if abi.is_settings(name) => settings(abi, name, fields),
            Shape::Struct(fields) => record(abi, name, fields, doc.contains("never grows")),
        };
        text += &format!("\n{}{declaration}}}\n", abi.summary(doc));
    }
    text
}

/// The members that make a struct comparable and printable by these properties.
fn equality(ty: &str, properties: &[String]) -> String {
    let each = |form: &str, glue| {
        properties.iter().map(|it| form.replace('$', it)).collect::<Vec<_>>().join(glue)
    };
    let (equal, all, shown) =
        (each("$.Equals(other.$)", " && "), each("$", ", "), each("{$}", ", "));
    format!(
        "\n/// <inheritdoc/>\npublic bool Equals({ty} other) => {equal};\n\
         /// <inheritdoc/>\npublic override bool Equals(object? obj) => obj is {ty} other && Equals(other);\n\
         /// <inheritdoc/>\npublic override int GetHashCode() => HashCode.Combine({all});\n\
         /// <inheritdoc/>\npublic override string ToString() => FormattableString.Invariant($\"{ty}({shown})\");\n\
         /// <summary>Whether they are equal.</summary>\n\
         public static bool operator ==({ty} left, {ty} right) => left.Equals(right);\n\
         /// <summary>Whether they differ.</summary>\n\
         public static bool operator !=({ty} left, {ty} right) => !left.Equals(right);\n"
    )
}

fn id(abi: &Abi, c_name: &str, base: &str) -> String {
    let (ty, raw) = (pascal(c_name), raw_type(abi, base));
    let mut text = format!(
        "public readonly partial struct {ty} : IEquatable<{ty}>\n{{\n\
         /// <summary>The one that has this number.</summary>\n\
         public {ty}({raw} value) => Value = value;\n\n\
         /// <summary>Its number.</summary>\npublic {raw} Value {{ get; }}\n"
    );
    for Constant { name, value, doc, .. } in abi.constants.iter().filter(|it| it.base == c_name) {
        text += &format!("\n{}public static {ty} {name} => new {ty}({value});\n", abi.summary(doc));
    }
    text + &equality(&ty, &["Value".to_owned()])
}

fn choice(abi: &Abi, c_name: &str, values: &[Constant]) -> String {
    let values =
        values.iter().map(|it| format!("{}{} = {},\n", abi.summary(&it.doc), it.name, it.value));
    format!("public enum {}\n{{\n{}", pascal(c_name), values.collect::<String>())
}

/// Whether a field only serves another, or the ABI itself.
fn is_plumbing(fields: &[Member], field: &Member) -> bool {
    let flags = field.name.strip_prefix("has_");
    field.name == "size"
        || field.name.starts_with("reserved")
        || flags.is_some_and(|flagged| fields.iter().any(|other| other.name == flagged))
        || length_field(fields).is_some_and(|length| length.name == field.name)
}

/// The field that counts a struct's arrays.
fn length_field(fields: &[Member]) -> Option<&Member> {
    let has_arrays = fields.iter().any(|field| field.pointers > 0);
    let counts =
        |it: &&Member| it.is_size(&["length"]) || it.base == "usize" && it.name.ends_with("count");
    fields.iter().find(counts).filter(|_| has_arrays)
}

/// A field by value as a property. One with a `has_` flag is nullable.
fn property(abi: &Abi, fields: &[Member], field: &Member, is_settable: bool) -> String {
    let (value, name) = (Value::of(abi, field), escape(&field.name));
    let flag = fields.iter().find(|other| other.name == format!("has_{}", field.name));
    let (mut doc, mut ty) = (field.doc.clone(), value.ty.clone());
    let mut get = value.lift(&format!("Raw.{name}"));
    let mut set = format!("raw.{name} = {};", value.lower("value"));
    if let Some(Member { name: flag, doc: flag_doc, .. }) = flag {
        doc += &match flag_doc.split_once("Default false") {
            Some((_, otherwise)) => format!(" Default null{otherwise}"),
            None => format!(" Null if this is false: {flag_doc}"),
        };
        ty += "?";
        get = format!("Raw.{flag} != 0 ? {get} : ({ty})null");
        let given = value.lower("value.GetValueOrDefault()");
        set = format!("raw.{flag} = value.HasValue ? 1u : 0u; raw.{name} = {given};");
    }
    let body = match is_settable {
        true => format!("{{ readonly get => {get}; set {{ Fill(); {set} }} }}"),
        false => format!("=> {get};"),
    };
    format!("\n{}public {ty} {} {body}\n", abi.summary(&doc), field.pascal())
}

/// A result. It has the C struct's layout, unless it has lent bytes, of which it holds a copy.
fn record(abi: &Abi, c_name: &str, fields: &[Member], is_plain: bool) -> String {
    let ty = pascal(c_name);
    let interface = if is_plain { format!(" : IEquatable<{ty}>") } else { String::new() };
    let mut text = format!(
        "public readonly partial struct {ty}{interface}\n{{\ninternal readonly {c_name} Raw;\n\n"
    );
    text += &match fields.iter().find(|field| field.pointers > 0) {
        None => format!("internal {ty}(in {c_name} raw) => Raw = raw;\n"),
        Some(bytes) => format!(
            "internal {ty}(in {c_name} raw, ReadOnlyMemory<byte> bytes) => (Raw, {0}) = (raw, bytes);\n\
             \n{1}public ReadOnlyMemory<byte> {0} {{ get; }}\n",
            bytes.pascal(),
            abi.summary(&format!("{}.", bytes.doc.split('.').next().unwrap())),
        ),
    };
    if abi.is_listed(c_name) && abi.has_pointers(c_name) {
        text += &copy_list(&ty, c_name, fields.iter().find(|field| field.pointers > 0).unwrap());
    }
    for field in fields.iter().filter(|it| it.pointers == 0 && !is_plumbing(fields, it)) {
        text += &property(abi, fields, field, false);
    }
    if is_plain {
        let each = |form: &dyn Fn(&Member, Value) -> String| {
            fields.iter().map(|it| form(it, Value::of(abi, it))).collect::<Vec<_>>().join(", ")
        };
        text += &format!(
            "\n/// <summary>Makes one from its parts.</summary>\n\
             public {ty}({}) => Raw = new {c_name} {{ {} }};\n",
            each(&|it, value| format!("{} {}", value.ty, it.camel())),
            each(&|it, value| format!("{} = {}", it.name, value.lower(&it.camel()))),
        );
        text += &equality(&ty, &fields.iter().map(Member::pascal).collect::<Vec<_>>());
    }
    text
}

/// Copies a list of records with their lent bytes. These share one array, which the next list in
/// the same buffer finds through its first record.
fn copy_list(ty: &str, c_name: &str, bytes: &Member) -> String {
    let (field, property) = (&bytes.name, bytes.pascal());
    format!(
        "\ninternal static unsafe Span<{ty}> Copy(NativeObject lender, Span<{c_name}> lent, ref {ty}[]? buffer)\n{{\n\
         var length = 0;\nforeach (var item in lent) length = checked(length + (int)item.length);\n\
         Interop.Reserve(ref buffer, lent.Length);\n\
         var room = lent.IsEmpty ? default : Interop.Reuse(buffer[0].{property}, length);\n\
         for (var i = 0; i < lent.Length; i++) buffer[i] = new {ty}(lent[i], Interop.Append(lent[i].{field}, lent[i].length, ref room));\n\
         GC.KeepAlive(lender);\nreturn buffer.AsSpan(0, lent.Length);\n}}\n"
    )
}

/// Settings. C# 9 starts every struct as zeros, so a size of 0 stands for the library's defaults.
fn settings(abi: &Abi, c_name: &str, fields: &[Member]) -> String {
    let ty = pascal(c_name);
    let mut text = format!(
        "public unsafe partial struct {ty}\n{{\nprivate {c_name} raw;\n\n\
         internal {ty}(in {c_name} raw) : this() => this.raw = raw;\n\n\
         internal readonly {c_name} Raw => raw.size != 0 ? raw : Defaults();\n\n\
         private static {c_name} Defaults()\n{{\n{c_name} defaults;\n\
         Interop.Check(Abi.{c_name}_init(&defaults, (UIntPtr)sizeof({c_name})));\n\
         return defaults;\n}}\n\n\
         private void Fill() => raw = Raw;\n"
    );
    let mut pinning = String::new();
    for field in fields.iter().filter(|field| !is_plumbing(fields, field)) {
        if field.pointers == 0 {
            text += &property(abi, fields, field, true);
            continue;
        }
        let (name, property, base) = (&field.name, field.pascal(), &field.base);
        let (held, pointer) = if abi.is_object(base) {
            (format!("{}?", pascal(base)), format!("pins.Hold({property})"))
        } else if abi.is_settings(base) {
            let raw = if abi.has_pointers(base) { "Pin(pins)" } else { "Raw" };
            (format!("{}?", pascal(base)), format!("pins.Copy({property}?.{raw})"))
        } else {
            let (raw, length) = (raw_type(abi, base), &length_field(fields).unwrap().name);
            let pin = format!("pins.Pin({property}, ref pinned.{length}, nameof({property}))");
            (format!("ReadOnlyMemory<{}>", Value::of(abi, field).ty), format!("({raw}*){pin}"))
        };
        text += &format!("\n{}public {held} {property} {{ get; set; }}\n", abi.summary(&field.doc));
        pinning += &format!("pinned.{name} = {pointer};\n");
    }
    if !pinning.is_empty() {
        text += &format!(
            "\ninternal readonly {c_name} Pin(Pins pins)\n{{\nvar pinned = Raw;\n{pinning}return pinned;\n}}\n"
        );
    }
    text
}
