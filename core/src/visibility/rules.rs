//! The entities' side of every reason to see that is not distance.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::GroupId;
use crate::base::limits::{MAX_GROUPS_EACH, MAX_PARENT_DEPTH};
use crate::entities::{Entities, flag};
use crate::worksheet::Leave;

/// Slots that are quick to walk and to take out, in an order that no hash decides.
type SlotList = IndexSet<u32, FxBuildHasher>;

/// What sets one entity apart. Most entities have none of this.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EntityRules {
    pub(crate) always_visible: bool,
    pub(crate) appeal_radius: f32,
    pub(crate) groups: Vec<GroupId>,
    pub(crate) parent: Option<u32>,
    children: SlotList,
}

#[derive(Debug, Default)]
pub(crate) struct Rules {
    /// By slot, and only as long as needed.
    entities: Vec<Option<Box<EntityRules>>>,
    pub(super) always_visible: SlotList,
    pub(super) appealing: SlotList,
    visible_to_group: FxHashMap<GroupId, SlotList>,
    /// Entities that have a parent.
    pub(super) children: usize,
    pub(super) has_had_parents: bool,
    /// Some entity has been in no layer at all, so even a witness of every layer must check.
    pub(crate) has_layerless: bool,
}

fn relist(list: &mut SlotList, slot: usize, is_listed: bool) {
    if is_listed {
        list.insert(slot as u32);
    } else {
        list.swap_remove(&(slot as u32));
    }
}

impl Rules {
    #[inline]
    pub(crate) fn of(&self, slot: usize) -> Option<&EntityRules> {
        self.entities.get(slot)?.as_deref()
    }

    pub(crate) fn appeal(&self, slot: usize) -> f32 {
        self.of(slot).map_or(0.0, |rules| rules.appeal_radius)
    }

    #[inline]
    pub(crate) fn parent(&self, slot: usize) -> Option<usize> {
        Some(self.of(slot)?.parent? as usize)
    }

    /// Whether a witness without rules of its own could see anything beyond its radius.
    #[inline]
    pub(super) fn reach_beyond_radius(&self) -> bool {
        !self.always_visible.is_empty() || !self.appealing.is_empty()
    }

    pub(super) fn visible_to(&self, group: GroupId) -> impl Iterator<Item = &u32> {
        self.visible_to_group.get(&group).into_iter().flatten()
    }

    /// Changes one entity's rules, and drops them if nothing sets it apart any longer.
    fn edit<R>(&mut self, slot: usize, change: impl FnOnce(&mut EntityRules) -> R) -> R {
        if self.entities.len() <= slot {
            self.entities.resize(slot + 1, None);
        }
        let rules = self.entities[slot].get_or_insert_default();
        let result = change(rules);
        if **rules == EntityRules::default() {
            self.entities[slot] = None;
        }
        result
    }

    pub(crate) fn set_always_visible(&mut self, slot: usize, always: bool) {
        self.edit(slot, |rules| rules.always_visible = always);
        relist(&mut self.always_visible, slot, always);
    }

    pub(crate) fn set_appeal_radius(&mut self, slot: usize, radius: f32) {
        self.edit(slot, |rules| rules.appeal_radius = radius);
        relist(&mut self.appealing, slot, radius > 0.0);
    }

    pub(crate) fn set_visible_to_group(
        &mut self,
        slot: usize,
        group: GroupId,
        visible: bool,
    ) -> Result<()> {
        if self.edit(slot, |rules| toggle_group(&mut rules.groups, group, visible))? {
            let members = self.visible_to_group.entry(group).or_default();
            relist(members, slot, visible);
            if members.is_empty() {
                self.visible_to_group.remove(&group);
            }
        }
        Ok(())
    }

    pub(crate) fn set_parent(
        &mut self,
        entities: &mut Entities,
        slot: usize,
        parent: Option<usize>,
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
            check::count(
                "ancestors",
                line().count() + self.height(entities, slot),
                MAX_PARENT_DEPTH,
            )?;
        }
        self.attach(entities, slot, parent);
        Ok(())
    }

    fn attach(&mut self, entities: &mut Entities, slot: usize, parent: Option<usize>) {
        let new = parent.map(|parent| parent as u32);
        let old = self.edit(slot, |rules| std::mem::replace(&mut rules.parent, new));
        if old == new {
            return;
        }
        if let Some(old) = old {
            self.edit(old as usize, |rules| relist(&mut rules.children, slot, false));
            self.children -= 1;
        }
        entities.flags[slot] &= !flag::CHILD;
        if let Some(parent) = parent {
            self.edit(parent, |rules| rules.children.insert(slot as u32));
            self.children += 1;
            self.has_had_parents = true;
            entities.flags[slot] |= flag::CHILD;
        }
        entities.revise(slot, flag::CHANGED | flag::REVIEW);
    }

    /// An entity, then its parent, and so on up.
    pub(crate) fn lineage(&self, slot: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(slot), |&slot| self.parent(slot))
    }

    /// Generations of live entities below this one.
    fn height(&self, entities: &Entities, slot: usize) -> usize {
        let children = self.of(slot).into_iter().flat_map(|rules| &rules.children);
        let live = children.map(|&child| child as usize).filter(|&child| entities.is_live(child));
        live.map(|child| 1 + self.height(entities, child)).max().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn leave(&self, entities: &Entities, slot: usize) -> Leave {
        let leave = Leave::of(entities.identities[slot]);
        self.parent(slot).map_or(leave, |parent| Leave {
            parent_key: entities.identities[parent].key,
            depth: self.lineage(parent).take(MAX_PARENT_DEPTH).count() as u8,
            ..leave
        })
    }

    /// Takes despawned entities off the lists, and sets their live children free. The links among
    /// the despawned stay for this tick, to put their leaves in order.
    pub(crate) fn unlist_despawned(&mut self, entities: &mut Entities) {
        for index in 0..entities.despawned.len() {
            let slot = entities.despawned[index] as usize;
            let Some(mut rules) = self.entities.get_mut(slot).and_then(Option::take) else {
                continue;
            };
            relist(&mut self.always_visible, slot, false);
            relist(&mut self.appealing, slot, false);
            for child in rules.children.drain(..).map(|child| child as usize) {
                if entities.is_live(child) {
                    self.edit(child, |rules| rules.parent = None);
                    self.children -= 1;
                    entities.flags[child] &= !flag::CHILD;
                    entities.revise(child, flag::CHANGED | flag::REVIEW);
                }
            }
            for group in rules.groups.drain(..) {
                let Some(members) = self.visible_to_group.get_mut(&group) else { continue };
                relist(members, slot, false);
                if members.is_empty() {
                    self.visible_to_group.remove(&group);
                }
            }
            self.entities[slot] = Some(rules);
        }
    }

    /// Drops what is left of despawned entities, before their slots are used again.
    pub(crate) fn forget_despawned(&mut self, entities: &Entities) {
        for slot in entities.despawned.iter().map(|&slot| slot as usize) {
            let rules = self.entities.get_mut(slot).and_then(Option::take);
            if let Some(parent) = rules.and_then(|rules| rules.parent) {
                self.children -= 1;
                if entities.is_live(parent as usize) {
                    self.edit(parent as usize, |rules| relist(&mut rules.children, slot, false));
                }
            }
        }
    }
}

/// Adds a group to a list or takes it out, and says whether that changed the list.
pub(super) fn toggle_group(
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
