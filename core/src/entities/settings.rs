//! Every setting of an entity, declared once.

use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::CurveId;
use crate::base::limits::{MAX_DETAIL_LEVELS, MAX_ENTITY_LOAD, MAX_UPDATE_BYTES};

/// What an entity costs to send, at one detail level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sizes {
    pub(crate) update_bytes: u32,
    pub(crate) enter_bytes: u32,
}

/// All that the host can say of an entity, but for its position, groups and parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct EntitySettings {
    pub(crate) sizes: Sizes,
    /// For the levels after the finest. One without sizes has those of the level before.
    pub(crate) coarse_sizes: [Option<Sizes>; MAX_DETAIL_LEVELS - 1],
    pub(crate) load: f32,
    pub(crate) layers: u32,
    pub(crate) required_layers: u32,
    pub(crate) kind: u16,
    /// In place of its kind's.
    pub(crate) curve: Option<CurveId>,
    /// In place of its kind's.
    pub(crate) range: Option<f32>,
    pub(crate) appeal_radius: f32,
    pub(crate) always_visible: bool,
    pub(crate) retained: bool,
}

impl EntitySettings {
    pub(crate) const DEFAULT: Self = Self {
        sizes: Sizes { update_bytes: 24, enter_bytes: 64 },
        coarse_sizes: [None; _],
        load: 0.0,
        layers: 1,
        required_layers: 0,
        kind: 0,
        curve: None,
        range: None,
        appeal_radius: 0.0,
        always_visible: false,
        retained: false,
    };

    /// Checks all but the curve, which only a world knows.
    pub(crate) fn check(&self) -> Result<()> {
        for Sizes { update_bytes, .. } in self.all_sizes() {
            check::count("bytes in an update", update_bytes as usize, MAX_UPDATE_BYTES as usize)?;
        }
        check::within("an entity's load", self.load, 0.0..=MAX_ENTITY_LOAD, "from 0 to 1,000")?;
        check::distance("the range", self.range.unwrap_or(0.0))?;
        check::distance("the appeal radius", self.appeal_radius).map(drop)
    }

    /// The sizes in effect at each level, from the finest on.
    #[inline]
    pub(crate) fn all_sizes(&self) -> impl Iterator<Item = Sizes> {
        let mut sizes = self.sizes;
        [None].iter().chain(&self.coarse_sizes).map(move |own| {
            sizes = own.unwrap_or(sizes);
            sizes
        })
    }
}
