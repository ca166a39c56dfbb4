//! The C ABI as plain data, and its names and comments in C#'s style.

use std::collections::BTreeMap;

use cbindgen::Bindings;
use cbindgen::ir::{Documentation, ItemContainer, Literal, Type};
use heck::{ToLowerCamelCase, ToUpperCamelCase};

/// A parameter or a field.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) name: String,
    /// The type behind its pointers: a `wc_` name, or Rust's name for a primitive.
    pub(super) base: String,
    pub(super) pointers: usize,
    pub(super) is_const: bool,
    pub(super) doc: String,
}

pub(super) struct Function {
    pub(super) name: String,
    pub(super) doc: String,
    pub(super) parameters: Vec<Member>,
    pub(super) result: Member,
}

/// A constant, or a value of an enum.
pub(super) struct Constant {
    pub(super) c_name: String,
    pub(super) name: String,
    pub(super) base: String,
    pub(super) value: String,
    pub(super) doc: String,
}

pub(super) enum Shape {
    Object,
    /// Another name for this primitive.
    Id(String),
    Enum(Vec<Constant>),
    Struct(Vec<Member>),
}

pub(super) struct Abi {
    pub(super) types: BTreeMap<String, (Shape, String)>,
    pub(super) constants: Vec<Constant>,
    pub(super) functions: Vec<Function>,
}

