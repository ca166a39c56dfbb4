//! Links children to their parents, which may arrive later, never, or in a cycle.
//!
//! A child whose link cannot be made yet is withheld, so that it is never seen without its parent.

use std::time::Duration;

use super::hosted::{Hosted, Target};
use crate::base::ids::EntityId;
use crate::base::limits::MAX_PARENT_DEPTH;
use crate::entities::flag;
use crate::world::{ParentLink, Reference, World};

impl Hosted {
    /// An entity's link, whether or not the parent is here.
    pub(super) fn parent_link(&self, slot: usize) -> Option<ParentLink> {
        let World { entities, rules, unresolved, .. } = &self.world;
        if entities.is_withheld(slot) {
            return unresolved.parents.get(&entities.identities[slot].id).map(|&(link, _)| link);
        }
        let parent = self.reference(entities.identities[rules.parent(slot)?].id)?;
        Some(ParentLink { parent, is_attached: rules.carrier(slot).is_some() })
    }

    pub(super) fn set_parent_link(&mut self, child: EntityId, link: Option<ParentLink>) {
        if self.parent_link(child.index()) == link {
            return;
        }
        self.may_resolve = true;
        match link {
            Some(link) if !self.try_link(child, link) => self.defer_link(child, link, None),
            Some(_) => {}
            None => self.clear_parent(child),
        }
    }

    /// A child stays tied to a parent that is `leaving` until the tick ends, so that it leaves first.
    fn defer_link(&mut self, child: EntityId, link: ParentLink, leaving: Option<usize>) {
        self.world.link(child, leaving, false).expect("it is no new link");
        self.world.unresolved.parents.insert(child, (link, Duration::ZERO));
        self.world.entities.set_withheld(child.index(), true);
    }

    fn clear_parent(&mut self, child: EntityId) {
        self.world.link(child, None, false).expect("only a link to a parent can be refused");
    }

    /// Says whether that settled it, by making the link or by finding that the parent is gone.
    fn try_link(&mut self, child: EntityId, link: ParentLink) -> bool {
        match self.target(link.parent) {
            Target::Here(parent) => {
                self.world.link(child, Some(parent.index()), link.is_attached).is_ok()
            }
            Target::Absent => false,
            Target::Gone => {
                self.clear_parent(child);
                true
            }
        }
    }

    fn deferred_links(&self) -> Vec<(EntityId, ParentLink)> {
        self.world.unresolved.parents.iter().map(|(&child, &(link, _))| (child, link)).collect()
    }

    pub(super) fn resolve_parents(&mut self) {
        self.deferred_links().into_iter().for_each(|(child, link)| _ = self.try_link(child, link));
    }

    /// For a ghost that is about to be removed, though its entity may live.
    pub(super) fn defer_children(&mut self, parent: EntityId) {
        let World { entities, rules, .. } = &self.world;
        let children = rules.children(parent.index()).filter(|&slot| entities.is_live(slot));
        let links: Vec<_> = children
            .filter_map(|slot| Some((entities.identities[slot].id, self.parent_link(slot)?)))
            .collect();
        for (child, link) in links {
            self.defer_link(child, link, Some(parent.index()));
        }
    }

    /// For a ghost that is to be owned. It may have waited long for a parent that is only now being
    /// restored. The wait in a cycle goes on, as that may pass its members to and fro.
    pub(super) fn wait_anew(&mut self, child: EntityId) {
        if let Some(&(link, _)) = self.world.unresolved.parents.get(&child)
            && matches!(self.target(link.parent), Target::Absent)
        {
            self.world.unresolved.parents.insert(child, (link, Duration::ZERO));
        }
    }

    /// Frees the children that wait for a parent that has despawned.
    pub(super) fn free_children(&mut self, has_despawned: impl Fn(Reference) -> bool) {
        let parents = self.world.unresolved.parents.iter();
        let freed = parents.filter(|(_, (link, _))| has_despawned(link.parent)).map(|it| *it.0);
        freed.collect::<Vec<_>>().into_iter().for_each(|child| self.clear_parent(child));
    }

    /// Clears the links of owned entities that will never be made, and gives those entities.
    ///
    /// News that is still on its way may undo a cycle or bring a parent, so each has its time.
    pub(super) fn clear_overdue_links(
        &mut self,
        elapsed: Duration,
        (conflict_time, absence_time): (Duration, Duration),
    ) -> Vec<EntityId> {
        let mut cleared = Vec::new();
        for (child, link) in self.deferred_links() {
            let Some((_, waited)) = self.world.unresolved.parents.get_mut(&child) else { continue };
            *waited += elapsed;
            let waited = *waited;
            let culprit = match self.target(link.parent) {
                Target::Here(_) if waited > conflict_time => self.find_culprit(child.index()),
                Target::Absent if waited > absence_time => Some(child.index()),
                _ => None,
            };
            let World { entities, .. } = &self.world;
            if let Some(slot) = culprit.filter(|&slot| entities.flags[slot] & flag::GHOST == 0) {
                let entity = entities.identities[slot].id;
                self.clear_parent(entity);
                self.may_resolve = true;
                cleared.push(entity);
            }
        }
        cleared
    }

    /// The owned entity, at or below a refused link, that must give up its parent. Every cell
    /// picks the same: the highest key in a cycle, or the first with one ancestor too many.
    fn find_culprit(&self, slot: usize) -> Option<usize> {
        let World { entities, rules, .. } = &self.world;
        let key = |slot: &usize| entities.identities[*slot].key;
        let (mut line, mut is_cycle) = (vec![slot], false);
        while let Some(Target::Here(parent)) =
            self.parent_link(line[line.len() - 1]).map(|link| self.target(link.parent))
        {
            if line.contains(&parent.index()) {
                is_cycle = true;
                line.drain(..line.iter().position(|&it| it == parent.index())?);
                break;
            }
            line.push(parent.index());
        }
        if is_cycle {
            return line.into_iter().max_by_key(key);
        }
        let mut generation = vec![slot];
        for _ in 0..(MAX_PARENT_DEPTH + 2).checked_sub(line.len())? {
            let children = generation.iter().flat_map(|&slot| rules.children(slot));
            generation = children.filter(|&slot| entities.is_live(slot)).collect();
        }
        generation.into_iter().filter(|&slot| !entities.is_ghost(slot)).max_by_key(key)
    }
}
