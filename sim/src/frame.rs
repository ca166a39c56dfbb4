//! What happens to a world's entities in one tick, whether generated or recorded.

/// The most ticks in one run, warm-up included.
pub const MAX_TICKS: u64 = 100_000_000;

/// One tick's changes, to be applied in the order of the fields.
///
/// An entity has a `key`, which names it in the engine's outputs, and an `index`, which is a small
/// number for looking it up in arrays. A despawn frees the index at once, for the same frame's
/// spawns too. An entity is in at most one of `spawns`, `teleports` and `moves`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// The entities that go.
    pub despawns: Vec<Despawn>,
    /// The entities that come.
    pub spawns: Vec<Spawn>,
    /// The entities that jump.
    pub teleports: Vec<Teleport>,
    /// The entities that travel.
    pub moves: Moves,
    /// New heights, as `(index, z)`.
    pub heights: Vec<(u32, f32)>,
    /// The witnesses that face another way.
    pub turns: Vec<Turn>,
    /// The entities at which an event happens.
    pub events: Vec<Emission>,
}

impl Frame {
    /// Empties the frame and keeps its memory.
    pub fn clear(&mut self) {
        self.despawns.clear();
        self.spawns.clear();
        self.teleports.clear();
        self.moves.indices.clear();
        self.moves.xs.clear();
        self.moves.ys.clear();
        self.heights.clear();
        self.turns.clear();
        self.events.clear();
    }
}

/// An entity goes, and its witness with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Despawn {
    /// Its index.
    pub index: u32,
    /// Its key.
    pub key: u64,
}

/// An entity comes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spawn {
    /// An index that no living entity has.
    pub index: u32,
    /// A key that no living entity has.
    pub key: u64,
    /// Its position on x.
    pub x: f32,
    /// Its position on y.
    pub y: f32,
    /// Its height.
    pub z: f32,
    /// The direction in which its cones point.
    pub facing: [f32; 2],
    /// The size of its updates.
    pub update_bytes: u32,
    /// The size of its enters.
    pub enter_bytes: u32,
    /// What it adds to its cell's load.
    pub load: f32,
    /// Its place in [`Scenario::curves`](crate::Scenario::curves), or `None` for the default curve.
    pub curve: Option<u16>,
    /// The place in [`Scenario::groups`](crate::Scenario::groups) of the group whose rules it has.
    pub group: u16,
    /// The number of its party within that group.
    pub party: Option<u32>,
    /// The index of the entity that it is the child of, or is attached to.
    pub carrier: Option<u32>,
    /// Its view, if it is a witness.
    pub view: Option<View>,
}

/// A witness's settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// The distance at which entities come into view.
    pub radius: f32,
    /// How much further they go before they leave it.
    pub hysteresis: f32,
    /// Bytes a tick.
    pub budget_bytes: u32,
}

/// An entity jumps to a new position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Teleport {
    /// Its index.
    pub index: u32,
    /// Its new position on x.
    pub x: f32,
    /// Its new position on y.
    pub y: f32,
}

/// A witness faces another way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    /// Its entity's index.
    pub index: u32,
    /// Its group, as in its spawn.
    pub group: u16,
    /// The new direction.
    pub facing: [f32; 2],
}

/// An event happens at an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Emission {
    /// The entity's index.
    pub index: u32,
    /// Its group, which says what the event is like.
    pub group: u16,
}

/// New positions, as three columns of one length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moves {
    /// Each entity's index.
    pub indices: Vec<u32>,
    /// Its new position on x.
    pub xs: Vec<f32>,
    /// Its new position on y.
    pub ys: Vec<f32>,
}

impl Moves {
    /// Adds a row.
    pub fn push(&mut self, index: u32, x: f32, y: f32) {
        self.indices.push(index);
        self.xs.push(x);
        self.ys.push(y);
    }

    /// The rows, as `(index, x, y)`.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, f32, f32)> {
        self.indices.iter().zip(&self.xs).zip(&self.ys).map(|((&index, &x), &y)| (index, x, y))
    }
}
