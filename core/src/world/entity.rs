//! The description of an entity to spawn.

use crate::base::ids::CurveId;
use crate::base::limits::MAX_DETAIL_LEVELS;
use crate::entities::{EntitySettings, Sizes};

/// An entity to [`spawn`](crate::World::spawn), which checks its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Entity {
    pub(crate) position: [f32; 3],
    pub(crate) key: Option<u64>,
    pub(crate) settings: EntitySettings,
    /// A level given to `detail_bytes` that does not exist.
    pub(super) bad_level: Option<u8>,
}

impl Entity {
    /// An entity at this point of the ground plane.
    pub const fn at(x: f32, y: f32) -> Self {
        Self {
            position: [x, y, 0.0],
            key: None,
            settings: EntitySettings::DEFAULT,
            bad_level: None,
        }
    }

    /// Its height above the ground plane. Default 0.
    pub const fn height(mut self, height: f32) -> Self {
        self.position[2] = height;
        self
    }

    /// The host's own name for it, which stays with it across cells. By default the world makes
    /// up one whose top bit is set.
    pub const fn key(self, key: u64) -> Self {
        Self { key: Some(key), ..self }
    }

    /// The size of an update of it. Default 24.
    pub const fn update_bytes(mut self, update_bytes: u32) -> Self {
        self.settings.sizes.update_bytes = update_bytes;
        self
    }

    /// The size of its full state, which an enter carries. Default 64.
    pub const fn enter_bytes(mut self, enter_bytes: u32) -> Self {
        self.settings.sizes.enter_bytes = enter_bytes;
        self
    }

    /// Its sizes at a coarser [detail level](crate::Config::detail_levels), from 1 to 3. A level
    /// without sizes has those of the level before.
    pub const fn detail_bytes(mut self, level: u8, update_bytes: u32, enter_bytes: u32) -> Self {
        match level as usize {
            level @ 1..MAX_DETAIL_LEVELS => {
                self.settings.coarse_sizes[level - 1] = Some(Sizes { update_bytes, enter_bytes });
            }
            _ => self.bad_level = Some(level),
        }
        self
    }

    /// The part of one process that it keeps busy. Default 0.
    pub const fn load(mut self, load: f32) -> Self {
        self.settings.load = load;
        self
    }

    /// The layers that it is in, one a bit. A witness needs one of them. Default 1.
    pub const fn layers(mut self, layers: u32) -> Self {
        self.settings.layers = layers;
        self
    }

    /// Layers of which a witness needs all, as for stealth. Default: none.
    pub const fn required_layers(mut self, layers: u32) -> Self {
        self.settings.required_layers = layers;
        self
    }

    /// Its kind, which may have a [curve](crate::World::set_kind_curve) and a
    /// [range](crate::World::set_kind_range). Default 0.
    pub const fn kind(mut self, kind: u16) -> Self {
        self.settings.kind = kind;
        self
    }

    /// A curve of its own, in place of its kind's.
    pub const fn curve(mut self, curve: CurveId) -> Self {
        self.settings.curve = Some(curve);
        self
    }

    /// The farthest from which it enters by distance, in place of its kind's. Default: no limit.
    pub const fn range(mut self, range: f32) -> Self {
        self.settings.range = Some(range);
        self
    }

    /// Adds to every witness's radius, for this entity alone, so that large things show from afar.
    pub const fn appeal_radius(mut self, radius: f32) -> Self {
        self.settings.appeal_radius = radius;
        self
    }

    /// Has clients keep their copies when it goes out of view. If it has not changed meanwhile, it
    /// comes back for [a few bytes](crate::Config::return_bytes). See
    /// [`Item::is_retained`](crate::Item::is_retained). Default `false`.
    pub const fn retained(mut self, retained: bool) -> Self {
        self.settings.retained = retained;
        self
    }
}
