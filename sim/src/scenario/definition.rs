//! A scenario as its file has it. The built-in ones are ordinary files, embedded at build time.

use std::sync::LazyLock;

use serde::Deserialize;
use worldcell::Rect;

use super::group::{Group, ViewpointSettings};
use super::settings::{self, Cells, Interest, LinkSettings, NamedCurve, Span, Streaming};
use crate::link::Link;

/// The newest version of the file format.
pub(super) const VERSION: u32 = 2;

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
    "shard",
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
    #[serde(deserialize_with = "settings::whole")]
    pub bounds: [f32; 4],
    /// Whether [`set_entities`](Self::set_entities) resizes the world to keep its density.
    pub keep_density: bool,
    /// Views, priority and item sizes.
    pub interest: Interest,
    /// Curves besides the default, for groups to name.
    pub curves: Vec<NamedCurve>,
    /// The clients' network.
    pub link: Option<LinkSettings>,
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
            version: VERSION,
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
            link: None,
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
        let groups = self.groups.iter().filter(|group| group.witnesses);
        groups.map(|group| self.radius_of(group).high).fold(0.0, f32::max)
    }

    /// The number of witnesses on any tick.
    pub fn witness_count(&self) -> u32 {
        let groups = self.groups.iter().filter(|group| group.witnesses);
        self.witnesses.min(groups.fold(0, |sum, group| group.entities.saturating_add(sum)))
    }

    /// The clients' network, if there is one.
    pub fn link(&self) -> Option<Link> {
        let LinkSettings { loss, latency, .. } = self.link?;
        Some(Link { loss, latency_ticks: latency, seed: self.seed })
    }

    /// Whether any entity can be off the ground.
    pub fn has_heights(&self) -> bool {
        self.groups.iter().any(|group| group.height != Span::from(0.0))
    }

    /// The height scale of a group's witnesses.
    pub fn height_scale_of(&self, group: &Group) -> f32 {
        group.height_scale.unwrap_or(self.interest.height_scale)
    }

    /// The group with this number. A trace's entities are in a plain one.
    pub(crate) fn group(&self, number: u16) -> &Group {
        static PLAIN: LazyLock<Group> = LazyLock::new(Group::default);
        self.groups.get(usize::from(number)).unwrap_or(&PLAIN)
    }

    /// The viewpoints of a group's witnesses, their cone first.
    pub(super) fn viewpoints_of(&self, group: &Group) -> impl Iterator<Item = ViewpointSettings> {
        let cone = group.cone.or(self.interest.cone);
        let cone = cone.map(|[to, radius]| ViewpointSettings {
            radius,
            cone: Some(to),
            ..ViewpointSettings::default()
        });
        cone.into_iter().chain(group.viewpoints.iter().copied())
    }

    pub(super) fn radius_of(&self, group: &Group) -> Span<f32> {
        group.radius.unwrap_or(self.interest.radius)
    }

    pub(super) fn area_of(&self, group: &Group) -> [f32; 4] {
        group.area.unwrap_or(self.bounds)
    }

    /// `None` for the default curve, and for a name that `check` refuses.
    pub(super) fn curve_named(&self, name: &str) -> Option<u16> {
        self.curves.iter().position(|curve| curve.name == name).map(|place| place as u16)
    }
}
