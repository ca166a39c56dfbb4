//! An entity that has gone from a view, and whose client has yet to hear of it.

use std::cmp::Reverse;
use std::iter::{repeat, successors};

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

/// Some key that has this [`tag`]. The factor is the inverse of that one's.
pub(crate) fn key_with(tag: u32) -> u64 {
    (u64::from(tag) << 32).wrapping_mul(0xF1DE_83E1_9937_733D)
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

    /// The tag of the parent whose leave must wait for it.
    #[inline]
    pub(crate) fn as_child(&self) -> Option<u32> {
        (self.depth > 0).then_some(self.parent)
    }
}

/// Sorts leaves so that children come before their parents.
pub(crate) fn sort_children_first(leaves: &mut [Leave]) {
    // A parent may have gained ancestors since its child left, so the child must be put deeper.
    leaves.sort_unstable_by_key(|it| (it.depth == 0, tag(it.identity.key)));
    let children = leaves.partition_point(|it| it.depth > 0);
    let find = |leaves: &[Leave], key_tag: u32| {
        leaves[..children].binary_search_by_key(&key_tag, |it| tag(it.identity.key))
    };
    // Links of different times may form a cycle, in and below which all would get the same depth.
    // It is cut at a key that has left twice, if there is one, as one of its links is out of date.
    for (child, is_last_resort) in
        [false, true].into_iter().flat_map(|it| (0..children).zip(repeat(it)))
    {
        let up = |&at: &usize| find(leaves, leaves[at].parent).ok();
        let same_key = leaves.iter().filter(|it| it.identity.key == leaves[child].identity.key);
        if successors(up(&child), up).take(MAX_PARENT_DEPTH).any(|at| at == child)
            && (is_last_resort || same_key.count() > 1)
        {
            leaves[child].parent = !leaves[child].parent;
        }
    }
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for child in 0..children {
            let Leave { parent, depth, .. } = leaves[child];
            let found = find(leaves, parent);
            let least = found.map_or(0, |at| (leaves[at].depth + 1).min(MAX_PARENT_DEPTH as u8));
            leaves[child].depth = depth.max(least);
            has_changed |= depth < least;
        }
    }
    leaves.sort_unstable_by_key(|it| (Reverse(it.depth), it.identity.key, it.identity.id));
}
