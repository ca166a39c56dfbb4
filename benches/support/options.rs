//! The command line of a benchmark: `cargo bench --bench NAME -- [WORD...] [FLAG...]`.

use std::{env, process};

use clap::{Parser, value_parser};
use worldcell_sim::Scenario;

#[derive(Parser)]
pub struct Options {
    /// The rows and scenarios to run; all if none is named
    words: Vec<String>,
    /// The ticks that each mean is taken over
    #[arg(long, default_value_t = 48, value_parser = value_parser!(u32).range(1..))]
    pub ticks: u32,
    /// How many times the contenders take turns
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub turns: u32,
    /// Divides the entities by this, at the same density
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    shrink: u32,
    /// Short for `--shrink 20 --ticks 8 --turns 1`: it shows that everything runs
    #[arg(long)]
    quick: bool,
    /// `cargo bench` passes this, and `cargo test --benches` does not.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    /// Exits with a message unless every word is the name of a row or of a scenario.
    pub fn from_args(rows: &[&str], scenarios: &[&str]) -> Self {
        let options = Self::parse();
        let known = [rows, scenarios].concat();
        if let Some(word) = options.words.iter().find(|word| !known.contains(&word.as_str())) {
            eprintln!("unknown filter `{word}`; choose from: {}", known.join(" "));
            process::exit(2);
        }
        options.settled()
    }

    /// For a benchmark whose other arguments are criterion's.
    pub fn size_only() -> Self {
        let ours = env::args().filter(|arg| arg == "--quick" || arg == "--bench");
        Self::parse_from(env::args().take(1).chain(ours)).settled()
    }

    fn settled(self) -> Self {
        match self.quick || !self.bench {
            true => Self { shrink: 20, ticks: 8, turns: 1, ..self },
            false => self,
        }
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
        self.shrunk(Scenario::built_in(name).expect("a built-in scenario"))
    }

    pub fn shrunk(&self, mut scenario: Scenario) -> Scenario {
        if self.shrink > 1 {
            scenario.set_entities(self.count(scenario.entities()).max(64)).unwrap();
        }
        scenario
    }

    /// A number of things, shrunk as the scenarios are.
    pub fn count(&self, full: u32) -> u32 {
        full.div_ceil(self.shrink)
    }
}
