//! The header: that it is up to date, and what it declares.

use std::{env, fs};

use crate::support::package_path;

pub(crate) fn header() -> String {
    fs::read_to_string(package_path("include/worldcell.h")).unwrap()
}

/// A header on one line, without its comments and directives.
fn code(header: &str) -> String {
    let lines = header.lines().map(str::trim).filter(|line| !line.starts_with(['#', '/']));
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// A function's name, and the type and name of each of its parameters.
pub(crate) struct Prototype {
    pub(crate) name: String,
    pub(crate) parameters: Vec<(String, String)>,
}

pub(crate) fn prototypes() -> Vec<Prototype> {
    let code = code(&header());
    let prototypes = code.split(';').filter_map(|statement| {
        let (head, parameters) = statement.strip_suffix(')')?.split_once('(')?;
        let parameters = parameters.split(',').filter(|&parameter| parameter != "void");
        Some(Prototype { name: declared(head).1, parameters: parameters.map(declared).collect() })
    });
    prototypes.collect()
}

fn declared(declaration: &str) -> (String, String) {
    let (kind, name) = declaration.split_at(declaration.rfind([' ', '*']).unwrap() + 1);
    (kind.replace("const ", "").replace("struct ", "").replace(' ', ""), name.to_owned())
}

pub(crate) fn bindings() -> cbindgen::Bindings {
    let config = cbindgen::Config::from_file(package_path("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(package_path("src/lib.rs"));
    builder.generate().unwrap()
}

/// Fails if a generated file is out of date, or with `REGENERATE` set brings it up to date.
pub(crate) fn check_generated(path: &str, generated: &str) {
    if env::var_os("REGENERATE").is_some() {
        fs::write(package_path(path), generated).unwrap();
    }
    assert!(
        generated.lines().eq(fs::read_to_string(package_path(path)).unwrap().lines()),
        "{path} is out of date: run `REGENERATE=1 cargo test -p worldcell-c generated`"
    );
}

#[test]
fn the_header_is_what_is_generated() {
    let mut generated = Vec::new();
    bindings().write(&mut generated);
    check_generated("include/worldcell.h", &String::from_utf8(generated).unwrap());
}

#[test]
fn the_version_is_the_packages() {
    let parts = env!("CARGO_PKG_VERSION").split(['.', '-']).take(3);
    let version = parts.fold(0, |version, part| version * 1000 + part.parse::<u32>().unwrap());
    assert_eq!(worldcell_c::wc_version(), version);
}

#[test]
fn the_header_has_only_grown_since_each_release() {
    for folder in ["0.1", "0.2/include"] {
        let path = package_path(&format!("../../tests/compat/c/{folder}/worldcell.h"));
        check_has_only_grown(&fs::read_to_string(path).unwrap());
    }
}

fn check_has_only_grown(old: &str) {
    let (header, is_constant) = (header(), |line: &&str| line.starts_with("#define WC_"));
    for constant in old.lines().filter(is_constant).filter(|line| !line.contains("WC_VERSION")) {
        assert!(header.lines().any(|line| line == constant), "`{constant}` has changed");
    }
    // A struct or an enum is compared up to its closing brace, so that it can grow at its end.
    let (now, old) = (code(&header), code(old).replace("extern \"C\" {", ""));
    let mut rest = old.as_str();
    while let Some(at) = rest.find([';', '{']) {
        let end = if rest[at..].starts_with('{') { rest.find('}').unwrap() } else { at + 1 };
        let declaration = rest[..end].trim_start_matches(['}', ' ']);
        assert!(now.contains(declaration), "`{declaration}` has changed");
        rest = &rest[end..];
    }
}
