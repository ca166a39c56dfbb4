//! What ties an entity to others: its groups and its family.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::columns::{Entities, flag};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::GroupId;
use crate::base::limits::{MAX_GROUPS_EACH, MAX_PARENT_DEPTH};

/// Slots that are quick to walk and to take out, in an order that no hash decides.
type SlotList = IndexSet<u32, FxBuildHasher>;

/// One entity's ties. Most entities have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EntityRules {
    pub(crate) groups: Vec<GroupId>,
    pub(crate) parent: Option<u32>,
    /// The tie to its parent is an attachment.
    pub(crate) is_attached: bool,
    children: SlotList,
    pub(super) attached_children: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Rules {
    /// By slot, and only as long as needed.
    entities: Vec<Option<Box<EntityRules>>>,
    visible_to_group: FxHashMap<GroupId, SlotList>,
    /// Entities that have a parent.
    children: usize,
    /// Those of them that are attached.
    attached: usize,
    /// Counts the changes of any tie, wrapping.
    pub(crate) edits: u32,
}

impl Rules {
    #[inline]
    pub(crate) fn of(&self, slot: usize) -> Option<&EntityRules> {
        self.entities.get(slot)?.as_deref()
    }

    #[inline]
    pub(crate) fn has_families(&self) -> bool {
        self.children > 0
    }

    #[inline]
    pub(crate) fn has_attachments(&self) -> bool {
        self.attached > 0
    }

    #[inline]
    pub(crate) fn parent(&self, slot: usize) -> Option<usize> {
        Some(self.of(slot)?.parent? as usize)
    }

    /// Its parent, if it is attached to it.
    #[inline]
    pub(crate) fn carrier(&self, slot: usize) -> Option<usize> {
        Some(self.of(slot).filter(|rules| rules.is_attached)?.parent? as usize)
    }

    /// The top of its attached family, which is itself if it is attached to nothing.
    pub(crate) fn family_root(&self, slot: usize) -> usize {
        self.carrier(slot).map_or(slot, |carrier| self.family_root(carrier))
    }

    /// Whether it is attached, or something is attached to it.
    #[inline]
    pub(crate) fn is_in_attached_family(&self, slot: usize) -> bool {
        self.of(slot).is_some_and(|rules| rules.is_attached || rules.attached_children > 0)
    }

