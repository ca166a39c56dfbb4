//! The public classes: one for each opaque type, with a member for each of its functions.

use super::model::{Abi, Function, Member, pascal};
use super::values::{Value, raw_type};

/// `NativeObject` and `PacketReader` call these.
const CALLED_BY_HAND: [&str; 2] = ["_free", "wc_tick_output_items"];

pub(super) fn write(abi: &Abi) -> String {
    let mut text = String::new();
    for (name, (_, doc)) in abi.types.iter().filter(|(name, _)| abi.is_object(name)) {
        let class = pascal(name);
        text += &format!(
            "{}public sealed unsafe partial class {class} : NativeObject\n{{\n\
             internal {class}(IntPtr handle, NativeObject? owner) : base(handle, owner, Abi.{name}_free) {{ }}\n",
            abi.summary(doc)
        );
        for function in &abi.functions {
            let rest = abi.owner(&function.name).filter(|(owner, _)| owner == name);
            let is_by_hand = CALLED_BY_HAND.iter().any(|end| function.name.ends_with(end));
            if let (Some((_, rest)), false) = (rest, is_by_hand) {
                text += &Call::new(abi, name, function).member(&class, rest);
            }
        }
        text += "}\n\n";
    }
    text
}

/// One function's parameters, sorted into what a C# member takes, does and gives.
struct Call<'a> {
    abi: &'a Abi,
    function: &'a Function,
    is_static: bool,
    /// The type and name of each.
    parameters: Vec<(String, String)>,
    /// Statements before the call.
    preamble: String,
    /// `fixed` clauses around it.
    pinning: String,
    arguments: Vec<String>,
    /// The type, name and expression of each.
    results: Vec<(String, String, String)>,
    /// The item type of the caller's buffer, which holds a list or a copy of lent bytes.
    buffer: Option<String>,
    /// The array that takes a list. The call is repeated until it is long enough.
    room: Option<&'static str>,
    /// The class of the object that it gives.
    object: Option<String>,
}

impl<'a> Call<'a> {
    fn new(abi: &'a Abi, owner: &str, function: &'a Function) -> Self {
        let first = &function.parameters[0];
        let is_static = first.base != owner || first.pointers != 1;
        let mut call = Self {
            abi,
            function,
            is_static,
            parameters: Vec::new(),
            preamble: String::new(),
            pinning: String::new(),
            arguments: if is_static { Vec::new() } else { vec!["Handle".to_owned()] },
            results: Vec::new(),
            buffer: None,
            room: None,
            object: None,
        };
        let mut rest = &function.parameters[usize::from(!is_static)..];
        while let Some(next) = rest.first() {
            let is_input = next.is_const
                || next.pointers == 0
                || next.pointers == 1 && abi.is_object(&next.base);
            rest = &rest[if is_input { call.input(rest) } else { call.output(rest) }..];
        }
        call
    }

    /// Takes one input from the front, and says how many parameters it has.
    fn input(&mut self, rest: &[Member]) -> usize {
        let (abi, first) = (self.abi, &rest[0]);
        let (name, base) = (first.camel(), &first.base);
        let local = format!("{}Raw", name.trim_start_matches('@'));
        let is_array =
            |it: &&Member| it.is_const && !abi.is_object(&it.base) && !abi.is_settings(&it.base);
        let arrays = rest.iter().take_while(is_array).count();
        if arrays > 0 && rest.get(arrays).is_some_and(|it| it.is_size(&["count", "length"])) {
            self.spans(&rest[..arrays]);
            return arrays + 1;
        }
        let value = Value::of(abi, first);
        let (ty, argument) = if first.pointers == 0 {
            (value.ty.clone(), value.lower(&name))
        } else if abi.is_object(base) {
            (pascal(base), format!("Interop.Handle({name}, nameof({name}))"))
        } else if base == "c_char" {
            self.pinning +=
                &format!("fixed (byte* {local} = Interop.Utf8({name}, nameof({name})))\n");
            ("string".to_owned(), local)
        } else if abi.is_settings(base) {
            let pins = "using var pins = Pins.Take();\n";
            if abi.has_pointers(base) && !self.preamble.contains(pins) {
                self.preamble += pins;
            }
            let raw = if abi.has_pointers(base) { "Pin(pins)" } else { "Raw" };
            self.preamble += &format!("var {local} = {name}.{raw};\n");
            (format!("in {}", value.ty), format!("&{local}"))
        } else {
            let given = value.lower(&format!("{name}.GetValueOrDefault()"));
            self.preamble += &format!("var {local} = {given};\n");
            (format!("{}?", value.ty), format!("{name}.HasValue ? &{local} : null"))
        };
        self.parameters.push((ty, name));
        self.arguments.push(argument);
        1
    }

