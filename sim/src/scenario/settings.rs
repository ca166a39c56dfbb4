//! The tables of a scenario file, and their defaults.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use worldcell::limits::MAX_ENTITY_LOAD;

/// One number, or `[low, high]` for a spread of them. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(from = "OneOrTwo<T>", bound = "T: Copy + Deserialize<'de>")]
pub struct Span<T> {
    /// The smallest value.
    pub low: T,
    /// The largest value.
    pub high: T,
}

impl<T: Copy> From<T> for Span<T> {
    fn from(value: T) -> Self {
        Self { low: value, high: value }
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a number, or [low, high]; sizes are whole and not negative"
)]
enum OneOrTwo<T> {
    One(T),
    Two([T; 2]),
}

impl<T: Copy> From<OneOrTwo<T>> for Span<T> {
    fn from(written: OneOrTwo<T>) -> Self {
        match written {
            OneOrTwo::One(value) => value.into(),
            OneOrTwo::Two([low, high]) => Self { low, high },
        }
    }
}

/// Views, priority and item sizes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Interest {
    /// View radius; each witness draws its own from a span.
    pub radius: Span<f32>,
    /// How far past the radius an entity stays in view.
    pub hysteresis: f32,
    /// How much height counts in distances.
    pub height_scale: f32,
    /// A cone along each witness's heading, as `[degrees, range]`.
    #[serde(deserialize_with = "whole")]
    pub cone: Option<[f32; 2]>,
    /// The distances at which detail levels 1, 2 and 3 start.
    pub detail_levels: Vec<f32>,
    /// How far past such a distance an entity keeps the finer level.
    pub detail_hysteresis: f32,
    /// The default curve, as `[min, max]`.
    #[serde(deserialize_with = "whole")]
    pub curve: [f32; 2],
    /// The most that a witness's virtual clock advances in a tick.
    pub window: f32,
    /// Bytes a witness a tick.
    pub budget: u32,
    /// The size of an update; entities cycle through a span by index.
    pub update_bytes: Span<u32>,
    /// The size of an enter.
    pub enter_bytes: u32,
    /// The size of a leave.
    pub leave_bytes: u32,
}

impl Default for Interest {
    fn default() -> Self {
        Self {
            radius: 100.0.into(),
            hysteresis: 10.0,
            height_scale: 1.0,
            cone: None,
            detail_levels: Vec::new(),
            detail_hysteresis: 5.0,
            curve: [1.0, 5.0],
            window: 5.0,
            budget: 1200,
            update_bytes: Span { low: 16, high: 64 },
            enter_bytes: 64,
            leave_bytes: 4,
        }
    }
}

/// A priority curve that groups can name.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NamedCurve {
    /// Its name.
    pub name: String,
    /// The delta at distance 0.
    pub min: f32,
    /// The delta at its range and beyond.
    pub max: f32,
    /// Its range, if that is not the witness's radius.
    pub range: Option<f32>,
    /// Ranks by the client's position error instead, and lets an error this small be.
    pub precision: Option<f32>,
}

/// Cells and balancing.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cells {
    /// The number of equal cells to start with.
    pub count: u32,
    /// Whether [`set_cells`](crate::Scenario::set_cells) keeps the number of entities a cell.
    pub scale_entities: bool,
    /// Ticks between balancing rounds.
    pub balance_every: u64,
    /// Each entity's load. `None` makes the mean cell load 0.5.
    pub entity_load: Option<f32>,
    /// How far past its border a cell holds ghosts. `None` is enough for the largest radius.
    pub ghost_distance: Option<f32>,
    /// Whether each cell keeps its interest bounds loaded.
    pub hold: bool,
    /// Whether balancing may reshape the tree of splits, to save ghosts.
    pub reshape: bool,
}

impl Cells {
    /// As set, or such that this many entities keep the cells half busy.
    pub(crate) fn load_of_each(&self, entities: usize) -> f32 {
        let half_busy = 0.5 * f64::from(self.count) / entities as f64;
        self.entity_load.unwrap_or((half_busy as f32).min(MAX_ENTITY_LOAD))
    }
}

impl Default for Cells {
    fn default() -> Self {
        Self {
            count: 1,
            scale_entities: false,
            balance_every: 1,
            entity_load: None,
            ghost_distance: None,
            hold: false,
            reshape: true,
        }
    }
}

/// Chunk streaming. `None` stands for the library's default.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Streaming {
    /// The side of a chunk.
    pub chunk_size: f32,
    /// Chunks that an anchor wants, each way.
    pub load_radius: Option<u32>,
    /// Chunks that an anchor keeps, each way.
    pub unload_radius: Option<u32>,
    /// Chunks that a moving anchor looks ahead.
    pub prefetch_radius: Option<u32>,
    /// How long a chunk stays once nobody keeps it.
    pub unload_delay_ms: Option<u64>,
    /// Loads started a tick.
    pub max_loads: Option<u32>,
    /// Unloads a tick.
    pub max_unloads: Option<u32>,
}

impl Default for Streaming {
    fn default() -> Self {
        Self {
            chunk_size: 512.0,
            load_radius: None,
            unload_radius: None,
            prefetch_radius: None,
            unload_delay_ms: None,
            max_loads: None,
            max_unloads: None,
        }
    }
}

/// Every client's link. With one, witnesses are in acknowledged mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LinkSettings {
    /// The chance that a packet is lost.
    pub loss: f64,
    /// The ticks that a packet takes, and its answer.
    pub latency: u32,
    /// Whether clients answer with their newest packet and a bit field, and never report a loss.
    pub ack_windows: bool,
}

/// Refuses an array that is too long. Read directly, `[x, y, z]` would pass for `[x, y]`.
pub(super) fn whole<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<T, D::Error> {
    toml::Value::deserialize(from)?.try_into().map_err(|error| D::Error::custom(error.message()))
}
