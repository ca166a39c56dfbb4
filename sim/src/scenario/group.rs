//! The `[[groups]]` of a scenario file, and their defaults.

use serde::Deserialize;

use super::settings::{Span, whole};

/// Entities that are placed, move and are seen alike. `None` stands for the scenario's setting, or
/// else the library's default.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Group {
    /// What later groups call it. Several may share a name.
    pub name: Option<String>,
    /// How many.
    pub entities: u32,
    /// Whether [`set_entities`](crate::Scenario::set_entities) leaves its count and places alone.
    pub fixed: bool,

    /// The walls they stay within, as `[x0, y0, x1, y1]`.
    #[serde(deserialize_with = "whole")]
    pub area: Option<[f32; 4]>,
    /// Gaussian towns at random places. With no towns at all, the group is uniform over its area.
    pub towns: u32,
    /// Gaussian towns at these places.
    #[serde(deserialize_with = "whole")]
    pub towns_at: Vec<[f32; 2]>,
    /// A town's standard deviation.
    pub sigma: f32,
    /// Each starts at a random member of the earlier groups of this name.
    pub start_at: Option<String>,
    /// Each draws its height from this, above whatever it starts at or is carried by.
    pub height: Span<f32>,
    /// The number of evenly spaced heights that they keep to.
    pub floors: Option<u32>,

    /// Each keeps within this distance of a home on both axes, so that towns do not disperse.
    pub roam: Option<f32>,
    /// Units a tick, on a fixed random heading.
    pub speed: f32,
    /// The share that moves; the rest stand still.
    pub moving: f64,
    /// Makes them take turns at moving, each for this long.
    pub moving_ticks: Option<u32>,
    /// The whole group's velocity in units a tick. Its area bounces off the scenario's bounds.
    #[serde(deserialize_with = "whole")]
    pub drift: [f32; 2],
    /// The share that teleports each tick.
    pub teleports: f64,
    /// The share that despawns each tick, to respawn elsewhere under a new key.
    pub respawns: f64,
    /// Each respawns after this long.
    pub lifetime_ticks: Option<u32>,
    /// Each is the child of a member of the earlier groups of this name, and goes where that goes.
    pub parent: Option<String>,
    /// As `parent`, but the family is seen and handed over as one.
    pub attached_to: Option<String>,

    /// The greatest distance at which they come into view.
    pub range: Option<f32>,
    /// How far beyond a witness's radius they come into view.
    pub appeal: f32,
    /// Whether every witness sees them.
    pub always_visible: bool,
    /// Makes parties of this size, whose members always see one another.
    pub party: Option<u32>,
    /// Their layers, of which a witness needs one.
    pub layers: Option<Vec<u32>>,
    /// Layers that a witness must all have.
    pub required_layers: Vec<u32>,
    /// Whether clients keep them when they go out of view.
    pub retained: bool,
    /// The names of the curves that its members take in turn; `"default"` is one.
    pub curves: Vec<String>,
    /// `[update, enter]` sizes at detail levels 1, 2 and 3.
    #[serde(deserialize_with = "whole")]
    pub detail_bytes: Vec<[u32; 2]>,
    /// The events that they emit.
    pub events: Option<Events>,

    /// Whether its members may be witnesses. The rest of the fields are for those that are.
    pub witnesses: bool,
    /// Their radius.
    pub radius: Option<Span<f32>>,
    /// Their budget.
    pub budget: Option<u32>,
    /// Their height scale.
    pub height_scale: Option<f32>,
    /// A cone along their heading, as `[degrees, range]`.
    #[serde(deserialize_with = "whole")]
    pub cone: Option<[f32; 2]>,
    /// Their other viewpoints.
    pub viewpoints: Vec<ViewpointSettings>,
    /// The layers that they see.
    pub witness_layers: Option<Vec<u32>>,
    /// Whether each is sent its own entity.
    pub sees_own_entity: bool,
    /// The cap on each one's view.
    pub max_entities: Option<u32>,
    /// The most entities that each one's client keeps out of view.
    pub max_retained: Option<u32>,
    /// The wait after which an enter or a change goes first.
    pub longest_wait_ticks: Option<u32>,
    /// Whether updates flow before the enter is acknowledged.
    pub early_updates: bool,
}

impl Group {
    /// The name of the groups that carry its members.
    pub(super) fn carriers(&self) -> Option<&String> {
        self.attached_to.as_ref().or(self.parent.as_ref())
    }
}

impl Default for Group {
    fn default() -> Self {
        Self {
            name: None,
            entities: 0,
            fixed: false,
            area: None,
            towns: 0,
            towns_at: Vec::new(),
            sigma: 150.0,
            start_at: None,
            height: 0.0.into(),
            floors: None,
            roam: None,
            speed: 1.0,
            moving: 1.0,
            moving_ticks: None,
            drift: [0.0; 2],
            teleports: 0.0,
            respawns: 0.0,
            lifetime_ticks: None,
            parent: None,
            attached_to: None,
            range: None,
            appeal: 0.0,
            always_visible: false,
            party: None,
            layers: None,
            required_layers: Vec::new(),
            retained: false,
            curves: Vec::new(),
            detail_bytes: Vec::new(),
            events: None,
            witnesses: true,
            radius: None,
            budget: None,
            height_scale: None,
            cone: None,
            viewpoints: Vec::new(),
            witness_layers: None,
            sees_own_entity: false,
            max_entities: None,
            max_retained: None,
            longest_wait_ticks: None,
            early_updates: false,
        }
    }
}

/// One of a witness's viewpoints.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ViewpointSettings {
    /// Its place, as `[x, y, z]`. `None` is on the witness's own entity.
    #[serde(deserialize_with = "whole")]
    pub at: Option<[f32; 3]>,
    /// How far it sees.
    pub radius: f32,
    /// How many times as urgent it makes what it sees.
    pub boost: f32,
    /// Narrows it to this opening angle, in degrees, along the witness's heading.
    pub cone: Option<f32>,
}

impl Default for ViewpointSettings {
    fn default() -> Self {
        Self { at: None, radius: 100.0, boost: 1.0, cone: None }
    }
}

/// One-off things, such as shots, that happen at a group's members.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Events {
    /// Events a member a tick.
    pub rate: f64,
    /// How far each reaches.
    pub radius: f32,
    /// The size of each.
    pub bytes: u32,
    /// Their layers, of which a witness needs one.
    pub layers: Option<Vec<u32>>,
    /// Whether each is repeated until it is acknowledged.
    pub reliable: bool,
    /// How long each may wait or be repeated.
    pub lifetime_ticks: Option<u32>,
}

impl Default for Events {
    fn default() -> Self {
        let (layers, lifetime_ticks) = (None, None);
        Self { rate: 0.01, radius: 100.0, bytes: 16, layers, reliable: false, lifetime_ticks }
    }
}
