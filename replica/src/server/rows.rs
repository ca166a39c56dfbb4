//! Every replicated entity's values, and the round in which each last changed.
//!
//! A round is one call of `encode`. Rounds are this server's own, and never travel.

use std::sync::Arc;

use worldcell::EntityId;

use crate::schema::Layout;
use crate::wire::Motion;

/// No entity has this handle.
pub(super) const NOBODY: EntityId = EntityId::from_bits(0);

/// How one client stands to one entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct Standing {
    pub(super) is_owner: bool,
    pub(super) is_member: bool,
}

impl Standing {
    /// The fields that such a client may not see.
    #[inline]
    pub(super) fn withheld(self, layout: &Layout) -> u64 {
        let unless = |is_allowed: bool, fields: u64| if is_allowed { 0 } else { fields };
        unless(self.is_owner, layout.for_owner) | unless(self.is_member, layout.for_group)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) code: u64,
    /// 0 while it has its default.
    changed: u64,
}

#[derive(Debug)]
pub(super) struct Row {
    pub(super) entity: EntityId,
    pub(super) key: u64,
    /// The key of the entity that the owner's witness is on.
    pub(super) owner: Option<u64>,
    pub(super) group: Option<u64>,
    pub(super) motion: Motion,
    pub(super) kind: u16,
    pub(super) is_ghost: bool,
    /// Its ghosts' payload is out of date.
    pub(super) is_unpublished: bool,
    /// The latest of its slots' rounds.
    changed: u64,
    pub(super) slots: Vec<Slot>,
    /// By field, or empty for a kind without bytes. Transfers share them.
    pub(super) blobs: Vec<Arc<Vec<u8>>>,
}

impl Row {
    pub(super) fn vacant() -> Self {
        Self {
            entity: NOBODY,
            key: 0,
            owner: None,
            group: None,
            motion: Motion::default(),
            kind: 0,
            is_ghost: false,
            is_unpublished: false,
            changed: 0,
            slots: Vec::new(),
            blobs: Vec::new(),
        }
    }

    /// Makes it a new entity's, with every field at its default.
    pub(super) fn occupy(&mut self, entity: EntityId, key: u64, kind: u16, layout: &Layout) {
        let mut slots = std::mem::take(&mut self.slots);
        slots.clear();
        slots.extend(
            layout.columns.iter().map(|column| Slot { code: column.default_code, changed: 0 }),
        );
        *self = Self { entity, key, owner: Some(key), kind, slots, ..Self::vacant() };
        if layout.blobs != 0 {
            self.blobs = vec![Arc::default(); layout.columns.len()];
        }
    }

    /// Stores a checked value other than the position. Gives the field's bit if it has changed.
    #[inline]
    pub(super) fn store(
        &mut self,
        field: usize,
        code: u64,
        bytes: Option<&[u8]>,
        round: u64,
    ) -> u64 {
        match bytes {
            Some(bytes) if *self.blobs[field] != bytes => {
                match Arc::get_mut(&mut self.blobs[field]) {
                    Some(unshared) => bytes.clone_into(unshared),
                    None => self.blobs[field] = Arc::new(bytes.to_vec()),
                }
            }
            _ if self.slots[field].code == code => return 0,
            _ => {}
        }
        (self.slots[field], self.changed) = (Slot { code, changed: round }, round);
        1 << field
    }

    /// Brings it into the cache.
    #[inline]
    pub(super) fn fetch(&self) {
        let slot = self.slots.last().map(|slot| slot.changed);
        std::hint::black_box((self.owner, self.group, self.motion, self.changed, self.kind, slot));
    }

    /// The fields that changed after a round.
    #[inline]
    pub(super) fn changed_since(&self, round: u64) -> u64 {
        if self.changed <= round {
            return 0;
        }
        self.slots.iter().rfold(0, |fields, slot| fields << 1 | u64::from(slot.changed > round))
    }

    #[inline]
    pub(super) fn standing(&self, witness_key: u64, groups: &[u64]) -> Standing {
        Standing {
            is_owner: self.owner == Some(witness_key),
            is_member: self.group.is_some_and(|group| groups.contains(&group)),
        }
    }

    pub(super) fn bytes(&self, field: usize) -> &[u8] {
        self.blobs.get(field).map_or(&[], |blob| blob)
    }
}

/// Indexed as the world's entities are.
#[derive(Debug, Default)]
pub(super) struct Rows(pub(super) Vec<Row>);

impl Rows {
    #[inline]
    pub(super) fn get(&self, entity: EntityId) -> Option<&Row> {
        self.0.get(entity.index()).filter(|row| row.entity == entity && entity != NOBODY)
    }
}