fn text(documentation: &Documentation) -> String {
    documentation.doc_comment.join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn member(name: &str, ty: &Type, doc: String) -> Member {
    let plain = |base: &str| Member {
        name: name.to_owned(),
        base: base.to_owned(),
        pointers: 0,
        is_const: false,
        doc: doc.clone(),
    };
    match ty {
        Type::Ptr { ty, is_const, .. } => {
            let inner = member(name, ty, doc);
            Member { pointers: inner.pointers + 1, is_const: *is_const, ..inner }
        }
        Type::Path(path) => plain(path.name()),
        Type::Primitive(primitive) => plain(primitive.to_repr_rust()),
        other => panic!("{name} has a type that C# is not given: {other:?}"),
    }
}

fn literal(value: &Literal) -> String {
    match value {
        Literal::Expr(text) => text.trim_end_matches("ull").to_owned(),
        Literal::PostfixUnaryOp { op, value } => format!("{op}{}", literal(value)),
        other => panic!("{other:?} is not a number"),
    }
}

/// `wc_tick_output` as `TickOutput`.
pub(super) fn pascal(name: &str) -> String {
    let name = name.to_lowercase();
    name.trim_start_matches("wc_").trim_start_matches("error_").to_upper_camel_case()
}

/// A name that C# could take for a keyword gets an `@`.
pub(super) fn escape(name: &str) -> String {
    let is_keyword = ["base", "default", "event", "fixed", "object", "string"].contains(&name);
    format!("{}{name}", if is_keyword { "@" } else { "" })
}

impl Member {
    /// Its name as a parameter.
    pub(super) fn camel(&self) -> String {
        escape(&self.name.trim_end_matches("_ns").to_lower_camel_case())
    }

    /// Its name as a property.
    pub(super) fn pascal(&self) -> String {
        self.name.trim_end_matches("_ns").to_upper_camel_case()
    }

    pub(super) fn is_size(&self, names: &[&str]) -> bool {
        self.base == "usize" && self.pointers == 0 && names.contains(&self.name.as_str())
    }
}

impl Abi {
    pub(super) fn new(bindings: &Bindings) -> Self {
        let types = bindings.items.iter().map(|item| match item {
            ItemContainer::OpaqueItem(item) => {
                (&item.export_name, Shape::Object, &item.documentation)
            }
            ItemContainer::Typedef(item) => {
                let base = member("", &item.aliased, String::new()).base;
                (&item.export_name, Shape::Id(base), &item.documentation)
            }
            ItemContainer::Enum(item) => {
                let prefix = item.export_name.to_uppercase() + "_";
                let values = item.variants.iter().map(|variant| Constant {
                    c_name: variant.export_name.clone(),
                    name: pascal(variant.export_name.trim_start_matches(&prefix)),
                    base: item.export_name.clone(),
                    value: literal(variant.discriminant.as_ref().unwrap()),
                    doc: text(&variant.documentation),
                });
                (&item.export_name, Shape::Enum(values.collect()), &item.documentation)
            }
            ItemContainer::Struct(item) => {
                let fields = item.fields.iter();
                let fields = fields.map(|it| member(&it.name, &it.ty, text(&it.documentation)));
                (&item.export_name, Shape::Struct(fields.collect()), &item.documentation)
            }
            other => panic!("C# is not given {other:?}"),
        });
        let constants = bindings.constants.iter().map(|constant| {
            let base = member("", &constant.ty, String::new()).base;
            let is_no_id = base.starts_with("wc_") && constant.export_name.starts_with("WC_NO_");
            Constant {
                c_name: constant.export_name.clone(),
                name: if is_no_id { "None".to_owned() } else { pascal(&constant.export_name) },
                base,
                value: literal(&constant.value),
                doc: text(&constant.documentation),
            }
        });
        let functions = bindings.functions.iter().map(|function| {
            let doc = text(&function.documentation);
            let parameters = function.args.iter();
            Function {
                name: function.path.name().to_owned(),
                parameters: parameters
                    .map(|it| member(it.name.as_ref().unwrap(), &it.ty, doc.clone()))
                    .collect(),
                result: member("", &function.ret, String::new()),
                doc,
            }
        });
        Self {
            types: types.map(|(name, shape, doc)| (name.clone(), (shape, text(doc)))).collect(),
            constants: constants.collect(),
            functions: functions.collect(),
        }
    }

    pub(super) fn shape(&self, name: &str) -> Option<&Shape> {
        self.types.get(name).map(|(shape, _)| shape)
    }

    pub(super) fn is_object(&self, name: &str) -> bool {
        matches!(self.shape(name), Some(Shape::Object))
    }

    pub(super) fn fields(&self, name: &str) -> &[Member] {
        if let Some(Shape::Struct(fields)) = self.shape(name) { fields } else { &[] }
    }

    /// Whether it is a struct that the host fills.
    pub(super) fn is_settings(&self, name: &str) -> bool {
        self.fields(name).first().is_some_and(|field| field.name == "size")
    }

    pub(super) fn has_pointers(&self, name: &str) -> bool {
        self.fields(name).iter().any(|field| field.pointers > 0)
    }

    /// Whether a function fills an array of it.
    pub(super) fn is_listed(&self, name: &str) -> bool {
        let mut runs = self.functions.iter().flat_map(|function| function.parameters.windows(3));
        runs.any(|run| run[0].base == name && run[2].is_size(&["capacity"]))
    }

    /// The object that a function's name starts with, and the rest of the name.
    pub(super) fn owner<'a>(&'a self, function: &'a str) -> Option<(&'a str, &'a str)> {
        let objects = self.types.keys().rev().filter(|name| self.is_object(name));
        objects.into_iter().find_map(|name| {
            Some((name.as_str(), function.strip_prefix(name.as_str())?.strip_prefix('_')?))
        })
    }

    /// What C# calls something that a comment names.
    fn translate(&self, name: &str) -> String {
        let values = self.types.values().flat_map(|(shape, _)| match shape {
            Shape::Enum(values) => values.as_slice(),
            _ => &[],
        });
        if let Some(found) = values.chain(&self.constants).find(|it| it.c_name == name) {
            let owner = if found.base.starts_with("wc_") { &found.base } else { "library" };
            return format!("{}.{}", pascal(owner), found.name);
        }
        match self.owner(name) {
            Some((owner, rest)) if !self.types.contains_key(name) => {
                format!("{}.{}", pascal(owner), pascal(rest))
            }
            _ if name.starts_with("wc_") => pascal(name),
            _ => name.to_owned(),
        }
    }

    /// A C comment as a line of XML documentation.
    pub(super) fn summary(&self, doc: &str) -> String {
        let doc = doc.replace(" This struct never grows.", "");
        let doc = doc.replace('&', "&amp;").replace('<', "&lt;");
        let parts = doc.split('`').enumerate().map(|(index, part)| match index % 2 {
            0 => part.to_owned(),
            _ => format!("<c>{}</c>", self.translate(part)),
        });
        format!("/// <summary>{}</summary>\n", parts.collect::<String>())
    }
}
