//! The command line of a benchmark: `cargo bench --bench NAME -- [WORD...] [--quick]`.

use std::{env, process};

use worldcell_sim::Scenario;

pub struct Options {
    words: Vec<String>,
    /// A twentieth of the entities: it shows that everything runs, and its figures mean little.
    pub quick: bool,
}

impl Options {
    /// Exits with a message unless every word is the name of a row or of a scenario.
    pub fn from_args(rows: &[&str], scenarios: &[&str]) -> Self {
        let words = Vec::from_iter(env::args().skip(1).filter(|arg| !arg.starts_with('-')));
        let known = [rows, scenarios].concat();
        if let Some(word) = words.iter().find(|word| !known.contains(&word.as_str())) {
            eprintln!("unknown filter `{word}`; choose from: {}", known.join(" "));
            process::exit(2);
        }
        Self { words, ..Self::size_only() }
    }

    /// For a benchmark whose filters are criterion's.
    pub fn size_only() -> Self {
        // `cargo bench` passes `--bench`, and `cargo test --benches` does not.
        let given = |flag| env::args().any(|arg| arg == flag);
        Self { words: Vec::new(), quick: given("--quick") || !given("--bench") }
    }

    /// Those of `names` that were asked for, or `None` if none of them was.
    pub fn named<'a>(&self, names: &[&'a str]) -> Option<Vec<&'a str>> {
        let asked = |name: &&str| self.words.iter().any(|word| word == name);
        Some(Vec::from_iter(names.iter().copied().filter(asked))).filter(|names| !names.is_empty())
    }

    /// Those of `names` that were asked for, or else all of them.
    pub fn among<'a>(&self, names: &[&'a str]) -> Vec<&'a str> {
        self.named(names).unwrap_or_else(|| names.to_vec())
    }

    pub fn scenario(&self, name: &str) -> Scenario {
        let mut scenario = Scenario::built_in(name).expect("a built-in scenario");
        if self.quick {
            scenario.set_entities((scenario.entities() / 20).max(64)).unwrap();
        }
        scenario
    }
}