    /// Its children, among them any that have despawned since the last tick.
    #[inline]
    pub(crate) fn children(&self, slot: usize) -> impl Iterator<Item = usize> + '_ {
        self.of(slot).into_iter().flat_map(|rules| &rules.children).map(|&child| child as usize)
    }

    /// Visits an entity, and if `visit` returns true what is attached to it, and so on down.
    pub(crate) fn walk_attached(&self, slot: usize, visit: &mut impl FnMut(usize) -> bool) {
        if visit(slot) {
            for child in self.children(slot).filter(|&child| self.carrier(child).is_some()) {
                self.walk_attached(child, visit);
            }
        }
    }

    /// An entity, then its parent, and so on up.
    pub(crate) fn lineage(&self, slot: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(slot), |&slot| self.parent(slot))
    }

    pub(crate) fn groups(&self, slot: usize) -> &[GroupId] {
        self.of(slot).map_or(&[], |rules| &rules.groups)
    }

    pub(crate) fn visible_to(&self, group: GroupId) -> impl Iterator<Item = usize> + '_ {
        self.visible_to_group.get(&group).into_iter().flatten().map(|&slot| slot as usize)
    }

    /// Changes one entity's rules, and drops them if it has no tie left.
    fn edit<R>(&mut self, slot: usize, change: impl FnOnce(&mut EntityRules) -> R) -> R {
        if self.entities.len() <= slot {
            self.entities.resize(slot + 1, None);
        }
        self.edits = self.edits.wrapping_add(1);
        let rules = self.entities[slot].get_or_insert_default();
        let result = change(rules);
        if **rules == EntityRules::default() {
            self.entities[slot] = None;
        }
        result
    }

    pub(crate) fn set_visible_to_group(
        &mut self,
        slot: usize,
        group: GroupId,
        visible: bool,
    ) -> Result<()> {
        if self.edit(slot, |rules| toggle_group(&mut rules.groups, group, visible))? {
            self.list(slot, group, visible);
        }
        Ok(())
    }

    fn list(&mut self, slot: usize, group: GroupId, is_listed: bool) {
        let members = self.visible_to_group.entry(group).or_default();
        if is_listed {
            members.insert(slot as u32);
        } else if members.swap_remove(&(slot as u32)) && members.is_empty() {
            self.visible_to_group.remove(&group);
        }
    }

    /// Refuses a cycle, and a line that would be too long.
    pub(crate) fn set_parent(
        &mut self,
        entities: &mut Entities,
        slot: usize,
        parent: Option<usize>,
        is_attached: bool,
    ) -> Result<()> {
        if let Some(parent) = parent {
            let line = || self.lineage(parent).take_while(|&ancestor| entities.is_live(ancestor));
            if line().any(|ancestor| ancestor == slot) {
                let (child, parent) =
                    (entities.identities[slot].key, entities.identities[parent].key);
                return Err(Error::conflict(format!(
                    "making {parent} the parent of {child} would form a cycle"
                )));
            }
            let ancestors = line().count() + self.height(entities, slot);
            check::count("ancestors", ancestors, MAX_PARENT_DEPTH)?;
            // A tie to a despawned parent lasts until the tick, and must not close a cycle either.
            if self.lineage(parent).any(|ancestor| ancestor == slot) {
                self.set_free(entities, line().last().unwrap_or(parent));
            }
        }
        let is_attached = is_attached && parent.is_some();
        if (self.parent(slot), self.carrier(slot).is_some()) == (parent, is_attached) {
            return Ok(());
        }
        for relative in [self.untie(slot), parent].into_iter().flatten() {
            entities.flags[relative] |= flag::REVIEW;
        }
        if let Some(parent) = parent {
            self.edit(slot, |own| {
                (own.parent, own.is_attached) = (Some(parent as u32), is_attached)
            });
            self.edit(parent, |rules| {
                rules.children.insert(slot as u32);
                rules.attached_children += u32::from(is_attached);
            });
            self.children += 1;
            self.attached += usize::from(is_attached);
        }
        entities.revise(slot, flag::CHANGED | flag::MARKED | flag::REVIEW);
        Ok(())
    }

    /// Parts an entity from its parent, and returns that.
    fn untie(&mut self, slot: usize) -> Option<usize> {
        let parent = self.parent(slot)?;
        let was_attached = self.edit(slot, |rules| {
            rules.parent = None;
            std::mem::take(&mut rules.is_attached)
        });
        self.edit(parent, |rules| {
            rules.children.swap_remove(&(slot as u32));
            rules.attached_children -= u32::from(was_attached);
        });
        self.children -= 1;
        self.attached -= usize::from(was_attached);
        Some(parent)
    }

    /// For the child of a despawned parent.
    fn set_free(&mut self, entities: &mut Entities, slot: usize) {
        self.untie(slot);
        entities.revise(slot, flag::CHANGED | flag::MARKED | flag::REVIEW);
    }

    /// Generations of live entities below this one.
    fn height(&self, entities: &Entities, slot: usize) -> usize {
        let live = self.children(slot).filter(|&child| entities.is_live(child));
        live.map(|child| 1 + self.height(entities, child)).max().unwrap_or(0)
    }

    /// Takes despawned entities out of their groups, and sets their live children free. Their ties
    /// to their parents stay for this tick, to put their leaves in order, as do withheld children's.
    pub(crate) fn unlist_despawned(&mut self, entities: &mut Entities) {
        for index in 0..entities.despawned.len() {
            let slot = entities.despawned[index] as usize;
            let Some(count) = self.of(slot).map(|rules| rules.children.len()) else { continue };
            // From the back, as untying one moves the last into its place.
            for at in (0..count).rev() {
                let child = self.of(slot).map(|rules| rules.children[at] as usize);
                let is_freed = |&it: &usize| entities.is_live(it) && !entities.is_withheld(it);
                if let Some(child) = child.filter(is_freed) {
                    self.set_free(entities, child);
                }
            }
            for group in self.edit(slot, |rules| std::mem::take(&mut rules.groups)) {
                self.list(slot, group, false);
            }
        }
    }

    /// Drops what is left of despawned entities, before their slots are used again.
    pub(crate) fn forget_despawned(&mut self, entities: &Entities) {
        for slot in entities.despawned.iter().map(|&slot| slot as usize) {
            self.untie(slot);
            while let Some(&child) = self.of(slot).and_then(|rules| rules.children.last()) {
                self.untie(child as usize);
            }
        }
    }
}

/// Adds a group to a list or takes it out, and says whether that changed the list.
pub(crate) fn toggle_group(
    groups: &mut Vec<GroupId>,
    group: GroupId,
    present: bool,
) -> Result<bool> {
    match (groups.iter().position(|&other| other == group), present) {
        (None, true) => {
            check::count("groups", groups.len() + 1, MAX_GROUPS_EACH)?;
            groups.push(group);
        }
        (Some(index), false) => drop(groups.swap_remove(index)),
        _ => return Ok(false),
    }
    Ok(true)
}
