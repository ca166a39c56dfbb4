//! Generated worlds. The built-in ones are ordinary scenario files, embedded at build time.

mod check;
mod dice;
mod file;
mod frames;
mod scale;
mod settings;
mod world;

use serde::Deserialize;
use worldcell::Rect;

pub use frames::Frames;
pub use settings::{Cells, Group, Interest, NamedCurve, Span, Streaming};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = embed![
    "demo",
    "open-world",
    "crowd",
    "sparse",
    "towns",
    "hot-spot",
    "drifting-hot-spot",
    "road",
    "tenth-moving",
    "still",
    "teleports",
    "mixed-radii",
    "watchtower",
    "aliased-towns",
    "small-game",
];

/// Why a scenario was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file as a whole is not a scenario that this release reads.
    #[error("{0}")]
    Unreadable(String),
    /// A line is not TOML, or has an unknown key or a value of the wrong type.
    #[error("line {line}: {message}")]
    Syntax {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        message: String,
    },
    /// A value is outside what its key allows.
    #[error("{key} is {value}, but must be {expected}")]
    Invalid {
        /// The key, with the tables that lead to it.
        key: String,
        /// What was given.
        value: String,
        /// What is allowed.
        expected: String,
    },
}

/// A world to generate and the settings to run it with. The fields are the keys of a scenario file.
///
/// Change any field freely: [`frames`](Self::frames) checks them all.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    version: u32,
    /// What to call it in reports.
    pub name: String,
    /// The same seed gives the same frames on every platform.
    pub seed: u64,
    /// Ticks to measure.
    pub ticks: u64,
    /// Ticks to run before those.
    pub warmup: u64,
    /// Ticks a second on the engine's clock.
    pub tick_rate: f64,
    /// This many of the first entities are witnesses; all of them, if there are fewer.
    pub witnesses: u32,
    /// The world's walls, as `[x0, y0, x1, y1]`.
    #[serde(deserialize_with = "file::whole")]
    pub bounds: [f32; 4],
    /// Whether [`set_entities`](Self::set_entities) resizes the world to keep its density.
    pub keep_density: bool,
    /// Views, priority and item sizes.
    pub interest: Interest,
    /// Curves besides the default, for groups to name.
    pub curves: Vec<NamedCurve>,
    /// Cells and balancing.
    pub cells: Cells,
    /// Chunk streaming, with every witness as an anchor.
    pub streaming: Option<Streaming>,
    /// The entities. Groups are dealt out in proportion, so each has its share of the witnesses.
    pub groups: Vec<Group>,
}

impl Default for Scenario {
    /// What a file gets for the keys it leaves out. It has no groups yet.
    fn default() -> Self {
        Self {
            version: file::VERSION,
            name: "scenario".into(),
            seed: 1,
            ticks: 100,
            warmup: 0,
            tick_rate: 10.0,
            witnesses: u32::MAX,
            bounds: [-1000.0, -1000.0, 1000.0, 1000.0],
            keep_density: true,
            interest: Interest::default(),
            curves: Vec::new(),
            cells: Cells::default(),
            streaming: None,
            groups: Vec::new(),
        }
    }
}

impl Scenario {
    /// The built-in scenario to run when none is asked for.
    pub const DEFAULT_NAME: &str = "demo";

    /// The names of the built-in scenarios.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// The built-in scenario of this name.
    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|&&(known, _)| known == name)?;
        Some(Self::read(text.as_bytes()).expect("a test reads every built-in scenario"))
    }

    /// The number of entities alive on any tick.
    pub fn entities(&self) -> u32 {
        self.groups.iter().fold(0, |sum, group| sum.saturating_add(group.entities))
    }

    /// The world's walls. A group with an `area` of its own may lie outside them.
    pub fn bounds(&self) -> Rect {
        let [x0, y0, x1, y1] = self.bounds;
        Rect::new(x0, y0, x1, y1)
    }

    /// No witness has a larger radius than this.
    pub fn largest_radius(&self) -> f32 {
        self.groups.iter().map(|group| self.radius_of(group).high).fold(0.0, f32::max)
    }

    /// Starts generating.
    ///
    /// # Errors
    /// If a field is out of range. Nothing has been allocated by then.
    pub fn frames(&self) -> Result<Frames, ScenarioError> {
        self.check()?;
        Ok(Frames::new(self))
    }

    fn radius_of(&self, group: &Group) -> Span<f32> {
        group.radius.unwrap_or(self.interest.radius)
    }

    fn area_of(&self, group: &Group) -> [f32; 4] {
        group.area.unwrap_or(self.bounds)
    }

    /// `None` for the default curve, and for a name that `check` refuses.
    fn curve_named(&self, name: &str) -> Option<u16> {
        self.curves.iter().position(|curve| curve.name == name).map(|place| place as u16)
    }
}
