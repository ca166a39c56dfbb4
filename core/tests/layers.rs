//! The files of `src` import each other one way, and each folder uses only the folders before it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The folders, from the bottom up.
const LAYERS: [&str; 8] =
    ["base", "entities", "interest", "streaming", "partition", "handoff", "world", "cell"];

/// A path of modules and items. As a file's name it starts at the crate's root.
type Segments = Vec<String>;

/// Each file, and the files that define what it names.
type Imports = BTreeMap<Segments, BTreeSet<Segments>>;

/// The paths that one file names outside its tests.
#[derive(Default)]
struct Paths {
    named: Vec<Segments>,
    /// What each `use` calls its path.
    aliases: BTreeMap<String, Segments>,
}

impl Paths {
    fn add_use(&mut self, mut path: Segments, tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            UseTree::Glob(_) => return self.named.push(path),
            UseTree::Name(it) => (&it.ident, &it.ident),
            UseTree::Rename(it) => (&it.ident, &it.rename),
        };
        path.extend((name != "self").then(|| name.to_string()));
        let alias = if alias == "self" { path.last().unwrap().clone() } else { alias.to_string() };
        self.aliases.insert(alias, path.clone());
        self.named.push(path);
    }
}

impl Visit<'_> for Paths {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(it) => self.add_use(Vec::new(), &it.tree),
            Item::Mod(it) if it.ident == "tests" => {}
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.named.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[derive(Default)]
struct Sources(BTreeMap<Segments, Paths>);

impl Sources {
    fn add(&mut self, file: Segments, text: &str) {
        self.0.entry(file).or_default().visit_file(&syn::parse_file(text).unwrap());
    }

    fn add_folder(&mut self, folder: &Path, module: &[String]) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let is_root = name == "mod" || name == "lib";
            let file = if is_root { module.to_vec() } else { [module, &[name]].concat() };
            if path.is_dir() {
                self.add_folder(&path, &file);
            } else if path.extension().is_some_and(|it| it == "rs") {
                self.add(file, &std::fs::read_to_string(path).unwrap());
            }
        }
    }

    /// The file that defines what `path` names in `file`, through any re-exports. Another crate's
    /// item counts as the file's own.
    fn resolve(&self, file: &[String], path: &[String]) -> Segments {
        let Some((first, rest)) = path.split_first() else { return file.to_vec() };
        let child = [file, &path[..1]].concat();
        match (first.as_str(), self.0[file].aliases.get(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("self", _) => self.resolve(file, rest),
            ("super", _) => self.resolve(&file[..file.len() - 1], rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            (_, Some(used)) if used[0] != *first => self.resolve(file, &[used, rest].concat()),
            _ => file.to_vec(),
        }
    }

    fn imports(&self) -> Imports {
        let of = |file: &Segments| {
            let used = self.0[file].named.iter().map(|path| self.resolve(file, path));
            (file.clone(), used.filter(|used| used != file).collect())
        };
        self.0.keys().map(of).collect()
    }
}

fn reaches(imports: &Imports, from: &Segments, goal: &Segments) -> bool {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![from]);
    while let Some(file) = waiting.pop() {
        waiting.extend(imports[file].iter().filter(|&used| seen.insert(used)));
    }
    seen.contains(goal)
}

fn faults(sources: &Sources) -> Vec<String> {
    let layer =
        |file: &Segments| LAYERS.iter().position(|it| file.first().is_some_and(|f| f == it));
    let imports = sources.imports();
    let mut faults = Vec::new();
    for (file, all_used) in &imports {
        if file.is_empty() {
            continue;
        }
        for used in all_used {
            let names = format!("{} uses {}", file.join("::"), used.join("::"));
            if layer(used).is_none() || layer(used) > layer(file) {
                faults.push(format!("{names}, which is not in a lower layer"));
            } else if reaches(&imports, used, file) {
                faults.push(format!("{names}, in a circle"));
            }
        }
    }
    faults
}

#[test]
fn no_files_import_each_other_and_no_folder_uses_a_later_one() {
    let mut sources = Sources::default();
    sources.add_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
    let faults = faults(&sources);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn planted_faults_are_found() {
    let mut sources = Sources::default();
    for (file, text) in [
        ("", "pub use world::World;"),
        ("world", "pub struct World;"),
        ("partition", "pub use a::A;"),
        ("partition::a", "use super::b::{self, B as C};"),
        ("partition::b", "fn f(_: super::A) {}"),
        ("partition::c", "use crate::World; use super::A; mod tests { use crate::world; }"),
    ] {
        sources.add(file.split_terminator("::").map(String::from).collect(), text);
    }
    let expected = [
        "partition::a uses partition::b, in a circle",
        "partition::b uses partition::a, in a circle",
        "partition::c uses world, which is not in a lower layer",
    ];
    assert_eq!(faults(&sources), expected);
}