    /// Arrays that share one count.
    fn spans(&mut self, arrays: &[Member]) {
        let first = arrays[0].camel();
        for array in arrays {
            let (name, ty) = (array.camel(), Value::of(self.abi, array).ty);
            if name != first {
                self.preamble += &format!(
                    "Interop.CheckLength({first}.Length, {name}.Length, nameof({name}));\n"
                );
            }
            self.pinning +=
                &format!("fixed ({ty}* {name}Raw = &MemoryMarshal.GetReference({name}))\n");
            self.arguments.push(format!("({}*){name}Raw", raw_type(self.abi, &array.base)));
            self.parameters.push((format!("ReadOnlySpan<{ty}>"), name));
        }
        self.arguments.push(format!("(UIntPtr){first}.Length"));
    }

    /// Takes one result from the front, and says how many parameters it has.
    fn output(&mut self, rest: &[Member]) -> usize {
        let first = &rest[0];
        let (value, raw) = (Value::of(self.abi, first), raw_type(self.abi, &first.base));
        let size = rest
            .get(1)
            .filter(|it| it.is_size(&["size"]))
            .map(|_| format!("(UIntPtr)sizeof({raw})"));
        let used = 1 + usize::from(size.is_some());
        if rest.get(used).is_some_and(|it| it.is_size(&["capacity"])) {
            self.list(first, &value.ty, &raw, size);
            return used + 2;
        }
        let local = format!("{}Raw", first.camel().trim_start_matches('@'));
        self.preamble += &format!("{raw} {local};\n");
        self.arguments.extend([format!("&{local}")].into_iter().chain(size));
        let lent = self.abi.fields(&first.base).iter().find(|field| field.pointers > 0);
        let (ty, result) = if first.pointers == 2 {
            (self.object.insert(pascal(&first.base)).clone(), local)
        } else if let Some(Member { name, .. }) = lent {
            self.buffer = Some("byte".to_owned());
            let copy = format!("CopyLent({local}.{name}, {local}.length, ref buffer)");
            (value.ty.clone(), format!("new {}({local}, {copy})", value.ty))
        } else {
            (value.ty.clone(), value.lift(&local))
        };
        self.results.push((ty, first.pascal(), result));
        used
    }

    fn list(&mut self, items: &Member, ty: &str, raw: &str, size: Option<String>) {
        // What the library writes to, its item type, and what the member makes of it.
        let (room, item, start, result) = if items.base == "c_char" {
            (
                "text",
                ty,
                "var text = new byte[256];".to_owned(),
                "Interop.Text(text, count)".to_owned(),
            )
        } else if self.abi.has_pointers(&items.base) {
            let copy = format!("Worldcell.{ty}.Copy(this, lent.AsSpan(0, (int)count), ref buffer)");
            ("lent", raw, format!("ref var lent = ref Scratch<{raw}>.Items;"), copy)
        } else {
            let start = format!("buffer ??= Array.Empty<{ty}>();");
            ("buffer", ty, start, "buffer.AsSpan(0, (int)count)".to_owned())
        };
        self.room = Some(room);
        self.buffer = (room != "text").then(|| ty.to_owned());
        self.preamble += &format!("UIntPtr count;\n{start}\n");
        self.pinning += &format!("fixed ({item}* items = {room})\n");
        self.arguments.extend([format!("({raw}*)items")].into_iter().chain(size));
        self.arguments.extend([format!("(UIntPtr){room}.Length"), "&count".to_owned()]);
        let ty = if room == "text" { "string".to_owned() } else { format!("Span<{ty}>") };
        self.results.push((ty, items.pascal(), result));
    }

    fn may_give_none(&self) -> bool {
        self.function.doc.contains("`WC_NONE`")
    }

    /// The type and the expression of what it gives, which is a tuple if there are several.
    fn result(&self) -> (String, String) {
        let each = |form: fn(&(String, String, String)) -> String| {
            format!("({})", self.results.iter().map(form).collect::<Vec<_>>().join(", "))
        };
        let (ty, result) = match self.results.as_slice() {
            [] if self.may_give_none() => return ("bool".to_owned(), "true".to_owned()),
            [] => ("void".to_owned(), String::new()),
            [(ty, _, result)] => (ty.clone(), result.clone()),
            _ => (each(|it| format!("{} {}", it.0, it.1)), each(|it| it.2.clone())),
        };
        (ty + if self.may_give_none() { "?" } else { "" }, result)
    }

