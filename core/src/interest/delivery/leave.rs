//! An entity that has gone from a view, and whose client has yet to hear of it.

use crate::base::limits::MAX_PARENT_DEPTH;
use crate::entities::{Entities, Identity, Rules};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leave {
    pub(crate) identity: Identity,
    /// The [`tag`] of its parent's key, if `depth` is not 0.
    pub(crate) parent: u32,
    /// The number of its ancestors. Deeper leaves go first, so that no child outstays its parent.
    pub(crate) depth: u8,
    /// The client is to keep its copy. It is decided when the leave is sent.
    pub(crate) is_retained: bool,
}

/// A key in half the bits. If two keys share a tag, a leave may only wait longer than it must.
#[inline]
pub(crate) fn tag(key: u64) -> u32 {
    (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

impl Leave {
    #[inline]
    pub(crate) fn plain(identity: Identity) -> Self {
        Self { identity, parent: 0, depth: 0, is_retained: false }
    }

    pub(crate) fn of(slot: usize, entities: &Entities, rules: &Rules) -> Self {
        let leave = Self::plain(entities.identities[slot]);
        rules.parent(slot).map_or(leave, |parent| Self {
            parent: tag(entities.identities[parent].key),
            depth: rules.lineage(parent).take(MAX_PARENT_DEPTH).count() as u8,
            ..leave
        })
    }

    /// What its parent's leave must wait for: that parent's tag, and its own depth.
    #[inline]
    pub(crate) fn as_child(&self) -> Option<u64> {
        (self.depth > 0).then_some(u64::from(self.parent) << 8 | u64::from(self.depth))
    }

    /// The least and the greatest [`Leave::as_child`] of the leaves that it must wait for.
    #[inline]
    pub(crate) fn children(&self) -> std::ops::RangeInclusive<u64> {
        let own = u64::from(tag(self.identity.key)) << 8;
        own + u64::from(self.depth) + 1..=own | 0xFF
    }
}