    fn body(&self, result: &str) -> String {
        let call = format!("Abi.{}({})", self.function.name, self.arguments.join(", "));
        let (mut text, mut status) = (self.preamble.clone(), call.clone());
        if !self.pinning.is_empty() {
            let pinned = format!("{}{{\nreturned = {call};\n}}\n", self.pinning);
            text += "Status returned;\n";
            text += &match self.room {
                Some(room) => format!(
                    "do\n{{\n{pinned}}} while (Interop.Grow(returned, count, ref {room}));\n"
                ),
                None => pinned,
            };
            status = "returned".to_owned();
        }
        text += &match self.may_give_none() {
            true => format!("if (!Interop.Found({status})) return default;\n"),
            false => format!("Interop.Check({status});\n"),
        };
        if !result.is_empty() {
            text += &format!("return {result};\n");
        }
        format!("{{\n{text}}}\n")
    }

    fn member(&self, class: &str, rest: &str) -> String {
        let nothing = if self.results.is_empty() { "false" } else { "null" };
        let doc = self.abi.summary(&self.function.doc.replace("`WC_NONE`", nothing));
        let (ty, mut result) = self.result();
        let mut name = pascal(rest);
        let names: Vec<_> = self.parameters.iter().map(|(_, name)| name.clone()).collect();
        let declared: Vec<_> =
            self.parameters.iter().map(|(ty, name)| format!("{ty} {name}")).collect();
        let (passed, parameters) = (names.join(", "), declared.join(", "));

        if rest == "new" {
            let default = if declared.len() == 1 && parameters.starts_with("in ") {
                " = default"
            } else {
                ""
            };
            // An object that it changes is one that it goes on using, and so must keep alive.
            let is_kept =
                |it: &&Member| self.abi.is_object(&it.base) && it.pointers == 1 && !it.is_const;
            let kept = self.function.parameters.iter().find(is_kept);
            let keeping = kept
                .map_or("{ }".to_owned(), |it| format!("=> Handle.Kept = {}.Handle;", it.camel()));
            return format!(
                "\n{doc}public {class}({parameters}{default}) : this(New({passed}), null) {keeping}\n\n\
                 private static IntPtr New({parameters})\n{}",
                self.body(&result)
            );
        }
        // The last input may be left out if it is a question's and optional, or bytes that go along.
        let default = match self.parameters.last() {
            Some((ty, _)) if ty.ends_with('?') && self.function.parameters[0].is_const => " = null",
            Some((_, name)) if name == "payload" || name == "extra" => " = default",
            _ => "",
        };
        let lends = self.function.doc.starts_with("Lends");
        let mut field = String::new();
        match &self.object {
            // The handle never changes, so one wrapper serves every call.
            Some(object) if lends => {
                field = format!("\nprivate {object}? lent{name};\n");
                result = format!("lent{name} ??= new {object}({result}, this)");
            }
            Some(object) => {
                result = format!("new {object}({result}, null)");
                name = if self.is_static { name } else { format!("Create{name}") };
            }
            None => {}
        }
        let body = self.body(&result);
        let only_reads = self.function.parameters[0].is_const && self.object.is_none();
        if (lends || only_reads) && names.is_empty() && self.room.is_none() && self.buffer.is_none()
        {
            return format!("{field}\n{doc}public {ty} {name}\n{{\nget\n{body}}}\n");
        }
        let Some(item) = &self.buffer else {
            let modifier = if self.is_static { "static " } else { "" };
            return format!("\n{doc}public {modifier}{ty} {name}({parameters}{default})\n{body}");
        };
        let comma = if names.is_empty() { "" } else { ", " };
        let (fresh, copy) = if self.room.is_some() {
            (format!("{item}[]"), ".ToArray()")
        } else {
            (ty.clone(), "")
        };
        format!(
            "\n{doc}/// <remarks>The result lies in the buffer, which is replaced if it is null or too short.</remarks>\n\
             public {ty} {name}({parameters}{comma}ref {item}[]? buffer)\n{body}\
             \n{doc}public {fresh} {name}({parameters})\n{{\n{item}[]? buffer = null;\n\
             return {name}({passed}{comma}ref buffer){copy};\n}}\n"
        )
    }
}
